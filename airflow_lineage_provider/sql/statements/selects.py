"""Statements that begin like a query, and what they may turn out to write."""

from airflow_lineage_provider.model import Change, Field
from airflow_lineage_provider.sql.query import queries
from airflow_lineage_provider.sql.query.scope import Scope
from airflow_lineage_provider.sql.relations import Relation
from airflow_lineage_provider.sql.statements import inserts, script, state
from airflow_lineage_provider.sql.text.cursor import Cursor
from airflow_lineage_provider.sql.text.editing import matches
from airflow_lineage_provider.sql.text.tokens import Tokens, listed

DML = "INSERT|UPDATE|DELETE|MERGE|REPLACE|UPSERT"


def select(tokens: Tokens, scope: Scope) -> Relation | None:
    if tokens.word(0) == "WITH" and (main := _after_preamble(tokens, scope)) is not None:
        return script.statement(main, scope)
    if tokens.word(0) == "FROM" and tokens.after("INSERT"):
        inserts.insert_each(tokens, scope)
    elif tokens.after("INTO") and not tokens.after("UNPIVOT word|(").after("INTO NAME"):
        _into(tokens, scope)
    elif "@" in tokens.words and tokens.match_any(("SELECT DISTINCT? TOP? ()|0? @ word =|:=", "SELECT @ word + =")):
        return _assignments(tokens, scope)
    else:
        return queries.parsed(scope, tokens)
    return None


def rows(tokens: Tokens, scope: Scope) -> Relation:
    """What a query inside another statement gives. In PostgreSQL it may change tables on the way."""
    return script.statement(tokens, scope.inner()) or Relation()


def _after_preamble(tokens: Tokens, scope: Scope) -> Tokens | None:
    """The rest of a statement whose WITH clause is more than a query's CTEs."""
    if end := tokens.match("WITH XMLNAMESPACES () ,?"):
        return tokens[: tokens.word(end - 1) == ","] + tokens[end:]
    if tokens.starts("WITH FUNCTION|SESSION name =|(") and not tokens.starts("WITH word AS"):  # Trino's
        return tokens[1:].cut("SELECT|WITH")[1]
    return _with(tokens, scope) if matches(tokens, f"{DML}|CREATE word|[|#|@") else None


def _with(tokens: Tokens, scope: Scope) -> Tokens:
    """Define CTEs one by one, since they may change tables, and return the statement that follows them."""
    opening = tokens[: tokens.match("WITH RECURSIVE?")]
    ctes, main = tokens[len(opening) :].cut(f"{DML}|SELECT|FROM|CREATE any")
    if not main:  # the query is in brackets
        ctes, main = tokens[len(opening) :].cut("() ( SELECT")
        ctes, main = ctes + main[: main.match("()")], main[main.match("()") :]
    bodies = [(cte, cte.after("AS NOT? MATERIALIZED?").inside()) for cte in ctes.split()]
    changing = [body.starts(f"{DML}|WITH") and bool(body.cut(f"{DML} word")[1]) for _, body in bodies]
    if not any(changing):
        bodies, changing = [(ctes, ctes)], [False]  # together, so that they can refer to each other
    for (cte, body), changes in zip(bodies, changing, strict=True):
        if changes:
            names = inserts.column_list(cte[1:], scope) if cte.starts("any (") else []
            scope.ctes[scope.cte_key(*cte[:1].name()[0])] = rows(body, scope).renamed(names)
        else:
            queries.define(scope.session.grammar.parse(opening, cte, "SELECT 1").args["with_"], scope)
    return main


def _into(tokens: Tokens, scope: Scope) -> None:
    """SELECT INTO a file, variables or a new table."""
    before, into = tokens.cut("BULK? COLLECT? INTO")
    into, after = into.cut("FROM|WHERE|UNION")
    session, cursor = scope.session, Cursor(into.after("INTO"))
    data, keys = queries.parsed(scope, before, after), state.variable_names(into)
    variables = len(keys) > 1 or session.variable(*keys) or session.grammar.is_a("oracle", "mysql")
    if cursor.take("OUTFILE|DUMPFILE"):
        session.write(session.file(cursor.name()[0][0]), data)
    elif variables or cursor.sees("@|:|STRICT"):
        state.receive(keys, data, scope)
    else:
        temporary = cursor.sees("GLOBAL|LOCAL? TEMP|TEMPORARY word")
        while cursor.sees("GLOBAL|LOCAL|TEMP|TEMPORARY|UNLOGGED|TABLE word"):
            cursor.take("word")
        table = session.new_table(cursor.name(), temporary)
        table.define([Field(name) for name, _ in data.listed()], learned=bool(data.stale()))
        session.write(table, data, Change("CREATE"))


def _assignments(tokens: Tokens, scope: Scope) -> Relation | None:
    """``SELECT @a = x, @b = y FROM ...``. With MySQL's ``:=`` it gives rows as well."""
    head, rest = tokens.cut("@")
    items, clauses = rest.cut("FROM")
    if not clauses:
        state.set_(scope.session.grammar.joined("SET") + items, scope)
        return None
    pairs = [
        (item[:2].text(), item.after("=|:=")) if item.starts("@ word =|+|:=") else ("", item) for item in items.split()
    ]
    relation = queries.parsed(scope, head, *listed(value for _, value in pairs), clauses)
    state.receive([key for key, _ in pairs], relation, scope)
    return relation if ":=" in items.words else None
