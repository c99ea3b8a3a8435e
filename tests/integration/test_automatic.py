import json

import pytest

from tests.support.reading import direct_edges, gaps, ids, names

pytestmark = pytest.mark.airflow


@pytest.fixture
def elt(deployment):
    states = deployment.finish("elt")
    assert {task for task, state in states.items() if state != "success"} == {"failing", "failing_sensor"}
    return lambda job: deployment.closing(f"elt.{job}")


def test_a_script_is_traced_through_temp_tables_and_stars(elt, postgres):
    event = elt("stage")
    assert ids(event, "outputs") == [(postgres.namespace, "warehouse.public.staged")]
    assert names(event, "inputs") == ["warehouse.public.customers", "warehouse.public.orders"]
    assert direct_edges(event) == {("staged.name", "customers.name"), ("staged.revenue", "orders.amount")}


def test_sql_returned_by_a_function_is_traced(elt):
    assert direct_edges(elt("merge")) == {("totals.customer", "staged.name"), ("totals.revenue", "staged.revenue")}


def test_hook_calls_are_child_runs_and_the_task_holds_their_union(elt, deployment):
    task, making, inserting = elt("publish"), elt("publish.query.1"), elt("publish.query.2")
    expected = {("report.who", "totals.customer"), ("report.doubled", "totals.revenue")}
    assert direct_edges(task) == direct_edges(inserting) == expected
    assert names(task, "inputs") == names(inserting, "inputs") == ["warehouse.public.totals"]
    assert not making["outputs"]
    assert inserting["outputs"][0]["outputFacets"]["outputStatistics"]["rowCount"] == 1
    assert inserting["run"]["facets"]["parent"]["run"]["runId"] == task["run"]["runId"]
    assert not deployment.stories("elt.stage.query.1")


def test_parameter_values_are_never_sent(elt, deployment, postgres):
    sent = json.dumps(deployment.collector.events)
    assert [word for word in ("Methuselah", "Zebedee", postgres.password) if word in sent] == []


def test_a_bulk_load_reads_its_file(elt, deployment):
    event = elt("load.query.1")
    assert (names(event, "inputs"), names(event, "outputs")) == (
        [f"{deployment.airflow.home}/orders.csv"],
        ["warehouse.public.orders"],
    )
    assert names(elt("load"), "outputs") == [f"warehouse.public.{t}" for t in ("customers", "orders", "unrelated")]
    tree = deployment.airflow.command("airflow-lineage", "downstream", "orders.csv", "--depth=1", "--format=tree")
    assert ("public.orders" in tree, "unrelated" in tree) == (True, False)


def test_checks_transfers_and_failed_statements(elt, deployment):
    assert (names(elt("check"), "inputs"), elt("check")["outputs"]) == (["warehouse.public.report"], [])
    assert ids(elt("transfer"), "outputs") == [(f"sqlite://{deployment.airflow.home}/local.db", "copy")]
    assert direct_edges(elt("transfer")) == {("copy.name", "report.who"), ("copy.value", "report.doubled")}
    assert (elt("failing")["eventType"], names(elt("failing"), "inputs")) == ("FAIL", ["warehouse.public.missing"])


def test_a_sensors_query_counts_once_and_also_when_it_fails(elt, deployment):
    assert names(elt("sensor"), "inputs") == names(elt("failing_sensor"), "inputs") == ["warehouse.public.report"]
    assert not deployment.stories("elt.sensor.query.1")


def test_plain_pandas_is_seen_through_its_engine(elt, deployment, postgres):
    event = elt("through_pandas")
    assert names(event, "inputs") == ["warehouse.public.customers", "warehouse.public.report"]
    assert (ids(event, "outputs"), gaps(event)) == ([(postgres.namespace, "warehouse.public.winners")], [])
    texts = [elt(f"through_pandas.query.{n}")["job"]["facets"]["sql"]["query"] for n in (1, 2, 3, 4)]
    assert [text.split()[1] for text in texts] == ["who", "name", "TABLE", "INTO"]
    assert not deployment.stories("elt.through_pandas.query.5")


def test_heirs_inherit_what_sql_was_found_to_write(elt, deployment):
    assert deployment.xcom("elt", "heir") == ["warehouse.public.report"]


def test_the_store_follows_a_column_from_the_report_to_its_source(elt, deployment):
    tree = deployment.airflow.command("airflow-lineage", "upstream", "report", "--column", "doubled")
    assert "warehouse.public.orders" in tree
    assert "amount" in tree
    assert "missing" not in tree


def test_every_source_is_merged_and_a_faulty_one_costs_only_itself(deployment):
    assert set(deployment.finish("sources").values()) == {"success"}
    (start,), event = deployment.collector.of("sources.described", "START"), deployment.closing("sources.described")
    assert ("s3://lake", "planned") in ids(start, "inputs")
    assert ids(event, "inputs") == [("file", "/declared"), ("mysql://primary:3306", "d.t"), ("s3://lake", "actual")]
    assert names(event, "outputs") == ["/appended", "/extracted/2027-01-01"]
    assert event["run"]["facets"]["externalQuery"]["externalQueryId"] == "job-7"
    assert gaps(event) == ["faulty gave no lineage: RuntimeError: SystemExit: gave up"]


def test_a_facet_method_that_hangs_is_abandoned(deployment):
    deployment.finish("sources")
    assert deployment.xcom("sources", "hanging") == "done"
    assert names(deployment.closing("sources.hanging"), "outputs") == ["/still-known"]
    assert deployment.airflow.log("sources", "hanging").count("gave no lineage") == 1


def test_running_out_of_time_does_not_cost_an_operators_sql(deployment):
    deployment.finish("sources")
    assert names(deployment.closing("sources.hanging_sql"), "outputs") == ["slow"]


def test_a_facet_method_that_needs_the_official_provider_is_a_gap(deployment):
    deployment.finish("sources")
    (gap,) = gaps(deployment.closing("sources.needs_official"))
    assert "needs apache-airflow-providers-openlineage" in gap


def test_the_official_providers_macros_work_without_it(deployment):
    deployment.finish("sources")
    run_id = deployment.closing("sources.old_macro")["run"]["runId"]
    assert deployment.xcom("sources", "old_macro") == f"default/sources.old_macro/{run_id}"


def test_object_storage_is_observed(deployment):
    deployment.finish("sources")
    assert ids(deployment.closing("sources.storage"), "outputs") == [("file", f"{deployment.airflow.home}/note.txt")]


def test_the_collectors_cap_is_a_gap(deployment):
    deployment.finish("sources")
    assert "keeps only 200 SQL statements" in gaps(deployment.closing("sources.many"))[0]
