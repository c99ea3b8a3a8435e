"""Writes that reach a frame through another object that shares its memory.

Copy-on-write, which pandas 3 always has, leaves only the arrays that ``.array`` and ``.values`` hand out.
"""

import inspect
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from airflow_lineage_provider.frames.history import with_step
from airflow_lineage_provider.frames.plain_values.caller import IMMUTABLE, Caller
from airflow_lineage_provider.frames.plain_values.source_code import function_of
from airflow_lineage_provider.frames.tables import SLOT, is_tracked, table_of
from airflow_lineage_provider.frames.traces import Trace, union, unknown

_VIEWS = "_lineage_views"
_WRITABLE = unknown("its memory was handed out as a writable array, so it may have been changed unseen")
_ALWAYS = int(pd.__version__.partition(".")[0]) >= 3


def copies_on_write() -> bool:
    return _ALWAYS or pd.get_option("mode.copy_on_write") is True


def add_view(child: Any, parent: Any) -> None:
    """Remember that ``child`` was made from ``parent``, if it is a view of it."""
    if child.ndim < parent.ndim or not _owners(child).isdisjoint(_owners(parent)):
        views = parent.__dict__.get(_VIEWS)
        if views is None:
            views = parent.__dict__[_VIEWS] = weakref.WeakValueDictionary({id(parent): parent})
        views[id(child)] = child
        child.__dict__[_VIEWS] = views


def pass_on_write(changed: Any, before: tuple[Trace, ...]) -> None:
    """Pass what a write added to some columns on to the columns of other objects that are the same memory."""
    if copies_on_write() or len(changed.__dict__.get(_VIEWS, ())) < 2:
        return
    table, blocks = table_of(changed), _blocks(changed)
    for view in _views(changed):
        if view is changed or not any(_overlap(one, other) for one in _blocks(view) for other in blocks):
            continue
        # A row, or a column of a transposed frame, names many columns already: a write to it may add nothing new.
        known = set(table_of(view).traces)
        written = [
            (array, new | table.rows)
            for array, old, new in zip(_columns(changed), before, table.traces, strict=False)
            if new != old or (len(new.edges) > 1 and new not in known)
        ]
        if written:
            _add(view, written, "write through a view", table)


def writable(value: Any) -> bool:
    """Whether a plain value is an array that can be written to."""
    array = _memory(value)
    if array is None or getattr(value, "_readonly", False):
        return False
    return not isinstance(array, np.ndarray) or array.flags.writeable


def mark_writable(owner: Any, value: Any) -> None:
    """Mark the columns that can be written to through ``value``, an array that came out of ``owner``."""
    if _add(owner, handed_out := [(_memory(value), _WRITABLE)]):
        for view in _views(owner):
            _add(view, handed_out)


def changes_its_argument(function: Any) -> bool:
    """Whether a function that is given rows or columns, which pandas 2 makes as views, assigns into them."""
    if copies_on_write() or not inspect.isfunction(function):
        return False
    statements = function_of(function.__code__, function.__globals__).statements
    return any(one.stores_in() in function.__code__.co_varnames[:1] for one in statements)


def only_computes(caller: Caller) -> bool:
    """Whether the running statement stores into a tracked object, and has nothing at hand that could keep an array."""
    statement = caller.statement
    plain = [name for name in statement.reads if caller.is_plain(name)]
    stores = is_tracked(caller.value_of(statement.stores_in() or ""))
    return stores and all(isinstance(caller.value_of(name), IMMUTABLE) for name in plain)


def _views(data: Any) -> list[Any]:
    return list(data.__dict__[_VIEWS].values()) if _VIEWS in data.__dict__ else [data]


def _add(data: Any, written: list[tuple[Any, Trace]], step: str | None = None, cause: Any = None) -> bool:
    table = table_of(data)
    added = [union(trace for other, trace in written if _overlap(array, other)) for array in _columns(data)]
    traces = tuple(old | (new - table.rows) for old, new in zip(table.traces, added, strict=True))
    if traces == table.traces:
        return False
    table = table.but(traces=traces, parts=None)
    data.__dict__[SLOT] = with_step(step, data, table, [table, cause]) if step else table
    return True


def _columns(data: Any) -> Iterator[Any]:
    arrays = data._iter_column_arrays() if data.ndim == 2 else [data._mgr.blocks[0].values]
    return map(_memory, arrays)


def _memory(values: Any) -> Any:
    """The NumPy array inside an array of pandas', or else the array itself. None for anything else."""
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return getattr(values, "_ndarray", getattr(values, "_data", values))
    return values if isinstance(values, np.ndarray) else None


def _overlap(left: Any, right: Any) -> bool:
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        return bool(np.shares_memory(left, right))
    return left is right


def _blocks(data: Any) -> list[Any]:
    return [_memory(block.values) for block in data._mgr.blocks]


def _owners(data: Any) -> set[int]:
    return {id(array if getattr(array, "base", None) is None else array.base) for array in _blocks(data)}
