"""The three commonest calls, as in ``df["net"] = df["spend"] * 0.85``, when nothing about them is unusual.

Each gives the table that its rule would, in a fraction of the time, and without looking at the other columns.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd

from airflow_lineage_provider.frames.intercept import shared_memory
from airflow_lineage_provider.frames.plain_values import decisions, origins
from airflow_lineage_provider.frames.plain_values.caller import Caller
from airflow_lineage_provider.frames.tables import (
    SLOT,
    Table,
    attach,
    axes,
    is_tracked,
    replaced,
    table_of,
    types_of,
    with_step,
)
from airflow_lineage_provider.frames.traces import TRANSFORMATION, Trace

_NAMES = ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "eq", "ne", "lt", "le", "gt", "ge", "and", "or")
_OPERATORS = {f"__{name}__" for name in _NAMES}


def find(name: str, data: Any, args: tuple[Any, ...], frame: FrameType) -> Callable[[Any], None] | None:
    """What to do with the result of a call, if it is one of the three."""
    if name not in _OPERATORS and name not in ("__getitem__", "__setitem__"):
        return None
    caller, table = Caller(frame), table_of(data)
    if table.parts is not None:
        return None
    if name in _OPERATORS:
        other = _operand(args[0], table, caller) if table.ndim == 1 else None
        return functools.partial(_operate, table, other, decisions.conditions(caller)) if other else None
    label = args[0]
    if table.ndim < 2 or type(label) is not str or table.axis.nlevels > 1:
        return None
    place = table.position(label)
    if name == "__setitem__" and place is not None:
        value = _operand(args[1], table, caller) if isinstance(args[1], pd.Series) and len(axes(data)[0]) else None
        write = functools.partial(_write, data, table, place, *args)
        return functools.partial(write, value, decisions.conditions(caller)) if value else None
    if place is None or place == len(table.labels):
        return None
    trace = table.traces[place] | decisions.label(caller, label) | decisions.conditions(caller)
    return functools.partial(_read, data, table, trace)


def _operand(value: Any, subject: Table, caller: Caller) -> Table | None:
    """The table of a number, or of a series that has the subject's very rows."""
    if isinstance(value, int | float | np.number):
        table = origins.identify(caller, value)
        return None if table.rows - subject.rows else table
    if not isinstance(value, pd.Series) or not is_tracked(value):
        return None
    table = table_of(value)
    alike = table.index_id is subject.index_id and table.rows is subject.rows and table.header is subject.header
    return table if alike and table.parts is None else None


def _read(data: Any, table: Table, trace: Trace, result: Any) -> None:
    attach(result, _series(table, result, trace))
    shared_memory.add_view(result, data)


def _operate(table: Table, other: Table, conditions: Trace, result: Any) -> None:
    trace = (table.values | other.values).via(TRANSFORMATION) | conditions
    attach(result, with_step("arithmetic", result, _series(table, result, trace), [table, other]))


def _write(
    data: Any, table: Table, place: int, label: str, given: Any, value: Table, conditions: Trace, _: None
) -> None:
    traces = replaced(table.traces, place, (value.values | conditions) - table.rows)
    changed = table.but(labels=replaced(table.labels, place, label), traces=traces, axis=axes(data)[1], by_row=None)
    known = len(table.nodes) == 1 and (table.nodes[0].labels is table.labels or table.nodes[0].labels == table.labels)
    types = replaced(table.nodes[0].types, place, types_of(given)[0]) if known else None
    data.__dict__[SLOT] = with_step("set", data, changed, [table, value], types=types)


def _series(table: Table, result: Any, trace: Trace) -> Table:
    shape = {"ndim": 1, "axis": None, "boolean": result._mgr.dtype.kind == "b", "by_row": None, "written": None}
    return table.but(labels=(result._name,), traces=(trace,), **shape)
