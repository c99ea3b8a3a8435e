"""The ``[lineage_provider]`` section, read through Airflow or without loading it."""

import configparser
import functools
import json
import os
import shlex
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import yaml

from airflow_lineage_provider import __version__, naming

SECTION = "lineage_provider"

Option = Callable[[str, str], str | None]
"""Gives the text of an Airflow option, by section and key."""


class SettingsError(ValueError):
    """An option holds a value that cannot be used."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


def provider_info() -> dict[str, Any]:
    """Airflow's provider entry point."""
    text = Path(__file__).with_name("provider.yaml").read_text(encoding="utf-8")
    info: dict[str, Any] = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    options = info["config"][SECTION]["options"]
    for key, option in options.items():
        options[key] = {"version_added": None, "example": None, "default": None, **option}
    return {**info, "versions": [__version__]}


def airflow_home() -> Path:
    return Path(os.path.expandvars(os.environ.get("AIRFLOW_HOME", "~/airflow"))).expanduser().absolute()


@attrs.frozen(kw_only=True)
class Settings:
    """The options that provider.yaml describes, parsed."""

    home: Path = attrs.field(factory=airflow_home)
    disabled: bool = False
    disabled_for_operators: tuple[str, ...] = ()
    namespace: str = "default"
    transport: Mapping[str, Any] | None = attrs.field(default=None, repr=False)
    store_url: str | None = attrs.field(default=None, repr=False)
    flush_timeout: float = 5
    extract_timeout: float = 5
    outbox_dir: str | None = None
    outbox_max_mb: int = 1024
    max_event_kb: int = 950
    include_sql: bool = True
    rewrite_rules: tuple[naming.Rule, ...] = ()
    ingest_token: str | None = attrs.field(default=None, repr=False)
    datahub_conn_id: str | None = None
    datahub_preserve_upstream: bool = True
    datahub_platforms: Mapping[str, Mapping[str, str]] = attrs.field(factory=dict)
    atlas_conn_id: str | None = None
    glue_conn_id: str | None = None

    @property
    def store(self) -> str:
        """URL of the store to read, whether or not it is a destination."""
        return self.store_url or f"sqlite:///{self.home / 'lineage' / 'store.db'}"


OPTIONS = attrs.fields_dict(Settings).keys() - {"home"}


def load(option: Option | None = None) -> Settings:
    """Read the settings through ``option``; by default, from the environment and airflow.cfg."""
    option = option or file_options()
    values = {}
    for key in OPTIONS:
        if text := (option(SECTION, key) or "").strip():
            try:
                values[key] = _PARSERS.get(key, str)(text)
            except (ValueError, TypeError) as error:
                raise SettingsError(f"[{SECTION}] {key}: {error}", key) from None
    if inherited := option("openlineage", "namespace") or os.environ.get("OPENLINEAGE_NAMESPACE"):
        values.setdefault("namespace", inherited)
    return Settings(**values)


def config_path() -> Path:
    return Path(os.environ.get("AIRFLOW_CONFIG") or airflow_home() / "airflow.cfg").expanduser()


def _config_file() -> configparser.ConfigParser:
    parser = configparser.ConfigParser(strict=False)
    try:
        parser.read(config_path(), encoding="utf-8-sig")
    except (configparser.Error, UnicodeError) as error:  # its message would quote the line, secrets and all
        raise SettingsError(f"{config_path()} cannot be read: {type(error).__name__}") from None
    return parser


def unknown_options() -> list[str]:
    """Those that are set in our section and mean nothing, such as a misspelt one."""
    parser, prefix = _config_file(), f"AIRFLOW__{SECTION}__".upper()
    given = {name.removeprefix(prefix).lower() for name in os.environ if name.startswith(prefix)}
    given.update(parser[SECTION].keys() - parser.defaults().keys() if SECTION in parser else ())
    return sorted(key for key in given if key.removesuffix("_cmd").removesuffix("_secret") not in OPTIONS)


def file_options() -> Option:
    """Options as Airflow would find them, short of secrets backends, without the second that its import takes."""
    parser = _config_file()

    @functools.cache
    def option(section: str, key: str) -> str | None:
        def find(name: str) -> str | None:
            variable = f"AIRFLOW__{section}__{name}".upper()
            if variable in os.environ:
                return os.environ[variable]
            try:
                return parser.get(section, name, fallback=None)
            except configparser.InterpolationError:  # Airflow stops at it too, and quotes the value
                raise SettingsError(f"[{section}] {name}: write each % as %% in {config_path()}") from None

        if text := find(key):
            return os.path.expandvars(text)
        if command := find(f"{key}_cmd"):
            return subprocess.run(shlex.split(command), check=True, capture_output=True, text=True).stdout
        return None

    return option


def boolean(text: str) -> bool:
    return attrs.converters.to_bool(text.partition("#")[0].strip())


def _positive(kind: Callable[[str], float], text: str) -> float:
    if not 0 <= (number := kind(text)) < float("inf"):
        raise ValueError(f"{text} is not a number of zero or more")
    return number


def _json(kind: type, text: str) -> Any:
    if not isinstance(value := json.loads(text), kind):
        raise ValueError(f"expected a JSON {'object' if kind is dict else 'list'}")
    return value


_PARSERS: dict[str, Callable[[str], Any]] = {
    "disabled": boolean,
    "disabled_for_operators": lambda text: tuple(text.replace(",", " ").replace(";", " ").split()),
    "transport": functools.partial(_json, dict),
    "flush_timeout": functools.partial(_positive, float),
    "extract_timeout": functools.partial(_positive, float),
    "outbox_max_mb": functools.partial(_positive, int),
    "max_event_kb": functools.partial(_positive, int),
    "include_sql": boolean,
    "rewrite_rules": lambda text: tuple(naming.Rule(**rule) for rule in _json(list, text)),
    "datahub_preserve_upstream": boolean,
    "datahub_platforms": functools.partial(_json, dict),
}
