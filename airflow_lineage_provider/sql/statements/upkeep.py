"""Indexes, constraints, comments and the like move no data, yet fail without the columns that they name."""

from airflow_lineage_provider.sql.query import expressions
from airflow_lineage_provider.sql.query.scope import Scope, Source
from airflow_lineage_provider.sql.relations import IDENTITY, STAR, Table
from airflow_lineage_provider.sql.text.cursor import Cursor
from airflow_lineage_provider.sql.text.tokens import EMPTY, Tokens, Unreadable


def index(tokens: Tokens, scope: Scope) -> None:
    cursor = Cursor(tokens.after("ON"))
    cursor.take("ONLY|TABLE")
    name = cursor.take("name")
    cursor.take("USING word")
    keys, rest = cursor.take("()").inside(), cursor.rest()
    condition = rest.after("WHERE").cut("WITH|ON")[0]
    _need_of(name, [*keys.split(), *rest.after("INCLUDE").inside().split()], scope, condition)


def comment(tokens: Tokens, scope: Scope) -> None:
    name = Cursor(tokens.after("COLUMN")).take("name")
    _need_of(name[:-2], [name[-1:]], scope)


def analyse(tokens: Tokens, scope: Scope) -> None:
    cursor = Cursor(tokens, 1)
    cursor.skip("FULL|FREEZE|VERBOSE|ANALYZE|ANALYSE|TABLE", "()")
    for item in cursor.rest().cut("COMPUTE")[0].split():
        cursor = Cursor(item)
        _need_of(cursor.take("name"), (cursor.take("()").inside() or tokens.after("FOR COLUMNS")).split(), scope)


def optimize(tokens: Tokens, scope: Scope) -> None:
    _need_of(Cursor(tokens, 1).take("name"), tokens.after("ZORDER BY").inside().split(), scope)


def grant(tokens: Tokens, scope: Scope) -> None:
    privileges, subject = tokens.cut("ON")
    lists = [item.cut("(")[1].inside() for item in privileges.split()]
    name = Cursor(subject, subject.match("ON TABLE?") or 0).take("name")
    _need_of(name, [column for found in lists for column in found.split()], scope)


def need(table: Table, keys: list[Tokens], scope: Scope, condition: Tokens = EMPTY) -> None:
    """Each key is a column or a bracketed expression, perhaps with an order after it."""
    if table.created:  # it has the columns that the script gave it
        return
    session, scope = scope.session, scope.inner()
    scope.add(Source(table.relation(), table), [])
    computed = [condition] if condition else []
    for key in keys:
        if key.starts("word") and (key.starts("word ( 0 )") or not key.starts("name (")):  # MySQL indexes a prefix
            session.need(table.relation().column(session.column_name(*key[:1].name()[0])).origins)
        else:
            computed.append(key[: key.match("name? ()")])
    try:
        for expression in computed:
            expressions.value(session.grammar.expression(expression), scope)
    except Unreadable:
        session.need({(table, STAR, IDENTITY)})


def _need_of(name: Tokens, keys: list[Tokens], scope: Scope, condition: Tokens = EMPTY) -> None:
    if name and keys:
        need(scope.session.table(name.name()), keys, scope, condition)
