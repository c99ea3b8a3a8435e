import copy

import pytest
import requests

from airflow_lineage_provider import naming
from airflow_lineage_provider.catalogs.atlas import Atlas
from airflow_lineage_provider.model import DatasetId, Field, Gap, Schema
from airflow_lineage_provider.settings import Settings
from tests.catalogs.samples import edge, event, table
from tests.support.catalogs import Refusal

A, B, C, OUT = (table(f"shop.public.{name}") for name in ("a", "b", "c", "out"))
HIVE = table("mart.sales", "hive://metastore:9083")


def sender(atlas, **extra):
    return Atlas({**atlas.connection, "extra": extra}, Settings())


def flows(atlas, kind="airflow_task"):
    def names(keys):
        return " ".join(atlas.entities[key]["name"].removeprefix("public.") for key in keys)

    return sorted((names(process["inputs"]), names(process["outputs"])) for process in atlas.of(kind).values())


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        (naming.file("/tmp/final"), {"fs_path": ["file:///tmp/final"]}),
        (naming.file("hdfs://nn:8020/logs"), {"hdfs_path": ["hdfs://nn:8020/logs@primary"]}),
        (naming.file("s3://lake"), {"aws_s3_v2_bucket": ["s3://lake@primary"]}),
        (
            naming.file("s3a://lake/raw/2027/a.csv"),
            {
                "aws_s3_v2_bucket": ["s3://lake@primary"],
                "aws_s3_v2_directory": ["s3://lake/raw/@primary", "s3://lake/raw/2027/@primary"],
                "aws_s3_v2_object": ["s3://lake/raw/2027/a.csv@primary"],
            },
        ),
        (DatasetId("kafka://broker:9092", "Orders"), {"kafka_topic": ["orders@primary"]}),
        (HIVE, {"hive_db": ["mart@dw"], "hive_table": ["mart.sales@dw"], "hive_column": ["mart.sales.x@dw"]}),
        (
            A,
            {
                "rdbms_instance": ["postgres://db:5432"],
                "rdbms_db": ["shop@postgres://db:5432"],
                "rdbms_table": ["shop.public.a@postgres://db:5432"],
                "rdbms_column": ["shop.public.a.x@postgres://db:5432"],
            },
        ),
        (table("t", "sqlite:///tmp/a.db"), {"rdbms_table": ["t@sqlite:///tmp/a.db"]}),
        (table("db.t", "arn:aws:glue:eu-west-1:1"), {"rdbms_table": ["db.t@arn:aws:glue:eu-west-1:1"]}),
        (DatasetId("salesforce://acme", "Account"), {"airflow_column": ["salesforce://acme/Account#x"]}),
    ],
)
def test_a_dataset_becomes_a_built_in_type_with_its_parents(atlas, dataset, expected):
    sent = event([dataset], [dataset], [edge(dataset, "x", dataset, "x")])
    sender(atlas, clusters={"hive://Metastore:9083": "dw"}).send(sent)
    assert {kind: list(atlas.of(kind)) for kind in expected} == expected


def test_a_task_becomes_a_process_with_column_lineage(atlas):
    file = naming.file("s3://lake/a.csv")
    edges = [edge(A, "x", OUT, "z", "DIRECT", "AGGREGATION"), edge(file, "y", OUT, "z"), edge(A, "k", OUT, "*")]
    schemas = {OUT: Schema((Field("z", "int", "The total"),))}
    sender(atlas).send(event([A, file], [OUT], edges, schemas=schemas))
    assert flows(atlas) == [("a a.csv", "out")]
    assert flows(atlas, "airflow_column_lineage") == [("x y", "z")]
    column = atlas.of("rdbms_column")["shop.public.out.z@postgres://db:5432"]
    assert (column["data_type"], column["description"]) == ("int", "The total")


def test_repeats_change_nothing_and_types_are_created_once(atlas):
    sent = event([A, HIVE], [OUT], [edge(HIVE, "x", OUT, "x")])
    (first := sender(atlas)).send(sent)
    entities = copy.deepcopy(atlas.entities)
    atlas.requests.clear()
    first.send(sent)
    assert not [path for _, path, _ in atlas.requests if "/types/" in path]
    sender(atlas).send(sent)
    assert not [path for path, _ in atlas.posts() if "/types/" in path]
    assert atlas.entities == entities


def test_unrelated_flows_are_not_crossed(atlas):
    sender(atlas).send(event([A, B], [C, OUT], sources={C: frozenset([A]), OUT: frozenset([B])}))
    assert flows(atlas) == [("a", "c"), ("b", "out")]


def test_a_later_run_replaces_the_lineage_of_the_same_outputs_only(atlas):
    send = sender(atlas).send
    send(event([A], [OUT], [edge(A, "old", OUT, "old")]))
    send(event([B], [OUT], [edge(B, "new", OUT, "new")]))
    send(event([B], [C]))
    send(event([A], [C], map_index=1))
    send(event([C], [OUT], state="FAIL"))
    assert flows(atlas) == [("a", "c"), ("b", "c"), ("b", "out")]
    assert flows(atlas, "airflow_column_lineage") == [("new", "new")]


def test_a_run_with_a_gap_deletes_no_column_lineage(atlas):
    sender(atlas).send(event([A], [OUT], [edge(A, "x", OUT, "x")]))
    sender(atlas).send(event([A], [OUT], gaps=(Gap("The columns are not known"),)))
    assert flows(atlas, "airflow_column_lineage") == [("x", "x")]
    assert [task["gaps"] for task in atlas.of("airflow_task").values()] == ["The columns are not known"]


@pytest.mark.parametrize(("dataset", "kind", "key"), [(HIVE, "hive_column", "type"), (A, "rdbms_column", "data_type")])
def test_a_known_column_type_is_not_overwritten(atlas, dataset, kind, key):
    sender(atlas).send(event([], [dataset], schemas={dataset: Schema((Field("x", "bigint"),))}))
    sender(atlas).send(event([dataset], [OUT], [edge(dataset, "x", OUT, "y")]))
    assert [column[key] for column in atlas.of(kind).values() if column["name"] == "x"] == ["bigint"]


def test_a_large_run_refers_back_to_earlier_batches(atlas):
    sender(atlas).send(event([A], [naming.file(f"s3://lake/out/{n}.csv") for n in range(1200)]))
    assert max(len(body.get("entities", ())) for _, body in atlas.posts()) == 500
    assert [len(task["outputs"]) for task in atlas.of("airflow_task").values()] == [1200]


def test_many_columns_and_flows_share_batches(atlas):
    outputs = {table(f"shop.public.out{n}"): frozenset([table(f"shop.public.in{n}")]) for n in range(30)}
    edges = [edge(A, f"c{n}", OUT, f"c{n}") for n in range(600)]
    sources = {**outputs, OUT: frozenset([A])}
    sender(atlas).send(event(frozenset().union(*sources.values()), sources, edges, sources=sources))
    sizes = [len(body["entities"]) for _, body in atlas.posts() if "entities" in body]
    assert max(sizes) == 500 and len(sizes) == 5
    assert len(flows(atlas)) == 31 and len(atlas.of("airflow_column_lineage")) == 600


def test_types_come_back_after_the_server_is_emptied(atlas):
    (send := sender(atlas).send)(event([A], [OUT]))
    atlas.reset()
    send(event([B], [OUT]))
    assert flows(atlas) == [("b", "out")]


@pytest.mark.parametrize("fault", [Refusal(307, "", {"Location": "/active"}), Refusal(401, ""), Refusal(503, "")])
def test_a_refusal_raises_and_the_next_send_works(atlas, fault):
    atlas.fault, send = fault, sender(atlas).send
    with pytest.raises(requests.HTTPError, match=str(fault.args[0])):
        send(event([A], [OUT]))
    atlas.fault = None
    send(event([A], [OUT]))
    assert flows(atlas) == [("a", "out")]


@pytest.mark.parametrize(
    ("kind", "attributes", "related", "code"),
    [
        ("hdfs_file", {}, {}, "404-00-001"),
        ("fs_path", {}, {}, "404-00-007"),
        ("rdbms_table", {}, {}, "404-00-007"),
        ("rdbms_table", {}, {"db": {"guid": "-1"}}, "404-00-007"),
        ("rdbms_table", {}, {"db": {"typeName": "rdbms_db", "uniqueAttributes": {"qualifiedName": "d"}}}, "404-00-00A"),
    ],
)
def test_the_stand_in_enforces_the_models(atlas, kind, attributes, related, code):
    named = {"qualifiedName": "x", "name": "x", **attributes}
    with pytest.raises(Refusal, match=code):
        atlas.upsert([{"typeName": kind, "guid": "-1", "attributes": named, "relationshipAttributes": related}])
