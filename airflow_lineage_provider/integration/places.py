"""Where an Airflow connection points, worked out from its fields and without opening it."""

import os
import re
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import attrs
from airflow.sdk import BaseHook

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import DatasetId, Query
from airflow_lineage_provider.regexes import lazy

_SCHEMES = {
    "aws": "awsathena",
    "gcpbigquery": "bigquery",
    "google_cloud_platform": "bigquery",
    "hive_cli": "hive",
    "hiveserver2": "hive",
    "spark_sql": "spark",
}
_HOOK_ATTRIBUTES = ("database", "schema", "catalog", "options", "account", "region", "region_name", "service_name")
_HOSTLESS = {"awsathena", "bigquery", "duckdb", "kafka", "snowflake", "sqlite"}
_JDBC = lazy(r"jdbc:(?P<kind>\w+):(?:thin:@)?//(?P<host>[^/:;?]*)(?::(?P<port>\d+))?(?P<path>[^;?]*)")
_DSN = lazy(r"(?://)?(?P<host>[\w.-]+)(?::(?P<port>\d+))?(?:/(?P<service>[\w.$]+))?")
_REDSHIFT_HOST = lazy(r"([^.]+)\.[^.]+\.([^.]+)\.redshift[\w-]*\.amazonaws\.com(?:\.cn)?")


@attrs.frozen
class Place:
    """A database server, and where unqualified names look on it."""

    namespace: str
    database: str | None = None
    schema: str | None = None

    def table(self, name: str) -> DatasetId:
        return naming.table(self.namespace, name, self.database, self.schema)

    def query(self, text: str, **fields: Any) -> Query:
        return Query(text, self.namespace, self.database, self.schema, **fields)


class Places:
    """Fetches each connection at most once for a task."""

    def __init__(self) -> None:
        self._connections: dict[str, Any] = {}
        self._places: dict[tuple[str, str], Place] = {}

    def locate(self, conn_id: str, overrides: Mapping[str, Any] | None = None) -> Place:
        if conn_id not in self._connections:
            self._connections[conn_id] = BaseHook.get_connection(conn_id)
        key = (conn_id, repr(overrides))
        if key not in self._places:
            self._places[key] = place_of(self._connections[conn_id], overrides or {})
        return self._places[key]

    def locate_hook(self, hook: Any) -> Place:
        """Only plain attributes are read, as a hook's properties may connect."""
        own = vars(hook)
        overrides = {key: own.get(key) or own.get(f"_{key}") for key in _HOOK_ATTRIBUTES}
        overrides["schema"] = overrides["schema"] or own.get("_DbApiHook__schema")
        if hasattr(connection := own.get("_connection"), "conn_type"):
            return place_of(connection, overrides)
        return self.locate(getattr(hook, hook.conn_name_attr), overrides)


def place_of_engine(engine: Any) -> Place:
    """A SQLAlchemy engine's URL is read as the Airflow connection that it would have been made from."""
    url, kind = engine.url, engine.url.get_backend_name()
    host, schema, extra = url.host, url.database, dict(url.query)
    if kind in ("sqlite", "duckdb"):
        host = url.database
    elif kind in ("snowflake", "trino", "presto"):
        database, _, schema = (url.database or "").partition("/")
        extra |= {"database": database, "catalog": database}
    elif kind == "bigquery":
        return Place(kind, url.host, url.database)
    elif kind == "awsathena":
        extra["region_name"] = str(url.host).split(".")[1]
    fields = {"conn_type": kind, "host": host, "port": url.port, "schema": schema, "login": url.username}
    place = place_of(SimpleNamespace(conn_id="of an engine", extra_dejson=extra, **fields), {})
    if kind in ("postgresql", "mssql"):  # SQLAlchemy has asked the server where unqualified names are
        return attrs.evolve(place, schema=engine.dialect.default_schema_name or place.schema)
    return place


def place_of(connection: Any, overrides: Mapping[str, Any]) -> Place:
    """``overrides`` are an operator's or a hook's arguments, which beat the connection's own fields."""
    given = {key: value for key, value in overrides.items() if value and isinstance(value, str)}
    extra = {key.rpartition("__")[2].lower(): value for key, value in connection.extra_dejson.items()}
    kind, host, port = connection.conn_type or "", connection.host or "", connection.port
    schema = connection.schema or None  # for most servers, this field is the database
    if jdbc := _JDBC.match(host):
        extra |= {key.lower(): value for key, value in re.findall(r"(\w+)=([^;&,]*)", host)}
        kind, host, port = jdbc["kind"], jdbc["host"], jdbc["port"]
        path = [part for part in jdbc["path"].split("/") if part and "=" not in part]
        if kind in ("trino", "presto") and path:
            extra["catalog"] = path.pop(0)
        schema = next(iter(path), None) or extra.get("databasename") or extra.get("database")
    elif dsn := not host and _DSN.fullmatch(extra.get("dsn") or ""):
        host, port, extra["service_name"] = dsn["host"], dsn["port"], dsn["service"] or extra.get("service_name")
    schema, extra = given.get("schema") or schema, extra | given
    scheme = naming.platform(_SCHEMES.get(kind, kind)).scheme or kind.replace("_", "-")
    if scheme == "redshift" or (scheme == "postgres" and (extra.get("redshift") or _REDSHIFT_HOST.match(host))):
        scheme, host = "redshift", _redshift_cluster(host, extra)
    if scheme in ("postgres", "mysql") and host[:1] in ("", "/"):  # a socket, which may lead to Cloud SQL
        socket = host or extra.get("unix_socket") or ""
        host = socket.rpartition("/")[2].replace(":", ".") if ":" in socket else "localhost"
    if not host and scheme not in _HOSTLESS:
        raise LookupError(f"the connection {connection.conn_id} names no host")
    machine = f"{scheme}://{host.rpartition('://')[2].rstrip('/')}"
    server = f"{machine}:{port}" if port else machine
    database = given.get("database") or schema
    match scheme:
        case "postgres" | "redshift":
            exact = database or extra.get("dbname") or connection.login  # unlike in SQL, its case counts
            place = Place(server, exact and f'"{exact}"', _first_schema(extra))
        case "sqlite" | "duckdb":
            place = Place(f"{scheme}://{(host or database or '').removeprefix('file:')}")
        case "snowflake":
            account = ".".join(filter(None, [extra.get("account") or host, extra.get("region")]))
            place = Place(f"snowflake://{account}", extra.get("database"), schema)
        case "bigquery":
            place = Place(scheme, extra.get("project_id") or extra.get("project"))
        case "awsathena":
            endpoint = f"awsathena://athena.{_region(extra)}.amazonaws.com"
            place = Place(endpoint, extra.get("catalog", "awsdatacatalog"), database or "default")
        case "trino" | "presto":
            place = Place(f"{machine}:{port or 8080}", extra.get("catalog", "hive"), database)
        case "databricks":
            place = Place(machine, extra.get("catalog"), database)
        case "oracle":
            service = extra.get("service_name") or extra.get("sid") or schema
            place = Place(server, service, schema if schema and schema != service else connection.login)
        case "kafka":
            brokers = extra.get("bootstrap.servers")
            place = Place(f"kafka://{brokers.partition(',')[0].rpartition('://')[2]}" if brokers else server)
        case "mssql":
            place = Place(server, database)
        case "druid":
            place = Place(server)
        case _:
            place = Place(server, None, database)
    namespace = naming.namespace(place.namespace)
    return Place(namespace, place.database, place.schema or naming.platform(namespace).default_schema)


def _first_schema(extra: Mapping[str, Any]) -> str | None:
    option = re.search(r"search_path=\s*(\S+)", extra.get("options") or "")
    names = (option[1] if option else extra.get("currentschema") or "").split(",")
    return next((name for name in names if name and "$user" not in name), None)


def _region(extra: Mapping[str, Any]) -> str:
    if region := extra.get("region_name") or os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"):
        return str(region)
    raise LookupError("the connection names no AWS region")


def _redshift_cluster(host: str, extra: Mapping[str, Any]) -> str:
    if match := _REDSHIFT_HOST.fullmatch(host):
        return f"{match[1]}.{match[2]}"
    cluster = extra.get("cluster_identifier") or extra.get("cluster-identifier")
    return f"{cluster}.{extra.get('region') or _region(extra)}" if cluster else host
