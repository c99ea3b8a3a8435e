"""Find patterns among tokens at any depth, and replace them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from airflow_lineage_provider.sql.text.tokens import Tokens, first_words

Edit = tuple[int, int, Tokens]
"""Where a run of tokens starts and ends, and what replaces it."""


def edited(tokens: Tokens, edits: Iterator[Edit]) -> Tokens:
    """Apply edits that come in order. One that overlaps the one before it is left out."""
    runs, done = [], 0
    for start, end, new in edits:
        if start >= done:
            runs += [tokens[done:start], new]
            done = end
    return Tokens.joined([*runs, tokens[done:]]) if runs else tokens


def places(tokens: Tokens, pattern: str) -> list[int]:
    """Every position, at any depth, that holds a word with which the pattern can start."""
    first = first_words(pattern)
    if first.isdisjoint(tokens.vocabulary):
        return []
    return list(itertools.compress(itertools.count(), map(first.__contains__, tokens.words)))


def matches(tokens: Tokens, pattern: str) -> Iterator[tuple[int, int]]:
    for at in places(tokens, pattern):
        if (end := tokens.match(pattern, at)) and tokens.word(at - 1) != ".":
            yield at, end


def dropped(tokens: Tokens, pattern: str) -> Tokens:
    return edited(tokens, ((*span, Tokens()) for span in matches(tokens, pattern)))
