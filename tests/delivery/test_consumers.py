"""The demo, under `airflow dags test`, sent to Feast's OpenLineage consumer and through Kafka."""

import contextlib
import shutil
import subprocess
from pathlib import Path

import pytest
import requests

from airflow_lineage_provider import demo
from tests.delivery.kafka import events_by_key, kafka, running_broker
from tests.support.airflow import Airflow
from tests.support.collector import free_port, wait_for
from tests.support.host import histories
from tests.support.spec import validate_event
from tests.support.venvs import programs


@contextlib.contextmanager
def running_feast(folder):
    port = free_port()
    line = [programs("feast") / "python", Path(__file__).with_name("feast_server.py"), folder / "feast.db", str(port)]
    with subprocess.Popen(line, env={"HOME": str(folder), "FEAST_USAGE": "False"}) as server:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def answers(url):
    with contextlib.suppress(requests.ConnectionError):
        return requests.get(url).status_code


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    home, sample = tmp_path_factory.mktemp("demo"), Path(demo.__file__).parent
    shutil.copytree(sample, home / "data")
    with running_feast(home) as feast, running_broker() as broker:
        both = {"type": "composite", "transports": [{"type": "http", "url": feast}, kafka(broker)]}
        config = {"LINEAGE_PROVIDER__TRANSPORT": both, "LINEAGE_PROVIDER__FLUSH_TIMEOUT": 60}
        env = {"AIRFLOW_CONN_SHOP": {"conn_type": "sqlite", "host": str(home / "data" / "shop.db")}}
        with Airflow(home, [sample / "pipeline.py"], config, env) as airflow:
            airflow.migrate()
            wait_for(lambda: answers(feast))
            airflow.command("airflow", "dags", "test", "shop", "2027-01-01")
        # The relay has been killed, so this is what had arrived when the command ended.
        yield feast, events_by_key(broker)


def short(name):
    return name.rpartition("/")[2].removeprefix("main.")


def test_feast_draws_the_graph(sent):
    edges = requests.get(f"{sent[0]}/api/v1/lineage/openlineage/graph").json()["edges"]
    found = {(short(edge["source_name"]), short(edge["target_name"])) for edge in edges}
    chain = [
        "orders.csv",
        "shop.load",
        "orders",
        "shop.summarise",
        "revenue",
        "shop.report",
        "report.csv",
        "shop.archive",
    ]
    assert set(zip(chain, [*chain[1:], "report-2027-01-01.csv.gz"], strict=True)) <= found


def test_feast_has_the_columns(sent):
    feast, by_key = sent
    close = [event for event in by_key["run:default/shop"] if event["job"]["name"] == "shop.report"][-1]
    [report] = close["outputs"]
    rows = requests.get(f"{feast}/columns", {"namespace": report["namespace"], "name": report["name"]}).json()
    assert {(row["output_field"], short(row["input_name"]), row["input_field"]) for row in rows} == {
        ("region", "revenue", "region"),
        ("orders", "revenue", "orders"),
        ("revenue", "revenue", "revenue"),
        ("average_order", "revenue", "orders"),
        ("average_order", "revenue", "revenue"),
    }


def test_kafka_has_it_all_under_one_key_in_the_order_of_the_tasks(sent):
    [(key, events)] = sent[1].items()
    closes = [event["job"]["name"] for event in events if event["eventType"] == "COMPLETE"]
    assert key == "run:default/shop"
    assert closes == ["shop.load", "shop.summarise", "shop.report", "shop.archive", "shop"]


def test_events_meet_the_needs_that_marquez_and_datahub_state(sent):
    [events] = sent[1].values()
    for states in histories(events).values():
        assert (states[0], states.count("START"), states[-1]) == ("START", 1, "COMPLETE")
    ends = []
    for event in events:
        validate_event(event)
        assert event["run"]["facets"]["processing_engine"]["name"]
        if event["eventType"] == "COMPLETE" and event["job"]["name"] != "shop":
            assert event["inputs"] and event["outputs"]
        columns = {
            (dataset["namespace"], dataset["name"], field["name"])
            for dataset in event["inputs"] + event["outputs"]
            for field in dataset["facets"].get("schema", {}).get("fields", ())
        }
        for output in event["outputs"]:
            for name, field in output["facets"].get("columnLineage", {}).get("fields", {}).items():
                sources = [(source["namespace"], source["name"], source["field"]) for source in field["inputFields"]]
                ends += [end in columns for end in [(output["namespace"], output["name"], name), *sources]]
    assert len(ends) > 20
    assert all(ends)
