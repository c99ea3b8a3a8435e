import subprocess
import sys
from pathlib import Path

import attrs
import pytest

from airflow_lineage_provider import AUTO, Dataset, File, GlueTable, HadoopFile, Table, Topic, outlets_of
from airflow_lineage_provider.model import DatasetId, Field


@pytest.mark.parametrize(
    ("dataset", "namespace", "name"),
    [
        (File(name="/tmp/final"), "file", "/tmp/final"),
        (File(Path("/tmp/final")), "file", "/tmp/final"),
        (File("orders", namespace="s3://lake"), "s3://lake", "orders"),
        (HadoopFile("hdfs://nn:8020/logs"), "hdfs://nn:8020", "/logs"),
        (HadoopFile("/logs"), "hdfs://", "/logs"),
        (
            Table("analytics.public.users", namespace="postgres://db:5432"),
            "postgres://db:5432",
            "analytics.public.users",
        ),
        (Topic("Orders.v1", namespace="kafka://broker:9092"), "kafka://broker:9092", "Orders.v1"),
        (GlueTable("db.t", region="eu-west-1", account="123"), "arn:aws:glue:eu-west-1:123", "table/db/t"),
        (Dataset(namespace="salesforce://acme", name="Account"), "salesforce://acme", "Account"),
    ],
)
def test_ids(dataset, namespace, name):
    assert dataset.id == DatasetId(namespace, name)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: File(3), "File: name must be a string, not int"),
        (lambda: File(" "), "File: name must not be empty"),
        (lambda: File("/a", partition="dt"), "partition must be a dict"),
        (lambda: File("/a", columns="id"), "columns must be a list"),
        (lambda: File("/a", columns={"id": int}), "must be strings"),
        (lambda: File("/a", url="b"), "unexpected keyword argument 'url'"),
        (lambda: Table("t"), "either namespace= or conn_id="),
        (lambda: Table("t", namespace="a", conn_id="b"), "either namespace= or conn_id="),
        (lambda: Dataset("a"), "namespace"),
        (lambda: Dataset("a", namespace=None), "namespace must be a string"),
        (lambda: GlueTable("t"), "database.table"),
        (lambda: outlets_of(3), "takes tasks or task ids"),
    ],
)
def test_a_wrong_argument_is_an_error_where_it_is_written(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_declared_columns_fold_as_the_platform_does():
    table = Table("t", namespace="snowflake://a-b", columns={"id": "int", '"kept"': None})
    assert table.lineage(written=True).schema(table.id).fields == (Field("ID", "int"), Field("kept"))


class Plain(Dataset):
    def __init__(self, name, org):
        super().__init__(name, namespace="crm")
        self.org = org

    def identify(self):
        return DatasetId(f"crm://{self.org}", self.name)


@attrs.frozen
class Slotted(Dataset):
    org: str = "x"

    identify = Plain.identify


@pytest.mark.parametrize("dataset", [Plain("a", "b"), Slotted("a", "b", namespace="crm")])
def test_a_subclasss_own_fields_are_templates_too(dataset):
    assert dataset.rendered(str.upper).id == DatasetId("crm://B", "A")
    assert (dataset.name, dataset.org) == ("a", "b")


def test_the_text_that_airflow_stores_is_stable_and_holds_no_secret():
    assert repr([File("report.csv"), Table("users", conn_id="dw"), AUTO, outlets_of("a", ["b"])]) == (
        "[File(name='report.csv'), Table(name='users', conn_id='dw'), AUTO, outlets_of('a', 'b')]"
    )
    assert "hunter2" not in repr(File("https://ann:hunter2@host/a?sig=hunter2"))


def test_declaring_loads_nothing_heavy():
    script = "import sys; from airflow_lineage_provider import File; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"airflow", "sqlglot", "sqlalchemy", "openlineage"} & set(loaded)
