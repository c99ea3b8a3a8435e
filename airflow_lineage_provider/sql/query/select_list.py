"""The columns that the items of a select list give, and their names."""

import fnmatch
import re
from collections.abc import Callable

import attrs
from sqlglot import exp

from airflow_lineage_provider.sql.query import expressions, functions
from airflow_lineage_provider.sql.query.scope import Scope
from airflow_lineage_provider.sql.query.spelling import dotted, name_of, output_name
from airflow_lineage_provider.sql.relations import (
    FIELDS,
    STAR,
    TRANSFORMATION,
    WILDCARDS,
    Columns,
    Relation,
    Value,
    unknown,
    without,
)

_PLAIN_REGEX = re.compile(r"(?:[^*+{]|(?<!\))[*+]){,100}")


def selected(node: exp.Expr, at: int, scope: Scope) -> Columns:
    """The columns that one item of a select list gives."""
    if (columns := expanded(node, scope)) is not None:
        return columns
    if isinstance(node, exp.EQ) and scope.session.grammar.is_a("tsql"):  # name = value
        return [(name_of(node.this, scope), expressions.value(node.expression, scope))]
    if isinstance(node, exp.Aliases):
        names, star = [name_of(alias, scope) for alias in node.expressions], expanded(node.this, scope)
        return Relation(star).renamed(names).columns if star else functions.columns(node.this, names, scope)
    spreads = isinstance(node, exp.Inline) or (isinstance(node, exp.Explode) and scope.session.grammar.is_a("duckdb"))
    if spreads and (fields := expressions.value(node.this, scope).fields):
        return list(fields.columns)
    if isinstance(node, exp.Inline):
        return [(STAR, expressions.value(node, scope))]
    if isinstance(node, exp.QueryTransform):
        value, schema = expressions.value(node, scope), node.args.get("schema")
        names = [name_of(column, scope) for column in schema.expressions] if schema else ["key", "value"]
        return [(name, value) for name in names]
    if scope.session.grammar.is_a("duckdb") and (picker := node.find(exp.Columns)) and not picker.args.get("unpack"):
        columns = expanded(picker, scope) or []
        return [(name, expressions.value(node, attrs.evolve(scope, picked=value))) for name, value in columns]
    return [(output_name(node, at, scope), expressions.value(node, scope))]


def expanded(node: exp.Expr, scope: Scope) -> Columns | None:
    """The columns that a star, in any of its forms, stands for."""
    if isinstance(node, exp.Star):
        return _modified(node, scope.visible, scope)
    if isinstance(node, (exp.Like, exp.ILike)) and (columns := expanded(node.this, scope)):  # DuckDB's * LIKE 'a%'
        return _like(columns, node.expression.name, negated=bool(node.args.get("negate")))
    if isinstance(node, exp.Apply) and (columns := expanded(node.this, scope)):
        function = node.expression.name
        return [(n if n in WILDCARDS else f"{function}({n})", v.starless().through(TRANSFORMATION)) for n, v in columns]
    if isinstance(node, exp.Columns):
        return _matching(node.this, scope)
    if isinstance(node, exp.Column) and isinstance(node.this, exp.Star):
        owner = (dotted(node, scope) or [])[:-1]
        source = scope.source(owner)
        if source and not source.table and scope.session.grammar.is_a("bigquery"):  # an unnested element's fields
            element = source.relation.known(owner[-1])
            source = None if element and (element.fields or source.relation.wildcards(FIELDS)) else source
        return _modified(node.this, source.relation if source else _fields(scope.column(owner)), scope)
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Star):
        return _modified(node.expression, _fields(expressions.value(node.this, scope)), scope)
    return None


def _fields(value: Value) -> Relation:
    return value.fields or Relation([(STAR, value.through(TRANSFORMATION))])


def _modified(star: exp.Expr, relation: Relation, scope: Scope) -> Columns:
    """The relation's columns after EXCEPT, REPLACE, RENAME and ILIKE."""
    scope.rows |= relation.stale()
    columns = relation.columns
    for name in _modified_names(star):  # they must exist, though their values go nowhere
        scope.session.need(relation.column(name_of(name, scope)).origins)
    if pattern := star.args.get("ilike"):
        columns = _like(columns, pattern.name)
    if excluded := star.args.get("except_"):
        owned = [expressions.value(column, scope) for column in excluded if column.args.get("table")]
        ambiguous = {name.lower() for name, value in columns if value in owned}  # EXCLUDE (b.id) keeps a.id
        columns = [column for column in columns if column[1] not in owned]
        columns = without(columns, {column.name.lower() for column in excluded} - ambiguous)
    changes = {item.alias.lower(): selected(item, 0, scope)[0] for item in star.args.get("replace") or ()}
    for item in star.args.get("rename") or ():
        old = item.this.name.lower()
        changes[old] = (
            output_name(item, 0, scope),
            changes[old][1] if old in changes else relation.column(name_of(item.this, scope)),
        )
    if not changes:
        return list(columns)
    changed = [(n, v.excluding(changes)) if n in WILDCARDS else changes.get(n.lower(), (n, v)) for n, v in columns]
    unplaced = [column for old, column in changes.items() if not relation.known(old)]
    # Their positions among unknown columns are not known either, so the stars stand on both sides of them.
    return changed + unplaced + [column for column in changed if unplaced and column[0] == STAR]


def _modified_names(star: exp.Expr) -> list[exp.Expr]:
    excluded, replaced, renamed = (star.args.get(key) or [] for key in ("except_", "replace", "rename"))
    names = [*excluded, *(item.args["alias"] for item in replaced), *(item.this for item in renamed)]
    return [name for name in names if not name.args.get("table")]


def _matching(selector: exp.Expr, scope: Scope) -> Columns:
    """The columns that COLUMNS(...) picks."""
    if (columns := expanded(selector, scope)) is not None:
        return columns
    if isinstance(selector, exp.Array):
        return [(name, scope.column([name])) for name in (item.name for item in selector.expressions)]
    # A repeated group, or many repeats, could take exponential time.
    if selector.is_string and _PLAIN_REGEX.fullmatch(selector.name) and len(re.findall("[*+?]", selector.name)) < 5:
        try:
            return _filtered(scope.visible.columns, re.compile(selector.name).search)
        except re.error:
            pass
    return [(STAR, unknown("The columns that COLUMNS picks could not be worked out"))]


def _like(columns: Columns, pattern: str, negated: bool = False) -> Columns:
    wildcards = pattern.lower().translate(str.maketrans("%_", "*?"))
    return _filtered(columns, lambda name: fnmatch.fnmatchcase(name.lower(), wildcards) != negated)


def _filtered(columns: Columns, wanted: Callable[[str], object]) -> Columns:
    return [(name, value) for name, value in columns if name in WILDCARDS or wanted(name)]
