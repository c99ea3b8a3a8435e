"""The store's current lineage as a DataHub lineage file."""

import functools
import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TextIO

import attrs
import yaml

from airflow_lineage_provider.catalogs.datahub.files.values import escaped
from airflow_lineage_provider.catalogs.datahub.imports import job_events
from airflow_lineage_provider.catalogs.datahub.imports.joins import is_placeholder
from airflow_lineage_provider.catalogs.datahub.model import Entity, Node, check_pairs, merge_nodes, write_node
from airflow_lineage_provider.catalogs.datahub.names import Names
from airflow_lineage_provider.export import selection
from airflow_lineage_provider.model import DatasetId
from airflow_lineage_provider.model.garbage import uncollected
from airflow_lineage_provider.settings import Settings
from airflow_lineage_provider.store import OutputLineage, Store

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_REPRESENTER, _RESOLVER = yaml.representer.SafeRepresenter(), yaml.resolver.Resolver()


@uncollected()
def write(store: Store, name: str | None, out: TextIO, settings: Settings) -> None:
    """Every downstream goes at the top level, since DataHub reads no deeper."""
    nodes = _nodes(store, selection.datasets(store, name), Names(settings))
    first = list(itertools.islice(nodes, 1))
    out.write(f"version: 1\nlineage:{'' if first else ' []'}\n")
    for node in itertools.chain(first, nodes):
        _dump([write_node(node)], out)


def _nodes(store: Store, chosen: Collection[DatasetId] | None, names: Names) -> Iterator[Node]:
    """Stream a node for each entity, in order of URN.

    What was imported goes out as it came in, and lends its names to what tasks did with the same datasets.
    """
    imports, datasets = job_events.stored(store), store.dataset_ids()
    imported = dict(pair for event in imports.values() for pair in job_events.entities_in(event))
    entities = _entities(datasets, imported, names)

    def entity(dataset: DatasetId) -> Entity:
        return entities.get(dataset) or names.entity(dataset)  # it may have been written since

    wanted = set(datasets if chosen is None else chosen)
    from_imports = (
        job_events.node_of(imports[job])
        for job in sorted(imports, key=lambda job: job.name)  # which is its entity's URN
        if any(DatasetId(output["namespace"], output["name"]) in wanted for output in imports[job]["outputs"])
    )
    outputs = _within_limit(store.outputs(sorted(wanted, key=lambda dataset: entity(dataset).urn), without=imports))
    from_tasks = (node for output in outputs for node in names.nodes(output.lineage, entity) if node)
    in_order = heapq.merge(from_tasks, from_imports, key=lambda node: node.entity.urn)
    for _, same_entity in itertools.groupby(in_order, key=lambda node: node.entity):
        yield from merge_nodes(same_entity).values()


def _within_limit(outputs: Iterable[OutputLineage]) -> Iterator[OutputLineage]:
    pairs: Counter[tuple[str, ...]] = Counter()
    for output in outputs:
        writers = tuple(job.id.name for job in output.jobs)
        pairs[writers] += len(output.lineage.inputs)
        check_pairs(pairs[writers], " with ".join(writers[:3]))
        yield output


def _entities(
    datasets: Iterable[DatasetId], imported: dict[DatasetId, Entity], names: Names
) -> dict[DatasetId, Entity]:
    """Tables of one name on two servers would be one in DataHub, so unmapped ones get their host as instance."""
    entities = {dataset: imported.get(dataset) or names.entity(dataset) for dataset in datasets}
    servers: dict[Entity, set[str]] = defaultdict(set)
    for dataset, entity in entities.items():
        if not is_placeholder(dataset):
            servers[entity].add(dataset.namespace)
    for dataset, entity in entities.items():
        if len(servers[entity]) > 1 and dataset not in imported and dataset.namespace not in names.configured:
            entities[dataset] = attrs.evolve(entity, instance=dataset.namespace.rpartition("://")[2])
    return entities


def _dump(value: Any, out: TextIO) -> None:
    """As ``yaml.dump``, in a third of its time, and so that a name such as ``${x}`` is not read back as a variable."""
    events: list[yaml.Event] = [yaml.StreamStartEvent(), yaml.DocumentStartEvent()]
    _add_events(events, value)
    events += [yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
    yaml.emit(events, out, _DUMPER, allow_unicode=True, width=2**30)


def _add_events(events: list[yaml.Event], value: Any, key: str = "") -> None:
    if isinstance(value, dict):
        events.append(yaml.MappingStartEvent(None, None, True))
        for name, item in value.items():
            events.append(_scalar(name))
            _add_events(events, item, name)
        events.append(yaml.MappingEndEvent())
    elif isinstance(value, list):
        events.append(yaml.SequenceStartEvent(None, None, True))
        for item in value:
            _add_events(events, item)
        events.append(yaml.SequenceEndEvent())
    else:
        events.append(_scalar(escaped(value) if isinstance(value, str) and key != "transformOperation" else value))


@functools.lru_cache(1024, typed=True)
def _scalar(value: object) -> yaml.ScalarEvent:
    """It goes without quotes if it is then read back as the same type, which a table called ``no`` is not."""
    node = _REPRESENTER.represent_data(value)
    plain = _RESOLVER.resolve(yaml.ScalarNode, node.value, (True, False)) == node.tag
    return yaml.ScalarEvent(None, None, (plain, True), node.value)
