"""A DataHub ingestion recipe whose source is a lineage file."""

import os
from typing import Any

import attrs

from airflow_lineage_provider.catalogs.datahub.files.values import Value
from airflow_lineage_provider.catalogs.rest import Connection

_PATHS = ("ca_certificate_path", "client_certificate_path", "client_key_path")


@attrs.frozen
class Recipe:
    file: Value = attrs.field(repr=False)
    """The lineage file's path or URL."""
    preserve_upstream: bool
    sink: Connection | None = attrs.field(repr=False)
    """The DataHub server that the recipe names."""
    default_sink: Connection | None = attrs.field(repr=False)
    """The one that DataHub would take from the environment, if the recipe names none."""


def read_recipe(document: Value) -> Recipe:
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
    return Recipe(config["file"], preserve, sink, default_sink)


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
