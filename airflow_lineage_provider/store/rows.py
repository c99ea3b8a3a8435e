"""Finds and inserts rows by their digests, under the store's write lock."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from airflow_lineage_provider.store.database import KEYS, fetch
from airflow_lineage_provider.store.packing import Json


@functools.cache
def _statements(table: sa.Table) -> tuple[Any, Any, Any]:
    find = sa.select(table.c.digest, table.c.id).where(table.c.digest.in_(KEYS))
    return find, sa.select(sa.func.max(table.c.id)), table.insert()


def ids_of(connection: Connection, table: sa.Table, keys: Iterable[bytes]) -> dict[bytes, int]:
    return dict(fetch(connection, _statements(table)[0], keys))


def insert(connection: Connection, table: sa.Table, rows: Mapping[bytes, Json]) -> dict[bytes, int]:
    """The only writer can number its rows itself, which spares it reading them back."""
    if not rows:
        return {}
    _, highest, statement = _statements(table)
    ids = {key: number for number, key in enumerate(rows, (connection.execute(highest).scalar() or 0) + 1)}
    connection.execute(statement, [{**row, "id": ids[key], "digest": key} for key, row in rows.items()])
    return ids


def intern[T](
    connection: Connection, table: sa.Table, values: Mapping[bytes, T], row: Callable[[T], Json]
) -> dict[bytes, int]:
    """The id of each value's row. Only for those that have none is ``row`` called, and its result inserted."""
    ids = ids_of(connection, table, values)
    return ids | insert(connection, table, {key: row(value) for key, value in values.items() if key not in ids})
