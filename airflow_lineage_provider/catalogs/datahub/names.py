"""DataHub's name for a dataset. It has a platform, an instance and an env where we have a host."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.catalogs.datahub.model import ENVS, Entity, Link, Node, Transform
from airflow_lineage_provider.model import WHOLE, Column, DatasetId, Lineage
from airflow_lineage_provider.settings import SECTION, Settings, SettingsError

_PLATFORMS = {
    "abfss": "abs",
    "awsathena": "athena",
    "gs": "gcs",
    "unitycatalog": "databricks",
    "wasbs": "abs",
}
_BUCKETS = {"s3", "gcs", "abs"}
_ATHENA_CATALOG = "awsdatacatalog."


def _env(text: str) -> str:
    if (env := str(text).upper()) not in ENVS:
        raise ValueError(f"env must be one of {', '.join(sorted(ENVS))}")
    return env


@attrs.frozen(kw_only=True)
class PlatformMapping:
    """Where a namespace's datasets are in DataHub: one entry of ``datahub_platforms``."""

    platform: str = attrs.field(validator=attrs.validators.instance_of(str))
    platform_instance: str | None = None
    env: str = attrs.field(default="PROD", converter=_env)
    convert_urns_to_lowercase: bool = attrs.field(
        # DataHub's own Snowflake source lowers names by default, and lineage must land on its datasets.
        default=attrs.Factory(lambda self: self.platform == "snowflake", takes_self=True),
        converter=attrs.converters.to_bool,
    )

    def spell(self, name: str) -> str:
        return name.lower() if self.convert_urns_to_lowercase else name


class Names:
    """Translates between our datasets and DataHub's entities, by the ``datahub_platforms`` setting."""

    def __init__(self, settings: Settings) -> None:
        self.configured: dict[str, PlatformMapping] = {}
        for text, options in settings.datahub_platforms.items():
            namespace = naming.namespace(text)
            try:
                self.configured[namespace] = PlatformMapping(**{"platform": _platform(namespace), **options})
            except (TypeError, ValueError) as error:
                raise SettingsError(f"[{SECTION}] datahub_platforms, {namespace}: {error.args[0]}") from None
        self._mappings = dict(self.configured)

    def mapping(self, namespace: str) -> PlatformMapping:
        if namespace not in self._mappings:
            self._mappings[namespace] = PlatformMapping(platform=_platform(namespace))
        return self._mappings[namespace]

    def entity(self, dataset: DatasetId) -> Entity:
        mapping = self.mapping(dataset.namespace)
        return Entity(mapping.platform, mapping.spell(_name(dataset)), mapping.env, mapping.platform_instance)

    def dataset(self, namespace: str, name: str) -> DatasetId | None:
        """The dataset that DataHub calls ``name``, if it can be in this namespace."""
        platform = _platform(namespace)
        if platform in _BUCKETS:
            bucket, _, key = name.partition("/")
            return naming.dataset(namespace, key) if namespace.partition("://")[2] == bucket else None
        if platform in ("athena", "glue"):
            return naming.table(namespace, name, _ATHENA_CATALOG.rstrip("."))
        return naming.dataset(namespace, name)

    def nodes(self, lineage: Lineage, entity: Callable[[DatasetId], Entity]) -> Iterator[Node]:
        """A node for each output. Edges to a dataset as a whole have no form in DataHub."""

        def field(column: Column) -> str:
            return entity(column.dataset).field(self.mapping(column.dataset.namespace).spell(column.name))

        links: dict[DatasetId, dict[Link, Transform]] = defaultdict(dict)
        for edge in sorted(lineage.edges, key=lambda edge: (edge.type, edge.subtype)):  # so DIRECT names the link
            if WHOLE not in (edge.source.name, edge.target.name) and edge.source != edge.target:
                link = Link(field(edge.target), field(edge.source))
                links[edge.target.dataset].setdefault(link, Transform(edge.subtype or None))
        for flow in lineage.flows():
            upstreams = frozenset(map(entity, flow.inputs))
            for output in sorted(flow.outputs):
                yield Node(entity(output), upstreams - {entity(output)}, links[output])


def _platform(namespace: str) -> str:
    scheme = naming.platform(namespace).scheme or namespace.partition("://")[0] or "external"
    return _PLATFORMS.get(scheme, scheme)


def _name(dataset: DatasetId) -> str:
    platform = _platform(dataset.namespace)
    if platform in _BUCKETS:
        return f"{dataset.namespace.partition('://')[2]}/{dataset.name.lstrip('/')}".rstrip("/")
    if platform == "glue":
        return dataset.name.removeprefix("table/").replace("/", ".")
    return dataset.name.removeprefix(_ATHENA_CATALOG) if platform == "athena" else dataset.name
