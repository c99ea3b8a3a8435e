"""DAGs of one task that calls ``emit_query_lineage``. ``EMIT_FROM`` names the provider."""

import importlib
import os
import signal
from datetime import timedelta

from airflow.sdk import DAG, task

SQL = "INSERT INTO totals SELECT name, sum(amount) FROM orders GROUP BY name"
LONG_SQL = SQL + " HAVING " + " OR ".join(f"name = 'customer_{n:06}'" for n in range(1100))


def emit(sql=SQL):
    provider = importlib.import_module(os.environ.get("EMIT_FROM", "airflow_lineage_provider"))
    provider.emit_query_lineage(
        query_id="1",
        query_source_namespace="postgres://db:5432",
        query_text=sql,
        default_database="shop",
        default_schema="public",
    )


def long():
    emit(LONG_SQL)


def killed():
    emit()
    os.kill(os.getpid(), signal.SIGKILL)


def many():
    for _ in range(1000):
        emit()


for name, work in {"idle": lambda: None, "plain": lambda: emit(), "long": long, "killed": killed, "many": many}.items():
    with DAG(name, schedule=None):
        task(work, task_id="work", execution_timeout=timedelta(seconds=600 if name == "many" else 15))()
