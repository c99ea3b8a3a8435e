"""Connections to SQLite or PostgreSQL: many readers, one writer at a time, and migrations."""

import contextlib
import fcntl
import importlib.util
import os
import re
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import URL, Connection, Engine, make_url

from airflow_lineage_provider import redaction
from airflow_lineage_provider.store.results import StoreError
from airflow_lineage_provider.store.tables import REVISION, VERSION_TABLE

_WAIT_SECONDS = 60
_BEGIN = {  # by database, and whether to write
    ("sqlite", False): ["BEGIN"],
    ("sqlite", True): ["BEGIN IMMEDIATE"],
    ("postgresql", False): ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "SET LOCAL jit = off"],
    ("postgresql", True): [
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
        "SET LOCAL jit = off",  # compiling these queries takes longer than running them
        f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'",
        f"SELECT pg_advisory_xact_lock({int.from_bytes(b'lineage', 'big')})",
    ],
}


BATCH = 500
"""How many keys or rows go in one statement."""
KEYS: Any = sa.bindparam("keys", expanding=True)


def fetch(connection: Connection, query: Any, keys: Iterable[Any], **values: Any) -> Iterator[Any]:
    """The rows of a query that says ``in_(KEYS)``, for any number of keys."""
    for chunk in batched(keys, BATCH):
        yield from connection.execute(query, {"keys": chunk, **values}).all()


class Database:
    def __init__(self, url: str) -> None:
        self._engine = _engine(_parse(url))
        with self.transaction() as connection:
            revision = _revision(connection)
        if revision != REVISION:
            self._migrate()

    def __str__(self) -> str:
        return redaction.text(self._engine.url.set(query={}).render_as_string(hide_password=True))

    def close(self) -> None:
        self._engine.dispose()

    @contextlib.contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        """A reader sees one moment. Writers take turns, so what one has read stays true until it commits."""
        with self._explained(), self._engine.begin() as connection:
            for statement in _BEGIN[connection.dialect.name, write]:
                connection.exec_driver_sql(statement)
            yield connection

    def compact(self) -> None:
        """Give freed space back to the file system. PostgreSQL sees to that itself."""
        self._on_sqlite("VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)")

    def _on_sqlite(self, *statements: str) -> None:
        if self._engine.dialect.name == "sqlite":
            folder = Path(self._engine.url.database or "").parent
            with self._explained(), _alone_in(folder), self._engine.connect() as connection:
                for statement in statements:
                    connection.exec_driver_sql(statement).close()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            cause = " ".join(str(getattr(error, "orig", error)).split())
            raise StoreError(f"the store at {self} cannot be used: {redaction.text(cause)}") from error

    def _migrate(self) -> None:
        from alembic import command, config, util

        self._on_sqlite("PRAGMA journal_mode=WAL")
        with self.transaction(write=True) as connection:
            options = config.Config(attributes={"connection": connection})
            options.set_main_option("script_location", f"{__package__}:migrations")
            try:
                command.upgrade(options, REVISION)
            except util.CommandError as error:
                raise StoreError(f"the store at {self} is from a newer release: upgrade this package") from error


def _revision(connection: Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()


@contextlib.contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """SQLite does not wait its turn to change the journal mode, but fails at once."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _parse(text: str) -> URL:
    if re.match(r"[^:]*://[^:/]*:[^@]*@.*@", text):  # the rest of the password would be shown as the host
        raise StoreError("store_url has an @ in its password or its options: write it as %40, or %%40 in airflow.cfg")
    try:
        url = make_url(text)
    except sa.exc.ArgumentError, ValueError:  # whose message would quote the password
        raise StoreError("store_url is not a SQLAlchemy URL") from None
    if url.drivername in ("postgres", "postgresql"):  # SQLAlchemy's default driver depends on its version
        driver = "psycopg2" if importlib.util.find_spec("psycopg2") else "psycopg"
        return url.set(drivername=f"postgresql+{driver}")
    if url.get_backend_name() not in ("sqlite", "postgresql"):
        raise StoreError(f"the store runs on SQLite or PostgreSQL, not on {url.get_backend_name()}")
    return url


def _engine(url: URL) -> Engine:
    if url.get_backend_name() == "postgresql":
        arguments: dict[str, Any] = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
        options: dict[str, Any] = {"pool_pre_ping": True}
    elif url.database in (None, "", ":memory:"):
        raise StoreError("a SQLite store needs a file, as in sqlite:////var/lib/lineage.db")
    else:
        Path(url.database or "").parent.mkdir(0o700, parents=True, exist_ok=True)  # it will hold SQL
        arguments = {"timeout": _WAIT_SECONDS, "isolation_level": None, "check_same_thread": False}
        options = {"poolclass": sa.pool.QueuePool, "max_overflow": -1}
    try:
        return sa.create_engine(url, hide_parameters=True, connect_args=arguments, **options)
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        raise StoreError(f"{error}: install airflow-lineage-provider[postgres]") from error
