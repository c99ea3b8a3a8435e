"""Statements that alter, rename and swap tables."""

import attrs

from airflow_lineage_provider.model import Change, Field
from airflow_lineage_provider.sql.query.scope import Scope
from airflow_lineage_provider.sql.relations import STAR, Relation, Table
from airflow_lineage_provider.sql.session import Session
from airflow_lineage_provider.sql.statements import changes, column_definitions, definitions, inserts, upkeep
from airflow_lineage_provider.sql.text.cursor import Cursor
from airflow_lineage_provider.sql.text.tokens import Name, Tokens

_OTHERS = (
    "CONSTRAINT|INDEX|KEY|PRIMARY|FOREIGN|UNIQUE|CHECK|PARTITION|SUBPARTITION|DEFAULT|ROW|ALL|TO|AS|TAG|TTL|SETTING|ORDER"
    "|PROJECTION|CLUSTERING|SEARCH|DISTKEY|DISTSTYLE|SORTKEY|COMPOUND|ENCODE|PERIOD|SYSTEM|FEATURE|COMMENT|QUERY|DETACHED"
)
"""What an action may name, if it does not say COLUMN."""


def rename(tokens: Tokens, scope: Scope) -> None:
    cursor = Cursor(tokens, 1)
    keeps_schema = cursor.take("TABLE|TABLES|VIEW|OBJECT").starts("OBJECT")
    for pair in cursor.rest().split():
        old, new = pair.name(), pair.after("TO|AS").name()
        move(old, old[: -len(new)] + new if keeps_schema else new, scope.session)


def exchange(tokens: Tokens, scope: Scope) -> None:
    _swap(tokens[2:].name(), tokens.after("AND").name(), scope.session)


def alter(tokens: Tokens, scope: Scope) -> None:
    session, cursor = scope.session, Cursor(tokens.after("TABLE|VIEW"))
    cursor.take("IF EXISTS")
    cursor.take("ONLY")
    written = cursor.take("name|'")
    name = written.name()
    cursor.take("ON CLUSTER name|'")
    if "VIEW" in tokens.words[:3] and cursor.rest().after("AS query"):
        definitions.create(session.grammar.joined("CREATE OR REPLACE") + tokens[1:], scope)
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
        changes.update(cursor.take("UPDATE") + written + session.grammar.joined("SET") + cursor.rest(), scope)
    elif cursor.sees("DELETE WHERE"):
        changes.delete(cursor.take("DELETE") + written + cursor.rest(), scope)
    elif not _move_partition(cursor.rest(), session.table(name), session):
        alter_columns(cursor.rest(), session.table(name), scope)


def move(old: Name, new: Name, session: Session) -> None:
    source = session.table(old)
    session.forget(source)
    target = session.new_table(new, source.temporary)
    target.former = source
    _copy(source, target, session)


def _swap(one: Name, other: Name, session: Session) -> None:
    """Each takes the other's rows at the same moment, so both pass through a stand-in."""
    tables = [session.table(one), session.table(other)]
    held = [Table(table.name, intermediate=True) for table in tables]
    for table, holder in zip(tables, held, strict=True):
        _copy(table, holder, session)
    for table in tables:
        if table.created:
            session.forget(table)
    for name, table, holder in zip((one, other), tables, reversed(held), strict=True):
        successor = session.new_table(name, table.temporary) if table.created else table
        _copy(holder, successor, session)


def _copy(source: Table, target: Table, session: Session) -> None:
    data = source.relation().copied()
    target.define(source.fields, source.learned)
    change = Change("OVERWRITE") if source.intermediate else Change("RENAME", source.name)
    session.write(target, data, change, moved=True)


def _move_partition(action: Tokens, table: Table, session: Session) -> bool:
    """Rows that pass whole between two tables."""
    if action.starts("ATTACH PARTITION name FOR|DEFAULT"):
        source, target = session.table(action[2:].name()), table
    elif action.starts("EXCHANGE|APPEND|REPLACE|ATTACH") and (
        other := action.after("WITH TABLE") or action.cut("FOR")[0].after("FROM")
    ):
        source, target = session.table(other.name()), table
    elif action.starts("SWITCH|MOVE") and (other := action.after("TO TABLE" if action.starts("MOVE") else "TO")):
        source, target = table, session.table(other.name())
    else:
        return False
    inserts.Target(target, by_name=True).fill(source.relation().copied(), Scope(session))
    return True


def alter_columns(actions: Tokens, table: Table, scope: Scope) -> None:
    fields, data, verb = list(table.fields), Relation(), ""
    for action in actions.split():
        cursor = Cursor(action)
        verb = cursor.take("ADD|DROP|RENAME|ALTER|MODIFY|CHANGE|REPLACE|SET|OWNER").word(0) or verb
        column = cursor.take("COLUMN|COLUMNS")
        optional, rest = cursor.take("IF NOT? EXISTS"), cursor.rest()
        if not optional:
            _need_columns(verb, bool(column), rest, table, scope)
        if not rest.starts("word|(") or rest.starts("PARTITION|DEFAULT|ROW") or column_definitions.is_constraint(rest):
            continue
        if verb == "ADD":
            added = column_definitions.listed_in(rest.inside(), scope)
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
    table.define(fields, table.learned)
    scope.session.write(table, data, None if table.created else Change("ALTER"), moved=True)


def _need_columns(verb: str, says_column: bool, rest: Tokens, table: Table, scope: Scope) -> None:
    """Those that an action changes, or puts a constraint on."""
    brackets = rest.cut("(")[1]
    if verb == "ADD" and column_definitions.is_constraint(rest) and "CHECK" in rest.words[:3]:
        upkeep.need(table, [brackets], scope)
    elif verb == "ADD" and column_definitions.is_constraint(rest):
        upkeep.need(table, brackets.inside().split(), scope)
    elif verb in ("ALTER", "MODIFY", "CHANGE", "RENAME", "DROP") and (says_column or not rest.starts(_OTHERS)):
        upkeep.need(table, rest.inside().split() if rest.starts("(") else [rest[:1]], scope)
