"""Small rewrites of tokens, for what sqlglot refuses or misreads. None of them changes what is read or written."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sqlglot.tokenizer_core import Token, TokenType

from airflow_lineage_provider.sql.text.editing import Edit, Rules, edited, places, rewritten
from airflow_lineage_provider.sql.text.tokens import CLOSERS, EMPTY, Tokens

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
    tokens = rewritten(tokens, _rules(grammar.family), grammar)
    for repair in (_joins, _nested_types, _double_quotes):
        tokens = edited(tokens, repair(tokens, grammar))
    return tokens


@functools.cache
def _rules(family: frozenset[str]) -> Rules:
    common: Rules = {
        "VALUES () , (": _constant_rows,
        "IN ()": _constant_list,
        "TABLE|MODEL name": _table_query,
        "FROM STREAM word (": _stream,
        # sqlglot forgets that the names before ``).method(`` are columns. As an operand they stay so.
        ") . word (": ") + method(",
        ",|JOIN name AS? word WITH OFFSET": _array_path,
        "OPENROWSET () WITH? ()?": _bulk_file,
        "USING ' AS word": _script_columns,
    }
    by_dialect: dict[str, Rules] = {
        "spark": {"@ word|0": _version, "FROM|JOIN STREAM word|(": _stream},
        # Older sqlglot takes ``t (NOLOCK)`` for a call, and ``t PARTITION (p)`` for an alias.
        "oracle": {"PARTITION|SUBPARTITION ()": ""},
        "tsql": {"WITH? ( NOLOCK )": "", "IDENTITY ()": "0"},  # the first argument of IDENTITY is a type
        # Dialects differ on where these functions take their unit or type, so they are read as plain calls.
        "": {"@ word|0": _version, f"{DATE_FUNCTIONS} (": "date_bucket(", "CONVERT|TRY_CONVERT ( word ()? ,": _convert},
    }
    return dict(rule for rules in (common, *filter(None, map(by_dialect.get, family))) for rule in rules.items())


def _constant_rows(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    """Drop rows of VALUES that add no lineage: those of literals, and those shaped like the row before."""
    at, previous = end - 2, None
    while stop := tokens.match(", ()", at):
        row = tokens.words[at + 2 : stop - 1]
        if _CONSTANT.issuperset(row) or (row == previous and '"' not in row):
            yield at, stop, EMPTY
        at, previous = stop, row


def _constant_list(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    """A long IN list of literals keeps only its first. That of a PIVOT names columns, and stays whole."""
    long = end - start > _LONG_LIST and "PIVOT" not in tokens.vocabulary
    if long and _CONSTANT.issuperset(tokens.words[start + 2 : end - 1]):
        yield tokens.until(",", start + 2), end - 1, EMPTY


def _table_query(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    """``TABLE t`` is a query, and also how a table is passed to a function."""
    argument = tokens.word(start - 1) in (",", "=>") or (
        tokens.word(start - 1) == "(" and tokens.word(start - 2) not in ("AS", "IN", "FROM", "JOIN", *_BEFORE_QUERY)
    )
    if argument and not tokens.starts(",|)|PARTITION|ORDER|AS", end):  # a column that is called "table"
        return
    if tokens.words[start] == "TABLE" and (argument or tokens.word(start - 1) in _BEFORE_QUERY):
        query = grammar.joined("SELECT * FROM", tokens[start + 1 : end])
        yield start, end, grammar.joined("(", query, ")") if argument else query


def _version(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    """Delta Lake's ``table@v12``."""
    if tokens.follows_operand(start) and tokens.items[start + 1].text.lstrip("vV").isdigit():
        yield start, end, EMPTY


def _stream(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    """Databricks reads a table as a stream with ``FROM STREAM t``."""
    if not tokens.starts("WHERE|AS|JOIN|ON|GROUP|ORDER", start + 2):
        yield start + 1, start + 2, EMPTY


def _array_path(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    """BigQuery's ``FROM t, t.items i WITH OFFSET`` is short for UNNEST."""
    stop = tokens.match("name", start + 1) or start
    yield start + 1, stop, grammar.joined("UNNEST(", tokens[start + 1 : stop], ")")


def _bulk_file(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    if tokens.starts("BULK '", start + 2):
        yield start, end, grammar.joined("read_files(", tokens[start + 3 : start + 4], ")")


def _script_columns(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    """Hive's ``TRANSFORM (...) USING 'script' AS a, b`` gets brackets around its columns."""
    stop = tokens.until("FROM|ROW|RECORDREADER|CLUSTER|DISTRIBUTE|SORT|USING", end - 1)
    yield end - 1, stop, grammar.joined("(", tokens[end - 1 : stop], ")")


def _convert(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    if tokens.items[start + 2].token_type is not TokenType.VAR and tokens.words[start + 2] != '"':
        yield start, end, grammar.joined("converted(")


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
                yield start, start, grammar.joined("ON 1")
            waiting[-1] = _UNCONDITIONAL_JOINS.isdisjoint(tokens.words[start:at])
        elif word == "ON" and not waiting[-1] and owed[-1]:
            owed[-1] -= 1
            yield at, at + 1, grammar.joined("AND")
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
            yield at - 1, at, grammar.joined("nested" if tokens.words[at] == "(" else "")


def _double_quotes(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """With no dialect, backticks around names show that double quotes are around strings."""
    if grammar.name:
        return
    backticks = {at: tokens.script.startswith("`", tokens.items[at].start) for at in places(tokens, '"')}
    for at, backtick in backticks.items() if any(backticks.values()) else ():
        if not backtick and tokens.word(at - 1) not in ("FROM", "JOIN", ".") and tokens.word(at + 1) != ".":
            yield at, at + 1, Tokens.of([Token(TokenType.STRING, tokens.items[at].text)])
