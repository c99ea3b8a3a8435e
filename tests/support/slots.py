"""A real scheduler with either provider, and a clock on how long each task's process holds its worker slot."""

import contextlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.delivery.deployments import DAGS
from tests.support.airflow import Airflow
from tests.support.collector import wait_for

MODULES = {"ours": "airflow_lineage_provider", "official": "airflow.providers.openlineage.api"}

# Airflow reads this file as it is imported, so in a fresh interpreter the clock starts before any provider loads.
CLOCK = """
import json, os, tempfile, time
imported, importer = time.time(), os.getpid()

def task_policy(task):
    if "_AIRFLOW_PARSING_CONTEXT_TASK_ID" in os.environ:
        with open(os.path.join(os.environ["AIRFLOW_HOME"], "started"), "w") as note:
            json.dump([os.getpid(), imported if importer == os.getpid() else time.time()], note)

if os.environ.get("OUTBOX_FOR_EACH_PROCESS"):
    os.environ["AIRFLOW__LINEAGE_PROVIDER__OUTBOX_DIR"] = tempfile.mkdtemp(dir=os.environ["AIRFLOW_HOME"])
"""


@contextlib.contextmanager
def deployment(provider, python, url, *, fresh=False):
    """With ``fresh``, each task has a new interpreter and finds no relay, as in a pod."""
    config = {"CORE__PARALLELISM": 1, "CORE__EXECUTE_TASKS_NEW_PYTHON_INTERPRETER": fresh}
    env = {"OPENLINEAGE_URL": url, "EMIT_FROM": MODULES[provider], "SPT_NOENV": 1}
    env["OUTBOX_FOR_EACH_PROCESS"] = "1" * fresh
    with tempfile.TemporaryDirectory() as home, Airflow(home, [DAGS / "faults.py"], config, env, python) as airflow:
        Path(home, "config").mkdir()
        Path(home, "config", "airflow_local_settings.py").write_text(CLOCK)
        yield airflow.start()


def run_timed(airflow, dag):
    """Run a DAG of one task. Gives the run's path, and when the task's process began and ended."""
    note = airflow.home / "started"
    note.unlink(missing_ok=True)
    run = airflow.trigger(dag)
    pid, began = json.loads(wait_for(lambda: note.exists() and note.read_text(), pause=0.005))
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        wait_for(lambda: process.status() == psutil.STATUS_ZOMBIE, 600, pause=0.003)
    return run, began, time.time()


def providers(official):
    """The Python of each provider to measure."""
    return {"ours": sys.executable, **({"official": os.path.join(official, "bin", "python")} if official else {})}
