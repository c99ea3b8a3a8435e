import json
import sys

import pytest

from tests.support.airflow import Airflow

DAG = """
import sqlite3
from pathlib import Path

import pandas as pd
from airflow.sdk import dag, task
from airflow.sdk.bases.xcom import BaseXCom

from airflow_lineage_provider import File, frames

HOME = Path(__file__).parents[1]


@dag
def orders():
    @task
    def load():
        pd.DataFrame({"region": ["n", "s"], "spend": [1.0, 2.0]}).to_csv(HOME / "orders.csv", index=False)
        df = frames.read_csv(File(str(HOME) + "/{{ dag.dag_id }}.csv"))
        df["net"] = df["spend"] * 0.85
        df.to_sql("orders", sqlite3.connect(HOME / "shop.db"), index=False)
        assert BaseXCom.serialize_value(df) == BaseXCom.serialize_value(pd.DataFrame(df))
        return df

    @task
    def report(passed):
        assert type(passed) is pd.DataFrame
        assert list(passed["net"]) == [0.85, 1.7]
        query = "SELECT region, sum(net) AS total FROM orders GROUP BY region"
        frames.read_sql(query, sqlite3.connect(HOME / "shop.db")).to_json(HOME / "report.json")

    report(load())


orders()
"""


@pytest.mark.airflow
def test_a_column_is_followed_from_a_file_through_pandas_and_sql_and_a_frame_passes_through_xcom(tmp_path):
    (dag := tmp_path / "orders.py").write_text(DAG)
    with Airflow(tmp_path / "home", [dag], python=sys.executable) as airflow:
        airflow.migrate().command("airflow", "dags", "test", "orders")
        report = str(airflow.home / "report.json")
        trace = airflow.command("airflow-lineage", "upstream", report, "--column", "total", "--format", "json")
        document = airflow.command("airflow-lineage", "export", "--format", "prov", report)
    assert all(name in trace for name in ("orders.csv", '"spend"', '"net"'))
    assert len(json.loads(document)["entity"]) == 3
