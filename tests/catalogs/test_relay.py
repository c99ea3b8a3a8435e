"""One DAG under real Airflow, through the relay, to every catalogue."""

from pathlib import Path

import pytest
import yaml

from airflow_lineage_provider import naming
from airflow_lineage_provider.store import Store
from tests.catalogs.samples import field, node, table, urn
from tests.support.airflow import Airflow
from tests.support.catalogs import AtlasServer, DataHubServer
from tests.support.spec import shared

COPY = table("awsdatacatalog.lake.copy", "awsathena://athena.eu-west-1.amazonaws.com")


@pytest.fixture(scope="module")
def delivered(tmp_path_factory, moto):
    home = tmp_path_factory.mktemp("catalogs")
    entry = node("sales", node("lake.copy", platform="athena"), platform="looker")
    (home / "lineage.yml").write_text(yaml.safe_dump({"lineage": [entry]}))
    (home / "recipe.yml").write_text("source: {type: datahub-lineage-file, config: {file: lineage.yml}}")
    with DataHubServer() as datahub, AtlasServer(shared("specs", "atlas")) as atlas:
        options = {"DATAHUB_CONN_ID": "hub", "ATLAS_CONN_ID": "atlas", "GLUE_CONN_ID": "aws", "FLUSH_TIMEOUT": 120}
        options["STORE_URL"] = url = f"sqlite:///{home}/store.db"
        aws = {"region_name": "eu-west-1", "endpoint_url": moto, "glue_timeout": 20}
        env = {
            "AIRFLOW_CONN_HUB": datahub.connection,
            "AIRFLOW_CONN_ATLAS": {"conn_type": "http", **atlas.connection},
            "AIRFLOW_CONN_AWS": {"conn_type": "aws", "login": "dummy", "password": "dummy-secret", "extra": aws},
        }
        config = {f"LINEAGE_PROVIDER__{key}": value for key, value in options.items()}
        with Airflow(home, [Path(__file__).with_name("dags") / "lake.py"], config, env) as airflow:
            airflow.migrate().command("airflow", "dags", "test", "lake")
            with Store(url) as store:
                joined = store.trace(store.resolve("sales"), "upstream").datasets
            again = airflow.command("airflow-lineage", "import", "lineage.yml")
        with Store(url) as store:
            yield {"datahub": datahub, "atlas": atlas, "store": store, "joined": joined, "again": again}


def test_datahub_gets_tables_and_columns(delivered):
    datahub, copy = delivered["datahub"], urn("lake.copy", "athena")
    assert list(datahub.upstreams[urn("lake/orders/dt=1/part.csv", "s3")]) == [urn("/data/orders.csv", "file")]
    assert list(datahub.upstreams[copy]) == [urn("lake.orders", "athena")]
    assert set(datahub.links[copy]) == {
        ("IDENTITY", field("lake.copy", name, platform="athena"), field("lake.orders", name, platform="athena"))
        for name in ("id", "total", "dt")
    }


def test_atlas_gets_processes_and_columns(delivered):
    tasks, columns = (delivered["atlas"].of(kind).values() for kind in ("airflow_task", "airflow_column_lineage"))
    expected = {"lake.land", "lake.query.manual_query.1", "lake.report", urn("sales", "looker")}
    assert {process["name"] for process in tasks} == expected
    assert {process["name"].rpartition(":")[2] for process in columns} == {"id", "total", "dt"}


def test_glue_connects_the_writer_of_files_with_the_readers_of_the_table(delivered):
    reached = delivered["store"].trace(naming.file("/data/orders.csv"), "downstream").datasets
    assert {COPY, naming.file("/data/report.csv")} <= reached.keys()


def test_the_operator_imports_and_joins(delivered):
    assert COPY in delivered["joined"]  # though the import ran before the task that wrote it
    assert list(delivered["datahub"].upstreams[urn("sales", "looker")]) == [urn("lake.copy", "athena")]
    assert "store: no change" in delivered["again"] and "datahub: no change" in delivered["again"]
