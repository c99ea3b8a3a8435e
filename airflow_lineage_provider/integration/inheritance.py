"""``AUTO`` and ``outlets_of``: upstream tasks leave what they wrote in XCom before they report success."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.datasets import AUTO, Dataset, File, GlueTable, HadoopFile, Inherited, Table, Topic
from airflow_lineage_provider.integration import handoff, xcoms
from airflow_lineage_provider.integration.safety import describe
from airflow_lineage_provider.model import DatasetId, Lineage, Query, merge

_KINDS = {kind.__name__: kind for kind in (HadoopFile, File, Topic, Table, GlueTable, Dataset)}


def is_inherited_from(task: Any) -> bool:
    """Whether any task's inlets stand for this one's outlets."""
    downstream = list(_nearest(task, "downstream_task_ids", _is_bare))
    if any(AUTO in _markers(other) for other in downstream):
        return True
    named = {name for other in task.dag.task_dict.values() for marker in _markers(other) for name in marker.task_ids}
    return any(other.task_id in named for other in (task, *filter(_is_bare, downstream)))


def push_outlets(ti: Any, outlets: Iterable[Dataset], lineage: Lineage, queries: Sequence[Query]) -> None:
    """Push, as plain JSON, the declared outlets and then whatever else the task was found to write."""
    if queries:
        from airflow_lineage_provider.events.analysis import query_lineage  # most tasks never need it

        lineage = merge(lineage, query_lineage(queries))
    gone = {dataset for dataset, change in lineage.changes.items() if change.kind == "DROP"}
    datasets = list(outlets)
    datasets += map(_as_dataset, sorted(lineage.outputs - gone - {dataset.id for dataset in datasets}))
    if datasets:
        value = {"instance": xcoms.state_key(ti), "map_index": ti.map_index, "datasets": list(map(_encode, datasets))}
        ti.xcom_push(key=xcoms.OUTLETS, value=value)


def inherit(ti: Any, markers: Iterable[Inherited]) -> tuple[list[Dataset], list[str]]:
    """The datasets that the markers stand for, once each, and what went wrong on the way."""
    task = ti.task.dag.get_task(ti.task_id)  # the unmapped copy does not know its place in the DAG
    sources, problems = _sources(task, markers)
    try:
        pushed = [value for source in sources for value in _pushed_by(source, task, ti)]
        # An attempt can still fail after it has pushed, for instance in pushing its own result.
        states = xcoms.states(ti, [source.task_id for source in sources]) if pushed else {}
        written = [value for value in pushed if states.get(value["instance"], "success") == "success"]
        datasets = [_decode(entry) for value in written for entry in value["datasets"]]
    except Exception as error:
        return [], [*problems, f"Upstream tasks' outlets could not be read: {describe(error)}"]
    return list({(d.id, *d.partition.items()): d for d in datasets}.values()), problems


def _markers(task: Any) -> list[Inherited]:
    return [inlet for inlet in task.inlets if isinstance(inlet, Inherited)]


def _is_bare(task: Any) -> bool:
    """An empty operator without outlets only joins tasks, so inheritance looks through it."""
    return bool(task.inherits_from_empty_operator and not task.outlets)


def _nearest(task: Any, direction: str, passes: Callable[[Any], bool]) -> Iterator[Any]:
    """The task's neighbours on one side, and beyond those that ``passes``, each once."""
    waiting, seen = [task], {task.task_id}
    for current in waiting:
        for task_id in sorted(getattr(current, direction) - seen):
            seen.add(task_id)
            yield (neighbour := task.dag.task_dict[task_id])
            if passes(neighbour):
                waiting.append(neighbour)


def _sources(task: Any, markers: Iterable[Inherited]) -> tuple[list[Any], list[str]]:
    found: list[Any] = []
    problems = []
    for marker in markers:
        if marker == AUTO:
            found += _nearest(task, "upstream_task_ids", _is_bare)
            continue
        ancestors = {other.task_id: other for other in _nearest(task, "upstream_task_ids", lambda _: True)}
        for task_id in marker.task_ids:
            if not (source := ancestors.get(task_id)):
                problems.append(f"outlets_of names {task_id}, which is no task upstream of {task.task_id}")
            else:
                found += _nearest(source, "upstream_task_ids", _is_bare) if _is_bare(source) else [source]
    return list({source.task_id: source for source in found if not _is_bare(source)}.values()), problems


def _pushed_by(source: Any, task: Any, ti: Any) -> list[dict[str, Any]]:
    group = task.get_closest_mapped_task_group()
    if group and group is source.get_closest_mapped_task_group():  # each copy of the group is a pipeline of its own
        value = ti.xcom_pull(task_ids=source.task_id, key=xcoms.OUTLETS, map_indexes=ti.map_index)
        return [value] if value else []
    return sorted(xcoms.pull_all(ti, source.task_id, xcoms.OUTLETS), key=lambda value: value["map_index"] or 0)


def _as_dataset(dataset: DatasetId) -> Dataset:
    if naming.is_file(dataset):
        return File(str(dataset)).named(dataset)
    kind = Table if naming.platform(dataset.namespace).dialect else Dataset
    return kind(dataset.name, namespace=dataset.namespace).named(dataset)


def _encode(dataset: Dataset) -> dict[str, Any]:
    """A user's subclass travels as its nearest built-in base, since the reader must not import what XCom names."""
    kind = next(name for name, kind in _KINDS.items() if isinstance(dataset, kind))
    masked_id = list(map(handoff.redacted_name, attrs.astuple(dataset.id)))
    dataset = dataset.rendered(handoff.redacted_name)
    fields = {
        f.name: getattr(dataset, f.name) for f in attrs.fields(_KINDS[kind]) if f.init and f.name != "asset_alias"
    }
    columns = list(map(list, dataset.columns.items()))  # PostgreSQL's JSONB would reorder a dict
    return {"kind": kind, "id": masked_id, **fields, "columns": columns}


def _decode(entry: dict[str, Any]) -> Dataset:
    fields = {key: value for key, value in entry.items() if key not in ("kind", "id")}
    return _KINDS[entry["kind"]](**{**fields, "columns": dict(entry["columns"])}).named(DatasetId(*entry["id"]))
