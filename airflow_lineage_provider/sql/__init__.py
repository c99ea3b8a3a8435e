"""SQL text to table and column lineage. The only package that imports sqlglot."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import Column, ColumnEdge, DatasetId, Gap, Lineage, Receiver, SchemaLookup
from airflow_lineage_provider.model.garbage import uncollected
from airflow_lineage_provider.sql.assembly import assemble
from airflow_lineage_provider.sql.receiving import receive
from airflow_lineage_provider.sql.relations import ROWS, STAR, Table
from airflow_lineage_provider.sql.session import Session, table_id
from airflow_lineage_provider.sql.statements import procedures, script
from airflow_lineage_provider.sql.text.detection import likely_grammar
from airflow_lineage_provider.sql.text.grammar import grammar
from airflow_lineage_provider.sql.text.limits import parsing

__all__ = ["Analysis", "analyze"]

Schemas = Mapping[str, Mapping[str, str | None] | Iterable[str]]


@attrs.frozen
class Analysis:
    lineage: Lineage
    bound: frozenset[Column] = frozenset()
    """The columns that take values from the program, or ``WHOLE`` for rows whose columns the text does not name."""
    fetched: frozenset[DatasetId] = frozenset()
    """The inputs whose rows went to the program."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "inputs": sorted(map(str, self.lineage.inputs)),
            "outputs": sorted(map(str, self.lineage.outputs)),
            "errors": list(map(_error, self.lineage.gaps)),
            "columns": sorted(map(_edge, self.lineage.edges), key=lambda edge: list(edge.values())),
        }


@uncollected()
def analyze(
    sql: str | Sequence[str],
    dialect: str | None = None,
    default_database: str | None = None,
    default_schema: str | None = None,
    schemas: Schemas | SchemaLookup | None = None,
    *,
    namespace: str = "",
    since: int = 0,
    into: Receiver | None = None,
) -> Analysis:
    """What the SQL reads and writes. Never raises: what cannot be worked out becomes a gap.

    :param sql: A script, or the texts that one database session ran.
    :param dialect: One of sqlglot's names. By default the namespace's, or else the common forms of all.
    :param schemas: Columns by table, as in ``{"db.s.t": {"id": "int"}}`` or ``{"t": ["id"]}``, or a look-up.
    :param namespace: The OpenLineage namespace of the tables.
    :param since: How many of the texts only set up the session, and are left out of the result.
    :param into: Where the program put the rows of the last bare query.
    """
    texts = [sql] if isinstance(sql, str) else list(sql)
    with parsing():
        session = _session(dialect, namespace, default_database, default_schema, schemas)
        scripts = [script.tokenized(text, session.grammar) for text in texts]
        if (likely := likely_grammar(session.grammar, scripts)) is not session.grammar:
            session.grammar, scripts = likely, [script.tokenized(text, likely) for text in texts]
        for tokens in scripts[:since]:
            script.run(tokens, session)
        if since:
            session.forget_history()
        for tokens in scripts[since:]:
            script.run(tokens, session)
        if into:
            receive(into, session)
        elif isinstance(sql, str):
            _include_preparations(session)
        for table in session.tables.values():
            table.release()
        fetched = {origin[0].name for step in session.steps if not step.table for origin in step.data.rows}
        lineage, bound = assemble(session)
        return Analysis(lineage, bound, lineage.inputs & fetched)


def _session(
    dialect: str | None,
    namespace: str,
    database: str | None,
    schema: str | None,
    schemas: Schemas | SchemaLookup | None,
) -> Session:
    try:
        named, problems = grammar(dialect or naming.platform(namespace).dialect or ""), []
    except ValueError:
        named = grammar("")
        problems = [(1, f"The dialect {dialect} is not known, so the common forms of all were accepted")]
    platform = naming.platform(namespace, named.name or None)
    if isinstance(schemas, Mapping) or schemas is None:
        look_up = _from_mapping(schemas or {}, platform, namespace, database, schema)
    else:
        look_up = functools.partial(_from_lookup, schemas)
    return Session(named, platform, namespace, look_up, database, [schema] if schema else [], problems=problems)


def _from_mapping(
    schemas: Schemas, platform: naming.Platform, namespace: str, database: str | None, schema: str | None
) -> Callable[[DatasetId], Table]:
    tables = {
        table_id(platform, namespace, naming.identifiers(platform, name), database, schema).name.lower(): columns
        for name, columns in schemas.items()
    }

    def look_up(dataset: DatasetId) -> Table:
        names = list(tables.get(dataset.name.lower(), ())) or [STAR]
        if "_".join(names).isidentifier():  # none is quoted, so all fold alike
            return Table(dataset, platform.fold(" ".join(names), column=True).split())
        return Table(dataset, [name if name == STAR else naming.column(platform, name) for name in names])

    return look_up


def _from_lookup(schemas: SchemaLookup, dataset: DatasetId) -> Table:
    table = Table(dataset)
    if schema := schemas.schema(dataset):
        table.define(schema.fields, schema.learned)
    return table


def _include_preparations(session: Session) -> None:
    """A lone script that only defines routines, or only fills temporary tables, is about those."""
    if not session.steps:
        procedures.call_all(session)
    written = {step.table for step in session.steps if step.table}
    read = {table for step in session.steps for table, column, _ in step.data.rows if column == ROWS}
    if all(table.intermediate for table in written):
        for table in written - read:
            table.intermediate = table.dropped or not table.temporary


def _edge(edge: ColumnEdge) -> dict[str, Any]:
    target, source = f"{edge.target.dataset}.{edge.target.name}", f"{edge.source.dataset}.{edge.source.name}"
    plain = {"target": target, "source": source, "type": edge.type, "subtype": edge.subtype}
    return {**plain, "masking": True} if edge.masking else plain


def _error(gap: Gap) -> str:
    place = ".".join(str(part) for part in (gap.dataset, gap.column) if part)
    return f"Statement {gap.statement}{f', {place}' if place else ''}: {gap.reason}"
