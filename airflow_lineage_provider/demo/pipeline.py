"""CSV files go into SQLite, SQL turns them into revenue by region, and pandas writes a report."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task

from airflow_lineage_provider import AUTO, File

DATA = Path(os.environ["AIRFLOW_HOME"], "data")

with DAG("shop", description="Daily revenue by region.", default_args={"owner": "analytics"}, tags={"demo"}):

    @task
    def load() -> None:
        """Tracked DataFrames give column lineage from files to tables."""
        from airflow_lineage_provider import frames

        orders = frames.read_csv(DATA / "orders.csv")
        orders["amount"] = orders["quantity"] * orders["unit_price"] * (1 - orders["discount"])
        with closing(sqlite3.connect(DATA / "shop.db")) as database:
            orders.to_sql("orders", database, index=False, if_exists="replace")
            frames.read_csv(DATA / "customers.csv").to_sql("customers", database, index=False, if_exists="replace")

    # SQL needs no declaration. The temp table is folded away, and the star is expanded from what `load` wrote.
    summarise = SQLExecuteQueryOperator(
        task_id="summarise",
        conn_id="shop",
        split_statements=True,
        sql="""
            CREATE TEMP TABLE paid AS SELECT * FROM orders WHERE status = 'paid';
            DROP TABLE IF EXISTS revenue;
            CREATE TABLE revenue AS
            SELECT c.region, count(p.order_id) AS orders, sum(p.amount) AS revenue
            FROM paid p JOIN customers c USING (customer_id)
            GROUP BY c.region;
        """,
    )

    @task
    def report() -> None:
        from airflow_lineage_provider import frames

        with closing(sqlite3.connect(DATA / "shop.db")) as database:
            regions = frames.read_sql("SELECT region, orders, revenue FROM revenue", database)
        regions["average_order"] = (regions["revenue"] / regions["orders"]).round(2)
        regions.to_csv(DATA / "report.csv", index=False)

    # A shell command is opaque, so it declares what it writes, and inherits what it reads.
    archive = BashOperator(
        task_id="archive",
        inlets=[AUTO],
        outlets=[File(DATA / "report-{{ ds }}.csv.gz")],
        bash_command='gzip < "$SOURCE" > "$TARGET"',
        env={"SOURCE": "{{ inlets[0].name }}", "TARGET": "{{ outlets[0].name }}"},
        append_env=True,
    )

    load() >> summarise >> report() >> archive
