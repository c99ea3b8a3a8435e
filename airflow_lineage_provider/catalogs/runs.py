"""Which events change a catalogue."""

from __future__ import annotations

import re

from airflow_lineage_provider.events import Event, read_event
from airflow_lineage_provider.model import Observation


def succeeded(event: Event) -> Observation | None:
    """The run that the event closes with success, unless its task's own event will repeat it."""
    if event.get("eventType") != "COMPLETE":
        return None
    run = read_event(event)
    if (
        is_query(run)
        and run.parent
        and re.fullmatch(rf"{re.escape(run.parent.job.name)}\.query\.\d+", run.run.job.name)
    ):
        return None
    return run


def is_query(run: Observation) -> bool:
    return run.job_facets.get("jobType", {}).get("jobType") == "QUERY"
