"""Adds events, with the jobs, shapes, datasets and runs that they bring."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import batched

from sqlalchemy.engine import Connection

from airflow_lineage_provider.events import Event
from airflow_lineage_provider.model import DatasetId
from airflow_lineage_provider.store import packing, reruns, run_rows, shapes, tables
from airflow_lineage_provider.store.database import BATCH
from airflow_lineage_provider.store.intake import Entry, prepare
from airflow_lineage_provider.store.names import leaf
from airflow_lineage_provider.store.packing import Json
from airflow_lineage_provider.store.results import Added, InvalidEvent
from airflow_lineage_provider.store.rows import ids_of, insert, intern
from airflow_lineage_provider.store.tables import Role


def check(event: Event) -> None:
    """Raise InvalidEvent if the store would refuse the event."""
    with _refusing(0):
        shapes.index(prepare(event, 0).shape)


def add(connection: Connection, events: Iterable[Event]) -> Added:
    count, datasets = 0, []
    for chunk in batched(enumerate(events), BATCH):
        entries = _new_entries(connection, chunk)
        count += len(entries)
        datasets += _add_entries(connection, reruns.separate(connection, entries))
    return Added(count, tuple(datasets))


@contextlib.contextmanager
def _refusing(position: int) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InvalidEvent(f"a facet lacks its {error}", position) from error
    except (TypeError, AttributeError) as error:
        raise InvalidEvent(f"a facet holds the wrong type of value ({error})", position) from error
    except (ValueError, OverflowError, RecursionError) as error:
        raise InvalidEvent(str(error), position) from error


def _new_entries(connection: Connection, events: Iterable[tuple[int, Event]]) -> list[Entry]:
    entries: dict[bytes, Entry] = {}
    for position, event in events:
        with _refusing(position):
            entry = prepare(event, position)
        entries.setdefault(entry.digest, entry)
    known = ids_of(connection, tables.events, entries)
    return [entry for key, entry in entries.items() if key not in known]


def _add_entries(connection: Connection, entries: list[Entry]) -> list[DatasetId]:
    """Returns the datasets that are new."""
    jobs, facets = {e.job_key: e.job for e in entries}, {e.facets_key: e.facets for e in entries}
    job_ids = intern(connection, tables.jobs, jobs, lambda job: {**job, "leaf": leaf(job["name"])})
    facet_ids = intern(connection, tables.job_facets, facets, lambda found: {"body": packing.pack(found)})
    shape_ids, mentions = _add_shapes(connection, entries, job_ids)
    run_ids = run_rows.record(connection, entries, job_ids)
    rows = {
        entry.digest: {
            "run_id": run_ids[entry.run_key],
            "state": entry.run["state"],
            "time": entry.run["time"],
            "shape_id": shape_ids[entry.shape_key],
            "job_facets_id": facet_ids[entry.facets_key],
            "body": packing.pack(entry.rest),
        }
        for entry in entries
    }
    insert(connection, tables.events, rows)
    return _add_mentions(connection, mentions)


def _add_shapes(
    connection: Connection, entries: list[Entry], job_ids: Mapping[bytes, int]
) -> tuple[dict[bytes, int], list[tuple[DatasetId, Json]]]:
    """Returns the shapes' ids, and what the new ones mention."""
    mentioned: list[tuple[Entry, DatasetId, Role]] = []

    def row(entry: Entry) -> Json:
        with _refusing(entry.position):
            derived, roles = shapes.index(entry.shape)
        mentioned.extend((entry, dataset, role) for dataset, role in roles)
        return {**derived, "job_id": job_ids[entry.job_key], "body": packing.pack(entry.shape)}

    first_entries: dict[bytes, Entry] = {}
    for entry in entries:
        first_entries.setdefault(entry.shape_key, entry)
    ids = intern(connection, tables.shapes, first_entries, row)
    return ids, [
        (dataset, {"role": int(role), "job_id": job_ids[entry.job_key], "shape_id": ids[entry.shape_key]})
        for entry, dataset, role in mentioned
    ]


def _add_mentions(connection: Connection, mentions: list[tuple[DatasetId, Json]]) -> list[DatasetId]:
    if not mentions:
        return []
    keys = {dataset: packing.dataset_digest(dataset) for dataset in dict(mentions)}
    ids = ids_of(connection, tables.datasets, keys.values())
    new = [dataset for dataset, key in keys.items() if key not in ids]
    ids |= insert(connection, tables.datasets, {keys[dataset]: _dataset_row(dataset) for dataset in new})
    connection.execute(tables.mentions.insert(), [{**row, "dataset_id": ids[keys[d]]} for d, row in mentions])
    return new


def _dataset_row(dataset: DatasetId) -> Json:
    folded = str(dataset).lower()
    return {"namespace": dataset.namespace, "name": dataset.name, "folded": folded, "leaf": leaf(folded)}
