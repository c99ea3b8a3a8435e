"""What one statement of the user's reads, writes and chooses between, from its syntax tree."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence

import attrs
import numpy as np
import pandas as pd

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
LOADERS = re.compile("DataFrame|attrs|categories|read(_.*)?|loads?|loadtxt")
_PICKERS = {"filter", "get", "getattr", "max", "min", "pop", "sort", "sorted"}
_PANDAS_NAMES = {*dir(np), *dir(pd), *dir(pd.DataFrame), *dir(pd.Series)} - {"append", "get", "items", "pop", "values"}
"""Methods and functions that are taken to neither change their arguments nor give a part of a plain object."""


@attrs.frozen
class Choice:
    """An expression that picks one thing from several: the test in ``a if test else b``, or the key in ``a[key]``."""

    reads: frozenset[str]
    computes: bool
    """It is more than variables and literals, so values may leave pandas in it."""
    among: str | None = None
    """The variable that it picks an item of."""
    between: tuple[str, ...] = ()
    """The variables that it picks one of."""


@attrs.define(eq=False)
class Statement:
    """A simple statement, or the head of a compound one. Statements that share a line count as one."""

    lines: range
    node: ast.AST | None = None
    block: tuple[int, ...] = ()
    """The first lines of the blocks that it is in, from the outermost."""
    guards: set[Statement] = attrs.field(factory=set, repr=False)
    """The heads that decide whether it runs."""
    reads: set[str] = attrs.field(factory=set)
    assigns: set[str] = attrs.field(factory=set)
    changes: set[str] = attrs.field(factory=set)
    """Variables whose objects it may change, as ``rates[key] = 1`` and ``items.append(1)`` do."""
    aliases: set[str] = attrs.field(factory=set)
    """Variables whose objects, or parts of them, it may give another name."""
    choices: list[Choice] = attrs.field(factory=list)
    integers: set[int] = attrs.field(factory=set)
    """Its integer literals, without their signs."""
    target: ast.expr | None = None
    """What it is sure to assign to."""
    simple: bool = False
    """It works out one value, and not several side by side."""
    repeats: bool = False
    """Parts of it run many times, as in a comprehension or the head of a loop."""
    loads: bool = False
    """It makes a plain frame, or loads data from somewhere."""
    catches: range = range(0)
    """The lines whose errors it catches."""

    def is_comprehension(self) -> bool:
        """Whether it is the whole of a function that Python made for a comprehension."""
        return isinstance(self.node, COMPREHENSIONS)

    def sets(self, name: str) -> bool:
        """Whether it is sure to replace what the variable held."""
        target = self.target
        return any(isinstance(t, ast.Name) and t.id == name for t in getattr(target, "elts", [target]))

    def sets_column(self) -> bool:
        """Whether it is like ``df[label] = ...``, so that all it works out goes into one column."""
        match self.target:
            case ast.Subscript(slice=ast.Constant() | ast.Name() | ast.JoinedStr() as label):
                return self.simple and not _choice([label]).computes
        return False

    def stores_in(self) -> str | None:
        """The ``df`` in ``df[key] = ...``, ``df.loc[key] = ...`` or ``df.a = ...``."""
        match self.target:
            case (
                ast.Subscript(value=ast.Name(id=name) | ast.Attribute(value=ast.Name(id=name), attr="loc" | "at"))
                | ast.Attribute(value=ast.Name(id=name))
            ):
                return name
        return None

    def calls(self) -> bool:
        """Whether it is like ``name = function(...)``."""
        return isinstance(getattr(self.node, "value", None), ast.Call)

    def collects(self) -> bool:
        """Whether it is like ``parts = [a, b]``."""
        return isinstance(getattr(self.node, "value", None), (ast.List, ast.Tuple, ast.Dict, *COMPREHENSIONS))

    def keeps(self) -> set[str]:
        """The variables that it may put inside another object, as ``outer[key] = x`` and ``outer.append(x)`` do."""
        value = getattr(self.node, "value", None)
        parts = value.args if isinstance(self.node, ast.Expr) and isinstance(value, ast.Call) else [value]
        return {part.id for part in parts if isinstance(part, ast.Name)}

    def unpacks(self) -> bool:
        """Whether it is like ``low, high = ...``."""
        return self.simple and isinstance(self.target, ast.Tuple | ast.List)


def read_assignment(statement: Statement, node: ast.AST) -> None:
    """Find the target of a statement that has its lines to itself."""
    match node:
        case ast.For(target=target):
            statement.target = target
        case ast.Return(value=ast.expr() as value):
            statement.simple = _is_one_value(value)
        case (
            ast.Assign(targets=[target], value=value)
            | ast.AugAssign(target=target, value=value)
            | ast.AnnAssign(target=target, value=ast.expr() as value)
        ):
            statement.target, statement.simple = target, _is_one_value(value)


def _is_one_value(value: ast.expr) -> bool:
    return not isinstance(value, ast.Tuple | ast.List) and not any(map(_side_by_side, ast.walk(value)))


def _side_by_side(node: ast.AST) -> bool:
    """Whether only some of what leaves pandas in an expression may go into any one of its results."""
    match node:
        case ast.Dict(values=values):
            return not all(isinstance(value, ast.Constant) for value in values)
        case ast.Attribute(attr="assign") | ast.IfExp() | ast.BoolOp() | ast.NamedExpr():
            return True
    return isinstance(node, COMPREHENSIONS)


def read(statement: Statement, tree: ast.AST) -> None:
    """Add all that ``tree`` does to the statement."""
    if isinstance(tree, DEFINITIONS):
        statement.assigns.add(tree.name)
    # The variables of a comprehension are left out, since what it runs over counts as a choice.
    inner = {part for node in ast.walk(tree) if isinstance(node, ast.comprehension) for part in ast.walk(node.target)}
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) if not (isinstance(tree, DEFINITIONS) or node in inner):
                statement.assigns.add(name)
            case ast.Name(id=name, ctx=ast.Load()) | ast.AugAssign(target=ast.Name(id=name)):
                statement.reads.add(name)
            case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                statement.assigns.add(name)
            case ast.Global(names=shared) | ast.Nonlocal(names=shared):
                statement.assigns.update(shared)
            case ast.Constant(value=int(number)):
                statement.integers.add(number)
            case ast.Constant(value=str(text)) if "@" in text:  # the variables of df.query
                statement.reads.update(re.findall(r"@(\w+)", text))
        statement.changes.update(name for part in _changed(node) for name in roots(part))
        statement.repeats |= isinstance(node, COMPREHENSIONS) or _called(node) in ("filter", "map")
        statement.repeats |= isinstance(node, ast.keyword) and node.arg == "key"
        statement.loads |= bool(LOADERS.fullmatch(getattr(node, "attr", None) or _called(node) or ""))
    statement.aliases.update(roots(tree if isinstance(tree, ast.expr) else getattr(tree, "value", None)))
    statement.choices.extend(_choices(tree))


def _called(node: ast.AST) -> str | None:
    """The name in ``name(...)``."""
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


def _changed(node: ast.AST) -> list[ast.expr]:
    """The objects that a node may change."""
    match node:
        case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store() | ast.Del()):
            return [node.value]
        case ast.AugAssign(target=target) | ast.keyword(arg="out", value=target):
            return [target]
        case ast.Call(func=ast.Attribute(value=owner, attr=name)):
            return [owner] if name in _PANDAS_NAMES else [owner, *_arguments(node)]
        case ast.Call() if not hasattr(builtins, _called(node) or ""):
            return _arguments(node)
        case ast.Expr(value=ast.Call() as call) if _called(call) != "print":  # it is called for its effect
            return _arguments(call)
    return []


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def roots(node: ast.AST | None) -> Iterator[str]:
    """The variables whose objects an expression may give as they are, or give a part of."""
    match node:
        case ast.Name(id=name):
            yield name
        case ast.Attribute(value=inner) | ast.Subscript(value=inner) | ast.Starred(value=inner):
            yield from roots(inner)
        case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Dict(values=parts) | ast.BoolOp(values=parts):
            yield from (name for part in parts for name in roots(part))
        case ast.Call(func=ast.Name(), args=parts):
            yield from (name for part in parts if isinstance(part, ast.Name) for name in roots(part))
        case ast.Call(func=ast.Attribute(value=inner, attr=name)) if name not in _PANDAS_NAMES:
            yield from roots(inner)
        case ast.IfExp(body=one, orelse=other):
            yield from (*roots(one), *roots(other))


def _choices(node: ast.AST) -> Iterator[Choice]:
    match node:
        case ast.Lambda() | ast.FunctionDef():  # they run as functions of their own
            return
        case ast.IfExp(test=test, body=one, orelse=other):
            yield _choice([test], ast.Tuple([one, other]))
        case ast.BoolOp(values=values):
            yield _choice(values[:-1])
        case ast.comprehension(iter=ast.Attribute(attr="columns"), ifs=tests):  # labels, which are not data
            yield _choice(tests)
        case ast.comprehension(iter=items, ifs=tests):
            yield _choice([items, *tests])
        case ast.Subscript(value=items, slice=key) if not isinstance(key, ast.Constant):
            yield _choice([key], items)
        case ast.Call(func=ast.Name(id=name)) if name in _PICKERS:
            yield _choice([node], ast.Tuple(node.args))
        case ast.Call(func=ast.Attribute(value=items, attr=name)) if name in _PICKERS and node.args + node.keywords:
            yield _choice([*node.args, *node.keywords], items)
    for child in ast.iter_child_nodes(node):
        yield from _choices(child)


def _choice(trees: Sequence[ast.AST], items: ast.expr | None = None) -> Choice:
    nodes = [node for tree in trees for node in ast.walk(tree)]
    while isinstance(items, ast.Attribute | ast.Subscript | ast.Call):  # to the df of df.groupby("k").head().loc[key]
        items = items.func if isinstance(items, ast.Call) else items.value
    return Choice(
        reads=frozenset(node.id for node in nodes if isinstance(node, ast.Name)),
        computes=any(isinstance(node, ast.Call | ast.Attribute | ast.Subscript) for node in nodes),
        among=items.id if isinstance(items, ast.Name) else None,
        between=tuple(one.id for one in ast.iter_child_nodes(items or ast.Pass()) if isinstance(one, ast.Name)),
    )
