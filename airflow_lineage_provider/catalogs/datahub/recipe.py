"""What there is to import: a lineage file, or a recipe that names one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import requests

from airflow_lineage_provider.catalogs.datahub.document import MAX_BYTES, Fault, Value, parse
from airflow_lineage_provider.catalogs.datahub.graph import Entity, Node
from airflow_lineage_provider.catalogs.datahub.lineage_file import read_nodes
from airflow_lineage_provider.catalogs.rest import Connection
from airflow_lineage_provider.model.garbage import uncollected

_MAX_SHOWN = 50
_PATHS = ("ca_certificate_path", "client_certificate_path", "client_key_path")


class ImportFailure(Exception):
    """The message is for the user, and holds no token and nothing that a recipe took from the environment."""


@attrs.frozen
class Source:
    nodes: Mapping[Entity, Node]
    preserve_upstream: bool = True
    sink: Connection | None = attrs.field(default=None, repr=False)
    """The DataHub server that a recipe names."""
    default_sink: Connection | None = attrs.field(default=None, repr=False)
    """The one that DataHub would take from the environment, for a recipe that names none."""


@uncollected()
def load(file: str | os.PathLike[str]) -> Source:
    """Read and check everything. Nothing has been written when this fails."""
    path = Path(file).expanduser()
    with _reporting(str(file)) as faults:
        document = _read(path)
        if isinstance(document.raw, dict) and "source" in document.raw:
            return _recipe(document, path.parent)
        return Source(read_nodes(document, faults))


@contextlib.contextmanager
def _reporting(label: str) -> Iterator[list[Fault]]:
    faults: list[Fault] = []
    try:
        yield faults
    except Fault as fault:
        faults.append(fault)
    if lines := list(dict.fromkeys(f"{label}: {fault}" for fault in sorted(faults, key=lambda fault: fault.line))):
        more = [f"... and {len(lines) - _MAX_SHOWN} more"] if len(lines) > _MAX_SHOWN else []
        raise ImportFailure("\n".join(lines[:_MAX_SHOWN] + more)) from None


def _read(path: Path) -> Value:
    try:
        with path.open("rb") as stream:
            return parse(stream.read(MAX_BYTES + 1), path.suffix)
    except OSError as error:
        raise Fault(0, f"cannot be read: {error.strerror}") from None


def _download(url: str) -> Value:
    try:
        with requests.get(url, stream=True, timeout=30) as response:
            if not response.ok:
                raise Fault(0, f"cannot be fetched: HTTP {response.status_code}")
            content = bytearray()
            for chunk in response.iter_content(2**16):
                content += chunk
                if len(content) > MAX_BYTES:
                    break
    except requests.RequestException as error:
        raise Fault(0, f"cannot be fetched: {type(error).__name__}") from None
    return parse(bytes(content), Path(url.partition("?")[0]).suffix)


def _recipe(document: Value, folder: Path) -> Source:
    """Keys that only concern DataHub's own runner, such as ``pipeline_name``, are passed over."""
    recipe = document.mapping("a recipe", required=["source"])
    if (transformers := recipe.get("transformers")) and transformers.raw:
        raise transformers.fault("transformers cannot be run here, and the result would differ without them")
    source = recipe["source"].mapping("source", required=("type", "config"))
    source["type"].choice("source.type", ["datahub-lineage-file"])
    config = source["config"].mapping("source.config", ("file", "preserve_upstream"), required=["file"])
    preserve = config["preserve_upstream"].flag("preserve_upstream") if "preserve_upstream" in config else True
    sink = _sink(recipe["sink"]) if "sink" in recipe else None
    server = os.environ.get("DATAHUB_GMS_URL")
    default_sink = {"host": server, "password": os.environ.get("DATAHUB_GMS_TOKEN")} if server else None

    location, written = config["file"].text("file"), config["file"].literal("file")
    remote = location.startswith(("http://", "https://"))
    with _reporting(f"the file at line {config['file'].line} of the recipe" if remote else written) as faults:
        # DataHub looks in the working directory. A task's is arbitrary, so look beside the recipe too.
        path = Path(location) if os.path.exists(location) else folder / os.path.expanduser(location)
        return Source(read_nodes(_download(location) if remote else _read(path), faults), preserve, sink, default_sink)


def _sink(value: Value) -> Connection:
    sink = value.mapping("sink", required=["type"])
    sink["type"].choice("sink.type", ["datahub-rest"])
    config = sink.get("config", attrs.evolve(value, raw={})).mapping("sink.config", required=["server"])
    if auth := config.get("auth"):
        raise auth.fault("sink.config.auth is not supported; give a token")
    extra: dict[str, Any] = {key: config[key].text(key) for key in _PATHS if key in config}
    if timeout := config.get("timeout_sec"):
        extra["timeout_sec"] = timeout.number("timeout_sec", 86_400)
    if unverified := config.get("disable_ssl_verification"):
        extra["disable_ssl_verification"] = unverified.flag("disable_ssl_verification")
    if headers := config.get("extra_headers"):
        extra["extra_headers"] = {name: text.text(name) for name, text in headers.mapping("extra_headers").items()}
    token = config["token"].text("token") if "token" in config else None
    return {"host": config["server"].text("server"), "password": token, "extra": extra}
