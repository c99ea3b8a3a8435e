"""Datasets and columns as Atlas entities, named as Atlas's own hooks name them where those exist."""

import posixpath
from collections.abc import Mapping
from typing import Any

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.catalogs.atlas import typedefs
from airflow_lineage_provider.model import DatasetId, Field


@attrs.frozen(cache_hash=True)
class Entity:
    """Atlas matches entities on type and qualified name, and so do we."""

    type: str
    qualified_name: str
    name: str = attrs.field(eq=False)
    attributes: Mapping[str, Any] = attrs.field(eq=False, factory=dict)
    parent: Parent | None = attrs.field(eq=False, default=None)
    related: Mapping[str, list[Entity]] = attrs.field(eq=False, factory=dict)

    def with_ancestors(self) -> list[Entity]:
        """Outermost first, as each must exist before its child."""
        line = [self]
        while parent := line[-1].parent:
            line.append(parent.entity)
        return line[::-1]


@attrs.frozen
class Parent:
    """The entity that owns another, the child's attribute that points to it, and the type of that relationship."""

    attribute: str
    relationship: str
    entity: Entity


def dataset_entity(dataset: DatasetId, cluster: str) -> Entity:
    scheme, name = dataset.namespace.partition(":")[0], dataset.name
    if scheme == "file":
        host = dataset.namespace.partition("://")[2]
        return Entity("fs_path", f"file://{host}{name}", name, {"path": name})
    if scheme == "hdfs":
        path = dataset.namespace + name
        return Entity("hdfs_path", f"{path}@{cluster}", name, {"path": path, "clusterName": cluster})
    if scheme == "s3":
        return _s3(dataset, cluster)
    if scheme == "kafka":
        return Entity("kafka_topic", f"{name.lower()}@{cluster}", name, {"topic": name, "uri": name})
    if scheme == "hive":
        return _hive(name, cluster)
    if platform := naming.platform(dataset.namespace).scheme:
        return _rdbms(dataset, platform)
    return Entity(typedefs.DATASET, f"{dataset.namespace}/{name}", name, {"namespace": dataset.namespace})


def column_entity(dataset: Entity, field: Field) -> Entity:
    described = {"description": field.description}
    if dataset.type in ("hive_table", "rdbms_table"):
        table, _, place = dataset.qualified_name.rpartition("@")
        parent = Parent("table", f"{dataset.type}_columns", dataset)
        if dataset.type == "rdbms_table":
            attributes = {"data_type": field.type, **described}
            return Entity("rdbms_column", f"{table}.{field.name}@{place}", field.name, attributes, parent)
        name = field.name.lower()
        return Entity("hive_column", f"{table}.{name}@{place}", name, {"type": field.type or "unknown"}, parent)
    parent = Parent("dataset", typedefs.DATASET_COLUMNS, dataset)
    qualified_name = f"{dataset.qualified_name}#{field.name}"
    return Entity(typedefs.COLUMN, qualified_name, field.name, {"type": field.type, **described}, parent)


def _s3(dataset: DatasetId, cluster: str) -> Entity:
    """A key does not say whether it is an object or a folder, so one with an extension counts as an object."""
    bucket = dataset.namespace.partition("://")[2]
    entity = Entity("aws_s3_v2_bucket", f"{dataset.namespace}@{cluster}", bucket)
    parts = [part for part in dataset.name.split("/") if part]
    prefix = "/"
    for depth, part in enumerate(parts, 1):
        parent = Parent("container", "aws_s3_v2_container_contained", entity)
        if depth == len(parts) and posixpath.splitext(part)[1]:
            kind, prefix, attributes = "aws_s3_v2_object", prefix + part, {"bucketName": bucket}
        else:
            prefix += f"{part}/"
            kind, attributes = "aws_s3_v2_directory", {"objectPrefix": prefix}
        entity = Entity(kind, f"{dataset.namespace}{prefix}@{cluster}", part, attributes, parent)
    return entity


def _hive(name: str, cluster: str) -> Entity:
    database, _, table = name.rpartition(".")
    parent = Entity("hive_db", f"{database}@{cluster}", database, {"clusterName": cluster})
    return Entity(
        "hive_table", f"{name}@{cluster}", table, {}, Parent("db", "hive_table_db", parent) if database else None
    )


def _rdbms(dataset: DatasetId, platform: str) -> Entity:
    """Atlas has no type for a schema, so a table's name includes it."""
    space = dataset.namespace
    name = dataset.name.removeprefix("table/").replace("/", ".") if platform == "glue" else dataset.name
    database, table = name.split(".", 1) if "." in name else ("(default)", name)
    instance = Entity("rdbms_instance", space, space, {"rdbms_type": platform})
    db = Entity(
        "rdbms_db", f"{database}@{space}", database, {}, Parent("instance", "rdbms_instance_databases", instance)
    )
    return Entity("rdbms_table", f"{name}@{space}", table, {}, Parent("db", "rdbms_db_tables", db))
