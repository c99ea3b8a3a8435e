"""Run through a script's statements, each on its own."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from airflow_lineage_provider.model import Change, Field
from airflow_lineage_provider.sql import (
    changes,
    constants,
    definitions,
    expressions,
    inserts,
    queries,
    repairs,
    splitting,
    state,
    transfers,
)
from airflow_lineage_provider.sql.grammar import BROKEN, check_nesting
from airflow_lineage_provider.sql.relations import Relation, Value
from airflow_lineage_provider.sql.repairs import UNKNOWN
from airflow_lineage_provider.sql.salvage import salvage
from airflow_lineage_provider.sql.scope import Scope
from airflow_lineage_provider.sql.session import Session
from airflow_lineage_provider.sql.tokens import Cursor, Tokens, Unreadable

MAX_LENGTH = 5_000_000
MAX_DEPTH = 10

_DML = "INSERT|UPDATE|DELETE|MERGE|REPLACE|UPSERT"
_NO_LINEAGE = (
    "ABORT|ALTER|ANALYSE|ANALYZE|ASSERT|ATTACH|BEGIN|BREAK|CHECK|CHECKPOINT|CLOSE|CLUSTER|COLLECT|COMMENT"
    "|COMMIT|COMPUTE|CONTINUE|CREATE|DBCC|DEALLOCATE|DENY|DESC|DESCRIBE|DETACH|DISCARD|DROP|EXIT|EXPLAIN"
    "|FLUSH|GET|GOTO|GRANT|INSTALL|INVALIDATE|ITERATE|LEAVE|LIST|LISTEN|LOAD|LOCK|LS|MSCK|NOTIFY|NULL"
    "|OPEN|OPTIMIZE|PRAGMA|PRINT|RAISE|RAISERROR|REFRESH|REINDEX|RELEASE|REMOVE|RESET|RESIGNAL|REVOKE|RM"
    "|ROLLBACK|SAVE|SAVEPOINT|SHOW|SIGNAL|START|SYSTEM|THROW|UNCACHE|UNLOCK|UNSET|VACUUM"
    "|WAITFOR|ADD|DBMS_OUTPUT|DBMS_STATS|FOREACH|FORALL"
)


def run(text: str, session: Session) -> None:
    """Record what each statement of the text does."""
    if len(text) > MAX_LENGTH:
        session.statement += not session.depth
        session.problem(f"The text was skipped, because it is longer than {MAX_LENGTH:,} characters")
    else:
        session.work += 0 if session.depth else 20 * len(text)
        _run(session.grammar.tokens(splitting.without_delimiters(text.removeprefix("\ufeff"))), session)


def _run(tokens: Tokens, session: Session) -> None:
    for one in splitting.statements(tokens, session.grammar):
        session.statement += not session.depth
        if session.depth:
            session.spend(1)
        recorded = len(session.steps)
        try:
            if BROKEN in one.words:
                raise Unreadable("a quote or comment is not closed")
            check_nesting(one)
            one = constants.with_templates(one, session)
            one = constants.with_identifiers(repairs.without_bindings(one, session.grammar), session)
            if result := statement(one, Scope(session)):
                session.result = result if one.starts("query") else session.result
                session.read(result.rows if one.starts("query") else set())
            while session.unused:
                session.read(session.unused.pop().rows)
        except Exception as error:  # its message may quote the text
            del session.steps[recorded:]
            session.unused.clear()
            reason = error if isinstance(error, Unreadable) else f"reading it failed with {type(error).__name__}"
            session.problem(f"Only tables could be looked for, because {reason}")
            with contextlib.suppress(Exception):
                salvage(one, Scope(session))


def statement(tokens: Tokens, scope: Scope) -> Relation | None:
    """Record what a statement writes, and return the rows that it gives."""
    for pattern, handler in _HANDLERS.items():
        if tokens.starts(pattern):
            return handler(tokens, scope)
    raise Unreadable("its syntax is not understood")


def _query(tokens: Tokens, scope: Scope) -> Relation | None:
    session = scope.session
    if tokens.starts("WITH") and any(repairs.matches(tokens, f"{_DML} word|[|#|@")):
        return statement(_with(tokens, scope), scope)
    if tokens.starts("FROM") and tokens.after("INSERT"):
        return inserts.insert_each(tokens, scope)
    select, into = (
        tokens.cut("BULK? COLLECT? INTO")
        if "INTO" in tokens.words and "PIVOT" not in tokens.word(0)
        else (tokens, None)
    )
    if into:
        into, rest = into.cut("FROM|WHERE|UNION")
        return _select_into(queries.query(session.grammar.parse(select, rest), scope), into, scope)
    if tokens.starts("SELECT DISTINCT? TOP? ()|0? @ word =|+|:="):
        return _select_variables(tokens, scope)
    return queries.query(session.grammar.parse(tokens), scope)


def _with(tokens: Tokens, scope: Scope) -> Tokens:
    """Define CTEs one by one, since they may change tables, and return the statement that follows them."""
    opening = tokens[: tokens.match("WITH RECURSIVE?")]
    ctes, main = tokens[len(opening) :].cut(f"{_DML}|SELECT|FROM any")
    for cte in ctes.split():
        body = cte.after("AS NOT? MATERIALIZED?").inside()
        if body.starts(f"{_DML}|WITH") and body.cut(f"{_DML} word")[1]:
            names = inserts.column_list(cte[1:], scope) if cte.starts("any (") else []
            scope.ctes[cte.items[0].text.lower()] = (statement(body, scope.inner()) or Relation()).renamed(names)
        else:
            queries.define(scope.session.grammar.parse(opening, cte, "SELECT 1").args["with_"], scope)
    return main


def _select_into(data: Relation, into: Tokens, scope: Scope) -> None:
    session, cursor = scope.session, Cursor(into.after("INTO"))
    keys = state.variable_names(into)
    if cursor.take("OUTFILE|DUMPFILE"):
        session.write(session.file(cursor.name()[0][0]), data)
    elif (
        cursor.sees("@|:|STRICT") or len(keys) > 1 or session.variable(*keys) or session.grammar.is_a("oracle", "mysql")
    ):
        state.receive(keys, data, scope)
    else:
        temporary = bool(cursor.take("GLOBAL|LOCAL? TEMP|TEMPORARY") if cursor.sees("word word") else None)
        cursor.skip("UNLOGGED|TABLE")
        table = session.new_table(cursor.name(), temporary)
        definitions.define(table, [Field(name) for name, _ in data.listed()], data)
        session.write(table, data, Change("CREATE"))


def _select_variables(tokens: Tokens, scope: Scope) -> None:
    """``SELECT @a = x, @b = y FROM ...``."""
    head, rest = tokens.cut("@")
    items, clauses = rest.cut("FROM")
    if not clauses:
        return state.set_(scope.session.grammar.tokens("SET") + items, scope)
    pairs = [item.cut("=|:=") for item in items.sections(",")]
    values = Tokens.joined(name[: name.starts(",")] + value[1:] for name, value in pairs)
    keys = [name[name.starts(",") :][:2].text() for name, _ in pairs]
    return state.receive(keys, queries.query(scope.session.grammar.parse(head, values, clauses), scope), scope)


def _condition(tokens: Tokens, scope: Scope) -> None:
    """The head of a branch or a loop, or RETURN, any of which may hold a query."""
    session = scope.session
    session.branched = True
    if "SELECT" in tokens.words:
        expression = tokens[tokens.match("RETURN QUERY|TABLE") or 1 :]
        expressions.value(session.grammar.expression(expression), scope)
        session.read(scope.rows)


def _loop(tokens: Tokens, scope: Scope) -> None:
    state.bind(
        tokens.items[1].text,
        tokens.after("IN|AS|FOR") if not tokens.starts("FOR") else tokens[1:].after("IN|AS"),
        scope,
    )


def _declare(tokens: Tokens, scope: Scope) -> None:
    if tokens.starts("DECLARE @ word AS? TABLE"):
        create = scope.session.grammar.tokens("CREATE TABLE")
        definitions.create(create + tokens[1:3] + tokens.after("TABLE"), scope)
    else:
        state.declare(tokens, scope)


def _nested(body: str | Tokens, session: Session) -> None:
    if session.depth >= MAX_DEPTH:
        raise Unreadable(f"calls are nested more than {MAX_DEPTH} deep")
    session.spend(len(body) * (10 if isinstance(body, Tokens) else 2))
    session.depth += 1
    try:
        if isinstance(body, Tokens):
            _run(body, session)
        elif body.strip() in (UNKNOWN, "***", ""):
            session.problem("The statement that is run is not in the text")
        else:
            run(body, session)
    finally:
        session.depth -= 1


def _do(tokens: Tokens, scope: Scope) -> None:
    _nested(max(tokens.strings(), key=len), scope.session)


def _execute(tokens: Tokens, scope: Scope) -> None:
    """Dynamic SQL, or a call of a procedure or a prepared statement."""
    session, cursor = scope.session, Cursor(tokens, tokens.match("CALL|EXEC|EXECUTE") or 0)
    cursor.take("@ word =")
    name = Tokens() if cursor.sees("IMMEDIATE|@") or cursor.sees("FORMAT (") else cursor.take("name")
    key = name.name()[-1][0].lower() if name else ""
    if key == "sp_rename" and len(arguments := tokens.strings()) > 1:
        old, new = (session.grammar.tokens(argument).name() for argument in arguments[:2])
        if "COLUMN" not in map(str.upper, arguments) and "INDEX" not in map(str.upper, arguments):
            definitions.move(old, old[:-1] + new[-1:], session)
    elif key in session.routines:
        _nested(session.routines[key], session)
    elif key in ("", "sp_executesql") or session.variable(key):
        cursor.take("IMMEDIATE") or (key == "sp_executesql" and cursor.take("@ word ="))
        text = (name if key != "sp_executesql" else Tokens()) + cursor.rest().cut("USING|INTO|,|AT|BULK")[0]
        _nested(constants.text(session.grammar.expression(text), session), session)
    elif not name.starts("AS"):
        session.problem(
            f"What the procedure {'.'.join(part for part, _ in name.name())} reads and writes is not in the text"
        )


def _prepare(tokens: Tokens, scope: Scope) -> None:
    session, body = scope.session, tokens.after("AS|FROM")
    if body.starts("'|@"):
        body = session.grammar.tokens("EXECUTE IMMEDIATE") + body
    session.routines[tokens.items[1].text.lower()] = body


def _routine(tokens: Tokens, scope: Scope) -> None:
    """To define a procedure reads and writes nothing. Its body counts if the script calls it."""
    session, cursor = scope.session, Cursor(tokens.after("PROCEDURE|PROC"))
    cursor.take("IF NOT EXISTS")
    key, parameters = cursor.name()[-1][0].lower(), cursor.take("()")
    rest = cursor.rest()
    body = rest.cut("AS '")[1][1:2] or rest.cut("BEGIN|DECLARE")[1]
    if session.grammar.is_a("tsql", "oracle"):
        body = session.grammar.tokens("DECLARE" if session.grammar.is_a("oracle") else "") + rest.after("AS|IS")
    session.routines[key] = session.grammar.tokens("DO") + body if body.starts("'") else body
    for parameter in parameters.inside().split():
        session.assign(parameter[parameter.starts("IN|OUT|INOUT word word") :].items[0].text, Value())


def _explain(tokens: Tokens, scope: Scope) -> None:
    """EXPLAIN ANALYZE runs its statement."""
    options, explained = tokens.cut(f"{_DML}|CREATE|SELECT|WITH")
    if explained and "ANALYZE" in options.words:
        _nested(explained, scope.session)


def _create(tokens: Tokens, scope: Scope) -> None:
    """What a CREATE makes is the first word that is no modifier."""
    cursor = Cursor(tokens, 1)
    while (
        cursor.take(definitions.MODIFIERS)
        or cursor.take("ALGORITHM|DEFINER = any")
        or cursor.take("@ any")
        or cursor.take("SQL SECURITY word")
    ):
        pass
    if cursor.sees("TABLE|VIEW") and not cursor.sees("TABLE FUNCTION word"):
        definitions.create(tokens, scope)
    elif cursor.sees("PROCEDURE|PROC"):
        _routine(tokens, scope)
    elif cursor.sees("STAGE"):
        transfers.create_stage(tokens, scope)
    elif cursor.sees("MODEL") and (query := tokens.after("AS query")):
        scope.session.read(queries.query(scope.session.grammar.parse(query), scope).rows)
    elif cursor.sees("SCHEMA|DATABASE") and tokens.after("CLONE"):
        scope.session.problem("The tables of a cloned schema or database are not in the text")


_HANDLERS: dict[str, Callable[[Tokens, Scope], Relation | None]] = {
    "SELECT|PERFORM PG_CATALOG? .? SET_CONFIG ( ' , '": state.set_config,
    "query": _query,
    "word :=": state.assignment,
    "REPLACE TABLE|VIEW": definitions.create,
    "INSERT|INS|REPLACE|UPSERT": inserts.insert,
    "UPDATE STATISTICS word": lambda tokens, scope: None,
    "UPDATE|UPD": changes.update,
    "DELETE|DEL": changes.delete,
    "MERGE": changes.merge,
    "CREATE": _create,
    "CACHE LAZY? TABLE": definitions.create,
    "DROP MATERIALIZED|EXTERNAL|FOREIGN|TEMPORARY|DYNAMIC|ICEBERG|SNAPSHOT? TABLE|TABLES|VIEW": definitions.drop,
    "ALTER MATERIALIZED|EXTERNAL|FOREIGN|DYNAMIC|ICEBERG? TABLE|VIEW": definitions.alter,
    "TRUNCATE": definitions.truncate,
    "RENAME": definitions.rename,
    "RESTORE|UNDROP|FLASHBACK TABLE": definitions.restore,
    "EXCHANGE TABLES": definitions.exchange,
    "REFRESH MATERIALIZED VIEW": definitions.refresh,
    "COPY": transfers.copy,
    "UNLOAD": transfers.unload,
    "EXPORT DATA|TABLE": transfers.export,
    "LOAD DATA|XML": transfers.load,
    "IMPORT EXTERNAL? TABLE": transfers.load,
    "BULK INSERT": transfers.bulk_insert,
    "USE|DATABASE": state.use,
    "SET": state.set_,
    "RESET SEARCH_PATH|ALL": state.reset,
    "ALTER SESSION SET": state.set_,
    "DECLARE|LET": _declare,
    "FETCH": state.fetch,
    "FOR|OPEN word IN|AS|FOR": _loop,
    "IF|ELSIF|ELSEIF|WHEN|WHILE|CASE|UNTIL|RETURN": _condition,
    "PERFORM": lambda tokens, scope: _condition(scope.session.grammar.tokens("IF SELECT") + tokens[1:], scope),
    "DO": _do,
    "CALL|EXEC|EXECUTE": _execute,
    "PREPARE word": _prepare,
    "EXPLAIN": _explain,
    "word = any": state.assignment,
    "PUT": transfers.put,
    _NO_LINEAGE: lambda tokens, scope: None,
    "name () end": _execute,
    "word . name end": _execute,
}
