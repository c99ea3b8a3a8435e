"""Deleting history, and deriving everything afresh."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

import msgspec
import sqlalchemy as sa

from airflow_lineage_provider.model import DatasetId
from airflow_lineage_provider.store import dataset_details, history, writing
from airflow_lineage_provider.store.current import current_runs
from airflow_lineage_provider.store.database import BATCH, KEYS
from airflow_lineage_provider.store.reader import AT, Reader
from airflow_lineage_provider.store.results import Pruned
from airflow_lineage_provider.store.tables import (
    Role,
    datasets,
    events,
    job_facets,
    jobs,
    mentions,
    metadata,
    runs,
    shapes,
)


def expired(reader: Reader) -> list[int]:
    """The runs before the reader's moment that no answer about that moment, or a later one, depends on."""
    later = runs.alias("later")
    has_later_sibling = sa.exists().where(
        later.c.job_id == runs.c.job_id, later.c.batch == runs.c.batch, later.c.time > AT
    )
    old = {row.id for row in reader.rows(sa.select(runs.c.id).where(runs.c.time <= AT, ~has_later_sibling))}
    if not old:
        return []
    kept = {row.id for row in reader.rows(sa.select(runs.c.id))} - old
    for chunk in batched((row.id for row in reader.rows(sa.select(jobs.c.id))), BATCH):
        kept.update(run.id for found in current_runs(reader, chunk).values() for run in found)
    kept |= _with_same_id(reader, kept)
    kept |= _last_writes_and_schemas(reader, kept)
    kept |= _ancestors(reader, kept)
    return sorted(old - kept)


def _with_same_id(reader: Reader, run_ids: set[int]) -> set[int]:
    """Only an earlier run's close tells its queries from those of a later one that has its id."""
    later = reader.rows(sa.select(runs.c.id, runs.c.uuid).where(runs.c.previous_close.is_not(None)))
    return _by_uuid(reader, {row.uuid for row in later if row.id in run_ids})


def _by_uuid(reader: Reader, uuids: Iterable[str]) -> set[int]:
    return {row.id for row in reader.fetch(sa.select(runs.c.id).where(runs.c.uuid.in_(KEYS)), uuids)}


def _last_writes_and_schemas(reader: Reader, kept: set[int]) -> set[int]:
    """The other runs that last wrote or described a dataset that these runs name."""
    named, found = _named(reader, kept, list(Role)), set[int]()
    fresh = {run for role in (Role.WRITTEN, Role.DESCRIBED) for run in _last(reader, named, role)} - kept
    while fresh:  # a run that is kept for one table's columns must not bring back another's old ones
        found |= fresh
        fresh = set(_last(reader, _named(reader, fresh, [Role.DESCRIBED]), Role.DESCRIBED)) - kept - found
    return found


def _ancestors(reader: Reader, run_ids: set[int]) -> set[int]:
    """A launched job belongs to a DAG only through its ancestors."""
    found, fresh = set[int](), run_ids
    while fresh:
        links = reader.fetch(sa.select(runs.c.parent, runs.c.root).where(runs.c.id.in_(KEYS), runs.c.adopted), fresh)
        fresh = _by_uuid(reader, {uuid for link in links for uuid in link if uuid}) - found
        found |= fresh
    return found


def _named(reader: Reader, run_ids: Iterable[int], roles: Iterable[Role]) -> set[DatasetId]:
    used = {
        row.shape_id for row in reader.fetch(sa.select(events.c.shape_id).where(events.c.run_id.in_(KEYS)), run_ids)
    }
    rows = reader.connection.execute(
        sa.select(mentions.c.shape_id, datasets.c.namespace, datasets.c.name)
        .join_from(mentions, datasets, datasets.c.id == mentions.c.dataset_id)
        .where(mentions.c.role.in_(list(map(int, roles))))
    )
    return {DatasetId(namespace, name) for shape, namespace, name in rows if shape in used}


def _last(reader: Reader, found: Iterable[DatasetId], role: Role) -> Iterator[int]:
    for chunk in batched(found, BATCH):
        yield from (row.run_id for row in dataset_details.last_mentions(reader, chunk, role).values())


def delete(reader: Reader, run_ids: Iterable[int]) -> Pruned:
    """Delete runs with their events, and then whatever no event uses."""

    def remove(table: sa.Table, where: Any, **values: Any) -> int:
        return reader.connection.execute(table.delete().where(where), values).rowcount

    def unused(table: sa.Table, reference: Any) -> Any:
        return sa.except_(sa.select(table.c.id).correlate(None), sa.select(reference).correlate(None))

    run_count = event_count = 0
    for chunk in batched(run_ids, BATCH):
        event_count += remove(events, events.c.run_id.in_(KEYS), keys=chunk)
        run_count += remove(runs, runs.c.id.in_(KEYS), keys=chunk)
    remove(mentions, mentions.c.shape_id.in_(unused(shapes, events.c.shape_id)))
    references = {
        shapes: events.c.shape_id,
        job_facets: events.c.job_facets_id,
        jobs: runs.c.job_id,
        datasets: mentions.c.dataset_id,
    }
    counts = {table: remove(table, table.c.id.in_(unused(table, column))) for table, column in references.items()}
    return Pruned(run_count, event_count, counts[datasets])


def rebuild(reader: Reader) -> None:
    with tempfile.TemporaryFile() as spool:
        spool.writelines(msgspec.json.encode(event) + b"\n" for event in history.stream(reader))
        for table in metadata.sorted_tables:
            reader.connection.execute(table.delete())
        spool.seek(0)
        writing.add(reader.connection, map(msgspec.json.decode, spool))
