"""Joins imported lineage to the datasets that tasks first name after the import."""

from __future__ import annotations

import logging
from collections.abc import Iterable

from airflow_lineage_provider.events import Event
from airflow_lineage_provider.settings import Settings, SettingsError
from airflow_lineage_provider.store import Store

log = logging.getLogger(__name__)


def add(store: Store, events: Iterable[Event], settings: Settings) -> None:
    """Store events. The imports are read only if a dataset is new and a placeholder has its name."""
    mark = store.mark()
    store.add(events)
    new, placeholders = store.namesakes(since=mark)
    if not placeholders:
        return
    from airflow_lineage_provider.catalogs.datahub import importing, joining  # most stores never need these

    try:
        if joining.may_join(new, placeholders, settings):
            store.add(importing.plan({}, True, store, settings).events)
    except SettingsError as error:
        log.warning("Imported lineage was not joined: %s", error)
