"""Follow the rows of a bare query into a dataset that the calling program put them in."""

from collections.abc import Sequence

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import Receiver
from airflow_lineage_provider.sql.query.scope import Scope
from airflow_lineage_provider.sql.relations import BOUND, STAR, WILDCARDS, GeneratedName, Relation, Table
from airflow_lineage_provider.sql.session import Session
from airflow_lineage_provider.sql.statements.inserts import Target


def receive(receiver: Receiver, session: Session) -> None:
    """Record a write of the last query's rows. The receiver may be on another platform, with other naming rules."""
    table, platform = session.look_up(receiver.dataset), naming.platform(receiver.dataset.namespace)
    if not (rows := session.result):
        session.problem("The query that gave the rows is not in the text")
        session.write(table, Relation(rows=set(BOUND.origins)))
        return
    session.statement = session.result_statement
    if not receiver.by_name:
        columns = [naming.column(platform, name) for name in receiver.columns]
        Target(table, columns).fill(rows if columns else _respelt(rows, table, platform), Scope(session))
    elif receiver.columns:
        session.write(table, _as_reported(rows, receiver.columns, session))
    else:
        session.write(table, _respelt(rows, table, platform))


def _as_reported(rows: Relation, names: Sequence[str], session: Session) -> Relation:
    """Under the names that the database reported, which tell what a star stood for."""
    listed = [name for name, _ in rows.listed()]
    if STAR in listed or len(listed) != len(names):
        values = [rows.column(session.column_name(name, quoted=True)) for name in names]
    else:
        values = rows.by_position(names)
    return Relation(list(zip(names, values, strict=True)), rows.rows)


def _respelt(rows: Relation, table: Table, platform: naming.Platform) -> Relation:
    """Under the query's own names, as the table or else its platform spells them."""
    names = [n for n, _ in rows.columns if n not in WILDCARDS and not isinstance(n, GeneratedName)]
    own = dict(zip(names, table.spelled(platform.fold(name, column=True) for name in names), strict=True))
    return Relation([(own.get(name, name), value) for name, value in rows.columns], rows.rows)
