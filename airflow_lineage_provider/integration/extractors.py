"""Extractors: functions, registered for an operator class, that tell what it reads and writes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from airflow_lineage_provider.integration.switches import class_names, qualified
from airflow_lineage_provider.model import Gap, Query


def _list_of(kind: type) -> Any:
    def check(_: object, field: attrs.Attribute[Any], value: object) -> None:
        if not isinstance(value, list | tuple) or not all(isinstance(item, kind) for item in value):
            raise TypeError(f"{field.name} must be a list of {kind.__name__} values")

    return check


@attrs.frozen(kw_only=True)
class Extracted:
    """What an extractor found. Datasets may be ours, Airflow's or OpenLineage's."""

    inlets: Sequence[Any] = attrs.field(default=(), validator=_list_of(object))
    outlets: Sequence[Any] = attrs.field(default=(), validator=_list_of(object))
    queries: Sequence[Query] = attrs.field(default=(), validator=_list_of(Query))
    run_facets: Mapping[str, Any] = attrs.field(factory=dict)
    job_facets: Mapping[str, Any] = attrs.field(factory=dict)
    gaps: Sequence[Gap] = attrs.field(default=(), validator=_list_of(Gap))


Extractor = Callable[[Any], Extracted | None]

_registered: dict[str, dict[str, Extractor]] = {}


def extractor[E: Extractor](operator: type | str) -> Callable[[E], E]:
    """Register a function that tells what an operator class, or the one at this dotted path, reads and writes.

    It gets the rendered operator when the task starts and again when it ends, and applies to subclasses too.
    """

    def register(function: E) -> E:
        name = operator if isinstance(operator, str) else qualified(operator)
        _registered.setdefault(name, {})[function.__qualname__] = function  # a DAG file may be parsed again
        return function

    return register


def extractors_for(task: Any) -> list[Extractor]:
    return [function for name in class_names(task) for function in _registered.get(name, {}).values()]
