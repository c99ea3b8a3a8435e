"""Tasks that run on other workers, as another user, or with no room to write."""

import os
import resource
import time
from datetime import timedelta

from airflow.sdk import DAG, task

from airflow_lineage_provider import AUTO, File, emit_dataset_lineage, emit_query_lineage


def fail_once(ti):
    emit_query_lineage(query_source_namespace="postgres://db:5432", query_text="INSERT INTO d.s.b SELECT x FROM d.s.a")
    if ti.try_number == 1:
        time.sleep(float(os.environ.get("FIRST_TRY_TAKES", 0)))
        raise RuntimeError("the first try fails")


RETRIED = {"task_id": "retried", "retries": 1, "retry_delay": timedelta(0), "outlets": [File("/data/retried")]}

with DAG("across", schedule=None):

    @task(queue="first", inlets=[File("/data/raw")], outlets=[File("/data/{{ run_id }}/clean")])
    def clean():
        emit_dataset_lineage(outputs=[File("/data/rejects")])

    @task(queue="second", inlets=[AUTO], outlets=[File("/data/report")])
    def report():
        pass

    clean() >> report()

with DAG("vanishing", schedule=None):
    task(fail_once, queue="second", **RETRIED)()

with DAG("cramped", schedule=None):

    @task
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        emit_query_lineage(query_text="SELECT 1")

    fill()

with DAG("impersonated", schedule=None):
    task(fail_once, run_as_user="nobody", **RETRIED)()
