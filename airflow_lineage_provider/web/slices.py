"""What the page's script reads: slices of the graph, and a job's details."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

import attrs

from airflow_lineage_provider.model import DatasetId, Gap
from airflow_lineage_provider.store import Graph, Job, JobDetail, RunSummary, Store

Json = dict[str, Any]


def pair(dataset: DatasetId) -> tuple[str, str]:
    return dataset.namespace, dataset.name


def write_slice(store: Store, graph: Graph, wanted: Collection[DatasetId]) -> Json:
    """The ``wanted`` datasets, with every flow, edge and link of ``graph`` that touches one.

    Datasets and jobs are given by their positions in ``names`` and ``jobs``.
    """
    written = {summary.id: summary.last_written for summary in store.summaries(wanted)}
    found = written.keys()
    columns, gaps = store.columns(found), _gaps_by_dataset(graph)
    positions: dict[DatasetId, int] = {}

    def at(dataset: DatasetId) -> int:
        return positions.setdefault(dataset, len(positions))

    def in_order(datasets: Iterable[DatasetId]) -> list[int]:
        return [at(dataset) for dataset in sorted(datasets, key=pair)]

    datasets = [
        (at(d), {"columns": list(map(attrs.asdict, columns[d])), "written": _time(time), "gaps": _gaps(gaps[d])})
        for d, time in written.items()
    ]
    flows = [
        (job, in_order(flow.inputs), in_order(flow.outputs))
        for job, key in enumerate(graph.jobs)
        for flow in graph.flows.get(key, ())
        if not (found.isdisjoint(flow.inputs) and found.isdisjoint(flow.outputs))
    ]
    edges = [
        (job, at(e.source.dataset), e.source.name, at(e.target.dataset), e.target.name, e.type, e.subtype)
        for job, key in enumerate(graph.jobs)
        for e in sorted(graph.edges.get(key, ()), key=lambda e: (e.source.name, e.target.name, e.type, e.subtype))
        if e.source.dataset in found or e.target.dataset in found
    ]
    links = [  # a place, then its table
        (at(s.other), at(s.dataset)) if s.type == "LOCATION" else (at(s.dataset), at(s.other))
        for s in sorted(graph.links)
        if s.dataset in found or s.other in found
    ]
    return {
        "names": list(map(pair, positions)),
        "jobs": list(map(write_job, graph.jobs.values())),
        "datasets": datasets,
        "flows": flows,
        "edges": edges,
        "links": links,
    }


def annotate(part: Json, name: str, values: dict[DatasetId, Any]) -> None:
    """Add a fact to those datasets of a slice that have a value for it."""
    for position, facts in part["datasets"]:
        if value := values.get(DatasetId(*part["names"][position])):
            facts[name] = value


def write_details(detail: JobDetail) -> Json:
    return {
        "description": detail.description,
        "sql": detail.sql,
        "runs": list(map(_run, detail.runs)),
        "inputs": sorted(map(pair, detail.lineage.inputs)),
        "outputs": sorted(map(pair, detail.lineage.outputs)),
    }


def _gaps_by_dataset(graph: Graph) -> dict[DatasetId, list[Gap]]:
    """A gap that names no dataset concerns all that its job writes."""
    gaps = defaultdict(list)
    for key, job in graph.jobs.items():
        outputs = {output for flow in graph.flows.get(key, ()) for output in flow.outputs}
        for gap in job.gaps:
            for dataset in [gap.dataset] if gap.dataset else outputs:
                gaps[dataset].append(gap)
    return gaps


def _gaps(gaps: Iterable[Gap]) -> list[Json]:
    return [{**attrs.asdict(gap), "dataset": gap.dataset and pair(gap.dataset)} for gap in dict.fromkeys(gaps)]


def write_job(job: Job) -> Json:
    facts = {"dag": job.dag_id, "imported": job.is_import, "owners": job.owners, "gaps": _gaps(job.gaps)}
    return attrs.asdict(job.id) | facts


def _run(run: RunSummary) -> Json:
    return {
        "state": "SKIPPED" if run.skipped else run.state,
        "started": _time(run.started),
        "ended": _time(run.ended),
        "dag": run.dag_id,
        "run": run.dag_run_id,
        "task": run.task_id,
        "index": None if run.map_index == -1 else run.map_index,
        "attempt": run.try_number,
        "log": run.log_url,
        "error": run.error,
    }


def _time(time: datetime | None) -> str | None:
    return time.isoformat() if time else None
