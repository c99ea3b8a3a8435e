"""The dataset that a path, or a database connection and a table's name, stand for."""

import os
import sqlite3
from collections.abc import Hashable
from typing import Any

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.datasets import Dataset, File
from airflow_lineage_provider.integration import running
from airflow_lineage_provider.model import DatasetId


def declared(given: Any) -> Dataset:
    """One of our datasets, as the running task would name it, or the dataset at a path or URI."""
    if isinstance(given, Dataset):
        return running.settled(given)
    file = File(given)
    return file.named(naming.from_uri(file.name) if "://" in file.name else file.id)


def file_at(target: Any) -> Dataset | None:
    """What pandas reads or writes when given ``target``. None for a buffer in memory or a standard stream."""
    if isinstance(target, str | os.PathLike) or hasattr(target, "protocol"):
        return declared(target)
    if hasattr(target, "full_name"):  # opened through fsspec
        return declared(target.full_name)
    name = getattr(target, "name", None)
    return declared(name) if isinstance(name, str) and os.path.isfile(name) else None


def column_name(dataset: DatasetId, label: Hashable) -> str:
    """A column's name in a dataset. SQLAlchemy quotes a name unless it is all in lower case."""
    name = ".".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)
    return naming.platform(dataset.namespace).fold(name, quoted=name != name.lower(), column=True)


@attrs.frozen
class Database:
    """Where a connection leads. It holds no credentials."""

    namespace: str
    name: str | None = None
    schema: str | None = None

    def table(self, name: str, schema: str | None = None) -> Dataset:
        platform = naming.platform(self.namespace)
        parts = [platform.fold(part, quoted=part != part.lower()) for part in (schema, name) if part]
        dataset = naming.table(self.namespace, parts, self.name, self.schema)
        return Dataset(dataset.name, namespace=dataset.namespace).named(dataset)


def database_of(connection: Any) -> Database:
    """From a SQLAlchemy URL, engine or connection, or a DB-API connection. Raises LookupError for any other."""
    if isinstance(connection, sqlite3.Connection):
        cursor = connection.cursor()
        cursor.row_factory = None
        return _database("sqlite", name=os.fsdecode(cursor.execute("PRAGMA database_list").fetchall()[0][2]))
    if isinstance(connection, str) or hasattr(connection, "engine"):
        from sqlalchemy.engine import make_url

        url = make_url(connection) if isinstance(connection, str) else connection.engine.url
        schema = None if isinstance(connection, str) else connection.dialect.default_schema_name
        return _database(url.get_backend_name(), url.host, url.port, url.database, schema)
    driver = type(connection).__module__.partition(".")[0]
    if driver in ("psycopg", "psycopg2"):
        return _database("postgres", connection.info.host, connection.info.port, connection.info.dbname)
    if driver == "pymysql":
        return _database("mysql", connection.host, connection.port, connection.db and os.fsdecode(connection.db))
    if driver == "snowflake":
        return _database("snowflake", connection.account, None, connection.database, connection.schema)
    raise LookupError(f"a connection made by {driver} does not say which database it leads to")


def _database(
    scheme: str, host: str | None = None, port: int | None = None, name: str | None = None, schema: str | None = None
) -> Database:
    if scheme in ("sqlite", "duckdb"):
        return Database(naming.namespace(f"{scheme}://{name or ''}"))
    if scheme == "bigquery":  # bigquery://project/dataset
        return Database(scheme, host, name)
    host = "localhost" if not host or host.startswith("/") else f"[{host}]" if ":" in host else host
    namespace = naming.namespace(f"{scheme}://{host}:{port}" if port else f"{scheme}://{host}")
    name, _, in_url = (name or "").partition("/")
    return Database(namespace, name or None, in_url or schema or naming.platform(namespace).default_schema)
