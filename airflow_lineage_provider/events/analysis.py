"""The slow half of observing a run: its SQL becomes lineage, and the rewrite rules apply."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.events import binding
from airflow_lineage_provider.model import (
    OPERATOR_SESSION,
    WHOLE,
    DatasetFacet,
    DatasetId,
    Gap,
    Lineage,
    Observation,
    Query,
    Schema,
    SchemaLookup,
    merge,
)
from airflow_lineage_provider.settings import Settings

if TYPE_CHECKING:
    from airflow_lineage_provider.sql import Analysis


@attrs.define
class _Schemas:
    """What this run has declared or created so far, then what the look-ups know under the rewritten name."""

    known: dict[DatasetId, Schema]
    lookups: Sequence[SchemaLookup]
    rules: Sequence[naming.Rule]

    def schema(self, dataset: DatasetId) -> Schema | None:
        answers = (lookup.schema(naming.rewrite(self.rules, dataset)) for lookup in self.lookups)
        return self.known.get(dataset) or next(filter(None, answers), None)


def analysed(
    observation: Observation,
    settings: Settings,
    lookups: Sequence[SchemaLookup] = (),
    link: Callable[[Lineage], Lineage] | None = None,
) -> Observation:
    """The observation with its queries turned into lineage and an ``sql`` facet. ``link`` adds a catalogue's links."""
    schemas = _Schemas(dict(observation.lineage.schemas), lookups, settings.rewrite_rules)
    analyses = _analyses(observation.queries, schemas)
    from_sql = _united(analyses)
    lineage = merge(from_sql, observation.lineage)
    # A SQL operator does nothing but run its queries. Any other task has code between them.
    if not any(query.session == OPERATOR_SESSION for query in observation.queries):
        held = (observation.lineage.inputs - from_sql.inputs).union(*(analysis.fetched for analysis in analyses))
        bound = (column for analysis in analyses for column in analysis.bound)
        lineage = merge(lineage, binding.doubts(lineage, bound, held), _read_otherwise(observation, from_sql))
    return _finished(observation, link(lineage) if link else lineage, settings)


def unanalysed(observation: Observation, settings: Settings, reason: str) -> Observation:
    """The SQL text and whatever else was known, with a gap in place of the SQL's lineage."""
    return _finished(observation, merge(observation.lineage, Lineage(gaps=(Gap(reason),))), settings)


def _finished(observation: Observation, lineage: Lineage, settings: Settings) -> Observation:
    if settings.rewrite_rules:
        lineage = lineage.renamed(functools.partial(naming.rewrite, settings.rewrite_rules))
    facets = dict(observation.job_facets)
    if not settings.include_sql:
        facets.pop("sql", None)
    elif queries := [query for query in observation.queries if query.text and not query.earlier]:
        texts = [query.text for query in queries]
        text = texts[0] if len(texts) == 1 else "\n;\n".join(text.strip().rstrip(";") for text in texts)
        dialect = naming.dialect(queries[0])
        facets["sql"] = {"query": text, **({"dialect": dialect} if dialect else {})}
    return attrs.evolve(observation, lineage=lineage, queries=(), job_facets=facets)


def query_lineage(queries: Iterable[Query]) -> Lineage:
    """What the queries read and wrote, before any rewrite."""
    return _united(_analyses(queries, _Schemas({}, (), ())))


def _analyses(queries: Iterable[Query], schemas: _Schemas) -> list[Analysis]:
    sessions: dict[str | int, list[Query]] = {}
    for position, query in enumerate(queries):
        sessions.setdefault(query.session or position, []).append(query)
    analyses = []
    for session in sessions.values():
        analyses.append(_analyse(session, schemas))
        schemas.known.update(analyses[-1].lineage.schemas)
    return analyses


def _united(analyses: Iterable[Analysis]) -> Lineage:
    parts = [analysis.lineage for analysis in analyses]
    # What one session fills with the program's rows may come from anywhere, even if another only truncates it.
    untraced = {output for part in parts for output in part.outputs if output not in part.sources}
    lineage = merge(*parts)
    return attrs.evolve(lineage, sources={out: found for out, found in lineage.sources.items() if out not in untraced})


def _read_otherwise(observation: Observation, from_sql: Lineage) -> Lineage:
    """Unless it only transfers rows, a task may read an input that it declares in other ways than the SQL seen."""
    if any(query.into for query in observation.queries):
        return Lineage()
    declared = observation.lineage.inputs.difference(observation.lineage.columns_read)
    return Lineage(columns_read=dict.fromkeys(declared.intersection(from_sql.columns_read), frozenset([WHOLE])))


def _analyse(session: list[Query], schemas: _Schemas) -> Analysis:
    from airflow_lineage_provider.sql import Analysis, analyze  # a relay that sees no SQL need not load sqlglot

    query = session[0]
    if not query.namespace:
        return Analysis(Lineage(gaps=(Gap("The query's tables cannot be named, because its namespace is not known"),)))
    own = [query for query in session if not query.earlier]
    analysis = analyze(
        [query.text for query in session],
        naming.dialect(query),
        query.database,
        query.schema,
        schemas,
        namespace=query.namespace,
        since=len(session) - len(own),
        into=session[-1].into,
    )
    lineage = analysis.lineage
    if len(own) == 1 and own[0].rows is not None and len(lineage.outputs) == 1:
        statistics = DatasetFacet(min(lineage.outputs), "outputFacets", "outputStatistics", {"rowCount": own[0].rows})
        return attrs.evolve(analysis, lineage=attrs.evolve(lineage, facets=(*lineage.facets, statistics)))
    return analysis
