"""Functions in a FROM clause: those that unnest, those that read files, and the rest."""

import re

from sqlglot import exp

from airflow_lineage_provider.sql import constants
from airflow_lineage_provider.sql.query import expressions, queries
from airflow_lineage_provider.sql.query.effects import function_name
from airflow_lineage_provider.sql.query.scope import Scope, Source
from airflow_lineage_provider.sql.query.spelling import column_names, dotted, name_of
from airflow_lineage_provider.sql.relations import (
    FIELDS,
    STAR,
    TRANSFORMATION,
    Columns,
    Relation,
    Table,
    Value,
    either,
    united,
)

READS_FILES = re.compile(
    r"read(csv|json|ndjson|parquet|files|text|blob|xlsx|avro).*|(parquet|delta|iceberg)scan|cloudfiles"
    r"|s3|gcs|hdfs|file|url|deltalake|iceberg|hudi|stread"
)
_READS_TABLE = frozenset({"tablechanges", "querytable", "stream"})
_READS_CLUSTER = frozenset({"cluster", "clusterallreplicas"})
_PASSES_ROWS_ON = frozenset({"tumble", "hop", "session", "gapfill", "view", "appends", "changes", "excludecolumns"})
# These make rows from their arguments alone. Any other function may read tables that the text does not show.
_SELF_CONTAINED = re.compile(
    r".*(explode|unnest|flatten|split|json|xml|generat|series|regexp|totable|inline|stack|range|numbers|sequence).*"
    r"|values|each|nodes|method|zeros|parseurltuple|tumble|hop|session|gapfill|predict|table"
)
_COLUMNS = {
    "flatten": ("seq", "key", "path", "index", "value", "this"),
    "splittotable": ("seq", "index", "value"),
    "strtoksplittotable": ("seq", "index", "value"),
    "stringsplit": ("value",),
    "openjson": ("key", "value", "type"),
    "explode": ("col", "key", "value"),
    "posexplode": ("pos", "col"),
    "numbers": ("number",),
    **dict.fromkeys(("jsoneach", "jsonbeach", "jsoneachtext", "jsonbeachtext", "jsontree"), ("key", "value")),
    **{f"json{b}arrayelements{text}": ("value",) for b in ("", "b") for text in ("", "text")},
}


def source(node: exp.Expr, scope: Scope) -> tuple[Source, list[str]]:
    """What a function gives, and the name that it goes by."""
    index = None
    if isinstance(node, exp.Pivot):  # Redshift's UNPIVOT of an object
        node = node.this
    if isinstance(node, exp.AtIndex):
        node, index = node.this, node.expression
    call, names = _call(node), column_names(node, scope)
    kind = function_name(call)
    if isinstance(call, exp.Explode) and scope.session.grammar.is_a("snowflake"):
        kind = "flatten"
    alias = node.alias or call.alias
    if tables := _datasets(call, kind, scope):
        return Source(united(tables).renamed([] if kind == "extern" else names)), [alias]
    if isinstance(call, exp.Unnest):
        relation = _unnest(call, alias, names or column_names(call, scope), scope)
        return Source(relation), [alias or next(iter(names), "")]
    if isinstance(call, (exp.Column, exp.Dot)) and dotted(call, scope):
        relation = elements(expressions.value(call, scope), alias, scope)
    else:
        relation = _result(call, kind, alias, names, scope)
    if index:
        relation.columns.append((name_of(index, scope), relation.whole().through(TRANSFORMATION)))
    return Source(relation), [alias or (call.name if isinstance(call, exp.Anonymous) else kind)]


def elements(array: Value, name: str, scope: Scope) -> Relation:
    """The rows of an unnested array. Each is a value under the given name, and shows its fields as columns."""
    element = array.reshaped()
    if array.fields and not array.fields.keyed:
        fields = array.fields.columns
        return Relation([(name, element), *fields] if name else [*fields, (FIELDS, element)])
    if not name:
        return Relation([(STAR, element)])
    return Relation([(scope.session.column_name(name), element), (FIELDS, element)])


def columns(call: exp.Expr, names: list[str], scope: Scope) -> Columns:
    """What one of Hive's generators gives, under the names that follow it."""
    if function_name(call) == "stack":
        cells = [expressions.value(cell, scope) for cell in call.iter_expressions()][1:]
        return [(name, either(cells[at :: len(names)])) for at, name in enumerate(names)]
    if isinstance(call, exp.Explode) and len(sides := _sides(call.this, scope)) == len(names) == 2:
        return [(name, side.reshaped()) for name, side in zip(names, sides, strict=True)]
    value = expressions.value(call, scope)
    if value.fields and isinstance(call, exp.Inline):
        return value.fields.renamed(names).columns
    return [(name, value.reshaped()) for name in names]


def _sides(node: exp.Expr, scope: Scope) -> list[Value]:
    """An array to unnest, or else the keys and the values of a map that the text spells out."""
    spelt = isinstance(node, (exp.Map, exp.VarMap)) and node.args.get("values")
    return [expressions.value(side, scope) for side in ((node.args["keys"], spelt) if spelt else (node,))]


def _call(node: exp.Expr) -> exp.Expr:
    """The call itself, without LATERAL, TABLE(...) or an alias around it."""
    while True:
        if isinstance(node, (exp.Lateral, exp.Table, exp.TableFromRows, exp.Alias, exp.Window)) and node.this:
            node = node.this
        elif isinstance(node, exp.Anonymous) and node.name.upper() == "TABLE" and len(node.expressions) == 1:
            node = node.expressions[0]
        else:
            return node


def _datasets(call: exp.Expr, kind: str, scope: Scope) -> list[Table]:
    """The files or tables that a function reads by name."""
    session, first = scope.session, next(call.iter_expressions(), None)
    if first is None:
        return []
    if READS_FILES.fullmatch(kind):
        locations = first.expressions if isinstance(first, exp.Array) else [first]
        return [session.file(constants.text(location, session)) for location in locations]
    if kind in _READS_TABLE or kind in _READS_CLUSTER:
        parts = call.expressions[1:3] if kind in _READS_CLUSTER else [first]
        name = ".".join(p.sql() if isinstance(p, (exp.Column, exp.Dot)) else constants.text(p, session) for p in parts)
        return [session.table(session.grammar.tokens(name).name())]
    if kind == "extern":  # Druid's input source is a JSON text
        found = re.findall(r'"(\w+://[^"]+)"', constants.text(first, session))
        return [session.file(location) for location in found or [""]]
    return []


def _unnest(call: exp.Unnest, alias: str, names: list[str], scope: Scope) -> Relation:
    arrays = [side for array in call.expressions for side in _sides(array, scope)]
    if len(arrays) == 1 and (not names or (len(names) == 1 and not alias)):
        relation = elements(arrays[0], next(iter(names), alias), scope)
    elif len(arrays) == 1 and arrays[0].fields and len(names) > 1:
        relation = arrays[0].fields.renamed(names)
    else:
        paired = arrays if len(arrays) == len(names) else [either(arrays)] * len(names)
        values = [array.reshaped() for array in paired]
        relation = Relation(list(zip(names, values, strict=True)) or [(STAR, either(arrays).through(TRANSFORMATION))])
    if offset := call.args.get("offset"):
        name = name_of(offset, scope) if isinstance(offset, exp.Expr) else "ordinality"
        return Relation([*relation.columns, (name, either(arrays).through(TRANSFORMATION))])
    return relation


def _result(call: exp.Expr, kind: str, alias: str, names: list[str], scope: Scope) -> Relation:
    """Each column of a function's result may depend on any of its arguments."""
    session = scope.session
    if kind in _PASSES_ROWS_ON and (passed := call.find(exp.Query)):
        relation = queries.query(passed, scope)
        return Relation(list(relation.columns), relation.rows)
    if kind == "predict" and (features := call.args.get("expression")):  # its input's columns, and the predictions
        relation = queries.query(features, scope)
        return Relation([*relation.columns, (STAR, relation.whole().through(TRANSFORMATION))], relation.rows)
    latest = kind == "resultscan" and call.sql().upper().endswith(("LAST_QUERY_ID())", "LAST_QUERY_ID(-1))"))
    if latest and (previous := session.previous_result()):
        return previous.copied().renamed(names)
    if names and kind in ("stack", "inline", "explode", "explodeouter"):
        return Relation(columns(call, names, scope))
    if isinstance(call, exp.Table):  # ROWS FROM (...)
        parts = [expressions.value(_call(inner), scope) for inner in call.args.get("rows_from") or ()]
        value = either(parts)
        if len(names) - bool(call.args.get("ordinality")) == len(parts):
            return Relation([(name, part.reshaped()) for name, part in zip(names, [*parts, value], strict=False)])
    else:
        value = expressions.value(call, scope)
    value = value.reshaped()
    named = call.expression if isinstance(call, exp.Dot) else call
    if isinstance(named, exp.Anonymous) and not _SELF_CONTAINED.fullmatch(function_name(named)):
        session.problem(f"What the table function {named.name} reads is not known")
    defined = call.find_all(exp.ColumnDef, exp.JSONColumnDef, exp.OpenJSONColumnDef)
    names = names or [name_of(column.this, scope) for column in defined if column.this]
    if names:
        return Relation([(name, value) for name in names])
    if kind in _COLUMNS:
        known = [(session.column_name(name), value) for name in _COLUMNS[kind]]
        own = [(session.column_name(alias), value)] if alias and session.grammar.is_a("postgres") else []
        return Relation([*known, *own, (FIELDS, value)])
    if kind == "generator":
        return Relation()
    if _SELF_CONTAINED.fullmatch(kind) and "record" not in kind:
        return elements(value, alias or call.sql(session.grammar.dialect).partition("(")[0], scope)
    return Relation([(STAR, value)])
