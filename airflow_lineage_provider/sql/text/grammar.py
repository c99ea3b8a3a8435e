"""A dialect's tokenizer and parser, with the repairs and second attempts that sqlglot needs."""

import functools
import re
from collections.abc import Iterator

import attrs
from sqlglot import Dialect, exp
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from airflow_lineage_provider.sql.text import fallbacks, limits, repairs
from airflow_lineage_provider.sql.text.patterns import is_word
from airflow_lineage_provider.sql.text.tokens import PADDING, Tokens, Unreadable

BROKEN = "<BROKEN>"
"""The word that stands for text which could not be split into tokens."""

_RESTARTS = 20
_ALIASES = {
    "ansi": "",
    "generic": "",
    "awsathena": "athena",
    "greenplum": "postgres",
    "mariadb": "mysql",
    "mssql": "tsql",
    "postgresql": "postgres",
    "sparksql": "spark",
    "sqlserver": "tsql",
}
_RELATIVES = ("postgres", "snowflake", "databricks", "bigquery", "duckdb", "tsql", "mysql", "oracle", "clickhouse")
_ORACLE_QUOTES = ("[]", "{}", "()", "<>", *"!#|~")
_COMMENT = re.compile(r"^([ \t]*)(//|#[ #])", re.MULTILINE)  # elsewhere in a line, these are operators in some dialects


@attrs.frozen
class Grammar:
    name: str
    """sqlglot's name for the dialect. It is empty for the one that accepts the common forms of all."""
    family: frozenset[str]
    dialect: Dialect
    tokenizer: type[Tokenizer]

    def is_a(self, *names: str) -> bool:
        """Whether this is one of the dialects, or derives from one as Redshift does from PostgreSQL."""
        return not self.family.isdisjoint(names)

    def tokens(self, text: str) -> Tokens:
        """After an unclosed quote or comment, reading starts again at the next semicolon."""
        items: list[Token] = []
        unread = text = text if self.name else _COMMENT.sub(r"\1--", text)
        for _ in range(_RESTARTS):
            tokenizer = self.tokenizer(self.dialect)
            try:
                return Tokens.of(items + tokenizer.tokenize(unread), text)
            except TokenError:
                items += tokenizer.tokens
                start = text.find(";", items[-1].end + 1 if items else 0) + 1 or len(text)
                items += [Token(TokenType.VAR, BROKEN), Token(TokenType.SEMICOLON, ";", end=start - 1)]
                unread = text[start:].rjust(len(text))
        return Tokens.of([*items, Token(TokenType.VAR, BROKEN)], text)

    def joined(self, *pieces: str | Tokens) -> Tokens:
        """Tokens, and the keywords to put between them."""
        return Tokens.joined([_keywords(self.name, piece) if isinstance(piece, str) else piece for piece in pieces])

    def parse(self, *pieces: str | Tokens) -> exp.Expr:
        """The tree of a query."""
        tokens = self.joined(*pieces)
        for reader, attempt in self._attempts(repairs.normalized(tokens, self)):
            items = [token for token in attempt.items if token.token_type is not PADDING]
            if tree := limits.parse_query(reader.dialect, items, tokens.script):
                return tree
        raise Unreadable("its syntax is not understood")

    def expression(self, tokens: Tokens) -> exp.Expr:
        expression: exp.Expr = self.parse("SELECT (", tokens, ")").expressions[0]
        return expression

    def _attempts(self, tokens: Tokens) -> Iterator[tuple[Grammar, Tokens]]:
        """Databases borrow each other's syntax faster than sqlglot follows, so other dialects get a try."""
        yield self, tokens
        tokens = fallbacks.simplified(tokens, self)
        yield self, tokens
        for name in _RELATIVES:
            yield grammar(name), grammar(name)._adopted(tokens)

    def _adopted(self, tokens: Tokens) -> Tokens:
        """Another dialect's tokens, with this one's keywords. Quotes keep the meaning that they had there."""
        items = [
            Token(self.tokenizer.KEYWORDS.get(word, TokenType.VAR), old.text, old.line, old.col, old.start, old.end)
            if is_word(word) and word != '"' and old.text.upper() == word
            else old
            for old, word in zip(tokens.items, tokens.words, strict=True)
        ]
        return attrs.evolve(tokens, items=items)


@functools.lru_cache(128)
def grammar(name: str) -> Grammar:
    """Raises ValueError for a dialect that sqlglot does not have."""
    name = name.strip().lower()
    name = _ALIASES.get(name, name)
    dialect = Dialect.get_or_raise("trino" if name == "athena" else name)
    # The tokenizer would turn what follows a "command" such as CALL or BEGIN into one string.
    settings: dict[str, object] = {"COMMANDS": set()}
    settings["BYTE_STRING_ESCAPES"] = dialect.tokenizer_class.BYTE_STRING_ESCAPES  # older sqlglot would reset it
    if name in ("", "athena"):
        settings["IDENTIFIERS"] = ['"', "`"]
    if not name:
        settings["RAW_STRINGS"] = ["$$", "$body$", "$BODY$", "$function$"]
    if name == "oracle":  # older sqlglot lacks q'[...]'
        quotes = [(f"{q}'{pair[0]}", f"{pair[-1]}'") for q in ("q", "Q", "nq", "NQ") for pair in _ORACLE_QUOTES]
        settings["RAW_STRINGS"] = [*dialect.tokenizer_class.RAW_STRINGS, *quotes]
    family = {kind.__name__.lower() for kind in type(dialect).__mro__} | {name}
    return Grammar(name, frozenset(family), dialect, type("Tokenizer", (dialect.tokenizer_class,), settings))


@functools.cache
def _keywords(dialect: str, text: str) -> Tokens:
    return grammar(dialect).tokens(text)
