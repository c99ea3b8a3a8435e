import json

import pytest

from tests.delivery.kafka import events_by_key, kafka, running_broker
from tests.support.collector import Collector, free_port, wait_for
from tests.support.events import statements
from tests.support.host import histories, http, new_run, seen, whole
from tests.support.spec import validate_event

TRANSFORMER = """
from openlineage.client.transport.transform import EventTransformer

class Shout(EventTransformer):
    def transform(self, event):
        event.job.facets["documentation"].description = event.job.facets["documentation"].description.upper()
        return None if event.job.name == "dropped" else event
"""


@pytest.fixture
def broker():
    with running_broker() as servers:
        yield servers


def test_kafka_gets_each_dags_events_under_one_key_and_in_order(host, broker):
    host.configure(transport=kafka(broker))
    expected = {}
    for name in ("sales", "stock", "staff"):
        dag, task = new_run(name), new_run(f"{name}.load")
        query = whole(f"{name}.load.query.1", parent=task, root=dag)
        host.send(seen(dag, "START"), seen(task, "START", parent=dag), query)
        host.send(seen(task, "COMPLETE", parent=dag), seen(dag, "COMPLETE"))
        runs = [dag.id, task.id, query.run.id]
        expected[f"run:default/{name}"] = [(run, "START") for run in runs] + [(run, "COMPLETE") for run in runs[::-1]]
    host.drained()
    found = {key: [(e["run"]["runId"], e["eventType"]) for e in each] for key, each in events_by_key(broker).items()}
    assert found == expected


def test_kafkas_failures_are_not_swallowed(host, broker):
    host.configure(transport=kafka(f"127.0.0.1:{free_port()}", **{"message.timeout.ms": 200}))
    host.send(whole(), whole(run_facets={"big": {"text": "x" * 100_000}}))
    assert "timed out" in wait_for(lambda: getattr(host.destination("kafka lineage"), "error", None))
    assert host.destination("kafka lineage").delivered == 0
    host.configure(transport=kafka(broker, **{"message.max.bytes": 20_000}))
    assert host.command("flush").returncode == 0
    assert host.destination("kafka lineage").delivered == 4


def test_async_http_is_held_to_its_answers(host, collector):
    answers = [503, 503]
    collector.answer = lambda *_: answers.pop() if answers else 200
    host.configure(transport=http(collector, type="async_http", compression="gzip"))
    host.send(whole())
    host.drained()
    assert list(histories(collector.events).values()) == [["START", "COMPLETE"]]


def test_a_fail_over_composite_sends_each_event_to_one_child(host, collector):
    with Collector() as first, Collector() as last:
        first.answer = lambda *_: (302, {"Location": last.url})
        children = [http(first), http(collector), http(last)]
        host.configure(transport={"type": "composite", "transports": children, "continue_on_success": False})
        host.send(whole())
        host.drained()
    assert [len(each.events) for each in (first, collector, last)] == [0, 2, 0]


def test_a_users_transformer_gets_objects_and_each_child_gets_its_work(host, collector):
    (host.home / "plugins").mkdir()
    (host.home / "plugins" / "shout.py").write_text(TRANSFORMER)
    file = {"type": "file", "log_file_path": "events.jsonl", "append": True}
    both = {"type": "composite", "transports": {"web": http(collector), "file": file}}
    host.configure(transport={"type": "transform", "transformer_class": "shout.Shout", "transport": both})
    facets = {"documentation": {"description": "quiet"}}
    host.send(whole("dropped", job_facets=facets), whole("kept", job_facets=facets))
    host.drained()
    assert [(e["job"]["name"], e["job"]["facets"]["documentation"]["description"]) for e in collector.events] == [
        ("kept", "QUIET")
    ] * 2
    assert list(map(json.loads, (host.home / "events.jsonl").read_text().splitlines())) == collector.events
    assert len(host.status().destinations) == 2


def test_the_clients_filters_and_tags_apply(host, collector):
    (host.home / "openlineage.yml").write_text(
        json.dumps({"transport": http(collector), "filters": [{"type": "regex", "regex": "secret_.*"}]})
    )
    host.configure({"OPENLINEAGE__TAGS__JOB__TEAM": "data"})
    tags = {"tags": {"tags": [{"key": "team", "value": "old"}, {"key": "tier", "value": "1"}]}}
    host.send(whole("secret_dag"), whole("open", job_facets=tags, parent=new_run(), lineage=statements("a.x > b.y")))
    host.drained()
    assert {event["job"]["name"] for event in collector.events} == {"open"}
    validate_event(event := collector.events[-1])
    assert {tag["key"]: tag["value"] for tag in event["job"]["facets"]["tags"]["tags"]} == {"team": "data", "tier": "1"}


def test_a_backend_with_a_lower_limit_gets_the_event_with_less_detail(host, collector):
    collector.answer = lambda _, headers: 413 if int(headers["Content-Length"]) > 100_000 else 200
    host.configure(transport=http(collector))
    host.send(whole(job_facets={"sql": {"query": "SELECT 1; " * 50_000}}, lineage=statements("a.x > b.y")))
    host.drained()
    _, close = collector.events
    assert "columnLineage" in close["outputs"][0]["facets"]
    assert "sql.query" in close["run"]["facets"]["extractionError"]["errors"][0]["errorMessage"]
