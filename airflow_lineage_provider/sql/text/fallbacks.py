"""Rewrites for a query that did not parse: what is no matter to lineage is left out, and short forms are spelt out."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from airflow_lineage_provider.sql.text.editing import Edit, rewritten
from airflow_lineage_provider.sql.text.placeholders import named_placeholder
from airflow_lineage_provider.sql.text.tokens import EMPTY, Tokens, listed

if TYPE_CHECKING:
    from airflow_lineage_provider.sql.text.grammar import Grammar

# Time travel, hints, locks and the like, with what to put in their place.
_CLAUSES = {
    "XML|JSON PATH|AUTO|RAW ()? , TYPE|ROOT|ELEMENTS ()?": "XML PATH",
    "WINDOW (": "time_window(",
    "FOR? SYSTEM_TIME|SYSTEM_VERSION|TIMESTAMP|VERSION AS OF @|:? any '|()?": "",
    "AS OF SCN|TIMESTAMP|SYSTEM TIME? -|:? any '|()?": "",
    "AS OF PERIOD FOR word any '|()?": "",
    "VERSIONS BETWEEN SCN|TIMESTAMP any '|()? AND any '|()?": "",
    "FOR SYSTEM_TIME ALL": "",
    "AT|BEFORE|END ( TIMESTAMP|OFFSET|STATEMENT|STREAM|VERSION => any '|()? )": "",
    "CHANGES ()": "",
    "SAMPLE|TABLESAMPLE BLOCK|BERNOULLI|SYSTEM? () SEED|REPEATABLE? ()?": "",
    "PARTITION|SUBPARTITION FOR ()": "",
    "PARTITION BY () LEFT|RIGHT|FULL OUTER? JOIN": "LEFT JOIN",
    "PARTITION BY () ON": "ON",
    "USING <|>": "",
    "SIMILAR ' ESCAPE '": "FROM 1",
    "PARSE|TRY_PARSE (": "CAST(",
    "USING ' )": ")",
    "WITH CHECK OPTION": "",
    "OPTION ()": "",
    "FOR UPDATE|SHARE OF name NOWAIT?": "",
    "FOR READ ONLY": "",
    "WITH UR|CS|RS|RR end": "",
    "WITH ORDINALITY": "",
    "FOR ORDINALITY": "INT",
    "WITH TIES": "",
    "BULK COLLECT": "",
    "SEARCH DEPTH|BREADTH FIRST BY word ,? word? SET word": "",
    "CYCLE word SET word USING word": "",
    "CYCLE word SET word TO any DEFAULT any": "",
    "ORDER SIBLINGS BY": "ORDER BY",
    "MINUS": "EXCEPT",
    "SEL": "SELECT",
    "VALUES ROW": "VALUES",
    ", ROW": ",",
    "MULTISET (": "ARRAY(",
    "CURSOR (": "ARRAY(",
    "SUBSET word = ()": "",
    "LIMIT 0 ,? 0? end": "",
    "OFFSET 0 ROW|ROWS": "",
    "ONLY": "",
    "ON OVERFLOW TRUNCATE|ERROR '? WITH|WITHOUT? COUNT?": "",
    "DEFAULT -? any ON CONVERSION? ERROR|EMPTY": "",
    "NULL|ERROR|TRUE|FALSE|EMPTY ARRAY|OBJECT? ON ERROR|EMPTY": "",
    "WITH|WITHOUT CONDITIONAL|UNCONDITIONAL? ARRAY? WRAPPER": "",
    "KEEP|OMIT QUOTES": "",
    "FORMAT JSON": "",
    "EXISTS PATH": "PATH",
    "AT LOCAL": "",
    ") ( DECIMAL|NUMERIC|INTEGER|BIGINT|FLOAT|CHAR|VARCHAR|DATE ()? )": ")",  # Teradata's cast
    "USING CHAR_CS|NCHAR_CS": ", 1, 1",
    "INTERVAL word|() YEAR|MONTH|WEEK|DAY|HOUR|MINUTE|SECOND TO word": "NULL",
}
_STAR_MODIFIERS = {"SET": "REPLACE", "DROP": "EXCEPT", "RENAME": "RENAME"}


def simplified(tokens: Tokens, grammar: Grammar) -> Tokens:
    short_forms = {
        "USING () AS word": _join_alias,
        ":|$|@ word|0": named_placeholder,
        "|> SET|DROP|RENAME": _pipe,
        "WITH ()": _named_expressions,
        "MAP|REDUCE word": _script,
    }
    return rewritten(rewritten(tokens, _CLAUSES, grammar), short_forms, grammar)


def _join_alias(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    yield end - 2, end, EMPTY


def _pipe(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    """The pipe operators that change some columns and keep the rest."""
    verb = tokens.words[end - 1]
    clause = tokens[end : tokens.until("|>", end)]
    items = clause.split()
    if verb == "SET":
        items = [grammar.joined(item[2:], "AS", item[:1]) for item in items]
    yield start + 1, end + len(clause), grammar.joined(f"SELECT * {_STAR_MODIFIERS[verb]} (", *listed(items), ")")


def _named_expressions(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    """BigQuery's ``WITH(a AS x, a + 1)``, in which each name can be used by those after it."""
    if tokens.starts("word AS", start + 2):
        *named, last = tokens[start + 2 : end - 1].split()
        opening = [grammar.joined("FROM (SELECT *,", item[2:], "AS", item[:1]) for item in reversed(named)]
        yield start, end, grammar.joined("(SELECT", last, *opening, *[")"] * (len(named) + 1))


def _script(tokens: Tokens, start: int, end: int, grammar: Grammar) -> Iterator[Edit]:
    """Hive's MAP and REDUCE are SELECT TRANSFORM."""
    if tokens.starts("USING '", stop := tokens.until("USING|MAP|REDUCE", start + 1)):
        yield start, stop, grammar.joined("SELECT TRANSFORM (", tokens[start + 1 : stop], ")")
