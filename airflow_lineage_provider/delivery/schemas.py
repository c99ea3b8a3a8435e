"""Where the relay's analysis finds a table's columns."""

import functools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import attrs
import msgspec

from airflow_lineage_provider.delivery.queue import Queue
from airflow_lineage_provider.model import DatasetId, Field, Observation, Schema, SchemaLookup

_FRESH = 60
"""Seconds for which what this host saw outranks the store, which hears of it later, and from other hosts too."""
_KEPT = 7 * 86400
_STORE_TIMEOUT, _STORE_REST = 3, 60


def learn(queue: Queue, observation: Observation) -> None:
    """Remember the columns that a successful run declared or created, and forget those that it changed."""
    if observation.state != "COMPLETE":
        return
    lineage = observation.lineage
    found: dict[DatasetId, bytes | None] = {}
    for dataset, change in lineage.changes.items():
        if not change.only_empties:
            found |= {dataset: None, change.previous or dataset: None}
    for dataset, schema in lineage.schemas.items():
        if not schema.learned:
            found[dataset] = msgspec.msgpack.encode(schema.fields)
    for dataset, fields in found.items():
        queue.run("REPLACE INTO schemas VALUES (?, ?, ?, ?)", dataset.namespace, dataset.name, time.time(), fields)


def prune(queue: Queue) -> None:
    queue.run("DELETE FROM schemas WHERE seen < ?", time.time() - _KEPT)


@attrs.frozen
class Schemas:
    """What this host has just seen, then Glue, then the store, then what this host saw before."""

    queue: Queue
    glue: SchemaLookup | None
    store: SchemaLookup | None

    def schema(self, dataset: DatasetId) -> Schema | None:
        query = "SELECT seen, fields FROM schemas WHERE namespace = ? AND name = ?"
        [(seen, fields)] = self.queue.run(query, dataset.namespace, dataset.name) or [(0, None)]
        local = Schema(msgspec.msgpack.decode(fields, type=tuple[Field, ...]), learned=True) if fields else None
        if seen > time.time() - _FRESH or (seen and self.store and self._store_lags()):
            return local
        answers = (lookup.schema(dataset) for lookup in (self.glue, self.store) if lookup)
        return next(filter(None, answers), local)

    def _store_lags(self) -> bool:
        return bool(self.queue.run("SELECT 1 FROM destinations WHERE name LIKE 'store%' AND error IS NOT NULL"))


class PatientStore:
    """The store as a look-up that is left alone for a while when it fails or hangs."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._thread = ThreadPoolExecutor(1)
        self._resting_until = 0.0

    @functools.cached_property
    def _lookup(self) -> Callable[[DatasetId], Schema | None]:
        from airflow_lineage_provider.store import Store

        return Store(self._url).schema

    def schema(self, dataset: DatasetId) -> Schema | None:
        if time.monotonic() < self._resting_until:
            return None
        try:
            # Loading SQLAlchemy on a busy host may take longer than an answer should.
            timeout = _STORE_TIMEOUT if "_lookup" in vars(self) else 4 * _STORE_TIMEOUT
            return self._thread.submit(lambda: self._lookup(dataset)).result(timeout)
        except Exception:  # the store's courier reports why
            self._resting_until = time.monotonic() + _STORE_REST
            return None
