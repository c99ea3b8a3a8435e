"""Stored events as JSON lines, which is what OpenLineage's file transport writes."""

from typing import TYPE_CHECKING, TextIO

import msgspec

from airflow_lineage_provider.export import selection

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store


def write(store: Store, name: str | None, out: TextIO) -> None:
    for event in selection.events(store, name):
        out.write(msgspec.json.encode(event).decode() + "\n")
