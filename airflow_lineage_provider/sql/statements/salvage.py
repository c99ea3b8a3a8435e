"""The tables of a statement that could not be analysed, as far as its keywords show them."""

from collections.abc import Iterator

from airflow_lineage_provider.sql.query import sources
from airflow_lineage_provider.sql.query.scope import Scope, Source
from airflow_lineage_provider.sql.relations import ROWS, STAR, Relation, unknown
from airflow_lineage_provider.sql.text.editing import matches
from airflow_lineage_provider.sql.text.tokens import Tokens

_TARGETS = (
    "INSERT|MERGE|REPLACE|UPSERT OR? REPLACE|IGNORE? INTO|OVERWRITE TABLE?",
    "DELETE FROM",
    "COPY|CHANGES INTO",
    "UPDATE",
    "TABLE|VIEW IF? NOT? EXISTS?",
)
_NO_NAMES = "SELECT|SET|WHERE|LATERAL|UNNEST|TABLE|VALUES|WITH|ON|FROM|JOIN|OF|CASE|LOCAL|DIRECTORY"
_LIST_ENDS = {"WHERE", "GROUP", "ORDER", "HAVING", "SELECT", "SET", "WINDOW", "RETURNING", "WHEN", "LIMIT"}


def salvage(tokens: Tokens, scope: Scope) -> None:
    ctes = {
        tokens.items[start + 1 + (tokens.word(start + 1) == "RECURSIVE")].text.lower()
        for start, _ in matches(tokens, "WITH|, RECURSIVE? word ()? AS NOT? MATERIALIZED? (")
    }
    written = {end for pattern in _TARGETS for start, end in matches(tokens, pattern) if _writes(tokens, start)}

    if tokens.starts("SELECT|WITH") and not scope.session.grammar.is_a("oracle", "mysql"):
        written.update(
            at + 1 for at in tokens.find_all("INTO word FROM|.") if not scope.session.variable(tokens.word(at + 1))
        )

    def tables(places: Iterator[int] | set[int]) -> Iterator[Source]:
        for at in places:
            end = tokens.match("name", at)
            if end and not tokens.starts(_NO_NAMES, at) and (at in written or tokens.word(end) != "("):
                name = tokens[at:end].name()
                if len(name) > 1 or name[0][0].lower() not in ctes:
                    yield sources.named(name, scope)

    read = tables(at for at in _read_places(tokens) if at not in written)
    rows = {origin for source in read for origin in source.relation.rows if origin[1] == ROWS}
    scope.session.read(Relation(rows=rows))
    if tokens.starts("query") and not written:
        scope.session.result = Relation([(STAR, unknown("The query could not be read"))], rows)
        scope.session.result_statement = scope.session.statement
    for target in tables(written):
        if target.table:
            scope.session.write(target.table, Relation(rows=rows))


def _writes(tokens: Tokens, at: int) -> bool:
    if tokens.words[at] in ("TABLE", "VIEW"):
        return tokens.word(0) in ("CREATE", "ALTER") and at < 6
    return tokens.words[at] != "UPDATE" or tokens.word(at - 1) in ("", ")", "(")


def _read_places(tokens: Tokens) -> Iterator[int]:
    """Where a FROM clause names something. In brackets, FROM counts only after SELECT: see EXTRACT(day FROM d)."""
    levels = ["query"]
    for at, word in enumerate(tokens.words):
        if word == "(":
            levels.append("query" if tokens.word(at + 1) == "FROM" else "call")
        elif word == ")" and len(levels) > 1:
            levels.pop()
        elif word == "SELECT" or (word in _LIST_ENDS and levels[-1] == "list"):
            levels[-1] = "query"
        elif (word == "JOIN" and tokens.word(at - 1) != "ARRAY") or (
            word in ("FROM", "USING") and levels[-1] == "query" and tokens.word(at - 1) != "DISTINCT"
        ):
            levels[-1] = "list"
            yield at + 1
        elif word == "," and levels[-1] == "list":
            yield at + 1
