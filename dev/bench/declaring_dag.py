"""The DAG that declaring.py runs. Each task is one cell of its table, and writes down the time that it spent."""

import contextlib
import functools
import gc
import json
import os
import time

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, chain, lineage

from airflow_lineage_provider import AUTO, File, Table, emit_dataset_lineage, emit_query_lineage
from airflow_lineage_provider.integration.attempt import Attempt


@contextlib.contextmanager
def timed(task_id):
    row, _, size = task_id.rpartition("-")
    began = time.thread_time()
    yield
    if size != "0":  # which only warms up
        with open("timings.jsonl", "a") as file:
            print(json.dumps([row, int(size), time.thread_time() - began]), file=file)


def time_listener(step):
    @functools.wraps(step)
    def timed_step(attempt, *arguments):
        gc.freeze()  # or the collector would scan what other tasks of this one process left
        with timed(attempt.ti.task_id):
            step(attempt, *arguments)
        if step.__name__ == "close":  # `dags test` keeps one collector, and so one cap, for all its tasks
            lineage.get_hook_lineage_collector.cache_clear()

    return timed_step


for name in ("start", "pass_on_outlets", "close"):
    if not hasattr(getattr(Attempt, name), "__wrapped__"):  # this file is parsed more than once
        setattr(Attempt, name, time_listener(getattr(Attempt, name)))


def files(size, name="s3://lake/orders/{}.csv"):
    return [File(name.format(number)) for number in range(size)]


def statements(size):
    return [f"SELECT name, {number} FROM sqlite_master" for number in range(size)]


def nothing():
    pass


def construct(ti, size):
    with timed(ti.task_id):
        files(size)


def queries(ti, size):
    with timed(ti.task_id):
        for text in statements(size):
            emit_query_lineage(query_text=text, query_source_namespace="mysql://db")


def dataset_calls(ti, size):
    with timed(ti.task_id):
        for file in files(size):
            emit_dataset_lineage(outputs=[file])


def dataset_list(ti, size):
    with timed(ti.task_id):
        emit_dataset_lineage(outputs=files(size))


def hook_calls(size):
    SqliteHook("local").run(statements(size))


def temp_table_calls(size):
    """The worst case: each child run carries all the statements before it."""
    SqliteHook("local").run(["CREATE TEMP TABLE t (a, b)", *(f"INSERT INTO t {text}" for text in statements(size))])


def engine_calls(size):
    with SqliteHook("local").get_sqlalchemy_engine().connect() as connection:
        for text in statements(size):
            connection.exec_driver_sql(text)


def column(size):
    def cell(row, work=nothing, **arguments):
        return PythonOperator(task_id=f"{row}-{size}", python_callable=work, op_kwargs={"size": count}, **arguments)

    count = size or 1
    tables = [Table(f"t{n}", conn_id="local", partition={"dt": "{{ ds }}"}, columns=["a", "b"]) for n in range(count)]
    return [
        cell("constructing_datasets", construct),
        cell("plain_outlets", outlets=files(count)),
        cell("templated_outlets", outlets=files(count, "s3://lake/{{{{ ds }}}}/{}.csv")),
        cell("tables_of_a_connection", outlets=tables),
        cell("outlets_passed_to_AUTO", outlets=files(count)),
        cell("inlets_from_AUTO", inlets=[AUTO]),
        cell("emit_query_lineage_calls", queries),
        cell("emit_dataset_lineage_calls", dataset_calls),
        cell("emit_dataset_lineage_list", dataset_list),
        cell("hook_statements", hook_calls),
        cell("engine_statements", engine_calls),
        cell("hook_inserts_into_temp_table", temp_table_calls),
        SQLExecuteQueryOperator(task_id=f"operator_statements-{size}", conn_id="local", sql=statements(count)),
    ]


with DAG("declaring"):
    chain(*(cell for size in [0, *json.loads(os.environ["SIZES"])] for cell in column(size)))
