"""Values that leave pandas as scalars, arrays and lists, and what can be said of a plain value that comes back."""

from __future__ import annotations

import datetime
import functools
import numbers
import weakref
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

import attrs
import numpy as np
import pandas as pd

from airflow_lineage_provider.frames import statements
from airflow_lineage_provider.frames.holding import PANDAS
from airflow_lineage_provider.frames.statements import Statement
from airflow_lineage_provider.frames.traces import CONDITIONAL, NOTHING, TRANSFORMATION, Table, Trace, union, unknown

ARRAYS = (np.ndarray, pd.Index, pd.api.extensions.ExtensionArray)
_KINDS = (numbers.Number, (datetime.date, datetime.timedelta), ARRAYS + PANDAS)
_OUTSIDE = unknown("its values come from an array that was made outside pandas")
_SCALARS_KEPT = 1024


@attrs.frozen
class Escape:
    table: Table = attrs.field(eq=False)
    trace: Trace
    kind: int | None


@attrs.define
class Site:
    """An instruction in the user's code, and what has left pandas while it ran."""

    ever: set[Escape] = attrs.field(factory=set)
    last: Escape | None = None
    """Set if the last run of the instruction let out just this."""


_sites: dict[int, dict[int, Site]] = {}
_scalars: OrderedDict[int, tuple[object, Table]] = OrderedDict()
_arrays: dict[int, tuple[weakref.ref[Any], Table, Statement | None]] = {}
_at_large = NOTHING
"""A doubt about every column that has ever left pandas in this process."""


def leave(value: object, table: Table, frame: FrameType, *, alone: bool = True) -> None:
    """Note that the statement that ``frame`` is running got a plain value with this lineage."""
    global _at_large
    if isinstance(value, ARRAYS):
        _remember(value, table, frame)
    elif _unique(value):
        _scalars[id(value)] = (value, table)  # held, so that no other object gets its id
        if len(_scalars) > _SCALARS_KEPT:
            _scalars.popitem(last=False)
    escape = Escape(table, table.values | table.rows, _kind(value))
    if not escape.trace:
        return
    _at_large |= escape.trace.doubted()
    caller: FrameType | None = frame
    while caller:  # each caller may be handed the value, or something made from it
        code = caller.f_code
        if id(code) not in _sites:
            _sites[id(code)] = {}
            weakref.finalize(code, _sites.pop, id(code))
        site = _sites[id(code)].get(caller.f_lasti) or _sites[id(code)].setdefault(caller.f_lasti, Site())
        site.ever.add(escape)
        site.last = escape if alone and caller is frame else None
        caller = caller.f_back


def _remember(array: Any, table: Table, frame: FrameType) -> None:
    key = id(array)
    if key in _arrays:  # frames may share one index object
        earlier = _arrays[key][1]
        table = attrs.evolve(table, traces=(table.values | earlier.values,), rows=table.rows | earlier.rows)
    _arrays[key] = (weakref.ref(array, lambda _: _arrays.pop(key, None)), table, statements.running(frame))


def _unique(value: object) -> bool:
    """Whether no unrelated value is the same object, as small integers, booleans, strings and NaN may be."""
    return isinstance(value, np.number | float | pd.Timestamp | pd.Timedelta) and value is not np.nan


def _kind(value: object) -> int | None:
    return next((position for position, kind in enumerate(_KINDS) if isinstance(value, kind)), None)


@attrs.define
class Caller:
    """The user's statement that a pandas call was made from."""

    frame: FrameType
    recalled: dict[int, Table] = attrs.field(factory=dict)

    def release(self) -> None:
        """Let go of the user's variables. Only values that were recalled already can be from now on."""
        del self.frame
        self.scope = {}

    @functools.cached_property
    def statement(self) -> Statement:
        return statements.running(self.frame)

    @functools.cached_property
    def scope(self) -> dict[str, Any]:
        return statements.variables(self.frame)

    def recall(self, value: object, name: str | None = None) -> Table:
        """The lineage of a plain value that the statement passes to pandas, or that the variable ``name`` holds."""
        if id(value) not in self.recalled:
            self.recalled[id(value)] = self._recall(value, name)
        return self.recalled[id(value)]

    def _recall(self, value: object, name: str | None) -> Table:
        if isinstance(value, np.ndarray) and not value.ndim:  # NumPy boxes a scalar on the left of a comparison
            value = value[()]
        if id(value) in _scalars:
            return _scalars[id(value)][1]
        if id(value) in _arrays:
            _, table, born = _arrays[id(value)]
            if isinstance(value, pd.Index) or born is self.statement:
                return table
            return attrs.evolve(table, traces=(table.values | self._suspect(value, name, claim=False).values,))
        outside = _OUTSIDE if isinstance(value, ARRAYS) else NOTHING
        if _at_large is NOTHING or id(value) in self.statement.literals:
            return Table(traces=(outside,))
        table = self._suspect(value, name, claim=True)
        followed = isinstance(value, pd.Index) and table.values.edges
        return table if followed or not outside else attrs.evolve(table, traces=(table.values | outside,))

    def only_computes(self) -> bool:
        return statements.only_computes(self.frame, self.scope)

    def conditions(self) -> Trace:
        """What may have decided that this statement runs at all."""
        if _at_large is NOTHING or id(self.frame.f_code) not in _sites:
            return NOTHING
        return self._chosen_by(self.statement.guards)

    def _suspect(self, value: object, name: str | None, claim: bool) -> Table:
        reads = self.statement.reads
        names = [name] if name else [n for n in reads if self.scope.get(n, self.frame.f_globals.get(n, self)) is value]
        found = statements.behind(self.frame, self.scope, names or reads)
        escapes = set(self._escapes(found.data if names else found.data | {self.statement}))
        doubts = self._chosen_by(found.control) | (NOTHING if found.complete else _at_large)
        valued = [escape for escape in escapes if escape.table.values]
        # With one column to choose from, and a value of its kind, this is no guess.
        columns = {frozenset(edge.source for edge in escape.trace.edges) for escape in valued}
        fitting = all(len(escape.table.traces) == 1 and escape.kind == _kind(value) for escape in valued)
        if claim and len(columns) == 1 and fitting and _kind(value) is not None:
            trace = union(escape.table.values for escape in valued).via(TRANSFORMATION)
            doubts |= union(escape.trace for escape in escapes.difference(valued)).doubted()
            rows = union(escape.table.rows for escape in valued)
            return attrs.evolve(valued[0].table, traces=(trace | doubts,), rows=rows)
        doubts |= union(escape.trace for escape in escapes).doubted()
        return Table(traces=(doubts,), sources=frozenset().union(*(escape.table.sources for escape in escapes)))

    def _chosen_by(self, tests: set[Statement]) -> Trace:
        if not tests:
            return NOTHING
        found = statements.behind(self.frame, self.scope, {name for test in tests for name in test.reads})
        escapes = self._escapes(tests | found.data | found.control)
        return union(escape.trace for escape in escapes).via(CONDITIONAL).doubted()

    def _escapes(self, among: Iterable[Statement]) -> Iterator[Escape]:
        sites = _sites.get(id(self.frame.f_code), {})
        for statement in among:
            # What the running statement let out on earlier rounds of a loop is gone, unless a variable kept it.
            fresh = statement is self.statement and not statement.loops and not statement.writes & statement.reads
            for offset in range(statement.start, statement.end + 1):
                if site := sites.get(offset):
                    yield from [site.last] if fresh and site.last else list(site.ever)
