"""``step``: a function of the user's as one named, opaque step."""

import functools
from collections.abc import Callable
from typing import Any

from airflow_lineage_provider.frames.call_stack import unfollowed
from airflow_lineage_provider.frames.history import as_one_step
from airflow_lineage_provider.frames.intercept.methods import safely
from airflow_lineage_provider.frames.tables import Table, attach, frames_in, is_tracked, next_serial, table_of
from airflow_lineage_provider.frames.traces import NOTHING, TRANSFORMATION, Trace, union, unknown


def step[**P, R](name: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Decorate a function that takes and returns frames, so that a recipe shows it as one step of this name.

    A column keeps the origins of the inputs' columns of the same name. One that is added has no known origin.
    """
    if not isinstance(name, str):
        raise TypeError('step takes a name, as in @step("clean")')

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def stepped(*args: P.args, **kwargs: P.kwargs) -> R:
            given = [data for value in (*args, *kwargs.values()) for data in frames_in(value)]
            before = [unfollowed(table_of, data) for data in given]
            since = next_serial()
            result = function(*args, **kwargs)
            changed = [
                data for data, old in zip(given, before, strict=True) if unfollowed(table_of, data).nodes != old.nodes
            ]
            for data in {id(data): data for data in (*changed, *frames_in(result))}.values():
                if is_tracked(data) or any(table.nodes for table in before):
                    unfollowed(safely, _close, name, data, before, since)
            return result

        return stepped

    return decorate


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
        others = inner.inputs - outer.inputs
        changed = unknown(f'it may have been changed inside the step "{name}"')
        return outer.via(TRANSFORMATION) | Trace(doubts=inner.doubts) | (changed if others or inner.notes else NOTHING)

    table = seen.but(
        traces=tuple(map(trace, seen.labels, seen.traces, strict=True)),
        rows=seen.rows | union(table.rows for table in before),
        parts=None,
    )
    attach(data, as_one_step(name, data, table, before, since))
