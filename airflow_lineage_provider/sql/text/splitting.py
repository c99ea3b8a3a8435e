"""Cut a script into statements.

Blocks are flattened, since any branch may run. What opens or closes one is dropped, and a head that can read
tables, such as ``IF EXISTS (...)``, becomes a statement of its own.
"""

import re
from collections.abc import Iterator

from sqlglot.tokenizer_core import Token, TokenType

from airflow_lineage_provider.sql.text.editing import places
from airflow_lineage_provider.sql.text.grammar import Grammar
from airflow_lineage_provider.sql.text.patterns import first_words
from airflow_lineage_provider.sql.text.tokens import Tokens

ROUTINES = "PROCEDURE|PROC|FUNCTION|TRIGGER|PACKAGE|EVENT|TASK|MACRO"

_DELIMITER = re.compile(r"^DELIMITER[ \t]+([^\w\s]+)[ \t\r]*$", re.IGNORECASE | re.MULTILINE)
_PUNCTUATION = (
    ";|/|ELSE|LOOP|REPEAT|EXCEPTION|THEN",
    "BEGIN|END TRY|CATCH",
    "BEGIN NOT? ATOMIC",
    "< < word > >",
    "<< word >>",
)
_TRANSACTION = "BEGIN end|TRANSACTION|TRAN|WORK|DISTRIBUTED|ISOLATION|READ|DEFERRED|IMMEDIATE|EXCLUSIVE|NAME"
_HEADS = {
    **dict.fromkeys(("IF", "ELSIF", "ELSEIF", "WHEN"), "THEN"),
    **dict.fromkeys(("WHILE", "FOR", "FOREACH"), "LOOP|DO"),
    "CASE": "WHEN",
    "UNTIL": "END",
    "FORALL": "INSERT|UPDATE|DELETE|MERGE|EXECUTE",
}
_SQL_PLUS = "SET|WHENEVER|PROMPT|SPOOL|REM|REMARK|DEFINE|UNDEFINE|COLUMN|VARIABLE|CONNECT|EXIT|QUIT"
_INCLUDE = "\\|!|:|. I|IR|INCLUDE|R|SOURCE|LOAD|READ"
_SHORT = frozenset({"SET", "USE", "DROP", "TRUNCATE"})
_NEXT_STATEMENT = (
    "SELECT|INSERT|UPDATE|DELETE|MERGE|CREATE|DROP|TRUNCATE|SET|USE|COPY",
    "WITH RECURSIVE? word ()? AS (",
)
_DML = frozenset({"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"})
_VERBS = _DML | {
    *("ALTER", "BEGIN", "BREAK", "BULK", "CLOSE", "COMMIT", "CONTINUE", "CREATE", "DBCC", "DEALLOCATE", "DECLARE"),
    *("DENY", "DROP", "ELSE", "END", "EXEC", "EXECUTE", "FETCH", "GOTO", "GRANT", "IF", "OPEN", "PRINT", "RAISERROR"),
    *("RETURN", "REVOKE", "ROLLBACK", "SET", "THROW", "TRUNCATE", "USE", "WAITFOR", "WHILE"),
    "WITH",
}
_LEADS_ON = {"UNION", "ALL", "EXCEPT", "INTERSECT", "AS", "FOR", "THEN", "OR", "GRANT", "DENY", "REVOKE", *",.@#"}
_AWAITED = {
    "WITH": _DML,
    "INSERT": {"SELECT", "EXEC", "EXECUTE"},
    "UPDATE": {"SET"},
    "ALTER": {"ALTER", "DROP", "SET"},
    "BULK": {"INSERT"},
}


def without_delimiters(text: str) -> str:
    """MySQL's client takes DELIMITER lines, which change what ends a statement even in the middle of a token."""
    first, *rest = _DELIMITER.split(text)
    return first + "".join(part.replace(mark, ";") for mark, part in zip(rest[::2], rest[1::2], strict=True))


def statements(tokens: Tokens, grammar: Grammar) -> Iterator[Tokens]:
    for batch in _batches(tokens, grammar):
        yield from _statements(batch, grammar)


def _batches(tokens: Tokens, grammar: Grammar) -> Iterator[Tokens]:
    """SQL Server's tools end a batch with GO on a line of its own, and Oracle's with a slash."""
    if grammar.is_a("snowflake"):  # its pipe chains statements
        yield from (part[part.starts("->>") :] for part in tokens.sections("->> SELECT|INSERT|CREATE|MERGE|WITH"))
        return
    separator = "GO" if grammar.is_a("tsql") else "/" if grammar.is_a("oracle") else None
    start = 0
    for at in places(tokens, separator) if separator else ():
        line, end = tokens.items[at].line, tokens.match("GO 0? ;?", at) or at + 1
        if end < len(tokens) and tokens.items[end].line == line:
            end = at + 1
        alone = all(other.line != line for other in tokens.items[max(at - 1, 0) : at] + tokens.items[end : end + 1])
        if tokens.word(at - 1) == ";" or (alone and (separator == "GO" or tokens.word(end) in {"", *_VERBS})):
            yield tokens[start:at]
            start = end
    yield tokens[start:]


def _statements(tokens: Tokens, grammar: Grammar) -> Iterator[Tokens]:
    at, stop, declaring = 0, -1, False
    while at < len(tokens):
        word = tokens.words[at]
        if stop < at:
            stop = _semicolon(tokens, at)
        if end := _punctuation(tokens, at, grammar):
            declaring = declaring and word == ";"
            at = end
            continue
        if _is_client_command(tokens, at, grammar):
            end = next((other for other in range(at + 1, stop) if _starts_line(tokens, other)), stop)
            if tokens.starts("\\ COPY", at):
                yield tokens[at + 1 : end]
            elif tokens.starts(_INCLUDE, at):  # it will be a gap
                yield tokens[at:end]
            at = end
            continue
        if _is_routine(tokens, at):
            end = _routine_end(tokens, at, grammar)
        elif grammar.is_a("tsql"):
            end = _next_verb(tokens, at, stop)
        elif word in _HEADS:
            end = next((other for other in tokens.outer(at + 1, stop) if tokens.starts(_HEADS[word], other)), stop)
        elif word in _SHORT:
            end = _short_end(tokens, at, stop)
        else:
            end = stop
        # In PL/SQL and its kin, one DECLARE covers every statement up to BEGIN.
        declaring = word == "DECLARE" or (declaring and word not in _VERBS and word not in _HEADS)
        sectioned = declaring and word != "DECLARE" and grammar.is_a("oracle", "postgres", "snowflake", "")
        yield _declaration(tokens[at:end]) if sectioned else tokens[at:end]
        at = end + (word in ("WHILE", "FOR") and tokens.word(end) == "DO")


def _declaration(tokens: Tokens) -> Tokens:
    return Tokens.of([Token(TokenType.VAR, "DECLARE", start=tokens.items[0].start, end=-2)]) + tokens


def _semicolon(tokens: Tokens, at: int) -> int:
    try:
        return tokens.words.index(";", at)
    except ValueError:
        return len(tokens)


def _punctuation(tokens: Tokens, at: int, grammar: Grammar) -> int | None:
    """The end of the marks of block structure that stand here, if any do."""
    word = tokens.words[at]
    if word == "END" and not grammar.is_a("tsql") and not tokens.starts("END TRY|CATCH", at):
        return tokens.match("END word? word? end", at) or at + 1
    if word in first_words(*_PUNCTUATION) and (end := tokens.match_any(_PUNCTUATION, at)):
        return end
    if word == "END" or (word == "BEGIN" and not tokens.starts(_TRANSACTION, at)):
        return at + 1
    if tokens.touches(at + 2) and not tokens.touches(at + 1):  # as in SELECT :name
        return None
    return tokens.match("word :", at)  # a label


def _is_client_command(tokens: Tokens, at: int, grammar: Grammar) -> bool:
    """A line for psql, SnowSQL, sqlcmd, SQLite's shell or SQL*Plus, which needs no semicolon."""
    sql_plus = grammar.is_a("oracle") and tokens.starts(_SQL_PLUS, at) and not tokens.starts("any :=|WHEN", at)
    return sql_plus or tokens.starts("\\|!|:|. word", at)


def _starts_line(tokens: Tokens, at: int) -> bool:
    return "\n" in tokens.script[tokens.items[at - 1].end : tokens.items[at].start]


def _short_end(tokens: Tokens, start: int, stop: int) -> int:
    """Only the first words of these statements are read, so one that lacks its semicolon would hide the next."""
    for at in tokens.outer(start + 1, stop):
        if tokens.match_any(_NEXT_STATEMENT, at) and _starts_line(tokens, at) and tokens.words[at - 1] != "=":
            return at
    return stop


def _next_verb(tokens: Tokens, start: int, stop: int) -> int:
    """T-SQL needs no semicolons: a statement ends at a verb that cannot be part of it."""
    verb = tokens.words[start]
    awaited = _AWAITED.get(verb, ())
    for at in tokens.outer(start + 1, stop):
        word, before = tokens.words[at], tokens.words[at - 1]
        if word == "VALUES" or (verb == "INSERT" and tokens.starts("( SELECT", at)):
            awaited = ()
        elif word in awaited or (word in _VERBS and before == "THEN"):
            awaited = _AWAITED.get(word, ()) if verb != "ALTER" else ()
        elif word == "WITH" and before in ("AS", "FOR"):
            awaited = _DML
        elif word in _VERBS and before not in _LEADS_ON and not _is_clause(tokens, at, verb):
            return at
        elif verb == "ALTER" and word == "ADD":
            awaited = ()
    return stop


def _is_clause(tokens: Tokens, at: int, verb: str) -> bool:
    word, before = tokens.words[at], tokens.words[at - 1]
    return (
        (word == "WITH" and not tokens.starts("WITH word ()? AS ( SELECT|(", at))
        or (word == "IF" and tokens.starts("IF NOT? EXISTS name", at))
        or tokens.starts("MERGE JOIN", at)
        or (word == "FETCH" and before in ("ROW", "ROWS"))
        or (verb in ("CREATE", "ALTER") and "ON" in (before, word == "SET" and tokens.word(at - 2)))
    )


def _is_routine(tokens: Tokens, at: int) -> bool:
    if tokens.words[at] not in ("CREATE", "ALTER"):
        return False
    at = tokens.match("any OR REPLACE|ALTER", at) or at + 1
    at = tokens.match("DEFINER = any @ any", at) or tokens.match("DEFINER = any ()?", at) or at
    return tokens.starts(f"TEMP|TEMPORARY|SECURE|EDITIONABLE|NONEDITIONABLE? {ROUTINES}", at)


def _routine_end(tokens: Tokens, start: int, grammar: Grammar) -> int:
    """A routine's body holds semicolons of its own. It ends with its block, or else with its batch."""
    if grammar.is_a("tsql", "oracle"):
        return len(tokens)
    depth, declaring = 0, False
    for at in range(start, len(tokens)):
        word = tokens.words[at]
        if word == "DECLARE":
            declaring = not depth
        elif (word == "BEGIN" and not tokens.starts(_TRANSACTION, at)) or (
            word == "CASE" and tokens.word(at - 1) != "END"
        ):
            depth, declaring = depth + 1, declaring and word == "CASE"
        elif word == "END" and not tokens.starts("END IF|LOOP|WHILE|REPEAT|FOR", at):
            depth -= 1
        elif word == ";" and depth <= 0 and not declaring:
            return at
    return len(tokens)
