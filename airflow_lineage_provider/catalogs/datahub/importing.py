"""What an import would change, in the store and in DataHub. Nothing here writes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING

import attrs

from airflow_lineage_provider.catalogs.datahub import declarations
from airflow_lineage_provider.catalogs.datahub.graph import Entity, Node, entities_of, parse_urn, united
from airflow_lineage_provider.catalogs.datahub.joining import Joins
from airflow_lineage_provider.events import Event
from airflow_lineage_provider.settings import Settings

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store

_LONG_AGO = datetime.min.replace(tzinfo=timezone.utc)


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
            yield from (f"  {sign} {upstream}" for upstream in sorted(node.upstreams))
            for target, source in sorted(node.links):
                yield f"  {sign} {_words(target)[-1]} <- {' '.join(_words(source))}"


def _words(urn: str) -> list[str]:
    """DataHub may hold URNs of kinds that no lineage file can."""
    try:
        return [str(part) for part in parse_urn(urn) if part]
    except ValueError:
        return [urn or "no column"]


def differences(held: Mapping[Entity, Node], listed: Mapping[Entity, Node], preserve: bool) -> list[Difference]:
    found = []
    for entity, node in listed.items():
        before = held.get(entity, Node(entity))
        after = united([node, before, node])[entity] if preserve else node  # the file's spelling and details stand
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
    notes: list[str]


def plan(listed: Mapping[Entity, Node], preserve: bool, store: Store, settings: Settings) -> Plan:
    stored = {job.name: event for job, event in declarations.stored(store).items()}
    held = {node.entity: node for node in map(declarations.declared_node, stored.values())}
    changes = differences(held, listed, preserve)
    nodes = dict(listed) | held | {change.after.entity: change.after for change in changes}
    joins = Joins(entities_of(nodes.values()), store.dataset_ids(), settings)
    now = datetime.now(timezone.utc)
    events, unchanged, rejoined = [], [], 0
    for entity, node in nodes.items():
        old = stored.get(entity.urn)
        time = now
        if old and node is held[entity]:
            if dict(declarations.declared_entities(old)).keys() == {joins.datasets[e] for e in entities_of([node])}:
                unchanged += [old] if entity in listed else []
                continue
            rejoined += 1
            time = _LONG_AGO  # so as not to replace an import that runs meanwhile
        # The newest event stands, and the last import may have run on a host whose clock is ahead.
        if old:
            time = max(time, datetime.fromisoformat(old["eventTime"]) + timedelta(microseconds=1))
        events.append(declarations.write_declaration(node, joins, time))
    return Plan(changes, events, unchanged, rejoined, joins.missing_mappings(entities_of(listed.values())))
