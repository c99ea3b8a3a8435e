"""The steps that made a frame, as a graph of ``Node``s that its table points into."""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from airflow_lineage_provider.frames.tables import PANDAS, Node, Table
from airflow_lineage_provider.model import DatasetId

_MOST_NODES = 8


def with_step(step: str, data: Any, table: Table, used: Sequence[Table], types: tuple[str, ...] = ()) -> Table:
    """``table``, with the step that made ``data`` out of ``used`` added to its history.

    A caller that has the result's ``types`` at hand gives them, and then even a series gets a step of its own.
    """
    nodes, sources = (used[0].nodes, used[0].sources) if used else ((), table.sources)
    for one in used[1:]:
        if one.nodes and one.nodes != nodes:
            nodes = tuple(dict.fromkeys(nodes + one.nodes))
        if not one.sources <= sources:
            sources |= one.sources
    # Series and scalars are parts of an expression: they show up in the step that puts them in a frame.
    if table.ndim == 2 or types or len(nodes) > _MOST_NODES:
        nodes = (node_for(step, table, types or types_of(data), nodes),)
    unchanged = nodes is table.nodes and sources is table.sources and table.written is None
    return table if unchanged else table.but(nodes=nodes, sources=sources, written=None)


def as_one_step(step: str, data: Any, table: Table, used: Sequence[Table], since: int) -> Table:
    """``table``, with all the steps from the serial number ``since`` on replaced by one."""
    reached = ancestry(table.nodes, since)
    earlier = tuple(node for node in reached if node.serial < since or node.dataset)
    return with_step(step, data, table, [*used, table.but(nodes=earlier)], types_of(data))


def ancestry(nodes: Iterable[Node], since: int = 0) -> list[Node]:
    """These nodes and all behind them, oldest first. One from before the serial number ``since`` ends the search."""
    found, waiting = set(), list(nodes)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += node.parents if node.serial >= since else ()
    return sorted(found, key=operator.attrgetter("serial"))


def node_for(
    step: str, table: Table, types: tuple[str, ...], parents: tuple[Node, ...], dataset: DatasetId | None = None
) -> Node:
    labels = table.labels
    if parents:  # steps share what did not change, so that a long loop over a wide frame stays small
        labels, types = _shared(labels, parents[0].labels), _shared(types, parents[0].types)
    return Node(step, parents, labels, types, dataset)


def _shared[T](new: T, old: T) -> T:
    return old if new is old or new == old else new


def types_of(data: Any) -> tuple[str, ...]:
    # By name: a categorical type holds the values themselves.
    if not isinstance(data, PANDAS):
        return (type(data).__name__,)
    names = [type_name(block.dtype) for block in data._mgr.blocks]
    return tuple(map(names.__getitem__, data._mgr.blknos.tolist())) if data.ndim == 2 else tuple(names)


def type_name(dtype: Any) -> str:
    return _numpy_name(dtype) if isinstance(dtype, np.dtype) else str(dtype.name)


_numpy_name: Callable[[Any], str] = functools.cache(lambda dtype: dtype.name)  # NumPy is slow to spell it
