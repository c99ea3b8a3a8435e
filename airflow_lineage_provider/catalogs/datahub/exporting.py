"""The store's current lineage as a DataHub lineage file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TextIO

import attrs
import yaml

from airflow_lineage_provider.catalogs.datahub import declarations
from airflow_lineage_provider.catalogs.datahub.document import escaped
from airflow_lineage_provider.catalogs.datahub.graph import Entity, Node, united, write_node
from airflow_lineage_provider.catalogs.datahub.joining import is_apart
from airflow_lineage_provider.catalogs.datahub.platforms import Platforms
from airflow_lineage_provider.events import read_lineage
from airflow_lineage_provider.model import DatasetId
from airflow_lineage_provider.model.garbage import uncollected
from airflow_lineage_provider.settings import Settings

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store


@uncollected()
def write(store: Store, name: str | None, out: TextIO, settings: Settings) -> None:
    """Every downstream goes at the top level, since DataHub reads no deeper."""
    from airflow_lineage_provider.export import selection  # the relay needs this package, and may have no store

    nodes = united(_nodes(store, selection.datasets(store, name), Platforms(settings)))
    out.write(f"version: 1\nlineage:{'' if nodes else ' []'}\n")
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    for entity in sorted(nodes):
        entry = _escaped(write_node(nodes[entity]))
        out.write(yaml.dump([entry], Dumper=dumper, sort_keys=False, allow_unicode=True, width=2**30))


def _nodes(store: Store, datasets: Collection[DatasetId] | None, platforms: Platforms) -> Iterator[Node]:
    """What was imported goes out as it came in, and lends its names to what tasks did with the same datasets."""
    events = declarations.stored(store)
    imported = dict(pair for event in events.values() for pair in declarations.declared_entities(event))
    names = _names(store.dataset_ids(), imported, platforms)

    def entity(dataset: DatasetId) -> Entity:
        return names.get(dataset) or platforms.entity(dataset)  # it may have been written since

    unwritten = dict(events)
    for output in store.outputs(datasets):
        imports = [job.id for job in output.jobs if job.id in events]
        yield from (declarations.declared_node(unwritten.pop(job)) for job in imports if job in unwritten)
        if len(imports) < len(output.jobs):
            [node] = platforms.nodes(output.lineage, entity)
            for job in imports:
                for written in platforms.nodes(read_lineage(events[job]), entity):
                    if written.entity == node.entity:
                        node -= written
            if node:
                yield node


def _names(
    datasets: Iterable[DatasetId], imported: dict[DatasetId, Entity], platforms: Platforms
) -> dict[DatasetId, Entity]:
    """Namesakes on two servers would be one dataset in DataHub, so unmapped ones get their host as instance."""
    names = {dataset: imported.get(dataset) or platforms.entity(dataset) for dataset in datasets}
    servers: dict[Entity, set[str]] = defaultdict(set)
    for dataset, entity in names.items():
        if not is_apart(dataset):
            servers[entity].add(dataset.namespace)
    for dataset, entity in names.items():
        if len(servers[entity]) > 1 and dataset not in imported and dataset.namespace not in platforms.configured:
            names[dataset] = attrs.evolve(entity, instance=dataset.namespace.rpartition("://")[2])
    return names


def _escaped(value: Any) -> Any:
    """A name such as ``${x}`` must not be read back as a variable."""
    if isinstance(value, dict):
        return {key: item if key == "transformOperation" else _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return escaped(value) if isinstance(value, str) else value
