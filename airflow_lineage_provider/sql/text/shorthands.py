"""Forms that sqlglot does not have, spelt out in SQL that means the same. Tried on a query that did not parse."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from airflow_lineage_provider.sql.text.repairs import Edit, edited, matches
from airflow_lineage_provider.sql.text.tokens import Tokens, listed

if TYPE_CHECKING:
    from airflow_lineage_provider.sql.text.grammar import Grammar

_STAR_MODIFIERS = {"SET": "REPLACE", "DROP": "EXCEPT", "RENAME": "RENAME"}


def spelt_out(tokens: Tokens, grammar: Grammar) -> Tokens:
    for repair in (_pipes, _named_expressions, _scripts):
        tokens = edited(tokens, repair(tokens, grammar))
    return tokens


def _pipes(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """The pipe operators that change some columns and keep the rest."""
    for start, end in matches(tokens, "|> SET|DROP|RENAME"):
        verb = tokens.words[end - 1]
        clause = tokens[end : tokens.until("|>", end)]
        items = clause.split()
        if verb == "SET":
            items = [grammar.joined(item[2:], "AS", item[:1]) for item in items]
        yield start + 1, end + len(clause), grammar.joined(f"SELECT * {_STAR_MODIFIERS[verb]} (", *listed(items), ")")


def _named_expressions(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """BigQuery's ``WITH(a AS x, a + 1)``, in which each name can be used by those after it."""
    for start, end in matches(tokens, "WITH ()"):
        if tokens.starts("word AS", start + 2):
            *named, last = tokens[start + 2 : end - 1].split()
            opening = [grammar.joined("FROM (SELECT *,", item[2:], "AS", item[:1]) for item in reversed(named)]
            yield start, end, grammar.joined("(SELECT", last, *opening, *[")"] * (len(named) + 1))


def _scripts(tokens: Tokens, grammar: Grammar) -> Iterator[Edit]:
    """Hive's MAP and REDUCE are SELECT TRANSFORM."""
    for start, _ in matches(tokens, "MAP|REDUCE word"):
        if tokens.starts("USING '", end := tokens.until("USING|MAP|REDUCE", start + 1)):
            yield start, end, grammar.joined("SELECT TRANSFORM (", tokens[start + 1 : end], ")")
