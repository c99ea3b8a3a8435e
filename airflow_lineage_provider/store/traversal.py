"""Graphs of datasets: from one of them outwards, or of some set of jobs."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

import sqlalchemy as sa

from airflow_lineage_provider.model import ColumnEdge, DatasetId, Flow, JobId
from airflow_lineage_provider.store import reports
from airflow_lineage_provider.store.reader import Reader
from airflow_lineage_provider.store.reports import Report
from airflow_lineage_provider.store.results import Direction, Graph
from airflow_lineage_provider.store.tables import jobs, runs
from airflow_lineage_provider.store.walk import WAYS, Step, Walk, by_name, far_side, flow_between, flows_by_job


def trace(
    reader: Reader, start: DatasetId, direction: Direction, depth: int | None, limit: int | None, columns: bool
) -> Graph:
    walk = Walk(reader)
    taken = [step for way in WAYS[direction] for step in _follow(walk, start, way, depth, limit)]
    walk.reports = {report for report, _ in taken}
    flows = flows_by_job((report.job.id, flow) for report, flow in taken)
    job_ids = [report.runs[0].job_id for report in walk.reports] if columns else []
    detailed = reports.of_jobs(reader, job_ids, columns=True)
    return walk.graph({way: walk.hidden(way) for way in WAYS[direction]}, flows=flows, edges=_edges(detailed, flows))


def _follow(walk: Walk, start: DatasetId, way: int, depth: int | None, limit: int | None) -> Iterator[Step]:
    """The flows met going one way, each cut down to the datasets that were reached."""
    frontier = walk.reach([start], 0)
    seen = set(frontier)
    near: dict[Step, set[DatasetId]] = defaultdict(set)  # the datasets from which each step was taken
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
    return ((report, flow_between(ends, far_side(flow, way) & seen, way)) for (report, flow), ends in near.items())


def of_dag(reader: Reader, dag_id: str, columns: bool) -> Graph:
    rows = reader.rows(sa.select(runs.c.job_id).distinct().where(runs.c.dag_id == dag_id))
    ever = reports.of_jobs(reader, (row.job_id for row in rows), columns=columns)
    now = (report for report in ever if any(run.dag_id == dag_id for run in report.runs))
    return _whole(reader, now, WAYS["both"])


def around(reader: Reader, found: Collection[DatasetId] | None, columns: bool) -> Graph:
    if found is None:
        job_ids = [row.id for row in reader.rows(sa.select(jobs.c.id))]
        return _whole(reader, reports.of_jobs(reader, job_ids, columns=columns))
    steps = (Walk(reader).steps(found, way, columns=columns) for way in WAYS["both"])
    return _whole(reader, (report for by_dataset in steps for near in by_dataset.values() for report, _ in near))


def _whole(reader: Reader, loaded: Iterable[Report], counted: Iterable[int] = ()) -> Graph:
    """All that these jobs do, with the numbers of other neighbours in the ``counted`` ways."""
    walk = Walk(reader, {report for report in loaded if report.flows})
    walk.reach({dataset for report in walk.reports for dataset in report.lineage.inputs | report.lineage.outputs}, 0)
    flows = flows_by_job((report.job.id, flow) for report in walk.reports for flow in report.flows)
    return walk.graph({way: walk.hidden(way) for way in counted}, flows=flows, edges=_edges(walk.reports, flows))


def _edges(loaded: Iterable[Report], flows: Mapping[JobId, Iterable[Flow]]) -> dict[JobId, frozenset[ColumnEdge]]:
    """The jobs' column edges that run along these flows."""
    edges: dict[JobId, frozenset[ColumnEdge]] = defaultdict(frozenset)
    for report in sorted(loaded, key=lambda report: by_name(report.job.id)):
        sources = {output: flow.inputs for flow in flows[report.job.id] for output in flow.outputs}
        edges[report.job.id] |= {
            e for e in report.lineage.edges if e.source.dataset in sources.get(e.target.dataset, ())
        }
    return dict(edges)
