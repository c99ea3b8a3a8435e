"""Which of our datasets an imported entity is. docs/datahub.md gives the rules."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from airflow_lineage_provider import naming
from airflow_lineage_provider.catalogs.datahub.model import Entity, by_urn
from airflow_lineage_provider.catalogs.datahub.names import Names, PlatformMapping
from airflow_lineage_provider.model import DatasetId
from airflow_lineage_provider.settings import SECTION, Settings
from airflow_lineage_provider.store import PLACEHOLDER

_Key = tuple[str, str]
"""A platform and a name, as loosely spelt as two that may be the same."""

_HOSTLESS = {"s3": "s3://{}", "gcs": "gs://{}", "bigquery": "bigquery", "file": "file"}
"""Platforms on which a name says everything, with the namespace that its first folder gives."""


class Joins:
    """An entity that is not for certain one of our datasets gets a placeholder, in ``datahub://<platform>/<env>``."""

    def __init__(self, stored: Iterable[DatasetId], settings: Settings) -> None:
        self._names, self._rules = Names(settings), settings.rewrite_rules
        self._observed: dict[_Key, list[DatasetId]] = defaultdict(list)
        self._stored: list[tuple[DatasetId, Entity]] = []
        for dataset in stored:
            if is_placeholder(dataset):
                platform, _, env = dataset.namespace.removeprefix(PLACEHOLDER).rpartition("/")
                self._stored.append((dataset, Entity(platform, dataset.name, env)))
            else:
                self._stored.append((dataset, known := self._names.entity(dataset)))
                self._observed[_key(known.platform, known.name)].append(dataset)
        self._envs: dict[_Key, set[str]] = defaultdict(set)
        self._open: set[_Key] = set()
        self.datasets: dict[Entity, DatasetId] = {}

    def reopen(self, listed: Iterable[Entity]) -> list[DatasetId]:
        """Mark these entities' names, and placeholders that may now join, for ``decide``. Returns their datasets."""
        waiting = (entity for dataset, entity in self._stored if is_placeholder(dataset) and self._may_join(entity))
        self._open = {_full_key(entity) for entity in (*listed, *waiting)}
        return [d for d, e in self._stored if _full_key(e) in self._open or _key(e.platform, e.name) in self._open]

    def decide(self, entities: Collection[Entity], earlier: Mapping[Entity, DatasetId]) -> None:
        """Fill ``datasets``. An entity whose name was not reopened keeps its ``earlier`` one."""
        for entity in entities:
            self._envs[_full_key(entity)].add(entity.env)
        kept = {entity: dataset for entity, dataset in earlier.items() if _full_key(entity) not in self._open}
        self.datasets = {entity: kept.get(entity) or self._dataset(entity) for entity in entities}

    def _may_join(self, entity: Entity) -> bool:
        mappings = self._names.configured.values()
        return _full_key(entity) in self._observed or any(_applies(mapping, entity) for mapping in mappings)

    def column(self, entity: Entity, name: str) -> str:
        """Where DataHub spells the table in another case than we do, it does so with the columns too."""
        dataset = self.datasets[entity]
        mapping = self._names.mapping(dataset.namespace)
        exact = not mapping.convert_urns_to_lowercase and entity.full_name.endswith(dataset.name)
        return naming.platform(dataset.namespace).fold(name, quoted=exact, column=True)

    def missing_mappings(self, entities: Iterable[Entity]) -> list[str]:
        """A note for each platform, instance and env in which some of these entities have placeholders."""
        groups: dict[tuple[str, str, str, tuple[str, ...]], list[Entity]] = defaultdict(list)
        for entity in by_urn(entities):
            if is_placeholder(self.datasets[entity]):
                namesakes = sorted({dataset.namespace for dataset in self._observed_as(entity.platform, entity.name)})
                groups[entity.platform, entity.instance or "", entity.env, tuple(namesakes)].append(entity)
        return [_note(unjoined, namespaces) for (*_, namespaces), unjoined in groups.items()]

    def _dataset(self, entity: Entity) -> DatasetId:
        found = self._candidates(entity)
        if len(found) == 1:
            return found[0]
        return DatasetId(f"{PLACEHOLDER}{entity.platform}/{entity.env}", entity.full_name)

    def _candidates(self, entity: Entity) -> list[DatasetId]:
        """By the strongest evidence there is: a mapping and a task, a task alone, then a mapping or the name alone."""
        configured = self._names.configured
        mappings = {space: mapping for space, mapping in configured.items() if _applies(mapping, entity)}
        if mapped := [d for space, mapping in mappings.items() for d in self._mapped(entity, space, mapping)]:
            return mapped
        spaces = [space for space, mapping in mappings.items() if mapping.platform_instance == entity.instance]
        # A namespace without a mapping has no instance. It is PROD, unless the name is used in one env only.
        if not entity.instance and (entity.env == "PROD" or len(self._envs[_full_key(entity)]) == 1):
            if seen := [d for d in self._observed_as(entity.platform, entity.name) if d.namespace not in configured]:
                return seen
            implied = _HOSTLESS.get(entity.platform, "").format(entity.name.partition("/")[0])
            spaces += [implied] if implied and implied not in configured else []
        derived = (self._names.dataset(space, entity.name) for space in spaces)
        return [naming.rewrite(self._rules, dataset) for dataset in derived if dataset]

    def _mapped(self, entity: Entity, namespace: str, mapping: PlatformMapping) -> list[DatasetId]:
        name = entity.full_name.removeprefix(f"{mapping.platform_instance}." if mapping.platform_instance else "")
        return [dataset for dataset in self._observed_as(entity.platform, name) if dataset.namespace == namespace]

    def _observed_as(self, platform: str, name: str) -> list[DatasetId]:
        """Observed datasets of this name, as it is spelt or else as their platform folds it."""
        alike = self._observed.get(_key(platform, name), [])
        exact = [d for d in alike if self._names.entity(d).name.strip("/") == name.strip("/")]
        with_exact = {dataset.namespace for dataset in exact}
        return exact + [
            d for d in alike if d.namespace not in with_exact and d == self._names.dataset(d.namespace, name)
        ]


def is_placeholder(dataset: DatasetId) -> bool:
    return dataset.namespace.startswith(PLACEHOLDER)


def _key(platform: str, name: str) -> _Key:
    return platform, name.lower().strip("/")


def _full_key(entity: Entity) -> _Key:
    return _key(entity.platform, entity.full_name)


def _applies(mapping: PlatformMapping, entity: Entity) -> bool:
    """Whether the mapping covers the entity. One read from a URN has its instance, if any, at its name's start."""
    instance = mapping.platform_instance
    fits = entity.instance == instance or (not entity.instance and entity.name.startswith(f"{instance}."))
    return fits and (mapping.platform, mapping.env) == (entity.platform, entity.env)


def _note(unjoined: Sequence[Entity], namespaces: Sequence[str]) -> str:
    first = unjoined[0]
    options = {"platform": first.platform, "platform_instance": first.instance, "env": first.env}
    namespace = namespaces[0] if len(namespaces) == 1 else "<namespace>"
    mapping = json.dumps({namespace: {key: value for key, value in options.items() if value}}, ensure_ascii=False)
    who = f"{first} and {len(unjoined) - 1} more" if len(unjoined) > 1 else str(first)
    why = f"may be in {' or '.join(namespaces)}" if namespaces else "seen by no task yet"
    return f"Not joined: {who}: {why}. To join, add {mapping} to [{SECTION}] datahub_platforms."
