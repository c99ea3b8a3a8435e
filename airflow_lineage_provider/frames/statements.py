"""Which statements of the user's function a plain Python value may have come from.

A number carries no lineage, so ``df.a * 0.85`` and ``df.a * float(df.b.max())`` look alike to pandas. The caller's
bytecode tells them apart. The answer may hold too many statements, and says when it cannot be complete.
"""

from __future__ import annotations

import bisect
import datetime
import dis
import inspect
import itertools
import numbers
import re
import sys
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FrameType, ModuleType
from typing import Any

import attrs

from airflow_lineage_provider.frames.holding import is_tracked

_ENDINGS = ("STORE_", "DELETE_", "POP_TOP", "POP_JUMP", "JUMP", "RETURN", "RAISE")
_VARIABLES = ("_FAST", "_NAME", "_GLOBAL", "_DEREF", "_CLOSURE")
_STATELESS = {"builtins", "datetime", "decimal", "math", "numpy", "pandas", "airflow_lineage_provider"}
_IMMUTABLE = (numbers.Number, str, bytes, datetime.date, datetime.timedelta, range, type(None))
_UNBOUND = object()


@attrs.define(eq=False)
class Statement:
    start: int
    end: int = 0
    reads: set[str] = attrs.field(factory=set)
    writes: set[str] = attrs.field(factory=set)
    literals: set[int] = attrs.field(factory=set)
    """By id: the code keeps them alive."""
    loops: bool = False
    target: str | None = None
    """The variable in ``target = ...`` or ``target[key] = ...``."""
    guards: set[Statement] = attrs.field(factory=set)
    """The conditions that decide whether it runs."""


@attrs.frozen
class Program:
    statements: list[Statement]
    starts: list[int]
    mentions: Mapping[str, list[Statement]]

    def at(self, offset: int) -> Statement:
        return self.statements[bisect.bisect_right(self.starts, offset) - 1]


@attrs.define
class Slice:
    data: set[Statement] = attrs.field(factory=set)
    control: set[Statement] = attrs.field(factory=set)
    """Statements that may have chosen the value, though not computed it."""
    complete: bool = True
    """False if the value may have come from outside the function."""


_programs: dict[int, Program] = {}


def program_of(code: CodeType) -> Program:
    if id(code) not in _programs:  # by id, since hashing code reads all of it
        _programs[id(code)] = _parse(code)
        weakref.finalize(code, _programs.pop, id(code))
    return _programs[id(code)]


def running(frame: FrameType) -> Statement:
    return program_of(frame.f_code).at(frame.f_lasti)


def variables(frame: FrameType) -> dict[str, Any]:
    """A frame's local variables, without leaving a snapshot on it that keeps old DataFrames alive."""
    snapshot = frame.f_locals
    found = dict(snapshot)
    unshared = sys.getrefcount(snapshot) <= 3  # the frame, this function and the call
    if sys.version_info < (3, 13) and frame.f_code.co_flags & inspect.CO_OPTIMIZED and unshared:
        for name in (*frame.f_code.co_varnames, *frame.f_code.co_cellvars, *frame.f_code.co_freevars):
            snapshot.pop(name, None)
    return found


def behind(frame: FrameType, scope: Mapping[str, Any], names: Iterable[str]) -> Slice:
    """The statements that the variables of these names were worked out in."""
    code, found = frame.f_code, Slice()
    program = program_of(code)
    given = {*code.co_varnames[: _parameters(code)], *code.co_freevars}
    seen, waiting = set(), [(name, False) for name in names]
    while waiting:
        name, indirectly = waiting.pop()
        value = scope[name] if name in scope else frame.f_globals.get(name, _UNBOUND)
        if name in seen or _stateless(value):
            continue
        seen.add(name)
        mentions = program.mentions.get(name, [])
        writers = [statement for statement in mentions if name in statement.writes]
        if is_tracked(value):
            if indirectly and len(writers) > 1:  # it may have held a plain value then
                found.control.update(writers)
            continue
        if (name in given or not writers) and value is not _UNBOUND and not _fixed(frame, name, value):
            found.complete = False
        mutable = not isinstance(value, _IMMUTABLE)
        for statement in mentions if mutable else writers:
            found.data.add(statement)
            found.control.update(statement.guards)
            waiting += [(other, True) for other in statement.reads | (statement.writes if mutable else set())]
    return found


def only_computes(frame: FrameType, scope: Mapping[str, Any]) -> bool:
    """Whether the running statement stores into a tracked object, and has nothing at hand that could keep an array."""
    statement = running(frame)
    values = {name: scope.get(name, frame.f_globals.get(name)) for name in statement.reads | statement.writes}
    harmless = (is_tracked(value) or _stateless(value) or isinstance(value, _IMMUTABLE) for value in values.values())
    return is_tracked(values.get(statement.target or "")) and statement.writes <= {statement.target} and all(harmless)


def _parameters(code: CodeType) -> int:
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    return code.co_argcount + code.co_kwonlyargcount + starred


def _stateless(value: object) -> bool:
    module = getattr(value, "__module__", None) if callable(value) else None
    return isinstance(value, ModuleType) or str(module).partition(".")[0] in _STATELESS


def _fixed(frame: FrameType, name: str, value: object) -> bool:
    """Whether a value from outside the function is a literal of a caller's, or a CONSTANT of an imported module."""
    constant = name.isupper() and frame.f_globals.get(name) is value
    caller: FrameType | None = frame
    while caller:
        if isinstance(value, float | str) and any(value is literal for literal in caller.f_code.co_consts):
            return True
        constant &= not (caller.f_code.co_name == "<module>" and caller.f_globals is frame.f_globals)
        caller = caller.f_back
    return constant


def _parse(code: CodeType) -> Program:
    instructions = list(dis.get_instructions(code))
    lines = dict(dis.findlinestarts(code))
    statements, furthest, ended = [Statement(0)], 0, False
    for position, instruction in enumerate(instructions):
        line = lines.get(instruction.offset) or 0
        if ended and line > furthest:
            statements.append(Statement(instruction.offset))
        furthest, ended = max(line, furthest), instruction.opname.startswith(_ENDINGS)
        _read(statements[-1], instruction)
        if instruction.opname.startswith("STORE_"):
            statements[-1].target = _target(instructions[max(position - 2, 0) : position + 1])
    mentions = defaultdict(list)
    for statement in statements:
        for name in statement.reads | statement.writes:
            mentions[name].append(statement)
    starts = [statement.start for statement in statements]
    for start, end in _branches(instructions):
        first = bisect.bisect_right(starts, start) - 1
        for statement in statements[first : bisect.bisect_left(starts, end)]:
            statement.guards.add(statements[first])
    return Program(statements, starts, mentions)


def _read(statement: Statement, instruction: dis.Instruction) -> None:
    operation, argument = instruction.opname, instruction.argval
    statement.end = instruction.offset
    statement.loops |= operation == "FOR_ITER"
    if isinstance(argument, CodeType):
        statement.reads.update(argument.co_names)
    elif operation.endswith("_CONST") or operation == "LOAD_SMALL_INT":
        statement.literals.update(map(id, _flattened(argument)))
    elif any(kind in operation for kind in _VARIABLES):
        # From Python 3.13, one instruction may do two things, as STORE_FAST_LOAD_FAST does.
        verbs = re.findall("LOAD|STORE", operation)
        for verb, name in zip(verbs, argument if isinstance(argument, tuple) else [argument], strict=False):
            (statement.reads if verb == "LOAD" else statement.writes).add(name)


def _target(last: list[dis.Instruction]) -> str | None:
    container, key, store = last[0], last[-2], last[-1]
    if store.opname == "STORE_SUBSCR" and key.opname.startswith("LOAD_") and key.opname != "LOAD_ATTR":
        store = container
    named = any(kind in store.opname for kind in _VARIABLES) and isinstance(store.argval, str)
    return store.argval if named else None


def _flattened(literal: object) -> Iterator[object]:
    yield literal
    if isinstance(literal, tuple | frozenset):
        for item in literal:
            yield from _flattened(item)


def _branches(instructions: list[dis.Instruction]) -> Iterator[tuple[int, int]]:
    """The offset of each test, and of the end of the code that depends on how it came out."""
    before = {second.offset: first for first, second in itertools.pairwise(instructions)}
    for test in instructions:
        if "JUMP" in test.opname and "_IF_" in test.opname and test.argval in before:
            last = before[test.argval]
            if test.argval < test.offset:  # the test at the foot of a loop, or one that skips the rest of its body
                yield test.offset, sys.maxsize
            elif last.opname == "JUMP_FORWARD":  # over an else
                yield test.offset, last.argval
            elif last.opname.startswith(("RETURN", "JUMP")):
                yield test.offset, sys.maxsize
            elif last.opname != "RAISE_VARARGS":  # a check, after which everything runs as it would have
                yield test.offset, test.argval
