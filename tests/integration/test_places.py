import json
from types import SimpleNamespace

import pytest
from airflow.sdk import Connection
from sqlalchemy.engine import make_url

from airflow_lineage_provider.integration.places import place_of, place_of_engine

pytestmark = pytest.mark.airflow

REDSHIFT = "main.abc123.eu-west-1.redshift.amazonaws.com"


@pytest.mark.parametrize(
    ("fields", "extra", "overrides", "table"),
    [
        ("postgres DB shop", {}, {}, "postgres://db:5432/shop.public.t"),
        ("postgres db shop", {"options": "-c search_path=raw,public"}, {"database": "x"}, "postgres://db:5432/x.raw.t"),
        (f"postgres {REDSHIFT} dev", {}, {}, "redshift://main.eu-west-1:5439/dev.public.t"),
        ("redshift - dev", {"cluster_identifier": "main", "region": "r"}, {}, "redshift://main.r:5439/dev.public.t"),
        ("mysql db Shop", {}, {}, "mysql://db:3306/Shop.t"),
        ("mssql db Shop", {}, {}, "mssql://db:1433/shop.dbo.t"),
        ("oracle db -", {"service_name": "orcl"}, {}, "oracle://db:1521/ORCL.ANN.T"),
        ("oracle db hr", {"service_name": "orcl"}, {}, "oracle://db:1521/ORCL.HR.T"),
        ("hiveserver2 db -", {}, {}, "hive://db/default.t"),
        ("trino db sales", {"catalog": "iceberg"}, {}, "trino://db:8080/iceberg.sales.t"),
        (
            "snowflake - raw",
            {"extra__snowflake__account": "org-acct", "database": "dw"},
            {},
            "snowflake://org-acct/DW.RAW.T",
        ),
        ("snowflake - raw", {"account": "o-a", "database": "dw"}, {"schema": "mart"}, "snowflake://o-a/DW.MART.T"),
        ("athena - sales", {"region_name": "r"}, {}, "awsathena://athena.r.amazonaws.com/awsdatacatalog.sales.t"),
        ("databricks https://ws.example/ -", {}, {"catalog": "main"}, "databricks://ws.example/main.default.t"),
        ("gcpbigquery - -", {"project": "my-project"}, {}, "bigquery/my-project.t"),
        ("sqlite /data/a.db -", {}, {}, "sqlite:///data/a.db/t"),
        ("duckdb /data/a.duckdb -", {}, {}, "duckdb:///data/a.duckdb/a.main.t"),
        ("jdbc jdbc:postgresql://db:6432/shop?password=x -", {}, {}, "postgres://db:6432/shop.public.t"),
        ("jdbc jdbc:sqlserver://db;databaseName=shop;password=x -", {}, {}, "mssql://db:1433/shop.dbo.t"),
        ("kafka - -", {"bootstrap.servers": "a:9092,b:9092"}, {}, "kafka://a:9092/t"),
        ("postgres db MyDB", {"options": '-c search_path="$user",raw'}, {}, "postgres://db:5432/MyDB.raw.t"),
        ("postgres /cloudsql/p:r:i shop", {}, {}, "postgres://p.r.i:5432/shop.public.t"),
        ("postgres /run/postgresql shop", {}, {}, "postgres://localhost:5432/shop.public.t"),
        ("jdbc jdbc:postgresql://db/shop?currentSchema=raw -", {}, {}, "postgres://db:5432/shop.raw.t"),
        ("jdbc jdbc:trino://db:443/iceberg/s -", {}, {}, "trino://db:443/iceberg.s.t"),
        ("jdbc jdbc:teradata://db/DATABASE=d -", {}, {}, "teradata://db:1025/d.t"),
        ("jdbc jdbc:oracle:thin:@//db:1522/orcl -", {}, {}, "oracle://db:1522/ORCL.ANN.T"),
        ("oracle - -", {"dsn": "db:1522/orcl"}, {}, "oracle://db:1522/ORCL.ANN.T"),
        ("odbc - shop", {"DSN": "Finance"}, {}, "odbc://Finance/shop.t"),
        ("vertica db shop", {}, {}, "vertica://db/shop.t"),
    ],
)
def test_a_connection_names_a_bare_table(fields, extra, overrides, table):
    kind, host, schema = (None if field == "-" else field for field in fields.split())
    connection = Connection(
        conn_id="c", conn_type=kind, host=host, schema=schema, login="ann", password="x", extra=json.dumps(extra)
    )
    assert str(place_of(connection, overrides).table("t")) == table


def test_a_server_is_never_guessed():
    with pytest.raises(LookupError, match="names no host"):
        place_of(Connection(conn_id="c", conn_type="odbc"), {})


@pytest.mark.parametrize(
    ("url", "asked", "table"),
    [
        ("postgresql+psycopg://u:p@DB/shop", "raw", "postgres://db:5432/shop.raw.t"),
        ("mysql+pymysql://u@db/shop", "shop", "mysql://db:3306/shop.t"),
        ("mssql+pyodbc://u@db/shop", "dbo", "mssql://db:1433/shop.dbo.t"),
        ("sqlite:////data/a.db", "main", "sqlite:///data/a.db/t"),
        ("snowflake://u@org-account/dw/raw", None, "snowflake://org-account/DW.RAW.T"),
        ("trino://u@engine/lake/raw", None, "trino://engine:8080/lake.raw.t"),
        ("bigquery://project/raw", None, "bigquery/project.raw.t"),
        (
            "awsathena+rest://athena.r.amazonaws.com/raw",
            None,
            "awsathena://athena.r.amazonaws.com/awsdatacatalog.raw.t",
        ),
    ],
)
def test_engine(url, asked, table):
    engine = SimpleNamespace(url=make_url(url), dialect=SimpleNamespace(default_schema_name=asked))
    assert str(place_of_engine(engine).table("t")) == table
