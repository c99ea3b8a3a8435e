"""What can be said of a plain value that the user's code passes to pandas.

A number carries no lineage, so ``df.a * 0.85`` and ``df.a * float(df.b.max())`` look alike to pandas. The caller's
bytecode tells them apart.
"""

from __future__ import annotations

import dis
import functools
import sys
from collections.abc import Iterable
from types import FrameType
from typing import Any

import attrs
import numpy as np
import pandas as pd

from airflow_lineage_provider.frames import escapes, slices
from airflow_lineage_provider.frames.escapes import ARRAYS, Escape
from airflow_lineage_provider.frames.holding import PANDAS, UNTRACKED, is_tracked
from airflow_lineage_provider.frames.stack import user_frame
from airflow_lineage_provider.frames.statements import Statement, program_of, running
from airflow_lineage_provider.frames.traces import (
    CONDITIONAL,
    CONSTANT,
    EXPORTED,
    NOTHING,
    TRANSFORMATION,
    Table,
    Trace,
    union,
    unknown,
)

_OUTSIDE = unknown("its values come from an array that was made outside pandas")
_MISSING = {id(np.nan), id(pd.NA), id(pd.NaT)}
_PICKERS = {"max", "min", "sorted"}
_COLLECTORS = {"dict", "list", "set", "zip"}


@attrs.define(slots=False)
class Caller:
    """The user's statement that a pandas call was made from."""

    frame: FrameType
    recalled: dict[int, tuple[object, Table]] = attrs.field(factory=dict)
    statement: Statement = attrs.field(default=attrs.Factory(lambda self: running(self.frame), takes_self=True))

    @functools.cached_property
    def scope(self) -> dict[str, Any]:
        return slices.variables(self.frame)

    def release(self) -> None:
        """Let go of the user's variables. Only values that were recalled already can be from now on."""
        del self.frame
        self.scope = {}

    def recall(self, value: object, name: str | None = None) -> Table:
        """The lineage of a plain value that the statement passes to pandas, or that the variable ``name`` holds."""
        if id(value) not in self.recalled:
            self.recalled[id(value)] = (value, self.identify(value, name))
        return self.recalled[id(value)][1]

    def identify(self, value: object, name: str | None = None) -> Table:
        if isinstance(value, np.ndarray) and not value.ndim:  # NumPy boxes a scalar on the left of a comparison
            value = value[()]
        if id(value) in self.statement.literals or id(value) in _MISSING:
            doubts = self._namesake(value, self.statement.rounds)
            return Table(traces=(doubts,)) if doubts else CONSTANT
        names = [name] if name else self._names(value)
        if id(value) in escapes.scalars:
            return self._known(escapes.scalars[id(value)][1], names)
        if id(value) not in escapes.arrays:
            return self._work_out(value, names)
        _, table, born = escapes.arrays[id(value)]
        if isinstance(value, pd.Index) or born is self.statement:
            return table
        sites, found = self._sites(names)  # the array may have been written to since
        doubts = _all(sites).doubted() | self._beside(found, value)
        return table.but(labels=(None,), traces=(table.values | doubts,))

    def collected(self, value: object) -> Table | None:
        """The lineage of a list, set or dict that was made of series alone, as ``dict(zip(df.k, df.v))`` is."""
        if type(value) not in (list, set, dict) or not escapes.any_from(self.frame):
            return None
        names = self._names(value)
        sites, found = self._sites(names)
        makers = [one for one in found.data if not names or one.writes.intersection(names)]
        if len(makers) != 1 or found.control or found.outside:
            return None
        [maker] = makers
        reads = maker.reads.union(*(one.reads for one in found.data - {self.statement} if one.reads & set(names)))
        others = [slices.value_of(self.frame, self.scope, name) for name in reads - _COLLECTORS - set(names)]
        every = [escape for site in sites for escape in site]
        # Any more than these left in another part of the statement, or on an earlier run of it.
        if len(every) != 1 + ("zip" in maker.reads) or maker.results > 1 or not maker.single:
            return None
        if not all(map(is_tracked, others)):
            return None
        if any(one.kind is not None or len(one.table.traces) > 1 or not one.table.values.notes for one in every):
            return None
        trace = (_all(sites) - EXPORTED) | self._beside(found, value)
        return Table(traces=(trace,), nodes=tuple(n for one in every for n in one.table.nodes), sources=_sources(sites))

    def unpacks(self) -> bool:
        """Whether the running instruction is the one that spreads a value over variables, as in ``low, high = s``."""
        return self._runs("UNPACK_SEQUENCE")

    def _runs(self, operation: str) -> bool:
        return dis.opname[self.frame.f_code.co_code[self.frame.f_lasti]] == operation

    def circumstances(self) -> Trace:
        """What may have decided that this statement runs at all, and what its variables hold."""
        failed = escapes.failures(self.frame) if sys.exc_info()[0] else NOTHING
        tests = set(self.statement.guards)
        if escapes.any_from(self.frame) and program_of(self.frame.f_code).branches:
            found = slices.behind(self.frame, self.scope, self.statement.reads)
            tests |= found.control | {one for one in (*found.data, self.statement) if one.sifts}
        return self.picks() | failed | (self._chosen_by(tests) if escapes.any_from(self.frame) else NOTHING)

    def picks(self) -> Trace:
        """What may have decided which frames and series the statement works on, as in ``parts[n]``."""
        if not self.statement.may_pick or not escapes.at_large():
            return NOTHING
        trace = NOTHING
        for statement, keys, tests in slices.choices(self.frame, self.scope):
            found = slices.behind(self.frame, self.scope, keys)
            sites = (
                site
                for one in {statement, *found.data}
                for site in escapes.at(self.frame, one, stale=one in found.stale)
            )
            outside = (self._outside(*pair) for pair in found.outside.items())
            trace |= union([_all(sites), self._chosen_by(tests | found.control), *outside])
        return trace.via(CONDITIONAL).doubted()

    def label(self, label: object) -> Trace:
        """What may have decided that the statement reads the column of this label."""
        if id(label) in self.statement.literals:
            return self._namesake(label, rounded=self.statement.rounds and isinstance(label, int)).via(CONDITIONAL)
        if not escapes.at_large():
            return NOTHING
        sites, found = self._sites(self._names(label))
        kind = escapes.kind_of(type(label))
        trace = _all({one for one in site if one.kind == kind} for site in sites)
        if found.outside and self.frame.f_code.co_name == "<module>":  # set at an earlier prompt
            trace |= escapes.texts.get(id(label), (None, CONSTANT))[1].everything
        elif found.outside and (outer := self._outer()):
            trace |= union(outer.label(one) for one in found.outside.values() if one is label or outer._names(one))
        return trace.via(CONDITIONAL).doubted()

    def labels(self, labels: object) -> Trace:
        """What may have decided which columns a list or an index of labels names."""
        if not escapes.any_from(self.frame) or not ((names := self._names(labels)) or isinstance(labels, ARRAYS)):
            return NOTHING
        return _all(self._sites(names)[0]).via(CONDITIONAL).doubted()

    def only_computes(self) -> bool:
        return slices.only_computes(self.frame, self.scope)

    def _outer(self) -> Caller | None:
        return Caller(user_frame(self.frame.f_back)) if self.frame.f_back else None

    def _names(self, value: object) -> list[str]:
        return [name for name in self.statement.reads if slices.value_of(self.frame, self.scope, name) is value]

    def _sites(self, names: list[str]) -> tuple[list[set[Escape]], slices.Slice]:
        """What left pandas on the way to these variables, or with none, to anything in the running statement."""
        found = slices.behind(self.frame, self.scope, names or self.statement.reads)
        found.data.update(() if names else [self.statement])
        return [site for one in found.data for site in escapes.at(self.frame, one, stale=one in found.stale)], found

    def _namesake(self, literal: object, rounded: bool) -> Trace:
        """Equal small integers, strings and NaNs are one object, so what looks like a literal may be data."""
        if not escapes.any_from(self.frame):
            return NOTHING
        if (isinstance(literal, int) or id(literal) in _MISSING) and (names := self._names(literal)):
            return _all(self._sites(names)[0]).doubted()
        sites = escapes.at(self.frame, self.statement, stale=False)
        return union(e.trace.doubted() for site in sites for e in site if rounded or e.identity == id(literal))

    def _known(self, table: Table, names: list[str]) -> Table:
        """The very scalar that left pandas has come back, but it may have been picked from among others."""
        sites, found = self._sites(names)
        picks = any(map(callable, found.values)) or any(one.reads & _PICKERS for one in found.data)
        doubts = self._chosen_by(found.control) | (_all(sites).doubted() if picks else NOTHING)
        return table.but(traces=(table.values | doubts,), labels=(None,)) if doubts else table

    def _work_out(self, value: object, names: list[str]) -> Table:
        sites, found = self._sites(names)
        beside = self._beside(found, value)
        valued = [site for site in sites if any(escape.table.values for escape in site)] or sites
        every = [escape for site in valued for escape in site]
        # It is no guess if what left is of the value's kind, and there is one column or one value that it went into.
        kind = escapes.kind_of(type(value))
        single = all(one.single or (one.loops and one is not self.statement) for one in found.data)
        kinds, simple = {kind}, single and all(one.results < 2 for one in found.data)
        if (
            kind in escapes.SCALAR_KINDS
            and simple
            and (names or (self.statement.target and self._runs("STORE_SUBSCR")))
        ):
            kinds |= escapes.SCALAR_KINDS  # all that left went into this one value, as in df.day.max().year
        if isinstance(value, np.number) and not any(one.table.values.notes for one in every):
            here = any(escapes.at(self.frame, self.statement, stale=False))
            if names or not (here or any(isinstance(one, ARRAYS) for one in found.values)):
                kinds.add(escapes.kind_of(np.ndarray))  # no array is at hand, so it is an item of one that left
        fitting = kind is not None and all(len(one.table.traces) == 1 and one.kind in kinds for one in every)
        one_value = single and getattr(value, "ndim", 0) < 2 and all(map(_one_column, valued))
        if every and fitting and (one_value or _one_column(every)):
            trace = union(one.table.values for one in every).via(TRANSFORMATION)
            beside |= _all(site for site in sites if site not in valued).doubted()
            nodes = tuple(node for one in every for node in one.table.nodes)
            rows = union(one.table.rows for one in every)
            return Table(traces=(trace | beside,), rows=rows, nodes=nodes, sources=_sources(sites))
        if isinstance(value, PANDAS + ARRAYS) and not isinstance(value, pd.Index):
            beside |= UNTRACKED if isinstance(value, PANDAS) else _OUTSIDE
        return Table(traces=(_all(sites).doubted() | beside,), sources=_sources(sites))

    def _beside(self, found: slices.Slice, value: object) -> Trace:
        """What a value may depend on other than what left pandas in the statements that worked it out."""
        strangers = [one for one in found.values if one is not value and id(one) not in escapes.arrays]
        fetched = any(one.fetches for one in found.data)
        trace = UNTRACKED if fetched or any(isinstance(one, (*PANDAS, np.ndarray)) for one in strangers) else NOTHING
        return union(
            [
                trace,
                escapes.in_other_threads(),
                escapes.failures(self.frame) if len(found.data) > 1 else NOTHING,
                self._chosen_by(found.control),
                *(self._outside(*pair) for pair in found.outside.items()),
            ]
        )

    def _outside(self, name: str, value: object) -> Trace:
        """What a parameter, a global or a variable of an enclosing function may depend on."""
        if id(value) in escapes.scalars:
            return (escapes.scalars[id(value)][1].values | escapes.scalars[id(value)][1].rows).doubted()
        if not escapes.at_large():
            return NOTHING
        outer, iterated = self._outer(), name == ".0"  # as a comprehension calls what it runs over
        if outer and (iterated or id(value) in outer.statement.literals or outer._names(value)):
            table = outer.identify(value)
            return (table.values | table.rows).doubted()
        return NOTHING if slices.is_fixed(self.frame, name, value) else escapes.at_large()

    def _chosen_by(self, tests: set[Statement]) -> Trace:
        if not tests:
            return NOTHING
        found = slices.behind(self.frame, self.scope, {name for test in tests for name in test.reads})
        among = tests | found.data | found.control
        sites = (site for one in among for site in escapes.at(self.frame, one, stale=one not in self.statement.guards))
        return _all(sites).via(CONDITIONAL).doubted()


def _all(sites: Iterable[set[Escape]]) -> Trace:
    return union(escape.trace for site in sites for escape in site)


def _sources(sites: list[set[Escape]]) -> frozenset[Any]:
    return frozenset(source for site in sites for escape in site for source in escape.table.sources)


def _one_column(some: Iterable[Escape]) -> bool:
    return len({frozenset(edge.source for edge in escape.trace.edges) for escape in some}) == 1
