"""Settings as Airflow sees them, secrets backends included."""

from __future__ import annotations

import functools

from airflow.configuration import conf

from airflow_lineage_provider.settings import Settings, load


def option(section: str, key: str) -> str | None:
    value: str | None = conf.get(section, key, fallback=None, suppress_warnings=True)
    return value


@functools.cache
def settings() -> Settings:
    return load(option)
