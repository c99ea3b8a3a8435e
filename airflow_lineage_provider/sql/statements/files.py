"""Statements that move rows between tables and files."""

from airflow_lineage_provider.sql import constants
from airflow_lineage_provider.sql.query import queries, sources
from airflow_lineage_provider.sql.query.scope import Scope
from airflow_lineage_provider.sql.relations import BOUND, STAR, Relation, Table
from airflow_lineage_provider.sql.session import Session
from airflow_lineage_provider.sql.statements import inserts, selects
from airflow_lineage_provider.sql.text.cursor import Cursor
from airflow_lineage_provider.sql.text.tokens import UNKNOWN, Tokens


def copy(tokens: Tokens, scope: Scope) -> None:
    """COPY in either direction, and COPY INTO."""
    cursor = Cursor(tokens, 1)
    cursor.take("INTO|BINARY")
    subject, rest = cursor.rest().cut("FROM|TO")
    if rest.starts("TO"):
        _export(_selected(subject, scope), _file(rest[1:], scope.session), scope)
    elif not tokens.starts("COPY INTO"):
        _load(subject, _file(rest[1:], scope.session), scope)
    elif file := _file(subject, scope.session):
        _export(_selected(rest[1:], scope), file, scope)
    elif rest.starts("FROM query"):
        target = _target(subject, scope)
        target.by_name = scope.session.grammar.is_a("spark")
        target.fill(_selected(rest[1:], scope), scope)
    else:
        _load(subject, _file(rest[1:], scope.session), scope)


def unload(tokens: Tokens, scope: Scope) -> None:
    session, query = scope.session, tokens[1:].inside()
    if not query.starts("query"):  # Redshift takes it as a string
        query = session.grammar.tokens(constants.text(session.grammar.expression(query), session)).cut(";")[0]
    _export(queries.parsed(scope, query), _file(tokens.after("TO"), session), scope)


def export(tokens: Tokens, scope: Scope) -> None:
    """BigQuery's EXPORT DATA and Hive's EXPORT TABLE."""
    if tokens.starts("EXPORT TABLE"):
        _export(_selected(tokens[2:], scope), _file(tokens.after("TO"), scope.session), scope)
    else:
        file = scope.session.file(_option(tokens.after("OPTIONS"), "URI", scope.session)[0])
        _export(queries.parsed(scope, tokens.after("AS")), file, scope)


def load(tokens: Tokens, scope: Scope) -> None:
    """LOAD DATA as Hive, MySQL and BigQuery have it, and Hive's IMPORT."""
    session, overwrite = scope.session, "OVERWRITE" in tokens.words and "PARTITION" not in tokens.words
    table = tokens.after("INTO|OVERWRITE|IMPORT INTO|EXTERNAL? TEMP|TEMPORARY? TABLE?")
    table = table[table.match("INTO TABLE") or 0 :]
    if table.word(0) != "TABLE" and tokens.after("INTO").starts("TEMP|TEMPORARY TABLE"):
        session.new_table(table.name(), temporary=True)
    files = tokens.after("FROM FILES")
    for location in _option(files, "URIS", session) if files else tokens.strings()[:1]:
        _load(table[: table.match("name")], session.file(location), scope, overwrite)


def bulk_insert(tokens: Tokens, scope: Scope) -> None:
    table, file = tokens[2:].cut("FROM")
    _load(table, _file(file[1:], scope.session), scope)


def put(tokens: Tokens, scope: Scope) -> None:
    """Snowflake's PUT, which copies a local file to a stage."""
    source, target = (location.strip("'") for location in tokens[1:].text().split()[:2])
    scope.session.write(scope.session.file(target), Relation(rows=scope.session.file(source).relation().rows))


def create_stage(tokens: Tokens, scope: Scope) -> None:
    cursor, session = Cursor(tokens.after("STAGE")), scope.session
    cursor.take("IF NOT EXISTS")
    if url := cursor.rest().after("URL =").strings():
        session.locations[session.stage(f"@{cursor.take('name').text()}")] = session.file(url[0]).name


def _file(tokens: Tokens, session: Session) -> Table | None:
    """The file that these tokens start with. STDIN, a program or a table's name is none."""
    if tokens.starts("'"):
        return session.file(tokens.items[0].text)
    if tokens.word(0).startswith("@"):
        return session.stage(tokens.text().split()[0])
    return session.file("") if tokens.word(0) in ("?", ":", UNKNOWN.upper()) else None


def _option(options: Tokens, name: str, session: Session) -> list[str]:
    for option in options.inside().split():
        if option.starts(f"{name} ="):
            value = session.grammar.expression(option[2:]).unnest()
            return [constants.text(item, session) for item in (value.expressions if option.word(2) == "[" else [value])]
    return [""]


def _target(tokens: Tokens, scope: Scope) -> inserts.Target:
    cursor = Cursor(tokens)
    return inserts.Target(sources.dataset(cursor.name(), scope), inserts.column_list(cursor.take("()"), scope))


def _selected(tokens: Tokens, scope: Scope) -> Relation:
    """The rows of ``(query)``, ``table`` or ``table (columns)``."""
    if tokens.starts("query|("):
        return selects.rows(tokens.inside(), scope)
    target = _target(tokens, scope)
    relation = target.table.relation()
    if not target.columns:
        return relation.copied()
    return Relation([(name, relation.column(name)) for name in target.columns], relation.rows)


def _export(data: Relation, file: Table | None, scope: Scope) -> None:
    if file:
        scope.session.write(file, data)
    else:
        scope.session.read(data)


def _load(table: Tokens, file: Table | None, scope: Scope, overwrite: bool = False) -> None:
    """A file's columns are matched by rules that the text seldom shows, so only a known file gives column lineage."""
    target, data = _target(table, scope), file.relation() if file else Relation(rows=set(BOUND.origins))
    if file and STAR in file.names:
        data = Relation(rows=data.rows | data.whole().origins)
    target.overwrite = overwrite
    target.fill(data, scope)
