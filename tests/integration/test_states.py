from importlib.metadata import version

import pytest

from tests.support.collector import wait_for
from tests.support.reading import names
from tests.support.spec import validate_event

pytestmark = pytest.mark.airflow

HAS_LOOPS = tuple(map(int, version("apache-airflow").split(".")[:2])) >= (3, 4)


@pytest.mark.parametrize(
    ("task", "outcome", "endings"),
    [
        ("retries", "success", ["FAIL", "COMPLETE"]),
        ("skips", "skipped", ["ABORT"]),
        ("times_out", "failed", ["FAIL"]),
        ("killed", "failed", ["FAIL", "FAIL"]),
        ("pokes", "success", ["COMPLETE"]),
        ("defers", "success", ["COMPLETE"]),
        ("ends_in_trigger", "success", ["COMPLETE"]),
    ],
)
def test_each_try_opens_and_closes_once_with_its_datasets(deployment, task, outcome, endings):
    assert deployment.finish("states")[task] == outcome
    assert deployment.states(f"states.{task}") == [["START", ending] for ending in endings]
    stories = deployment.stories(f"states.{task}").values()
    assert all(f"/out/{task}" in names(story[-1], "outputs") for story in stories)
    assert list(stories)[-1][-1]["run"]["facets"]["airflowRun"]["state"] == outcome


def test_a_task_that_never_ran_has_no_run(deployment):
    deployment.finish("states")
    assert not deployment.stories("states.never_runs")


def test_outlets_survive_deferral_and_the_tasks_own_post_execute(deployment):
    deployment.finish("states")
    assert deployment.xcom("states", "heir") == ["/out/before-deferring", "/out/defers", "/out/late", "noted"]
    assert deployment.xcom("states", "hooked", "hook") == "ran"
    events = deployment.airflow.api("GET", "/assets/events?source_task_id=hooked")["asset_events"]
    assert [event["extra"] for event in events] == [{"rows": 1}]


@pytest.mark.parametrize(
    ("dag", "path", "body"),
    [("marked", "/taskInstances/long", {"new_state": "failed"}), ("marked_run", "", {"state": "failed"})],
)
def test_a_run_ended_by_hand_closes_once(deployment, dag, path, body):
    run = deployment.trigger(dag)
    wait_for(lambda: deployment.collector.of(f"{dag}.long"))
    deployment.airflow.api("PATCH", run + path, body)
    wait_for(lambda: "SIGTERM" in deployment.airflow.log(dag, "long"))
    deployment.finish(dag)
    assert deployment.states(dag) == deployment.states(f"{dag}.long") == [["START", "FAIL"]]
    assert names(deployment.closing(f"{dag}.long"), "outputs") == ["/out/long"]


def test_a_cleared_run_is_a_new_run_and_a_closed_one_stays_closed(deployment):
    run = deployment.trigger("cleared", logical_date=None)
    deployment.finish("cleared")
    deployment.airflow.api("POST", f"{run}/clear", {"dry_run": False})
    wait_for(lambda: len(deployment.collector.of("cleared", "COMPLETE")) == 2)
    deployment.airflow.api("PATCH", f"{run}/taskInstances/quick", {"new_state": "failed"})
    deployment.finish("cleared")
    deployment.wait_until_delivered()
    assert deployment.states("cleared.quick") == [["START", "COMPLETE"]] * 2
    parents = {
        story[0]["run"]["facets"]["parent"]["run"]["runId"] for story in deployment.stories("cleared.quick").values()
    }
    assert parents == set(list(deployment.stories("cleared"))[:2])


def test_clearing_a_running_task_leaves_nothing_open(deployment):
    run = deployment.trigger("cleared_midway")
    wait_for(lambda: deployment.collector.of("cleared_midway.long"))
    body = {"dry_run": False, "only_failed": False, "dag_run_id": run.rpartition("/")[2], "task_ids": ["long"]}
    deployment.airflow.api("POST", "/dags/cleared_midway/clearTaskInstances", body)
    assert deployment.finish("cleared_midway") == {"long": "success"}
    assert deployment.states("cleared_midway.long") == [["START", "ABORT"], ["START", "COMPLETE"]]
    assert deployment.states("cleared_midway")[-1] == ["START", "COMPLETE"]


def test_a_dag_run_that_times_out_closes_its_tasks(deployment):
    deployment.trigger("timed_out")
    deployment.finish("timed_out")
    assert deployment.states("timed_out.long") == [["START", "ABORT"]]


if HAS_LOOPS:

    def test_loop_iterations_are_separate_runs(deployment):
        deployment.finish("loops")
        assert deployment.states("loops.body.write") == [["START", "COMPLETE"]] * 2
        assert deployment.states("loops.fatal.killed") == [["START", "FAIL"]]
        inherited = [names(event, "inputs") for event in deployment.collector.of("loops.body.heir", "COMPLETE")]
        assert inherited == [["/loop/1"], ["/loop/2"]]


def test_every_event_is_valid_and_every_run_is_told_once(deployment):
    for dag in deployment.runs.keys() - {"off", "partly_off"}:
        deployment.finish(dag)
        for story in deployment.stories(dag, children=True).values():
            states = [event["eventType"] for event in story if event["eventType"] != "RUNNING"]
            assert states[:-1] in (["START"], []), story[0]["job"]["name"]
    for event in deployment.collector.events:
        validate_event(event)
        assert not any("{{" in name for name in names(event, "inputs") + names(event, "outputs"))
