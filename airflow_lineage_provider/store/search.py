"""Searches for datasets, tasks and columns whose names hold every word of a text."""

from collections.abc import Iterator
from itertools import batched
from typing import Any

import sqlalchemy as sa

from airflow_lineage_provider.model import Column, DatasetId
from airflow_lineage_provider.store import reports, tables
from airflow_lineage_provider.store.names import IS_JOB, leaf, storable
from airflow_lineage_provider.store.reader import VISIBLE_DATASET, VISIBLE_JOB, Reader
from airflow_lineage_provider.store.reports import Report
from airflow_lineage_provider.store.results import Job
from airflow_lineage_provider.store.shapes import all_columns
from airflow_lineage_provider.store.tables import jobs, mentions, shapes
from airflow_lineage_provider.store.walk import by_name

_MOST_JOBS = 200  # to load for one search, which runs at every key press


def _words(text: str) -> list[str]:
    return storable(text).lower().split()


def _holds(column: Any, word: str) -> Any:
    return column.contains(word, autoescape=True)


def datasets(reader: Reader, text: str, limit: int | None) -> list[DatasetId]:
    """Those whose last part is the text's come first, then those whose last part holds it."""
    words, table = _words(text), tables.datasets
    last_part = leaf(" ".join(words))
    closeness = [table.c.leaf != last_part, ~_holds(table.c.leaf, last_part)] if words else []
    bytewise = {"sqlite": "BINARY", "postgresql": "C"}[reader.connection.dialect.name]
    query = (
        sa.select(table.c.namespace, table.c.name)
        .where(*(_holds(table.c.folded, word) for word in words), VISIBLE_DATASET)
        .order_by(*closeness, table.c.namespace.collate(bytewise), table.c.name.collate(bytewise))
    )
    return [DatasetId(*row) for row in reader.rows(query.limit(limit))]


def tasks(reader: Reader, text: str, limit: int) -> dict[Job, DatasetId]:
    found: dict[Job, DatasetId] = {}
    if not (words := _words(text)):
        return found
    for report in _reports(reader, *(_holds(sa.func.lower(jobs.c.name), word) for word in words), IS_JOB):
        if not report.job.is_import and (used := report.lineage.outputs or report.lineage.inputs):
            found.setdefault(report.job, min(used, key=by_name))
        if len(found) == limit:
            break
    return found


def columns(reader: Reader, text: str, limit: int) -> list[Column]:
    """The text's last part must be in the column's own name. The other words may be in its dataset's."""
    words = _words(text)
    if not words or not (own := leaf(words[-1])):
        return []
    job_ids = sa.select(shapes.c.job_id).where(_holds(shapes.c.column_names, own))
    for word in filter(None, [*words[:-1], words[-1].removesuffix(own)[:-1]]):
        dataset_ids = sa.select(tables.datasets.c.id).where(_holds(tables.datasets.c.folded, word))
        shape_ids = sa.select(mentions.c.shape_id).where(mentions.c.dataset_id.in_(dataset_ids))
        job_ids = job_ids.where(sa.or_(_holds(shapes.c.column_names, word), shapes.c.id.in_(shape_ids)))
    found: set[Column] = set()
    for report in _reports(reader, jobs.c.id.in_(job_ids), columns=True):
        near = (column for column in all_columns(report.lineage) if own in column.name.lower())
        found.update(c for c in near if all(word in f"{c.dataset}.{c.name}".lower() for word in words))
        if sum(column.name.lower() == own for column in found) >= limit:
            break
    return sorted(found, key=lambda column: (len(column.name), by_name(column.dataset), column.name))[:limit]


def _reports(reader: Reader, *where: Any, columns: bool = False) -> Iterator[Report]:
    """Those of the visible jobs, shortest names first, loaded only as they are asked for."""
    query = sa.select(jobs.c.id).where(*where, VISIBLE_JOB)
    rows = reader.rows(query.order_by(sa.func.length(jobs.c.name), jobs.c.id).limit(_MOST_JOBS))
    for chunk in batched((row.id for row in rows), 20):
        yield from reports.of_jobs(reader, chunk, columns=columns)
