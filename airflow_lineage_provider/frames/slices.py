"""Which statements of the user's function a variable's value may have come from.

The answer may hold too many statements, but not too few, and it lists the values that came from outside.
"""

from __future__ import annotations

import datetime
import inspect
import itertools
import numbers
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FrameType, ModuleType
from typing import Any

import attrs

from airflow_lineage_provider.frames.holding import PANDAS, is_tracked
from airflow_lineage_provider.frames.statements import Statement, program_of, running

_STATELESS = {"builtins", "datetime", "decimal", "math", "numpy", "pandas", "airflow_lineage_provider"}
_IMMUTABLE = (numbers.Number, str, bytes, datetime.date, datetime.timedelta, range, type(None))
_UNBOUND = object()
_MOST_HELD = 64
"""A list of so many frames is taken to hold any, so that a loop over it stays linear."""


@attrs.define
class Slice:
    data: set[Statement] = attrs.field(factory=set)
    stale: set[Statement] = attrs.field(factory=set)
    """Those of ``data`` of which an earlier run than the last may count, as when a loop adds up."""
    control: set[Statement] = attrs.field(factory=set)
    """Statements that may have chosen the value, though not computed it."""
    values: list[object] = attrs.field(factory=list)
    """What the variables on the way hold."""
    outside: dict[str, object] = attrs.field(factory=dict)
    """The parameters, globals and variables of enclosing functions among them."""


def variables(frame: FrameType) -> dict[str, Any]:
    """A frame's local variables, without leaving a snapshot on it that keeps old DataFrames alive."""
    code, snapshot = frame.f_code, frame.f_locals
    if not code.co_flags & inspect.CO_OPTIMIZED:  # a module's are no snapshot
        return snapshot
    found = dict(snapshot)
    if sys.version_info < (3, 13) and sys.getrefcount(snapshot) <= 3:  # the frame, this function and that call
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            snapshot.pop(name, None)
    return found


def value_of(frame: FrameType, scope: Mapping[str, Any], name: str) -> object:
    return scope[name] if name in scope else frame.f_globals.get(name, _UNBOUND)


def behind(frame: FrameType, scope: Mapping[str, Any], names: Iterable[str]) -> Slice:
    """The statements that the variables of these names were worked out in, before the running statement."""
    code, now, found = frame.f_code, running(frame), Slice()
    given = {*code.co_varnames[: _parameters(code)], *code.co_freevars}
    waiting, seen = [(name, now, True) for name in names], set()
    while waiting:
        name, reader, fresh = waiting.pop()
        value = value_of(frame, scope, name)
        mentions = program_of(code).mentions.get(name, [])
        writers = [statement for statement in mentions if name in statement.writes]
        mutable = not isinstance(value, _IMMUTABLE) or any(name in statement.shares for statement in mentions)
        fresh &= not mutable and len(writers) == 1 and _just_before(writers[0], reader)
        if (name, fresh) in seen:
            continue
        seen.add((name, fresh))
        if _stateless(value):
            found.control.update(test for writer in writers for test in writer.guards)
            continue
        if is_tracked(value):
            if reader is not now and len(writers) > 1:  # it may have held a plain value then
                found.control.update(writers)
            continue
        found.values.append(value)
        if (name in given or not writers) and value is not _UNBOUND:
            found.outside[name] = value
        # Any statement that has a list or an array at hand may have changed it, or given it another name.
        for statement in mentions if mutable else writers:
            found.data.add(statement)
            found.stale.update(() if fresh or (statement is now and name not in now.writes) else [statement])
            found.control.update(statement.guards)
            others = statement.reads | statement.writes if mutable else statement.reads
            waiting += [(other, statement, fresh) for other in others]
    return found


def choices(frame: FrameType, scope: Mapping[str, Any]) -> Iterator[tuple[Statement, set[str], set[Statement]]]:
    """Statements that picked, from among others, a frame or series that the running one uses.

    With each come the plain variables that it read, and the conditions that had a say.
    """
    now, mentions = running(frame), program_of(frame.f_code).mentions
    waiting, seen = [(now, set[Statement]())], {now}
    while waiting:
        statement, tests = waiting.pop()
        held = {name: _held(value_of(frame, scope, name)) for name in statement.reads}
        if statement is not now or (now.picks and any(len(some) > 1 for some in held.values())) or now.lists:
            yield statement, {name for name in held if not held[name]}, tests
        for name in (name for name in held if len(held[name]) == 1):
            writers = [one for one in mentions[name] if name in one.writes]
            for writer in set(writers) - seen:
                others = (_held(value_of(frame, scope, other)) for other in writer.reads - {name})
                if (
                    writer.lists
                    or writer.aliases
                    or any(held[name] <= some or len(some) == _MOST_HELD for some in others)
                ):
                    seen.add(writer)
                    waiting.append((writer, {test for one in writers for test in one.guards}))


def _held(value: Any) -> set[int]:
    """The ids of the frames and series that a variable gives access to."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else [value]
    return set(map(id, itertools.islice(items, _MOST_HELD))) if isinstance(next(iter(items), None), PANDAS) else set()


def only_computes(frame: FrameType, scope: Mapping[str, Any]) -> bool:
    """Whether the running statement stores into a tracked object, and has nothing at hand that could keep an array."""
    statement = running(frame)
    values = {name: value_of(frame, scope, name) for name in statement.reads | statement.writes}
    keepers = [v for v in values.values() if not (is_tracked(v) or _stateless(v) or isinstance(v, _IMMUTABLE))]
    stores = is_tracked(values.get(statement.target or "")) and statement.writes <= {statement.target}
    return stores and all(value is _UNBOUND for value in keepers)


def is_fixed(frame: FrameType, name: str, value: object) -> bool:
    """Whether a value from outside the function is a default, a caller's literal or an imported module's CONSTANT."""
    function = frame.f_globals.get(frame.f_code.co_name)
    if inspect.isfunction(function) and isinstance(value, _IMMUTABLE):
        parameter = inspect.signature(function).parameters.get(name)
        if parameter and parameter.default is value:
            return True
    constant = name.isupper() and frame.f_globals.get(name) is value
    caller: FrameType | None = frame
    while caller:
        if isinstance(value, float | str) and any(value is literal for literal in caller.f_code.co_consts):
            return True
        constant &= not (caller.f_code.co_name == "<module>" and caller.f_globals is frame.f_globals)
        caller = caller.f_back
    return constant


def _just_before(writer: Statement, reader: Statement) -> bool:
    return writer.start < reader.start and writer.guards - {writer} <= reader.guards and not writer.loops


def _parameters(code: CodeType) -> int:
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    return code.co_argcount + code.co_kwonlyargcount + starred


def _stateless(value: object) -> bool:
    module = getattr(value, "__module__", None) if callable(value) else None
    return isinstance(value, ModuleType) or str(module).partition(".")[0] in _STATELESS
