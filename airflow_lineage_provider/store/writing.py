"""Adds events. Each step gives the same rows whatever the order of arrival, and however often an event comes."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from airflow_lineage_provider.events import Event
from airflow_lineage_provider.model import DatasetId, Field, Lineage
from airflow_lineage_provider.store import packing, tables
from airflow_lineage_provider.store.database import KEYS, chunks, fetch
from airflow_lineage_provider.store.intake import Entry, prepare
from airflow_lineage_provider.store.names import leaf, storable
from airflow_lineage_provider.store.packing import Json
from airflow_lineage_provider.store.results import InvalidEvent
from airflow_lineage_provider.store.tables import Role, runs

T = TypeVar("T")

_STATES = ("OTHER", "START", "RUNNING", "COMPLETE", "ABORT", "FAIL")  # at one instant, the later stands
_PLACE = ("dag_id", "dag_run_id", "task_id")


def check(event: Event) -> None:
    """Raise InvalidEvent if the store would refuse the event."""
    with _refusing(0):
        _derive(prepare(event).shape)


def add(connection: Connection, events: Iterable[Event]) -> int:
    """Store the events that are new, and count them."""
    return sum(_add(connection, chunk) for chunk in chunks(enumerate(events)))


def _add(connection: Connection, events: Iterable[tuple[int, Event]]) -> int:
    entries: dict[bytes, Entry] = {}
    places: dict[bytes, int] = {}
    for index, event in events:
        with _refusing(index):
            entry = prepare(event)
        entries[entry.digest] = entry
        places.setdefault(entry.shape_key, index)
    known = _ids(connection, tables.events, entries)
    if not (new := [entry for key, entry in entries.items() if key not in known]):
        return 0
    jobs = _intern(connection, tables.jobs, {e.job_key: e.job for e in new}, lambda j: {**j, "leaf": leaf(j["name"])})
    facets = _intern(
        connection, tables.job_facets, {e.facets_key: e.facets for e in new}, lambda f: {"body": packing.pack(f)}
    )
    shapes = _add_shapes(connection, new, jobs, places)
    run_ids = _add_runs(connection, new, jobs)
    rows = {
        entry.digest: {
            "run_id": run_ids[entry.run_key],
            "state": entry.run["state"],
            "time": entry.run["time"],
            "shape_id": shapes[entry.shape_key],
            "job_facets_id": facets[entry.facets_key],
            "body": packing.pack(entry.rest),
        }
        for entry in new
    }
    _insert(connection, tables.events, rows)
    return len(new)


@contextlib.contextmanager
def _refusing(index: int) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InvalidEvent(f"a facet lacks its {error}", index) from error
    except (TypeError, AttributeError) as error:
        raise InvalidEvent(f"a facet holds the wrong type of value ({error})", index) from error
    except (ValueError, OverflowError, RecursionError) as error:
        raise InvalidEvent(str(error), index) from error


@functools.cache
def _statements(table: sa.Table) -> tuple[Any, Any, Any]:
    find = sa.select(table.c.digest, table.c.id).where(table.c.digest.in_(KEYS))
    return find, sa.select(sa.func.max(table.c.id)), table.insert()


def _ids(connection: Connection, table: sa.Table, keys: Iterable[bytes]) -> dict[bytes, int]:
    return dict(fetch(connection, _statements(table)[0], keys))


def _insert(connection: Connection, table: sa.Table, rows: Mapping[bytes, Json]) -> dict[bytes, int]:
    """The only writer can number its rows itself, which spares it reading them back."""
    if not rows:
        return {}
    _, highest, insert = _statements(table)
    ids = {key: number for number, key in enumerate(rows, (connection.execute(highest).scalar() or 0) + 1)}
    connection.execute(insert, [{**row, "id": ids[key], "digest": key} for key, row in rows.items()])
    return ids


def _intern(
    connection: Connection, table: sa.Table, values: Mapping[bytes, T], row: Callable[[T], Json]
) -> dict[bytes, int]:
    ids = _ids(connection, table, values)
    return ids | _insert(connection, table, {key: row(value) for key, value in values.items() if key not in ids})


def _add_shapes(
    connection: Connection, entries: Iterable[Entry], jobs: Mapping[bytes, int], places: Mapping[bytes, int]
) -> dict[bytes, int]:
    mentioned: list[tuple[Entry, set[tuple[DatasetId, Role]]]] = []

    def row(entry: Entry) -> Json:
        with _refusing(places[entry.shape_key]):
            derived, roles = _derive(entry.shape)
        mentioned.append((entry, roles))
        return {**derived, "job_id": jobs[entry.job_key], "body": packing.pack(entry.shape)}

    shapes = _intern(connection, tables.shapes, {entry.shape_key: entry for entry in entries}, row)
    keys = {dataset: packing.dataset_digest(dataset) for _, roles in mentioned for dataset, _ in roles}
    ids = _intern(connection, tables.datasets, {key: dataset for dataset, key in keys.items()}, _dataset_row)
    mentions = [
        {
            "dataset_id": ids[keys[dataset]],
            "role": int(role),
            "job_id": jobs[e.job_key],
            "shape_id": shapes[e.shape_key],
        }
        for e, roles in mentioned
        for dataset, role in roles
    ]
    if mentions:
        connection.execute(tables.mentions.insert(), mentions)
    return shapes


def _dataset_row(dataset: DatasetId) -> Json:
    folded = str(dataset).lower()
    return {"namespace": dataset.namespace, "name": dataset.name, "folded": folded, "leaf": leaf(folded)}


def _derive(shape: Json) -> tuple[Json, set[tuple[DatasetId, Role]]]:
    lineage = packing.shape_lineage(shape)
    roles = set(_roles(lineage))
    _check_types(lineage)
    if any("\0" in dataset.namespace + dataset.name for dataset, _ in roles):
        raise ValueError("a dataset's name holds a NUL character")
    spelt = {end.name for edge in lineage.edges for end in (edge.source, edge.target)}
    spelt.update(field.name for schema in lineage.schemas.values() for field in schema.fields)
    columns = storable(" ".join(sorted(spelt)).lower())
    return {"outline": packing.pack_outline(lineage), "has_gaps": bool(lineage.gaps), "column_names": columns}, roles


def _check_types(lineage: Lineage) -> None:
    """What is stored must be readable for ever, so a number in place of a column's name is refused now."""
    fields: list[Field] = [field for schema in lineage.schemas.values() for field in schema.fields]
    msgspec.convert([(f.name, f.type, f.description) for f in fields], list[tuple[str, str | None, str | None]])
    msgspec.convert([(e.source.name, e.type, e.subtype) for e in lineage.edges], list[tuple[str, str, str]])


def _roles(lineage: Lineage) -> Iterator[tuple[DatasetId, Role]]:
    yield from ((dataset, Role.READ) for dataset in lineage.inputs)
    yield from ((dataset, Role.WRITTEN) for dataset in lineage.outputs)
    yield from ((dataset, Role.DESCRIBED) for dataset in lineage.schemas)
    for dataset, change in lineage.changes.items():
        if change.kind not in ("TRUNCATE", "OVERWRITE"):
            yield dataset, Role.DESCRIBED
        if change.previous:
            yield change.previous, Role.DESCRIBED
    for link in lineage.symlinks:
        yield from ((link.dataset, Role.LINKED), (link.other, Role.LINKED))


_KNOWN_RUNS = sa.select(runs).where(runs.c.digest.in_(KEYS))
_UPDATE_RUN = runs.update().where(runs.c.id == sa.bindparam("key"))


def _add_runs(connection: Connection, entries: Sequence[Entry], jobs: Mapping[bytes, int]) -> dict[bytes, int]:
    rows = {row.digest: row._asdict() for row in fetch(connection, _KNOWN_RUNS, {e.run_key for e in entries})}
    ids = {key: row["id"] for key, row in rows.items()}
    for entry in entries:
        told = {**entry.run, "job_id": jobs[entry.job_key], "kind": int(entry.run["kind"])}
        rows[entry.run_key] = _combined(rows[entry.run_key], told) if entry.run_key in rows else told
    for row in rows.values():
        row["batch"] = _batch(row)
    if ids:
        connection.execute(_UPDATE_RUN, [{**rows[key], "key": number} for key, number in ids.items()])
    ids |= _insert(connection, runs, {key: row for key, row in rows.items() if key not in ids})
    _adopt(connection, rows.values())
    return ids


def _combined(known: Json, told: Json) -> Json:
    """Two accounts of one run. A closing state beats an open one, and only then does time count."""
    if known["adopted"]:
        known = known | dict.fromkeys(_PLACE)
    row = {key: min({known[key], told[key]} - {None}, default=None) for key in told}
    newest = max(known, told, key=lambda run: (_stage(run["state"]), run["time"], _STATES.index(run["state"])))
    return row | {"state": newest["state"], "time": newest["time"]}


def _stage(state: str) -> int:
    return {"OTHER": 0, "START": 1, "RUNNING": 1}.get(state, 2)


def _batch(run: Json) -> int:
    """Runs of one job are siblings when they come from the same DAG run, or have the same root."""
    family = (run["root"] or run["parent"]) if run["adopted"] else run["dag_run_id"]
    return int.from_bytes(packing.digest(family or run["uuid"])[:8], "big", signed=True)


_LINKS = (runs.c.id, runs.c.uuid, runs.c.parent, runs.c.root, *(runs.c[name] for name in _PLACE))
_CHILDREN = [sa.select(*_LINKS).where(runs.c.adopted, link.in_(KEYS)) for link in (runs.c.parent, runs.c.root)]
_BY_UUID = sa.select(*_LINKS, runs.c.adopted).where(runs.c.uuid.in_(KEYS))


def _adopt(connection: Connection, changed: Iterable[Json]) -> None:
    """Give other producers' runs the DAG and task of their parent, or else their root, whichever arrives first."""
    changed = list(changed)
    own = {run["uuid"] for run in changed if run["adopted"] and run["parent"]}
    pending = {row.id: row for row in fetch(connection, _BY_UUID, own) if row.adopted}
    parents = {run["uuid"] for run in changed if not run["adopted"]}
    settled: set[tuple[Any, ...]] = set()  # a run may name itself as its ancestor
    while True:
        pending |= {row.id: row for query in _CHILDREN for row in fetch(connection, query, parents)}
        ancestors = {uuid for row in pending.values() for uuid in (row.parent, row.root) if uuid}
        found = sorted((row for row in fetch(connection, _BY_UUID, ancestors) if row.dag_id), key=_precedence)
        places = {row.uuid: _place(row) for row in found}
        moves = {
            (row.id, row.uuid, place)
            for row in pending.values()
            if (place := places.get(row.parent) or places.get(row.root)) and place != _place(row)
        } - settled
        if not moves:
            return
        connection.execute(_UPDATE_RUN, [dict(zip(_PLACE, place, strict=True), key=key) for key, _, place in moves])
        settled |= moves
        pending, parents = {}, {uuid for _, uuid, _ in moves}


def _place(run: Any) -> tuple[str | None, ...]:
    return run.dag_id, run.dag_run_id, run.task_id


def _precedence(run: Any) -> tuple[Any, ...]:
    return not run.adopted, [part or "" for part in _place(run)]
