"""Odd but legal DAG code."""

import copy

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator, SQLThresholdCheckOperator
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, BaseOperator, task

from airflow_lineage_provider import AUTO, Dataset, Extracted, File, extractor


class CopiesItself(BaseOperator):
    end_from_trigger = True
    region = None

    def execute(self, context):
        if not self.region:
            clone = copy.copy(self)
            clone.region = "eu"
            return clone.execute(context)
        return [self.region, self.end_from_trigger]


@extractor(CopiesItself)
def mistaken(operator):
    return Extracted(queries=["SELECT 1"])


with DAG("oddities", default_args={"conn_id": "local"}):

    @task(inlets=[AUTO])
    def heir(inlets):
        return [str(inlet.id) for inlet in inlets]

    secret = "{{ var.value.api_token }}"
    outlets = [Dataset("n", namespace=f"api://{secret}"), File(f"/data/{secret}.csv", asset_alias="secretive")]
    CopiesItself(task_id="copies", outlets=outlets) >> heir()

    @task(inlets=(File(f"/generated/{n}") for n in range(2)), outlets=[File("/placeholder")])
    def replaces(task):
        task.outlets = [File("/really")]

    @task(inlets=[File("/old")], outlets=[File("/kept")])
    def edits(inlets, outlets):
        inlets[0].name = "/new"
        outlets.append([File("/a"), File("/b")])

    @task
    def rolls_back():
        SqliteHook("local").run(["INSERT INTO odd VALUES (1)", "INSERT INTO nowhere VALUES (1)"])

    replaces(), edits()
    BashOperator(
        task_id="via_task", bash_command="echo {{ task.outlets[0].name }}", outlets=[File("/{{ task.task_id }}")]
    )
    BashOperator(task_id="typo", bash_command="true", outlets={"dataset": [File("/lost")]})
    create = SQLExecuteQueryOperator(
        task_id="create", sql="CREATE TABLE odd (x int); -- one\nCREATE TABLE bounds (x int)", split_statements=True
    )
    threshold = SQLThresholdCheckOperator(
        task_id="threshold",
        sql="SELECT count(*) FROM odd",
        min_threshold="SELECT count(*) FROM bounds",
        max_threshold=9,
    )
    create >> threshold >> rolls_back()
