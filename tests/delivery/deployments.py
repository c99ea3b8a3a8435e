"""What the tests under real Airflow share."""

from pathlib import Path

DAGS = Path(__file__).with_name("dags")


def stories(events, dag):
    """For each job of a DAG, the states of each of its runs, in order of arrival."""
    runs = {}
    for event in list(events):
        if event["job"]["name"].partition(".")[0] == dag and event["eventType"] != "RUNNING":
            runs.setdefault(event["job"]["name"], {}).setdefault(event["run"]["runId"], []).append(event["eventType"])
    return {job: sorted(" ".join(states) for states in found.values()) for job, found in runs.items()}


def retried(dag):
    """The stories of a DAG whose one task emits a query, fails, and succeeds at its second try."""
    return {
        dag: ["START COMPLETE"],
        f"{dag}.retried": ["START COMPLETE", "START FAIL"],
        f"{dag}.retried.manual_query.1": ["START COMPLETE"] * 2,
    }
