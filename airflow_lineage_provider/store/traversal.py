"""Graphs of datasets: from one of them outwards, or of some set of jobs."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

import sqlalchemy as sa

from airflow_lineage_provider.model import ColumnEdge, DatasetId, Flow, JobId
from airflow_lineage_provider.store.current import Reader, Work
from airflow_lineage_provider.store.results import Direction, Graph
from airflow_lineage_provider.store.tables import jobs, runs
from airflow_lineage_provider.store.walk import WAYS, Step, Walk, by_name, far_side, flow_between, flows_by_job


def trace(
    reader: Reader, start: DatasetId, direction: Direction, depth: int | None, limit: int | None, columns: bool
) -> Graph:
    walk = Walk(reader)
    taken = [step for way in WAYS[direction] for step in _follow(walk, start, way, depth, limit)]
    walk.works = {work for work, _ in taken}
    flows = flows_by_job((work.job.id, flow) for work, flow in taken)
    detailed = reader.works((work.runs[0].job_id for work in walk.works), columns=True) if columns else ()
    return walk.graph({way: walk.hidden(way) for way in WAYS[direction]}, flows=flows, edges=_edges(detailed, flows))


def _follow(walk: Walk, start: DatasetId, way: int, depth: int | None, limit: int | None) -> Iterator[Step]:
    """The flows met going one way, each cut down to the datasets that were reached."""
    frontier = walk.reach([start], 0)
    seen = set(frontier)
    near: dict[Step, set[DatasetId]] = defaultdict(set)
    for level in itertools.count(1) if depth is None else range(1, depth + 1):
        steps, found, opened = walk.steps(frontier, way), set[DatasetId](), set[Step]()
        for dataset in frontier:
            room = math.inf if limit is None else limit
            for step in steps.get(dataset, ()):
                if step not in opened and room > 0:  # a flow's far side is taken once, however wide its near side
                    far = far_side(step[1], way)
                    new = sorted(far - seen - found, key=by_name)
                    found.update(new[: int(min(room, len(new)))])
                    room -= len(new) if far else 1
                    opened.add(step)
                if step in opened:
                    near[step].add(dataset)
        if not (frontier := [dataset for dataset in walk.reach(found, level * way) if dataset not in seen]):
            break
        seen.update(frontier)
    return ((work, flow_between(ends, far_side(flow, way) & seen, way)) for (work, flow), ends in near.items())


def of_dag(reader: Reader, dag_id: str, columns: bool) -> Graph:
    rows = reader.rows(sa.select(runs.c.job_id).distinct().where(runs.c.dag_id == dag_id))
    works = reader.works((row.job_id for row in rows), columns=columns)
    return _whole(reader, (work for work in works if any(run.dag_id == dag_id for run in work.runs)), WAYS["both"])


def around(reader: Reader, found: Collection[DatasetId] | None, columns: bool) -> Graph:
    if found is None:
        return _whole(reader, reader.works((row.id for row in reader.rows(sa.select(jobs.c.id))), columns=columns))
    steps = (Walk(reader).steps(found, way, columns=columns) for way in WAYS["both"])
    return _whole(reader, (work for by_dataset in steps for near in by_dataset.values() for work, _ in near))


def _whole(reader: Reader, works: Iterable[Work], counted: Iterable[int] = ()) -> Graph:
    walk = Walk(reader, {work for work in works if work.flows})
    walk.reach({dataset for work in walk.works for dataset in work.lineage.inputs | work.lineage.outputs}, 0)
    flows = flows_by_job((work.job.id, flow) for work in walk.works for flow in work.flows)
    return walk.graph({way: walk.hidden(way) for way in counted}, flows=flows, edges=_edges(walk.works, flows))


def _edges(works: Iterable[Work], flows: Mapping[JobId, Iterable[Flow]]) -> dict[JobId, frozenset[ColumnEdge]]:
    """The jobs' column edges that run along these flows."""
    edges: dict[JobId, frozenset[ColumnEdge]] = defaultdict(frozenset)
    for work in sorted(works, key=lambda work: by_name(work.job.id)):
        sources = {output: flow.inputs for flow in flows[work.job.id] for output in flow.outputs}
        edges[work.job.id] |= {e for e in work.lineage.edges if e.source.dataset in sources.get(e.target.dataset, ())}
    return dict(edges)
