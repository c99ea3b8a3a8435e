"""What DAG authors put in ``inlets`` and ``outlets``."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import attrs

from airflow_lineage_provider import naming, redaction
from airflow_lineage_provider.model import DatasetFacet, DatasetId, Field, Lineage, Partition, Schema


def _path_as_text(value: Any) -> Any:
    # An ObjectStoragePath is not path-like, but prints as its URI.
    return str(value) if isinstance(value, os.PathLike) or hasattr(value, "protocol") else value


def _text(dataset: Dataset, field: attrs.Attribute[Any], value: object) -> None:
    if value is None and field.default is None:
        return
    if not isinstance(value, str):
        raise TypeError(f"{type(dataset).__name__}: {field.name} must be a string, not {type(value).__name__}")
    if not value.strip():
        raise ValueError(f"{type(dataset).__name__}: {field.name} must not be empty")


def _columns(value: Mapping[str, str | None] | Iterable[str] | None) -> dict[str, str | None]:
    if isinstance(value, str) or not isinstance(value, Iterable | None):
        raise TypeError("columns must be a list of names, or a dict of names to types")
    columns = dict(value) if isinstance(value, Mapping) else dict.fromkeys(value or ())
    if not all(isinstance(name, str) and isinstance(kind, str | None) for name, kind in columns.items()):
        raise TypeError('the names and types in columns must be strings, as in {"id": "int"}')
    return columns


def _partition(value: Mapping[str, object] | None) -> dict[str, str]:
    if not isinstance(value, Mapping | None):
        raise TypeError('partition must be a dict, as in {"dt": "{{ ds }}"}')
    return {str(key): str(part) for key, part in (value or {}).items()}


# Neither frozen nor slotted, so that a subclass may set attributes of its own in __init__.
@attrs.define(slots=False, repr=False, unsafe_hash=True)
class Dataset:
    """Any dataset, by its OpenLineage namespace and name. Every string in it is a Jinja template."""

    name: str = attrs.field(converter=_path_as_text, validator=_text)
    namespace: str | None = attrs.field(kw_only=True, validator=_text)
    columns: dict[str, str | None] = attrs.field(default=None, kw_only=True, converter=_columns, hash=False)
    partition: dict[str, str] = attrs.field(default=None, kw_only=True, converter=_partition, hash=False)
    description: str | None = attrs.field(default=None, kw_only=True, validator=_text)
    asset_alias: str | None = attrs.field(default=None, kw_only=True, validator=_text)
    """The ``AssetAlias`` through which writing this outlet triggers other DAGs."""
    _named: tuple[str, str | None, DatasetId] | None = attrs.field(default=None, init=False, eq=False)

    def __repr__(self) -> str:
        # Airflow stores this text with the DAG, so it must be stable and hold no secret.
        shown = {key: getattr(self, key, None) for key in ("name", "namespace", "conn_id", "partition")}
        arguments = ", ".join(f"{key}={value!r}" for key, value in shown.items() if value)
        return f"{type(self).__name__}({redaction.text(arguments)})"

    @property
    def settled(self) -> DatasetId | None:
        """The id that the dataset was given for a run, unless the task has renamed it since."""
        return self._named[2] if self._named and self._named[:2] == (self.name, self.namespace) else None

    @property
    def id(self) -> DatasetId:
        return self.settled or self.identify()

    def identify(self) -> DatasetId:
        """Name the dataset from its fields. A subclass may override this."""
        return naming.dataset(self.namespace or "", self.name)

    def rendered(self, render: Callable[[str], str]) -> Self:
        """A copy in which every string has been through ``render``."""

        def visit(value: Any) -> Any:
            if isinstance(value, dict):
                return {visit(key): visit(item) for key, item in value.items()}
            return render(value) if isinstance(value, str) else value

        result = copy.copy(self)
        for key in {*attrs.fields_dict(type(self)), *vars(self)} - {"asset_alias"}:
            object.__setattr__(result, key, visit(getattr(self, key)))
        attrs.validate(result)
        return result

    def named(self, dataset: DatasetId) -> Self:
        """A copy whose id is settled, whatever machine or folder it is later read in."""
        result = copy.copy(self)
        object.__setattr__(result, "_named", (self.name, self.namespace, dataset))
        return result

    def lineage(self, written: bool) -> Lineage:
        """What reading or writing this dataset says."""
        dataset = self.id
        platform = naming.platform(dataset.namespace)
        fields = tuple(Field(naming.column(platform, name), kind) for name, kind in self.columns.items())
        partitions = [Partition(dataset, written, tuple(self.partition.items()))] if self.partition else []
        documentation = DatasetFacet(dataset, "facets", "documentation", {"description": self.description})
        return Lineage(
            inputs=frozenset([] if written else [dataset]),
            outputs=frozenset([dataset] if written else []),
            schemas={dataset: Schema(fields)} if fields else {},
            partitions=frozenset(partitions),
            facets=(documentation,) if self.description else (),
        )


@attrs.define(slots=False, repr=False, unsafe_hash=True)
class File(Dataset):
    """A file, folder or object: a local path, or an S3, GCS, Azure or HDFS URI."""

    namespace: str | None = attrs.field(default=None, kw_only=True, validator=_text)

    def identify(self) -> DatasetId:
        return super().identify() if self.namespace and "://" not in self.name else naming.file(self.name)


class HadoopFile(File):
    """A file in HDFS. A bare path is on the cluster's default file system."""

    def identify(self) -> DatasetId:
        return super().identify() if self.namespace or "://" in self.name else naming.dataset("hdfs://", self.name)


@attrs.define(slots=False, repr=False, unsafe_hash=True)
class Table(Dataset):
    """A table or view, named as in SQL, in a ``namespace`` or behind an Airflow connection."""

    namespace: str | None = attrs.field(default=None, kw_only=True, validator=_text)
    conn_id: str | None = attrs.field(default=None, kw_only=True, validator=_text)

    def __attrs_post_init__(self) -> None:
        if (self.namespace is None) == (self.conn_id is None):
            raise TypeError(f"{type(self).__name__}({self.name!r}) needs either namespace= or conn_id=")

    def identify(self) -> DatasetId:
        if self.namespace is None:
            raise LookupError(f"{self!r} can be named only in a task, where its connection is known")
        return naming.table(self.namespace, self.name)


class Topic(Table):
    """A Kafka topic, on the brokers of a ``namespace`` (``kafka://host:9092``) or of an Airflow connection."""

    def identify(self) -> DatasetId:
        if self.namespace is None:
            return super().identify()
        return naming.dataset(self.namespace if "://" in self.namespace else f"kafka://{self.namespace}", self.name)


@attrs.define(slots=False, repr=False, unsafe_hash=True)
class GlueTable(Dataset):
    """A table in the AWS Glue catalogue, as ``database.table``."""

    namespace: str | None = attrs.field(default=None, init=False)
    region: str | None = attrs.field(default=None, kw_only=True, validator=_text)
    account: str | None = attrs.field(default=None, kw_only=True, validator=_text)

    def __attrs_post_init__(self) -> None:
        if "." not in self.name and "{" not in self.name:
            raise ValueError(f"GlueTable({self.name!r}) must be written as database.table")

    def identify(self) -> DatasetId:
        return naming.table(f"arn:aws:glue:{self.region or ''}:{self.account or ''}", self.name)


@attrs.frozen(repr=False)
class Inherited:
    """Stands, among inlets, for what upstream tasks wrote: the named ones, or else the nearest."""

    task_ids: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"outlets_of({', '.join(map(repr, self.task_ids))})" if self.task_ids else "AUTO"


AUTO = Inherited()


def outlets_of(task: Any, *others: Any) -> Inherited:
    """What these upstream tasks wrote. Give task ids, operators, or the results of calling ``@task`` functions."""
    ids = []
    for given in (task, *others):
        for one in given if isinstance(given, list | tuple) else [given]:
            task_id = one if isinstance(one, str) else getattr(getattr(one, "operator", one), "task_id", None)
            if not task_id:
                raise TypeError(f"outlets_of takes tasks or task ids, not {one!r}")
            ids.append(task_id)
    if not ids:
        raise ValueError("outlets_of needs at least one task")
    return Inherited(tuple(ids))
