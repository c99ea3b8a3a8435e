"""One name for each dataset, however it was spelt: OpenLineage's conventions, with ports and case settled."""

import functools
import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import Literal
from urllib.parse import unquote

import attrs

from airflow_lineage_provider import uris
from airflow_lineage_provider.model import DatasetId, Query
from airflow_lineage_provider.regexes import lazy

Case = Literal["lower", "upper", "insensitive", "sensitive"]
"""How names fold. With "lower" and "upper", quotes keep a name as written; "insensitive" is always lower."""


@attrs.frozen
class Platform:
    """A kind of database."""

    scheme: str
    dialect: str | None
    """sqlglot's name for its SQL."""
    case: Case = "sensitive"
    depth: int = 3
    """Parts in a table's full name."""
    port: int | None = None
    default_schema: str | None = None
    """Where a connection that names no schema looks."""
    column_case: Case = attrs.Factory(lambda self: self.case, takes_self=True)

    def fold(self, name: str, quoted: bool = False, *, column: bool = False) -> str:
        case = self.column_case if column else self.case
        if case == "sensitive" or (quoted and case != "insensitive"):
            return name
        return name.upper() if case == "upper" else name.lower()


PLATFORMS = {
    platform.scheme: platform
    for platform in (
        Platform("postgres", "postgres", "lower", port=5432, default_schema="public"),
        Platform("redshift", "redshift", "insensitive", port=5439, default_schema="public"),
        Platform("snowflake", "snowflake", "upper", default_schema="public"),
        Platform("bigquery", "bigquery", column_case="insensitive"),
        Platform("mysql", "mysql", depth=2, port=3306, column_case="insensitive"),
        Platform("mssql", "tsql", "insensitive", port=1433, default_schema="dbo"),
        Platform("oracle", "oracle", "upper", port=1521),
        Platform("trino", "trino", "insensitive"),
        Platform("presto", "presto", "insensitive"),
        Platform("awsathena", "athena", "insensitive"),
        Platform("hive", "hive", "insensitive", depth=2, default_schema="default"),
        Platform("spark", "spark", "insensitive", default_schema="default"),
        Platform("databricks", "databricks", "insensitive", default_schema="default"),
        Platform("unitycatalog", "databricks", "insensitive", default_schema="default"),
        Platform("clickhouse", "clickhouse", depth=2, default_schema="default"),
        Platform("druid", "druid", depth=2, default_schema="druid"),
        Platform("teradata", "teradata", "insensitive", depth=2, port=1025),
        Platform("duckdb", "duckdb", "insensitive", default_schema="main"),
        Platform("sqlite", "sqlite", "insensitive", depth=2),
    )
}
_GLUE = Platform("glue", "athena", "insensitive", depth=2)
_UNKNOWN = Platform("", None)

_HOSTED = {"ftp", "http", "https", "kafka", "sftp"}
"""Other schemes whose authority is a host name, and so has no case."""
_QUOTES = frozenset('"`[')
_PORT = lazy(r":\d+$")
_ONE_SLASH_SCHEME = lazy(r"^(\w\w+):/(?!/)")  # as in dbfs:/mnt
_QUOTED_NAME = lazy(r'["`\[](.+)["`\]]')
_NAME_PART = lazy(r'\s*(?:"((?:[^"]|"")*)"|`([^`]*)`|\[([^\]]*)\]|([^.]*))\s*(\.|$)')


@functools.lru_cache(1024)
def platform(namespace: str | None = None, dialect: str | None = None) -> Platform:
    """The platform that a namespace, or else a sqlglot dialect, stands for. If neither does, its scheme is empty."""
    if namespace and namespace.startswith("arn:aws:glue:"):
        return _GLUE
    by_dialect = (known for known in PLATFORMS.values() if known.dialect == dialect)
    return PLATFORMS.get(uris.scheme((namespace or "").partition(":")[0])) or next(by_dialect, _UNKNOWN)


def dialect(query: Query) -> str | None:
    return query.dialect or platform(query.namespace).dialect


@functools.lru_cache(1024)
def namespace(text: str) -> str:
    """A namespace cut down to scheme, host and port."""
    text = text.strip()
    scheme, authority, path = uris.split(text)
    if not scheme:
        return text.lower() if text.lower() in {*PLATFORMS, "file"} else text
    if scheme in uris.FILE_DATABASES:
        location = authority + path
        return f"{scheme}://{_absolute(location) if location.strip('/') not in ('', ':memory:') else ''}"
    if scheme == "bigquery" or (scheme == "file" and authority in ("", "localhost")):
        return scheme
    if scheme not in PLATFORMS and scheme not in uris.FILE_SYSTEMS:
        return f"{scheme}://{authority.lower() if scheme in _HOSTED else authority}{path.rstrip('/')}"
    host = authority.lower()
    if scheme == "wasbs" and "@" in host:
        host = f"{host.partition('.')[0]}.dfs.core.windows.net"
    elif scheme == "snowflake":
        host = host.removesuffix(".snowflakecomputing.com")
    elif host and (port := platform(scheme).port) and not _PORT.search(host):
        host = f"{host}:{port}"
    return f"{scheme}://{host}"


def file(location: str, folder: str = "") -> DatasetId:
    """A file, folder or object, from its URI or its local path, which may be relative to ``folder``."""
    scheme, authority, path = uris.split(_ONE_SLASH_SCHEME.sub(r"\1:///", location.strip()))
    if not scheme:
        return DatasetId("file", _absolute(os.path.join(folder, os.path.expanduser(location))))
    return _path(namespace(f"{scheme}://{authority}"), unquote(path) if scheme == "file" else path)


def table(space: str, name: str | Sequence[str], database: str | None = None, schema: str | None = None) -> DatasetId:
    """A table, from its name as SQL would spell it, or from parts that are folded already."""
    space = namespace(space)
    kind = platform(space)
    if kind.scheme == "duckdb":
        database = database or posixpath.splitext(posixpath.basename(space))[0]
        schema = schema or kind.default_schema
    parts = qualify(kind, identifiers(kind, name) if isinstance(name, str) else name, database, schema)
    if kind is _GLUE:
        return DatasetId(space, "/".join(["table", *parts[-2:]]))
    if kind.scheme in ("sqlite", "druid") and parts[:-1] in (["main"], ["druid"]):
        del parts[0]  # the schema that every ordinary table there is in
    return DatasetId(space, ".".join(parts))


def column(kind: Platform, name: str) -> str:
    """A column's name, from the way that SQL would spell it."""
    quoted = kind.dialect and _QUOTED_NAME.fullmatch(name)
    return kind.fold(quoted[1] if quoted else name, bool(quoted), column=True)


def identifiers(kind: Platform, dotted: str) -> list[str]:
    """The folded parts of a dotted name, in which any part may be quoted."""
    if _QUOTES.isdisjoint(dotted):  # the usual case, by a shorter way
        return [kind.fold(part.strip()) for part in dotted.split(".")]
    parts = []
    for match in _NAME_PART.finditer(dotted):
        double, back, square, bare, dot = match.groups()
        quoted = double.replace('""', '"') if double else back or square
        parts.append(kind.fold(quoted or (bare or "").strip(), bool(quoted)))
        if not dot:
            break
    return parts


def qualify(kind: Platform, parts: Sequence[str], database: str | None, schema: str | None) -> list[str]:
    """Fill the missing or empty leading parts of a table's name from the session's defaults."""
    defaults = [database, schema] if kind.depth == 3 else [schema or database]
    padded = [""] * (kind.depth - len(parts)) + list(parts)
    for position, default in enumerate(defaults):
        if default and not padded[position]:
            padded[position] = ".".join(identifiers(kind, default))
    return [part for part in padded if part]


def dataset(space: str, name: str) -> DatasetId:
    """Any dataset, from an OpenLineage namespace and name."""
    space = namespace(space)
    if space.partition(":")[0] in uris.FILE_SYSTEMS:
        return _path(space, name)
    if platform(space).scheme in PLATFORMS:
        return table(space, name)
    return DatasetId(space, name)


def from_uri(uri: str) -> DatasetId:
    """A dataset from one string, such as an Airflow asset's URI (``postgres://host/db/schema/table``)."""
    scheme, authority, path = uris.split(uri)
    if not scheme:
        return file(uri) if uri.startswith(("/", "file:")) else DatasetId("airflow", uri)
    if scheme == "bigquery":
        return table(scheme, f"{authority}{path}".strip("/").replace("/", "."))
    if scheme in uris.FILE_DATABASES:
        database, _, name = f"{authority}{path}".rpartition("/")
        return table(f"{scheme}://{database}", name)
    if scheme in PLATFORMS:
        return table(f"{scheme}://{authority}", unquote(path).strip("/").replace("/", "."))
    return file(uri)


def is_file(dataset: DatasetId) -> bool:
    return dataset.namespace.partition(":")[0] in uris.FILE_SYSTEMS


def to_uri(dataset: DatasetId) -> str:
    """The URI that Airflow's providers give the dataset as an asset."""
    name = dataset.name.replace(".", "/") if platform(dataset.namespace).scheme in PLATFORMS else dataset.name
    start = {"file": "file:///", "bigquery": "bigquery://"}.get(dataset.namespace, f"{dataset.namespace}/")
    return start + name.lstrip("/")


@attrs.frozen(kw_only=True)
class Rule:
    """Renames the datasets that match both patterns in full."""

    namespace: str = ".*"
    name: str = ".*"
    to_namespace: str | None = None
    to_name: str | None = None

    def __attrs_post_init__(self) -> None:
        if self.to_namespace is None and self.to_name is None:
            raise ValueError("a rule needs to_namespace or to_name")
        for pattern, replacement in ((self.namespace, self.to_namespace), (self.name, self.to_name)):
            try:
                re.sub(pattern, replacement or "", "")
            except (re.error, IndexError) as error:
                raise ValueError(f"{pattern!r} to {replacement!r}: {error}") from None


def rewrite(rules: Iterable[Rule], old: DatasetId) -> DatasetId:
    for rule in rules:
        space, name = re.fullmatch(rule.namespace, old.namespace), re.fullmatch(rule.name, old.name)
        if space and name:
            old = DatasetId(
                namespace(space.expand(rule.to_namespace)) if rule.to_namespace else old.namespace,
                name.expand(rule.to_name) if rule.to_name else old.name,
            )
    return old


def _absolute(path: str) -> str:
    return "/" + os.path.abspath(os.path.expanduser(path)).lstrip("/")


def _path(space: str, path: str) -> DatasetId:
    scheme = space.partition(":")[0]
    if scheme in uris.BUCKETS or scheme == "kafka":  # keys and topics have no leading slash
        return DatasetId(space, path.strip("/") or "/")
    return DatasetId(space, posixpath.normpath("/" + path.lstrip("/")))
