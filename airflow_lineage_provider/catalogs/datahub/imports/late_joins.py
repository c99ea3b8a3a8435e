"""Join imported lineage to the datasets that tasks first name after the import."""

import logging
from collections.abc import Iterable

from airflow_lineage_provider.events import Event
from airflow_lineage_provider.settings import Settings, SettingsError
from airflow_lineage_provider.store import Store

log = logging.getLogger(__name__)


def add_events(store: Store, events: Iterable[Event], settings: Settings) -> None:
    """Store events, and join earlier imports afresh if a dataset is new and a placeholder has its name."""
    new = store.add(events).datasets
    if not (placeholders := new and store.placeholders_like(new)):
        return
    from airflow_lineage_provider.catalogs.datahub.imports import joins, planning  # most stores never need these

    try:
        if joins.Joins([*new, *placeholders], settings).reopen([]):
            store.add(planning.plan({}, True, store, settings).events)
    except SettingsError as error:
        log.warning("Imported lineage was not joined: %s", error)
