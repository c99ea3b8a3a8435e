"""``Trace``: the input columns that some values depend on, and why there may be more."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NamedTuple

from airflow_lineage_provider.model import WHOLE, Column, ColumnEdge, DatasetId
from airflow_lineage_provider.model.composition import chain, then

UNWRITTEN = Column(DatasetId("", ""), WHOLE)
"""The target of every edge in a trace, until the frame is written somewhere."""

IDENTITY, TRANSFORMATION, AGGREGATION = (
    ColumnEdge(UNWRITTEN, UNWRITTEN, "DIRECT", subtype) for subtype in ("IDENTITY", "TRANSFORMATION", "AGGREGATION")
)
CONDITIONAL, FILTER, GROUP_BY, JOIN, SORT, WINDOW = (
    ColumnEdge(UNWRITTEN, UNWRITTEN, "INDIRECT", subtype)
    for subtype in ("CONDITIONAL", "FILTER", "GROUP_BY", "JOIN", "SORT", "WINDOW")
)


class Trace(NamedTuple):
    """What some values depend on. It is a tuple because it is hashed several times for each pandas call."""

    edges: frozenset[ColumnEdge] = frozenset()
    notes: frozenset[str] = frozenset()
    """Why there may be more to it than ``edges``."""
    doubts: frozenset[ColumnEdge] = frozenset()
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

    def via(self, link: ColumnEdge) -> Trace:
        """The trace of something that depends on these values in the way ``link`` says."""
        return self if self is NOTHING else _chained(self, link.type, link.subtype)

    def doubted(self) -> Trace:
        """The trace of something that may depend on these values."""
        return self if self is NOTHING else _doubted(self)


NOTHING = Trace()
_CACHED = 256  # few, since a column that was gathered from thousands of files has as many edges


@functools.lru_cache(_CACHED)
def _joined(left: Trace, right: Trace) -> Trace:
    return Trace(left.edges | right.edges, left.notes | right.notes, left.doubts | right.doubts)


@functools.lru_cache(_CACHED)
def _chained(trace: Trace, type: str, subtype: str) -> Trace:
    effects = {(edge.type, edge.subtype, edge.masking) for some in (trace.edges, trace.doubts) for edge in some}
    if all(then(effect, (type, subtype, False)) == effect for effect in effects):
        return trace
    link = ColumnEdge(UNWRITTEN, UNWRITTEN, type, subtype)
    edges, doubts = (frozenset(chain(edge, link) for edge in some) for some in (trace.edges, trace.doubts))
    return Trace(edges, trace.notes, doubts)


@functools.lru_cache(_CACHED)
def _doubted(trace: Trace) -> Trace:
    unnamed = [IDENTITY] if trace.notes else []  # an edge from UNWRITTEN, which no column can ever name
    return Trace(doubts=trace.doubts.union(trace.edges, unnamed)) or NOTHING


def union(traces: Iterable[Trace]) -> Trace:
    found = [trace for trace in traces if trace is not NOTHING]
    if len(found) <= 4:
        return functools.reduce(Trace.__or__, found) if found else NOTHING
    return Trace(*(frozenset().union(*part) for part in zip(*set(found), strict=True)))


@functools.lru_cache(4096)
def origin(column: Column) -> Trace:
    return Trace(frozenset([ColumnEdge(column, UNWRITTEN)]))


def unknown(why: str) -> Trace:
    return Trace(notes=frozenset([why]))


UNSEEN = unknown("it was changed in a way that was not seen")
EXPORTED = unknown("its values left pandas as an array or a list")
