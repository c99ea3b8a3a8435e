"""What is known about a tracked object: where its columns, index and rows come from, and the steps behind it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import attrs

from airflow_lineage_provider.model import WHOLE, Column, ColumnEdge, DatasetId, Lineage
from airflow_lineage_provider.model.composition import chain

HERE = Column(DatasetId("", ""), WHOLE)
"""The target of every edge in a trace, until the frame is written somewhere."""

IDENTITY, TRANSFORMATION, AGGREGATION = (
    ColumnEdge(HERE, HERE, "DIRECT", subtype) for subtype in ("IDENTITY", "TRANSFORMATION", "AGGREGATION")
)
CONDITIONAL, FILTER, GROUP_BY, JOIN, SORT, WINDOW = (
    ColumnEdge(HERE, HERE, "INDIRECT", subtype)
    for subtype in ("CONDITIONAL", "FILTER", "GROUP_BY", "JOIN", "SORT", "WINDOW")
)


@attrs.frozen(cache_hash=True)
class Trace:
    """What some values depend on."""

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
    link = ColumnEdge(HERE, HERE, type, subtype)
    edges, doubts = (frozenset(chain(edge, link) for edge in some) for some in (trace.edges, trace.doubts))
    return Trace(edges, trace.notes, doubts)


@functools.lru_cache(_CACHED)
def _doubted(trace: Trace) -> Trace:
    unnamed = [IDENTITY] if trace.notes else []  # an edge from HERE, which no column can ever name
    return Trace(doubts=trace.doubts.union(trace.edges, unnamed)) or NOTHING


def union(traces: Iterable[Trace]) -> Trace:
    found = [trace for trace in traces if trace is not NOTHING]
    if len(found) <= 4:
        return functools.reduce(Trace.__or__, found) if found else NOTHING
    parts = zip(*((trace.edges, trace.notes, trace.doubts) for trace in set(found)), strict=True)
    return Trace(*(frozenset().union(*part) for part in parts))


@functools.lru_cache(4096)
def origin(column: Column) -> Trace:
    return Trace(frozenset([ColumnEdge(column, HERE)]))


def unknown(why: str) -> Trace:
    return Trace(notes=frozenset([why]))


UNSEEN = unknown("it was changed in a way that was not seen")
EXPORTED = unknown("its values left pandas as an array or a list")


@attrs.frozen(eq=False)
class Source:
    """What was read to make a frame. Unlike its lineage, it can be in a set."""

    lineage: Lineage


@attrs.frozen(eq=False, repr=False)
class Node:
    """A frame as it once was, and the step that made it. It holds names and types only."""

    step: str
    parents: tuple[Node, ...]
    labels: tuple[Hashable, ...]
    types: tuple[str, ...]
    dataset: DatasetId | None = None
    """Set for an input."""
    serial: int = attrs.field(factory=itertools.count().__next__)


@attrs.frozen(eq=False, kw_only=True, slots=False)
class Table:
    """The lineage of a frame, of a series (one column), or of a scalar or array (one column and no index)."""

    ndim: int = 0
    labels: tuple[Hashable, ...] = (None,)
    traces: tuple[Trace, ...]
    names: tuple[Hashable, ...] = ()
    index: tuple[Trace, ...] = ()
    """One trace for each of the index's ``names``."""
    token: object = None
    """Shared by objects whose indexes are views of one another, and so need no lining up."""
    rows: Trace = NOTHING
    """What decided which rows there are, and their order."""
    header: Trace = NOTHING
    """Where the column labels come from, if they were once values, as after a pivot."""
    parts: Mapping[Hashable, Trace] | None = None
    """For a series that runs across a frame's columns, such as ``df.mean()``: the trace under each label."""
    by_row: Mapping[Hashable, Trace] | None = None
    """The same, for a frame that was just made from such a series."""
    axis: Any = None
    """A frame's ``columns``."""
    boolean: bool = False
    nodes: tuple[Node, ...] = ()
    sources: frozenset[Source] = frozenset()
    written: DatasetId | None = None

    def but(self, **changes: Any) -> Table:
        """As ``attrs.evolve``, which would take a tenth of the time of a small operation."""
        new = object.__new__(Table)
        new.__dict__.update(self.__dict__, **changes)
        if "traces" in changes or "labels" in changes:
            new.__dict__.pop("columns", None)
        return new

    @functools.cached_property
    def columns(self) -> Mapping[Hashable, Trace]:
        """Traces by label. Columns that share a label share a trace."""
        found = dict(zip(self.labels, self.traces, strict=True))
        if len(found) < len(self.labels):
            for label, trace in zip(self.labels, self.traces, strict=True):
                found[label] |= trace
        return found

    @property
    def values(self) -> Trace:
        return self.traces[0] if len(self.traces) == 1 else union(self.traces)

    @property
    def keys(self) -> Trace:
        """The trace of the index as a whole."""
        return self.index[0] if len(self.index) == 1 else union(self.index)

    @property
    def everything(self) -> Trace:
        return self.values | self.keys | self.rows | self.header

    def named(self, name: Hashable) -> Trace:
        """The column, or else the index level, of this name."""
        if self.ndim == 2 and name in self.columns:
            return self.columns[name]
        return self.index[self.names.index(name)] if name in self.names else UNSEEN

    def levels(self, level: Any) -> list[int]:
        """The positions of the index levels that a ``level`` argument names. None names them all."""
        if level is None:
            return list(range(len(self.index)))
        wanted = level if isinstance(level, list | tuple) and level not in self.names else [level]
        return [self.names.index(one) if one in self.names else range(len(self.index))[one] for one in wanted]


CONSTANT = Table(traces=(NOTHING,))
