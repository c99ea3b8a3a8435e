"""A function's bytecode as statements: what each reads and writes, and which conditions it runs under."""

from __future__ import annotations

import bisect
import dis
import itertools
import re
import sys
import weakref
from collections import defaultdict
from collections.abc import Iterator, Mapping
from types import CodeType, FrameType

import attrs

READABLE = sys.implementation.name == "cpython" and sys.version_info < (3, 15)
"""Whether this is bytecode that is known here. It changes with each release of Python."""

_ENDINGS = ("STORE_", "DELETE_", "POP_TOP", "POP_JUMP", "JUMP", "RETURN", "RAISE", "RERAISE")
_VARIABLES = ("_FAST", "_NAME", "_GLOBAL", "_DEREF", "_CLOSURE")
_ROUNDERS = ("bool", "int", "round")
_PICKERS = {"get", "max", "min", "pop", "sorted"}
_DISPLAYS = ("BUILD_LIST", "BUILD_TUPLE", "BUILD_MAP", "BUILD_CONST_KEY_MAP")
_ARGUMENTS = ("LOAD_FAST", "LOAD_NAME", "LOAD_GLOBAL", "LOAD_DEREF", "PUSH_NULL")
_FETCHES = re.compile("DataFrame|attrs|categories|read(_.*)?|loads?|loadtxt")
_SEVERAL = ("BUILD_MAP", "BUILD_CONST_KEY_MAP", "BUILD_LIST", "UNPACK", "SWAP", "ROT_", "FOR_ITER")


@attrs.define(eq=False)
class Statement:
    start: int
    end: int = 0
    reads: set[str] = attrs.field(factory=set)
    writes: set[str] = attrs.field(factory=set)
    shares: set[str] = attrs.field(factory=set)
    """The variables that a function which it defines assigns to."""
    literals: set[int] = attrs.field(factory=set)
    """By id: the code keeps them alive."""
    loops: bool = False
    single: bool = True
    """It works out one value, and not several side by side."""
    results: int = 0
    """How many values it stores or throws away. Statements that share a line are read as one."""
    rounds: bool = False
    """It calls ``int`` or the like, whose result cannot be told from a literal."""
    fetches: bool = False
    """It makes a plain frame, or loads data from somewhere."""
    picks: bool = False
    """It takes an item by a key that is not written out, or calls ``max`` or the like."""
    lists: bool = False
    """It does so from a list, tuple or dict that is written out on the spot."""
    sifts: bool = False
    """It filters or orders items by a test of its own, as a comprehension with an ``if`` does."""
    aliases: bool = False
    """It may give one variable's value to another."""
    may_pick: bool = False
    """It picks, or reads a variable that may have been given another's value."""
    target: str | None = None
    """The variable in ``target = ...`` or ``target[key] = ...``."""
    guards: set[Statement] = attrs.field(factory=set, repr=False)
    """The conditions and loops that decide whether it runs."""


@attrs.frozen
class Program:
    statements: list[Statement]
    starts: list[int]
    mentions: Mapping[str, list[Statement]]
    branches: bool = True


_programs: dict[int, Program] = {}


def program_of(code: CodeType) -> Program:
    if id(code) not in _programs:  # by id, since hashing code reads all of it
        _programs[id(code)] = _parse(code) if READABLE else _unread(code)
        weakref.finalize(code, _programs.pop, id(code), None)
    return _programs[id(code)]


def running(frame: FrameType) -> Statement:
    program = _programs.get(id(frame.f_code)) or program_of(frame.f_code)
    return program.statements[bisect.bisect_right(program.starts, frame.f_lasti) - 1]


def _unread(code: CodeType) -> Program:
    """The function as one statement that may do anything, so that whatever is in doubt gets a note."""
    names = {*code.co_names, *code.co_varnames, *code.co_cellvars, *code.co_freevars}
    literals = set(map(id, _flattened(code.co_consts)))
    whole = Statement(0, len(code.co_code), names, names, names, literals, single=False, rounds=True, fetches=True)
    whole.guards.add(whole)
    whole.picks = whole.may_pick = True
    return Program([whole], [0], {name: [whole] for name in names})


def _parse(code: CodeType) -> Program:
    instructions = list(dis.get_instructions(code))
    lines = dict(dis.findlinestarts(code))
    statements, furthest, ended = [Statement(0)], 0, False
    for position, instruction in enumerate(instructions):
        line = lines.get(instruction.offset) or 0
        if instruction.opname == "PUSH_EXC_INFO":  # from Python 3.12, handlers come after the function's last line
            furthest = -1
        if ended and line > furthest:
            statements.append(Statement(instruction.offset))
        furthest, ended = max(line, furthest), instruction.opname.startswith(_ENDINGS)
        _read(statements[-1], instruction)
        if position and instructions[position - 1].argval in _ROUNDERS and instruction.opname.startswith(_ARGUMENTS):
            statements[-1].rounds = True
        if position and _picks(instructions, position):
            statements[-1].picks = True
            statements[-1].lists |= _from_display(instructions, position)
        if instruction.opname.startswith("STORE_"):
            statements[-1].target = _target(instructions[max(position - 2, 0) : position + 1])
            before = instructions[position - 1].opname
            statements[-1].aliases |= "LOAD_" in before and any(kind in before for kind in _VARIABLES)
    mentions = defaultdict(list)
    for statement in statements:
        for name in statement.reads | statement.writes:
            mentions[name].append(statement)
    for statement in statements:
        statement.may_pick |= statement.picks
        for name in statement.writes if statement.reads - statement.writes else ():
            for reader in mentions[name]:
                reader.may_pick = True
    starts = [statement.start for statement in statements]
    for start, end in _branches(instructions):
        first = bisect.bisect_right(starts, start) - 1
        # A loop's head runs however long the loop is, but an expression may hang on a test of its own.
        for statement in statements[first + statements[first].loops : bisect.bisect_left(starts, end)]:
            statement.guards.add(statements[first])
    return Program(statements, starts, mentions, any(one.guards or one.sifts for one in statements))


def _read(statement: Statement, instruction: dis.Instruction) -> None:
    operation, argument = instruction.opname, instruction.argval
    statement.end = instruction.offset
    statement.results += operation.startswith(("STORE_", "POP_TOP"))
    statement.loops |= operation == "FOR_ITER"
    if operation.startswith(_SEVERAL) or (operation in ("LOAD_ATTR", "LOAD_METHOD") and argument == "assign"):
        statement.single = False
    if instruction.opcode in dis.hasname and _FETCHES.fullmatch(argument):
        statement.fetches = True
    statement.sifts |= instruction.opcode in dis.hasname and argument in ("filter", "sort", "sorted")
    if isinstance(argument, CodeType):
        statement.reads.update(argument.co_names)
        inner = list(dis.get_instructions(argument))
        statement.sifts |= argument.co_name.endswith(("comp>", "expr>")) and any("_IF_" in one.opname for one in inner)
        statement.shares.update(one.argval for one in inner if one.opname in ("STORE_DEREF", "STORE_GLOBAL"))
    elif operation.endswith("_CONST") or operation == "LOAD_SMALL_INT":
        statement.literals.update(map(id, _flattened(argument)))
    elif any(kind in operation for kind in _VARIABLES):
        # From Python 3.13, one instruction may do two things, as STORE_FAST_LOAD_FAST does.
        verbs = re.findall("LOAD|STORE", operation)
        for verb, name in zip(verbs, argument if isinstance(argument, tuple) else [argument], strict=False):
            (statement.reads if verb == "LOAD" else statement.writes).add(name)
        statement.single &= len(statement.writes) < 2


def _subscript(instruction: dis.Instruction) -> bool:
    return instruction.opname == "BINARY_SUBSCR" or (instruction.opname, instruction.argrepr) == ("BINARY_OP", "[]")


def _picks(instructions: list[dis.Instruction], position: int) -> bool:
    before, instruction = instructions[position - 1 : position + 1]
    if _subscript(instruction):
        return not before.opname.endswith(("_CONST", "_SMALL_INT"))
    return instruction.opcode in dis.hasname and instruction.argval in _PICKERS


def _from_display(instructions: list[dis.Instruction], position: int) -> bool:
    """Whether a subscript is of something like ``[a, b]``: go back over the key, to what lies under it on the stack."""
    if not _subscript(instructions[position]):
        return False
    depth = 0
    for earlier in range(position - 1, 0, -1):
        depth += dis.stack_effect(instructions[earlier].opcode, instructions[earlier].arg, jump=False)
        if depth > 1:
            break
        if depth == 1 and instructions[earlier - 1].opname.startswith(_DISPLAYS):
            return True
    return False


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
        if test.opname == "FOR_ITER":
            yield test.offset, test.argval
        elif "JUMP" in test.opname and "_IF_" in test.opname and test.argval in before:
            last = before[test.argval]
            if test.argval < test.offset:  # the test at the foot of a loop, or one that skips the rest of its body
                yield test.offset, sys.maxsize
            elif last.opname == "JUMP_FORWARD":  # over an else
                yield test.offset, last.argval
            elif last.opname.startswith(("RETURN", "JUMP")):
                yield test.offset, sys.maxsize
            elif last.opname != "RAISE_VARARGS":  # a check, after which everything runs as it would have
                yield test.offset, test.argval
