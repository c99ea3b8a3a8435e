"""Values that leave pandas as scalars, arrays and lists: which they were, and at which instruction they left."""

from __future__ import annotations

import datetime
import numbers
import threading
import weakref
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

import attrs
import numpy as np
import pandas as pd

from airflow_lineage_provider.frames.statements import Statement, running
from airflow_lineage_provider.frames.traces import CONSTANT, NOTHING, Table, Trace, union

ARRAYS = (np.ndarray, pd.Index, pd.api.extensions.ExtensionArray)
_KINDS: tuple[Any, ...] = (numbers.Number, str, (datetime.date, datetime.timedelta), (*ARRAYS, pd.Series), pd.DataFrame)
SCALAR_KINDS = frozenset(range(3))
_SCALARS_KEPT = 1024
_CAUGHT = -1
"""In place of an offset, for errors: they may be caught anywhere in a function."""


@attrs.frozen(cache_hash=True)
class Escape:
    table: Table = attrs.field(eq=False)
    trace: Trace
    kind: int | None
    identity: int = attrs.field(eq=False)


@attrs.define
class _Site:
    """An instruction in the user's code, and what has left pandas while it ran."""

    ever: set[Escape] = attrs.field(factory=set)
    last: Escape | None = None
    """Set if the last run of the instruction let out just this."""


_sites: dict[int, dict[int, _Site]] = {}
scalars: OrderedDict[int, tuple[object, Table]] = OrderedDict()
"""The latest, by id. Each is held, so that no other object gets its id."""
texts: OrderedDict[int, tuple[object, Table]] = OrderedDict()
"""The same for strings, of which an unrelated one may be the same object."""
arrays: dict[int, tuple[weakref.ref[Any], Table, Statement]] = {}
"""Those still alive, by id, with the statement that got them."""
_by_thread: dict[int, Trace] = defaultdict(lambda: NOTHING)


def leave(value: object, table: Table, frame: FrameType, *, alone: bool = True) -> None:
    """Note that the statement that ``frame`` is running got this plain value, or one of this type."""
    if isinstance(value, ARRAYS):
        _remember(value, table, frame)
    elif isinstance(value, str) or _unique(value):
        latest = texts if isinstance(value, str) else scalars
        latest[id(value)] = (value, table)
        if len(latest) > _SCALARS_KEPT:
            latest.popitem(last=False)
    escape = Escape(
        table, table.values | table.rows, kind_of(value if isinstance(value, type) else type(value)), id(value)
    )
    if not escape.trace:
        return
    _by_thread[threading.get_ident()] |= escape.trace.doubted()
    caller: FrameType | None = frame
    while caller:  # each caller may be handed the value, or something made from it
        site = _sites_in(caller.f_code)[caller.f_lasti]
        site.ever.add(escape)
        site.last = escape if alone and caller is frame else None
        caller = caller.f_back


def fail(doubts: Trace, frame: FrameType) -> None:
    """Note that a call failed for a reason in these columns. Any function on the stack may catch the error."""
    caller: FrameType | None = frame
    while caller:
        _sites_in(caller.f_code)[_CAUGHT].ever.add(Escape(CONSTANT, doubts, None, 0))
        caller = caller.f_back


def failures(frame: FrameType) -> Trace:
    site = _sites.get(id(frame.f_code), {}).get(_CAUGHT)
    return union(escape.trace for escape in site.ever) if site else NOTHING


def _sites_in(code: CodeType) -> dict[int, _Site]:
    if id(code) not in _sites:
        _sites[id(code)] = defaultdict(_Site)
        weakref.finalize(code, _sites.pop, id(code), None)
    return _sites[id(code)]


def at_large() -> Trace:
    """A doubt about every column that has ever left pandas in this process."""
    return union(list(_by_thread.values()))


def in_other_threads() -> Trace:
    """The same for what left in another thread, and so at no instruction of this one's."""
    return union(doubts for thread, doubts in list(_by_thread.items()) if thread != threading.get_ident())


def any_from(frame: FrameType) -> bool:
    return id(frame.f_code) in _sites


def at(frame: FrameType, statement: Statement, *, stale: bool) -> Iterator[set[Escape]]:
    """For each instruction of a statement, what it let out: on its last run if that is known, unless ``stale``."""
    sites = _sites.get(id(frame.f_code), {})
    for offset in [offset for offset in list(sites) if statement.start <= offset <= statement.end]:
        site = sites[offset]
        yield {site.last} if site.last and not stale and not statement.loops else set(site.ever)


def kind_of(kind: type) -> int | None:
    return next((position for position, kinds in enumerate(_KINDS) if issubclass(kind, kinds)), None)


def _remember(array: Any, table: Table, frame: FrameType) -> None:
    key = id(array)
    if key in arrays:  # frames may share one index object
        earlier = arrays[key][1]
        table = table.but(labels=(None,), traces=(table.values | earlier.values,), rows=table.rows | earlier.rows)
    arrays[key] = (weakref.ref(array, lambda _, forget=arrays.pop: forget(key, None)), table, running(frame))  # type: ignore[misc]


def _unique(value: object) -> bool:
    """Whether no unrelated value is the same object, as small integers, booleans, strings and NaN may be."""
    return isinstance(value, np.number | float | pd.Timestamp | pd.Timedelta) and value is not np.nan
