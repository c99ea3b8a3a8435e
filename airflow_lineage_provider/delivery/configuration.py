"""Which destinations the settings name. Tasks ask too, so this loads none of the destinations' libraries."""

import contextlib
import json
import os
import re
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import yaml

from airflow_lineage_provider.delivery.control import variables
from airflow_lineage_provider.settings import Option, Settings, SettingsError, file_options

Connect = Callable[[str], Mapping[str, Any]]
"""Gives an Airflow connection by its id."""

_TOKEN_KEYS = ("apiKey", "api_key", "apikey", "token", "access_token")


def borrows_transport(settings: Settings, option: Option) -> bool:
    """Whether events go to a transport from the user's OpenLineage settings."""
    switches = (option("openlineage", "disabled"), os.environ.get("OPENLINEAGE_DISABLED"))
    if settings.transport or any((switch or "").strip().lower() in ("true", "t", "1") for switch in switches):
        return False
    if any(option("openlineage", key) for key in ("config_conn_id", "config_path")) or _inline(option):
        return True
    if any(os.environ[name] for name in os.environ if name.startswith(("OPENLINEAGE_URL", "OPENLINEAGE__TRANSPORT"))):
        return True
    try:
        return "transport" in _client_file()
    except SettingsError:  # its events then wait until the file is mended
        return True


def names_destination(settings: Settings, option: Option) -> bool:
    """False when events go to the embedded store for want of anything else."""
    own = settings.store_url or settings.transport or settings.datahub_conn_id or settings.atlas_conn_id
    return bool(own) or borrows_transport(settings, option)


def store_is_written(settings: Settings, option: Option | None = None) -> bool:
    return bool(settings.store_url) or not names_destination(settings, option or file_options())


def fingerprint(settings: Settings, option: Option) -> str:
    """Equal on two hosts whose relays would make the same events of a record, and send them to the same places."""
    shared = attrs.evolve(settings, home=Path(), outbox_dir=None, flush_timeout=0, ingest_token=None)
    facts: list[object] = [
        attrs.astuple(shared),
        sorted(item for item in variables(settings).items() if item[0].startswith(("OPENLINEAGE_", "AIRFLOW_CONN_"))),
        [option("openlineage", key) for key in ("disabled", "transport", "config_conn_id")],
    ]
    for path in filter(None, (option("openlineage", "config_path"), *client_files())):
        with contextlib.suppress(OSError):
            facts.append(Path(path).read_bytes())
    return f"{zlib.crc32(repr(facts).encode()):08x}"


def remote_executor(option: Option) -> str | None:
    """An executor that may run tasks on other machines, if one is configured."""
    names = re.split("[,;]", option("core", "executor") or "")
    return next((name.strip() for name in names if name.strip() and not name.strip().endswith("LocalExecutor")), None)


def client_files() -> list[str]:
    """Where openlineage-python looks for its configuration."""
    paths = [os.environ.get("OPENLINEAGE_CONFIG"), "openlineage.yml", "~/.openlineage/openlineage.yml"]
    return [os.path.expanduser(path) for path in paths if path]


def _client_file() -> dict[str, Any]:
    path = next((path for path in client_files() if os.path.isfile(path) and os.access(path, os.R_OK)), None)
    return _read_yaml(path) if path else {}


def client_config(settings: Settings, option: Option, connect: Connect) -> dict[str, Any] | None:
    """What to give the OpenLineage client, which adds its own files and variables. None if there is no transport."""
    if settings.transport:
        return {"transport": _with_tokens(settings.transport, connect, None)}
    if not borrows_transport(settings, option):
        return None
    return dict(_with_tokens(openlineage_config(option, connect), connect, option("openlineage", "config_conn_id")))


def openlineage_config(option: Option, connect: Connect) -> Mapping[str, Any]:
    """The user's OpenLineage settings, whether or not they are switched on."""
    if conn_id := option("openlineage", "config_conn_id"):
        return dict(connect(conn_id)["extra"])
    if path := option("openlineage", "config_path"):
        return _read_yaml(path)
    if text := _inline(option):
        return {"transport": json.loads(text)}
    return _client_file()  # the client would read it too, but passes over one that is broken


def _inline(option: Option) -> str:
    text = (option("openlineage", "transport") or "").strip()
    return "" if text == "{}" else text


def _read_yaml(path: str) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(Path(path).read_bytes()) or {})
    except (yaml.YAMLError, TypeError, ValueError) as error:  # its message would quote the file, secrets and all
        line = f": see line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise SettingsError(f"{path} is not a YAML mapping{line}") from None


def _with_tokens(config: Any, connect: Connect, default: str | None) -> Any:
    """A copy in which each ``airflow_connection_api_key`` has become the key that its connection holds."""
    if isinstance(config, list):
        return [_with_tokens(item, connect, default) for item in config]
    if not isinstance(config, Mapping):
        return config
    if config.get("type") != "airflow_connection_api_key":
        return {key: _with_tokens(value, connect, default) for key, value in config.items()}
    if not (conn_id := config.get("conn_id") or default):
        raise SettingsError("airflow_connection_api_key needs a conn_id")
    connection = connect(conn_id)
    keys = [config["extra_key"]] if config.get("extra_key") else _TOKEN_KEYS
    if not (token := connection["password"] or next(filter(None, map(connection["extra"].get, keys)), None)):
        raise SettingsError(f"connection {conn_id} holds no password or token")
    return {"type": "api_key", "apiKey": str(token).strip()}
