"""The lineage of a plain value that the user passes to pandas. It is one of four things.

1. A literal, which depends on nothing.
2. The very object that left pandas, whose lineage is on record.
3. Surely worked out from values that left, as ``df.b.max() - df.b.min()`` is. Their columns are its origins.
4. Anything else. It may depend on whatever left in the statements behind it, and those columns are in doubt.
"""

import datetime
import inspect
import itertools
from types import FrameType

import numpy as np
import pandas as pd

from airflow_lineage_provider.frames.plain_values import escapes
from airflow_lineage_provider.frames.plain_values.caller import IMMUTABLE, Caller, History
from airflow_lineage_provider.frames.plain_values.escapes import ARRAYS, Escape
from airflow_lineage_provider.frames.plain_values.source_code import literals_of
from airflow_lineage_provider.frames.plain_values.statements import Statement
from airflow_lineage_provider.frames.tables import CONSTANT, PANDAS, UNTRACKED, Table
from airflow_lineage_provider.frames.traces import NOTHING, TRANSFORMATION, Trace, union, unknown

_FOREIGN_ARRAY = unknown("its values come from an array that was made outside pandas")
_MISSING = {id(np.nan), id(pd.NA), id(pd.NaT)}
_SCALARS = {"number", "text", "time"}
_GIVE_INTEGERS = (int, datetime.date, datetime.timedelta)
_TO_INTEGER = {"bool", "int", "round"}


def identify(caller: Caller, value: object) -> Table:
    if isinstance(value, np.ndarray) and not value.ndim:  # NumPy boxes a scalar on the left of a comparison
        value = value[()]
    if is_written_out(caller, value):
        doubts = lookalikes(caller, value)
        return Table(traces=(doubts,)) if doubts else CONSTANT
    names = caller.holding(value)
    history = caller.history(names or caller.statement.reads)
    escape = escapes.find(value)
    if escape and (escapes.has_own_identity(value) or escape in caller.left_at(caller.statement, latest=True)):
        return _returned(caller, value, escape, history)
    return _worked_out(caller, value, history, sure=escapes.kind_of(type(value)) != "other")


def collected(caller: Caller, value: object) -> Table | None:
    """The table of a list, set or dict that was surely made of series, as ``dict(zip(df.k, df.v))`` is."""
    history = caller.history(caller.holding(value) or caller.statement.reads)
    table = _worked_out(caller, value, history, sure=not any(map(callable, history.values.values())))
    return table if table.values.edges and not table.values.doubts else None


def is_written_out(caller: Caller, value: object) -> bool:
    if type(value) is int and caller.statement.node:  # small ones are not among the code's constants
        return abs(value) in caller.statement.integers
    return id(value) in _MISSING or id(value) in caller.function.literals


def lookalikes(caller: Caller, literal: object) -> Trace:
    """Equal small integers, strings and NaNs are one object, so what looks like a literal may be data."""
    if not escapes.any_so_far():
        return NOTHING
    statement, integer = caller.statement, isinstance(literal, int)
    names = [name for name in statement.reads if _may_give(caller.value_of(name), literal)]
    converts = integer and not _TO_INTEGER.isdisjoint(statement.reads)
    trace = caller.known_to_feed(caller.history(names)) if names else NOTHING
    for escape in caller.unreturned(statement):
        if converts or escape.identity == id(literal) or (integer and issubclass(escape.type, _GIVE_INTEGERS)):
            trace |= escape.trace
    return trace.doubted()


def _may_give(holder: object, literal: object) -> bool:
    """Whether a variable's value is this literal, or may give this integer: ``n - 1``, ``day.month``, ``counts[0]``."""
    if holder is literal or not isinstance(literal, int):
        return holder is literal
    items = holder.values() if isinstance(holder, dict) else holder if isinstance(holder, list | tuple) else ()
    return isinstance(holder, _GIVE_INTEGERS) or any(item is literal for item in itertools.islice(items, 1000))


def _returned(caller: Caller, value: object, escape: Escape, history: History) -> Table:
    escape.returned = True
    doubts = NOTHING
    if isinstance(value, ARRAYS) and not isinstance(value, pd.Index):
        if caller.holding(value) or escape not in caller.left_at(caller.statement, latest=True):
            doubts = caller.left_in(history).doubted() | _from_elsewhere(caller, value, history)  # it may be written to
    elif any(map(callable, history.values.values())):  # a function may have picked it from among others
        doubts = caller.left_in(history).doubted()
    return escape.table.but(labels=(None,), traces=(escape.table.values | doubts,)) if doubts else escape.table


def _worked_out(caller: Caller, value: object, history: History, *, sure: bool) -> Table:
    """The table of a value that was computed. Unless ``sure``, all that is behind it is only in doubt."""
    own = [] if caller.holding(value) else caller.unreturned(caller.statement)
    behind = [escape for one, latest in history.statements.items() for escape in caller.left_at(one, latest=latest)]
    known = _ingredients(caller, value, history, own) if sure else []
    trace = union(escape.table.values for escape in known).via(TRANSFORMATION) | _from_elsewhere(caller, value, history)
    trace |= union(escape.trace for escape in {*own, *behind}.difference(known)).doubted()
    if not known and isinstance(value, PANDAS + ARRAYS) and not isinstance(value, pd.Index):
        trace |= UNTRACKED if isinstance(value, PANDAS) else _FOREIGN_ARRAY
    return Table(
        traces=(trace,),
        rows=union(escape.table.rows for escape in known),
        nodes=tuple(dict.fromkeys(node for escape in known for node in escape.table.nodes)),
        sources=frozenset(source for escape in (*own, *behind) for source in escape.table.sources),
    )


def _ingredients(caller: Caller, value: object, history: History, own: list[Escape]) -> list[Escape]:
    """What left pandas and surely went into the value. ``own`` is what left in the running statement."""
    running, position = caller.statement, caller.frame.f_lasti
    found = []
    for statement, surely in history.statements.items():
        left = _latest(caller, statement) if surely else []
        found += left if statement.simple or _one_column(left) else []
    own = [escape for escape in _latest(caller, running) if escape in own]
    if not running.sets_column():  # they may have gone into another of the statement's values
        unclaimed = all(escape.claimed_at in (None, position) for escape in own)
        alone = running.simple or (_one_column(own) and all(escape.line == caller.frame.f_lineno for escape in own))
        own = own if unclaimed and alone else []
    found = [escape for escape in found + own if escape.table.values] or found + own  # len(df) is of the rows alone
    kind = escapes.kind_of(type(value))
    converted = kind in _SCALARS and (not own or running.sets_column())  # as in df.day.max().year
    if any(len(escape.table.traces) > 1 or not (converted or escape.kind == kind) for escape in found):
        return []
    for escape in own:
        escape.claimed_at = position
    return found if getattr(value, "ndim", 0) < 2 or _one_column(found) else []


def _latest(caller: Caller, statement: Statement) -> list[Escape]:
    """What the latest run of a statement itself is known to have got from pandas."""
    found = []
    for site in caller.sites(statement):
        if site.last and not statement.repeats:
            found.append(site.last)
        elif site.direct and len(site.ever) <= 1 + ("zip" in statement.reads):  # any more left on an earlier run
            found += site.ever.values()
    return found


def _one_column(left: list[Escape]) -> bool:
    return len({escape.trace.inputs for escape in left}) == 1


def _from_elsewhere(caller: Caller, value: object, history: History) -> Trace:
    """What a value may depend on other than what left pandas in this function."""
    others = (one for one in history.values.values() if one is not value and not escapes.find(one))
    statements = [*history.statements, *(() if caller.holding(value) else [caller.statement])]
    untracked = any(one.loads for one in statements) or any(isinstance(one, (*PANDAS, np.ndarray)) for one in others)
    trace = (UNTRACKED if untracked else NOTHING) | escapes.anywhere(but_this_thread=True)
    outside = history.outside.items() if escapes.any_so_far() else ()
    return union([trace, *(_from_outside(caller, name, one) for name, one in outside)])


def _from_outside(caller: Caller, name: str, value: object) -> Trace:
    """What a parameter, a global or a variable of an enclosing function may depend on."""
    if escapes.has_own_identity(value) and (escape := escapes.find(value)):
        return escape.trace.doubted()
    outer = caller.outer()
    if outer and (outer.holding(value) or is_written_out(outer, value)):
        table = identify(outer, value)
        return (table.values | table.rows).doubted()
    return NOTHING if _is_fixed(caller.frame, name, value) else escapes.anywhere()


def _is_fixed(frame: FrameType, name: str, value: object) -> bool:
    """Whether a value from outside the function is a default, a caller's literal or an imported module's CONSTANT."""
    function = frame.f_globals.get(frame.f_code.co_name)
    if inspect.isfunction(function) and isinstance(value, IMMUTABLE):
        parameter = inspect.signature(function).parameters.get(name)
        if parameter and parameter.default is value:
            return True
    constant = name.isupper() and frame.f_globals.get(name) is value
    caller: FrameType | None = frame
    while caller:
        if isinstance(value, float | str) and id(value) in literals_of(caller.f_code):
            return True
        constant &= not (caller.f_code.co_name == "<module>" and caller.f_globals is frame.f_globals)
        caller = caller.f_back
    return constant
