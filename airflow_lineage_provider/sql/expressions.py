"""Where the value of an expression comes from, and how."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sqlglot import exp

from airflow_lineage_provider.model.composition import Effect, then
from airflow_lineage_provider.sql import queries, sources
from airflow_lineage_provider.sql.relations import (
    AGGREGATION,
    BOUND,
    CONDITIONAL,
    GROUP_BY,
    IDENTITY,
    NOTHING,
    SORT,
    STAR,
    TRANSFORMATION,
    WINDOW,
    Origin,
    Relation,
    Value,
    either,
    through,
)
from airflow_lineage_provider.sql.repairs import DATE_FUNCTIONS
from airflow_lineage_provider.sql.scope import Scope, Source

_HASHED: Effect = ("DIRECT", "TRANSFORMATION", True)
_COUNTED: Effect = ("DIRECT", "AGGREGATION", True)

# Functions by sqlglot's class or, where it has none, by their own name: in lower case, without underscores.
_EFFECTS: dict[str, Effect] = {
    **dict.fromkeys(("alias", "paren", "distinct", "ordered", "order", "ignorenulls", "respectnulls"), IDENTITY),
    **dict.fromkeys(("where", "filter", "window", "withingroup", "limit", "havingmax"), IDENTITY),
    **dict.fromkeys(("grouping", "groupingid"), GROUP_BY),
    **dict.fromkeys(("lag", "lead", "firstvalue", "lastvalue", "nthvalue"), TRANSFORMATION),
    **dict.fromkeys(("count", "countif", "approxdistinct", "hll", "uniqexact", "countdistinct"), _COUNTED),
    **dict.fromkeys(("md5", "md5digest", "sha", "sha1digest", "sha2", "sha2digest", "sha256", "sha512"), _HASHED),
    **dict.fromkeys(("hash", "hashbytes", "standardhash", "orahash", "farmfingerprint", "digest", "crc32"), _HASHED),
    **dict.fromkeys(("xxhash64", "cityhash64", "siphash64", "hmac", "crypt", "mask", "encrypt", "aesencrypt"), _HASHED),
    **dict.fromkeys(
        ("grouparray", "groupuniqarray", "every", "product", "total", "mode", "histogram", "groupconcat"), AGGREGATION
    ),
}
_ARGUMENTS: dict[str, dict[str, Effect]] = {
    "case": {"this": CONDITIONAL},
    "if": {"this": CONDITIONAL},
    "nvl2": {"this": CONDITIONAL},
    "filter": {"expression": CONDITIONAL},
    "order": {"expressions": SORT},
    "havingmax": {"expression": SORT},
    "argmax": {"expression": SORT},
    "argmin": {"expression": SORT},
    "window": {"partition_by": WINDOW, "order": WINDOW, "spec": WINDOW},
}
_ORDERED_SETS = ("percentile", "mode", "median")
_KEEPS_FIELDS = (exp.ArrayAgg, exp.AnyValue, exp.Explode, exp.Order, exp.Limit, exp.IgnoreNulls)
_TAKES_ROWS = ("json", "arrayagg", "hstore")
_XML_METHODS = frozenset({"value", "query", "nodes", "exist"})
_DATE_FUNCTIONS = frozenset(DATE_FUNCTIONS.lower().replace("_", "").split("|"))
_UNITS = {"year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond", "epoch"}
_UNITS |= {f"{unit}s" for unit in _UNITS} | {"yy", "yyyy", "qq", "mm", "wk", "dd", "hh", "mi", "ss", "ms", "dow", "doy"}
_UNITS |= {"weekday", "dayofweek", "dayofyear", "isoweek", "isoyear", "nanosecond"}
_LEAVES = frozenset({exp.Literal, exp.Identifier, exp.DataType, exp.Var, exp.Null, exp.Boolean, exp.NextValueFor})


def value(node: exp.Expr, scope: Scope) -> Value:
    while isinstance(node, exp.Alias | exp.Paren):
        node = node.this
    if reader := _reader(type(node)):
        return reader(node, scope)
    if isinstance(node, exp.Array):
        element = either([value(element, scope) for element in node.expressions])
        return Value(element.through(TRANSFORMATION).origins, element.fields)
    if isinstance(node, _KEEPS_FIELDS) and node.this:
        element = value(node.this, scope)
        others = _walk([operand for operand in _operands(node, scope) if operand[0] is not node.this], scope)
        return Value(element.through(_effect(node)).origins | others, element.fields)
    return Value(frozenset(_walk([(node, IDENTITY)], scope)))


def origins(nodes: Iterable[exp.Expr | None], scope: Scope, effect: Effect) -> set[Origin]:
    return _walk([(node, effect) for node in nodes if node], scope)


def function_name(node: exp.Expr) -> str:
    name = node.name if isinstance(node, exp.Anonymous | exp.AnonymousAggFunc) else node.key
    return name.lower().replace("_", "")


def name_of(node: exp.Expr, scope: Scope) -> str:
    """An identifier's name as the database stores it."""
    while isinstance(node, exp.Column | exp.ColumnDef):
        node = node.this
    if isinstance(node, exp.Parameter):
        return f"${node.name}"
    return scope.session.column_name(node.name, not isinstance(node, exp.Identifier) or node.quoted)


def dotted(node: exp.Expr, scope: Scope) -> list[str] | None:
    """The parts of a name such as ``a.b.c``, if the node is nothing more."""
    if isinstance(node, exp.Identifier):
        return [name_of(node, scope)]
    if isinstance(node, exp.Column):
        parts = (node.args.get(key) for key in ("catalog", "db", "table", "this"))
        return [STAR if isinstance(part, exp.Star) else name_of(part, scope) for part in parts if part]
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        start = dotted(node.this, scope)
        return start and [*start, name_of(node.expression, scope)]
    return None


def _walk(pending: list[tuple[exp.Expr, Effect]], scope: Scope) -> set[Origin]:
    """Without recursion, since a chain of ANDs is as deep as it is long."""
    found: set[Origin] = set()
    while pending:
        node, effect = pending.pop()
        if type(node) in _LEAVES:
            continue
        if reader := _reader(type(node)):
            found |= through(reader(node, scope).origins, effect)
        else:
            pending += [(child, then(own, effect)) for child, own in _operands(node, scope)]
    return found


def _effect(node: exp.Expr) -> Effect:
    return _EFFECTS.get(function_name(node)) or (AGGREGATION if isinstance(node, exp.AggFunc) else TRANSFORMATION)


def _operands(node: exp.Expr, scope: Scope) -> Iterator[tuple[exp.Expr, Effect]]:
    """Each child, with what the node does to it."""
    name, usual = function_name(node), _effect(node)
    special = _ARGUMENTS.get(node.key, {})
    if isinstance(node, exp.WithinGroup):
        measured = function_name(node.this).startswith(_ORDERED_SETS)
        yield node.this, IDENTITY
        yield from ((key, AGGREGATION if measured else SORT) for key in node.expression.expressions)
        return
    if isinstance(node, exp.Window):
        yield from ((window, WINDOW) for window in _named_windows(node, scope))
    for key, argument in node.args.items():
        if isinstance(argument, exp.Expr):
            yield argument, special.get(key, usual)
        elif isinstance(argument, list):
            conditions, unit = _conditions(node, name, len(argument)), _unit(name, argument)
            for at, child in enumerate(argument):
                if isinstance(child, exp.Expr) and child is not unit:
                    yield child, CONDITIONAL if at in conditions else special.get(key, usual)


def _conditions(node: exp.Expr, name: str, count: int) -> Iterable[int]:
    """Which of a function's arguments only choose among the others."""
    if name in ("decodecase", "decode") and count > 2:
        return {0, *range(1, count - 1, 2)}
    if name == "multiif":
        return range(0, count - 1, 2)
    if name in ("iif", "iff", "choose", "elt"):
        return [0]
    if isinstance(node, exp.CombinedAggFunc) and name.endswith("if") and count > 1:
        return [count - 1]
    return []


def _unit(name: str, arguments: list[Any]) -> Any:
    """The DAY of ``DATEADD(DAY, 1, d)``, which is no column."""
    if name not in _DATE_FUNCTIONS or not arguments:
        return None
    units = (a for a in (arguments[0], arguments[-1]) if isinstance(a, exp.Column) and not a.table)
    return next((unit for unit in units if unit.name.lower() in _UNITS), None)


def _named_windows(node: exp.Expr, scope: Scope) -> Iterator[exp.Expr]:
    """The keys of the WINDOW clause's definitions that a window builds on."""
    seen = set()
    while (name := node.alias.lower()) in scope.windows and name not in seen:
        seen.add(name)
        node = scope.windows[name]
        yield from filter(None, [*node.args.get("partition_by", []), node.args.get("order")])


def _column(node: exp.Column, scope: Scope) -> Value:
    if isinstance(node.this, exp.Star):
        return _star(node, scope)
    parts = dotted(node, scope) or []
    in_call = isinstance(node.parent, exp.Func) and any(word in function_name(node.parent) for word in _TAKES_ROWS)
    row = (
        in_call
        and len(parts) == 1
        and scope.session.grammar.is_a("postgres", "bigquery", "duckdb")
        and scope.source(parts)
    )
    if row and not scope.visible.known(parts[0]):
        return row.relation.whole()
    if isinstance(node.this, exp.Parameter) and (source := scope.source(parts[:-1])):
        return _at(source.relation, parts[-1])
    return scope.column(parts)


def _at(relation: Relation, position: str) -> Value:
    """The column that Snowflake calls ``$2``, and DuckDB ``#2``."""
    at, columns = int(position.lstrip("$")) - 1, relation.listed()
    known = 0 <= at < len(columns) and all(name != STAR for name, _ in columns[: at + 1])
    return columns[at][1] if known else relation.column(position)


def _star(node: exp.Expr, scope: Scope) -> Value:
    if scope.picked and isinstance(node, exp.Columns):
        return scope.picked
    counted = isinstance(node.parent, exp.Func) and _effect(node.parent) == _COUNTED
    return NOTHING if counted else Relation(queries.expanded(node, scope) or []).whole()


def _dot(node: exp.Dot, scope: Scope) -> Value:
    left, right = node.this, node.expression
    if isinstance(right, exp.Star):
        return _star(node, scope)
    parts = dotted(left, scope)
    if isinstance(right, exp.Identifier):
        if not parts:
            return value(left, scope).field(name_of(right, scope))
        in_lambda = node.find(exp.Column) is None  # sqlglot leaves a lambda's parameters as bare identifiers
        return NOTHING if in_lambda else scope.column([*parts, name_of(right, scope)])
    # Before a function, a name is usually its schema's. It is a column's where functions can be called as methods.
    method = function_name(right) in _XML_METHODS or scope.session.grammar.is_a("duckdb")
    owner = value(left, scope) if not parts else scope.column(parts) if method else NOTHING
    return either([owner.through(TRANSFORMATION), value(right, scope)])


def _extract(node: exp.Expr, scope: Scope) -> Value:
    """A part of an array, struct or JSON value."""
    whole, selectors = value(node.this, scope), [child for child in node.iter_expressions() if child is not node.this]
    part = Value(whole.through(TRANSFORMATION).origins, whole.fields)
    for key in selectors[0].expressions if selectors and isinstance(selectors[0], exp.JSONPath) else selectors[:1]:
        if key.is_string or isinstance(key, exp.JSONPathKey | exp.Identifier):
            part = part.field(key.name)
    return Value(part.origins | origins(selectors, scope, TRANSFORMATION), part.fields)


def _struct(node: exp.Struct, scope: Scope) -> Value:
    fields = Relation()
    for at, item in enumerate(node.expressions):
        if isinstance(item, exp.PropertyEQ):
            fields.columns.append((name_of(item.this, scope), value(item.expression, scope)))
        else:
            fields.columns += queries.selected(item, at, scope)
    keys = origins((item.this for item in node.expressions if isinstance(item, exp.PropertyEQ)), scope, TRANSFORMATION)
    return Value(frozenset(through(fields.whole().origins, TRANSFORMATION) | keys), fields)


def _subquery(node: exp.Expr, scope: Scope) -> Value:
    relation = queries.query(node, scope)
    scope.rows |= relation.rows
    columns = relation.listed()
    single = len(columns) == 1 and columns[0][0] != STAR and not node.unnest().args.get("kind")
    return columns[0][1] if single else relation.whole()


def _exists(node: exp.Exists, scope: Scope) -> Value:
    if not isinstance(node.this, exp.Query):  # Spark's test of an array
        return Value(frozenset(origins(node.iter_expressions(), scope, TRANSFORMATION)))
    scope.rows |= queries.query(node.this, scope).rows
    return NOTHING


def _variable(node: exp.Parameter | exp.Placeholder, scope: Scope) -> Value:
    owner = next((outer for outer in scope.outwards() if outer.sources), None)
    if node.name.isdigit() and scope.session.grammar.is_a("snowflake") and owner:
        return _at(owner.visible, f"${node.name}")
    variable = scope.session.variable(f"@{node.name}", f"${node.name}", node.name)
    return variable.value if variable else NOTHING if isinstance(node.this, exp.Parameter) else BOUND


def _comprehension(node: exp.Comprehension, scope: Scope) -> Value:
    inner = scope.inner()
    items = value(node.args["iterator"], scope)
    inner.add(Source(Relation([(name_of(node.expression, scope), items)])), [])
    found = origins([node.this], inner, TRANSFORMATION) | origins([node.args.get("condition")], inner, CONDITIONAL)
    return Value(frozenset(found))


def _lambda(node: exp.Lambda, scope: Scope) -> Value:
    if isinstance(node.this, exp.Literal) and not scope.session.grammar.name:  # JSON's arrow, as in f(body -> 'key')
        return scope.column([name_of(node.expressions[0], scope)]).through(TRANSFORMATION)
    return value(node.this, scope)


def _table(node: exp.Table, scope: Scope) -> Value:
    """A table that is passed to a function."""
    relation = sources.table(node, scope).relation
    scope.rows |= relation.rows
    return relation.whole()


def _in(node: exp.In, scope: Scope) -> Value:
    """ClickHouse and SQLite take a table's name after IN."""
    field = node.args.get("field")
    if isinstance(field, exp.Column) and scope.session.grammar.is_a("clickhouse", "sqlite"):
        name = [(part.name, bool(part.args.get("quoted"))) for part in field.parts]
        if not any(field.name.lower() in outer.overrides for outer in scope.outwards()):
            relation = sources.named(name, scope).relation
            scope.rows |= relation.rows
            return either([value(node.this, scope), relation.whole()]).through(TRANSFORMATION)
    return Value(frozenset(origins(node.iter_expressions(), scope, TRANSFORMATION)))


_READERS: dict[type[exp.Expr], Callable[[Any, Scope], Value]] = {
    exp.Column: _column,
    exp.Star: _star,
    exp.Columns: _star,
    exp.Dot: _dot,
    exp.Struct: _struct,
    **dict.fromkeys((exp.Bracket, exp.JSONExtract, exp.JSONExtractScalar, exp.StructExtract), _extract),
    exp.Query: _subquery,
    exp.Exists: _exists,
    exp.In: _in,
    exp.Parameter: _variable,
    exp.Placeholder: _variable,
    exp.PositionalColumn: lambda node, scope: _at(scope.visible, f"${node.name}"),
    exp.Comprehension: _comprehension,
    exp.Lambda: _lambda,
    exp.Table: _table,
}


@functools.cache
def _reader(kind: type[exp.Expr]) -> Callable[[Any, Scope], Value] | None:
    """How to read a node that is more than the sum of its children."""
    if kind.__name__ == "Pseudocolumn":
        return lambda node, scope: NOTHING
    return next((reader for base, reader in _READERS.items() if issubclass(kind, base)), None)
