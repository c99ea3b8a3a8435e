"""Keep a table on a frame or series, and read it back."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from airflow_lineage_provider.frames.traces import NOTHING, UNSEEN, Node, Source, Table, Trace, unknown
from airflow_lineage_provider.model import DatasetId

PANDAS = (pd.DataFrame, pd.Series)
SLOT = "_lineage"
"""The key in an object's ``__dict__``. It is not in ``_metadata``, so pandas never copies it to another object."""

Pending = Callable[[Any], Table]
"""Stands in for the table of an object that pandas is still building."""

UNTRACKED = unknown("its values come from a frame or series that is not tracked")
_MOST_NODES = 8


class Tracked:
    """Marks the classes that record what is done to their instances."""

    __slots__ = ()


def is_tracked(value: object) -> bool:
    return issubclass(type(value), Tracked)


def plain_class(value: object) -> Any:
    return type(value).__mro__[1] if is_tracked(value) else type(value)


def adopt(value: Any, held: object) -> Any:
    """Make ``value`` tracked, with this table or lens. Replacing its class copies nothing."""
    if not is_tracked(value):
        from airflow_lineage_provider.frames.tracked import subclass  # whose methods end up here

        object.__setattr__(value, "__class__", subclass(value.__class__))
    value.__dict__[SLOT] = held
    return value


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
    labels = labels_of(data)
    counted = isinstance(index, pd.RangeIndex) and index.name is None
    return Table(
        ndim=data.ndim,
        labels=labels,
        traces=(trace,) * len(labels),
        names=names_of(index),
        index=(NOTHING if counted else trace,) * index.nlevels,
        token=index._id,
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


def recorded(step: str, data: Any, table: Table, used: Sequence[Table], *, always: bool = False) -> Table:
    """``table``, with the step that made ``data`` out of ``used`` added to its history."""
    nodes = tuple(dict.fromkeys(node for one in used for node in one.nodes))
    sources: frozenset[Source] = frozenset()
    for one in used:
        sources = one.sources if sources <= one.sources else sources | one.sources
    # Series and scalars are parts of an expression: they show up in the step that puts them in a frame.
    if table.ndim == 2 or always or len(nodes) > _MOST_NODES:
        nodes = (node_for(step, data, table, nodes),)
    return table.but(nodes=nodes, sources=sources, written=None)


def node_for(step: str, data: Any, table: Table, parents: tuple[Node, ...], dataset: DatasetId | None = None) -> Node:
    labels, types = table.labels, types_of(data)
    if parents:  # share what did not change, so that a long loop over a wide frame stays small
        labels = parents[0].labels if labels == parents[0].labels else labels
        types = parents[0].types if types == parents[0].types else types
    return Node(step, parents, labels, types, dataset)


def types_of(data: Any) -> tuple[str, ...]:
    # By name: a categorical type holds the values themselves.
    if not isinstance(data, PANDAS):
        return (type(data).__name__,)
    names = [_type_name(block.dtype) for block in data._mgr.blocks]
    return tuple(map(names.__getitem__, data._mgr.blknos.tolist())) if data.ndim == 2 else tuple(names)


_type_names: dict[Any, str] = {}


def _type_name(dtype: Any) -> str:
    if not isinstance(dtype, np.dtype):
        return str(dtype.name)
    return _type_names.get(dtype) or _type_names.setdefault(dtype, dtype.name)  # NumPy is slow to spell it
