"""Where the value of an expression comes from, and how."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from sqlglot import exp

from airflow_lineage_provider.model.composition import Effect, then
from airflow_lineage_provider.sql.query import queries, select_list, sources
from airflow_lineage_provider.sql.query.effects import COUNTED, KEEPS_FIELDS, effect_of, function_name, operands
from airflow_lineage_provider.sql.query.scope import Scope, Source
from airflow_lineage_provider.sql.query.spelling import dotted, name_of, parts_of, table_name
from airflow_lineage_provider.sql.relations import (
    BOUND,
    CONDITIONAL,
    IDENTITY,
    NOTHING,
    STAR,
    TRANSFORMATION,
    Origin,
    Relation,
    Value,
    either,
    through,
)

_ARGUMENT_CLAUSES = (exp.Order, exp.Limit, exp.IgnoreNulls, exp.Distinct, exp.HavingMax)
"""What sqlglot wraps around an aggregate's argument."""
_IN_CALL = (exp.Func, *_ARGUMENT_CLAUSES)
_TAKES_ROWS = ("json", "arrayagg", "anyvalue", "argmax", "argmin", "hstore")
_METHODS = re.compile(r"value|query|nodes|exist|ToString|Get(Ancestor|Level|Descendant)|IsDescendantOf|ST[A-Z][a-z]\w*")
"""Of T-SQL's XML, hierarchy and spatial types. Their letter case matters there too."""
_OPERATORS = frozenset({exp.And, exp.Or, exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Add, exp.Sub, exp.Mul})
_LEAVES = frozenset({exp.Literal, exp.Identifier, exp.DataType, exp.Var, exp.Null, exp.Boolean, exp.NextValueFor})


def value(node: exp.Expr, scope: Scope) -> Value:
    """The expression's value. Its columns count as read from here on, even if nothing uses the value."""
    found = _value(node, scope)
    scope.session.need(found.origins)
    return found


def _value(node: exp.Expr, scope: Scope) -> Value:
    while isinstance(node, (exp.Alias, exp.Paren)):
        node = node.this
    if reader := _reader(node):
        return reader(node, scope)
    if isinstance(node, exp.Cast) and (fields := _cast_fields(node, scope)):
        return Value(fields.whole().through(TRANSFORMATION).origins, fields)
    if isinstance(node, exp.Array):
        return either([(_struct if isinstance(e, exp.Tuple) else value)(e, scope) for e in node.expressions]).reshaped()
    if function_name(node) in KEEPS_FIELDS:
        return _choice(node, scope)
    return Value(frozenset(_walk([(node, IDENTITY)], scope)))


def origins(nodes: Iterable[exp.Expr | None], scope: Scope, effect: Effect) -> set[Origin]:
    """The origins of the expressions in a clause, such as WHERE, after that clause's effect."""
    return _walk([(node, effect) for node in nodes if node], scope)


def _walk(pending: list[tuple[exp.Expr, Effect]], scope: Scope) -> set[Origin]:
    """Without recursion, since a chain of ANDs is as deep as it is long."""
    found: set[Origin] = set()
    while pending:
        node, effect = pending.pop()
        if type(node) in _LEAVES:
            continue
        if type(node) in _OPERATORS:  # the commonest nodes, by a shorter way
            effect = then(TRANSFORMATION, effect)
            pending += (node.args["this"], effect), (node.args["expression"], effect)
        elif reader := _reader(node):
            for table, column, first in reader(node, scope).origins:
                found.add((table, column, then(first, effect)))
        else:
            pending += [(child, then(own, effect)) for child, own in operands(node, scope)]
    return found


def _column(node: exp.Column, scope: Scope) -> Value:
    if isinstance(this := node.args["this"], exp.Star):
        return _star(node, scope)
    parts = parts_of(node, scope)
    if len(parts) == 1 and isinstance(node.parent, _IN_CALL) and (row := scope.own(parts)) and _is_row(node, scope):
        return row.relation.whole()
    if isinstance(this, exp.Parameter) and (source := scope.source(parts[:-1])):
        return _at(source.relation, parts[-1])
    return scope.column(parts)


def _is_row(node: exp.Column, scope: Scope) -> bool:
    """Whether ``t`` in ``to_json(t)`` means a table's row, though the table may have a column of that name."""
    call = node.parent
    while isinstance(call, _ARGUMENT_CLAUSES):
        call = call.parent
    takes_rows = isinstance(call, exp.Func) and any(word in function_name(call) for word in _TAKES_ROWS)
    has_rows = scope.session.grammar.is_a("postgres", "bigquery", "duckdb")
    return takes_rows and has_rows and not scope.visible.known(node.name)


def _at(relation: Relation, position: str) -> Value:
    """The column that Snowflake calls ``$2``, and DuckDB ``#2``."""
    at, columns = int(position.lstrip("$")) - 1, relation.listed()
    known = 0 <= at < len(columns) and all(name != STAR for name, _ in columns[: at + 1])
    return columns[at][1] if known else relation.column(position)


def _star(node: exp.Expr, scope: Scope) -> Value:
    if scope.picked and isinstance(node, exp.Columns):
        return scope.picked
    counted = isinstance(node.parent, exp.Func) and effect_of(node.parent, function_name(node.parent)) == COUNTED
    return NOTHING if counted else Relation(select_list.expanded(node, scope) or []).whole()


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
    typed = isinstance(right, exp.Anonymous) and _METHODS.fullmatch(right.name)
    method = typed or scope.session.grammar.is_a("duckdb")
    owner = value(left, scope) if not parts else scope.column(parts) if method else NOTHING
    return either([owner.through(TRANSFORMATION), value(right, scope)])


def _choice(node: exp.Expr, scope: Scope) -> Value:
    """What gives back some of its operands or their elements, as CASE and MAX do. Structs keep their fields."""
    parts = [(value(child, scope), effect) for child, effect in operands(node, scope)]
    found = frozenset(origin for operand, effect in parts for origin in through(operand.origins, effect))
    return Value(found, either([operand for operand, effect in parts if effect[0] == "DIRECT"]).fields)


def _cast_fields(node: exp.Cast, scope: Scope) -> Relation | None:
    """``CAST(ROW(x, y) AS ROW(a INT, b INT))`` names its fields by position."""
    if not isinstance(node.this, (exp.Struct, exp.Tuple)):
        return None
    names = [name_of(field, scope) for field in node.to.expressions if isinstance(field, exp.ColumnDef)]
    columns = [(name, value(part, scope)) for name, part in zip(names, node.this.expressions, strict=False)]
    return Relation(columns) if columns else None


def _extract(node: exp.Expr, scope: Scope) -> Value:
    """A part of an array, struct or JSON value."""
    whole, selectors = value(node.this, scope), [child for child in node.iter_expressions() if child is not node.this]
    part = whole.reshaped()
    for key in selectors[0].expressions if selectors and isinstance(selectors[0], exp.JSONPath) else selectors[:1]:
        if key.is_string or isinstance(key, (exp.JSONPathKey, exp.Identifier)):
            part = part.field(key.name)
    return Value(part.origins | origins(selectors, scope, TRANSFORMATION), part.fields)


def _struct(node: exp.Expr, scope: Scope) -> Value:
    fields = Relation(
        keyed=scope.session.grammar.is_a("snowflake", "duckdb")
        and any(isinstance(item, exp.PropertyEQ) for item in node.expressions)
    )
    for at, item in enumerate(node.expressions):
        if isinstance(item, exp.PropertyEQ):
            fields.columns.append((name_of(item.this, scope), value(item.expression, scope)))
        else:
            fields.columns += select_list.selected(item, at, scope)
    keys = origins((item.this for item in node.expressions if isinstance(item, exp.PropertyEQ)), scope, TRANSFORMATION)
    return Value(frozenset(through(fields.whole().origins, TRANSFORMATION) | keys), fields)


def _object(node: exp.Expr, scope: Scope) -> Value:
    """A JSON object. Its values are told apart if the text spells out every key."""
    flat = [
        side for e in node.expressions for side in (e.iter_expressions() if isinstance(e, exp.JSONKeyValue) else [e])
    ]
    keys, parts = flat[::2], flat[1::2]
    if len(keys) != len(parts) or not all(key.is_string for key in keys):
        return Value(_choice(node, scope).origins)
    columns = [(key.name, value(part, scope).reshaped()) for key, part in zip(keys, parts, strict=True)]
    return Relation(columns, keyed=True).whole()


def _subquery(node: exp.Expr, scope: Scope) -> Value:
    relation = scope.consult(queries.query(node, scope))
    columns = relation.listed()
    single = len(columns) == 1 and columns[0][0] != STAR and not node.unnest().args.get("kind")
    return columns[0][1] if single else relation.whole()


def _exists(node: exp.Exists, scope: Scope) -> Value:
    if not isinstance(node.this, exp.Query):  # Spark's test of an array
        return Value(frozenset(origins(node.iter_expressions(), scope, TRANSFORMATION)))
    scope.consult(queries.query(node.this, scope))
    return NOTHING


def _variable(node: exp.Parameter | exp.Placeholder, scope: Scope) -> Value:
    owner = next((outer for outer in scope.outwards() if outer.sources), None)
    if node.name.isdigit() and scope.session.grammar.is_a("snowflake") and owner:
        return _at(owner.visible, f"${node.name}")
    variable = scope.session.variable(f"@{node.name}", f"${node.name}", node.name)
    return variable.value if variable else NOTHING if isinstance(node.this, exp.Parameter) else BOUND


def _call(node: exp.Anonymous, scope: Scope) -> Value:
    """PL/SQL takes an element from a collection with round brackets."""
    if function_name(node) in ("jsonbuildobject", "jsonbbuildobject"):
        return _object(node, scope)
    found = _choice(node, scope)
    if scope.session.grammar.is_a("oracle") and (collection := scope.session.variable(node.name)):
        return collection.value
    return found if function_name(node) in KEEPS_FIELDS else Value(found.origins)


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
    return scope.consult(sources.named(table_name(node), scope).relation).whole()


def _in(node: exp.In, scope: Scope) -> Value:
    """ClickHouse and SQLite take a table's name after IN."""
    field = node.args.get("field")
    if isinstance(field, exp.Column) and scope.session.grammar.is_a("clickhouse", "sqlite"):
        name = [(part.name, bool(part.args.get("quoted"))) for part in field.parts]
        if not any(field.name.lower() in outer.overrides for outer in scope.outwards()):
            relation = scope.consult(sources.named(name, scope).relation)
            return either([value(node.this, scope), relation.whole()]).through(TRANSFORMATION)
    return Value(frozenset(origins(node.iter_expressions(), scope, TRANSFORMATION)))


_READERS: dict[type[exp.Expr], Callable[[Any, Scope], Value]] = {
    exp.Column: _column,
    exp.Anonymous: _call,
    exp.Star: _star,
    exp.Columns: _star,
    exp.Dot: _dot,
    exp.Struct: _struct,
    exp.ArraysZip: _struct,
    exp.JSONObject: _object,
    **dict.fromkeys((exp.Bracket, exp.JSONExtract, exp.JSONExtractScalar, exp.StructExtract), _extract),
    exp.Pseudocolumn: lambda node, scope: NOTHING,
    exp.Exists: _exists,
    exp.In: _in,
    exp.Parameter: _variable,
    exp.Placeholder: _variable,
    exp.PositionalColumn: lambda node, scope: _at(scope.visible, f"${node.name}"),
    exp.Comprehension: _comprehension,
    exp.Lambda: _lambda,
    exp.Table: _table,
}


def _reader(node: exp.Expr) -> Callable[[Any, Scope], Value] | None:
    """How to read a node that is more than the sum of its children."""
    return _READERS.get(type(node)) or (_subquery if isinstance(node, exp.Query) else None)
