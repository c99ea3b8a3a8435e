"""Which events change a catalogue, and which belong together."""

from airflow_lineage_provider.events import Event, read_event
from airflow_lineage_provider.model import Observation, is_hook_query


def succeeded(event: Event) -> Observation | None:
    """The run that the event closes with success, unless it is a hook's query, whose lineage its task repeats.

    A job event, such as an import's, states lineage outright, and counts as a run without an id.
    """
    if "run" not in event:
        return read_event({**event, "eventType": "COMPLETE", "run": {"runId": ""}})
    if event.get("eventType") != "COMPLETE":
        return None
    run = read_event(event)
    return None if run.parent and is_hook_query(run.run.job.name, run.parent.job.name) else run


def task_key(run: Observation) -> tuple[str, ...]:
    """The same for a task's queries and its mapped instances, within one DAG run."""
    facet = run.run_facets.get("airflowRun", {})
    return (facet["dagId"], facet["runId"], facet["taskId"]) if "taskId" in facet else (run.run.id,)


def map_index(run: Observation) -> int:
    return int(run.run_facets.get("airflowRun", {}).get("mapIndex", -1))
