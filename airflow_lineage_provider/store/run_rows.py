"""Keeps one row for each run. It is the same whatever the order of the events, and however often they come."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from airflow_lineage_provider.store import packing
from airflow_lineage_provider.store.database import KEYS, fetch
from airflow_lineage_provider.store.intake import Entry
from airflow_lineage_provider.store.packing import Json
from airflow_lineage_provider.store.rows import insert
from airflow_lineage_provider.store.tables import runs

_STATES = ("OTHER", "START", "RUNNING", "COMPLETE", "ABORT", "FAIL")  # of two at one instant, the later counts
_TASK = ("dag_id", "dag_run_id", "task_id")

_KNOWN_RUNS = sa.select(runs).where(runs.c.digest.in_(KEYS))
_UPDATE_RUN = runs.update().where(runs.c.id == sa.bindparam("key"))


def record(connection: Connection, entries: Sequence[Entry], jobs: Mapping[bytes, int]) -> dict[bytes, int]:
    """Insert or update the runs of these events, and give their ids by digest."""
    rows = {row.digest: row._asdict() for row in fetch(connection, _KNOWN_RUNS, {e.run_key for e in entries})}
    ids = {key: row["id"] for key, row in rows.items()}
    for entry in entries:
        new = {**entry.run, "job_id": jobs[entry.job_key], "kind": int(entry.run["kind"])}
        rows[entry.run_key] = _combined(rows[entry.run_key], new) if entry.run_key in rows else new
    for row in rows.values():
        row["batch"] = _batch(row)
    if ids:
        connection.execute(_UPDATE_RUN, [{**rows[key], "key": number} for key, number in ids.items()])
    ids |= insert(connection, runs, {key: row for key, row in rows.items() if key not in ids})
    _adopt(connection, rows.values())
    return ids


def _combined(known: Json, new: Json) -> Json:
    """A run's row after one more event. A closing state beats an open one, and only then does time count."""
    if known["adopted"]:
        known = known | dict.fromkeys(_TASK)
    row = {key: min({known[key], new[key]} - {None}, default=None) for key in new}
    newest = max(known, new, key=lambda run: (_stage(run["state"]), run["time"], _STATES.index(run["state"])))
    return row | {"state": newest["state"], "time": newest["time"]}


def _stage(state: str) -> int:
    return {"OTHER": 0, "START": 1, "RUNNING": 1}.get(state, 2)


def _batch(run: Json) -> int:
    """Runs of one job are siblings when they come from the same DAG run, or have the same root."""
    family = (run["root"] or run["parent"]) if run["adopted"] else run["dag_run_id"]
    return int.from_bytes(packing.digest(family or run["uuid"])[:8], "big", signed=True)


_LINKS = (runs.c.id, runs.c.uuid, runs.c.parent, runs.c.root, *(runs.c[name] for name in _TASK))
_CHILDREN = [sa.select(*_LINKS).where(runs.c.adopted, link.in_(KEYS)) for link in (runs.c.parent, runs.c.root)]
_BY_UUID = sa.select(*_LINKS, runs.c.adopted).where(runs.c.uuid.in_(KEYS))


def _adopt(connection: Connection, changed: Iterable[Json]) -> None:
    """Give other producers' runs the DAG and task of their parent, or else their root, whichever arrives first."""
    changed = list(changed)
    own = {run["uuid"] for run in changed if run["adopted"] and run["parent"]}
    pending = {row.id: row for row in fetch(connection, _BY_UUID, own) if row.adopted}
    parents = {run["uuid"] for run in changed if not run["adopted"]}
    done: set[tuple[Any, ...]] = set()  # or a run that is its own ancestor could loop for ever
    while True:
        pending |= {row.id: row for query in _CHILDREN for row in fetch(connection, query, parents)}
        ancestors = {uuid for row in pending.values() for uuid in (row.parent, row.root) if uuid}
        found = sorted((row for row in fetch(connection, _BY_UUID, ancestors) if row.dag_id), key=_precedence)
        tasks = {row.uuid: _task_of(row) for row in found}
        updates = {
            (row.id, row.uuid, task)
            for row in pending.values()
            if (task := tasks.get(row.parent) or tasks.get(row.root)) and task != _task_of(row)
        } - done
        if not updates:
            return
        connection.execute(_UPDATE_RUN, [dict(zip(_TASK, task, strict=True), key=key) for key, _, task in updates])
        done |= updates
        pending, parents = {}, {uuid for _, uuid, _ in updates}


def _task_of(run: Any) -> tuple[str | None, ...]:
    return run.dag_id, run.dag_run_id, run.task_id


def _precedence(run: Any) -> tuple[Any, ...]:
    return not run.adopted, [part or "" for part in _task_of(run)]
