"""From a session's steps to one ``Lineage``, without the intermediate tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import attrs

from airflow_lineage_provider.model import (
    WHOLE,
    Column,
    ColumnEdge,
    DatasetId,
    Gap,
    Lineage,
    Partition,
    Schema,
    Symlink,
    compose,
    merge,
)
from airflow_lineage_provider.sql.relations import (
    BOUND,
    DOUBT,
    PROGRAM,
    ROWS,
    STAR,
    WILDCARDS,
    Origin,
    Relation,
    Table,
    doubt,
)
from airflow_lineage_provider.sql.session import Session, Step
from airflow_lineage_provider.sql.text.tokens import REDACTED

_Links = list[tuple[str, Origin]]
"""Each column of a step's table, or ``WHOLE``, with one of its origins."""

_NO_COLUMNS = frozenset({ROWS, WHOLE, *WILDCARDS})


_BOUND = Column(PROGRAM.name, "value")


def assemble(session: Session) -> tuple[Lineage, frozenset[Column]]:
    """The lineage, and the columns that take values from the program."""
    lineage = _composed(session)
    outputs = {step.table for step in session.steps if step.table and not step.table.intermediate}
    doubts = frozenset(edge for edge in lineage.edges if edge.source.dataset.namespace == DOUBT.name.namespace)
    # An output that the program fills may depend on anything that the program read, so it is not traced.
    traced = frozenset().union(*lineage.sources.values())
    sources = {output: inputs for output, inputs in lineage.sources.items() if PROGRAM.name not in inputs}
    inputs = (lineage.inputs | traced) - {PROGRAM.name}
    bound = frozenset(edge for edge in lineage.edges if edge.source.dataset is PROGRAM.name)
    edges = lineage.edges - doubts - bound
    lineage = attrs.evolve(
        lineage,
        inputs=inputs,
        sources=sources,
        only_read=inputs.difference(*sources.values()),
        edges=edges,
        columns_read=_columns_read(session, edges, inputs | lineage.outputs),
        schemas={table.name: Schema(table.fields) for table in outputs if _has_new_schema(table)},
        symlinks=frozenset(
            Symlink(t.name, files, "LOCATION") for t, files in session.locations.items() if t in outputs
        ),
        gaps=_gaps(doubts, session.problems),
    )
    return lineage, frozenset(edge.target for edge in bound if edge.type == "DIRECT")


def _composed(session: Session) -> Lineage:
    """The steps' lineage, in which doubts are still edges and the program is still a source."""
    problems = defaultdict(list)
    for statement, reason in session.problems:
        problems[statement].append(doubt(reason))
    hidden: dict[Table, DatasetId] = {}

    def identity(table: Table) -> DatasetId:
        """Intermediate tables are told apart by number, since a script may use one name for several."""
        if not table.intermediate:
            return table.name
        return hidden.setdefault(table, DatasetId("\0intermediate", str(len(hidden))))

    # The last step goes first, so that a star can be resolved for the columns that later steps name.
    named_later: dict[Table, set[str]] = defaultdict(set)
    parts = [
        _lineage(step, _links(step, carried, named_later, problems[step.statement]), identity)
        for step, carried in reversed(list(_carried(session.steps)))
    ]
    if hidden:
        return compose(reversed(parts), set(hidden.values()))
    return parts[0] if len(parts) == 1 else merge(*reversed(parts))


def _carried(steps: list[Step]) -> Iterator[tuple[Step, set[str]]]:
    """Each step, with the columns that its stars are known to carry, because earlier steps wrote them."""
    written: dict[Table | None, set[str]] = defaultdict(set)
    blank: set[Table | None] = set()  # made empty by LIKE, and since filled only by name
    for step in steps:
        tables = [table for value in step.data.wildcards(STAR) for table in value.star_tables()]
        carried = {name for table in tables for name in written[table]}
        if step.moved and tables and blank.issuperset(tables):  # it has nothing else to carry, so there is no gap
            known = [column for column in step.data.columns if column[0] != STAR]
            named = [(name, step.data.column(name)) for name in sorted(carried) if not step.data.known(name)]
            step = attrs.evolve(step, data=Relation(known + named, step.data.rows))
            blank.add(step.table)
        elif step.like and step.change:
            blank.add(step.table)
        elif step.data.wildcards(STAR):
            blank.discard(step.table)
        written[step.table] |= carried.union(name for name, _ in step.data.columns if name not in WILDCARDS)
        yield step, carried


def _links(step: Step, carried: set[str], named_later: dict[Table, set[str]], problems: list[Origin]) -> _Links:
    """Also adds to ``named_later`` the columns that this step takes from tables that the script created."""
    data, links = step.data, [(WHOLE, origin) for origin in (*step.data.rows, *problems)]
    for name, value in data.listed():
        if name == ROWS:  # a column whose name is not known: its tables are sources, with no edge
            links += [(WHOLE, (table, ROWS, effect)) for table, _, effect in value.origins]
        elif REDACTED in name:
            links.append((WHOLE, doubt("The name of a column was masked")))
        elif name != STAR:
            links += [(name, origin) for origin in value.starless().origins]
        elif step.table and not step.table.intermediate:
            doubts = [origin for origin in value.starless().origins if origin[0] is DOUBT]
            links += [(WHOLE, origin) for origin in doubts or [doubt("The names behind a star are not known")]]
    if step.table and any(data.wildcards(kind) for kind in WILDCARDS):
        for name in carried | named_later[step.table].difference(step.table.names):
            if not data.known(name) and (found := data.find(name)):
                links += [(name, origin) for origin in found.origins]
    for _, (table, column, _) in links:
        if table.created and column not in (ROWS, *WILDCARDS):
            named_later[table].add(column)
    return links


def _lineage(step: Step, links: _Links, identity: Callable[[Table], DatasetId]) -> Lineage:
    # A statement that only filters on its own target does not read it.
    read = {table for name, (table, column, _) in links if name != WHOLE or column == ROWS} - {DOUBT, PROGRAM}
    inputs = frozenset(map(identity, read))
    if not step.table:
        return Lineage(inputs=inputs)
    output, sources = identity(step.table), set(inputs)
    bound = any(origin[0] is PROGRAM for _, value in step.data.columns for origin in value.origins)
    if (bound and not read) or BOUND.origins <= step.data.rows:
        sources.add(PROGRAM.name)
    if step.like and not step.table.intermediate and not step.like.intermediate:
        sources.add(step.like.name)
    # A doubt passes through ``compose`` as an edge: from its statement's number, with its reason as the column.
    doubts = DatasetId(DOUBT.name.namespace, str(step.statement))
    datasets = {table: identity(table) for table in read} | {DOUBT: doubts}
    targets = {name: Column(output, _spelling(step.table, name)) for name in dict(links)}
    edges = frozenset(
        ColumnEdge(
            _BOUND if table is PROGRAM else Column(datasets[table], _spelling(table, column)), targets[name], *effect
        )
        for name, (table, column, effect) in links
        if table is PROGRAM or (table in datasets and column not in _NO_COLUMNS)
    )
    return Lineage(
        inputs=frozenset() if step.moved else inputs,
        outputs=frozenset([output]),
        sources={output: frozenset(sources)},
        edges=edges,
        changes={output: step.change} if step.change else {},
        partitions=frozenset(
            [Partition(output, True, step.partition)] if step.partition and not step.table.intermediate else []
        ),
    )


def _spelling(table: Table, column: str) -> str:
    """Statements may spell an unlisted column of an intermediate table in different letter cases."""
    return column.lower() if table.intermediate and column not in table.details else column


def _columns_read(
    session: Session, edges: frozenset[ColumnEdge], datasets: frozenset[DatasetId]
) -> dict[DatasetId, frozenset[str]]:
    """In a statement that left any doubt, each table may have had other columns read as well."""
    troubled = {statement for statement, _ in session.problems}
    by_table: dict[Table, set[str]] = defaultdict(set)
    for statement, origins in session.needed.items():
        for table, column, _ in origins:
            by_table[table].add(column)
        tables = {origin[0] for origin in origins}
        for table in tables if DOUBT in tables or statement in troubled else ():
            by_table[table].add(STAR)
    names: dict[DatasetId, set[str]] = defaultdict(set)
    for table, columns in by_table.items():
        if not table.intermediate and table.name in datasets:
            names[table.name].update(WHOLE if column in WILDCARDS else column for column in columns - {ROWS})
    for edge in edges:  # a star that filled a temporary table is resolved only by the statements that read it
        if edge.source.dataset in names:
            names[edge.source.dataset].add(edge.source.name)
    return {dataset: frozenset(columns) for dataset, columns in names.items()}


def _has_new_schema(table: Table) -> bool:
    named = not any(name == STAR or REDACTED in name for name in table.names)
    return table.created and named and not (table.dropped or table.learned)


def _gaps(doubts: frozenset[ColumnEdge], problems: list[tuple[int, str]]) -> tuple[Gap, ...]:
    """The doubts that reached an output, and the problems of statements that have none."""
    gaps = set()
    for edge in doubts:
        column, statement = None if edge.target.name == WHOLE else edge.target.name, int(edge.source.dataset.name)
        gaps.add(Gap(edge.source.name, edge.target.dataset, column, statement))
    of_columns = {attrs.evolve(gap, column=None) for gap in gaps if gap.column}
    gaps -= of_columns  # a column that is both selected and grouped by is one gap
    placed = {(gap.statement, gap.reason) for gap in gaps}
    gaps.update(Gap(reason, statement=statement) for statement, reason in problems if (statement, reason) not in placed)
    return tuple(sorted(gaps, key=lambda gap: (gap.statement, gap.reason, str(gap.dataset), gap.column or "")))
