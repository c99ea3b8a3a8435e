"""What became of records: what tasks wait on, and what the commands report."""

from __future__ import annotations

import contextlib
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from airflow_lineage_provider.delivery.outbox import Outbox, Record, writer_of
from airflow_lineage_provider.delivery.queue import Queue

_STALE = 30
"""Seconds after which a failure was a former relay's, since a running one would have tried again."""


@attrs.frozen
class Outstanding:
    """One of a writer's records that a destination, or the relay itself, has yet to take."""

    record: str
    destination: str | None = None
    refused: bool = False
    reason: str | None = None


@attrs.frozen
class Destination:
    name: str
    configured: bool
    waiting: int
    refused: int
    refusal: str | None
    delivered: int
    succeeded: float | None
    failed: float | None
    error: str | None


@attrs.frozen
class Status:
    unread: int
    """Records that the relay has yet to turn into events."""
    damaged: int
    destinations: Sequence[Destination] = ()
    size: int = 0
    dropped: int = 0
    unreadable: str | None = None

    @property
    def stranded(self) -> int:
        return sum(each.waiting for each in self.destinations if not each.configured)

    @property
    def waiting(self) -> int:
        return self.unread + sum(each.waiting for each in self.destinations if each.configured)


def is_filling(size: int, limit_mb: float) -> bool:
    """Whether it is time to warn that events will be dropped."""
    return 0 < limit_mb * 1_000_000 < 2 * size


def inbox_load(outbox: Outbox) -> tuple[int, float]:
    """The bytes that the relay has yet to take in, and for how many seconds the oldest have waited."""
    size, oldest = 0, (now := time.time())
    for name in outbox.names():
        with contextlib.suppress(FileNotFoundError):
            file = (outbox.inbox / name).stat()
            size, oldest = size + file.st_size, min(oldest, file.st_mtime)
    return size, now - oldest


def _query(outbox: Outbox, statement: str, *values: object) -> list[Any]:
    """Readers neither create nor repair the queue, and do not wait for it."""
    if not outbox.database.exists():
        return []
    with contextlib.closing(sqlite3.connect(f"{outbox.database.as_uri()}?mode=rw", uri=True, timeout=0.2)) as queue:
        ready = queue.execute("PRAGMA user_version").fetchone()[0]
        return queue.execute(statement, values).fetchall() if ready else []


def outstanding(outbox: Outbox, writer: str) -> list[Outstanding]:
    # In this order, because a record enters the queue before it leaves the inbox.
    unread = [Outstanding(name) for name in outbox.names() if writer_of(name) == writer]
    rows = _query(
        outbox,
        """SELECT record, destination, aside, coalesce(reason, error)
            FROM events CROSS JOIN deliveries ON event = id JOIN destinations ON name = destination
            WHERE writer = ? AND (NOT aside OR reason IS NOT NULL) ORDER BY id""",
        writer,
    )
    return [
        Outstanding(record, destination, bool(aside), reason) for record, destination, aside, reason in rows
    ] + unread


def undelivered(outbox: Outbox, writer: str) -> dict[str, bytes]:
    """A writer's records to park, by name. Each notes the destinations that have it already."""
    records = {}
    for name in outbox.names():
        if writer_of(name) == writer:
            with contextlib.suppress(FileNotFoundError):
                records[name] = (outbox.inbox / name).read_bytes()
    with contextlib.suppress(sqlite3.Error):
        everywhere = {name for (name,) in _query(outbox, "SELECT name FROM destinations")}
        lacking: dict[tuple[str, bytes], set[str]] = defaultdict(set)
        for name, data, destination in _query(
            outbox,
            """SELECT record, as_written, destination FROM events JOIN deliveries ON event = id
               WHERE writer = ? AND length(as_written)""",
            writer,
        ):
            lacking[name, data].add(destination)
        for (name, data), destinations in lacking.items():
            delivered = tuple(sorted(everywhere - destinations))
            records[name] = attrs.evolve(Record.decode(data), awaited=False, delivered=delivered).encode()
    return records


def withdraw(outbox: Outbox, names: Iterable[str]) -> None:
    """Take back records that are parked, lest this host outlive its task after all and deliver them too."""
    names = list(names)
    for name in names:
        (outbox.inbox / name).unlink(missing_ok=True)
    if outbox.database.exists():
        with contextlib.closing(Queue(outbox.database, timeout=0.2)) as queue, queue.transaction():
            for name in names:
                queue.withdraw(name)


def status(outbox: Outbox) -> Status:
    files = Status(len(outbox.names()), len(list(outbox.damaged.glob("*"))))
    try:
        [(size, dropped)] = _query(outbox, "SELECT size, dropped FROM totals") or [(0, 0)]
        return attrs.evolve(files, destinations=_destinations(outbox), size=size, dropped=dropped)
    except sqlite3.Error as error:
        return attrs.evolve(files, unreadable=str(error))


def _destinations(outbox: Outbox) -> list[Destination]:
    rows = _query(
        outbox,
        """WITH counts AS (
               SELECT destination, sum(NOT aside) AS waiting, count(reason) AS refused, max(reason) AS refusal
               FROM deliveries GROUP BY destination),
           names AS (SELECT name FROM destinations UNION SELECT destination FROM counts)
           SELECT name, audience IS NOT NULL, coalesce(waiting, 0), coalesce(refused, 0), refusal,
               coalesce(delivered, 0), succeeded, failed, error
           FROM names LEFT JOIN destinations USING (name) LEFT JOIN counts ON destination = name ORDER BY name""",
    )
    return [Destination(name, bool(configured), *rest) for name, configured, *rest in rows]


def store_lags(outbox: Outbox, until: str) -> bool:
    """Whether waiting would bring the store a record named before ``until``. It is cheap whatever the backlog."""
    unread = any(name < until for name in outbox.names())
    stores = _query(
        outbox,
        """SELECT name LIKE 'store%' AND (error IS NULL OR failed < ?), (
               SELECT record < ? FROM deliveries CROSS JOIN events ON id = event
               WHERE destination = name AND aside = 0 ORDER BY event LIMIT 1)
           FROM destinations""",
        *(time.time() - _STALE, until),
    )
    return any(working and (unread or waiting) for working, waiting in stores) if stores else unread
