"""Beside the official provider, dormant and active. Everywhere else in the tests it is absent."""

import json
from pathlib import Path

import pytest

from tests.support.airflow import Airflow
from tests.support.collector import Collector
from tests.support.reading import direct_edges, gaps, ids, names
from tests.support.venvs import programs

BESIDE = Path(__file__).with_name("beside")
POLICY = [{"scope": {"dag_id": "beside", "task_id": "silenced"}, "controls": {"emit": False}}]


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    home = tmp_path_factory.mktemp("beside")
    env = {
        "AIRFLOW_CONN_LOCAL": {"conn_type": "sqlite", "host": f"{home}/local.db"},
        "AIRFLOW_CONN_AWS_DEFAULT": {"conn_type": "aws"},
        "AIRFLOW_CONN_DRUID_INGEST_DEFAULT": {"conn_type": "druid", "host": "router", "port": 8888},
        "AIRFLOW__OPENLINEAGE__EMISSION_POLICY": POLICY,
        "AIRFLOW__OPENLINEAGE__EXTRACTORS": "customised.BashExtractor; retired.Extractor",
        "AIRFLOW__OPENLINEAGE__CUSTOM_RUN_FACETS": "customised.run_facets",
        "PYTHONPATH": BESIDE,
    }
    dags = [BESIDE / "neighbours.py"]
    with Airflow(home, dags, env=env, python=programs("neighbours") / "python") as airflow:
        yield airflow.migrate()


def run(airflow, dag, section):
    with Collector() as collector, pytest.MonkeyPatch.context() as patch:
        patch.setitem(airflow.env, f"AIRFLOW__{section}__TRANSPORT", json.dumps({"type": "http", "url": collector.url}))
        airflow.command("airflow", "dags", "test", dag, "2027-01-01")
        airflow.command("airflow-lineage", "flush")
        collector.macros = (airflow.home / "macros.txt").read_text().split() if dag == "beside" else None
        return collector


@pytest.fixture(scope="module")
def dormant(airflow):
    return run(airflow, "beside", "LINEAGE_PROVIDER")


@pytest.fixture(scope="module")
def active(airflow):
    return run(airflow, "beside", "OPENLINEAGE")


def is_ours(event):
    return "airflow-lineage-provider" in event["producer"]


def test_dormant_we_emit_everything_and_its_facet_methods_work(dormant):
    backend = dormant
    assert all(map(is_ours, backend.events))
    assert [event["eventType"] for event in backend.of("beside")] == ["START", "COMPLETE"]
    (event,) = backend.of("beside.described", "COMPLETE")
    assert names(event, "inputs") + names(event, "outputs") == ["described", "/dropped-by-the-official-provider"]
    assert backend.of("beside.silenced", "COMPLETE")


def test_active_it_owns_the_runs_and_no_dataset_is_missing(active):
    backend = active
    for task in ("declared", "hooked", "described"):
        events = backend.of(f"beside.{task}")
        assert [(event["eventType"], is_ours(event)) for event in events] == [("START", False), ("COMPLETE", False)]
    (declared,) = backend.of("beside.declared", "COMPLETE")
    assert ids(declared, "outputs") == [("file", "/declared/2027-01-01")]
    ours = {event["job"]["name"]: event for event in backend.events if is_ours(event)}
    del ours["beside.macros.lineage"]
    assert ours.keys() == {"beside.declared.manual_query.1", "beside.described.lineage", "beside.hooked.lineage"}
    assert ours["beside.declared.manual_query.1"]["run"]["facets"]["parent"]["run"]["runId"] == declared["run"]["runId"]
    assert names(ours["beside.described.lineage"], "outputs") == ["/dropped-by-the-official-provider"]
    assert names(ours["beside.hooked.lineage"], "outputs") == ["t"]


def test_after_a_switch_its_macros_extractors_and_run_facets_give_the_same(active, dormant):
    def story(backend):
        return [
            (e["run"]["runId"], ids(e, "inputs"), ids(e, "outputs"), e["run"]["facets"]["team"]["externalQueryId"])
            for e in backend.of("beside.macros")
        ]

    assert story(dormant) == story(active)
    assert story(dormant)[-1][1:] == ([("s3://lake", "macros")], [("s3://lake", "try-1")], "success")
    assert (dormant.macros, len(dormant.macros)) == (active.macros, 8)


def test_athena_bigquery_and_druid_operators(airflow):
    backend = run(airflow, "services", "LINEAGE_PROVIDER")
    athena, query, load, druid, druid_sql = (
        backend.of(f"services.{task}", "COMPLETE")[0] for task in ("athena", "query", "load", "druid", "druid_sql")
    )
    assert direct_edges(athena) == direct_edges(query) == direct_edges(druid_sql) == {("b.x", "a.y")}
    assert ids(athena, "outputs") == [("awsathena://athena.r.amazonaws.com", "awsdatacatalog.db.b")]
    assert ids(query, "inputs") + ids(query, "outputs") == [("bigquery", "p.d.a"), ("bigquery", "p.d.b")]
    assert ids(load, "inputs") + ids(load, "outputs") == [("gs://b", "in.csv"), ("bigquery", "p.d.a")]
    assert ids(druid, "inputs") == [("druid://router:8888", "old"), ("s3://lake", "wiki")]
    assert ids(druid, "outputs") == [("druid://router:8888", "wiki-2027-01-01")]
    assert gaps(druid) == ["The datasets of a Druid input source of type delta are not known"]
