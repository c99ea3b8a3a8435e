"""Lineage reported by hand."""

import threading
from datetime import datetime

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task

from airflow_lineage_provider import AUTO, File, Table, disable_lineage, emit_dataset_lineage, emit_query_lineage

SNOWFLAKE = "snowflake://org-acct"

with DAG("emitting"):

    @task
    def queries():
        from openlineage.client.event_v2 import InputDataset
        from openlineage.client.facet_v2 import sql_job, tags_run

        emit_query_lineage(
            query_id="q-1",
            query_source_namespace=SNOWFLAKE,
            query_text="CREATE OR REPLACE TABLE totals AS SELECT name, sum(amount) AS total FROM raw.orders GROUP BY 1",
            default_database="dw",
            default_schema="public",
            start_time=datetime(2027, 1, 1, 8),
            end_time=datetime(2027, 1, 1, 9),
            additional_run_facets={"tags": tags_run.TagsRunFacet(tags=[tags_run.TagsRunFacetFields("tier", "gold")])},
            additional_job_facets={"sql": sql_job.SQLJobFacet(query="not this")},
        )
        emit_query_lineage(
            query_text="DELETE FROM dw.public.old", query_source_namespace=SNOWFLAKE,
            is_successful=False, error_message="no such table",
        )  # fmt: skip
        inputs, outputs = [InputDataset("s3://lake", "in.csv")], [File("/out/{{ ds }}")]
        emit_query_lineage(query_text="))) not sql", query_source_namespace=SNOWFLAKE, inputs=inputs, outputs=outputs)
        thread = threading.Thread(target=emit_query_lineage, kwargs={"query_text": "SELECT * FROM nameless"})
        thread.start()
        thread.join()
        emit_query_lineage(job_name="custom", outputs=[File("/out/custom")], raise_on_error=True)
        emit_query_lineage(query_text=42)
        try:
            emit_query_lineage(inputs=["not a dataset"], raise_on_error=True)
        except TypeError:
            return [len(inputs), len(outputs), outputs[0].name]

    @task(inlets=[AUTO])
    def heir(inlets):
        return [str(inlet.id) for inlet in inlets]

    @task(inlets=[File("/declared")])
    def datasets():
        emit_dataset_lineage(inputs=[File("/declared")], outputs=[Table("dw.public.t", namespace=SNOWFLAKE)])

    @task(outlets=[File("/quiet/{{ ds }}")])
    def quiet():
        emit_query_lineage(query_text="SELECT 1", raise_on_error=True)

    queries() >> heir()
    datasets()
    disable_lineage(quiet()) >> heir.override(task_id="heir_of_quiet")()
    BashOperator(
        task_id="launcher",
        bash_command="echo {{ macros.lineage_provider.parent_id(ti) }} {{ macros.lineage_provider.root_parent_id(ti) }}"
        " {{ macros.lineage_provider.spark_conf(ti)['spark.openlineage.parentRunId'] }}",
    )


class Secretive(BashOperator):
    pass


class MoreSecretive(Secretive):
    pass


with DAG("partly_off"):
    MoreSecretive(task_id="by_class", bash_command="exit 1", outlets=[File("/secret")])
    BashOperator(task_id="recorded", bash_command="true")

with DAG("off") as off:
    BashOperator(task_id="anything", bash_command="exit 1", outlets=[File("/secret")])
disable_lineage(off)
