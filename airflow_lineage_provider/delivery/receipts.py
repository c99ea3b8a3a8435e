"""What became of one task's records, and taking back those that it parks."""

import contextlib
import sqlite3
from collections import defaultdict
from collections.abc import Collection

import attrs

from airflow_lineage_provider.delivery.outbox import COPY, Outbox, Record, tag_of
from airflow_lineage_provider.delivery.queue import Queue, peek


@attrs.frozen
class Outstanding:
    """A record that a destination, or the relay itself, has yet to take."""

    record: str
    destination: str | None = None
    refused: bool = False
    reason: str | None = None


def outstanding(outbox: Outbox, tag: str, since: str, until: str) -> list[Outstanding]:
    """Of the records with a tag, those that are named between two names."""
    # In this order, because a record enters the queue before it leaves the inbox.
    unread = [Outstanding(name) for name in outbox.names() if tag_of(name) == tag and since < name < until]
    try:
        rows = peek(
            outbox.database,
            """SELECT record, destination, aside, coalesce(reason, error)
               FROM events CROSS JOIN deliveries ON event = id JOIN destinations ON name = destination
               WHERE writer = ? AND record > ? AND record < ? AND (NOT aside OR reason IS NOT NULL) ORDER BY id""",
            *(tag, since, until),
        )
    except sqlite3.Error as error:
        return [Outstanding("", reason=str(error))]
    return [Outstanding(name, destination, bool(aside), reason) for name, destination, aside, reason in rows] + unread


def destinations(outbox: Outbox) -> set[str]:
    return {name for (name,) in peek(outbox.database, "SELECT name FROM destinations")}


def undelivered(outbox: Outbox, tag: str) -> dict[str, bytes]:
    """The records to park, by name, as far as they can be read. Each notes the destinations that have it already."""
    records = {}
    with contextlib.suppress(OSError, sqlite3.Error):
        for name in outbox.names():
            if tag_of(name) == tag:
                with contextlib.suppress(FileNotFoundError):
                    records[name] = (outbox.inbox / name).read_bytes()
        everywhere = destinations(outbox)
        lacking: dict[tuple[str, bytes], set[str]] = defaultdict(set)
        for name, data, destination in peek(
            outbox.database,
            """SELECT record, as_written, destination FROM events JOIN deliveries ON event = id
               WHERE writer = ? AND length(as_written)""",
            tag,
        ):
            lacking[name, data].add(destination)
        for (name, data), waiting in lacking.items():
            delivered = tuple(sorted(everywhere - waiting))
            records[name] = attrs.evolve(Record.decode(data), awaited=False, delivered=delivered).encode()
    return records


def withdraw(outbox: Outbox, names: Collection[str], *, keep_copies: bool) -> None:
    """Take back records that are parked, lest this host outlive its task after all and deliver them too.

    From copies, its relay learns the tables' columns, which the next task here may need.
    """
    for path in map(outbox.inbox.joinpath, names):
        with contextlib.suppress(OSError):
            path.rename(f"{path}-{COPY}") if keep_copies else path.unlink()
    with contextlib.suppress(OSError, sqlite3.Error):
        if outbox.database.exists():
            with contextlib.closing(Queue(outbox.database, timeout=0.2)) as queue, queue.transaction():
                for name in names:
                    queue.withdraw(name)
