"""The CeleryExecutor for real: Redis, PostgreSQL and two workers with homes of their own.

The second worker loses its relay and its outbox after each task, as a pod does.
"""

import contextlib
import secrets
import shutil
import subprocess

import pytest
import requests
from cryptography.fernet import Fernet

from airflow_lineage_provider.delivery.parking import OFFER
from tests.delivery.deployments import DAGS, retried, stories
from tests.support.airflow import Airflow
from tests.support.collector import Collector, free_port, wait_for
from tests.support.venvs import programs

TOKEN = "t0ken-in-a-connection"
VANISH = """
import contextlib, os, psutil, shutil
from celery.signals import task_postrun

@task_postrun.connect
def vanish(**_):
    lineage = os.environ["AIRFLOW_HOME"] + "/lineage"
    for process in psutil.process_iter(["cmdline"]):  # by the outbox's path, as a relay may have yet to load
        if any(word.startswith(lineage) for word in process.info["cmdline"] or ()):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    shutil.rmtree(lineage)
"""


@contextlib.contextmanager
def redis(folder):
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")
    port = free_port()
    line = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as server:
        try:
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres):
    python, root = programs("celery") / "python", tmp_path_factory.mktemp("celery")
    with contextlib.ExitStack() as stack:
        collector = stack.enter_context(Collector())
        auth = {"type": "airflow_connection_api_key", "conn_id": "backend"}
        config = {
            "CORE__EXECUTOR": "CeleryExecutor",
            "CORE__FERNET_KEY": Fernet.generate_key().decode(),
            "API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "CELERY__BROKER_URL": (broker := stack.enter_context(redis(root))),
            "CELERY__RESULT_BACKEND": broker,
            "CELERY__SYNC_PARALLELISM": 1,
            "LINEAGE_PROVIDER__STORE_URL": postgres.new_database(),
            "LINEAGE_PROVIDER__TRANSPORT": {"type": "http", "url": collector.url, "auth": auth},
            "LINEAGE_PROVIDER__FLUSH_TIMEOUT": 2,
        }

        env = {"SPT_NOENV": 1, "FIRST_TRY_TAKES": 3}  # too long to park without waiting

        def machine(name, **own):
            airflow = Airflow(root / name, [DAGS / "elsewhere.py"], config | own, env, python)
            return stack.enter_context(airflow)

        server = machine("server", DATABASE__SQL_ALCHEMY_CONN=postgres.new_database())
        workers = [machine(name, CORE__EXECUTION_API_SERVER_URL=f"{server.url}/execution/") for name in QUEUES]
        (workers[1].home / "config").mkdir()
        (workers[1].home / "config" / "airflow_local_settings.py").write_text(VANISH)
        for worker, name in zip(workers, QUEUES, strict=True):
            options = ["-q", name, "-H", name, "-c", "1", "--skip-serve-logs", "--without-mingle", "--without-gossip"]
            worker.spawn("celery", "worker", *options)
        server.start(["api-server"])
        server.api("POST", "/connections", {"connection_id": "backend", "conn_type": "http", "password": TOKEN})
        server.spawn("scheduler", "--skip-serve-logs")
        yield server, workers, collector


QUEUES = ("first", "second")


def accept_the_token(_, headers):
    return 200 if headers["Authorization"] == f"Bearer {TOKEN}" else 401


def test_auto_inlets_cross_workers_and_the_page_shows_the_whole_graph(cluster):
    server, workers, collector = cluster
    collector.answer = accept_the_token
    assert set(server.finish(server.trigger("across", dag_run_id="r1")).values()) == {"success"}
    whole = {job: ["START COMPLETE"] for job in ("across", "across.clean", "across.report")}
    wait_for(lambda: stories(collector.events, "across") == whole)
    [report] = collector.of("across.report", "COMPLETE")
    assert [each["name"] for each in report["inputs"]] == ["/data/r1/clean", "/data/rejects"]
    assert [worker.log("across", "report") != "" for worker in workers] == [False, True]

    headers = {"Authorization": "Bearer " + requests.get(f"{server.url}/auth/token").json()["access_token"]}
    graph = [["file", f"/data/{name}"] for name in ("r1/clean", "raw", "rejects", "report")]
    wait_for(lambda: requests.get(f"{server.url}/lineage/api/dag?id=across", headers=headers).json() == graph)
    files = [path for machine in (server, *workers) for path in machine.home.rglob("*") if path.is_file()]
    assert [path for path in files if TOKEN.encode() in path.read_bytes()] == []


def test_a_worker_that_vanishes_loses_nothing_while_the_backend_is_down(cluster):
    server, workers, collector = cluster
    collector.answer = lambda *_: 503
    assert server.finish(server.trigger("vanishing")) == {"retried": "success"}
    wait_for(lambda: workers[1].log("vanishing", "retried").count("It is parked"))
    wait_for(lambda: not (workers[1].home / "lineage").exists())
    collector.answer = accept_the_token
    wait_for(lambda: stories(collector.events, "vanishing") == retried("vanishing"), 60)
    assert [each["key"] for each in server.api("GET", "/variables")["variables"]] == [OFFER]
