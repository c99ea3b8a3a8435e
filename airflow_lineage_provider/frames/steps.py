"""``step``: a function of the user's as one named, opaque step."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

from airflow_lineage_provider.frames.following import collapse, safely
from airflow_lineage_provider.frames.holding import PANDAS, adopt, is_tracked, table_of
from airflow_lineage_provider.frames.stack import inside
from airflow_lineage_provider.frames.traces import NOTHING, TRANSFORMATION, Node, Table, Trace, union, unknown

P = ParamSpec("P")
R = TypeVar("R")


def step(name: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Decorate a function that takes and returns frames, so that a recipe shows it as one step of this name.

    A column keeps the origins of the inputs' columns of the same name. One that is added has no known origin.
    """
    if not isinstance(name, str):
        raise TypeError('step takes a name, as in @step("clean")')

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def stepped(*args: P.args, **kwargs: P.kwargs) -> R:
            given = list(_frames([*args, *kwargs.values()]))
            before = [inside(table_of, data) for data in given]
            since = Node(name, (), (), ()).serial
            result = function(*args, **kwargs)
            changed = [
                data for data, old in zip(given, before, strict=True) if inside(table_of, data).nodes != old.nodes
            ]
            for data in {id(data): data for data in (*changed, *_frames([result]))}.values():
                if is_tracked(data) or any(table.nodes for table in before):
                    inside(safely, _close, name, data, before, since)
            return result

        return stepped

    return decorate


def _frames(values: list[Any]) -> Iterator[Any]:
    for value in values:
        inner = value.values() if type(value) is dict else value if type(value) in (list, tuple) else [value]
        yield from (one for one in inner if isinstance(one, PANDAS))


def _close(name: str, data: Any, before: list[Table], since: int) -> None:
    """What was seen inside the step is used only to tell whether a column is still what its name says."""
    seen = table_of(data)

    def trace(label: Any, inner: Trace) -> Trace:
        namesakes = [table.columns[label] for table in before if label in table.columns]
        namesakes += [table.named(label) for table in before if label is not None and label in table.names]
        if not namesakes:
            return unknown(f'it was added inside the step "{name}"')
        outer = union(namesakes)
        if inner in namesakes:
            return outer
        others = {edge.source for edge in inner.edges} - {edge.source for edge in outer.edges}
        changed = unknown(f'it may have been changed inside the step "{name}"')
        return outer.via(TRANSFORMATION) | Trace(doubts=inner.doubts) | (changed if others or inner.notes else NOTHING)

    table = seen.but(
        traces=tuple(map(trace, seen.labels, seen.traces)),
        rows=seen.rows | union(table.rows for table in before),
        parts=None,
    )
    collapse(name, adopt(data, table), before, since)
