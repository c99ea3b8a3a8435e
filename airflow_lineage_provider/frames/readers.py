"""Start tracking: a frame that is in hand, or one that pandas is about to read."""

import functools
import logging
import os
import re
from collections.abc import Callable, Hashable
from typing import Any, cast

import attrs
import pandas as pd

from airflow_lineage_provider.datasets import Dataset
from airflow_lineage_provider.frames import locations
from airflow_lineage_provider.frames.call_stack import unfollowed
from airflow_lineage_provider.frames.history import node_for, types_of
from airflow_lineage_provider.frames.intercept import shared_memory
from airflow_lineage_provider.frames.tables import PANDAS, Node, Source, Table, attach, axes, is_tracked, uniform
from airflow_lineage_provider.frames.traces import IDENTITY, NOTHING, Trace, unknown
from airflow_lineage_provider.integration import running
from airflow_lineage_provider.model import WHOLE, Column, DatasetId, Lineage, Query, Receiver

log = logging.getLogger(__name__)

Describe = Callable[[Any], Table]
"""Gives the table of a frame that was read, and tells the running task of the read."""

_RESULT = DatasetId("pandas", "result")
_NAMELESS = unknown("it comes from an index that has no name")


def track[Data: (pd.DataFrame, pd.Series[Any])](df: Data, source: Dataset | str | os.PathLike[str]) -> Data:
    """``df``, recording its steps from here on. It was read from ``source``: a dataset, a path or a URI.

    No data is copied, and ``df`` itself stays as it is. In a task, the source becomes an inlet.
    """
    if not isinstance(df, PANDAS):
        raise TypeError(f"track takes a DataFrame or a Series, not {type(df).__name__}")
    if not isinstance(source, Dataset | str | os.PathLike) and not hasattr(source, "protocol"):
        raise TypeError(f"track takes a dataset, a path or a URI as its source, not {type(source).__name__}")
    data = unfollowed(df.copy, deep=False)
    if is_tracked(df):
        unfollowed(shared_memory.add_view, data, df)
    return cast(Data, _start(data, lambda data: _from_dataset(locations.declared(source), data)))


def _start(data: Any, describe: Describe) -> Any:
    if isinstance(data, dict):  # a workbook's sheets
        return {name: _start(sheet, describe) for name, sheet in data.items()}
    if not isinstance(data, PANDAS):
        return _Chunks(data, describe)
    try:
        table = unfollowed(describe, data)
    except Exception as error:
        # Only the type: the message of a driver's error may hold a password.
        log.info("The source of a frame could not be named (%s)", type(error).__name__)
        table = uniform(data, unknown("it was read from a source that could not be named"))
    return attach(data, table)


class _Chunks:
    """Stands for pandas' reader of a source in chunks, and tracks each."""

    def __init__(self, reader: Any, describe: Describe) -> None:
        self._reader, self._describe = reader, describe

    def __iter__(self) -> _Chunks:
        return self

    def __next__(self) -> Any:
        return _start(next(self._reader), self._describe)

    def __enter__(self) -> _Chunks:
        self._reader.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._reader.__exit__(*error)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._reader, name)
        if name in ("read", "get_chunk"):
            return lambda *args, **kwargs: _start(found(*args, **kwargs), self._describe)
        return found


def _table(data: Any, trace: Callable[[Hashable], Trace], lineage: Lineage) -> Table:
    """Columns, and the index levels that have names, are the source's columns."""
    blank, index = uniform(data, NOTHING), axes(data)[0]
    unnamed = NOTHING if index.nlevels == 1 and index.dtype.kind == "i" else _NAMELESS  # row numbers have no origin
    levels = tuple(unnamed if name is None else trace(name) for name in blank.names)
    return blank.but(traces=tuple(map(trace, blank.labels)), index=levels, sources=frozenset([Source(lineage)]))


def _from_dataset(source: Dataset | None, data: Any) -> Table:
    if source is None:
        return uniform(data, unknown("it was read from memory"))
    dataset, lineage = source.id, source.lineage(written=False)
    lineage = attrs.evolve(lineage, only_read=lineage.inputs)

    def trace(label: Hashable) -> Trace:
        column = (dataset.namespace, dataset.name, locations.column_name(dataset, label))
        return Trace(frozenset([(column, IDENTITY)]))

    table = _table(data, trace, lineage)
    running.add_lineage(lineage)
    return table.but(nodes=(node_for("read", table, types_of(data), (), dataset),))


def _from_query(text: str, database: locations.Database, data: Any) -> Table:
    from airflow_lineage_provider.sql import analyze  # a task pays for sqlglot only if it reads SQL

    blank = uniform(data, NOTHING)
    names = [str(name) for name in (*blank.names, *blank.labels) if name is not None]
    where = {"default_database": database.name, "default_schema": database.schema, "namespace": database.namespace}
    found = analyze(text, **where, into=Receiver(_RESULT, tuple(names), by_name=True)).lineage  # type: ignore[arg-type]

    def trace(label: Hashable) -> Trace:
        edges = [
            ((e.source.dataset.namespace, e.source.dataset.name, e.source.name), (e.type, e.subtype, e.masking))
            for e in found.edges
            if e.target == Column(_RESULT, str(label))
        ]
        gaps = [gap for gap in found.gaps if gap.column == str(label) or (gap.column is None and label != WHOLE)]
        return Trace(frozenset(edges), frozenset(f"its query was not fully understood ({gap.reason})" for gap in gaps))

    read = Lineage(inputs=found.inputs, only_read=found.inputs, columns_read=found.columns_read)
    table = _table(data, trace, read).but(rows=trace(WHOLE))
    running.add_lineage(read, [Query(text, database.namespace, database.name, database.schema)])
    tables = []
    for dataset in sorted(found.inputs):
        columns = tuple(sorted({edge.source.name for edge in found.edges if edge.source.dataset == dataset}))
        tables.append(Node("read", (), columns, ("",) * len(columns), dataset))
    return table.but(nodes=(node_for("read_sql", table, types_of(data), tuple(tables)),))


def _file_reader[Reader: Callable[..., Any]](read: Reader) -> Reader:
    def tracking(source: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(source, Dataset):
            dataset = locations.declared(source)
            return _start(read(dataset.name, *args, **kwargs), functools.partial(_from_dataset, dataset))
        return _start(read(source, *args, **kwargs), lambda data: _from_dataset(locations.file_at(source), data))

    tracking.__name__ = tracking.__qualname__ = read.__name__
    tracking.__doc__ = f"``pandas.{read.__name__}``, tracked. It also takes a ``File`` in place of the path."
    return cast(Reader, tracking)


read_csv = _file_reader(pd.read_csv)
read_excel = _file_reader(pd.read_excel)
read_feather = _file_reader(pd.read_feather)
read_json = _file_reader(pd.read_json)
read_orc = _file_reader(pd.read_orc)
read_parquet = _file_reader(pd.read_parquet)


def read_sql(sql: Any, con: Any, *args: Any, **kwargs: Any) -> Any:
    """``pandas.read_sql``, tracked: each column is traced to the columns of the tables that the query reads."""
    named = isinstance(sql, str) and not re.search(r"\s", sql.strip())
    return _start(pd.read_sql(sql, con, *args, **kwargs), _of_table(sql, con, None) if named else _of_query(sql, con))


def read_sql_query(sql: Any, con: Any, *args: Any, **kwargs: Any) -> Any:
    """``pandas.read_sql_query``, tracked."""
    return _start(pd.read_sql_query(sql, con, *args, **kwargs), _of_query(sql, con))


def read_sql_table(table_name: str, con: Any, schema: str | None = None, *args: Any, **kwargs: Any) -> Any:
    """``pandas.read_sql_table``, tracked."""
    return _start(pd.read_sql_table(table_name, con, schema, *args, **kwargs), _of_table(table_name, con, schema))


def _of_table(name: str, connection: Any, schema: str | None) -> Describe:
    return lambda data: _from_dataset(locations.database_of(connection).table(name, schema), data)


def _of_query(query: Any, connection: Any) -> Describe:
    tables: list[Table] = []  # every chunk has the first one's columns

    def describe(data: Any) -> Table:
        if not tables:
            text = query if isinstance(query, str) else query.compile(dialect=getattr(connection, "dialect", None))
            tables.append(_from_query(str(text), locations.database_of(connection), data))
        return tables[0]

    return describe
