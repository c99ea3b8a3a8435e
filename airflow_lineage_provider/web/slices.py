"""What the page's script reads: slices of the graph, each with some jobs, some datasets, or both."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from airflow_lineage_provider.model import DatasetId, Gap, JobId
from airflow_lineage_provider.store import DatasetDetail, Graph, Job, JobDetail, RunSummary

Json = dict[str, Any]


def pair(named: DatasetId | JobId) -> tuple[str, str]:
    return named.namespace, named.name


def write_graph(graph: Graph, wanted: Callable[[DatasetId], bool] = lambda _: True) -> Json:
    """A graph's jobs, with the flows, edges and links that touch a ``wanted`` dataset.

    These refer to datasets and jobs by their positions in ``names`` and ``jobs``.
    """
    positions: dict[tuple[str, str], int] = {}

    def at(dataset: DatasetId) -> int:
        return positions.setdefault(pair(dataset), len(positions))

    def in_order(datasets: Iterable[DatasetId]) -> list[int]:
        return [at(dataset) for dataset in sorted(datasets, key=pair)]

    flows = [
        (job, in_order(flow.inputs), in_order(flow.outputs))
        for job, key in enumerate(graph.jobs)
        for flow in graph.flows.get(key, ())
        if any(map(wanted, flow.inputs | flow.outputs))
    ]
    edges = [
        (job, at(e.source.dataset), e.source.name, at(e.target.dataset), e.target.name, e.type, e.subtype)
        for job, key in enumerate(graph.jobs)
        for e in sorted(graph.edges.get(key, ()), key=lambda e: (e.source.name, e.target.name, e.type, e.subtype))
        if wanted(e.source.dataset) or wanted(e.target.dataset)
    ]
    links = [  # a location, then its table
        (at(link.other), at(link.dataset)) if link.type == "LOCATION" else (at(link.dataset), at(link.other))
        for link in sorted(graph.links)
        if wanted(link.dataset) or wanted(link.other)
    ]
    jobs = list(map(write_job, graph.jobs.values()))
    return {"names": list(positions), "jobs": jobs, "flows": flows, "edges": edges, "links": links}


def write_dataset(detail: DatasetDetail) -> Json:
    return {
        "id": pair(detail.id),
        "columns": [{"name": f.name, "type": f.type, "description": f.description} for f in detail.columns],
        "written": _time(detail.last_written),
        "gaps": _gaps(found.gap for found in detail.gaps),
        "usage": [(pair(usage.job), usage.columns, usage.complete) for usage in detail.usage],
    }


def write_job(job: Job) -> Json:
    facts = {"dag": job.dag_id, "imported": job.is_import, "owners": job.owners, "gaps": _gaps(job.gaps)}
    return {"id": pair(job.id), **facts}


def write_details(detail: JobDetail) -> Json:
    return {
        "description": detail.description,
        "sql": detail.sql,
        "runs": list(map(_run, detail.runs)),
        "inputs": sorted(map(pair, detail.lineage.inputs)),
        "outputs": sorted(map(pair, detail.lineage.outputs)),
    }


def _gaps(gaps: Iterable[Gap]) -> list[Json]:
    return [
        {"reason": g.reason, "dataset": g.dataset and pair(g.dataset), "column": g.column, "statement": g.statement}
        for g in dict.fromkeys(gaps)
    ]


def _run(run: RunSummary) -> Json:
    return {
        "state": "SKIPPED" if run.skipped else run.state,
        "started": _time(run.started),
        "ended": _time(run.ended),
        "dag": run.dag_id,
        "run": run.dag_run_id,
        "task": run.task_id,
        "index": run.map_index,
        "attempt": run.try_number,
        "log": run.log_url,
        "error": run.error,
    }


def _time(time: datetime | None) -> str | None:
    return time.isoformat() if time else None
