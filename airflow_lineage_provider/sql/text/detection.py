"""Which dialect a text is in, when the one that was named cannot read its quotes or batches."""

import re
from collections.abc import Sequence

from airflow_lineage_provider.sql.text.editing import matches
from airflow_lineage_provider.sql.text.grammar import BROKEN, Grammar, grammar
from airflow_lineage_provider.sql.text.tokens import Tokens

_SIGNS = {
    "tsql": (
        ". [",
        "FROM|JOIN|INTO|TABLE [|#",
        "DECLARE @",
        "( NOLOCK )",
        "SELECT DISTINCT? TOP 0|(",
        "SET NOCOUNT|XACT_ABORT",
        "OBJECT_ID ( '",
        "BEGIN TRY",
    ),
    "snowflake": ("COPY INTO? @", "FROM @ word|~|%"),
}
_GO = re.compile(r"^GO[ \t\r]*$", re.IGNORECASE | re.MULTILINE)
_OTHER_QUOTING = {"": ("postgres", "mysql"), "athena": ("hive",)}
"""Dialects to try on a quote that seems not to be closed. Athena reads DDL as Hive does, and queries as Trino does."""


def likely_grammar(named: Grammar, scripts: Sequence[Tokens]) -> Grammar:
    """``scripts`` are as the named grammar read them. It stands, unless they hold what only another allows."""
    if not named.name:
        for name, signs in _SIGNS.items():
            if any(matches(tokens, sign) for tokens in scripts for sign in signs):
                return grammar(name)
        if any(_GO.search(tokens.script) for tokens in scripts if "GO" in tokens.vocabulary):
            return grammar("tsql")
    if any(BROKEN in tokens.vocabulary for tokens in scripts):
        for other in map(grammar, _OTHER_QUOTING.get(named.name, ())):
            if not any(BROKEN in other.tokens(tokens.script).vocabulary for tokens in scripts if tokens):
                return other
    return named
