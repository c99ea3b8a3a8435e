"""Run through a script's statements, each on its own."""

import contextlib
import functools
import gc
from collections.abc import Callable

from airflow_lineage_provider.sql import constants
from airflow_lineage_provider.sql.query.scope import Scope
from airflow_lineage_provider.sql.relations import Relation
from airflow_lineage_provider.sql.session import Session
from airflow_lineage_provider.sql.statements import (
    alterations,
    changes,
    definitions,
    files,
    inserts,
    procedures,
    selects,
    state,
    upkeep,
)
from airflow_lineage_provider.sql.statements.salvage import salvage
from airflow_lineage_provider.sql.text import placeholders, splitting
from airflow_lineage_provider.sql.text.cursor import Cursor
from airflow_lineage_provider.sql.text.grammar import BROKEN, Grammar
from airflow_lineage_provider.sql.text.limits import check_nesting
from airflow_lineage_provider.sql.text.patterns import first_words
from airflow_lineage_provider.sql.text.tokens import REDACTED, UNKNOWN, Tokens, Unreadable

MAX_LENGTH = 5_000_000
MAX_DEPTH = 10
_MAX_UNCOLLECTED = 50_000

_Handler = Callable[[Tokens, Scope], Relation | None]

_MODIFIERS = (
    "OR|REPLACE|ALTER|REFRESH|GLOBAL|LOCAL|PRIVATE|TEMP|TEMPORARY|VOLATILE|TRANSIENT|UNLOGGED|EXTERNAL|FOREIGN|SECURE"
    "|MATERIALIZED|RECURSIVE|DYNAMIC|ICEBERG|HYBRID|STREAMING|LIVE|SNAPSHOT|VIRTUAL|SET|MULTISET|FORCE|NO|NOFORCE"
    "|EDITIONABLE|NONEDITIONABLE|EDITIONING|TRANSACTIONAL|MANAGED|READABLE|WRITABLE|WEB|WINDOW|DEFAULT|INCREMENTAL"
    "|UNIQUE|CLUSTERED|NONCLUSTERED|COLUMNSTORE|BITMAP|FULLTEXT|SPATIAL",
    "ALGORITHM|DEFINER = any ()?",
    "@ any",
    "SQL SECURITY word",
)
_NO_LINEAGE = (
    "BEGIN|BREAK|CHECK|CHECKPOINT|CLOSE|CLUSTER|COLLECT|COMMENT|COMPUTE|CONTINUE|DBCC|DEALLOCATE|DENY|DESC|DESCRIBE|DETACH|DISCARD"
    "|FLUSH|GET|GOTO|INSTALL|INVALIDATE|ITERATE|LEAVE|LIST|LISTEN|LOAD|LOCK|LS|MSCK|NOTIFY|NULL"
    "|OPEN|PRAGMA|PRINT|RAISE|RAISERROR|REFRESH|REINDEX|RELEASE|REMOVE|RESET|RESIGNAL|REVOKE|RM"
    "|SAVE|SAVEPOINT|SHOW|SIGNAL|START|SYSTEM|THROW|UNCACHE|UNLOCK|UNSET"
    "|WAITFOR|ADD|CLEAR|KILL|REASSIGN|REPAIR|UNLISTEN|FSCK|REORG|PURGE|SECURITY|AUDIT|REVERT|DBMS_OUTPUT|DBMS_STATS"
)


def tokenized(text: str, grammar: Grammar) -> Tokens:
    """A text that is too long gives no tokens."""
    if len(text) > MAX_LENGTH:
        return Tokens(script=text)
    return grammar.tokens(splitting.without_delimiters(text.removeprefix("\ufeff")))


def run(tokens: Tokens, session: Session) -> None:
    """Record what each statement of a text does."""
    if len(tokens.script) > MAX_LENGTH:
        session.statement += 1
        session.problem(f"The text was skipped, because it is longer than {MAX_LENGTH:,} characters")
        return
    session.budget += 10 * len(tokens.script)
    for one in splitting.statements(tokens, session.grammar):
        session.statement += 1
        if gc.get_count()[0] > _MAX_UNCOLLECTED:  # the collector is paused, and earlier statements' trees hold cycles
            gc.collect(0)
        _attempt(one, session)


def run_inside(body: str | Tokens, session: Session) -> None:
    """Run dynamic SQL or a procedure's body, as part of the statement that calls it."""
    if isinstance(body, str) and body.strip() in (UNKNOWN, REDACTED, ""):
        session.problem("The statement that is run is not in the text")
        return
    if session.depth >= MAX_DEPTH:
        raise Unreadable(f"calls are nested more than {MAX_DEPTH} deep")
    session.spend(len(body))
    session.depth += 1
    try:
        tokens = session.grammar.tokens(body) if isinstance(body, str) else body
        for one in splitting.statements(tokens, session.grammar):
            session.spend(20 + len(one))
            _attempt(one, session)
    finally:
        session.depth -= 1


def statement(tokens: Tokens, scope: Scope) -> Relation | None:
    """Record what a statement writes, and return the rows that it gives."""
    for pattern, handler in _starting_with(tokens.word(0)):
        if tokens.starts(pattern):
            return handler(tokens, scope)
    if tokens.starts("word end") and scope.session.grammar.is_a("oracle"):
        procedures.execute(tokens, scope)
        return None
    raise Unreadable("its syntax is not understood")


def _attempt(tokens: Tokens, session: Session) -> None:
    """A statement that cannot be analysed costs only itself."""
    recorded = len(session.steps)
    try:
        if BROKEN in tokens.words:
            raise Unreadable("a quote or comment is not closed")
        check_nesting(tokens)
        tokens = constants.with_templates(tokens, session)
        tokens = constants.with_identifiers(placeholders.with_question_marks(tokens, session.grammar), session)
        if (result := statement(tokens, Scope(session))) and tokens.starts("query") and not tokens.after("RETURNING"):
            session.result, session.result_statement = result, session.statement
            session.read(result)
        while session.unused_ctes:
            session.read(Relation(rows=session.unused_ctes.pop().rows))
    except Exception as error:  # its message may quote the text
        del session.steps[recorded:]
        session.unused_ctes.clear()
        reason = error if isinstance(error, Unreadable) else f"reading it failed with {type(error).__name__}"
        session.problem(f"Only tables could be looked for, because {reason}")
        with contextlib.suppress(Exception):
            salvage(tokens, Scope(session))


def _on_object(tokens: Tokens, scope: Scope) -> None:
    """CREATE, ALTER and DROP act on what the first word that is no modifier says."""
    cursor = Cursor(tokens, 1)
    cursor.skip(*_MODIFIERS)
    if not cursor.sees("TABLE|VIEW") and cursor.sees("word TEMP|TEMPORARY? TABLE|VIEW word"):  # a modifier not listed
        cursor.take("word TEMP|TEMPORARY?")
    if cursor.sees("TABLE FUNCTION word"):
        cursor.take("TABLE")
    _objects().get((tokens.word(0), cursor.take("word").word(0)), _ignore)(tokens, scope)


def _ignore(tokens: Tokens, scope: Scope) -> None:
    """A statement that moves no data."""


@functools.lru_cache(128)
def _starting_with(word: str) -> list[tuple[str, _Handler]]:
    """The statements that may start with this word."""
    return [entry for entry in _statements().items() if word in (first_words(entry[0]) or {word})]


# The two tables are built on first use, since some of the handlers' modules import this one.
@functools.cache
def _objects() -> dict[tuple[str, str], _Handler]:
    return {
        **{("CREATE", kind): definitions.create for kind in ("TABLE", "VIEW")},
        **{("ALTER", kind): alterations.alter for kind in ("TABLE", "VIEW")},
        **{("DROP", kind): definitions.drop for kind in ("TABLE", "TABLES", "VIEW")},
        **{("CREATE", kind): procedures.define for kind in ("PROCEDURE", "PROC", "FUNCTION", "TASK", "PIPE")},
        **{("ALTER", kind): procedures.define for kind in ("PROCEDURE", "PROC", "FUNCTION")},
        **{("CREATE", kind): state.create_container for kind in ("SCHEMA", "DATABASE")},
        ("CREATE", "FLOW"): lambda tokens, scope: statement(tokens.after("AS"), scope),
        ("CREATE", "INDEX"): upkeep.index,
        ("CREATE", "STAGE"): files.create_stage,
        ("CREATE", "MODEL"): definitions.create_model,
        ("ALTER", "SESSION"): state.set_,
    }


@functools.cache
def _statements() -> dict[str, _Handler]:
    return {
        "SELECT|PERFORM PG_CATALOG? .? SET_CONFIG ( ' , '": state.set_config,
        "SELECT|PERFORM name () end": procedures.call_or_select,
        "query": selects.select,
        "word :=": state.assignment,
        "CREATE|ALTER|DROP": _on_object,
        "REPLACE|CACHE LAZY? TABLE|VIEW": definitions.create,
        "INSERT|INS|REPLACE|UPSERT": inserts.insert,
        "APPLY|AUTO CHANGES|CDC INTO": inserts.apply_changes,
        "UPDATE STATISTICS word": _ignore,
        "UPDATE|UPD": changes.update,
        "DELETE|DEL": changes.delete,
        "MERGE": changes.merge,
        "TRUNCATE": definitions.truncate,
        "RESTORE|UNDROP|FLASHBACK TABLE": definitions.restore,
        "REFRESH MATERIALIZED VIEW": definitions.refresh,
        "RENAME": alterations.rename,
        "EXCHANGE TABLES": alterations.exchange,
        "COPY": files.copy,
        "UNLOAD": files.unload,
        "EXPORT DATA|TABLE": files.export,
        "LOAD DATA|XML": files.load,
        "IMPORT EXTERNAL? TABLE": files.load,
        "BULK INSERT": files.bulk_insert,
        "PUT": files.put,
        "USE|DATABASE": state.use,
        "SET": state.set_,
        "RESET SEARCH_PATH|ALL": state.reset,
        "ATTACH": state.attach,
        "COMMIT|ROLLBACK|ABORT": state.end_transaction,
        "COMMENT ON COLUMN name": upkeep.comment,
        "ANALYZE|ANALYSE|VACUUM": upkeep.analyse,
        "OPTIMIZE": upkeep.optimize,
        "GRANT": upkeep.grant,
        "FETCH": state.fetch,
        "DECLARE|LET": procedures.declare,
        "FOR|FOREACH|FORALL|OPEN word IN|AS|FOR": procedures.loop,
        "IF|ELSIF|ELSEIF|WHEN|WHILE|CASE|UNTIL|RETURN|EXIT|ASSERT": procedures.condition,
        "PERFORM": procedures.perform,
        "DO": procedures.do,
        "CALL|EXEC|EXECUTE": procedures.execute,
        "PREPARE word": procedures.prepare,
        "EXPLAIN": procedures.explain,
        "LOCKING": lambda tokens, scope: statement(tokens.cut(f"SEL|SELECT|WITH|INS|{selects.DML}")[1], scope),
        "word = any": state.assignment,
        _NO_LINEAGE: _ignore,
        "name () end": procedures.execute,
        "word . name end": procedures.execute,
    }
