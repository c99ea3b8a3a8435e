"""The patterns that tokens are read with.

A pattern is a list of elements, such as ``"DROP TABLE|VIEW IF? EXISTS? name"``. An element is a choice of words,
optional if it ends in ``?``. Matching never goes back to try another choice. Besides keywords and punctuation:

    '  "  0    any string, quoted name or number
    ()         brackets, with all that they hold
    word       one keyword or name
    name       a dotted name
    any        one token, or brackets
    query      nothing, at the start of a query
    end        nothing, at the end of the statement
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from airflow_lineage_provider.sql.text.tokens import Tokens

_QUERY_VERBS = frozenset({"SELECT", "SEL", "VALUES", "FROM", "PIVOT", "UNPIVOT"})
_CTES = ("WITH FUNCTION word (", "WITH RECURSIVE? any ()? AS NOT|MATERIALIZED|(")


def is_word(word: str) -> bool:
    return word == '"' or word[:1] == "_" or (word != "0" and word.lstrip("#")[:1].isalnum())


def _brackets(tokens: Tokens, start: int) -> int | None:
    words, depth = tokens.words, 0
    for at in range(start, len(words) if tokens.word(start) == "(" else 0):
        if (word := words[at]) == "(":
            depth += 1
        elif word == ")" and not (depth := depth - 1):
            return at + 1
        elif word == ";":
            break
    return None


def _name(tokens: Tokens, at: int) -> int | None:
    """A dotted name, which may hold more than words: ``#temp``, ``my-project-1.d.t``, ``db..t``, ``t@link``."""
    at += tokens.word(at) in ("#", "@")
    at += tokens.word(at) == "#"
    if not is_word(word := tokens.word(at)):
        return None
    while True:
        at += 1
        before, word = word, tokens.word(at)
        if word == "." or (before == "." and (is_word(word) or word in ("#", "0"))):
            continue
        if not (tokens.touches(at) and '"' not in (before, word) and (is_word(word) or word in "-0#$@")):
            return at


def _query(tokens: Tokens, start: int) -> int | None:
    """Nothing, at a place where a query starts."""
    at = start
    while (word := tokens.word(at)) == "(":
        at += 1
    if word != "WITH":
        return start if word in _QUERY_VERBS or (word == "TABLE" and _name(tokens, at + 1)) else None
    # After AS or a bracket it can be nothing else. Elsewhere it may begin an option, such as WITH (TABLOCK).
    found = at > start or tokens.word(at - 1) in ("", "AS") or tokens.match_any(_CTES, at)
    # ClickHouse has ``WITH expression AS name``.
    found = found or tokens.starts("AS word SELECT", tokens.until("SELECT|WITH", at + 1) - 2)
    return start if found and not tokens.starts("WITH ( word ,|)", at) else None


_Reader = Callable[["Tokens", int], int | None]
_READERS: dict[str, _Reader] = {
    "()": _brackets,
    "any": lambda tokens, at: _brackets(tokens, at) or (at + 1 if at < len(tokens) else None),
    "end": lambda tokens, at: at if tokens.word(at) in ("", ";") else None,
    "name": _name,
    "query": _query,
    "word": lambda tokens, at: at + 1 if is_word(tokens.word(at)) else None,
}


@functools.cache
def compiled(pattern: str) -> list[tuple[frozenset[str], list[_Reader], bool]]:
    """For each element: its words, its readers, and whether it is optional."""
    elements = []
    for element in pattern.split():
        choices = [element] if element == "|>" else element.removesuffix("?").split("|")
        words = frozenset(choice for choice in choices if choice not in _READERS)
        elements.append((words, [_READERS[c] for c in choices if c in _READERS], element.endswith("?")))
    return elements


@functools.cache
def first_words(*patterns: str) -> frozenset[str]:
    """The words with which the patterns can start. None are given if one may start with a reader."""
    first: set[str] = set()
    for pattern in patterns:
        for words, readers, optional in compiled(pattern):
            if readers:
                return frozenset()
            first |= words
            if not optional:
                break
    return frozenset(first)


@functools.cache
def needed_words(pattern: str) -> list[frozenset[str]]:
    """A match holds a word from each of these sets."""
    return [words for words, readers, optional in compiled(pattern) if not (readers or optional)]
