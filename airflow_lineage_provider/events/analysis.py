"""The slow half of observing a run: its SQL becomes lineage, and the rewrite rules apply."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import (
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


@attrs.define
class _Schemas:
    """What this run has declared or created so far, then what the look-ups know under the rewritten name."""

    known: dict[DatasetId, Schema]
    lookups: Sequence[SchemaLookup]
    rules: Sequence[naming.Rule]

    def schema(self, dataset: DatasetId) -> Schema | None:
        answers = (lookup.schema(naming.rewrite(self.rules, dataset)) for lookup in self.lookups)
        return self.known.get(dataset) or next(filter(None, answers), None)


def analysed(observation: Observation, settings: Settings, lookups: Sequence[SchemaLookup] = ()) -> Observation:
    """The observation with its queries turned into lineage and an ``sql`` facet."""
    lineage = merge(observation.lineage, query_lineage(observation, lookups, settings.rewrite_rules))
    if settings.rewrite_rules:
        lineage = lineage.renamed(functools.partial(naming.rewrite, settings.rewrite_rules))
    facets = dict(observation.job_facets)
    if not settings.include_sql:
        facets.pop("sql", None)
    elif queries := observation.queries:
        texts = [query.text for query in queries]
        text = texts[0] if len(texts) == 1 else ";\n".join(text.strip().rstrip(";") for text in texts)
        dialect = _dialect(queries[0])
        facets["sql"] = {"query": text, **({"dialect": dialect} if dialect else {})}
    return attrs.evolve(observation, lineage=lineage, queries=(), job_facets=facets)


def query_lineage(
    observation: Observation, lookups: Sequence[SchemaLookup] = (), rules: Sequence[naming.Rule] = ()
) -> Lineage:
    """What the observation's queries read and wrote, before any rewrite."""
    schemas = _Schemas(dict(observation.lineage.schemas), lookups, rules)
    parts = []
    for session in _sessions(observation.queries):
        parts.append(_analyse(session, schemas))
        schemas.known.update(parts[-1].schemas)
    return merge(*parts)


def _dialect(query: Query) -> str | None:
    return query.dialect or naming.platform(query.namespace).dialect


def _sessions(queries: Iterable[Query]) -> Iterable[list[Query]]:
    sessions: dict[str | int, list[Query]] = {}
    for position, query in enumerate(queries):
        sessions.setdefault(query.session or position, []).append(query)
    return sessions.values()


def _analyse(session: list[Query], schemas: SchemaLookup) -> Lineage:
    first = session[0]
    if not first.namespace:
        return Lineage(gaps=(Gap("The query's tables cannot be named, because its namespace is not known"),))
    from airflow_lineage_provider.sql import analyze  # a relay that sees no SQL need not load sqlglot

    texts = [query.text for query in session]
    return analyze(texts, _dialect(first), first.database, first.schema, schemas, namespace=first.namespace).lineage
