"""Statements that create, alter, rename and remove tables. Only names matter, so they are read from tokens."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from airflow_lineage_provider.model import Change, Field
from airflow_lineage_provider.sql import changes, inserts, queries, sources
from airflow_lineage_provider.sql.relations import NOTHING, STAR, Relation, Table, stale, united
from airflow_lineage_provider.sql.scope import Scope
from airflow_lineage_provider.sql.session import Session, Step
from airflow_lineage_provider.sql.tokens import Cursor, Name, Tokens

MODIFIERS = (
    "OR|REPLACE|ALTER|REFRESH|GLOBAL|LOCAL|PRIVATE|TEMP|TEMPORARY|VOLATILE|TRANSIENT|UNLOGGED|EXTERNAL|FOREIGN|SECURE"
    "|MATERIALIZED|RECURSIVE|DYNAMIC|ICEBERG|HYBRID|STREAMING|LIVE|SNAPSHOT|VIRTUAL|SET|MULTISET|FORCE|NO|NOFORCE"
    "|EDITIONABLE|NONEDITIONABLE|EDITIONING|TRANSACTIONAL|MANAGED|READABLE|WRITABLE|WEB|LAZY|WINDOW|DEFAULT"
)
_CONSTRAINTS = (
    "CONSTRAINT|PRIMARY|FOREIGN|UNIQUE|FULLTEXT|SPATIAL|LIKE",
    "CHECK|KEY|INDEX|EXCLUDE (|USING",
    "PERIOD|WATERMARK FOR",
    "PROJECTION word ( SELECT",
)
_AFTER_TYPE = (
    "NOT|NULL|DEFAULT|PRIMARY|UNIQUE|REFERENCES|CHECK|CONSTRAINT|COMMENT|COLLATE|GENERATED|AS|IDENTITY|OPTIONS"
    "|AUTO_INCREMENT|AUTOINCREMENT|ENCODE|DISTKEY|SORTKEY|CODEC|MATERIALIZED|ALIAS|TTL|MASKING|TAG|FIRST|AFTER"
)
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
    session = scope.session
    modifiers, rest = tokens.cut("TABLE|VIEW")
    cursor = Cursor(rest, 1)
    optional = bool(cursor.take("IF NOT EXISTS"))
    name = cursor.name()
    cursor.take("ON CLUSTER name|'")
    destination = cursor.take("TO name")[1:]  # of a ClickHouse view
    options, query = _options_and_query(cursor.rest())
    if modifiers.starts("CACHE") and not query:
        return
    original, fields, data = _original(options, scope), _fields(options, scope), Relation()
    cloned = original and bool(options.cut("CLONE|COPY word")[1] or options.after("AS").starts("name WITH DATA"))
    if query and "RECURSIVE" in modifiers.words:
        own = session.grammar.tokens(f'"{name[-1][0]}"')
        listed = options[: options.match("()") or 0]
        data = queries.query(
            session.grammar.parse("WITH RECURSIVE", own, listed, "AS (", query, ") SELECT * FROM", own), scope
        )
    elif query:
        data = queries.query(session.grammar.parse(query), scope)
        data = _with_names(data, fields, scope)
    elif original:
        data = original.relation() if cloned else Relation()
    temporary = not {"TEMP", "TEMPORARY", "VOLATILE", "CACHE"}.isdisjoint(modifiers.words)
    file_name = name[0][0].lower() == "delta" and "/" in name[-1][0]
    table = sources.dataset(name, scope) if file_name else session.new_table(name, temporary)
    if files := [session.file(location) for location in _locations(options)]:
        session.locations[table] = files[0].name
        if not query and not original:
            data = united(files)
            data = Relation([(field.name, data.column(field.name)) for field in fields], data.rows) if fields else data
    if query:
        types = {field.name: field for field in fields}
        fields = [types.get(column, Field(column)) for column, _ in data.listed()]
    elif original:
        fields = [*original.fields, *fields]
        data.rows |= {stale(original)} if original.learned and cloned else set()
    if not optional or STAR in table.names():  # a table that exists keeps its columns
        define(table, fields, data, learned=bool(original and original.learned))
    table.generated = _generated(options, scope)
    replaced = not {"REPLACE", "ALTER"}.isdisjoint(modifiers.words)
    change = None if optional else Change("OVERWRITE" if replaced else "CREATE")
    session.steps.append(Step(session.statement, table, data, change, like=None if cloned else original))
    if destination:
        inserts.Target(session.table(destination.name()), by_name=True).fill(data, scope)


def define(table: Table, fields: Sequence[Field], data: Relation, learned: bool = False) -> None:
    table.fields, table.learned = tuple(fields) or (Field(STAR),), learned or bool(data.stale())


def drop(tokens: Tokens, scope: Scope) -> None:
    cursor = Cursor(tokens.after("TABLE|TABLES|VIEW"))
    cursor.take("IF EXISTS")
    for item in cursor.rest().split():
        table = scope.session.table(item.name())
        table.folded = table.folded or table.name.name.rpartition(".")[2].startswith("#") or "TEMPORARY" in tokens.words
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


def rename(tokens: Tokens, scope: Scope) -> None:
    cursor = Cursor(tokens, 1)
    cursor.take("TABLE|TABLES|VIEW|OBJECT")
    for pair in cursor.rest().split():
        move(pair.name(), pair.after("TO|AS").name(), scope.session)


def restore(tokens: Tokens, scope: Scope) -> None:
    scope.session.write(sources.dataset(tokens.after("TABLE").name(), scope), Relation(), Change("OVERWRITE"))


def exchange(tokens: Tokens, scope: Scope) -> None:
    _swap(tokens[2:].name(), tokens.after("AND").name(), scope.session)


def refresh(tokens: Tokens, scope: Scope) -> None:
    cursor = Cursor(tokens.after("VIEW"))
    cursor.take("CONCURRENTLY")
    table = scope.session.table(cursor.name())
    scope.session.write(table, Relation())
    if not table.created:
        scope.session.problem("The query of the materialized view is not in the text")


def alter(tokens: Tokens, scope: Scope) -> None:
    session, cursor = scope.session, Cursor(tokens.after("TABLE|VIEW"))
    cursor.take("IF EXISTS")
    cursor.take("ONLY")
    written = cursor.take("name")
    name = written.name()
    cursor.take("ON CLUSTER name|'")
    if "VIEW" in tokens.words[:3] and _options_and_query(cursor.rest())[1] and cursor.rest().after("AS"):
        create(session.grammar.tokens("CREATE OR REPLACE") + tokens[1:], scope)
    elif cursor.take("RENAME TO|AS") or (cursor.sees("RENAME name end") and cursor.take("RENAME")):
        new = cursor.name()
        # These look for a bare new name where the table is, and the others where the session is.
        stays = not session.grammar.is_a("snowflake", "mysql", "hive") or session.grammar.is_a("spark")
        move(name, name[: -len(new)] + new if stays else new, session)
    elif cursor.take("SET SCHEMA"):
        move(name, [*name[:-2], *cursor.name(), name[-1]], session)
    elif cursor.take("SWAP WITH"):
        _swap(name, cursor.name(), session)
    elif cursor.sees("UPDATE word"):  # ClickHouse's mutations
        changes.update(cursor.take("UPDATE") + written + session.grammar.tokens("SET") + cursor.rest(), scope)
    elif cursor.sees("DELETE WHERE"):
        changes.delete(cursor.take("DELETE") + written + cursor.rest(), scope)
    elif not _move_partition(cursor.rest(), session.table(name), session):
        _alter_columns(cursor.rest(), session.table(name), scope)


def move(old: Name, new: Name, session: Session) -> None:
    source = session.table(old)
    session.forget(source)
    target = session.new_table(new, source.temporary)
    target.former = source
    _copy(source, target, session)


def _swap(one: Name, other: Name, session: Session) -> None:
    """Each takes the other's rows at the same moment, so both pass through a stand-in."""
    tables = [session.table(one), session.table(other)]
    held = [Table(table.name, folded=True) for table in tables]
    for table, holder in zip(tables, held, strict=True):
        _copy(table, holder, session)
    for table in tables:
        if table.created:
            session.forget(table)
    for name, table, holder in zip((one, other), tables, reversed(held), strict=True):
        successor = session.new_table(name, table.temporary) if table.created else table
        _copy(holder, successor, session)


def _copy(source: Table, target: Table, session: Session) -> None:
    data = source.relation()
    data.rows |= data.stale()
    define(target, source.fields, data)
    change = Change("OVERWRITE") if source.folded else Change("RENAME", source.name)
    session.steps.append(Step(session.statement, target, data, change, moved=True))


def _move_partition(action: Tokens, table: Table, session: Session) -> bool:
    """Rows that pass whole between two tables."""
    taken = (
        action.after("WITH TABLE") or action.after("FROM") if action.starts("EXCHANGE|APPEND|REPLACE|ATTACH") else None
    )
    given = (
        action.after("TO TABLE?")
        if action.starts("SWITCH|MOVE PARTITION|TO") and "'" not in action.words[-1:]
        else None
    )
    if not (other := taken or given):
        return False
    source, target = (session.table(other.name()), table)[:: 1 if taken else -1]
    inserts.Target(target, by_name=True).fill(source.relation(), Scope(session))
    return True


def _alter_columns(actions: Tokens, table: Table, scope: Scope) -> None:
    fields, data, verb = list(table.fields), Relation(), ""
    for action in actions.split():
        cursor = Cursor(action)
        verb = cursor.take("ADD|DROP|RENAME|ALTER|MODIFY|CHANGE|REPLACE|SET|OWNER").word(0) or verb
        cursor.take("COLUMN|COLUMNS")
        cursor.take("IF NOT? EXISTS")
        rest = cursor.rest()
        if not rest.starts("word|(") or rest.starts("PARTITION|DEFAULT|ROW") or _is_constraint(rest):
            continue
        if verb == "ADD":
            added = _columns(rest.inside(), scope)
            placed = rest.cut("FIRST|AFTER")[1]
            fields = [Field(STAR)] if placed else [f for f in fields if f.name not in {a.name for a in added}] + added
        elif verb == "DROP":
            fields = [field for field in fields if field.name not in inserts.column_list(rest, scope)]
        elif verb in ("RENAME", "CHANGE") and (to := rest.after("TO") or rest[1:]):
            old, new = (scope.session.column_name(*part.name()[0]) for part in (rest, to))
            fields = [attrs.evolve(field, name=new) if field.name == old else field for field in fields]
            data.columns += [(new, table.relation().column(old))] if table.created else []
        elif verb == "REPLACE":
            fields = [Field(STAR)]
    table.fields = tuple(fields) or (Field(STAR),)
    scope.session.steps.append(
        Step(scope.session.statement, table, data, None if table.created else Change("ALTER"), moved=True)
    )


def _options_and_query(tokens: Tokens) -> tuple[Tokens, Tokens]:
    options, query = tokens.cut("AS query", "SELECT", "( SELECT", "WITH word ()? AS ( SELECT")
    return options, query[query.starts("AS") :].cut(*_AFTER_QUERY)[0]


def _original(options: Tokens, scope: Scope) -> Table | None:
    """The table that a new one is a copy of, in its rows or only in its shape."""
    for place in (options, options.inside()):
        name = place.after("LIKE|CLONE") or (place[1:] if place.starts("COPY|AS name") else None)
        if name and not name.starts("GRANTS|FILE|'") and not name.starts("word ("):
            return sources.dataset(name[name.starts("AS") :].name(), scope)
    return None


def _fields(options: Tokens, scope: Scope) -> list[Field]:
    """The columns that a CREATE lists, with those that Hive lists as partitions."""
    listed = options[options.match("COPY GRANTS") or 0 :]
    fields = _columns(listed.inside(), scope) if listed.starts("(") else []
    partitions = options.after("PARTITIONED BY")
    typed = [item for item in partitions.inside().split() if partitions.starts("(") and item.starts("word word")]
    fields += [field for item in typed for field in _columns(item, scope)]
    return [Field(STAR), *fields] if options.after("INHERITS") else fields


def _columns(definitions: Tokens, scope: Scope) -> list[Field]:
    fields = []
    for item in _definitions(definitions):
        if item.starts("word") and not _is_constraint(item):
            kind, comment = item[1:].cut(_AFTER_TYPE)[0].text(), item.after("COMMENT")[:1].strings()
            name = scope.session.column_name(*item[:1].name()[0])
            fields.append(Field(name, kind or None, next((text for text in comment if text != "***"), None)))
    return fields


def _definitions(tokens: Tokens) -> list[Tokens]:
    """The items of a column list, in which ``STRUCT<a INT, b INT>`` is one type."""
    items: list[Tokens] = []
    depth = 0
    for part in tokens.sections(","):
        if depth > 0:
            items[-1] += part
        else:
            items.append(part[part.starts(",") :])
            depth = 0
        if depth or part.cut("STRUCT|MAP|ARRAY <")[1]:
            depth += part.words.count("<") - part.words.count(">") - 2 * part.words.count(">>")
    return items


def _is_constraint(item: Tokens) -> bool:
    index = item.starts("KEY|INDEX word (|TYPE|USING|CLUSTERED|NONCLUSTERED") and not item.starts("any word ( 0|MAX")
    return index or item.starts("INDEX word word TYPE") or any(map(item.starts, _CONSTRAINTS))


def _generated(options: Tokens, scope: Scope) -> frozenset[str]:
    marks = "IDENTITY|AS|ROWVERSION" if scope.session.grammar.is_a("tsql") else "MATERIALIZED|ALIAS"
    items = (item for item in _definitions(options.inside()) if options.starts("(") and item[1:].cut(marks)[1])
    return frozenset(field.name for item in items for field in _columns(item, scope))


def _with_names(data: Relation, fields: list[Field], scope: Scope) -> Relation:
    """A query's columns under the names that the CREATE lists. MySQL and ClickHouse match them by name."""
    if any(field.type for field in fields) and scope.session.grammar.is_a("mysql", "clickhouse"):
        own = [(field.name, NOTHING) for field in fields if not data.known(field.name)]
        return Relation(own + data.columns, data.rows)
    return data.renamed([field.name for field in fields])


def _locations(options: Tokens) -> list[str]:
    """Where an external table's files are."""
    settings = (options, *(options.after(keyword).inside() for keyword in ("WITH", "OPTIONS")))
    for place in settings:
        value = place.after("LOCATION|EXTERNAL_LOCATION|PATH|URIS|FILENAME =?")
        if value.starts("[|(? '"):
            return (value[1:].cut("]|)")[0] if value.starts("[|(") else value[:1]).strings()
        if value.word(0).startswith("@"):
            return value.text().split()[:1]
    return []
