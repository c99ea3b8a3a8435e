"""What an outbox holds and how its destinations fare, for the commands."""

import contextlib
import sqlite3
import time
from collections.abc import Sequence

import attrs

from airflow_lineage_provider.delivery.outbox import Outbox
from airflow_lineage_provider.delivery.queue import peek

_STALE = 30
"""Seconds after which a failure was a former relay's, since a running one would have tried again."""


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


def status_of(outbox: Outbox) -> Status:
    files = Status(len(outbox.names()), len(list(outbox.damaged.glob("*"))))
    try:
        [(size, dropped)] = peek(outbox.database, "SELECT size, dropped FROM totals") or [(0, 0)]
        return attrs.evolve(files, destinations=_destinations(outbox), size=size, dropped=dropped)
    except sqlite3.Error as error:
        return attrs.evolve(files, unreadable=str(error))


def _destinations(outbox: Outbox) -> list[Destination]:
    rows = peek(
        outbox.database,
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
    stores = peek(
        outbox.database,
        """SELECT name LIKE 'store%' AND (error IS NULL OR failed < ?), (
               SELECT record < ? FROM deliveries CROSS JOIN events ON id = event
               WHERE destination = name AND aside = 0 ORDER BY event LIMIT 1)
           FROM destinations""",
        *(time.time() - _STALE, until),
    )
    return any(working and (unread or waiting) for working, waiting in stores) if stores else unread
