"""Statements that create, empty and drop tables and views."""

from airflow_lineage_provider.model import Change, Field
from airflow_lineage_provider.sql.query import sources
from airflow_lineage_provider.sql.query.scope import Scope
from airflow_lineage_provider.sql.relations import NOTHING, STAR, Relation, Table, united, unknown
from airflow_lineage_provider.sql.statements import column_definitions, inserts, selects
from airflow_lineage_provider.sql.text.cursor import Cursor
from airflow_lineage_provider.sql.text.grammar import Grammar
from airflow_lineage_provider.sql.text.tokens import Name, Tokens, Unreadable

_TEMPORARY = frozenset({"TEMP", "TEMPORARY", "VOLATILE", "CACHE"})
_AFTER_QUERY = (
    "WITH NO? DATA",
    "WITH NO SCHEMA BINDING",
    "WITH CASCADED|LOCAL? CHECK OPTION",
    "WITH READ ONLY",
    "DISTRIBUTED BY|RANDOMLY|REPLICATED",
    "ON COMMIT",
    "COMMENT ' end",
)


def create(tokens: Tokens, scope: Scope) -> None:
    """CREATE TABLE and CREATE VIEW. Spark's CACHE TABLE ... AS makes a temporary one."""
    session, (head, rest) = scope.session, tokens.cut("TABLE|VIEW")
    modifiers, cursor = set(head.words), Cursor(rest, 1)
    optional, name = cursor.take("IF NOT EXISTS"), cursor.name()
    cursor.take("ON CLUSTER name|'")
    destination = cursor.take("TO name")[1:]  # of a ClickHouse view
    options, query = _options_and_query(cursor.rest())
    if "CACHE" in modifiers and not query:
        return
    if options.after("AS EXECUTE"):
        raise Unreadable("its query is not in the text")
    if not query and options.starts("AS word ("):  # ClickHouse's table over a table function
        query = session.grammar.joined("SELECT * FROM") + options[1:]
    if "RECURSIVE" in modifiers:
        query = _recursive(name, options, query, session.grammar)
    fields, original = column_definitions.of_table(options, scope), _original(options, scope)
    files = [session.file(location) for location in _locations(options)]
    data, like, generated = Relation(), None, column_definitions.generated(options, scope)
    if query:
        data = _with_names(selects.rows(query, scope), fields, scope)
        declared = {field.name: field for field in fields}
        fields = [declared.get(column, Field(column)) for column, _ in data.listed()]
    elif original:
        fields = [*original.fields, *fields]
        if options.cut("CLONE|COPY word", "WITH DATA")[1]:
            data = original.relation().copied()
        else:
            like = original
    elif files:
        data, computed = united(files), unknown("The expression of an external table's column is not read")
        columns = [(f.name, computed if f.name in generated else data.column(f.name)) for f in fields]
        data = Relation(columns, data.rows) if fields else data

    # Only now does the name mean the new table, and not one that the query read.
    table = sources.file(name, scope) or session.new_table(name, not _TEMPORARY.isdisjoint(modifiers))
    if not optional or STAR in table.names:  # a table that exists keeps its columns
        table.define(fields, learned=bool(data.stale() or (original and original.learned)))
    table.generated = generated
    if files:
        session.locations[table] = files[0].name
    change = Change("OVERWRITE" if modifiers & {"REPLACE", "ALTER"} else "CREATE")
    session.write(table, data, None if optional else change, like=like)
    if destination:
        inserts.Target(session.table(destination.name()), by_name=True).fill(data, scope)


def create_model(tokens: Tokens, scope: Scope) -> None:
    if query := tokens.after("AS query"):
        scope.session.read(selects.rows(query, scope))


def drop(tokens: Tokens, scope: Scope) -> None:
    cursor = Cursor(tokens.after("TABLE|TABLES|VIEW"))
    cursor.take("IF EXISTS")
    for item in cursor.rest().split():
        table = scope.session.table(item.name())
        table.intermediate |= table.name.name.rpartition(".")[2].startswith("#") or "TEMPORARY" in tokens.words
        scope.session.write(table, Relation(), Change("DROP"))
        scope.session.forget(table)
        if table.former and table.former.dropped:  # renamed aside, and nothing took its place
            scope.session.write(table.former, Relation(), Change("DROP"))


def truncate(tokens: Tokens, scope: Scope) -> None:
    cursor = Cursor(tokens, 1)
    cursor.take("TEMPORARY? TABLE")
    cursor.take("IF EXISTS")
    partly = "PARTITION" in tokens.words or "PARTITIONS" in tokens.words
    for item in cursor.rest().cut("PARTITION|SETTINGS")[0].split():
        table = sources.dataset(item[item.starts("ONLY word") :].name(), scope)
        scope.session.write(table, Relation(), None if partly else Change("TRUNCATE"))


def restore(tokens: Tokens, scope: Scope) -> None:
    scope.session.write(sources.dataset(tokens.after("TABLE").name(), scope), Relation(), Change("OVERWRITE"))


def refresh(tokens: Tokens, scope: Scope) -> None:
    cursor = Cursor(tokens.after("VIEW"))
    cursor.take("CONCURRENTLY")
    table = scope.session.table(cursor.name())
    scope.session.write(table, Relation())
    if not table.created:
        scope.session.problem("The query of the materialized view is not in the text")


def _options_and_query(tokens: Tokens) -> tuple[Tokens, Tokens]:
    options, query = tokens.cut("AS query", "SELECT", "( SELECT", "WITH word ()? AS ( SELECT")
    return options, query[query.starts("AS") :].cut(*_AFTER_QUERY)[0]


def _recursive(name: Name, options: Tokens, query: Tokens, grammar: Grammar) -> Tokens:
    """A recursive view is short for a recursive CTE of its own name."""
    own, columns = grammar.tokens(f'"{name[-1][0]}"'), options[: options.match("()") or 0]
    return grammar.joined("WITH RECURSIVE", own, columns, "AS (", query, ") SELECT * FROM", own)


def _original(options: Tokens, scope: Scope) -> Table | None:
    """The table that a new one is a copy of, in its rows or only in its shape."""
    for place in filter(None, (options, options.inside())):
        name = place.after("LIKE|CLONE") or (place[1:] if place.starts("COPY|AS name") else None)
        if name and not name.starts("GRANTS|FILE|'") and not name.starts("word ("):
            return sources.dataset(name[name.starts("AS") :].name(), scope)
    return None


def _with_names(data: Relation, fields: list[Field], scope: Scope) -> Relation:
    """A query's columns under the names that the CREATE lists. MySQL and ClickHouse match them by name."""
    if any(field.type for field in fields) and scope.session.grammar.is_a("mysql", "clickhouse"):
        own = [(field.name, NOTHING) for field in fields if not data.known(field.name)]
        return Relation(own + data.columns, data.rows)
    return data.renamed([field.name for field in fields])


def _locations(options: Tokens) -> list[str]:
    """Where an external table's files are."""
    settings = (options, *(options.after(keyword).inside() for keyword in ("WITH", "OPTIONS")))
    for place in filter(None, settings):
        value = place.after("LOCATION|EXTERNAL_LOCATION|PATH|URIS|FILENAME =?")
        if value.starts("[|(? '"):
            return (value[1:].cut("]|)")[0] if value.starts("[|(") else value[:1]).strings()
        if value.word(0).startswith("@"):
            return value.text().split()[:1]
    return []
