"""Lineage as boxes and arrows, for Mermaid and DOT to spell out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import WHOLE, Column, ColumnEdge, DatasetId, Flow, Lineage, Symlink
from airflow_lineage_provider.store import Graph, Job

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


def draw(subject: Graph | Lineage) -> Diagram:
    """Column edges are drawn where there are any, and flows where there are none."""
    if isinstance(subject, Graph):
        flows = {subject.jobs[job]: found for job, found in subject.flows.items()}
        edges = {subject.jobs[job]: found for job, found in subject.edges.items()}
        return _draw(subject.datasets, flows, edges, subject.links, subject.columns)
    named = {end.dataset for edge in subject.edges for end in (edge.source, edge.target)}
    return _draw(subject.inputs | subject.outputs | named, {None: subject.flows()}, {None: subject.edges}, (), ())


def _draw(
    shown: Iterable[DatasetId],
    flows: Mapping[Job, Iterable[Flow]] | Mapping[None, Iterable[Flow]],
    edges: Mapping[Job, Iterable[ColumnEdge]] | Mapping[None, Iterable[ColumnEdge]],
    links: Iterable[Symlink],
    path: Iterable[Column],
) -> Diagram:
    ids = {dataset: f"d{number}" for number, dataset in enumerate(sorted(shown))}
    drawn = [(job, edge) for job, found in edges.items() for edge in found]
    parts: dict[DatasetId, dict[str, str]] = {dataset: {} for dataset in ids}
    for column in sorted({*path, *(end for _, edge in drawn for end in (edge.source, edge.target))}):
        parts[column.dataset][column.name] = f"{ids[column.dataset]}c{len(parts[column.dataset])}"
    label = labeller(ids)
    boxes = []
    for dataset, key in ids.items():
        inner = (Box(part, "(all rows)" if name == WHOLE else visible(name)) for name, part in parts[dataset].items())
        boxes.append(Box(key, visible(label(dataset)), parts=tuple(inner)))
    arrows = {Arrow(ids[link.dataset], ids[link.other], "same data", True, False) for link in links}
    for job, edge in drawn:
        start, end = (parts[column.dataset][column.name] for column in (edge.source, edge.target))
        how = "" if edge.subtype == "IDENTITY" else edge.subtype.lower()
        words = ", ".join(filter(None, [job.label if job else "", how]))
        arrows.add(Arrow(start, end, visible(words), edge.type != "DIRECT"))
    traced = {(job, edge.source.dataset, edge.target.dataset) for job, edge in drawn}
    for job, found in flows.items():
        for flow in found:
            inputs = [
                i for i in flow.inputs if not flow.outputs or any((job, i, o) not in traced for o in flow.outputs)
            ]
            outputs = [o for o in flow.outputs if not flow.inputs or any((job, i, o) not in traced for i in inputs)]
            if job is None:
                arrows.update(Arrow(ids[i], ids[o]) for i in inputs for o in outputs if (job, i, o) not in traced)
            elif inputs or outputs:  # a box for each flow, or a job's separate statements would seem to meet
                boxes.append(box := Box(f"j{len(boxes)}", visible(job.label), is_job=True))
                arrows.update([*(Arrow(ids[i], box.id) for i in inputs), *(Arrow(box.id, ids[o]) for o in outputs)])
    return Diagram(tuple(boxes), tuple(sorted(arrows)))
