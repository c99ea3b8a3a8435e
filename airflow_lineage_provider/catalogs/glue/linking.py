"""Which datasets are Glue tables, and what the catalogue adds to them."""

import contextlib
import functools
import math
import re
import time
from collections.abc import Iterator

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.catalogs.glue.aws import Aws, Table, TableName
from airflow_lineage_provider.catalogs.glue.cache import PAUSE_SECONDS, LookupCache, Unavailable
from airflow_lineage_provider.catalogs.rest import Connection
from airflow_lineage_provider.model import DatasetId, Gap, Lineage, Schema, Symlink, merge

_ARN = re.compile(r"arn:aws:glue:([a-z0-9-]*):(\d*)")
_ATHENA = re.compile(r"awsathena(?:://athena\.([a-z0-9-]+)\.amazonaws\.com)?")
_CATALOGS = ("awsdatacatalog", "spark_catalog", "glue_catalog")


class Glue:
    """A ``SchemaLookup``. No call raises, or takes much longer than the extra ``glue_timeout``."""

    def __init__(self, connection: Connection) -> None:
        extra = connection.get("extra") or {}
        self._aws = Aws(connection)
        self._region = extra.get("region_name") or ""
        self._timeout = float(extra.get("glue_timeout") or 5)
        self._namespaces = {naming.namespace(text) for text in extra.get("glue_namespaces", ())}
        self._deadline = -math.inf
        # Three caches, so that a long listing does not pause the look-ups of single tables.
        self._tables, self._account, self._index = (LookupCache(self._timeout) for _ in range(3))

    def schema(self, dataset: DatasetId) -> Schema | None:
        """The look-ups of one run share a deadline, until ``linked`` is called, so that they cannot stall analysis."""
        if (now := time.monotonic()) > self._deadline + PAUSE_SECONDS:
            self._deadline = now + 2 * self._timeout
        with contextlib.suppress(Unavailable):
            if (name := self._name(dataset)) and (table := self._table(name, self._deadline)):
                return table.schema
        return None

    def linked(self, lineage: Lineage) -> Lineage:
        """The lineage with Glue ids completed, tables' columns, and each dataset's other names."""
        deadline, self._deadline = time.monotonic() + self._timeout, -math.inf
        datasets = sorted(lineage.inputs | lineage.outputs)
        completed, schemas, gaps = {}, {}, []
        symlinks: set[Symlink] = set()
        for dataset in datasets:
            if not (name := self._name(dataset)):
                continue
            if dataset in lineage.outputs:  # the run may have created or altered it
                self._tables.expire(name)
            try:
                table = self._table(name, deadline)
                if _ARN.fullmatch(dataset.namespace):
                    completed[dataset] = self._completed(table.name if table else name, deadline).id
            except Unavailable as error:
                gaps.append(Gap(f"Glue did not give the table's columns and location: {error}", dataset))
                continue
            if table:
                symlinks.update(Symlink(dataset, location, "LOCATION") for location in table.locations)
                if dataset not in completed:
                    symlinks.add(Symlink(dataset, table.name.id))
                if table.schema:
                    schemas[dataset] = table.schema
        if files := [dataset for dataset in datasets if dataset.namespace.startswith("s3://")]:
            with contextlib.suppress(Unavailable):
                index = self._index.get(None, self._aws.tables_by_location, deadline)
                symlinks.update(Symlink(f, name.id) for f in files for up in _folders(f) for name in index.get(up, ()))
        found = Lineage(schemas=schemas, symlinks=frozenset(symlinks), gaps=tuple(gaps))
        whole = attrs.evolve(merge(lineage, found), schemas=schemas | dict(lineage.schemas))
        return whole.renamed(lambda dataset: completed.get(dataset, dataset)) if completed else whole

    def _name(self, dataset: DatasetId) -> TableName | None:
        if arn := _ARN.fullmatch(dataset.namespace):
            parts = dataset.name.split("/")
            return TableName(arn[1] or self._region, arn[2], *parts[1:]) if len(parts) == 3 else None
        athena, listed = _ATHENA.fullmatch(dataset.namespace), dataset.namespace in self._namespaces
        if athena or listed or naming.platform(dataset.namespace).scheme == "spark":
            parts = dataset.name.split(".")
            if len(parts) == 2 or (len(parts) == 3 and (listed or parts[0] in _CATALOGS)):
                return TableName((athena and athena[1]) or self._region, "", *parts[-2:])
        return None

    def _table(self, name: TableName, deadline: float) -> Table | None:
        return self._tables.get(name, functools.partial(self._aws.table, name), deadline)

    def _completed(self, name: TableName, deadline: float) -> TableName:
        """A table that is yet to be created must have the id that it will have."""
        if name.region and name.account:
            return name
        region, account = self._account.get(None, self._aws.home, deadline)
        return name._replace(region=name.region or region, account=name.account or account)


def _folders(file: DatasetId) -> Iterator[DatasetId]:
    """The file itself, and each folder above it."""
    parts = file.name.split("/")
    for length in range(len(parts) + 1):
        yield DatasetId(file.namespace, "/".join(parts[:length]) or "/")
