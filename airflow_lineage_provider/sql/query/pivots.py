"""Operators that reshape a table: PIVOT, UNPIVOT and MATCH_RECOGNIZE."""

import itertools
from collections.abc import Iterable, Sequence

from sqlglot import exp

from airflow_lineage_provider.sql.query import expressions, select_list
from airflow_lineage_provider.sql.query.scope import Scope, Source
from airflow_lineage_provider.sql.query.spelling import column_names, name_of
from airflow_lineage_provider.sql.relations import (
    CONDITIONAL,
    FILTER,
    GROUP_BY,
    MAX_COLUMNS,
    NOTHING,
    SORT,
    STAR,
    UNLISTED,
    Columns,
    Relation,
    Value,
    either,
    grouped,
    through,
    without,
)


def pivoted(node: exp.Expr, relation: Relation, outer: Scope, name: Sequence[str] = ()) -> Relation:
    scope = Scope(outer.session, outer.parent)
    scope.add(Source(relation), name)
    columns = _unpivot(node, scope) if node.args.get("unpivot") else _pivot(node, scope)
    return Relation(columns, scope.all_rows() | relation.stale()).renamed(column_names(node, scope))


def recognized(node: exp.Expr, relation: Relation, outer: Scope) -> Relation:
    scope, source = outer.inner(), Source(relation)
    scope.add(source, [])
    definitions = node.args.get("define") or []
    for variable in (*(definition.alias for definition in definitions), *(c.table for c in node.find_all(exp.Column))):
        scope.qualify(source, [variable])
    keys = [column for key in node.args.get("partition_by") or () for column in select_list.selected(key, 0, scope)]
    measures = [select_list.selected(measure.this, 0, scope)[0] for measure in node.args.get("measures") or ()]
    scope.rows |= through(Relation(keys).whole().origins, GROUP_BY)
    scope.rows |= expressions.origins([node.args.get("order")], scope, SORT)
    scope.rows |= expressions.origins(definitions, scope, FILTER)
    every_row = node.text("rows").upper().startswith("ALL")
    return Relation((relation.columns if every_row else keys) + measures, scope.all_rows())


def _pivot(node: exp.Expr, scope: Scope) -> Columns:
    statement = node.this is not None  # DuckDB's PIVOT t ON ... USING ...
    fields = node.expressions if statement else node.args["fields"]
    aggregates = (node.args.get("using") or [exp.Count(this=exp.Star())]) if statement else node.expressions
    keys = [field.this if isinstance(field, exp.In) else field for field in fields]
    choosing = Value(frozenset(expressions.origins(keys, scope, CONDITIONAL)))
    values = [either([expressions.value(aggregate, scope), choosing]) for aggregate in aggregates]
    if group := node.args.get("group"):
        kept = [column for key in group.expressions for column in select_list.selected(key, 0, scope)]
    else:
        kept = without(scope.visible.columns, _mentioned([*keys, *aggregates]))
    scope.rows |= grouped(kept)
    choices = [field.expressions if isinstance(field, exp.In) else [] for field in fields]
    if not all(choices) or any(isinstance(choice[0], (exp.PivotAny, exp.Query)) for choice in choices):
        scope.rows |= expressions.origins((field.args.get("query") for field in fields), scope, FILTER)
        scope.rows |= expressions.origins((choice[0] for choice in choices if choice), scope, FILTER)
        return [*kept, (STAR, either(values).doubted("The columns of a PIVOT depend on the data"))]
    return kept + [
        (_heading(combination, aggregate, len(aggregates), scope), value)
        for combination in itertools.islice(itertools.product(*choices), MAX_COLUMNS)
        for aggregate, value in zip(aggregates, values, strict=True)
    ]


def _heading(combination: Sequence[exp.Expr], aggregate: exp.Expr, aggregates: int, scope: Scope) -> str:
    """The name of a pivoted column, by each dialect's rule."""
    grammar, labels = scope.session.grammar, []
    for choice in combination:
        if isinstance(choice, exp.Alias):
            labels.append(name_of(choice.args["alias"], scope))
        elif choice.is_string and grammar.is_a("snowflake", "oracle"):
            labels.append(f"'{choice.name}'")
        else:
            labels += [name_of(part, scope) for part in choice.expressions or [choice]]
    if aggregate.alias and (aggregates > 1 or not grammar.is_a("spark")):
        alias = name_of(aggregate.args["alias"], scope)
        labels = [alias, *labels] if grammar.is_a("bigquery") else [*labels, alias]
    elif aggregates > 1:
        labels.append(aggregate.sql(grammar.dialect, comments=False).lower())
    name = "_".join(labels)
    return f"_{name}" if grammar.is_a("bigquery") and name[:1].isdigit() else name


def _unpivot(node: exp.Expr, scope: Scope) -> Columns:
    if node.this is not None:  # DuckDB's UNPIVOT t ON ... INTO NAME ... VALUE ...
        into = node.args.get("into")
        label, targets = (into.this, into.expressions) if into else (exp.column("name"), [exp.column("value")])
        groups = node.expressions
    else:
        (field,) = node.args["fields"]
        label, targets, groups = field.this, _members(node.expressions[0]), field.expressions
    rows = [
        [c for member in _members(group) for c in select_list.selected(member, 0, scope) if c[0] != UNLISTED]
        for group in groups
    ]
    cells = [cell for row in rows for cell in row]
    values = [
        (name_of(target, scope), either([value.starless() for _, value in cells[at :: len(targets)]]))
        for at, target in enumerate(targets)
    ]
    labels = [(name_of(member, scope), NOTHING) for member in _members(label)]
    kept = without(scope.visible.columns, {name.lower() for name, _ in cells})
    values_first = scope.session.grammar.is_a("bigquery", "tsql")
    return kept + (values + labels if values_first else labels + values)


def _members(node: exp.Expr) -> list[exp.Expr]:
    node = node.unalias().unnest()
    return node.expressions if isinstance(node, exp.Tuple) else [node]


def _mentioned(nodes: Iterable[exp.Expr]) -> set[str]:
    return {column.name.lower() for node in nodes for column in node.find_all(exp.Column)}
