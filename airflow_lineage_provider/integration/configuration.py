"""Settings as Airflow sees them, secrets backends included."""

import functools

from airflow.configuration import conf

from airflow_lineage_provider.integration.safety import warn
from airflow_lineage_provider.settings import SECTION, Settings, SettingsError, load


def option(section: str, key: str) -> str | None:
    value: str | None = conf.get(section, key, fallback=None, suppress_warnings=True)
    return value


@functools.cache
def settings() -> Settings:
    """An option that cannot be read must not stop tasks from recording. The relay waits until it is put right."""
    unreadable: set[tuple[str, str | None]] = set()
    while True:
        try:
            return load(lambda section, key: None if (section, key) in unreadable else option(section, key))
        except SettingsError as error:
            warn(str(error))
            unreadable.add((SECTION, error.key))
