import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import DatasetId


@pytest.mark.parametrize(
    ("location", "namespace", "name"),
    [
        ("/tmp/a/../b//c/", "file", "/tmp/b/c"),
        ("file:///tmp/a%20b", "file", "/tmp/a b"),
        ("file://localhost/tmp/a", "file", "/tmp/a"),
        ("file://NAS/share/a", "file://nas", "/share/a"),
        ("/tmp/what?a=1#b", "file", "/tmp/what?a=1#b"),
        ("s3://lake", "s3://lake", "/"),
        ("S3A://lake/Orders/", "s3://lake", "Orders"),
        ("s3://lake/dt=1/a#1.csv", "s3://lake", "dt=1/a#1.csv"),
        ("s3://aws_default@lake/ann@example.org/k:1", "s3://lake", "ann@example.org/k:1"),
        ("s3n://KEY:se/cr+et@lake/a?X-Amz-Signature=abc", "s3://lake", "a"),
        ("s3a://KEY:/abc/def@lake/a", "s3://lake", "a"),
        ("s3a://KEY:12/def@lake/a", "s3://lake", "a"),
        ("s3://lake/a;v=1/x", "s3://lake", "a;v=1/x"),
        ("dbfs:/mnt/x", "dbfs://", "/mnt/x"),
        ("file:/tmp/x", "file", "/tmp/x"),
        ("gcs://b/k", "gs://b", "k"),
        ("abfs://c@acct.dfs.core.windows.net/p/", "abfss://c@acct.dfs.core.windows.net", "/p"),
        ("wasb://c@acct.blob.core.windows.net/k?sig=x", "wasbs://c@acct.dfs.core.windows.net", "k"),
        ("wasbs://c@acct/k", "wasbs://c@acct.dfs.core.windows.net", "k"),
        ("hdfs://NN:8020/logs/", "hdfs://nn:8020", "/logs"),
        ("sftp://ann:p@ss@Files.example:22/in/a.csv", "sftp://files.example:22", "/in/a.csv"),
    ],
)
def test_files(location, namespace, name):
    assert naming.file(location) == naming.dataset(namespace, name) == DatasetId(namespace, name)


def test_a_relative_path_is_in_the_working_folder():
    assert naming.file("data/a.csv") == DatasetId("file", os.path.abspath("data/a.csv"))


@pytest.mark.parametrize(
    ("given_as", "namespace", "name"),
    [
        (("postgresql+psycopg2://u:p@DB/x", "Users", "Shop", "public"), "postgres://db:5432", "shop.public.users"),
        (("postgres://db:6543", 'raw."My.Table"', "shop", "public"), "postgres://db:6543", "shop.raw.My.Table"),
        (("postgres://[::1]", "a.b.c"), "postgres://[::1]:5432", "a.b.c"),
        (("snowflake://Org-Acct.snowflakecomputing.com", 'dw.s."t"'), "snowflake://org-acct", "DW.S.t"),
        (
            ("jdbc:sqlserver://h;password=x", "[Sales]..[Order Lines]", None, "dbo"),
            "mssql://h:1433",
            "sales.dbo.order lines",
        ),
        (("mariadb://h", "Orders", "Shop"), "mysql://h:3306", "Shop.Orders"),
        (("BigQuery", "`my-project.Data.T`"), "bigquery", "my-project.Data.T"),
        (("oracle://h", "emp", "orcl", "hr"), "oracle://h:1521", "ORCL.HR.EMP"),
        (("sqlite:////data/a.db", "main.T"), "sqlite:///data/a.db", "t"),
        (("duckdb:///data/shop.duckdb", "T"), "duckdb:///data/shop.duckdb", "shop.main.t"),
        (("arn:aws:glue:eu-west-1:123", "Db.T"), "arn:aws:glue:eu-west-1:123", "table/db/t"),
    ],
)
def test_tables(given_as, namespace, name):
    assert naming.table(*given_as) == DatasetId(namespace, name)


@pytest.mark.parametrize(
    "dataset",
    [
        DatasetId("file", "/tmp/a"),
        DatasetId("s3://lake", "a/b"),
        DatasetId("postgres://db:5432", "shop.public.users"),
        DatasetId("bigquery", "p.d.t"),
        DatasetId("sqlite:///data/a.db", "t"),
        DatasetId("kafka://broker:9092", "orders"),
    ],
)
def test_asset_uris_name_the_same_dataset(dataset):
    assert naming.from_uri(naming.to_uri(dataset)) == dataset


def test_rules_apply_in_order_to_whole_names():
    rules = [
        naming.Rule(namespace="postgres://replica:5432", to_namespace="postgres://db"),
        naming.Rule(namespace="s3://.*", name=r"(.*)/dt=[^/]*", to_name=r"\1"),
    ]
    assert naming.rewrite(rules, DatasetId("postgres://replica:5432", "t")) == DatasetId("postgres://db:5432", "t")
    assert naming.rewrite(rules, DatasetId("s3://lake", "orders/dt=1")) == DatasetId("s3://lake", "orders")
    assert naming.rewrite(rules, DatasetId("s3://lake", "orders/dt=1/x")).name == "orders/dt=1/x"


SCHEMES = st.sampled_from(["s3", "postgresql", "hdfs", "sftp", "abfs", "wasb", "kafka", "mysql"])


@given(SCHEMES, st.text("abAB1.-", min_size=1), st.text("abAB/._"))
def test_naming_twice_changes_nothing(scheme, host, name):
    once = naming.dataset(f"{scheme}://{host}", name)
    assert naming.dataset(once.namespace, once.name) == once
