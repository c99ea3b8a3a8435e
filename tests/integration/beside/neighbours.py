"""DAGs for a deployment that also has the official provider, and the Amazon, Google and Druid ones."""

import json

from airflow.providers.amazon.aws.operators.athena import AthenaOperator
from airflow.providers.apache.druid.operators.druid import DruidOperator
from airflow.providers.google.cloud.operators.bigquery import BigQueryInsertJobOperator
from airflow.providers.openlineage.extractors import OperatorLineage
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, BaseOperator, task
from openlineage.client.event_v2 import Dataset

from airflow_lineage_provider import File, emit_query_lineage


class Described(BaseOperator):
    def execute(self, context):
        pass

    def get_openlineage_facets_on_start(self):
        return OperatorLineage(inputs=[Dataset("s3://lake", "described")])


with DAG("beside"):

    @task(outlets=[File("/declared/{{ ds }}")])
    def declared():
        emit_query_lineage(query_text="DELETE FROM d.t", query_source_namespace="mysql://db")

    @task
    def hooked():
        SqliteHook("local").run("CREATE TABLE IF NOT EXISTS t (a int)")

    @task(outlets=[File("/silenced")])
    def silenced():
        emit_query_lineage(query_text="SELECT 1", query_source_namespace="mysql://db")

    declared(), hooked(), silenced()
    MACROS = [
        f"{{{{ macros.OpenLineageProviderPlugin.lineage_{root}{call} }}}}"
        for root in ("", "root_")
        for call in ("parent_id(ti)", "run_id(ti)", "job_name(ti)", f"job_namespace({'ti' if root else ''})")
    ]
    BashOperator(task_id="macros", bash_command=f"echo {' '.join(MACROS)} > $AIRFLOW_HOME/macros.txt")
    Described(task_id="described", outlets=[File("/dropped-by-the-official-provider")])


def offline(operator, **arguments):
    """The real operator, short of the calls to a service that cannot run here."""
    stubs = {"execute": lambda self, context: None, "get_openlineage_facets_on_complete": None}
    type(operator.__name__, (operator,), stubs)(**arguments)


def table(name):
    return {"projectId": "p", "datasetId": "d", "tableId": name}


def ingestion(source):
    return json.dumps({"spec": {"dataSchema": {"dataSource": "wiki-{{ ds }}"}, "ioConfig": {"inputSource": source}}})


with DAG("services"):
    offline(AthenaOperator, task_id="athena", query="INSERT INTO b (x) SELECT y FROM a", database="db", region_name="r")
    query = {"query": "SELECT y AS x FROM a", "defaultDataset": {"datasetId": "d"}, "destinationTable": table("b$2027")}
    offline(BigQueryInsertJobOperator, task_id="query", project_id="p", configuration={"query": query})
    load = {"sourceUris": ["gs://b/in.csv"], "destinationTable": table("a")}
    offline(BigQueryInsertJobOperator, task_id="load", project_id="p", configuration={"load": load})
    parts = [{"type": "s3", "prefixes": ["s3://lake/wiki/"]}, {"type": "druid", "dataSource": "old"}, {"type": "delta"}]
    offline(DruidOperator, task_id="druid", json_index_file=ingestion({"type": "combining", "delegates": parts}))
    sql = "REPLACE INTO b OVERWRITE ALL SELECT y AS x FROM a PARTITIONED BY DAY"
    offline(DruidOperator, task_id="druid_sql", json_index_file=json.dumps({"query": sql}))
