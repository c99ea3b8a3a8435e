"""The page and its data as one HTML file, which needs no server and no network."""

from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from itertools import batched
from typing import TextIO

import attrs

from airflow_lineage_provider.export import selection
from airflow_lineage_provider.model import DatasetId
from airflow_lineage_provider.store import Graph, JobDetail, Store
from airflow_lineage_provider.web import document, slices
from airflow_lineage_provider.web.slices import Json

_BATCH = 200


def write(store: Store, name: str | None, out: TextIO) -> None:
    """Write the whole graph, or the part that belongs to the dataset or the DAG called ``name``."""
    chosen = None if name is None else selection.select(store, name)
    config = {
        "exported": datetime.now(UTC).isoformat(),
        "dataset": slices.pair(chosen) if isinstance(chosen, DatasetId) else None,
        "dag": chosen.id if isinstance(chosen, selection.Dag) else None,
    }
    if chosen is None:
        parts = _everything(store)
    elif isinstance(chosen, DatasetId):
        parts = _excerpt(store, store.trace(chosen, "both", columns=True))
    else:
        parts = _excerpt(store, store.dag(chosen.id, columns=True))
    out.writelines(document.render(config, parts))


def _everything(store: Store) -> Iterator[Json]:
    """The jobs, and then the datasets, a batch at a time so that memory stays flat."""
    with_lineage = (job for job in store.jobs() if job.lineage.inputs or job.lineage.outputs or job.lineage.symlinks)
    for jobs in batched(with_lineage, _BATCH):
        yield _with_details(_graph_of(jobs), jobs)
    for datasets in batched(map(slices.write_dataset, store.datasets()), _BATCH):
        yield {"datasets": datasets}


def _graph_of(jobs: Collection[JobDetail]) -> Graph:
    return Graph(
        jobs={detail.job.id: detail.job for detail in jobs},
        flows={detail.job.id: tuple(detail.lineage.flows()) for detail in jobs},
        edges={detail.job.id: detail.lineage.edges for detail in jobs},
        links=frozenset(link for detail in jobs for link in detail.lineage.symlinks),
    )


def _excerpt(store: Store, graph: Graph) -> Iterator[Json]:
    """Of the neighbours outside the graph, it gives only how many there are."""
    yield _with_details(graph, store.jobs(graph.jobs))
    datasets = []
    for detail in store.datasets(graph.datasets):
        gaps = tuple(gap for gap in detail.gaps if gap.job in graph.jobs)
        usage = tuple(usage for usage in detail.usage if usage.job in graph.jobs)
        node = graph.datasets[detail.id]
        omitted = {"upstream": node.hidden_upstream, "downstream": node.hidden_downstream}
        datasets.append(slices.write_dataset(attrs.evolve(detail, gaps=gaps, usage=usage)) | {"omitted": omitted})
    yield {"datasets": datasets}


def _with_details(graph: Graph, jobs: Iterable[JobDetail]) -> Json:
    """A file has no server to ask for a job's SQL and runs."""
    details = {slices.pair(detail.job.id): slices.write_details(detail) for detail in jobs}
    part = slices.write_graph(graph)
    return part | {"jobs": [job | details[job["id"]] for job in part["jobs"]]}
