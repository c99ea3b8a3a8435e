"""Asking an operator, or whoever knows it, what it reads and writes."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import attrs

from airflow_lineage_provider.integration.configuration import settings
from airflow_lineage_provider.integration.safety import OutOfTime, describe, warn, within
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
E = TypeVar("E", bound=Extractor)

_registered: dict[str, dict[str, Extractor]] = {}
_SQL_OPERATORS = "airflow.providers.common.sql."
_FACET_METHODS = {"running": ["start"], "success": ["complete", "start"]}


def extractor(operator: type | str) -> Callable[[E], E]:
    """Register a function that tells what an operator class, or the one at this dotted path, reads and writes.

    It gets the rendered operator when the task starts and again when it ends, and applies to subclasses too.
    """

    def register(function: E) -> E:
        name = operator if isinstance(operator, str) else qualified(operator)
        _registered.setdefault(name, {})[function.__qualname__] = function  # a DAG file may be parsed again
        return function

    return register


class Extraction:
    """Runs one task's extractors and OpenLineage facet methods, within one time limit for them all."""

    def __init__(self, ti: Any) -> None:
        self._ti = ti
        self._seconds = settings().extract_timeout
        self._failures: dict[Gap, None] = {}

    def run(self, state: str) -> list[Extracted]:
        found = []
        for name, work in self._sources(state):
            if self._seconds > 0:
                began = time.monotonic()
                try:
                    found.append(work() if name.startswith(__package__) else within(self._seconds, work))
                except ImportError:  # most facet methods need the official provider
                    continue
                except Exception as error:
                    self._fail(f"{name.rpartition('.')[2]} gave no lineage: {describe(error)}")
                    self._seconds *= not isinstance(error, OutOfTime)
                self._seconds -= time.monotonic() - began
        return [*filter(None, found), Extracted(gaps=tuple(self._failures))]

    def _fail(self, reason: str) -> None:
        if Gap(reason) not in self._failures:
            self._failures[Gap(reason)] = None
            warn(reason)

    def _sources(self, state: str) -> Iterator[tuple[str, Callable[[], Extracted | None]]]:
        task = self._ti.task
        for name in class_names(task):
            for function in _registered.get(name, {}).values():
                yield f"{function.__module__}.{function.__name__}", functools.partial(_checked, function, task)
        for moment in _FACET_METHODS.get(state, ["failure", "complete", "start"]):
            method = getattr(task, name := f"get_openlineage_facets_on_{moment}", None)
            # Those of the SQL operators open a second connection, to learn less than our analysis does.
            if method and not getattr(method, "__module__", "").startswith(_SQL_OPERATORS):
                yield name, functools.partial(_from_method, method, moment != "start", self._ti)
                break


def _checked(function: Extractor, task: Any) -> Extracted | None:
    if not isinstance(found := function(task), Extracted | None):
        raise TypeError(f"it must return an Extracted, not a {type(found).__name__}")
    return found


def _from_method(method: Callable[..., Any], takes_ti: bool, ti: Any) -> Extracted | None:
    if (found := method(ti) if takes_ti else method()) is None:
        return None
    return Extracted(
        inlets=list(found.inputs or ()),
        outlets=list(found.outputs or ()),
        run_facets=dict(found.run_facets or {}),
        job_facets=dict(found.job_facets or {}),
    )
