"""Turn every way of writing inlets and outlets into plain lists, when the DAG is parsed."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from airflow.sdk import AssetAlias

from airflow_lineage_provider.datasets import AUTO, Dataset, Inherited, outlets_of
from airflow_lineage_provider.integration import switches
from airflow_lineage_provider.integration.safety import describe, warn

_EXTENSION = "airflow_lineage_provider.integration.jinja_extension.RenderedDatasets"
_KEYS = {"auto", "task_ids", "datasets"}


def prepare_dag[T](dag: T) -> T:
    """Do what the policy does, for a script that calls ``dag.test()`` and so bypasses policies."""
    for task in dag.tasks:  # type: ignore[attr-defined]
        prepare_task(task)
    return dag


def prepare_task(task: Any) -> None:
    try:  # not `guarded`, which costs more than all the rest does for most of a large DAG's tasks
        if task.inlets or task.outlets:
            _prepare_lists(task)
        if switches.has_disabled_class(task):
            switches.disable_lineage(task)
    except Exception as error:
        warn(f"could not prepare the inlets and outlets of {task.task_id}: {describe(error)}")


def _prepare_lists(task: Any) -> None:
    for side in ("inlets", "outlets"):
        current = getattr(task, side)
        if (items := list(_items(task, _as_written(task, side, current), side))) != current:
            setattr(task, side, items)
    if not _holds_ours([task.inlets, task.outlets]):
        return
    wanted = {outlet.asset_alias for outlet in task.outlets if isinstance(outlet, Dataset) and outlet.asset_alias}
    present = {outlet.name for outlet in task.outlets if isinstance(outlet, AssetAlias)}
    task.outlets = [*task.outlets, *map(AssetAlias, sorted(wanted - present))]
    options = task.dag.jinja_environment_kwargs or {}
    extensions = list(options.get("extensions", ["jinja2.ext.do"]))  # giving any replaces Airflow's own
    if _EXTENSION not in extensions:
        task.dag.jinja_environment_kwargs = {**options, "extensions": [*extensions, _EXTENSION]}


def _as_written(task: Any, side: str, current: Any) -> Any:
    """An operator keeps only a dict's keys and a string's letters. The argument itself is in a private place."""
    written = getattr(task, "_BaseOperator__init_kwargs", {}).get(side)
    if isinstance(written, Mapping | str) and current[: len(written)] == list(written):
        return [written, *current[len(written) :]]
    return current


def _items(task: Any, value: Any, side: str) -> Iterator[Any]:
    for item in flattened(value if isinstance(value, list | tuple | set) else [value]):
        if isinstance(item, Mapping) and (item.keys() & _KEYS or _holds_ours(list(item.values()))):
            if unknown := item.keys() - _KEYS:
                warn(f"{side} of {task.task_id}: the keys are auto, task_ids and datasets, not {', '.join(unknown)}")
            if item.get("auto"):
                yield AUTO
            if item.get("task_ids"):
                yield outlets_of(item["task_ids"])
            yield from _items(task, item.get("datasets") or [], side)
        elif isinstance(item, str) and side == "inlets" and item.lower() == "auto":  # as Airflow 2 spelt them
            yield AUTO
        elif isinstance(item, str) and side == "inlets" and item in task.dag.task_dict:
            yield outlets_of(item)
        elif item is not None:
            yield item


def flattened(items: Iterable[Any]) -> Iterator[Any]:
    """A nested list without our datasets is left alone: the assets in it would start to trigger DAGs."""
    for item in items:
        item = list(item) if isinstance(item, Iterator) else item
        if isinstance(item, list | tuple | set) and (_holds_ours(item) or not item):
            yield from flattened(item)
        else:
            yield item


def _holds_ours(value: Any) -> bool:
    return (
        any(map(_holds_ours, value))
        if isinstance(value, list | tuple | set)
        else isinstance(value, Dataset | Inherited)
    )
