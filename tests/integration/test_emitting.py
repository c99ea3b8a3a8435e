import logging.handlers

import pytest

import airflow_lineage_provider as lineage
from tests.integration.conftest import PARENT
from tests.support.reading import direct_edges, gaps, ids, names

pytestmark = pytest.mark.airflow


def query(deployment, number):
    assert set(deployment.finish("emitting").values()) == {"success"}
    return deployment.closing(f"emitting.queries.manual_query.{number}")


def test_a_query_is_a_run_below_its_task(deployment):
    event = query(deployment, 1)
    times = [(e["eventType"], e["eventTime"]) for e in deployment.collector.of(event["job"]["name"])]
    assert times == [("START", "2027-01-01T08:00:00+00:00"), ("COMPLETE", "2027-01-01T09:00:00+00:00")]
    facets = event["run"]["facets"]
    assert facets["parent"]["run"]["runId"] == deployment.closing("emitting.queries")["run"]["runId"]
    assert facets["parent"]["root"]["run"]["runId"] == PARENT["parentRunId"]
    assert (facets["externalQuery"]["externalQueryId"], facets["externalQuery"]["source"]) == (
        "q-1",
        "snowflake://org-acct",
    )
    assert {"key": "tier", "value": "gold"} in facets["tags"]["tags"]
    assert event["job"]["facets"]["sql"]["query"].startswith("CREATE OR REPLACE TABLE totals")


def test_a_querys_text_gives_tables_and_columns(deployment):
    event = query(deployment, 1)
    assert (names(event, "inputs"), names(event, "outputs")) == (["DW.RAW.ORDERS"], ["DW.PUBLIC.TOTALS"])
    assert direct_edges(event) == {("TOTALS.NAME", "ORDERS.NAME"), ("TOTALS.TOTAL", "ORDERS.AMOUNT")}
    facets = event["outputs"][0]["facets"]
    assert [field["name"] for field in facets["schema"]["fields"]] == ["NAME", "TOTAL"]
    assert facets["lifecycleStateChange"]["lifecycleStateChange"] in ("CREATE", "OVERWRITE")


def test_failed_unreadable_and_nameless_queries(deployment):
    failed, unreadable, nameless = (query(deployment, number) for number in (2, 3, 4))
    assert deployment.states(failed["job"]["name"]) == [["START", "FAIL"]]
    assert failed["run"]["facets"]["errorMessage"]["message"] == "no such table"
    assert ids(unreadable, "inputs") + ids(unreadable, "outputs") == [
        ("s3://lake", "in.csv"),
        ("file", "/out/2027-01-01"),
    ]
    assert gaps(unreadable)
    assert not nameless["inputs"]
    assert "namespace is not known" in gaps(nameless)[0]
    assert deployment.states("custom") == [["START", "COMPLETE"]]


def test_errors_warn_or_raise_and_arguments_stay_as_they_were(deployment):
    deployment.finish("emitting")
    assert deployment.xcom("emitting", "queries") == [1, 1, "/out/{{ ds }}"]
    assert deployment.airflow.log("emitting", "queries").count("query_text must be a string") == 1


def test_heirs_inherit_what_successful_queries_wrote(deployment):
    deployment.finish("emitting")
    expected = ["/out/2027-01-01", "/out/custom", "snowflake://org-acct/DW.PUBLIC.TOTALS"]
    assert deployment.xcom("emitting", "heir") == expected


def test_datasets_join_the_tasks_own_run(deployment):
    deployment.finish("emitting")
    assert deployment.states("emitting.datasets") == [["START", "RUNNING", "COMPLETE"]]
    event = deployment.closing("emitting.datasets")
    assert (names(event, "inputs"), names(event, "outputs")) == (["/declared"], ["DW.PUBLIC.T"])


def test_macros_name_the_tasks_run_and_its_root(deployment):
    deployment.finish("emitting")
    run_id = deployment.closing("emitting.launcher")["run"]["runId"]
    expected = f"default/emitting.launcher/{run_id} ci/release/{PARENT['parentRunId']} {run_id}"
    assert deployment.xcom("emitting", "launcher") == expected
    assert deployment.closing("emitting")["run"]["facets"]["parent"]["job"]["name"] == "release"


def test_lineage_can_be_switched_off(deployment):
    deployment.airflow.finish(deployment.runs["off"])
    deployment.airflow.finish(deployment.runs["partly_off"])
    deployment.finish("emitting")
    deployment.wait_until_delivered()
    assert not deployment.stories("off", children=True)
    assert not deployment.stories("emitting.quiet", children=True)
    assert not deployment.stories("partly_off.by_class")
    assert deployment.states("partly_off.recorded") == [["START", "COMPLETE"]]
    assert deployment.xcom("emitting", "heir_of_quiet") == ["/quiet/2027-01-01"]


@pytest.mark.parametrize("name", ["emit_query_lineage", "emit_dataset_lineage"])
def test_outside_a_task(name, monkeypatch):
    emit, handler = getattr(lineage, name), logging.handlers.BufferingHandler(10)
    monkeypatch.setattr(logging.getLogger("airflow_lineage_provider"), "handlers", [handler])
    emit(inputs=[lineage.File("/a")])
    assert [record.levelno for record in handler.buffer] == [logging.WARNING]
    with pytest.raises(RuntimeError, match="no task is running"):
        emit(inputs=[lineage.File("/a")], raise_on_error=True)
