"""Inlets and outlets, as the running task is told of them. test_in_airflow.py has a real task."""

import contextlib
import io
import sqlite3

import pandas as pd
import psycopg2
import pytest
import sqlalchemy

from airflow_lineage_provider import frames
from airflow_lineage_provider.datasets import File
from airflow_lineage_provider.frames import column_origins, recipe_of, track
from airflow_lineage_provider.integration import running
from airflow_lineage_provider.model import DatasetId, Flow, Lineage, merge

PLAIN = pd.DataFrame({"region": ["n", "s"], "spend": [1.5, 2.5]})
ORDERS = DatasetId("file", "/data/orders.csv")


class Task:
    lineage, queries = Lineage(), ()

    def __init__(self):
        self.declarations = self

    def settle(self, dataset):
        return dataset

    def add(self, lineage, queries):
        self.lineage, self.queries = merge(self.lineage, lineage), (*self.queries, *queries)

    def edges(self):
        return {f"{edge.source.name} > {edge.target.name}" for edge in self.lineage.edges}


@pytest.fixture
def task(monkeypatch):
    monkeypatch.setattr(running, "attempt", Task())
    return running.attempt


@pytest.mark.parametrize("kind", ["csv", "parquet", "json", "feather"])
def test_from_a_file_to_a_file(task, tmp_path, kind):
    source, target = tmp_path / "in", tmp_path / "out"
    getattr(PLAIN, f"to_{kind}")(source)
    df = getattr(frames, f"read_{kind}")(source)
    assert task.lineage.inputs == {DatasetId("file", str(source))}
    getattr(df.assign(net=df.spend * 0.85)[["region", "net"]], f"to_{kind}")(target)
    assert task.lineage.outputs == {DatasetId("file", str(target))}
    assert (task.edges(), task.lineage.gaps) == ({"region > region", "spend > net"}, ())


@pytest.mark.parametrize(
    ("options", "edges"),
    [
        ({}, {"region > region", "spend > spend"}),
        ({"index": False}, {"spend > spend"}),
        ({"index_label": "area", "header": ["total"]}, {"region > area", "spend > total"}),
        ({"columns": []}, {"region > region"}),
    ],
)
def test_only_what_is_written_counts_and_under_its_written_name(task, tmp_path, options, edges):
    track(PLAIN, ORDERS.name).set_index("region").to_csv(tmp_path / "out", **options)
    assert task.edges() == edges


def test_each_output_depends_only_on_its_own_inputs(task, tmp_path):
    df, _ = track(PLAIN, ORDERS.name), track(PLAIN, "/data/unused.csv")
    with (tmp_path / "out").open("w") as file:
        df.to_csv(file)
    assert Flow(frozenset([ORDERS]), frozenset([DatasetId("file", str(tmp_path / "out"))])) in task.lineage.flows()
    assert recipe_of(df).output.name == str(tmp_path / "out")


def test_a_note_becomes_a_gap(task, tmp_path):
    df = track(PLAIN, ORDERS.name)
    df.assign(x=df.apply(lambda row: row.spend, axis=1)).to_csv(tmp_path / "out")
    assert [gap.column for gap in task.lineage.gaps] == ["x"]


def test_buffers_and_failed_writes_are_no_datasets(task, tmp_path):
    df = frames.read_csv(io.StringIO("a\n1"))
    df.to_csv(io.StringIO())
    with pytest.raises(OSError, match="non-existent"):
        df.to_csv(tmp_path / "missing" / "out")
    assert task.lineage == Lineage()
    assert "read from memory" in recipe_of(df).notes["a"]


def test_chunks_a_declared_file_and_an_index_column(tmp_path):
    PLAIN.to_csv(path := tmp_path / "in.csv", index=False)
    with frames.read_csv(File(path), chunksize=1, index_col="region") as chunks:
        df = pd.concat(chunks).reset_index()
    assert column_origins(recipe_of(df)) == ({name: {(str(path), name)} for name in PLAIN}, {})


def test_a_source_keeps_no_credentials():
    [source] = recipe_of(track(PLAIN, "sftp://me:hunter2@127.0.0.1/in.csv?token=abc")).inputs
    assert source.dataset == DatasetId("sftp://127.0.0.1", "/in.csv")


@pytest.fixture(params=["sqlite3", "sqlite url", "sqlite engine", "postgres engine", "postgres connection"])
def database(request, tmp_path):
    """A connection, its namespace, and what comes before a table's name."""
    kind, _, how = request.param.partition(" ")
    url, namespace, prefix = f"sqlite:///{tmp_path}/shop.db", f"sqlite://{tmp_path}/shop.db", ""
    if kind == "postgres":
        server = request.getfixturevalue("postgres")
        url = server.new_database().replace("postgresql", "postgresql+psycopg2")
        namespace, prefix = server.namespace, f"{url.rpartition('/')[2]}.public."
    engine = sqlalchemy.create_engine(url)
    PLAIN.to_sql("orders", engine, index=False)
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as raw, engine.connect() as connection:
        yield {"": raw, "url": url, "engine": engine, "connection": connection}[how], namespace, prefix
    engine.dispose()


def test_from_a_query_to_a_table(task, database):
    connection, namespace, prefix = database
    df = frames.read_sql("SELECT region AS area, spend * 2 AS twice FROM orders WHERE spend > 2", connection)
    df.to_sql("report", connection, index=False)
    assert task.lineage.inputs == {DatasetId(namespace, f"{prefix}orders")}
    assert task.lineage.outputs == {DatasetId(namespace, f"{prefix}report")}
    assert (task.edges(), task.lineage.gaps) == ({"region > area", "spend > twice", "spend > *"}, ())
    assert [query.namespace for query in task.queries] == [namespace]
    assert [(one.name, one.inputs[0].name) for one in recipe_of(df).steps] == [("read_sql", f"{prefix}orders")]


@pytest.mark.parametrize(
    "read",
    [
        lambda engine: frames.read_sql("orders", engine),
        lambda engine: frames.read_sql_table("orders", engine),
        lambda engine: frames.read_sql_query("SELECT * FROM orders", engine, index_col="region").reset_index(),
        lambda engine: pd.concat(frames.read_sql("SELECT * FROM orders", engine, chunksize=1)),
        lambda engine: frames.read_sql(sqlalchemy.text("SELECT * FROM orders WHERE :n > 0"), engine, params={"n": 1}),
        lambda engine: frames.read_sql(sqlalchemy.table("orders", *map(sqlalchemy.column, PLAIN)).select(), engine),
    ],
)
def test_ways_to_read_a_table(read):
    PLAIN.to_sql("orders", engine := sqlalchemy.create_engine("sqlite://"), index=False)
    assert column_origins(recipe_of(read(engine))) == ({name: {("orders", name)} for name in PLAIN}, {})


def test_a_column_that_the_query_leaves_open_is_noted():
    connection = sqlite3.connect(":memory:")
    PLAIN.to_sql("orders", connection, index=False)
    pd.DataFrame({"tax": [1]}).to_sql("taxes", connection, index=False)
    df = frames.read_sql("SELECT o.region, tax FROM orders o, taxes", connection)
    assert column_origins(recipe_of(df))[0]["region"] == {("orders", "region")}
    assert list(recipe_of(df).notes) == ["tax"]


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_a_db_api_connection(task, postgres):
    postgres.execute("CREATE TABLE frames_orders (spend int)")
    with contextlib.closing(psycopg2.connect(postgres.url())) as connection:
        frames.read_sql("SELECT spend FROM frames_orders WHERE spend > %(least)s", connection, params={"least": 1})
    assert task.lineage.inputs == {DatasetId(postgres.namespace, "postgres.public.frames_orders")}
    assert postgres.password not in repr((task.lineage, task.queries))


def test_appending_declares_no_schema(task):
    connection = sqlite3.connect(":memory:")
    track(PLAIN, ORDERS.name).to_sql("Report", connection, if_exists="append")
    assert task.lineage.outputs == {DatasetId("sqlite://", "report")}
    assert task.lineage.schemas == task.lineage.changes == {}


@pytest.mark.parametrize(
    "combine",
    [
        lambda df: PLAIN[["region"]].merge(df),
        lambda df: pd.merge(PLAIN[["region"]], df, how="left"),
        lambda df: PLAIN[["region"]].join(df["spend"]),
        lambda df: pd.concat([PLAIN, df]),
    ],
)
def test_a_result_is_an_outlet_though_a_plain_frame_came_first(task, tmp_path, combine):
    combine(track(PLAIN, ORDERS.name)).to_csv(tmp_path / "out.csv", index=False)
    assert task.lineage.outputs == {DatasetId("file", str(tmp_path / "out.csv"))}
    assert "spend > spend" in task.edges()
    assert "region" in {gap.column for gap in task.lineage.gaps}
