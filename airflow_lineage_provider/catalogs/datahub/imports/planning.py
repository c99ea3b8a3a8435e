"""What an import would change, in the store and in DataHub. Nothing here writes."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import attrs

from airflow_lineage_provider.catalogs.datahub.imports import job_events
from airflow_lineage_provider.catalogs.datahub.imports.joins import Joins
from airflow_lineage_provider.catalogs.datahub.model import Entity, Node, by_urn, entities_of, merge_nodes, parse_urn
from airflow_lineage_provider.events import Event
from airflow_lineage_provider.model import parse_time
from airflow_lineage_provider.settings import Settings

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


@attrs.frozen
class Difference:
    before: Node
    after: Node

    @property
    def added(self) -> Node:
        return self.after - self.before

    @property
    def removed(self) -> Node:
        return self.before - self.after

    def lines(self) -> Iterator[str]:
        yield str(self.after.entity)
        for sign, node in ("-", self.removed), ("+", self.added):
            yield from (f"  {sign} {upstream}" for upstream in by_urn(node.upstreams))
            for target, source in sorted(node.links):
                yield f"  {sign} {_words(target)[-1]} <- {' '.join(_words(source))}"


def _words(urn: str) -> list[str]:
    """DataHub may hold URNs of kinds that no lineage file can."""
    try:
        return [str(part) for part in parse_urn(urn) if part]
    except ValueError:
        return [urn or "no column"]


def differences(held: Mapping[Entity, Node], listed: Mapping[Entity, Node], preserve: bool) -> list[Difference]:
    """The entities whose lineage changes if ``listed`` is imported over ``held``."""
    found = []
    for entity, node in listed.items():
        before = held.get(entity) or Node(entity)
        # The first node's spelling of an entity stands, and the last one's details of a link: both are the file's.
        after = merge_nodes([node, before, node])[entity] if preserve and before and before != node else node
        if before != after:
            found.append(Difference(before, after))
    return found


@attrs.frozen
class Plan:
    differences: list[Difference]
    events: list[Event]
    """For the store. They include earlier imports whose entities now join other datasets."""
    unchanged: list[Event]
    """What the store already has for the other entities listed."""
    rejoined: int
    """How many earlier imports now join other datasets."""
    notes: list[str]
    """For the user: which entities joined no dataset, and why."""


def plan(listed: Mapping[Entity, Node], preserve: bool, store: Store, settings: Settings) -> Plan:
    """Of earlier imports, it reads only those that share a name with this one, or whose placeholders may now join."""
    joins, named = Joins(store.dataset_ids(), settings), entities_of(listed.values())
    near = job_events.stored(store, {entity.urn for entity in listed}, joins.reopen(named))
    stored = {job.name: event for job, event in near.items()}
    held = {node.entity: node for node in map(job_events.node_of, stored.values())}
    changes = differences(held, listed, preserve)
    nodes = dict(listed) | held | {change.after.entity: change.after for change in changes}
    earlier = {entity: dataset for event in stored.values() for dataset, entity in job_events.entities_in(event)}
    joins.decide(entities_of(nodes.values()), earlier)
    now = datetime.now(UTC)
    events, unchanged, rejoined = [], [], 0
    for entity, node in nodes.items():
        old = stored.get(entity.urn)
        time = now
        if old and node is held[entity]:
            if dict(job_events.entities_in(old)).keys() == {joins.datasets[e] for e in entities_of([node])}:
                unchanged += [old] if entity in listed else []
                continue
            rejoined += 1
            time = _LONG_AGO  # so as not to replace an import that runs meanwhile
        # The newest event stands, and the last import may have run on a host whose clock is ahead.
        if old:
            time = max(time, parse_time(old["eventTime"]) + timedelta(microseconds=1))
        events.append(job_events.write(node, joins, time))
    return Plan(changes, events, unchanged, rejoined, joins.missing_mappings(named))
