"""Other tools' datasets and facets: Airflow's assets, OpenLineage's classes and Airflow 2's lineage entities."""

from collections.abc import Iterable, Mapping
from typing import Any

from airflow.sdk import Asset, AssetAlias
from airflow.sdk.definitions.asset import AssetNameRef, AssetUriRef
from airflow.sdk.execution_time import comms, task_runner

from airflow_lineage_provider import naming
from airflow_lineage_provider.datasets import Dataset, File
from airflow_lineage_provider.model import DatasetId, Facets, Lineage


class UnknownKind(TypeError):
    pass


def is_openlineage(item: Any) -> bool:
    """Told from the module's name, since importing openlineage-python would cost every task 200 ms."""
    return _is_from(item, "openlineage.client") and hasattr(item, "namespace")


def lineage(item: Any, written: bool) -> Lineage:
    if is_openlineage(item):
        from airflow_lineage_provider.events import read_lineage

        check_rendered(DatasetId(item.namespace, item.name))
        return read_lineage({"outputs" if written else "inputs": [plain(item)]})
    if isinstance(item, AssetAlias):  # only what it resolves to is a dataset
        return Lineage()
    dataset = _as_dataset(item)
    check_rendered(dataset.id)
    return dataset.lineage(written)


def aliased_assets(context: Any, outlets: Iterable[Any]) -> list[Asset]:
    """The assets that the task has attached to its alias outlets so far."""
    aliases = [outlet for outlet in outlets if isinstance(outlet, AssetAlias)]
    events = [event for alias in aliases for event in context["outlet_events"][alias].asset_alias_events]
    return [event.dest_asset_key.to_asset() for event in events]


def plain(value: Any) -> dict[str, Any]:
    """An OpenLineage object as JSON values."""
    if isinstance(value, Mapping):
        return dict(value)
    from openlineage.client.serde import Serde

    return Serde.to_dict(value)


def plain_facets(facets: Mapping[str, Any] | None) -> Facets:
    return {name: plain(facet) for name, facet in (facets or {}).items()}


def check_rendered(dataset: DatasetId) -> None:
    if any(mark in dataset.namespace + dataset.name for mark in ("{{", "{%")):
        raise ValueError("its name holds an unrendered template")


def _is_from(item: Any, package: str) -> bool:
    return any(kind.__module__.startswith(package) for kind in type(item).__mro__)


def _as_dataset(item: Any) -> Dataset:
    if isinstance(item, AssetNameRef):
        item = task_runner.SUPERVISOR_COMMS.send(comms.GetAssetByName(name=item.name))
    if isinstance(item, Asset | AssetUriRef | comms.AssetResult):
        dataset = naming.from_uri(item.uri.replace("%7B%7B", "{{"))
        return Dataset(dataset.name, namespace=dataset.namespace).named(dataset)
    if _is_from(item, "airflow.providers.common.compat.lineage"):
        if hasattr(item, "url"):
            return File(item.url)
        columns = {column.name: column.data_type for column in item.columns}
        return Dataset(f"{item.database}.{item.name}", namespace=item.cluster, columns=columns)
    raise UnknownKind(f"{type(item).__name__} is not a kind of dataset that lineage knows")
