"""Imported lineage is stored as OpenLineage job events: one job for each downstream entity, named by its URN.

A newer event replaces its job's edges and no other source's. Facets keep what DataHub said, in its own words.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from airflow_lineage_provider.catalogs.datahub.imports.joins import Joins
from airflow_lineage_provider.catalogs.datahub.model import (
    Entity,
    Node,
    entities_of,
    parse_urn,
    read_entity,
    read_node,
    write_entity,
    write_node,
)
from airflow_lineage_provider.events import Event, write_events
from airflow_lineage_provider.model import (
    Column,
    ColumnEdge,
    DatasetFacet,
    DatasetId,
    JobId,
    Lineage,
    Observation,
    Run,
)

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store

_NAMESPACE = "datahub"
_FACET = "datahub"
_JOB_TYPE = {"processingType": "BATCH", "integration": "DATAHUB", "jobType": "IMPORT"}
_KINDS = {
    **{subtype: ("DIRECT", subtype) for subtype in ("IDENTITY", "TRANSFORMATION", "AGGREGATION")},
    **{subtype: ("INDIRECT", subtype) for subtype in ("JOIN", "GROUP_BY", "FILTER", "SORT", "WINDOW", "CONDITIONAL")},
}
_ANNOTATION = re.compile(r"\[(?:version|type|key)=[^\]]*\]\.?")  # in a field path of DataHub's second version


def write(node: Node, joins: Joins, time: datetime) -> Event:
    observation = Observation(
        run=Run(JobId(_NAMESPACE, node.entity.urn), ""),
        state="COMPLETE",
        time=time,
        lineage=_lineage(node, joins),
        job_facets={"jobType": _JOB_TYPE, _FACET: write_node(node)},
    )
    [event] = write_events(observation)
    del event["run"], event["eventType"]
    return {**event, "schemaURL": event["schemaURL"].replace("RunEvent", "JobEvent")}


def stored(store: Store, urns: Collection[str] | None = None, naming: Iterable[DatasetId] = ()) -> dict[JobId, Event]:
    """The newest event of each imported entity, or only of these ``urns`` and of those ``naming`` these datasets."""
    events = store.declarations(_NAMESPACE, urns, naming)  # another producer may use the same job namespace
    return {job: event for job, event in events.items() if _FACET in (event["job"].get("facets") or {})}


def node_of(event: Event) -> Node:
    return read_node(event["job"]["facets"][_FACET])


def entities_in(event: Event) -> Iterator[tuple[DatasetId, Entity]]:
    """Each of its datasets, with the entity that was joined to it."""
    for entry in (*event["inputs"], *event["outputs"]):
        yield DatasetId(entry["namespace"], entry["name"]), read_entity(entry["facets"][_FACET])


def _lineage(node: Node, joins: Joins) -> Lineage:
    """A column edge implies one between its datasets, even where ``upstream`` does not list it."""
    dataset = joins.datasets

    def column(entity: Entity, path: str) -> Column:
        return Column(dataset[entity], joins.column(entity, _ANNOTATION.sub("", path) or path))

    sources: dict[DatasetId, set[DatasetId]] = defaultdict(set)
    sources[dataset[node.entity]].update(dataset[upstream] for upstream in node.upstreams)
    edges = set()
    for link, how in node.links.items():
        if link.source:
            (target, target_path), (source, source_path) = parse_urn(link.target), parse_urn(link.source)
            sources[dataset[target]].add(dataset[source])
            if source_path and target_path:
                kind = _KINDS.get((how.operation or "").upper(), ("DIRECT", ""))
                edges.add(ColumnEdge(column(source, source_path), column(target, target_path), *kind))
    return Lineage(
        inputs=frozenset().union(*sources.values()),
        outputs=frozenset(sources),
        sources={output: frozenset(found) for output, found in sources.items()},
        edges=frozenset(edges),
        facets=tuple(DatasetFacet(dataset[e], "facets", _FACET, write_entity(e)) for e in entities_of([node])),
    )
