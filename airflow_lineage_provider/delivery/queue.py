"""The relay's half of the outbox: events, and which destinations have yet to acknowledge each."""

import contextlib
import json
import random
import sqlite3
import threading
import time
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from airflow_lineage_provider.delivery.outbox import sync, tag_of

_VERSION = 1
_TABLES = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT, audience TEXT, writer TEXT, record TEXT, size INTEGER,
    body BLOB, as_written BLOB);
CREATE INDEX IF NOT EXISTS events_writer ON events (writer);
CREATE INDEX IF NOT EXISTS events_run ON events (run);
-- An event that is aside with no reason was accepted after a refused one of its run, and must follow it again.
CREATE TABLE IF NOT EXISTS deliveries (
    destination TEXT, aside INTEGER DEFAULT 0, event INTEGER, reason TEXT, PRIMARY KEY (destination, aside, event)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS deliveries_event ON deliveries (event);
CREATE TABLE IF NOT EXISTS destinations (
    name TEXT PRIMARY KEY, audience TEXT, delivered INTEGER DEFAULT 0, succeeded REAL, failed REAL, error TEXT);
CREATE TABLE IF NOT EXISTS totals (id INTEGER PRIMARY KEY, size INTEGER, dropped INTEGER);
INSERT OR IGNORE INTO totals VALUES (1, 0, 0);
CREATE TABLE IF NOT EXISTS runs (
    run TEXT, audience TEXT, seen REAL, opening BLOB, closed REAL, PRIMARY KEY (run, audience));
CREATE INDEX IF NOT EXISTS runs_seen ON runs (seen);
CREATE TABLE IF NOT EXISTS schemas (namespace TEXT, name TEXT, seen REAL, fields BLOB, PRIMARY KEY (namespace, name));
CREATE TRIGGER IF NOT EXISTS grow AFTER INSERT ON events BEGIN UPDATE totals SET size = size + new.size; END;
CREATE TRIGGER IF NOT EXISTS shrink AFTER DELETE ON events BEGIN UPDATE totals SET size = size - old.size; END;
CREATE TRIGGER IF NOT EXISTS release AFTER DELETE ON deliveries
    WHEN NOT EXISTS (SELECT 1 FROM deliveries WHERE event = old.event)
    BEGIN DELETE FROM events WHERE id = old.event; END;
PRAGMA user_version = {_VERSION};
COMMIT;
"""
_ROW_BYTES = 400
"""What an event's row and index entries take beside its body."""


@attrs.frozen
class Entry:
    id: int
    run: str
    body: bytes

    def event(self) -> dict[str, Any]:
        event: dict[str, Any] = json.loads(zlib.decompress(self.body))
        return event


class Queue:
    """Safe to share between threads. Other processes may open the same file."""

    def __init__(self, path: Path, timeout: float = 10) -> None:
        self.path = path
        self._lock = threading.RLock()
        if not self.path.exists():  # closing any other descriptor of the file would release SQLite's locks
            self.path.touch(0o600)
        self._connection = sqlite3.connect(self.path, timeout=timeout, isolation_level=None, check_same_thread=False)
        self.run("PRAGMA synchronous = NORMAL")
        self.run("PRAGMA journal_size_limit = 8000000")
        [(version,)] = self.run("PRAGMA user_version")
        if version > _VERSION:
            raise OSError(f"{self.path} was written by a later release")
        if version < _VERSION:
            self._connection.executescript(_TABLES)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._connection:
            self.run("BEGIN IMMEDIATE")
            yield

    def sync(self) -> None:
        """Make what is committed outlast a power cut. SQLite would do this for every commit, or only at checkpoints."""
        sync(f"{self.path}-wal")  # which, unlike the queue's other files, holds no locks

    def size(self) -> int:
        return int(self.run("SELECT size FROM totals")[0][0])

    def destinations(self) -> dict[str, str]:
        """The audience of each destination that new events go to."""
        return dict(self.run("SELECT name, audience FROM destinations"))

    def route(self, audiences: Mapping[str, str], *, heirs: Collection[str], move: bool) -> None:
        """Make these the destinations. Those of the ``heirs`` that are new inherit what waits for any that is gone.

        It is copied, and stays for the old destination's return, unless ``move`` is set.
        """
        gone = "destination NOT IN (SELECT name FROM destinations)"
        with self.transaction():
            new = [name for name in heirs if name not in self.destinations()]
            self.run("DELETE FROM destinations WHERE name NOT IN (SELECT key FROM json_each(?))", json.dumps(audiences))
            for name, audience in audiences.items():
                self.run("INSERT OR IGNORE INTO destinations (name) VALUES (?)", name)
                self.run("UPDATE destinations SET audience = ? WHERE name = ?", audience, name)
            for name in new:
                self.run(
                    f"""INSERT OR IGNORE INTO deliveries SELECT ?, aside, event, reason
                        FROM deliveries JOIN events ON id = event WHERE {gone} AND audience IN ('all', ?)""",
                    *(name, audiences[name]),
                )
            for name in new if move else ():
                self.run(
                    f"DELETE FROM deliveries WHERE {gone} AND event IN "
                    "(SELECT event FROM deliveries WHERE destination = ?)",
                    name,
                )

    def add(
        self, event: bytes, destinations: Collection[str], *, run: str, audience: str, record: str, as_written: bytes
    ) -> None:
        """Call within a transaction."""
        body = zlib.compress(event, 1)
        row = (run, audience, tag_of(record), record, len(body) + len(as_written) + _ROW_BYTES, body, as_written)
        self.run("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *row)
        for name in destinations:
            self.run("INSERT INTO deliveries (destination, event) VALUES (?, last_insert_rowid())", name)

    def waiting(self, destination: str, limit: int, *, but: Collection[str] = ()) -> list[Entry]:
        """The oldest events for a destination, ``but`` those of some runs."""
        rows = self.run(
            """SELECT id, run, body FROM deliveries CROSS JOIN events ON id = event
               WHERE destination = ? AND aside = 0
               AND run NOT IN (SELECT value FROM json_each(?)) ORDER BY event LIMIT ?""",
            *(destination, json.dumps(list(but)), limit),
        )
        return [Entry(*row) for row in rows]

    def has_more_than(self, destination: str, count: int) -> bool:
        query = "SELECT 1 FROM deliveries WHERE destination = ? AND aside = 0 LIMIT 1 OFFSET ?"
        return bool(self.run(query, destination, count))

    def any_other(self, destination: str, but: Collection[str]) -> list[Entry]:
        """The next event of a run picked at random, ``but`` some runs."""
        waiting = "FROM deliveries CROSS JOIN events ON id = event WHERE destination = ?1 AND aside = 0"
        [(first, last)] = self.run(f"SELECT (SELECT min(event) {waiting}), (SELECT max(event) {waiting})", destination)
        rows = self.run(
            f"""SELECT id, run, body FROM events CROSS JOIN deliveries ON event = id
                WHERE destination = ?1 AND aside = 0 AND run = (
                    SELECT run {waiting} AND event >= ?2 AND run NOT IN (SELECT value FROM json_each(?3)) LIMIT 1)
                ORDER BY id LIMIT 1""",
            *(destination, random.randint(first or 0, last or 0), json.dumps(list(but))),
        )
        return [Entry(*row) for row in rows]

    def acknowledge(self, destination: str, entries: Collection[Entry]) -> None:
        with self.transaction():
            for entry in entries:
                refused_before = self.run(
                    """SELECT 1 FROM events CROSS JOIN deliveries ON event = id
                       WHERE run = ? AND id < ? AND destination = ? AND aside = 1""",
                    *(entry.run, entry.id, destination),
                )
                change = "UPDATE OR REPLACE deliveries SET aside = 1" if refused_before else "DELETE FROM deliveries"
                self.run(f"{change} WHERE destination = ? AND aside = 0 AND event = ?", destination, entry.id)
            self.run(
                "UPDATE destinations SET delivered = delivered + ?, succeeded = ?, error = NULL WHERE name = ?",
                *(len(entries), time.time(), destination),
            )

    def refuse(self, destination: str, entry: Entry, reason: str) -> None:
        self.run(
            "UPDATE OR REPLACE deliveries SET aside = 1, reason = ? WHERE destination = ? AND aside = 0 AND event = ?",
            *(reason, destination, entry.id),
        )

    def note_failure(self, destination: str, error: str) -> None:
        self.run("UPDATE destinations SET failed = ?, error = ? WHERE name = ?", time.time(), error, destination)

    def resend_refused(self) -> None:
        self.run("UPDATE OR REPLACE deliveries SET aside = 0, reason = NULL WHERE aside")

    def discard_refused(self) -> None:
        """Give up what was refused, and what waits for destinations that are no longer configured."""
        self.run("DELETE FROM deliveries WHERE aside OR destination NOT IN (SELECT name FROM destinations)")
        self.run("UPDATE totals SET dropped = 0")

    def withdraw(self, record: str) -> None:
        """The ledger forgets the run too, or it would drop the record as a repeat if that came back to this host."""
        events = "FROM events WHERE writer = ? AND record = ?"
        self.run(f"DELETE FROM runs WHERE run IN (SELECT run {events})", tag_of(record), record)
        self.run(f"DELETE FROM deliveries WHERE event IN (SELECT id {events})", tag_of(record), record)

    def trim(self, limit: int) -> int:
        """Drop the oldest events, a run at a time, until the rest fit in ``limit`` bytes. Returns how many."""
        dropped = 0
        while self.run("SELECT size > ? AND EXISTS (SELECT 1 FROM events) FROM totals", limit)[0][0]:
            with self.transaction():
                oldest = self.run("SELECT id FROM events WHERE run = (SELECT run FROM events ORDER BY id LIMIT 1)")
                for (event,) in oldest:
                    self.run("DELETE FROM deliveries WHERE event = ?", event)
                    self.run("DELETE FROM events WHERE id = ?", event)
                self.run("UPDATE totals SET dropped = dropped + ?", len(oldest))
            dropped += len(oldest)
        return dropped

    def salvage(self, damaged: Path) -> None:
        """Copy in whatever can still be read from a damaged queue, from each end of its tables."""
        with contextlib.closing(sqlite3.connect(damaged)) as old, self.transaction():
            orders = {"events": "id", "deliveries": "destination {0}, aside {0}, event", "runs": "rowid"}
            for table, order in {**orders, "destinations": "rowid"}.items():
                for way in ("ASC", "DESC"):
                    with contextlib.suppress(sqlite3.DatabaseError):
                        for row in old.execute(f"SELECT * FROM {table} ORDER BY {order.format(way)} {way}"):
                            self.run(f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(row))})", *row)
            self.run("DELETE FROM deliveries WHERE event NOT IN (SELECT id FROM events)")
            self.run(
                """INSERT INTO deliveries (destination, event) SELECT name, id FROM events e, destinations d
                   WHERE e.audience IN ('all', d.audience) AND id NOT IN (SELECT event FROM deliveries)"""
            )


def peek(path: Path, statement: str, *values: object) -> list[Any]:
    """Query a queue from outside its relay, without creating it, repairing it or waiting for it."""
    if not path.exists():
        return []
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=0.2)) as queue:
        ready = queue.execute("PRAGMA user_version").fetchone()[0]
        return queue.execute(statement, values).fetchall() if ready else []


def is_damage(error: BaseException | None) -> bool:
    """sqlite3 raises its base class only for a corrupt file, and subclasses for a full disk or a lock."""
    return type(error) is sqlite3.DatabaseError
