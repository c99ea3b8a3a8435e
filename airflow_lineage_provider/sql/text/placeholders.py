"""Bind parameters, in every style that drivers have, become the one that all of sqlglot's dialects read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sqlglot.tokenizer_core import Token, TokenType

from airflow_lineage_provider.sql.text.editing import Edit, edited, places
from airflow_lineage_provider.sql.text.tokens import UNKNOWN, Tokens

if TYPE_CHECKING:
    from airflow_lineage_provider.sql.text.grammar import Grammar


def with_question_marks(tokens: Tokens, grammar: Grammar) -> Tokens:
    """Every DB-API style of placeholder becomes ``?``, but for ``:name``, which may be a variable."""
    return edited(tokens, _placeholders(tokens, grammar))


def named_placeholder(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    """One with a name, which is replaced only if the query does not parse with it as a variable."""
    named = tokens.touches(start + 1) and not tokens.follows_operand(start)
    if named and tokens.word(start - 1) not in ("FROM", "JOIN"):
        yield _placeholder(tokens, start, end, grammar)


def _placeholder(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Edit:
    """The driver puts in the brackets of ``IN %s`` and ``VALUES %s``."""
    mark = Tokens.of([Token(TokenType.PLACEHOLDER, "?")])
    if tokens.word(start - 1) in ("IN", "VALUES"):
        mark = grammar.joined("(", mark, ")")
    return start, end, mark


def _placeholders(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    for at in places(tokens, "%|:|?|?::|{"):
        word = tokens.words[at]
        if word == "?::":
            yield at, at + 1, grammar.joined("::" if tokens.follows_operand(at) else "? ::")
        elif word == "%" and tokens.word(at + 1) == "%":
            yield at, at + 2, tokens[at : at + 1]
        elif tokens.follows_operand(at) and not tokens.starts("% () S", at):
            continue
        elif word == "?":
            yield _placeholder(tokens, at, at + 1 + (tokens.touches(at + 1) and tokens.word(at + 1) == "0"), grammar)
        elif tokens.touches(at + 1) and (end := tokens.match("% ()? S|D", at) or tokens.match(": 0", at)):
            yield _placeholder(tokens, at, end, grammar)
        elif grammar.is_a("clickhouse") and (end := tokens.match("{ word : word ()? }", at)):
            named = tokens.word(at + 3) == "IDENTIFIER"
            yield (at, end, grammar.tokens(UNKNOWN)) if named else _placeholder(tokens, at, end, grammar)
