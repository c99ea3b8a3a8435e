"""Small rewrites of tokens, for what sqlglot refuses or misreads. None of them changes what is read or written."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sqlglot.tokenizer_core import Token, TokenType

from airflow_lineage_provider.sql.text.editing import Edit, edited, matches, places
from airflow_lineage_provider.sql.text.tokens import CLOSERS, Tokens

if TYPE_CHECKING:
    from airflow_lineage_provider.sql.text.grammar import Grammar

DATE_FUNCTIONS = "|".join(
    f"{kind}{gap}{action}"
    for kind in ("DATE", "DATETIME", "TIME", "TIMESTAMP")
    for gap in ("", "_")
    for action in ("ADD", "BUCKET", "DIFF", "DIFF_BIG", "NAME", "PART", "SUB", "TRUNC")
)

_CONSTANT = frozenset({"'", "0", ",", "-", "NULL", "TRUE", "FALSE", "DEFAULT"})
_LONG_LIST = 20
_BEFORE_QUERY = frozenset({"", "(", ")", "UNION", "INTERSECT", "EXCEPT", "ALL", "DISTINCT"})

_UNCONDITIONAL_JOINS = {"CROSS", "NATURAL", "ARRAY", "POSITIONAL"}
_JOIN_KINDS = {"INNER", "OUTER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "ASOF", "GLOBAL", "ANY", "ALL"}
_JOIN_KINDS |= {"HASH", "LOOP", "MERGE", *_UNCONDITIONAL_JOINS}


def normalized(tokens: Tokens, grammar: Grammar) -> Tokens:
    """Rewrite what sqlglot would misread, or read slowly."""
    for repair in _REPAIRS:
        tokens = edited(tokens, repair(tokens, grammar))
    return tokens


def _constant_rows(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """Drop rows of VALUES that add no lineage: those of literals, and those shaped like the row before."""
    for _, at in matches(tokens, "VALUES ()"):
        previous: list[str] = []
        while end := tokens.match(", ()", at):
            row = tokens.words[at + 2 : end - 1]
            if _CONSTANT.issuperset(row) or (row == previous and '"' not in row):
                yield at, end, Tokens()
            at, previous = end, row


def _constant_lists(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """A long IN list of literals keeps only its first. That of a PIVOT names columns, and stays whole."""
    for start, end in matches(tokens, "IN ()") if "PIVOT" not in tokens.vocabulary else ():
        if end - start > _LONG_LIST and _CONSTANT.issuperset(tokens.words[start + 2 : end - 1]):
            yield tokens.until(",", start + 2), end - 1, Tokens()


def _table_queries(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """``TABLE t`` is a query, and also how a table is passed to a function."""
    for start, end in matches(tokens, "TABLE|MODEL name"):
        argument = tokens.word(start - 1) in (",", "=>") or (
            tokens.word(start - 1) == "(" and tokens.word(start - 2) not in ("AS", "IN", "FROM", "JOIN", *_BEFORE_QUERY)
        )
        if argument and not tokens.starts(",|)|PARTITION|ORDER|AS", end):  # a column that is called "table"
            continue
        if tokens.words[start] == "TABLE" and (argument or tokens.word(start - 1) in _BEFORE_QUERY):
            query = grammar.joined("SELECT * FROM", tokens[start + 1 : end])
            yield start, end, grammar.joined("(", query, ")") if argument else query


def _versions(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """Delta Lake's ``table@v12``."""
    if grammar.is_a("spark", ""):
        for start, end in matches(tokens, "@ word|0"):
            if tokens.follows_operand(start) and tokens.items[start + 1].text.lstrip("vV").isdigit():
                yield start, end, Tokens()


def _streams(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """Databricks reads a table as a stream with ``FROM STREAM t``."""
    for start, end in matches(tokens, "FROM|JOIN STREAM word|(" if grammar.is_a("spark") else "FROM STREAM word ("):
        if not tokens.starts("WHERE|AS|JOIN|ON|GROUP|ORDER", end - 1):
            yield start + 1, start + 2, Tokens()


def _methods(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """sqlglot forgets that the names before ``).method(`` are columns. As an operand they stay so."""
    for at in places(tokens, "."):
        if tokens.words[at - 1] == ")" and tokens.starts(". word (", at):
            yield at, at + 2, grammar.joined("+ method")


def _joins(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """sqlglot tries every way to nest joins that lack a condition. Nesting is no matter here, so each gets one."""
    if tokens.words.count("JOIN") < 6:
        return
    waiting, owed = [False], [0]
    for at, word in enumerate(tokens.words):
        if word == "(":
            waiting.append(False)
            owed.append(0)
        elif word == ")" and len(waiting) > 1:
            del waiting[-1], owed[-1]
        elif word == "JOIN":
            start = at
            while tokens.word(start - 1) in _JOIN_KINDS:
                start -= 1
            if waiting[-1]:
                owed[-1] += 1
                yield start, start, grammar.tokens("ON 1")
            waiting[-1] = _UNCONDITIONAL_JOINS.isdisjoint(tokens.words[start:at])
        elif word == "ON" and not waiting[-1] and owed[-1]:
            owed[-1] -= 1
            yield at, at + 1, grammar.tokens("AND")
        elif word in ("ON", "USING", "SELECT", ",", "APPLY", "VIEW") and tokens.word(at - 1) != "JOIN":
            waiting[-1] = False


def _nested_types(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """sqlglot reads ``DATE(x)`` once as a type and once as a call, which doubles the time at each level."""
    types, levels = grammar.dialect.parser_class.TYPE_TOKENS, [0]
    for at in places(tokens, "(|[|)|]") if tokens.words.count("(") + tokens.words.count("[") > 3 else ():
        if tokens.words[at] in CLOSERS:
            levels = levels[:-1] or [0]
            continue
        typed = at > 0 and (tokens.items[at - 1].token_type in types or tokens.words[at - 1] == "INTERVAL")
        levels.append(levels[-1] + typed)
        if typed and levels[-1] > 3 and tokens.word(at - 2) not in ("AS", "::"):
            yield at - 1, at, grammar.tokens("nested" if tokens.words[at] == "(" else "")


def _array_paths(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """BigQuery's ``FROM t, t.items i WITH OFFSET`` is short for UNNEST."""
    for start, _ in matches(tokens, ",|JOIN name AS? word WITH OFFSET") if "OFFSET" in tokens.words else ():
        end = tokens.match("name", start + 1) or start
        yield start + 1, end, grammar.joined("UNNEST(", tokens[start + 1 : end], ")")


def _bulk_files(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    for start, end in matches(tokens, "OPENROWSET () WITH? ()?"):
        if tokens.starts("BULK '", start + 2):
            yield start, end, grammar.joined("read_files(", tokens[start + 3 : start + 4], ")")


def _script_columns(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """Hive's ``TRANSFORM (...) USING 'script' AS a, b`` gets brackets around its columns."""
    for _, end in matches(tokens, "USING ' AS word"):
        stop = tokens.until("FROM|ROW|RECORDREADER|CLUSTER|DISTRIBUTE|SORT|USING", end - 1)
        yield end - 1, stop, grammar.joined("(", tokens[end - 1 : stop], ")")


def _table_options(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """Older sqlglot takes ``t (NOLOCK)`` for a call, and ``t PARTITION (p)`` for an alias."""
    pattern = "WITH? ( NOLOCK )" if grammar.is_a("tsql") else "PARTITION|SUBPARTITION ()"
    for span in matches(tokens, pattern) if grammar.is_a("tsql", "oracle") else ():
        yield *span, Tokens()


def _identities(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """T-SQL's ``IDENTITY(int, 1, 1)`` numbers rows. Its first argument is a type."""
    for span in matches(tokens, "IDENTITY ()") if grammar.is_a("tsql") else ():
        yield *span, grammar.joined("0")


def _double_quotes(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """With no dialect, backticks around names show that double quotes are around strings."""
    backticks = {at: tokens.script.startswith("`", tokens.items[at].start) for at in places(tokens, '"')}
    for at, backtick in backticks.items() if not grammar.name and any(backticks.values()) else ():
        if not backtick and tokens.word(at - 1) not in ("FROM", "JOIN", ".") and tokens.word(at + 1) != ".":
            yield at, at + 1, Tokens.of([Token(TokenType.STRING, tokens.items[at].text)])


def _ambiguous_functions(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """Dialects differ on where these take their unit or type, so with no dialect they are read as plain calls."""
    if not grammar.name:
        for start, _ in matches(tokens, f"{DATE_FUNCTIONS} ("):
            yield start, start + 1, grammar.tokens("date_bucket")
        for start, end in matches(tokens, "CONVERT|TRY_CONVERT ( word ()? ,"):
            if tokens.items[start + 2].token_type is not TokenType.VAR and tokens.words[start + 2] != '"':
                yield start, end, grammar.tokens("converted(")


_REPAIRS = (
    _constant_rows,
    _constant_lists,
    _table_queries,
    _versions,
    _streams,
    _methods,
    _joins,
    _nested_types,
    _array_paths,
    _bulk_files,
    _script_columns,
    _table_options,
    _identities,
    _double_quotes,
    _ambiguous_functions,
)
