"""The relation that a query gives, in one pass over its tree."""

import functools
import graphlib
from collections.abc import Iterable

from sqlglot import exp

from airflow_lineage_provider.model.composition import Effect
from airflow_lineage_provider.sql.query import expressions, pivots, select_list, sources
from airflow_lineage_provider.sql.query.scope import Scope, Source
from airflow_lineage_provider.sql.query.spelling import column_names, output_name
from airflow_lineage_provider.sql.relations import (
    BOUND,
    FILTER,
    GROUP_BY,
    JOIN,
    NOTHING,
    PROGRAM,
    SORT,
    STAR,
    WILDCARDS,
    Columns,
    GeneratedName,
    Relation,
    Value,
    either,
    grouped,
    through,
    without,
)
from airflow_lineage_provider.sql.text.tokens import Tokens

_LATERAL_ALIASES = ("snowflake", "redshift", "duckdb", "spark", "teradata", "exasol", "")
_IMPLICIT_RECURSION = ("tsql", "oracle", "sqlite", "snowflake", "")
_TIME_WINDOWS = {"window": "window", "time_window": "window", "session_window": "session_window"}
"""In Spark's GROUP BY, each of these functions adds a column."""


def query(node: exp.Expr, outer: Scope) -> Relation:
    if with_ := node.args.get("with_"):
        outer = outer.inner()
        define(with_, outer)
    if isinstance(node, exp.Select):
        return _select(node, outer.inner())
    if isinstance(node, exp.SetOperation):
        return _ordered(node, _set_operation(node, outer), outer)
    if isinstance(node, exp.Subquery) and not (node.args.get("joins") or node.args.get("pivots")):
        return _ordered(node, query(node.this, outer), outer)
    if isinstance(node, exp.Values):
        return _values(node, outer.inner())
    if isinstance(node, exp.Pivot):
        return pivots.pivoted(node, query(node.this, outer), outer)
    scope = outer.inner()  # a table or a join in brackets
    sources.add(node, scope)
    return Relation(scope.visible.columns, scope.all_rows())


def parsed(scope: Scope, *pieces: str | Tokens) -> Relation:
    """The relation of the query that these keywords and tokens make up."""
    relation = query(tree := scope.session.grammar.parse(*pieces), scope)
    for node in tree.dfs():  # without its cycles, the tree is freed at once rather than by the collector
        node.parent = None
    return relation


def values(rows: Tokens, scope: Scope) -> Relation:
    """The rows that follow VALUES in an INSERT. Their columns have no names."""
    if rows.starts("( )"):
        return Relation()
    return parsed(scope, "SELECT * FROM (VALUES", rows, ") AS v")


def define(with_: exp.Expr, scope: Scope) -> None:
    """Work out each CTE once, so that the time does not depend on how often it is used."""
    recursive = with_.args.get("recursive") or scope.session.grammar.is_a(*_IMPLICIT_RECURSION)
    any_order = with_.args.get("recursive") or scope.session.grammar.is_a("sqlite")
    for cte in _used_first(with_.expressions) if any_order else with_.expressions:
        name = scope.cte_key(cte.alias, cte.args["alias"].this.quoted)
        body, names = cte.this, column_names(cte, scope)
        if cte.args.get("scalar"):
            scope.scalars[name] = body
            continue
        union = body.unnest()
        if recursive and isinstance(union, exp.SetOperation) and name.lower() in _mentioned(union.expression):
            _recurse(name, union, names, scope)
        else:
            scope.ctes[name] = query(body, scope).renamed(names)
        scope.session.unused_ctes.add(scope.ctes[name])


def restrict(node: exp.Expr, result: Relation, scope: Scope) -> None:
    """Add the clauses that choose, group and order rows."""
    args, grammar = node.args, scope.session.grammar
    aliases = {name.lower(): value for name, value in reversed(result.columns)}
    if grammar.is_a("sqlite", *_LATERAL_ALIASES):
        scope.aliases = aliases
    scope.rows |= expressions.origins([args.get("where"), args.get("prewhere")], scope, FILTER)
    scope.rows |= expressions.origins([args.get("connect")], scope, JOIN)
    scope.aliases, scope.selecting = aliases, False
    scope.rows |= expressions.origins(map(args.get, ("having", "qualify", "limit", "offset")), scope, FILTER)
    if group := args.get("group"):
        _keys(group.iter_expressions(), result, scope, GROUP_BY)
        if group.args.get("all"):
            plain = (value for _, value in result.listed() if all(o[2][1] != "AGGREGATION" for o in value.origins))
            scope.rows |= through((origin for value in plain for origin in value.starless().origins), GROUP_BY)
    if distinct := args.get("distinct") if isinstance(node, exp.Select) else None:
        if on := distinct.args.get("on"):
            _keys(on.expressions or [on], result, scope, GROUP_BY)
        else:
            scope.rows |= grouped(result.columns)
    for clause in filter(None, map(args.get, ("order", "sort", "cluster", "distribute"))):
        _keys(clause.expressions, result, scope, SORT)


def _select(node: exp.Select, scope: Scope) -> Relation:
    grammar = scope.session.grammar
    if grammar.is_a("clickhouse"):
        named = {name: body for outer in reversed([*scope.outwards()]) for name, body in outer.scalars.items()}
        named |= {item.alias.lower(): item for item in _own_nodes(node) if _is_global(item)}
        scope.overrides = {name: functools.partial(expressions.value, body, scope) for name, body in named.items()}
    scope.hierarchical = bool(node.args.get("connect"))
    sources.add_all(node, scope)
    if len(list(scope.visible.wildcards(STAR))) > 1:
        _note_qualified(node, scope)
    for key in node.args["group"].expressions if node.args.get("group") else ():
        if isinstance(key, exp.Anonymous) and (added := _TIME_WINDOWS.get(key.name.lower())):
            scope.add(Source(Relation([(added, expressions.value(key, scope))])), [])
    scope.windows = {window.name.lower(): window for window in node.args.get("windows") or ()}
    for window in scope.windows.values():  # its columns must exist even if no function uses it
        expressions.value(window, scope)
    result = Relation()
    for at, item in enumerate(node.expressions):
        if scope.overrides and isinstance(item, exp.Alias) and item.alias.lower() in scope.overrides:
            columns = [(output_name(item, at, scope), scope.column([item.alias]))]
        else:
            columns = select_list.selected(item, at, scope)
        result.columns += columns
        if columns and isinstance(item, exp.Alias) and grammar.is_a(*_LATERAL_ALIASES):
            scope.aliases[item.alias.lower()] = columns[0][1]
    if excluded := node.args.get("exclude"):
        result = Relation(without(result.columns, {column.name.lower() for column in excluded}))
    if any(map(result.wildcards, WILDCARDS)):
        result = Relation(_without_repeated_wildcards(result.columns))
    if node.args.get("kind") == "VALUE" and (row := result.columns[0][1]).fields:  # a struct's fields become columns
        result = Relation([*row.fields.columns])
    restrict(node, result, scope)
    result.rows = scope.all_rows()
    return result


def _own_nodes(select: exp.Select) -> Iterable[exp.Expr]:
    return select.walk(prune=lambda inner: inner is not select and isinstance(inner, exp.Query))


def _is_global(node: exp.Expr) -> bool:
    """ClickHouse lets any part of any expression have an alias. ARRAY JOIN's names an element instead."""
    return isinstance(node, exp.Alias) and not isinstance(node.parent, exp.Join)


def _note_qualified(select: exp.Select, scope: Scope) -> None:
    """``a.x`` anywhere in a query shows whose column a bare ``x`` is."""
    for node in _own_nodes(select):
        if isinstance(node, exp.Column) and (source := scope.own([node.table])) and not node.db:
            source.relation.find(node.name)


def _without_repeated_wildcards(columns: Columns) -> Columns:
    """Self-joins would otherwise double the unlisted columns at each step."""
    wildcards = [(column, at) for at, column in enumerate(columns) if column[0] in WILDCARDS]
    first_and_last = {*dict(reversed(wildcards)).values(), *dict(wildcards).values()}
    return [column for at, column in enumerate(columns) if column[0] not in WILDCARDS or at in first_and_last]


def _keys(keys: Iterable[exp.Expr], result: Relation, scope: Scope, effect: Effect) -> None:
    """A key may be a position in the select list. In ORDER BY, a name from that list hides a column."""
    columns = result.listed()
    for key in keys:
        key = key.this if isinstance(key, exp.Ordered) else key
        named = effect == SORT and isinstance(key, exp.Column) and not key.table and result.known(key.name)
        if key.is_int:
            at = int(key.name or 0)
            star = next((value for name, value in columns[:at] if name == STAR), None)
            named = star.starless() if star else columns[at - 1][1] if 0 < at <= len(columns) else None
        scope.rows |= through(named.origins, effect) if named else expressions.origins([key], scope, effect)


def _ordered(node: exp.Expr, result: Relation, outer: Scope) -> Relation:
    """Apply the clauses that follow a set operation or a query in brackets."""
    if not any(map(node.args.get, ("order", "where", "limit"))):
        return result
    scope = outer.inner()
    scope.add(Source(result), [])
    restrict(node, result, scope)
    return Relation(result.columns, scope.all_rows())


def _set_operation(node: exp.Expr, scope: Scope) -> Relation:
    """Without recursion, since a chain of UNIONs is as deep as it is long."""
    operations = [node]
    while isinstance(node := node.this, exp.SetOperation) and not node.args.get("with_"):
        operations.append(node)
    first = query(node, scope)
    names = [name for name, _ in first.listed()]
    branches = [[value] for _, value in first.listed()]
    rows, subtracting, stars = set(first.rows), False, _stars(first)
    for operation in reversed(operations):
        branch = query(operation.expression, scope)
        rows |= branch.rows
        # INTERSECT binds tighter than EXCEPT, though sqlglot reads them from left to right.
        subtracting = isinstance(operation, exp.Except) or (subtracting and isinstance(operation, exp.Intersect))
        if subtracting:
            rows |= through(branch.whole().origins, FILTER)
            continue
        if operation.args.get("by_name"):
            new = [name for name, _ in branch.listed() if name.lower() not in map(str.lower, names)]
            branches += [[first.possible(name, STAR) or NOTHING] for name in new]
            names += new
            unlisted = either(list(branch.wildcards(STAR)))
            matched = [unlisted if n == STAR else branch.known(n) or branch.possible(n, STAR) or NOTHING for n in names]
        else:
            scope.session.need(branch.origins())  # to lose a column would put the branches out of step
            # The same stars in the same places need no assumption.
            aligned = _stars(branch) == stars and len(names) == len(stars)
            matched = [value for _, value in branch.listed()] if aligned else branch.by_position(names)
        for column, value in zip(branches, matched, strict=True):
            column.append(value)
    if not all(operation.args.get("by_name") for operation in operations):
        scope.session.need(first.origins())
    result = Relation([(name, either(column)) for name, column in zip(names, branches, strict=True)], rows)
    if any(operation.args.get("distinct") for operation in operations):
        rows |= grouped(result.columns)
    return result


def _stars(relation: Relation) -> list[Value | None]:
    return [value if name == STAR else None for name, value in relation.listed()]


def _values(node: exp.Values, scope: Scope) -> Relation:
    grammar = scope.session.grammar
    columns: dict[int, list[Value]] = {}
    for row in node.expressions:
        for at, cell in enumerate(row.expressions if isinstance(row, (exp.Tuple, exp.Struct)) else [row]):
            columns.setdefault(at, []).append(expressions.value(cell, scope))
    prefix, first = ("col", 1) if grammar.is_a("hive") else ("col", 0) if grammar.is_a("duckdb") else ("column", 1)
    named: Columns = [
        (GeneratedName(scope.session.column_name(f"{prefix}{at + first}")), either(cells))
        for at, cells in columns.items()
    ]
    bound = any(origin[0] is PROGRAM for _, value in named for origin in value.origins)
    return Relation(named, scope.rows | BOUND.origins if bound else scope.rows)


def _mentioned(node: exp.Expr) -> set[str]:
    return {table.name.lower() for table in node.find_all(exp.Table) if not table.db}


def _used_first(ctes: list[exp.CTE]) -> list[exp.CTE]:
    """Under RECURSIVE, a CTE may use a later one."""
    named = {cte.alias.lower(): cte for cte in ctes}
    needs = {name: (_mentioned(cte) & named.keys()) - {name} for name, cte in named.items()}
    try:
        return [named[name] for name in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError:
        return ctes


def _recurse(name: str, body: exp.Expr, names: list[str], scope: Scope) -> None:
    """Start from the first branch, and go round until no column gains an origin."""
    anchor = body
    while isinstance(anchor, exp.SetOperation):
        anchor = anchor.this
    relation, before = query(anchor, scope).renamed(names), None
    while (now := [value.origins for _, value in relation.columns]) != before:
        scope.session.spend(len(now))
        scope.ctes[name], before = relation, now
        relation = query(body, scope).renamed(names)
    scope.ctes[name] = relation
