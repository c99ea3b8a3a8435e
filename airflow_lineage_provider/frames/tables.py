"""``Table``: the lineage of a whole frame or series. It is kept on the object, and replaced by each change."""

import functools
import itertools
from collections.abc import Hashable, Mapping
from typing import Any

import attrs
import pandas as pd

from airflow_lineage_provider.frames.traces import NOTHING, UNSEEN, Trace, union, unknown
from airflow_lineage_provider.model import DatasetId, Lineage

PANDAS = (pd.DataFrame, pd.Series)
SLOT = "_lineage"
"""The key in an object's ``__dict__``. It is not in ``_metadata``, so pandas never copies it to another object."""

UNTRACKED = unknown("its values come from a frame or series that is not tracked")
next_serial = itertools.count().__next__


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
    serial: int = attrs.field(factory=next_serial)


@attrs.frozen(eq=False, kw_only=True, slots=False)
class Table:
    """The lineage of a frame, of a series (one column), or of a scalar or array (one column and no index)."""

    ndim: int = 0
    labels: tuple[Hashable, ...] = (None,)
    traces: tuple[Trace, ...]
    names: tuple[Hashable, ...] = ()
    index: tuple[Trace, ...] = ()
    """One trace for each of the index's ``names``."""
    index_id: object = None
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
        new, fields = object.__new__(Table), self.__dict__ | changes
        if "traces" in changes or "labels" in changes:
            fields.pop("columns", None)
        object.__setattr__(new, "__dict__", fields)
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


class Tracked:
    """Marks the classes that record what is done to their instances."""

    __slots__ = ()


def is_tracked(value: object) -> bool:
    return issubclass(type(value), Tracked)


def frames_in(value: object, limit: int | None = None) -> list[Any]:
    """The frames and series that a value is, or that it holds as a list, tuple or dict."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else [value]
    return [item for item in itertools.islice(items, limit) if isinstance(item, PANDAS)]


def attach(value: Any, held: object) -> Any:
    """Make ``value`` tracked, with this table or helper. Replacing its class copies nothing."""
    if not issubclass(type(value), Tracked):
        object.__setattr__(value, "__class__", _subclass(value.__class__))
    value.__dict__[SLOT] = held
    return value


@functools.cache
def _subclass(base: type) -> type:
    from airflow_lineage_provider.frames.intercept.subclasses import subclass  # whose methods end up here

    return subclass(base)


def replaced[T](items: tuple[T, ...], place: int, item: T) -> tuple[T, ...]:
    """With ``item`` at ``place``, or else at the end. The same tuple if nothing changes, so that steps share it."""
    if place < len(items) and items[place] == item:
        return items
    return items[:place] + (item,) + items[place + 1 :]  # noqa: RUF005 (unpacking copies a wide frame's twice)


def axes(data: Any) -> tuple[Any, Any]:
    """The index, and the columns or None, without passing through a tracked class's properties."""
    found = data._mgr.axes
    return (found[1], found[0]) if len(found) == 2 else (found[0], None)


def names_of(index: Any) -> tuple[Hashable, ...]:
    return tuple(index.names) if isinstance(index, pd.MultiIndex) else (index.name,)


def labels_of(data: Any, like: Table | None = None) -> tuple[Hashable, ...]:
    columns = axes(data)[1]
    if columns is None:
        return (data._name,)
    return like.labels if like and like.axis is not None and columns.is_(like.axis) else tuple(columns.tolist())


def uniform(data: Any, trace: Trace, like: Table | None = None) -> Table:
    """A table for ``data`` in which everything has the one trace, beside what ``like`` says of its rows."""
    rows = like.rows if like else NOTHING
    if not isinstance(data, PANDAS):
        return Table(traces=(trace,), rows=rows)
    index, columns = axes(data)
    labels = labels_of(data, like)
    counted = isinstance(index, pd.RangeIndex) and index.name is None
    return Table(
        ndim=data.ndim,
        labels=labels,
        traces=(trace,) * len(labels),
        names=names_of(index),
        index=(NOTHING if counted else trace,) * index.nlevels,
        index_id=index._id,
        rows=rows,
        axis=columns,
        boolean=columns is None and data._mgr.dtype.kind == "b",
    )


def table_of(data: Any) -> Table:
    """The lineage of any frame or series, as it stands now."""
    held = data.__dict__.get(SLOT)
    if held is None:
        return uniform(data, UNTRACKED)
    table: Table = held if isinstance(held, Table) else held(data)
    index, columns = axes(data)
    names = names_of(index)
    moved = (
        columns is not None
        and columns is not table.axis
        and not columns.is_(table.axis)
        and not columns.equals(table.axis)
    )
    if moved or len(names) != len(table.names):
        table = uniform(data, UNSEEN, table).but(nodes=table.nodes, sources=table.sources)
    elif names != table.names or (columns is None and data._name is not table.labels[0]):  # set as attributes
        table = table.but(names=names, labels=labels_of(data, table))
    data.__dict__[SLOT] = table
    return table
