"""Faults under a real scheduler with the LocalExecutor."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import psutil
import pytest

from airflow_lineage_provider.delivery.outbox import Outbox
from airflow_lineage_provider.delivery.status import status_of
from airflow_lineage_provider.store import Store
from tests.delivery.deployments import DAGS, retried, stories
from tests.support import slots
from tests.support.airflow import Airflow
from tests.support.collector import Collector, wait_for
from tests.support.venvs import programs

WHOLE = ["START COMPLETE"]


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    """A task that waited for the backend would take an hour."""
    with Collector() as collector:
        config = {
            "LINEAGE_PROVIDER__TRANSPORT": {"type": "http", "url": collector.url, "timeout": 3600},
            "LINEAGE_PROVIDER__FLUSH_TIMEOUT": 3600,
            "CORE__PARALLELISM": 1,
        }
        with Airflow(tmp_path_factory.mktemp("airflow"), DAGS.glob("*.py"), config, {"SPT_NOENV": 1}) as airflow:
            yield airflow.start(), collector


def relay_of(airflow):
    [lock] = airflow.home.glob("lineage/outbox/*/lock")
    return psutil.Process(int(lock.read_text()))


def test_tasks_go_on_while_the_backend_hangs_and_nothing_is_lost(deployment):
    """S1, with 30 KB of SQL and a SIGKILL as well. There is one slot, so each task had to leave it."""
    airflow, collector = deployment
    release = threading.Event()
    collector.answer = lambda *_: release.wait() and 200
    outcomes = {"plain": ("success", "COMPLETE"), "long": ("success", "COMPLETE"), "killed": ("failed", "FAIL")}
    runs = {dag: airflow.trigger(dag) for dag in outcomes}
    for dag, (state, _) in outcomes.items():
        assert airflow.finish(runs[dag]) == {"work": state}
    assert collector.events == []
    release.set()
    for dag, (_, close) in outcomes.items():
        expected = {dag: [f"START {close}"], f"{dag}.work": [f"START {close}"], f"{dag}.work.manual_query.1": WHOLE}
        wait_for(lambda dag=dag, expected=expected: stories(collector.events, dag) == expected, 60, dag)
    assert "columnLineage" in collector.of("long.work.manual_query.1")[-1]["outputs"][0]["facets"]


def test_a_task_whose_disk_fills_up_loses_nothing(deployment):
    airflow, collector = deployment
    collector.answer = lambda *_: 200
    assert airflow.finish(airflow.trigger("cramped")) == {"fill": "success"}
    expected = dict.fromkeys(("cramped", "cramped.fill", "cramped.fill.manual_query.1"), WHOLE)
    wait_for(lambda: stories(collector.events, "cramped") == expected, 60)
    wait_for(lambda: "It is parked" in airflow.log("cramped", "fill"))


def test_a_backlog_outlives_the_scheduler_and_its_relay(deployment):
    airflow, collector = deployment
    collector.events.clear()
    collector.answer = lambda *_: 503
    assert airflow.finish(airflow.trigger("plain")) == {"work": "success"}
    scheduler = psutil.Process(airflow.processes["scheduler"].pid)
    for process in [*scheduler.children(recursive=True), scheduler, relay_of(airflow)]:
        process.kill()
    airflow.processes["scheduler"].wait()
    collector.answer = lambda *_: 200
    airflow.spawn("scheduler", "--skip-serve-logs")
    expected = dict.fromkeys(("plain", "plain.work", "plain.work.manual_query.1"), WHOLE)
    wait_for(lambda: stories(collector.events, "plain") == expected)


def test_quick_tasks_in_pods_leave_their_events_to_the_scheduler():
    with Collector() as collector, slots.deployment("ours", sys.executable, collector.url, fresh=True) as airflow:

        def delivered_by_its_pod():
            collector.events.clear()
            before = set(airflow.home.glob("*/*/inbox"))
            assert airflow.finish(airflow.trigger("plain")) == {"work": "success"}
            expected = dict.fromkeys(("plain", "plain.work", "plain.work.manual_query.1"), WHOLE)
            wait_for(lambda: stories(collector.events, "plain") == expected, 60)
            assert "columnLineage" in collector.of("plain.work.manual_query.1")[-1]["outputs"][0]["facets"]
            [inbox] = set(airflow.home.glob("*/*/inbox")) - before
            return any(each.delivered for each in status_of(Outbox(inbox.parent)).destinations)

        assert delivered_by_its_pod()  # the first cannot know that anyone collects
        wait_for(lambda: not delivered_by_its_pod(), 120)


def test_a_task_run_as_another_user_reaches_the_private_default_store():
    python = programs("celery") / "python"
    if not shutil.which("sudo") or subprocess.run(["sudo", "-n", "-u", "nobody", python, "-c", ""]).returncode:
        pytest.skip("needs sudo, and a Python that the user nobody can run")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        home, scratch = Path(folder, "home"), Path(folder, "tmp")
        (home / "logs").mkdir(parents=True)
        scratch.mkdir()
        for shared in (scratch, home / "logs"):
            shared.chmod(0o1777)
        env = {"SPT_NOENV": 1, "TMPDIR": scratch}
        with Airflow(home, [DAGS / "elsewhere.py"], {"CORE__PARALLELISM": 1}, env, python) as airflow:
            airflow.start()
            (home / "airflow.cfg").chmod(0o644)
            assert airflow.finish(airflow.trigger("impersonated")) == {"retried": "success"}
            assert os.stat(home / "lineage").st_mode & 0o077 == 0
            with Store(f"sqlite:///{home}/lineage/store.db") as store:
                wait_for(lambda: stories(store.events(), "impersonated") == retried("impersonated"), 60)
