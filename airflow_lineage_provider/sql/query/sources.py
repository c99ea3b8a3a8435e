"""The items of a FROM clause, and the joins between them."""

import functools

from sqlglot import exp

from airflow_lineage_provider.sql.query import expressions, functions, pivots, queries, select_list
from airflow_lineage_provider.sql.query.scope import Scope, Source
from airflow_lineage_provider.sql.query.spelling import column_names, name_of, table_name
from airflow_lineage_provider.sql.relations import (
    JOIN,
    STAR,
    TRANSFORMATION,
    WILDCARDS,
    Relation,
    Table,
    doubt,
    either,
    through,
    without,
)
from airflow_lineage_provider.sql.text.tokens import Name

_FORMATS = frozenset({"delta", "parquet", "csv", "json", "orc", "avro", "text", "binaryfile", "iceberg", "hudi"})
_EXTENSIONS = (".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".gz", ".zst", ".xlsx")
_NO_TABLE = (["dual"], ["sys", "dual"], ["sysibm", "sysdummy1"], ["system", "one"])


def add_all(select: exp.Expr, scope: Scope) -> None:
    if from_ := select.args.get("from_"):
        add(from_.this, scope)
    _attach(select, 0, scope)


def add(node: exp.Expr, scope: Scope) -> None:
    """Add one item, with whatever is joined to it."""
    start = len(scope.visible.columns)
    node = node.this if isinstance(node, exp.Final) else node
    nested = isinstance(node, exp.Subquery) and not isinstance(node.this, (exp.Select, exp.SetOperation))
    if nested and not node.alias and not node.args.get("pivots") and not isinstance(node.this, exp.Pivot):
        add(node.this, scope)
    else:
        source, name = _item(node, scope)
        for pivot in node.args.get("pivots") or ():
            source = Source(pivots.pivoted(pivot, source.relation, scope, name))
            name = [pivot.alias] if pivot.alias else name
        scope.add(source, name)
    _attach(node, start, scope)


def named(name: Name, scope: Scope) -> Source:
    """A CTE, table or file."""
    if len(name) == 1 and (cte := scope.cte(scope.cte_key(*name[0]))):
        scope.session.unused_ctes.discard(cte)
        return Source(cte)
    if name == [("@1", False)] and (piped := scope.session.previous_result()):  # Snowflake's $1
        return Source(piped)
    if [text.lower() for text, _ in name] in _NO_TABLE:
        return Source(Relation())
    found = dataset(name, scope)
    relation = found.relation()
    scope.session.need(relation.rows)  # so that a table of which no column is read is known as such
    return Source(relation, found)


def dataset(name: Name, scope: Scope) -> Table:
    return file(name, scope) or scope.session.table(name)


def file(name: Name, scope: Scope) -> Table | None:
    """The file or stage that stands where a table's name would."""
    session, (last, quoted) = scope.session, name[-1]
    if len(name) == 2 and name[0][0].lower() in _FORMATS and quoted and ("/" in last or "." in last):
        return session.file(last)
    if len(name) == 1 and quoted and session.grammar.is_a("duckdb", "") and ("/" in last or last.endswith(_EXTENSIONS)):
        return session.file(last)
    if last.startswith("@") and session.grammar.is_a("snowflake"):
        return session.stage(last)
    return None


def _item(node: exp.Expr, scope: Scope) -> tuple[Source, list[str]]:
    """The source, and the name that it goes by."""
    inner = node.this if isinstance(node, (exp.Table, exp.Lateral)) else node
    alias, names = ([node.alias], column_names(node, scope)) if node.args.get("alias") else ([], [])
    if isinstance(node, exp.Table) and (
        type(inner) is exp.Identifier or (inner and not inner.find(exp.Func, exp.Query))
    ):
        name = table_name(node)
        parts = [text for text, _ in name]
        if len(parts) > 1 and scope.session.grammar.is_a("bigquery", "redshift") and scope.source(parts[:1]):
            # FROM orders o, o.items
            return Source(functions.elements(scope.column(parts), node.alias or parts[-1], scope)), alias or parts[-1:]
        source = named(name, scope)
        full = source.table.name.name.split(".")[: -len(parts)] + parts if source.table else parts
        return Source(source.relation.renamed(names), source.table), alias or full
    if isinstance(node, exp.MatchRecognize):
        return Source(pivots.recognized(node, queries.query(node.this, scope), scope)), alias
    if isinstance(inner, (exp.Query, exp.Values)):
        sees_left = inner is not node or isinstance(inner, exp.Values)
        body = inner.this if isinstance(inner, exp.Subquery) else inner
        relation = queries.query(body, scope if sees_left else scope.parent or scope)
        return Source(relation.renamed(names or column_names(inner, scope))), alias or [inner.alias]
    return functions.source(node, scope)


def _attach(node: exp.Expr, start: int, scope: Scope) -> None:
    """Add the joins and lateral views of an item whose columns begin at ``start``."""
    for lateral in node.args.get("laterals") or ():
        add(lateral, scope)
    previous = None
    for join in node.args.get("joins") or ():
        same_keys, previous = join.args.get("using") == previous, join.args.get("using")
        if join.kind == "ARRAY":
            _array_join([join.this, *join.expressions], scope)
            continue
        middle = len(scope.visible.columns)
        add(join.this, scope)
        scope.rows |= expressions.origins([join.args.get("on"), join.args.get("match_condition")], scope, JOIN)
        if join.args.get("using") or join.method == "NATURAL":
            _merge(join, start, middle, scope, same_keys)
        elif join.kind in ("SEMI", "ANTI") and not scope.session.grammar.is_a("clickhouse"):
            scope.visible = Relation(scope.visible.columns[:middle])
        for pivot in join.args.get("pivots") or ():
            relation = pivots.pivoted(pivot, scope.visible, scope)
            scope.visible = Relation()
            scope.add(Source(relation), [pivot.alias])
    if isinstance(node, exp.Select) and (match := node.args.get("match")):
        relation, scope.visible = pivots.recognized(match, scope.visible, scope), Relation()
        scope.add(Source(relation), [match.alias])


def _merge(join: exp.Join, start: int, middle: int, scope: Scope, same_keys: bool) -> None:
    """USING and NATURAL make one column of each pair that they compare."""
    columns = scope.visible.columns
    names = [name_of(key, scope) for key in join.args.get("using") or ()]
    # If the join before put the same keys first, the rest need no second look, which keeps a long chain quick.
    settled = same_keys and names and names == [name for name, _ in columns[start : start + len(names)]]
    end = start + len(names) if settled else middle
    left, right = Relation(columns[start:end]), Relation(columns[middle:])
    if not names:
        names = [name for name, _ in left.columns if name not in WILDCARDS and right.known(name)]
        scope.rows |= left.stale() | right.stale()
        if left.wildcards(STAR) or right.wildcards(STAR):
            scope.rows.add(doubt("The columns that a NATURAL JOIN compares are not known"))
    merged = {}
    for name in names:
        pair = [left.column(name), right.column(name)]
        scope.rows |= through(pair[0].origins | pair[1].origins, JOIN)
        full = either(pair).through(TRANSFORMATION)
        merged[name.lower()] = name, full if join.side == "FULL" else pair[join.side == "RIGHT"]
    others = [] if join.kind in ("SEMI", "ANTI") else without(right.columns, set(merged))
    if scope.session.grammar.is_a("duckdb", "sqlite", "clickhouse") and all(map(left.known, names)):
        kept = [merged.get(name.lower(), (name, value)) for name, value in left.columns]  # they stay where they were
    else:
        kept = [*merged.values(), *without(left.columns, set(merged))]
    scope.visible = Relation(columns[:start] + kept + columns[end:middle] + others)


def _array_join(arrays: list[exp.Expr], scope: Scope) -> None:
    """ClickHouse's way to unnest. Without an alias, the element takes its array's name."""
    for array in arrays:
        name, element = select_list.selected(array, 0, scope)[0]
        scope.overrides[name.lower()] = functools.partial(element.through, TRANSFORMATION)
