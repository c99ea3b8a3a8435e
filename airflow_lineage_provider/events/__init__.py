"""Observations to OpenLineage events, and events back to observations.

Events are plain dicts, which openlineage-python's classes take about eight times as long to serialise.
"""

from airflow_lineage_provider.events.facets import PRODUCER, Event
from airflow_lineage_provider.events.reading import read_event, read_lineage
from airflow_lineage_provider.events.writing import write_events

__all__ = ["PRODUCER", "Event", "read_event", "read_lineage", "write_events"]
