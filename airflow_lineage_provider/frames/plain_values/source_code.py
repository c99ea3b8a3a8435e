"""A function of the user's as a list of statements, each with the conditions that it runs under."""

import ast
import dis
import functools
import inspect
import linecache
import re
import sys
import warnings
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import CodeType
from typing import Any

import attrs

from airflow_lineage_provider.frames.plain_values.statements import (
    COMPREHENSIONS,
    DEFINITIONS,
    LOADERS,
    Choice,
    Statement,
    read,
    read_assignment,
)

_CODE_NAMES = dict(zip(COMPREHENSIONS, ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"), strict=True))
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


@attrs.frozen
class Function:
    statements: Sequence[Statement]
    by_line: Mapping[int, Statement]
    writers: Mapping[str, Sequence[Statement]]
    """The statements that assign to a variable or may change its object, in order."""
    own_variables: frozenset[str]
    """The local variables, but for the parameters."""
    literals: frozenset[int]
    _reaching: dict[tuple[str, Statement, bool], tuple[Sequence[Statement], bool]] = attrs.field(factory=dict)

    def reaching(self, name: str, reader: Statement, changeable: bool) -> tuple[Sequence[Statement], bool]:
        """The statements whose work ``reader`` may find in a variable, and whether the first is sure to have run."""
        if (key := (name, reader, changeable)) not in self._reaching:
            writers = [one for one in self.writers.get(name, ()) if changeable or name in one.assigns]
            before = [one for one in writers if one.lines.start < reader.lines.start]
            sure = [one for one in before if one.sets(name) and one.block == reader.block[: len(one.block)]]
            sure = [one for one in sure if not one.repeats or one in reader.guards]  # a loop may not run at all
            # What comes after the reader counts only if a loop can bring it round, without passing the sure one.
            loops = {one for one in (reader, *reader.guards) if one.repeats}
            loops -= {sure[-1], *sure[-1].guards} if sure else set()
            after = [one for one in writers[len(before) :] if one in loops or one.guards & loops or not one.node]
            writers = before[before.index(sure[-1]) if sure else 0 :] + after
            self._reaching[key] = writers, bool(sure)
        return self._reaching[key]

    def at(self, line: int | None) -> Statement:
        return self.by_line.get(line or 0) or self.statements[0]


_functions: dict[int, Function] = {}
"""By the id of a code object, since hashing one reads all of it."""


def function_of(code: CodeType, module: dict[str, Any]) -> Function:
    if id(code) not in _functions:
        try:
            statements = _parse(code, "".join(linecache.getlines(code.co_filename, module)))
        except SyntaxError, ValueError, RecursionError:
            statements = []
        statements = statements or [_without_source(code)]
        writers = defaultdict(list)
        for statement in statements:
            for name in statement.assigns | statement.changes:
                writers[name].append(statement)
        by_line = {line: statement for statement in statements if statement.node for line in statement.lines}
        _functions[id(code)] = Function(statements, by_line, dict(writers), _own_variables(code), literals_of(code))
        weakref.finalize(code, _functions.pop, id(code), None)
    return _functions[id(code)]


def _own_variables(code: CodeType) -> frozenset[str]:
    names, *starred = inspect.getargs(code)
    return frozenset({*code.co_varnames, *code.co_cellvars}.difference(names, starred))


def literals_of(code: CodeType) -> frozenset[int]:
    """The ids of the objects that are written out in the code, as literals or as the ``a`` of ``df.a``."""
    return frozenset(_ids((code.co_consts, code.co_names)))


def _ids(literals: Iterable[object]) -> Iterator[int]:
    for literal in literals:
        yield id(literal)
        yield from _ids(literal) if isinstance(literal, tuple | frozenset) else ()


def _without_source(code: CodeType) -> Statement:
    """Code that was given to ``exec``, say, is one statement that may do anything. That costs only more notes."""
    local = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    names = local.union(code.co_names, *(inner.co_names for inner in code.co_consts if isinstance(inner, CodeType)))
    whole = Statement(range(sys.maxsize), reads=names, assigns=local, changes=names)
    whole.choices, whole.loads = [Choice(frozenset(), computes=True)], any(map(LOADERS.fullmatch, names))
    if not {*dis.hasjrel, *dis.hasjabs}.isdisjoint(code.co_code[::2]):  # it has a branch or a loop
        whole.guards, whole.repeats, whole.catches = {whole}, True, range(sys.maxsize)
    return whole


@functools.lru_cache(16)
def _definitions(source: str) -> Mapping[tuple[str, int], list[ast.AST]]:
    """Each part of a file that Python makes a code object of, by that object's name and first line."""
    found: dict[tuple[str, int], list[ast.AST]] = defaultdict(list)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python gave them when it compiled the file
        module = ast.parse(source)
    for node in ast.walk(module):
        if isinstance(node, ast.Module):
            found["<module>", 0] += node.body
        elif isinstance(node, DEFINITIONS):
            found[node.name, _lines([node]).start] += node.body
        elif isinstance(node, ast.Lambda):
            found["<lambda>", node.lineno].append(ast.copy_location(ast.Return(node.body), node))
        elif isinstance(node, COMPREHENSIONS):
            found[_CODE_NAMES[type(node)], node.lineno].append(node)
    return dict(found)


def _parse(code: CodeType, source: str) -> list[Statement]:
    """No statements if there is no source, or if it does not fit the code, as after the file was edited."""
    nodes = _definitions(source).get((code.co_name, 0 if code.co_name == "<module>" else code.co_firstlineno), [])
    running = {line for _, _, line in code.co_lines() if line}
    nodes = [node for node in nodes if not running.isdisjoint(_lines([node]))]  # a notebook compiles each on its own
    if not nodes or max(running) >= _lines(nodes).stop:
        return []
    words = set(re.findall(r"\w+", "\n".join(source.split("\n")[code.co_firstlineno - 1 : _lines(nodes).stop - 1])))
    names = code.co_names if code.co_name == "<module>" else code.co_varnames
    if not words.issuperset(name for name in names if name.isidentifier() and not name.startswith("_")):
        return []
    statements: list[Statement] = []
    _add_block(statements, nodes, set(), ())
    _add_exits(statements)
    _add_indirect_changes(statements)
    return statements


def _add_block(found: list[Statement], nodes: list[ast.AST], guards: set[Statement], block: tuple[int, ...]) -> None:
    for node in nodes:
        compound = not isinstance(node, DEFINITIONS)
        bodies = [body for name in _BLOCKS if compound and (body := getattr(node, name, None))]
        parts = [part for part in ast.iter_child_nodes(node) if not any(part in body for body in bodies)]
        start = _lines([node]).start
        lines = range(start, max(_lines(parts if bodies else [node]).stop, start + 1))
        if found and start < found[-1].lines.stop:
            statement = found[-1]
            statement.lines = range(statement.lines.start, max(lines.stop, statement.lines.stop))
            read_assignment(statement, node)
            statement.simple, statement.repeats = False, True
            statement.target = statement.target if statement.stores_in() else None
            statement.guards |= guards
        else:
            found.append(statement := Statement(lines, node, block, set(guards)))
            read_assignment(statement, node)
        for part in parts if bodies else [node]:
            read(statement, part)
        statement.repeats |= isinstance(node, _LOOPS)
        if hasattr(node, "handlers") or (isinstance(node, ast.With) and "suppress" in ast.unparse(node.items[0])):
            statement.catches = _lines([node])
        decides = statement.catches or not isinstance(node, ast.With | ast.AsyncWith)
        for body in bodies:
            _add_block(found, body, guards | {statement} if decides else guards, (*block, _lines(body).start))


def _add_exits(statements: list[Statement]) -> None:
    """What decides that a loop or the function is left early decides whether the rest of it runs."""
    loops = [_lines([one.node]) for one in statements if isinstance(one.node, _LOOPS)]
    for statement in statements:
        own = [] if isinstance(statement.node, DEFINITIONS) else ast.walk(statement.node or ast.Pass())
        for node in own if statement.guards else ():
            if isinstance(node, ast.Return | ast.Break | ast.Continue) and node.lineno in statement.lines:
                around = [loop for loop in loops if node.lineno in loop]
                rest = range(around[0].start if around else node.lineno, sys.maxsize)
                for guard in statement.guards if around and not isinstance(node, ast.Continue) else ():
                    guard.repeats |= guard.lines.start in around[-1]  # each earlier pass had a say too
                for other in statements:
                    if other.lines.start in (rest if isinstance(node, ast.Return) else around[-1]):
                        other.guards |= statement.guards - {other}


def _add_indirect_changes(statements: list[Statement]) -> None:
    """An object may be changed under another name, or by calling a function that was defined here."""
    for statement in reversed(statements):
        value, kept = getattr(statement.node, "value", None), statement.keeps()
        defines = isinstance(statement.node, DEFINITIONS) or isinstance(value, ast.Lambda)
        for other in statements if defines or statement.aliases or kept else ():
            if defines and other.reads & statement.assigns:  # it calls the function
                other.changes |= statement.changes
                other.assigns |= statement.assigns - other.reads
                other.reads |= statement.reads
            elif (other.reads if isinstance(value, ast.Attribute) else other.changes) & statement.assigns:
                other.changes |= statement.aliases  # an attribute may be a method, as in add = items.append
            elif other.changes & statement.changes:
                other.changes |= kept


def _lines(nodes: Iterable[ast.AST]) -> range:
    """The lines that some nodes take up, decorators included."""
    spans = [(part.lineno, part.end_lineno) for node in nodes for part in _outermost(node)]
    return range(min(spans)[0], max(end for _, end in spans) + 1) if spans else range(0)


def _outermost(node: ast.AST) -> list[Any]:
    """The node or, as some have no position, those inside it."""
    if hasattr(node, "lineno"):
        return [node, *getattr(node, "decorator_list", ())]
    return [part for child in ast.iter_child_nodes(node) for part in _outermost(child)]
