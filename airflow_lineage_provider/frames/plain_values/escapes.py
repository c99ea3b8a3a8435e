"""A record of the values that left pandas as scalars, arrays and lists, and of where in the user's code they did."""

import datetime
import numbers
import threading
import weakref
from collections import OrderedDict, defaultdict
from types import FrameType
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from airflow_lineage_provider.frames.tables import CONSTANT, Table
from airflow_lineage_provider.frames.traces import Trace, union

ARRAYS = (np.ndarray, pd.Index, pd.api.extensions.ExtensionArray)
Kind = Literal["number", "text", "time", "column", "frame", "other", "error"]
_KINDS: dict[Kind, Any] = {
    "number": (float, int, np.number, numbers.Number),  # the last is slow to check
    "text": str,
    "time": (datetime.date, datetime.timedelta),
    "column": (*ARRAYS, pd.Series),
    "frame": pd.DataFrame,
}
_SCALARS_KEPT = 1024


@attrs.define(eq=False)
class Escape:
    """One value that left pandas."""

    table: Table
    trace: Trace
    kind: Kind
    type: type
    identity: int = 0
    line: int | None = None
    returned: bool = False
    """The very object has been passed back to pandas."""
    claimed_at: int | None = None
    """The position of the call that took it for an ingredient of an argument."""


@attrs.define
class Site:
    """A position in a function's code, and what left pandas while the function was there."""

    position: int
    line: int
    direct: bool = True
    """It was this function that got the values, and not one that it called."""
    ever: dict[tuple[Trace, Kind], Escape] = attrs.field(factory=dict)
    last: Escape | None = None
    """Set if just this left on the latest pass."""


_sites: dict[int, dict[int, Site]] = {}
"""By the id of a code object, since hashing one reads all of it, and then by position."""
_scalars: OrderedDict[int, tuple[object, Escape]] = OrderedDict()
"""The latest, by id. Each is held, so that no other object gets its id."""
_arrays: dict[int, tuple[weakref.ref[Any], Escape]] = {}
_by_thread: dict[int, set[Trace]] = defaultdict(set)


def record(value: object, table: Table, frame: FrameType, *, alone: bool = True) -> None:
    """Note that ``frame`` got this plain value, or one of this type. Unless ``alone``, it may get more in one go."""
    cls = value if isinstance(value, type) else type(value)
    escape = Escape(table, table.values | table.rows, kind_of(cls), cls, id(value), frame.f_lineno)
    if isinstance(value, ARRAYS):
        _remember_array(value, escape)
    elif isinstance(value, str) or has_own_identity(value):
        _scalars[id(value)] = (value, escape)
        if len(_scalars) > _SCALARS_KEPT:
            _scalars.popitem(last=False)
    if escape.trace:
        _by_thread[threading.get_ident()].add(escape.trace)
        _add_to_stack(escape, frame, alone)


def record_error(trace: Trace, frame: FrameType) -> None:
    """Note that a call failed for a reason in these columns, which tells whoever catches it about them."""
    _add_to_stack(Escape(CONSTANT, trace, "error", Exception), frame, alone=False)


def _add_to_stack(escape: Escape, frame: FrameType, alone: bool) -> None:
    """Each function on the stack may be handed the value, or something that was made from it."""
    key = (escape.trace, escape.kind)
    caller: FrameType | None = frame
    while caller:
        try:
            site = _sites[id(caller.f_code)][caller.f_lasti]
        except KeyError:
            site = _new_site(caller)
        if site.ever.setdefault(key, escape).returned:
            site.ever[key] = escape
        site.direct = site.direct and caller is frame
        site.last = escape if alone and site.direct else None
        caller = caller.f_back


def _new_site(frame: FrameType) -> Site:
    code = frame.f_code
    if id(code) not in _sites:
        weakref.finalize(code, _sites.pop, id(code), None)
    return _sites.setdefault(id(code), {}).setdefault(frame.f_lasti, Site(frame.f_lasti, frame.f_lineno or 0))


def _remember_array(array: Any, escape: Escape) -> None:
    key, forget = id(array), _arrays.pop
    if earlier := find(array):  # frames may share one index object
        table, other = escape.table, earlier.table
        escape.table = table.but(labels=(None,), traces=(table.values | other.values,), rows=table.rows | other.rows)
    _arrays[key] = (weakref.ref(array, lambda _: forget(key, None)), escape)


def find(value: object) -> Escape | None:
    """How this very object left pandas, if it did."""
    found = _scalars.get(id(value)) or _arrays.get(id(value))
    return found[1] if found else None


def sites_on(frame: FrameType, lines: range) -> list[Site]:
    sites = _sites.get(id(frame.f_code))
    return [site for site in list(sites.values()) if site.line in lines] if sites else []


def errors_on(frame: FrameType, lines: range) -> list[Trace]:
    return [one.trace for site in sites_on(frame, lines) for one in list(site.ever.values()) if one.kind == "error"]


def any_so_far() -> bool:
    return bool(_sites)


def anywhere(*, but_this_thread: bool = False) -> Trace:
    """A doubt about every column that has left pandas in this process."""
    skipped = threading.get_ident() if but_this_thread else None
    return union(t for thread, traces in list(_by_thread.items()) if thread != skipped for t in list(traces)).doubted()


def kind_of(cls: type) -> Kind:
    return next((name for name, classes in _KINDS.items() if issubclass(cls, classes)), "other")


def has_own_identity(value: object) -> bool:
    """Whether no unrelated value is the same object, as small integers, booleans, strings and NaN may be."""
    return isinstance(value, (np.number, float, pd.Timestamp, pd.Timedelta, *ARRAYS)) and value is not np.nan
