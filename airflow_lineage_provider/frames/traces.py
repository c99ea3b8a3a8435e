"""``Trace``: the input columns that some values depend on, and why there may be more."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from airflow_lineage_provider.model.composition import Effect, then

IDENTITY, TRANSFORMATION, AGGREGATION = (
    ("DIRECT", subtype, False) for subtype in ("IDENTITY", "TRANSFORMATION", "AGGREGATION")
)
CONDITIONAL, FILTER, GROUP_BY, JOIN, SORT, WINDOW = (
    ("INDIRECT", subtype, False) for subtype in ("CONDITIONAL", "FILTER", "GROUP_BY", "JOIN", "SORT", "WINDOW")
)

Input = tuple[str, str, str]
"""A column that was read: its dataset's namespace and name, and its own name."""
Edge = tuple[Input, Effect]
"""Plain tuples, since an operation makes one for each column: they hash in C, and the garbage collector skips them."""
UNNAMED = ("", "", "")
"""Stands for whatever is behind a note, so no column can ever have it as an origin."""


class Trace(NamedTuple):
    """What some values depend on. It is a tuple because it is hashed several times for each pandas call."""

    edges: frozenset[Edge] = frozenset()
    notes: frozenset[str] = frozenset()
    """Why there may be more to it than ``edges``."""
    doubts: frozenset[Edge] = frozenset()
    """Columns whose values left pandas and may have come back. One that ``edges`` names too needs no note."""

    def __bool__(self) -> bool:
        return bool(self.edges or self.notes or self.doubts)

    def __or__(self, other: Trace) -> Trace:
        if other is self or other is NOTHING:
            return self
        return other if self is NOTHING else _joined(self, other)

    def __sub__(self, other: Trace) -> Trace:
        if other is NOTHING:
            return self
        return Trace(self.edges - other.edges, self.notes - other.notes, self.doubts - other.doubts) or NOTHING

    @property
    def inputs(self) -> frozenset[Input]:
        return frozenset(source for source, _ in self.edges)

    def via(self, link: Effect) -> Trace:
        """The trace of something that depends on these values in the way ``link`` says."""
        return self if self is NOTHING else _chained(self, link)

    def doubted(self) -> Trace:
        """The trace of something that may depend on these values."""
        return self if self is NOTHING else _doubted(self)


NOTHING = Trace()
_CACHED = 256  # few, since a column that was gathered from thousands of files has as many edges


@functools.lru_cache(_CACHED)
def _joined(left: Trace, right: Trace) -> Trace:
    return Trace(_both(left.edges, right.edges), _both(left.notes, right.notes), _both(left.doubts, right.doubts))


def _both[T](left: frozenset[T], right: frozenset[T]) -> frozenset[T]:
    """Their union, as one of the two if it can be: even an empty set is a new object of 216 bytes."""
    return left if right <= left else right if left <= right else left | right


@functools.lru_cache(_CACHED)
def _chained(trace: Trace, link: Effect) -> Trace:
    edges, doubts = _followed(trace.edges, link), trace.doubts and _followed(trace.doubts, link)
    return trace if edges is trace.edges and doubts is trace.doubts else Trace(edges, trace.notes, doubts)


def _followed(edges: frozenset[Edge], link: Effect) -> frozenset[Edge]:
    for _, first in edges:
        if then(first, link) != first:
            return frozenset([(source, then(effect, link)) for source, effect in edges])
    return edges


@functools.lru_cache(_CACHED)
def _doubted(trace: Trace) -> Trace:
    return Trace(doubts=trace.doubts.union(trace.edges, [(UNNAMED, IDENTITY)] if trace.notes else [])) or NOTHING


def union(traces: Iterable[Trace]) -> Trace:
    found = [trace for trace in traces if trace is not NOTHING]
    if len(found) <= 4:
        return functools.reduce(Trace.__or__, found) if found else NOTHING
    return Trace(*(frozenset().union(*part) for part in zip(*set(found), strict=True)))


def unknown(why: str) -> Trace:
    return Trace(notes=frozenset([why]))


UNSEEN = unknown("it was changed in a way that was not seen")
EXPORTED = unknown("its values left pandas as an array or a list")
