"""Statements that change the session: its defaults, variables and cursors."""

import itertools

from sqlglot import exp

from airflow_lineage_provider.sql import constants
from airflow_lineage_provider.sql.query import expressions, queries
from airflow_lineage_provider.sql.query.scope import Scope
from airflow_lineage_provider.sql.relations import Relation, Value
from airflow_lineage_provider.sql.session import Session
from airflow_lineage_provider.sql.text.cursor import Cursor
from airflow_lineage_provider.sql.text.patterns import is_word
from airflow_lineage_provider.sql.text.tokens import REDACTED, UNKNOWN, Name, Tokens

_NOT_SCHEMAS = ("$user", "pg_catalog", "pg_temp", "default", "")


def use(tokens: Tokens, scope: Scope) -> None:
    cursor, session = Cursor(tokens, 1), scope.session
    kind = cursor.take("DATABASE|CATALOG|SCHEMA|NAMESPACE").word(0) if cursor.sees("word word|'") else ""
    cursor.take("=")
    name, grammar = [_spelt([part]) for part in cursor.name()], session.grammar
    if cursor and not kind:  # a role, a warehouse
        return
    # Alone, a name is a database where USE cannot name a schema.
    outer = (
        name[0].lower() in session.attached
        or grammar.is_a("tsql", "snowflake")
        or (not grammar.name and kind == "DATABASE")
    )
    if len(name) > 1:
        session.database, session.search_path = name[-2], name[-1:]
    elif kind == "CATALOG" or (outer and kind != "SCHEMA"):
        session.database = name[0]
        if not (grammar.is_a("tsql") and session.search_path):
            session.search_path = list(filter(None, [session.platform.default_schema]))
    else:
        session.search_path = name


def attach(tokens: Tokens, scope: Scope) -> None:
    scope.session.attached.update(token.text.lower() for token in tokens.after("AS").items[:1])


def create_container(tokens: Tokens, scope: Scope) -> None:
    """CREATE SCHEMA and CREATE DATABASE. In Snowflake the new one becomes the session's."""
    session, rest = scope.session, tokens.cut("SCHEMA|DATABASE")[1]
    if rest.after("CLONE"):
        session.problem("The tables of a cloned schema or database are not in the text")
    if session.grammar.is_a("snowflake") and not rest.starts("any IF"):
        use(session.grammar.joined("USE") + rest, scope)


def set_(tokens: Tokens, scope: Scope) -> None:
    """SET, and ALTER SESSION SET."""
    session, cursor = scope.session, Cursor(tokens.after("SET"))
    cursor.take("SESSION|LOCAL")
    if cursor.take("SEARCH_PATH|CURRENT_SCHEMA|SCHEMA TO|=?") or cursor.take("@ @ DATASET_ID ="):
        items = cursor.rest().cut("word =")[0].split()
        _search([item.items[0].text if item.starts("'") else _spelt(item.name()) for item in items], session)
    elif cursor.take("@ @ DATASET_PROJECT_ID ="):
        session.database = _spelt(cursor.name())
    elif cursor.sees("CATALOG word|'"):
        use(tokens, scope)
    elif cursor.take("VAR|VARIABLE") or not session.grammar.is_a("hive") or _is_declared(cursor.rest(), session):
        for item in cursor.rest().split():
            names, value = item.cut("=|:=")
            keys = [_key(name, session) for name in names.inside().split()]
            if value and all(key.startswith(("@", "$")) or key in session.variables for key in keys):
                _assign(keys, value[1:], scope, appended=names.word(len(names) - 1) == "+")
    elif cursor.take("HIVEVAR|HIVECONF :") or cursor.sees("name ="):
        name, value = cursor.rest().cut("=")
        quote = "'" if value.starts("= ' end") else ""
        session.assign(f"${{{name.text()}}}", Value(), quote + value[1:].text() + quote)


def set_config(tokens: Tokens, scope: Scope) -> None:
    setting, value, *_ = tokens.strings()
    if setting.lower() == "search_path":
        _search([value], scope.session)


def reset(tokens: Tokens, scope: Scope) -> None:
    scope.session.search_path = scope.session.first_search_path


def declare(tokens: Tokens, scope: Scope) -> None:
    """DECLARE, and Snowflake's LET."""
    cursor, session = Cursor(tokens, 1), scope.session
    cursor.take("OR REPLACE")
    cursor.take("VARIABLE")
    rest = cursor.rest()
    if "CURSOR" in rest.words[:6] and (query := rest.cut("FOR|IS query")[1]):
        bind(rest[rest.starts("CURSOR") :].items[0].text, query[1:].cut("FOR UPDATE|READ")[0], scope)
        return
    for item in rest.split() if rest.starts("@") else [rest]:
        names, value = item.cut("=|:=|DEFAULT")
        names = names.cut("<")[0]  # the commas of STRUCT<a INT, b INT> do not separate variables
        keys = [name[: name.match("@? word")].text() for name in names.split() if name.starts("@? word")]
        for key in keys:
            session.variables.pop(key.lower(), None)
            if value:
                _assign([key], value[1:], scope)
            else:
                session.assign(key, Value(), "")


def assignment(tokens: Tokens, scope: Scope) -> None:
    """``name := value``."""
    _assign([tokens.items[0].text], tokens.after("=|:="), scope)


def bind(key: str, query: Tokens, scope: Scope) -> None:
    """Make a cursor, or a loop's variable, stand for a row of the query."""
    cursor = scope.session.variable(query.items[0].text) if query else None
    if query.starts("query"):
        receive([key], queries.parsed(scope, query), scope, row=True)
    else:
        scope.session.assign(key, cursor.value if cursor else Value())


def fetch(tokens: Tokens, scope: Scope) -> None:
    source, into = tokens.cut("BULK? COLLECT? INTO")
    cursor = scope.session.variable(source.items[-1].text)
    if cursor and cursor.value.fields:
        receive(variable_names(into), cursor.value.fields, scope)


def variable_names(into: Tokens) -> list[str]:
    """The keys of the variables after INTO."""
    items = into.after("INTO STRICT?").split()
    return [item[item.starts(":") : item.match("@|:? word")].text() for item in items]


def receive(keys: list[str], relation: Relation, scope: Scope, row: bool = False) -> None:
    """Give each variable its column of a query. One variable for many columns holds the row."""
    scope.session.read(relation)
    if row or (len(keys) == 1 and len(relation.listed()) > 1):
        fields = [(name, Value(value.origins | relation.rows)) for name, value in relation.columns]
        scope.session.assign(keys[0], Relation(fields).whole())
        return
    for key, value in zip(keys, relation.by_position(keys), strict=True):
        scope.session.assign(key, Value(value.origins | relation.rows, value.fields))


def _assign(keys: list[str], tokens: Tokens, scope: Scope, appended: bool = False) -> None:
    session = scope.session
    tree = session.grammar.expression(tokens).unnest()
    if isinstance(tree, exp.Query):
        relation = queries.query(tree, scope)
        struct = relation.listed()[0][1].fields if len(keys) > len(relation.listed()) else None
        receive(keys, Relation(struct.columns, relation.rows) if struct else relation, scope)
        return
    for key, node in zip(keys, tree.expressions if len(keys) > 1 else [tree], strict=False):
        inner = scope.inner()
        value = expressions.value(node, inner)
        whole = exp.DPipe(this=exp.Parameter(this=exp.var(key[1:])), expression=node) if appended else node
        session.read(Relation(rows=inner.rows))
        session.assign(key, Value(value.origins | inner.rows, value.fields), constants.text(whole, session))


def _search(schemas: list[str], session: Session) -> None:
    names = [name.strip() for listed in schemas for name in listed.replace(REDACTED, UNKNOWN).split(",")]
    usable = [name for name in names if name.strip('"').lower() not in _NOT_SCHEMAS]
    session.search_path = usable or session.first_search_path


def _is_declared(assignment: Tokens, session: Session) -> bool:
    return assignment.starts("word =") and _key(assignment, session) in session.variables


def _key(name: Tokens, session: Session) -> str:
    """Snowflake and DuckDB declare a variable by setting it."""
    key = name[: name.match("@? word")].text().lower()
    undeclared = is_word(name.word(0)) and key not in session.variables
    return f"${key}" if undeclared and session.grammar.is_a("snowflake", "duckdb") else key


def _spelt(name: Name) -> str:
    """A name as ``naming`` reads a default: quoted if it was."""
    return ".".join('"{}"'.format(text.replace('"', '""')) if quoted else text for text, quoted in name)


def end_transaction(tokens: Tokens, scope: Scope) -> None:
    """What a rollback undoes depends on the database and on autocommit. One in a branch is taken to handle an error."""
    session = scope.session
    if tokens.starts("ROLLBACK|ABORT") and not session.branched:
        since = itertools.takewhile(lambda step: step.statement > session.committed, reversed(session.steps))
        if any(step.table for step in since):
            session.problem("It rolls back, so what earlier statements wrote may not have been kept")
    session.committed = session.statement
