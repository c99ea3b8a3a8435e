"""The calls to AWS."""

import contextlib
import functools
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.catalogs.glue.cache import Denied, Unavailable
from airflow_lineage_provider.catalogs.rest import Connection
from airflow_lineage_provider.model import DatasetId, Field, Schema

_SESSION_SECONDS = 1800  # an assumed role's credentials last an hour


class TableName(NamedTuple):
    """A region or account that is empty is the connection's."""

    region: str
    account: str
    database: str
    table: str

    @property
    def id(self) -> DatasetId:
        return naming.table(f"arn:aws:glue:{self.region}:{self.account}", [self.database, self.table])


@attrs.frozen
class Table:
    name: TableName
    schema: Schema | None
    locations: tuple[DatasetId, ...]


class Aws:
    def __init__(self, connection: Connection) -> None:
        try:
            import boto3
        except ImportError:
            raise ImportError("glue_conn_id needs boto3: install airflow-lineage-provider[glue]") from None

        self._boto3, self._connection = boto3, connection
        self._extra = connection.get("extra") or {}
        self._lock = threading.Lock()  # a client may be shared between threads, but a session may not
        self._clients = functools.lru_cache(16)(self._new_client)

    def table(self, name: TableName) -> Table | None:
        with self._client("glue", name.region) as glue, contextlib.suppress(glue.exceptions.EntityNotFoundException):
            catalog = {"CatalogId": name.account} if name.account else {}
            found = glue.get_table(DatabaseName=name.database, Name=name.table, **catalog)["Table"]
            return _table(glue.meta.region_name, name.database, found)
        return None

    def home(self) -> tuple[str, str]:
        """The connection's region and account."""
        with self._client("sts") as sts, self._client("glue") as glue:
            return glue.meta.region_name, sts.get_caller_identity()["Account"]

    def tables_by_location(self) -> dict[DatasetId, list[TableName]]:
        """Glue cannot be asked by location, so this lists every table that the connection may see."""
        index = defaultdict(list)
        for _, database in self._pages("get_databases", "DatabaseList"):
            with contextlib.suppress(Denied):
                for region, found in self._pages("get_tables", "TableList", DatabaseName=database["Name"]):
                    table = _table(region, database["Name"], found)
                    for location in table.locations:
                        index[location].append(table.name)
        return dict(index)

    def _pages(self, call: str, key: str, **arguments: str) -> Iterator[tuple[str, dict[str, Any]]]:
        with self._client("glue") as glue:
            for page in glue.get_paginator(call).paginate(**arguments, PaginationConfig={"PageSize": 100}):
                yield from ((glue.meta.region_name, item) for item in page.get(key, ()))

    @contextlib.contextmanager
    def _client(self, service: str, region: str = "") -> Iterator[Any]:
        """Only an error's code leaves here, as its message may name keys and roles."""
        from botocore.exceptions import ClientError

        try:
            with self._lock:
                client = self._clients(service, region, time.monotonic() // _SESSION_SECONDS)
            yield client
        except ClientError as error:
            code = error.response["Error"]["Code"]
            refused = code in ("AccessDeniedException", "EntityNotFoundException", "InvalidInputException")
            raise (Denied if refused else Unavailable)(code) from None

    def _new_client(self, service: str, region: str, period: float) -> Any:
        """Reads the connection as the Amazon provider does. ``period`` only makes the cached client expire."""
        from botocore.config import Config

        extra = self._extra
        session = self._boto3.Session(
            aws_access_key_id=self._connection.get("login") or extra.get("aws_access_key_id"),
            aws_secret_access_key=self._connection.get("password") or extra.get("aws_secret_access_key"),
            aws_session_token=extra.get("aws_session_token"),
            profile_name=extra.get("profile_name"),
            region_name=region or extra.get("region_name"),
        )
        config = Config(connect_timeout=5, read_timeout=20, retries={"mode": "standard", "total_max_attempts": 3})

        def client(name: str, **credentials: str) -> Any:
            endpoint = extra.get("service_config", {}).get(name, {}).get("endpoint_url") or extra.get("endpoint_url")
            return session.client(name, endpoint_url=endpoint, verify=extra.get("verify"), config=config, **credentials)

        if not extra.get("role_arn"):
            return client(service)
        role = {"RoleArn": extra["role_arn"], "RoleSessionName": "airflow-lineage"}
        keys = client("sts").assume_role(**role | extra.get("assume_role_kwargs", {}))["Credentials"]
        return client(
            service,
            aws_access_key_id=keys["AccessKeyId"],
            aws_secret_access_key=keys["SecretAccessKey"],
            aws_session_token=keys["SessionToken"],
        )


def _table(region: str, database: str, found: dict[str, Any]) -> Table:
    storage = found.get("StorageDescriptor", {})
    columns = {
        column["Name"].lower(): column
        for column in (*storage.get("Columns", ()), *found.get("PartitionKeys", ()))
        if column.get("Parameters", {}).get("iceberg.field.current") != "false"  # Iceberg leaves dropped ones in
    }
    fields = tuple(Field(name, column.get("Type"), column.get("Comment") or None) for name, column in columns.items())
    # Spark keeps a data source table's real columns and path elsewhere, and fills these places with stand-ins.
    declared = [(column["Name"], column.get("Type")) for column in storage.get("Columns", ())]
    known = declared not in ([], [("col", "array<string>")])
    paths = [storage.get("Location"), *storage.get("AdditionalLocations", ())]
    paths.append(storage.get("SerdeInfo", {}).get("Parameters", {}).get("path"))
    locations = (naming.file(path) for path in paths if path and "://" in path and "__PLACEHOLDER__" not in path)
    name = TableName(region, found.get("CatalogId", ""), database.lower(), found["Name"].lower())
    return Table(name, Schema(fields) if known else None, tuple(dict.fromkeys(locations)))
