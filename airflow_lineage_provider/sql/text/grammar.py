"""A dialect's tokenizer and parser, kept quiet and within bounds."""

from __future__ import annotations

import contextlib
import functools
import itertools
import logging
import re
import sys
import threading
from collections.abc import Iterator
from typing import Any

import attrs
from sqlglot import Dialect, exp
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from airflow_lineage_provider.sql.text import fallbacks, repairs
from airflow_lineage_provider.sql.text.tokens import CLOSERS, OPENERS, PADDING, Tokens, Unreadable, is_word

MAX_NESTING = 200
BROKEN = "<BROKEN>"
"""The word that stands for text which could not be split into tokens."""

_FRAMES = 50 * MAX_NESTING
_WORK_PER_TOKEN = 100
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
_SIGNS = {
    "tsql": (". [", "FROM|JOIN|INTO|TABLE [|#", "DECLARE @", "( NOLOCK )", "SELECT DISTINCT? TOP 0|("),
    "snowflake": ("COPY INTO? @", "FROM @ word|~|%"),
}
_ORACLE_QUOTES = ("[]", "{}", "()", "<>", *"!#|~")
_SEPARATORS = CLOSERS | OPENERS | {",", "*", "||", "'", "0", "AND", "OR", "WHEN", "JOIN", "UNION"}
_GO = re.compile(r"^GO[ \t\r]*$", re.IGNORECASE | re.MULTILINE)
_COMMENT = re.compile(r"^([ \t]*)(//|#[ #])", re.MULTILINE)  # elsewhere in a line, these are operators in some dialects
_limit_lock = threading.Lock()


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
        return Tokens.joined(_keywords(self.name, piece) if isinstance(piece, str) else piece for piece in pieces)

    def parse(self, *pieces: str | Tokens) -> exp.Expr:
        """The tree of a query."""
        tokens = self.joined(*pieces)
        for reader, attempt in self._attempts(repairs.normalized(tokens, self)):
            items = [token for token in attempt.items if token.token_type is not PADDING]
            dialect = _metered(type(reader.dialect))()
            dialect.work = work = itertools.repeat(True, _WORK_PER_TOKEN * (len(items) + 100))
            with contextlib.suppress(Exception):  # it raises more than ParseError on bad text
                (tree,) = dialect.parser().parse(items, tokens.script)
                if isinstance(tree, exp.Query | exp.Values | exp.Pivot):
                    return tree
            if not next(work, False):
                raise Unreadable("it would take too long to parse")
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


def likely_grammar(text: str) -> Grammar:
    """For a text of no stated dialect: the common grammar, unless it has quotes or batches that only one allows."""
    tokens = grammar("").tokens(text)
    for name, signs in _SIGNS.items():
        if any(next(repairs.matches(tokens, sign), None) for sign in signs):
            return grammar(name)
    if _GO.search(text):
        return grammar("tsql")
    escaping = map(grammar, ("postgres", "mysql") if BROKEN in tokens.words else ())
    return next((other for other in escaping if BROKEN not in other.tokens(text).words), grammar(""))


@functools.cache
def _metered(dialect: type[Dialect]) -> Any:
    """The dialect, made to stop its parser, which consults it at every turn, when its ``work`` runs out.

    sqlglot backtracks for exponential time on some texts, and catches the error that its own ``max_nodes`` raises.
    """

    plain = object.__getattribute__

    def attribute(self: Dialect, name: str) -> Any:
        if not next(plain(self, "work"), False):
            raise TimeoutError
        return plain(self, name)

    # Made without the metaclass's __new__, which would register it for the whole process.
    return type.__new__(
        type(dialect), dialect.__name__, (dialect,), {"__getattribute__": attribute, "work": itertools.repeat(True)}
    )


@functools.cache
def _keywords(dialect: str, text: str) -> Tokens:
    return grammar(dialect).tokens(text)


def check_nesting(tokens: Tokens) -> None:
    """Refuse what would overflow the stack, which compiled sqlglot does not survive."""
    depth = run = 0
    deepest = sum(map(tokens.words.count, (*OPENERS, "CASE"))) + len(tokens) // 3
    for before, word in itertools.pairwise(["", *tokens.words] if deepest > MAX_NESTING else []):
        if word in OPENERS or word == "CASE":
            depth += 1
        elif depth and (word in CLOSERS or word == "END"):
            depth -= 1
        # Prefixes nest too, as in NOT NOT NOT, so a long run of tokens that nothing separates counts as depth.
        run = 0 if word in _SEPARATORS or (word in "+-" and before not in ("+", "-", "~", "NOT")) else run + 1
        if depth + run // 3 > MAX_NESTING:
            raise Unreadable(f"it is nested more than {MAX_NESTING} deep")
    if tokens.words.count("(") != tokens.words.count(")"):
        raise Unreadable("its brackets do not match")


@contextlib.contextmanager
def parsing() -> Iterator[None]:
    """Lend sqlglot the stack that it needs, and drop what it logs from this thread, since that quotes the SQL."""
    thread, logger = threading.get_ident(), logging.getLogger("sqlglot")

    def from_elsewhere(_: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    with _limit_lock:
        sys.setrecursionlimit(sys.getrecursionlimit() + _FRAMES)
        logger.addFilter(from_elsewhere)
    try:
        yield
    finally:
        with _limit_lock:
            logger.removeFilter(from_elsewhere)
            sys.setrecursionlimit(sys.getrecursionlimit() - _FRAMES)
