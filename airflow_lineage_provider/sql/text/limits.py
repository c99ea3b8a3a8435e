"""Keep sqlglot's parser within bounds of time and stack, and keep it from logging the SQL."""

import contextlib
import functools
import itertools
import logging
import sys
import threading
from collections.abc import Iterator
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.tokenizer_core import Token

from airflow_lineage_provider.sql.text.tokens import CLOSERS, OPENERS, Tokens, Unreadable

MAX_NESTING = 200

_FRAMES = 50 * MAX_NESTING
_STEPS_PER_TOKEN = 100
_SEPARATORS = CLOSERS | OPENERS | {",", "*", "||", "'", "0", "AND", "OR", "WHEN", "JOIN", "UNION"}
_limit_lock = threading.Lock()
_logger = logging.getLogger("sqlglot")


def parse_query(dialect: Dialect, tokens: list[Token], script: str) -> exp.Expr | None:
    """The tree, or None if the dialect does not read the tokens as one query."""
    metered = _metered(type(dialect))()
    metered.steps = steps = itertools.repeat(True, _STEPS_PER_TOKEN * (len(tokens) + 100))
    with contextlib.suppress(Exception):  # it raises more than ParseError on bad text
        (tree,) = metered.parser().parse(tokens, script)
        if isinstance(tree, (exp.Query, exp.Values, exp.Pivot)):
            return tree
    if not next(steps, False):
        raise Unreadable("it would take too long to parse")
    return None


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
    thread = threading.get_ident()

    def from_elsewhere(_: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    with _limit_lock:
        sys.setrecursionlimit(sys.getrecursionlimit() + _FRAMES)
        _logger.addFilter(from_elsewhere)
    try:
        yield
    finally:
        with _limit_lock:
            _logger.removeFilter(from_elsewhere)
            sys.setrecursionlimit(sys.getrecursionlimit() - _FRAMES)


@functools.cache
def _metered(dialect: type[Dialect]) -> Any:
    """The dialect, made to stop its parser, which consults it at every turn, when its ``steps`` run out.

    sqlglot backtracks for exponential time on some texts, and catches the error that its own ``max_nodes`` raises.
    """

    plain = object.__getattribute__

    def attribute(self: Dialect, name: str) -> Any:
        if not next(plain(self, "steps"), False):
            raise TimeoutError
        return plain(self, name)

    # Made without the metaclass's __new__, which would register it for the whole process.
    members = {"__getattribute__": attribute, "steps": itertools.repeat(True)}
    return type.__new__(type(dialect), dialect.__name__, (dialect,), members)
