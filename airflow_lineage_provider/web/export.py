"""The page and its data as one HTML file, which needs no server and no network."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timezone
from typing import TextIO

from airflow_lineage_provider.export import selection
from airflow_lineage_provider.model import DatasetId, JobId
from airflow_lineage_provider.store import Graph, Store
from airflow_lineage_provider.web import document, slices

_BATCH = 500


def write(store: Store, name: str | None, out: TextIO) -> None:
    """Write the whole graph, or the part that belongs to the dataset or the DAG called ``name``."""
    chosen = None if name is None else selection.select(store, name)
    config = {
        "exported": datetime.now(timezone.utc).isoformat(),
        "dataset": slices.pair(chosen) if isinstance(chosen, DatasetId) else None,
        "dag": chosen.id if isinstance(chosen, selection.Dag) else None,
    }
    parts = _everything(store) if name is None else _excerpt(store, selection.graph(store, name))
    out.writelines(document.render(config, _with_details(store, parts)))


def _everything(store: Store) -> Iterator[slices.Json]:
    datasets = [found.id for found in store.search()]
    for start in range(0, len(datasets), _BATCH):
        batch = datasets[start : start + _BATCH]
        yield slices.write_slice(store, store.around(batch), batch)


def _excerpt(store: Store, graph: Graph) -> Iterator[slices.Json]:
    part = slices.write_slice(store, graph, graph.datasets)
    omitted = {d: {"upstream": n.hidden_upstream, "downstream": n.hidden_downstream} for d, n in graph.datasets.items()}
    slices.annotate(part, "omitted", omitted)
    yield part


def _with_details(store: Store, parts: Iterator[slices.Json]) -> Iterator[slices.Json]:
    """Add each job's SQL and runs where it first appears."""
    seen = set()
    for part in parts:
        for job in part["jobs"]:
            if (key := JobId(job["namespace"], job["name"])) not in seen:
                seen.add(key)
                job.update(slices.write_details(store.job(key)))
        yield part
