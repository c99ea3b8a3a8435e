"""Parse a DAG of 2,000 tasks, and close its run as the scheduler does, in each virtualenv.

python dev/bench/large_dag.py NAME=VENV [NAME=VENV ...]
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tests.support.airflow import Airflow
from tests.support.collector import Collector

DAG = """
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("large"):
    gate = None
    for layer in range(20):
        tasks = [BashOperator(task_id=f"t{layer}_{n}", bash_command="true") for n in range(99)]
        if gate:
            gate >> tasks
        gate = tasks >> BashOperator(task_id=f"gate{layer}", bash_command="true")
"""

MEASURE = """
import os, sys, time
from airflow.dag_processing.dagbag import DagBag
from airflow.listeners.listener import get_listener_manager
from airflow.models import DagRun, TaskInstance
from airflow.models.dagbag import DBDagBag
from airflow.utils.session import create_session
from datetime import datetime, timezone
from sqlalchemy import select, update

def timed(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000

hook, now = get_listener_manager().hook, datetime.now(timezone.utc)
parse = min(timed(lambda: DagBag("dags")) for _ in range(7))
sys.argv[1:] = ["scheduler"]
with create_session() as session:
    session.execute(update(TaskInstance).values(state="success", pid=1, start_date=now, end_date=now))
    run = session.scalar(select(DagRun))
    run.start_date, run.dag = now, DBDagBag().get_dag_for_run(run, session=session)
    session.commit()
    hook.on_dag_run_running(dag_run=run, msg="")
    run.set_state("success")
    close = min(timed(lambda: hook.on_dag_run_success(dag_run=run, msg="")) for _ in range(3))
print(f"parse {parse:.0f} ms; closing holds the scheduler {close:.1f} ms")
"""

for name, _, venv in (argument.partition("=") for argument in sys.argv[1:]):
    with (
        tempfile.TemporaryDirectory() as home,
        Collector() as backend,
        Airflow(home, env={"OPENLINEAGE_URL": backend.url}, python=Path(venv, "bin", "python").absolute()) as airflow,
    ):
        Path(home, "dags", "large.py").write_text(DAG)
        airflow.migrate().command("airflow", "dags", "reserialize")
        airflow.command("airflow", "dags", "trigger", "large")
        lines = airflow.command("python", "-c", MEASURE).splitlines()
        print(f"{name:10}", next(line for line in lines if line.startswith("parse ")), flush=True)
