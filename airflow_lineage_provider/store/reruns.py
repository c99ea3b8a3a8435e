"""Keeps apart the runs that share an id, as ours do when a DAG run is deleted and made again.

Whatever is dated after a closing event belongs to the next run. That holds for our own events only: Spark may start
and close one run several times.
"""

from itertools import batched

import attrs
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from airflow_lineage_provider.model import CLOSING
from airflow_lineage_provider.store import history
from airflow_lineage_provider.store.database import BATCH, KEYS, fetch
from airflow_lineage_provider.store.intake import OURS, Entry, prepare
from airflow_lineage_provider.store.packing import digest
from airflow_lineage_provider.store.reader import Reader, grouped
from airflow_lineage_provider.store.tables import events, jobs, runs

_STORED = (
    sa.select(runs.c.id, runs.c.uuid, runs.c.previous_close, jobs.c.digest, events.c.state, events.c.time)
    .select_from(runs.join(events, events.c.run_id == runs.c.id).join(jobs, jobs.c.id == runs.c.job_id))
    .where(runs.c.uuid.in_(KEYS), jobs.c.source == OURS)
)


def separate(connection: Connection, entries: list[Entry]) -> list[Entry]:
    """The entries, each under its own run's key, and any stored events that a late arrival moves to another run."""
    ours = [entry for entry in entries if entry.job["source"] == OURS]
    stored = [(digest(row.digest, row.uuid), row) for row in fetch(connection, _STORED, {e.run["uuid"] for e in ours})]
    closes = grouped(
        [(key, row.time) for key, row in stored if row.state in CLOSING]
        + [(entry.run_key, entry.run["time"]) for entry in ours if entry.run["state"] in CLOSING]
    )

    def previous_close(key: bytes, time: int) -> int | None:
        return max((close for close in closes.get(key, ()) if close < time), default=None)

    def placed(entry: Entry) -> Entry:
        close = previous_close(entry.run_key, entry.run["time"])
        key = entry.run_key if close is None else digest(entry.run_key, close)
        return attrs.evolve(entry, run_key=key, run=entry.run | {"previous_close": close})

    moved = []
    misplaced = {row.id for key, row in stored if row.previous_close != previous_close(key, row.time)}
    for run_ids in batched(misplaced, BATCH):
        moved += [prepare(event, 0) for event in history.stream(Reader(connection), runs.c.id.in_(run_ids))]
        connection.execute(events.delete().where(events.c.run_id.in_(run_ids)))
        connection.execute(runs.delete().where(runs.c.id.in_(run_ids)))
    return list(map(placed, entries + moved))
