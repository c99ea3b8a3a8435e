"""Doubts for what does not happen: a write in a branch that is not taken, or a frame that is picked and not touched.

Neither makes a call into pandas. So the frames are marked beforehand, when the value that will decide leaves pandas.
"""

import ast
from collections.abc import Hashable, Iterator

from airflow_lineage_provider.frames.plain_values.caller import Caller
from airflow_lineage_provider.frames.plain_values.statements import Statement
from airflow_lineage_provider.frames.tables import SLOT, frames_in, is_tracked, replaced, table_of
from airflow_lineage_provider.frames.traces import CONDITIONAL, Trace

_ROWS = object()
"""In place of a label, for the frame as a whole."""


def mark(caller: Caller, left: Trace) -> None:
    """Put a doubt on what the running statement decides, given what has just left pandas in it."""
    if caller.frame.f_code.co_name == "<lambda>" and (outer := caller.outer()):  # as in max(parts, key=lambda ...)
        mark(outer, left)
    for name, label in _at_stake(caller) if left else ():
        doubt = left.via(CONDITIONAL).doubted()
        for data in filter(is_tracked, frames_in(caller.value_of(name))):
            table = table_of(data)
            if label is _ROWS or table.ndim == 1:
                data.__dict__[SLOT] = table.but(rows=table.rows | doubt)
            elif isinstance(label, Hashable) and label in table.labels:
                place = table.labels.index(label)
                data.__dict__[SLOT] = table.but(traces=replaced(table.traces, place, table.traces[place] | doubt))


def _at_stake(caller: Caller) -> Iterator[tuple[str, object]]:
    """The variables, each with the label of a column, whose contents hang on the running statement."""
    running, returned = caller.statement, set()
    for statement in caller.function.statements:
        if any(guard is running or guard.reads & running.assigns for guard in statement.guards):
            yield from _written(caller, statement)
            if isinstance(statement.node, ast.Return) and isinstance(statement.node.value, ast.Name):
                returned.add(statement.node.value.id)
        for choice in statement.choices:
            if (statement is running and choice.computes) or choice.reads & running.assigns:
                picked = [choice.among] if choice.among and caller.is_plain(choice.among) else choice.between
                yield from ((name, _ROWS) for name in picked)
    if sum(is_tracked(caller.value_of(name)) for name in returned) > 1:
        yield from ((name, _ROWS) for name in returned)


def _written(caller: Caller, statement: Statement) -> Iterator[tuple[str, object]]:
    name = statement.stores_in()
    match statement.target or statement.node:
        case ast.Subscript(slice=ast.Tuple(elts=[*_, key]) | key) if name:
            for part in getattr(key, "elts", [key]):
                yield name, caller.value_of(part.id) if isinstance(part, ast.Name) else getattr(part, "value", None)
        case ast.Attribute(attr=label) if name:
            yield name, label
        case ast.Name(id=variable) if not statement.repeats:
            yield variable, _ROWS
        case ast.Expr(value=ast.Call(keywords=keywords)) if any(keyword.arg == "inplace" for keyword in keywords):
            yield from ((variable, _ROWS) for variable in statement.changes)
