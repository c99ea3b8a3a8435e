import json

import pytest

from tests.support.reading import gaps, names

pytestmark = pytest.mark.airflow


@pytest.fixture
def closing(deployment):
    states = deployment.finish("oddities")
    assert {task for task, state in states.items() if state != "success"} == {"rolls_back"}
    return lambda job: deployment.closing(f"oddities.{job}")


def test_an_heir_or_a_bad_extractor_does_not_change_what_an_operator_does(closing, deployment):
    assert deployment.xcom("oddities", "copies") == ["eu", True]
    assert gaps(closing("copies")) == ["mistaken gave no lineage: TypeError: queries must be a list of Query values"]


def test_a_masked_variable_in_a_name_reaches_no_event_xcom_or_asset(closing, deployment):
    assert deployment.xcom("oddities", "heir") == ["api://***/n", "/data/***.csv"]
    kept = [deployment.xcom("oddities", "copies", "lineage_outlets"), deployment.airflow.api("GET", "/assets/events")]
    assert "tok-93f1c7aa" not in json.dumps([kept, deployment.collector.events])
    printed = (deployment.airflow.home / "scheduler.log").read_text() + deployment.airflow.log("oddities", "copies")
    assert {"tok-93f1c7aa" in line for line in printed.splitlines() if "could not attach" in line} == {False}


def test_lists_may_be_generated_replaced_edited_and_nested(closing, deployment):
    found = {task: names(closing(task), "inputs") + names(closing(task), "outputs") for task in ("replaces", "edits")}
    assert found == {"replaces": ["/generated/0", "/generated/1", "/really"], "edits": ["/new", "/a", "/b", "/kept"]}
    assert deployment.xcom("oddities", "via_task") == "/via_task"
    assert "the keys are auto, task_ids and datasets, not dataset" in deployment.airflow.log("oddities", "typo")


def test_an_operators_further_statements_count_and_its_own_count_once(closing, deployment):
    assert names(closing("threshold"), "inputs") == ["bounds", "odd"]
    assert not deployment.stories("oddities.create.query.1")


def test_a_failed_tasks_statements_are_not_complete(closing):
    event = closing("rolls_back.query.1")
    assert (event["eventType"], names(event, "outputs")) == ("FAIL", ["odd"])
    assert "may have been rolled back" in gaps(event)[-1]
