"""Find patterns among tokens at any depth, and replace them."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from airflow_lineage_provider.sql.text.patterns import first_words, needed_words
from airflow_lineage_provider.sql.text.tokens import Tokens

if TYPE_CHECKING:
    from airflow_lineage_provider.sql.text.grammar import Grammar

Edit = tuple[int, int, Tokens]
"""Where a run of tokens starts and ends, and what replaces it."""
Rules = Mapping[str, str | Callable[[Tokens, int, int, "Grammar"], Iterator[Edit]]]
"""For each pattern, the keywords that replace a match, or a function that makes edits from its start and end."""


def edited(tokens: Tokens, edits: Iterable[Edit]) -> Tokens:
    """Apply edits that come in order. One that overlaps the one before it is left out."""
    runs, done = [], 0
    for start, end, new in edits:
        if start >= done:
            runs += [tokens[done:start], new]
            done = end
    return Tokens.joined([*runs, tokens[done:]]) if runs else tokens


def rewritten(tokens: Tokens, rules: Rules, grammar: Grammar) -> Tokens:
    for pattern, rule in rules.items():
        if not (spans := matches(tokens, pattern)):
            continue
        if isinstance(rule, str):
            tokens = edited(tokens, [(*span, grammar.joined(rule)) for span in spans])
        else:
            tokens = edited(tokens, [edit for span in spans for edit in rule(tokens, *span, grammar)])
    return tokens


def places(tokens: Tokens, pattern: str) -> list[int]:
    """Every position, at any depth, that holds a word with which the pattern can start."""
    if any(map(tokens.vocabulary.isdisjoint, needed_words(pattern))):
        return []
    return list(itertools.compress(itertools.count(), map(first_words(pattern).__contains__, tokens.words)))


def matches(tokens: Tokens, pattern: str) -> list[tuple[int, int]]:
    spans = []
    for at in places(tokens, pattern):
        if (end := tokens.match(pattern, at)) and tokens.word(at - 1) != ".":
            spans.append((at, end))
    return spans
