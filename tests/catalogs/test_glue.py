import threading
import time

import pytest

from airflow_lineage_provider import naming
from airflow_lineage_provider.catalogs.glue import Glue, cache
from airflow_lineage_provider.datasets import GlueTable
from airflow_lineage_provider.model import Field, Schema, Symlink
from airflow_lineage_provider.sql import analyze
from tests.catalogs.samples import definition, edge, lineage, table
from tests.support.catalogs import JsonServer, Refusal

ATHENA = "awsathena://athena.eu-west-1.amazonaws.com"
ARN = "arn:aws:glue:eu-west-1:123456789012"
ORDERS, IN_ATHENA = table("lake.orders", ARN), table("awsdatacatalog.lake.orders", ATHENA)
FOLDER = naming.file("s3://lake/orders")
SCHEMA = Schema((Field("id", "int", "The key"), Field("total", "double"), Field("dt", "string")))


def glue_at(url, **extra):
    extra = {"region_name": "eu-west-1", "endpoint_url": url, "glue_timeout": 60, **extra}
    return Glue({"conn_type": "aws", "login": "dummy", "password": "dummy-secret", "extra": extra})


@pytest.fixture(scope="module")
def glue(moto):
    return glue_at(moto, glue_namespaces=["trino://trino:8080"])


class Stub(JsonServer):
    """What moto lacks: pages of one item, throttling, refusals and silence."""

    def __init__(self):
        super().__init__()
        self.throttled, self.open = 0, threading.Event()
        self.open.set()

    def answer(self, url, headers, body):
        self.open.wait()
        if self.throttled:
            self.throttled -= 1
            raise Refusal(400, {"__type": "ThrottlingException"})
        if body.get("DatabaseName") == "private":
            raise Refusal(400, {"__type": "AccessDeniedException", "Message": "dummy-secret may not"})
        tables = [definition(name, f"s3://lake/{name}", ("id", "int")) | {"CatalogId": "7"} for name in "abc"]
        if "Name" in body:
            return {"Table": tables[0] | {"Name": body["Name"]}}
        databases = [{"Name": "private"}, {"Name": "lake"}]
        key, items = ("TableList", tables) if "DatabaseName" in body else ("DatabaseList", databases)
        page = int(body.get("NextToken", 0))
        return {key: [items[page]], **({"NextToken": str(page + 1)} if items[page + 1 :] else {})}


@pytest.fixture
def stub():
    with Stub() as server:
        yield server
        server.open.set()


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        (ORDERS, SCHEMA),
        (GlueTable("Lake.Orders").id, SCHEMA),
        (IN_ATHENA, SCHEMA),
        (table("lake.orders", "spark://emr"), SCHEMA),
        (table("spark_catalog.lake.orders", "spark://emr"), SCHEMA),
        (table("hive.lake.orders", "trino://trino:8080"), SCHEMA),
        (table("federated.lake.orders", ATHENA), None),
        (table("lake.orders", "awsathena://athena.us-east-1.amazonaws.com"), None),
        (table("lake.orders", "mysql://db"), None),
        (table("lake.missing", ATHENA), None),
        (table("lake.bare", ATHENA), None),
        (table("lake.delta", ATHENA), None),
    ],
)
def test_columns_include_partition_keys(glue, dataset, expected):
    assert glue.schema(dataset) == expected


def test_a_star_expands_through_glue(glue):
    sql = "CREATE TABLE lake.copy AS SELECT * FROM lake.orders"
    found = analyze(sql, "athena", "awsdatacatalog", schemas=glue, namespace=ATHENA).lineage
    assert {e.target.name for e in found.edges} == {"id", "total", "dt"}


def test_a_declared_table_is_completed_everywhere(glue):
    short, new = GlueTable("lake.orders").id, GlueTable("lake.not_yet").id
    found = glue.linked(lineage([short], [new], [edge(short, "id", new, "id")]))
    assert found == lineage(
        [ORDERS],
        [table("lake.not_yet", ARN)],
        [edge(ORDERS, "id", table("lake.not_yet", ARN), "id")],
        schemas={ORDERS: SCHEMA},
        symlinks=frozenset([Symlink(ORDERS, FOLDER, "LOCATION")]),
    )


def test_a_table_is_linked_with_its_files(glue):
    part, delta, other = (naming.file(f"s3://lake/{key}") for key in ("orders/dt=1/a.csv", "delta", "orders2/a.csv"))
    declared = {IN_ATHENA: Schema((Field("mine"),))}
    found = glue.linked(lineage([IN_ATHENA], [part, delta, other], schemas=declared))
    assert found.symlinks == {
        Symlink(IN_ATHENA, ORDERS),
        Symlink(IN_ATHENA, FOLDER, "LOCATION"),
        Symlink(part, ORDERS),
        Symlink(delta, table("lake.delta", ARN)),
    }
    assert found.schemas == declared


def test_a_role_is_assumed(moto):
    assumed = glue_at(moto, role_arn="arn:aws:iam::210987654321:role/lineage")
    assert assumed.linked(lineage([GlueTable("lake.orders").id])).inputs == {
        table("lake.orders", "arn:aws:glue:eu-west-1:210987654321")
    }


def test_every_page_is_read_once_and_a_private_database_is_passed_over(stub):
    glue, file = glue_at(stub.url), naming.file("s3://lake/c/1.csv")
    for _ in range(2):
        assert glue.linked(lineage([file])).symlinks == {Symlink(file, table("lake.c", "arn:aws:glue:eu-west-1:7"))}
    assert len(stub.requests) == 2 + 1 + 3


def test_answers_are_kept_until_they_age_or_the_table_is_written(stub, monkeypatch):
    glue = glue_at(stub.url)
    assert glue.schema(IN_ATHENA) == glue.linked(lineage([IN_ATHENA])).schemas[IN_ATHENA]
    assert len(stub.requests) == 1
    glue.linked(lineage([], [GlueTable("lake.orders").id]))
    assert len(stub.requests) == 2
    monkeypatch.setattr(cache, "FRESH_SECONDS", 0)
    stub.fault = Refusal(400, {"__type": "InvalidInputException"})
    assert glue.schema(IN_ATHENA) == Schema((Field("id", "int"),))
    assert len(stub.requests) == 3


def test_throttling_is_retried_and_then_pauses_look_ups(stub, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    glue, stub.throttled = glue_at(stub.url), 2
    assert glue.schema(IN_ATHENA)
    stub.throttled = 100
    found = glue.linked(lineage([table(f"lake.t{n}", ATHENA) for n in range(20)]))
    assert len(stub.requests) == 6
    assert len(found.gaps) == 20 and found.gaps[0].reason.endswith("ThrottlingException")


def test_one_refusal_is_a_gap_and_stops_nothing_else(stub, caplog):
    private = table("a.private.t", "trino://trino:8080")
    glue = glue_at(stub.url, glue_namespaces=[private.namespace])
    found = glue.linked(lineage([private]))
    assert [(gap.dataset, gap.reason.rpartition(" ")[2]) for gap in found.gaps] == [(private, "AccessDeniedException")]
    assert glue.schema(IN_ATHENA)
    assert "dummy-secret" not in caplog.text


def test_a_silent_glue_is_waited_for_once_and_costs_no_dataset(stub):
    stub.open.clear()
    glue, tables = glue_at(stub.url, glue_timeout=0.3), [table(f"lake.t{n}", ATHENA) for n in range(50)]
    assert [glue.schema(dataset) for dataset in tables] == [None] * 50
    found = glue.linked(lineage(tables))
    assert found.inputs == set(tables) and len(found.gaps) == 50
    assert len(stub.requests) <= 1


def test_many_slow_answers_share_one_deadline_until_the_run_is_over(stub, monkeypatch):
    """Each answer takes 40 seconds, by a clock that only the requests move."""
    monkeypatch.setattr(time, "monotonic", lambda: 40.0 * len(stub.requests))
    glue, tables = glue_at(stub.url), [table(f"lake.t{n}", ATHENA) for n in range(5)]
    assert [bool(glue.schema(dataset)) for dataset in tables] == [True, True, True, False, False]
    glue.linked(lineage())
    assert glue.schema(tables[-1])
