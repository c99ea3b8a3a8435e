"""Lineage as boxes and arrows, for Mermaid and DOT to spell out."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import WHOLE, Column, ColumnEdge, DatasetId, Flow, Lineage, Symlink
from airflow_lineage_provider.store import Graph

_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Text in which whatever would move the cursor, or reorder a line, is spelt out."""
    return _INVISIBLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def labeller(datasets: Iterable[DatasetId]) -> Callable[[DatasetId], str]:
    """Names datasets without their namespace, where that is neither ambiguous nor part of a path."""
    counts = Counter(dataset.name for dataset in set(datasets))

    def is_path(dataset: DatasetId) -> bool:
        return "/" in dataset.name or naming.is_file(dataset)

    return lambda dataset: str(dataset) if counts[dataset.name] > 1 or is_path(dataset) else dataset.name


@attrs.frozen
class Box:
    id: str
    label: str
    is_job: bool = False
    parts: tuple[Box, ...] = ()


@attrs.frozen(order=True)
class Arrow:
    start: str
    end: str
    label: str = ""
    dashed: bool = False
    directed: bool = True


@attrs.frozen
class Diagram:
    boxes: tuple[Box, ...]
    arrows: tuple[Arrow, ...]


@attrs.frozen
class _Step:
    """What one job does. That of a bare lineage has no job, and is drawn without a box."""

    job: str | None
    flows: Iterable[Flow]
    edges: Collection[ColumnEdge]


def draw(subject: Graph | Lineage) -> Diagram:
    """Column edges are drawn where there are any, and flows where there are none."""
    if isinstance(subject, Lineage):
        ends = {end.dataset for edge in subject.edges for end in (edge.source, edge.target)}
        return _draw(subject.inputs | subject.outputs | ends, [_Step(None, subject.flows(), subject.edges)])
    steps = [_Step(subject.jobs[job].label, flows, subject.edges.get(job, ())) for job, flows in subject.flows.items()]
    return _draw(subject.datasets, steps, subject.links, subject.columns)


def _draw(
    datasets: Iterable[DatasetId], steps: Collection[_Step], links: Iterable[Symlink] = (), path: Iterable[Column] = ()
) -> Diagram:
    ids = {dataset: f"d{number}" for number, dataset in enumerate(sorted(datasets))}
    parts: dict[DatasetId, dict[str, str]] = {dataset: {} for dataset in ids}
    for column in sorted({*path, *(end for step in steps for e in step.edges for end in (e.source, e.target))}):
        parts[column.dataset][column.name] = f"{ids[column.dataset]}c{len(parts[column.dataset])}"
    label = labeller(ids)
    boxes = [Box(key, visible(label(dataset)), parts=_column_boxes(parts[dataset])) for dataset, key in ids.items()]
    arrows = {Arrow(ids[link.dataset], ids[link.other], "same data", dashed=True, directed=False) for link in links}
    for step in steps:
        for edge in step.edges:
            start, end = (parts[column.dataset][column.name] for column in (edge.source, edge.target))
            words = [step.job, "" if edge.subtype == "IDENTITY" else edge.subtype.lower()]
            arrows.add(Arrow(start, end, visible(", ".join(filter(None, words))), dashed=edge.type != "DIRECT"))
        traced = {(edge.source.dataset, edge.target.dataset) for edge in step.edges}
        for flow in step.flows:
            inputs = [i for i in flow.inputs if not flow.outputs or any((i, o) not in traced for o in flow.outputs)]
            outputs = [o for o in flow.outputs if not flow.inputs or any((i, o) not in traced for i in inputs)]
            if step.job is None:
                arrows.update(Arrow(ids[i], ids[o]) for i in inputs for o in outputs if (i, o) not in traced)
            elif inputs or outputs:  # a box for each flow, or a job's separate statements would seem to meet
                boxes.append(box := Box(f"j{len(boxes)}", visible(step.job), is_job=True))
                arrows.update([*(Arrow(ids[i], box.id) for i in inputs), *(Arrow(box.id, ids[o]) for o in outputs)])
    return Diagram(tuple(boxes), tuple(sorted(arrows)))


def _column_boxes(ids: Mapping[str, str]) -> tuple[Box, ...]:
    return tuple(Box(key, "(all rows)" if name == WHOLE else visible(name)) for name, key in ids.items())
