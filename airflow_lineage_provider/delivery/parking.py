"""Records that a task could not deliver wait in Airflow's database, as Variables, for the scheduler's side.

XCom will not do: a retry clears it, and Airflow 3.4 refuses it from an attempt that is up for retry.
"""

import base64
import functools
import logging
import threading
import time
import zlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from airflow_lineage_provider.delivery import control, secrecy
from airflow_lineage_provider.delivery.outbox import Outbox, new_name

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet
    from sqlalchemy.engine import Connection, Engine
    from sqlalchemy.sql.expression import TableClause

log = logging.getLogger(__name__)

PREFIX = "lineage_provider.parked_secret."
"""The word "secret" makes Airflow hide the value from people who may list Variables, but not read that DAG."""
OFFER = "lineage_provider.collector_secret"
"""Says that a scheduler collects, and with what configuration. The first task to ask creates it."""
_PARCEL_BYTES = 2_000_000
_LARGEST = 256_000_000
_PAUSE, _PAUSE_IF_ASKED = 3, 0.5
_RENEW, _EXPIRE = 30, 300


def is_offered(offer: str, fingerprint: str) -> bool:
    """Whether a scheduler that is configured like this host has collected lately."""
    theirs, _, renewed = offer.partition(" ")
    return theirs == fingerprint and renewed.isdigit() and abs(time.time() - int(renewed)) < _EXPIRE


def parcels(records: Mapping[str, bytes]) -> Iterator[tuple[str, str, list[str]]]:
    """The key and value of each Variable to set, with the names of the records in it."""
    names: list[str] = []
    size = 0
    for position, name in enumerate(sorted(records), 1):
        names.append(name)
        size += len(records[name])
        if size > _PARCEL_BYTES or position == len(records):
            packed = zlib.compress(msgspec.msgpack.encode([records[each] for each in names]), 1)
            yield PREFIX + names[0], base64.b64encode(packed).decode(), names
            names, size = [], 0


def collect(database: Connection, fernet_keys: str, outbox: Outbox) -> int:
    """Move some parked records to the outbox, within the caller's transaction. Returns how many Variables held them."""
    table = _variables()
    parked = table.c.key.startswith(PREFIX, autoescape=True)
    # Several schedulers may collect, and each Variable must go to one.
    query = table.select().where(parked).order_by(table.c.key).limit(20).with_for_update(skip_locked=True)
    rows = database.execute(query).all()
    for row in rows:
        key = row.key
        try:
            records = _unpacked(_decrypted(row, fernet_keys))
        except Exception as error:
            log.error(
                "The Variable %s cannot be read, and is renamed unreadable.%s: %s", key, key, type(error).__name__
            )
            database.execute(table.update().where(table.c.key == key).values(key=f"unreadable.{key}"[:250]))
            database.execute(table.delete().where(table.c.key == OFFER))  # so that tasks deliver for themselves
        else:
            for record in records:
                outbox.append(new_name("parked"), record, durable=True)
            database.execute(table.delete().where(table.c.key == key))
    return len(rows)


class Collector(threading.Thread):
    """Collects within the scheduler's relay. A task parks after it has reported its state, so often after its DAG
    run has ended, when no listener hook will follow."""

    def __init__(self, outbox: Outbox) -> None:
        super().__init__(daemon=True)
        self._outbox = outbox
        self._asked = False

    def serve(self, owner: control.Owner) -> None:
        secrecy.protect({"url": owner.database})
        self._owner = owner
        if self.ident is None:
            self.start()

    def run(self) -> None:
        reported = ""
        while True:
            time.sleep(_PAUSE_IF_ASKED if self._asked else _PAUSE)
            try:
                while self._collect():
                    control.tell(self._outbox)
                self._renew_offer()
            except Exception as error:
                if reported != (reported := secrecy.describe(error)):
                    log.warning("Until this is put right, parked records are collected as DAG runs end: %s", reported)

    def _collect(self) -> int:
        with _engine(self._owner.database).begin() as database:
            return collect(database, self._owner.fernet_keys, self._outbox)

    def _renew_offer(self) -> None:
        """A question that these keys cannot decrypt goes unanswered, since what that task parks would be unreadable."""
        table, now, keys = _variables(), int(time.time()), self._owner.fernet_keys
        offer = f"{self._owner.fingerprint} {now - now % _RENEW}".encode()
        with _engine(self._owner.database).begin() as database:
            row = database.execute(table.select().where(table.c.key == OFFER)).first()
            self._asked = row is not None
            if row and _decrypted(row, keys) != offer:
                value = _fernet(keys).encrypt(offer) if row.is_encrypted else offer
                database.execute(table.update().where(table.c.key == OFFER).values(val=value.decode()))


@functools.cache
def _variables() -> TableClause:
    import sqlalchemy as sa

    return sa.table("variable", sa.column("key"), sa.column("val"), sa.column("is_encrypted"))


@functools.cache
def _engine(url: str) -> Engine:
    import sqlalchemy as sa

    return sa.create_engine(url, pool_recycle=1800)


def _fernet(keys: str) -> MultiFernet:
    from cryptography.fernet import Fernet, MultiFernet

    return MultiFernet([Fernet(key) for key in keys.split(",")])


def _decrypted(variable: Any, fernet_keys: str) -> bytes:
    value = (variable.val or "").encode()
    return _fernet(fernet_keys).decrypt(value) if variable.is_encrypted else value


def _unpacked(parcel: bytes) -> list[bytes]:
    return msgspec.msgpack.decode(zlib.decompressobj().decompress(base64.b64decode(parcel), _LARGEST), type=list[bytes])
