"""Procedural SQL: conditions, loops, procedures and statements that are run from strings."""

from airflow_lineage_provider.sql import constants
from airflow_lineage_provider.sql.query import expressions
from airflow_lineage_provider.sql.query.scope import Scope
from airflow_lineage_provider.sql.relations import Relation
from airflow_lineage_provider.sql.session import Routine, Session, Variable
from airflow_lineage_provider.sql.statements import alterations, definitions, script, selects, state
from airflow_lineage_provider.sql.text.cursor import Cursor
from airflow_lineage_provider.sql.text.tokens import Tokens, Unreadable

_BODIES = ("query", "CALL|COPY|CREATE|DELETE|EXECUTE|INSERT|MERGE|TRUNCATE|UPDATE word")
"""How a body of one statement starts, as that of a task or a table function does."""


def condition(tokens: Tokens, scope: Scope) -> None:
    """The head of a branch or a loop, or a statement such as RETURN, any of which may hold a query."""
    session = scope.session
    session.branched = True
    if "SELECT" in tokens.words:
        expression = tokens[tokens.match("any QUERY|TABLE|WHEN?") :].cut("AS '")[0]
        expressions.value(session.grammar.expression(expression), scope)
        session.read(Relation(rows=scope.rows))


def perform(tokens: Tokens, scope: Scope) -> None:
    condition(scope.session.grammar.joined("IF SELECT") + tokens[1:], scope)


def loop(tokens: Tokens, scope: Scope) -> None:
    state.bind(tokens.items[1].text, tokens[3:], scope)


def declare(tokens: Tokens, scope: Scope) -> None:
    if tokens.starts("DECLARE @ word AS? TABLE"):
        definitions.create(scope.session.grammar.joined("CREATE TABLE") + tokens[1:3] + tokens.after("TABLE"), scope)
    else:
        state.declare(tokens, scope)


def define(tokens: Tokens, scope: Scope) -> None:
    """To define a procedure reads and writes nothing. Its body counts if the script calls it."""
    session, grammar = scope.session, scope.session.grammar
    cursor = Cursor(tokens.after("PROCEDURE|PROC|FUNCTION|TASK|PIPE"))
    cursor.take("IF NOT EXISTS")
    if (language := tokens.after("LANGUAGE")) and not language.starts("SQL|PLPGSQL|'"):
        return
    key, parameters, rest = cursor.name()[-1][0].lower(), cursor.take("()"), cursor.rest()
    if grammar.is_a("tsql", "oracle"):
        body = grammar.joined("DECLARE" if grammar.is_a("oracle") else "", rest.after("AS|IS"))
    elif quoted := rest.cut("AS '")[1][1:2]:
        body = grammar.joined("DO", quoted)
    else:
        body = rest.cut("BEGIN|DECLARE")[1] or rest.after("AS").cut(*_BODIES)[1]
    names = [item.items[item.starts("IN|OUT|INOUT word word")].text.lower() for item in parameters.inside().split()]
    session.routines[key] = Routine(body, session.statement, names)


def call(routine: Routine, session: Session) -> None:
    outside = session.variables
    session.variables = outside | {name: Variable() for name in routine.parameters}
    script.run_inside(routine.body, session)
    session.variables = outside


def call_all(session: Session) -> None:
    """Run every routine that the script defined, each as part of the statement that defined it."""
    for routine in list(session.routines.values()):
        session.statement = routine.statement
        try:
            call(routine, session)
        except Unreadable as error:
            session.problem(f"Its body was not read to the end, because {error}")


def call_or_select(tokens: Tokens, scope: Scope) -> Relation | None:
    """``SELECT f()`` is how PostgreSQL runs a function that writes."""
    if tokens[1:].name()[-1][0].lower() not in scope.session.routines:
        return selects.select(scope.session.grammar.joined("SELECT") + tokens[1:], scope)
    execute(tokens[1:], scope)
    return None


def prepare(tokens: Tokens, scope: Scope) -> None:
    session, body = scope.session, tokens.after("AS|FROM")
    if body.starts("'|@"):
        body = session.grammar.joined("EXECUTE IMMEDIATE") + body
    session.routines[tokens.items[1].text.lower()] = Routine(body, session.statement)


def do(tokens: Tokens, scope: Scope) -> None:
    script.run_inside(max(tokens.strings(), key=len, default=""), scope.session)


def explain(tokens: Tokens, scope: Scope) -> None:
    """EXPLAIN ANALYZE runs its statement."""
    options, explained = tokens.cut("INSERT|UPDATE|DELETE|MERGE|CREATE|SELECT|WITH")
    if explained and "ANALYZE" in options.words:
        script.run_inside(explained, scope.session)


def execute(tokens: Tokens, scope: Scope) -> None:
    """Dynamic SQL, or a call of a procedure or a prepared statement."""
    session, cursor = scope.session, Cursor(tokens)
    cursor.take("CALL|EXEC|EXECUTE")
    if cursor.sees("TASK word"):
        cursor.take("TASK")
    cursor.take("@ word =")  # which receives the status
    if cursor.take("IMMEDIATE") or cursor.sees("@|FORMAT|CONCAT") or not cursor.sees("name"):
        _dynamic(cursor.rest(), session)
        return
    rest, name = cursor.rest(), [text for text, _ in cursor.name()]
    key = name[-1].lower()
    if key == "sp_executesql":
        cursor.take("@ word =")
        _dynamic(cursor.rest(), session)
    elif key == "sp_rename" and len(tokens.strings()) > 1:
        _rename(*tokens.strings()[:3], scope=scope)
    elif key in session.routines:
        call(session.routines[key], session)
    elif session.variable(key):
        _dynamic(rest, session)
    elif key != "as":  # EXECUTE AS only changes the user
        session.problem(f"What the procedure {'.'.join(name)} reads and writes is not in the text")


def _dynamic(tokens: Tokens, session: Session) -> None:
    expression = session.grammar.expression(tokens.cut("USING|INTO|,|AT|BULK")[0])
    script.run_inside(constants.text(expression, session), session)


def _rename(old: str, new: str, kind: str = "OBJECT", *, scope: Scope) -> None:
    *owner, own = scope.session.grammar.tokens(old).name()
    if kind.upper() == "OBJECT":
        alterations.move([*owner, own], [*owner, (new, True)], scope.session)
    elif kind.upper() == "COLUMN":
        action = scope.session.grammar.tokens(f'RENAME "{own[0]}" TO "{new}"')
        alterations.alter_columns(action, scope.session.table(owner), scope)
