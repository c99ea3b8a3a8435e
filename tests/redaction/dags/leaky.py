"""Tasks that put secrets wherever a user can. Each secret is "Zq" and two words."""

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, Connection, task

from airflow_lineage_provider import File, emit_query_lineage

with DAG("leaky"):
    BashOperator(
        task_id="declared",
        bash_command="true ZqBashArgument",
        inlets=[File("https://app:ZqUriPassword@files.example.com/in.csv?sig=ZqUriSignature")],
        outlets=[File("/out/{{ var.value.api_token }}/a.csv")],
    )
    SQLExecuteQueryOperator(
        task_id="operator",
        conn_id="local",
        sql=["CREATE TABLE t AS SELECT '{{ var.value.api_token }}' AS a", "ALTER USER u 'ZqOperatorSql'"],
    )

    @task
    def emitted():
        warehouse = Connection.get("warehouse")
        Connection.get("playground")  # whose password is "postgres"
        space = f"postgres://app:{warehouse.password}@db:5432"
        emit_query_lineage(
            query_text=f"INSERT INTO postgres.public.users SELECT id FROM staff WHERE a = '{warehouse.password}'",
            query_source_namespace=space,
            default_database="postgres",
            additional_run_facets={
                "mine": {"note": warehouse.extra_dejson["api_key"], "client_secret": "ZqFacetValue"},
            },
        )
        copy = "COPY sales.orders FROM 's3://lake/orders' CREDENTIALS 'aws_secret_access_key=ZqCopyKey'"
        emit_query_lineage(
            query_text=copy,
            query_source_namespace="redshift://dw:5439",
            is_successful=False,
            error_message=f"S3 refused\nLINE 1: ...{copy[-16:]}",
        )
        emit_query_lineage(query_text="CREATE USER (( IDENTIFIED BY ZqUnparsedPassword", query_source_namespace=space)
        emit_query_lineage(inputs=[File("s3://app:ZqWarningText@lake/unrendered/{{ no.such }}")])
        emit_query_lineage(
            query_text="INSERT INTO shop.t SELECT a FROM s3('s3://lake/a.csv', 'ZqPositionalId', 'ZqPositionalKey')",
            query_source_namespace="clickhouse://db:9000",
        )
        raise RuntimeError(f"ZqPositionalKey was refused, and so was {warehouse.password}")

    emitted()
