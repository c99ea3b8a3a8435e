"""Searches current lineage for tasks and columns."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from airflow_lineage_provider.model import WHOLE, Column, DatasetId, Lineage
from airflow_lineage_provider.store import names
from airflow_lineage_provider.store.current import Reader, Work
from airflow_lineage_provider.store.database import chunks
from airflow_lineage_provider.store.intake import DATASET_EVENTS
from airflow_lineage_provider.store.results import Job
from airflow_lineage_provider.store.tables import datasets, jobs, mentions, shapes
from airflow_lineage_provider.store.walk import by_name

_MOST_JOBS = 200  # to read for one search, which runs at every key press


def tasks(reader: Reader, text: str, limit: int) -> dict[Job, DatasetId]:
    words = names.words(text)
    where = [sa.func.lower(jobs.c.name).contains(word, autoescape=True) for word in words]
    found: dict[Job, DatasetId] = {}
    for work in _works(reader, *where, ~jobs.c.source.startswith(DATASET_EVENTS)) if words else ():
        if not work.job.is_import and (used := work.lineage.outputs or work.lineage.inputs):
            found.setdefault(work.job, min(used, key=by_name))
        if len(found) == limit:
            break
    return found


def columns(reader: Reader, text: str, limit: int) -> list[Column]:
    words = names.words(text)
    if not words or not (own := names.leaf(words[-1])):
        return []
    others = filter(None, [*words[:-1], words[-1].removesuffix(own)[:-1]])
    listed = shapes.c.column_names.contains(own, autoescape=True)
    using = sa.select(shapes.c.job_id).where(listed)
    for word in others:
        named = sa.select(datasets.c.id).where(datasets.c.folded.contains(word, autoescape=True))
        naming = sa.select(mentions.c.shape_id).where(mentions.c.dataset_id.in_(named))
        using = using.where(sa.or_(shapes.c.column_names.contains(word, autoescape=True), shapes.c.id.in_(naming)))
    found: set[Column] = set()
    for work in _works(reader, jobs.c.id.in_(using), columns=True):
        near = (column for column in _named(work.lineage) if own in column.name.lower())
        found.update(c for c in near if all(word in f"{c.dataset}.{c.name}".lower() for word in words))
        if sum(column.name.lower() == own for column in found) >= limit:
            break
    return sorted(found, key=lambda column: (len(column.name), by_name(column.dataset), column.name))[:limit]


def _named(lineage: Lineage) -> Iterator[Column]:
    yield from (end for edge in lineage.edges for end in (edge.source, edge.target) if end.name != WHOLE)
    yield from (Column(dataset, field.name) for dataset, schema in lineage.schemas.items() for field in schema.fields)


def _works(reader: Reader, *where: Any, columns: bool = False) -> Iterator[Work]:
    """The shortest names first, and read only as they are asked for."""
    query = sa.select(jobs.c.id).where(*where, names.seen_job(reader))
    rows = reader.rows(query.order_by(sa.func.length(jobs.c.name), jobs.c.id).limit(_MOST_JOBS))
    parts = chunks((row.id for row in rows), 20)
    return itertools.chain.from_iterable(reader.works(part, columns=columns) for part in parts)
