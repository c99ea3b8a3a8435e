"""Other producers' way in, over HTTP."""

import gzip
import json
import os
import subprocess
import threading
import time

import pytest
import uvicorn
from airflow.sdk import DAG
from fastapi import FastAPI
from fastapi.testclient import TestClient
from jinja2 import Template

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import Column, Field, JobId, Lineage
from airflow_lineage_provider.settings import Settings
from airflow_lineage_provider.store import Store
from airflow_lineage_provider.web import ingest
from tests.support.collector import free_port
from tests.support.events import column, foreign, pairs, run_of, table, task
from tests.support.manual import blocks
from tests.support.venvs import programs

TOKEN = "t0ken-for-tests"
ONE, BATCH = "/api/v1/lineage", "/api/v1/lineage/batch"
EVENT = foreign("j", 1, "a > b")


@pytest.fixture
def store(tmp_path):
    with Store(f"sqlite:///{tmp_path}/store.db") as store:
        yield store


def app(get_store, **options):
    application = FastAPI()
    application.include_router(ingest.router(get_store, Settings(**{"ingest_token": TOKEN, **options})))
    return application


def client(store, **options):
    return TestClient(app(lambda: store, **options), headers={"Authorization": f"Bearer {TOKEN}"})


def test_events_singly_and_in_batches(store):
    post = client(store).post
    squeezed = {"content": gzip.compress(json.dumps(foreign("k", 1, "b > c")).encode("utf-8-sig"))}
    assert post(ONE, json=EVENT).status_code == 201
    assert post(ONE, **squeezed, headers={"Content-Encoding": "gzip"}).status_code == 201
    assert post(BATCH, json=[EVENT, foreign("l", 1, "c > e")]).status_code == 204
    assert pairs(store.around(None)) == {"a>b", "b>c", "c>e"}


def test_a_batch_keeps_its_good_events(store):
    answer = client(store).post(BATCH, json=[7, EVENT, {**EVENT, "job": {"name": "j"}}]).json()
    assert [(failure["index"], failure["retriable"]) for failure in answer["failed_events"]] == [(0, False), (2, False)]
    assert "`namespace`" in answer["failed_events"][1]["reason"]
    assert list(store.events()) == [EVENT]


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "words"),
    [
        (ONE, EVENT, {"Authorization": ""}, 401, "bearer token"),
        (BATCH, [EVENT], {"Authorization": "Bearer wrong"}, 401, "bearer token"),
        (ONE, EVENT, {"Authorization": "Bearer é".encode()}, 401, "bearer token"),
        (ONE, b"{", {}, 400, "JSON"),
        (ONE, b"\xff\xfe", {}, 400, "JSON"),
        (BATCH, b"[" * 100_000, {}, 400, "JSON"),
        (ONE, b"{}", {"Content-Encoding": "gzip"}, 400, "JSON"),
        (ONE, b"{}", {"Content-Encoding": "br"}, 415, "gzip"),
        (ONE, [EVENT], {}, 422, "/lineage/batch"),
        (BATCH, EVENT, {}, 422, "One event"),
        (ONE, {}, {}, 422, "eventTime"),
        (ONE, b" " * (ingest.MAX_BYTES + 1), {}, 413, "16 MiB"),
        (ONE, gzip.compress(b" " * 2 * ingest.MAX_BYTES, 1), {"Content-Encoding": "gzip"}, 413, "16 MiB"),
        (BATCH, [0] * (ingest.MAX_EVENTS + 1), {}, 413, "10000 events"),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_refusals(store, path, body, headers, status, words):
    answer = client(store).post(path, content=body if isinstance(body, bytes) else json.dumps(body), headers=headers)
    assert answer.status_code == status
    assert words in answer.json()["detail"]
    assert list(store.events()) == []


def test_closed_until_a_token_is_set(store):
    answer = client(store, ingest_token=None).post(ONE, json=EVENT, headers={"Authorization": "Bearer "})
    assert answer.status_code == 403
    assert "ingest_token" in answer.text


def test_a_store_that_is_down_asks_for_a_retry():
    down = TestClient(app(lambda: Store(f"postgresql://me@127.0.0.1:{free_port()}/db")))
    answer = down.post(ONE, json=EVENT, headers={"Authorization": f"Bearer {TOKEN}"})
    assert answer.status_code == 503
    assert "127.0.0.1" not in answer.text


def test_secrets_are_masked_and_rules_apply(store):
    event = foreign("j", 1, "old_a.x > old_b.x", "c > e")
    event["job"]["facets"]["sql"] = {"query": "CREATE USER u WITH PASSWORD 'hunter2'"}
    event["run"]["facets"]["spark_properties"] = {"properties": {"url": "postgres://me:hunter2@db/shop"}}
    rules = (naming.Rule(name=r"(.*)old_(.*)", to_name=r"\1\2"),)
    assert client(store, rewrite_rules=rules).post(ONE, json=event).status_code == 201
    stored = json.dumps(list(store.events()))
    assert "CREATE USER" in stored
    assert "hunter2" not in stored
    assert "old_" not in stored
    assert store.trace(column("b.x"), "upstream").columns == {column("a.x"), column("b.x")}


def test_sql_is_left_out_if_it_is_not_wanted(store):
    event = {**EVENT, "job": {**EVENT["job"], "facets": {"sql": {"query": "SELECT 1"}}}}
    client(store, include_sql=False).post(ONE, json=event)
    assert list(store.events()) == [EVENT]


DBT_PROJECT = {
    "dbt_project.yml": "{name: shop, profile: shop, flags: {send_anonymous_usage_stats: false}}",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: FOLDER/shop.duckdb}}}",
    "models/schema.yml": "{version: 2, models: [{name: orders, columns: [{name: id, description: The key}]}]}",
    "models/orders.sql": "select 1 as id, 20 as amount",
    "models/totals.sql": "select o.id, sum(o.amount) as total from {{ ref('orders') }} o group by o.id",
}


@pytest.fixture
def url(store):
    """Under /lineage, as in Airflow."""
    (outer := FastAPI()).mount("/lineage", app(lambda: store))
    server = uvicorn.Server(uvicorn.Config(outer, port=free_port(), log_level="warning"))
    thread = threading.Thread(target=server.run)
    thread.start()
    while thread.is_alive() and not server.started:
        time.sleep(0.01)
    yield f"http://127.0.0.1:{server.config.port}"
    server.should_exit = True
    thread.join()


def test_dbt_joins_the_graph_under_its_task(store, url, tmp_path):
    (tmp_path / "models").mkdir()
    for name, text in DBT_PROJECT.items():
        (tmp_path / name).write_text(text.replace("FOLDER", str(tmp_path)))
    parent = run_of("shop.dbt", "run_1", -1, 1)
    with DAG("shop") as dag:
        exec(blocks("store.md", "python")[0], {})
    [operator] = dag.tasks
    context = {
        "var": {"value": {"lineage_ingest_token": TOKEN}},
        "macros": {"lineage_provider": {"parent_id": lambda ti: f"default/shop.dbt/{parent.id}"}},
    }
    environment = {
        "PATH": f"{programs('dbt')}:{os.defpath}",
        "HOME": str(tmp_path),
        "DO_NOT_TRACK": "1",
        **{
            key: Template(text.replace("http://airflow:8080", url)).render(context)
            for key, text in operator.env.items()
        },
    }
    subprocess.run(operator.bash_command.split(), cwd=tmp_path, env=environment, check=True)
    orders, totals = (naming.table(f"duckdb://{tmp_path}/shop.duckdb", name) for name in ("orders", "totals"))
    report = Lineage(inputs=frozenset([totals]), outputs=frozenset([table("report")]))
    store.add([*task("shop.dbt", 1), *task("shop.report", 2, lineage=report)])

    graph = store.only(["shop"]).trace(table("report"), "upstream")
    assert {dataset: node.depth for dataset, node in graph.datasets.items()} == {
        table("report"): 0,
        totals: -1,
        orders: -2,
    }
    [model] = store.dataset(totals).writers
    assert (model.id, model.dag_id, model.task_id) == (JobId("dbt", "shop.main.shop.totals"), "shop", "dbt")
    assert "sum(o.amount)" in store.job(model.id).sql[0]
    assert Column(orders, "amount") in store.trace(Column(totals, "total"), "upstream").columns
    # dbt's schema facet has only the documented column, and must not be used to expand SELECT *.
    assert store.schema(orders) is None
    assert store.dataset(orders).columns == (Field("id", None, "The key"), Field("amount"))
