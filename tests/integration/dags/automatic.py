"""DAGs that declare nothing."""

import time
from pathlib import Path
from types import SimpleNamespace

from airflow.providers.common.sql.operators.generic_transfer import GenericTransfer
from airflow.providers.common.sql.operators.sql import SQLCheckOperator, SQLExecuteQueryOperator
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, BaseOperator, ObjectStoragePath, task

from airflow_lineage_provider import AUTO, Extracted, File, Query, extractor

with DAG("elt", default_args={"conn_id": "warehouse"}):
    create = SQLExecuteQueryOperator(
        task_id="create",
        sql=[
            "CREATE TABLE orders (id int, customer_id int, amount numeric, status text)",
            "CREATE TABLE customers (id int, name text)",
            "CREATE TABLE totals (customer text PRIMARY KEY, revenue numeric)",
            "CREATE TABLE report (who text, doubled numeric)",
        ],
    )

    @task
    def load():
        hook = PostgresHook("warehouse")
        Path("/".join([hook.get_connection("files").host, "orders.csv"])).write_text("1,1,10,paid\n")
        hook.copy_expert("COPY orders FROM STDIN WITH CSV", hook.get_connection("files").host + "/orders.csv")
        hook.run("CREATE TABLE unrelated (a int)")
        hook.insert_rows("customers", [(1, "Zebedee")], target_fields=["id", "name"])

    stage = SQLExecuteQueryOperator(task_id="stage", sql="stage.sql", params={"status": "paid"})

    @task.sql(conn_id="warehouse")
    def merge():
        return """MERGE INTO totals t USING staged s ON t.customer = s.name
                  WHEN MATCHED THEN UPDATE SET revenue = s.revenue
                  WHEN NOT MATCHED THEN INSERT (customer, revenue) VALUES (s.name, s.revenue)"""

    @task
    def publish():
        PostgresHook("warehouse").run(
            [
                "CREATE TEMP TABLE big AS SELECT customer, revenue FROM totals WHERE customer <> %(who)s",
                "INSERT INTO report SELECT customer, revenue * 2 FROM big WHERE customer <> %(who)s",
            ],
            parameters={"who": "Methuselah"},
        )

    @task(inlets=[AUTO])
    def heir(inlets):
        return [inlet.name for inlet in inlets]

    @task
    def through_pandas():
        import pandas as pd

        hook = PostgresHook("warehouse")
        engine = hook.get_sqlalchemy_engine()
        frame = pd.read_sql("SELECT who FROM report", engine)
        hook.get_df("SELECT name FROM customers")
        frame.to_sql("winners", engine, index=False, if_exists="replace")
        frame.to_sql("scratch", "sqlite://")

    sensor = SqlSensor(task_id="sensor", sql="SELECT count(*) FROM report")
    failing_sensor = SqlSensor(task_id="failing_sensor", sql="SELECT gone FROM report")
    check = SQLCheckOperator(task_id="check", sql="SELECT count(*) FROM report")
    transfer = GenericTransfer(
        task_id="transfer",
        sql="SELECT who, doubled::float FROM report",
        source_conn_id="warehouse",
        destination_conn_id="local",
        destination_table="copy",
        preoperator="CREATE TABLE IF NOT EXISTS copy (name text, value real)",
        insert_args={"target_fields": ["name", "value"]},
    )
    failing = SQLExecuteQueryOperator(task_id="failing", sql="INSERT INTO report SELECT a, b FROM missing")
    (
        create
        >> load()
        >> stage
        >> merge()
        >> publish()
        >> [check, transfer, heir(), failing, sensor, failing_sensor, through_pandas()]
    )


class Described(BaseOperator):
    def execute(self, context):
        self.outlets.append(File("/appended"))

    def get_openlineage_facets_on_start(self):
        from openlineage.client.event_v2 import Dataset

        return SimpleNamespace(inputs=[Dataset("s3://lake", "planned")], outputs=[], run_facets={}, job_facets={})

    def get_openlineage_facets_on_complete(self, task_instance):
        from openlineage.client.event_v2 import Dataset
        from openlineage.client.facet_v2 import external_query_run

        facets = {"externalQuery": external_query_run.ExternalQueryRunFacet("job-7", "engine")}
        return SimpleNamespace(inputs=[Dataset("s3://lake", "actual")], outputs=[], run_facets=facets, job_facets={})


class Hanging(BaseOperator):
    def execute(self, context):
        return "done"

    def get_openlineage_facets_on_start(self):
        time.sleep(3600)


class HangingSql(SQLExecuteQueryOperator):
    get_openlineage_facets_on_start = Hanging.get_openlineage_facets_on_start


class NeedsOfficial(BaseOperator):
    execute = Hanging.execute

    def get_openlineage_facets_on_start(self):
        from airflow.providers.openlineage.extractors import OperatorLineage

        return OperatorLineage()


@extractor(Described)
def described(operator):
    return Extracted(outlets=[File("/extracted/{{ ds }}")], queries=[Query("SELECT a FROM d.t", "mysql://db")])


@extractor(Described)
def faulty(operator):
    raise SystemExit("gave up")


with DAG("sources"):
    Described(task_id="described", inlets=[File("/declared")])
    Hanging(task_id="hanging", outlets=[File("/still-known")])
    HangingSql(task_id="hanging_sql", conn_id="local", sql="CREATE TABLE slow (a int)")
    NeedsOfficial(task_id="needs_official")
    BashOperator(task_id="old_macro", bash_command="echo {{ macros.OpenLineageProviderPlugin.lineage_parent_id(ti) }}")

    @task
    def storage(conn):
        with ObjectStoragePath(f"file://{conn.get('files').host}/note.txt").open("w") as file:
            file.write("hello")

    @task
    def many():
        hook = SqliteHook("local")
        for number in range(205):
            hook.get_first(f"SELECT {number}")

    storage(), many()
