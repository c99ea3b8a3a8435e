from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task

from airflow_lineage_provider import File, GlueTable, ImportLineageOperator, emit_query_lineage

with DAG("lake", params={"name": "recipe"}):
    land = BashOperator(
        task_id="land",
        bash_command="true",
        inlets=[File("/data/orders.csv")],
        outlets=[File("s3://lake/orders/dt=1/part.csv")],
    )

    @task
    def query():
        emit_query_lineage(
            query_text="CREATE TABLE lake.copy AS SELECT * FROM lake.orders",
            query_source_namespace="awsathena://athena.eu-west-1.amazonaws.com",
            default_database="awsdatacatalog",
        )

    report = BashOperator(
        task_id="report", bash_command="true", inlets=[GlueTable("lake.orders")], outlets=[File("/data/report.csv")]
    )
    load = ImportLineageOperator(task_id="load", file="{{ params.name }}.yml")
    load >> land >> query() >> report
