"""The three commonest calls, as in ``df["net"] = df["spend"] * 0.85``, when nothing about them is unusual.

Each gives the table that its rule would, in a fraction of the time, and without looking at the other columns.
"""

import functools
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd

from airflow_lineage_provider.frames.history import type_name, with_step
from airflow_lineage_provider.frames.intercept import shared_memory
from airflow_lineage_provider.frames.plain_values import decisions, origins
from airflow_lineage_provider.frames.plain_values.caller import Caller
from airflow_lineage_provider.frames.tables import SLOT, Table, attach, axes, is_tracked, replaced, table_of
from airflow_lineage_provider.frames.traces import TRANSFORMATION, Trace

_NAMES = ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "eq", "ne", "lt", "le", "gt", "ge", "and", "or")
_OPERATORS = {f"__{name}__" for name in _NAMES}
NAMES = {"__getitem__", "__setitem__", *_OPERATORS}
_PLAIN = (int, float, np.number, np.ndarray)


def find(name: str, data: Any, args: tuple[Any, ...], frame: FrameType) -> Callable[[Any], None] | None:
    """What to do with the result of a call, if it is one of the three."""
    caller, table = Caller(frame), table_of(data)
    if table.parts is not None:
        return None
    if name in _OPERATORS:
        other = _operand(args[0], table, caller) if table.ndim == 1 else None
        if other is None:
            return None
        return functools.partial(_operate, table, other, decisions.conditions(caller, of_operand=True))
    label = args[0]
    if table.ndim < 2 or type(label) is not str or table.axis.nlevels > 1:
        return None
    place = table.axis.get_loc(label) if label in table.axis else len(table.labels)
    if type(place) is not int:  # several columns have the label
        return None
    if name == "__setitem__":
        value = _operand(args[1], table, caller) if len(axes(data)[0]) else None
        if value is None:
            return None
        return functools.partial(_write, data, table, place, label, value, decisions.conditions(caller))
    if place == len(table.labels):
        return None
    trace = table.traces[place] | decisions.label(caller, label) | decisions.conditions(caller, of_operand=True)
    return functools.partial(_read, data, table, trace)


def _operand(value: Any, subject: Table, caller: Caller) -> Table | None:
    """The table of a number or an array, or of a series that has the subject's very rows."""
    if isinstance(value, _PLAIN):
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


def _write(data: Any, table: Table, place: int, label: str, value: Table, conditions: Trace, _: None) -> None:
    traces = replaced(table.traces, place, (value.values | conditions) - table.rows)
    changed = table.but(labels=replaced(table.labels, place, label), traces=traces, axis=axes(data)[1], by_row=None)
    known = len(table.nodes) == 1 and (table.nodes[0].labels is table.labels or table.nodes[0].labels == table.labels)
    kind = type_name(data._mgr.blocks[data._mgr.blknos[place]].dtype)
    types = replaced(table.nodes[0].types, place, kind) if known else ()
    data.__dict__[SLOT] = with_step("set", data, changed, [table, value], types)


def _series(table: Table, result: Any, trace: Trace) -> Table:
    boolean = result._mgr.dtype.kind == "b"
    return table.but(
        ndim=1, labels=(result._name,), traces=(trace,), axis=None, boolean=boolean, by_row=None, written=None
    )
