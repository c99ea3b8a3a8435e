import json
from datetime import UTC, datetime

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_lineage_provider import naming
from airflow_lineage_provider.events import read_event, read_lineage, write_events
from airflow_lineage_provider.events.analysis import analysed
from airflow_lineage_provider.model import (
    OPERATOR_SESSION,
    WHOLE,
    Change,
    Column,
    ColumnEdge,
    DatasetId,
    Field,
    Flow,
    Gap,
    JobId,
    Lineage,
    Observation,
    Partition,
    Query,
    Receiver,
    Run,
    Schema,
    Symlink,
    merge,
)
from airflow_lineage_provider.settings import Settings
from tests.support.reading import direct_edges, gaps, ids
from tests.support.spec import validate_event

DB = "postgres://db:5432"
A, B, C, D = (DatasetId(DB, name) for name in "AbCd")
RUN = Run(JobId("default", "dag.task"), "0195f0a4-0000-7000-8000-000000000001")
NOW = datetime(2027, 1, 1, tzinfo=UTC)


def observed(**fields):
    return Observation(run=RUN, state="COMPLETE", time=NOW, **fields)


def event_of(*queries, lineage=None, **options):
    return write_events(analysed(observed(queries=queries, lineage=lineage or Lineage()), Settings(**options)))[0]


@st.composite
def statements(draw):
    source, target = (draw(st.sampled_from([A, B, C, D])) for _ in "ab")
    kind = draw(st.sampled_from([("x", "DIRECT", "IDENTITY"), ("y", "INDIRECT", "WINDOW"), ("*", "INDIRECT", "JOIN")]))
    optional = {
        "schemas": {target: Schema((Field("y", "int"), Field("x", None, "a note")))},
        "changes": {target: Change("RENAME", source)},
        "partitions": frozenset([Partition(source, False, (("dt", "1"),)), Partition(target, True, (("dt", "2"),))]),
        "symlinks": frozenset([Symlink(target, DatasetId("s3://lake", "t"), "LOCATION")]),
        "gaps": (Gap("unclear", target, "x", 1),),
        "columns_read": {draw(st.sampled_from([source, target])): draw(st.frozensets(st.sampled_from("xz*")))},
        "sources": {target: frozenset([source])},
    }
    edge = ColumnEdge(Column(source, "x"), Column(target, kind[0]), *kind[1:], draw(st.booleans()))
    chosen = {key: value for key, value in optional.items() if key == "sources" or draw(st.booleans())}
    return Lineage(inputs=frozenset([source]), outputs=frozenset([target]), edges=frozenset([edge]), **chosen)


@settings(max_examples=60)
@given(st.lists(statements(), max_size=4))
def test_lineage_survives_a_valid_event(parts):
    lineage = merge(*parts)
    (event,) = json.loads(json.dumps(write_events(observed(lineage=lineage, parent=RUN))))
    validate_event(event)
    read = read_event(event)
    assert (read.run, read.parent, read.time) == (RUN, RUN, NOW)
    assert read.lineage.flows() == lineage.flows()
    assert attrs.evolve(read.lineage, sources=lineage.sources) == lineage


def test_what_was_not_traced_goes_with_everything():
    traced = Lineage(inputs=frozenset([A]), outputs=frozenset([B]), sources={B: frozenset([A])})
    checked = Lineage(inputs=frozenset([C]), only_read=frozenset([C]))
    assert merge(traced, checked).flows() == [Flow({A}, {B}), Flow({C}, set())]
    assert merge(traced, Lineage(inputs=frozenset([C]))).flows() == [Flow({A, C}, {B})]
    assert merge(traced, checked, Lineage(outputs=frozenset([D]))).flows() == [Flow({A}, {B}), Flow({A, C}, {D})]


def test_another_producers_names_are_normalised_and_its_edges_not_embellished():
    source = {"namespace": "s3a://lake", "name": "/in/"}
    facets = {"columnLineage": {"fields": {"x": {"inputFields": [{**source, "field": "y"}]}}}}
    lineage = read_lineage(
        {"inputs": [source], "outputs": [{"namespace": "postgres://DB", "name": "B", "facets": facets}]}
    )
    assert lineage.edges == {ColumnEdge(Column(DatasetId("s3://lake", "in"), "y"), Column(B, "x"), "DIRECT", "")}


def test_columns_listed_only_for_their_edges_are_not_a_schema():
    event = event_of(Query("INSERT INTO b (x) SELECT y FROM a", DB))
    assert event["inputs"][0]["facets"]["schema"]["fields"] == [{"name": "y"}]
    assert read_lineage(event).schemas == {}


def test_a_rewrite_reaches_columns_and_declared_schemas_expand_stars():
    replica = "postgres://replica:5432"
    declared = Lineage(schemas={DatasetId(replica, "a"): Schema((Field("x"),))})
    rules = (naming.Rule(namespace=replica, to_namespace=DB),)
    event = event_of(Query("CREATE TABLE b AS SELECT * FROM a", replica), lineage=declared, rewrite_rules=rules)
    (source,) = event["outputs"][0]["facets"]["columnLineage"]["fields"]["x"]["inputFields"]
    assert [(source["namespace"], source["name"])] == ids(event, "inputs") == [(DB, "a")]


def test_temp_tables_fold_only_within_a_session():
    def event(second_session):
        first = Query("CREATE TEMP TABLE t AS SELECT x FROM a", DB, session="one")
        return event_of(first, Query("INSERT INTO b (x) SELECT x FROM t", DB, session=second_session))

    assert direct_edges(event("one")) == {("b.x", "a.x")}
    assert direct_edges(event("two")) == {("b.x", "t.x")}


def test_a_table_that_the_program_fills_depends_on_every_input_though_another_session_truncates_it():
    queries = ["SELECT x FROM a", "TRUNCATE b", "COPY b FROM STDIN", "CREATE TABLE d (x int)"]
    lineage = read_lineage(event_of(*(Query(text, DB) for text in queries)))
    assert lineage.sources == {B: {DatasetId(DB, "a")}, D: set()}


@pytest.mark.parametrize(("session", "expected"), [(OPERATOR_SESSION, {"x"}), ("hook", {"x", WHOLE})])
def test_only_a_sql_operator_is_known_to_read_no_more_of_its_inlets_than_its_sql(session, expected):
    declared = Lineage(inputs=frozenset([B, D]))
    event = event_of(Query("SELECT x FROM b", DB, session=session), lineage=declared)
    assert read_lineage(event).columns_read == {B: expected}


def test_rows_carried_to_another_database_keep_their_columns():
    event = event_of(Query("SELECT x, y + 1 FROM d.a", "mysql://m", into=Receiver(B, ("P", '"Q"'))))
    assert ids(event, "outputs") == [(DB, "b")]
    assert direct_edges(event) == {("b.p", "a.x"), ("b.Q", "a.y")}
    assert not gaps(event)


def carried(sql, **receiver):
    known = Lineage(schemas={B: Schema((Field("Id"), Field("total")))})
    return event_of(Query(sql, "snowflake://acme", into=Receiver(B, **receiver)), lineage=known)


def test_carried_rows_fill_the_known_columns_by_position_or_by_name():
    sql = "USE SCHEMA s; SELECT total, id, extra FROM a"
    assert direct_edges(carried(sql)) == {("b.Id", "A.TOTAL"), ("b.total", "A.ID")}
    by_name = {("b.Id", "A.ID"), ("b.total", "A.TOTAL"), ("b.extra", "A.EXTRA")}
    assert direct_edges(carried(sql, by_name=True)) == by_name


@pytest.mark.parametrize("sql", ["SELECT 1 AS id FROM z; SELECT x FROM a WHERE ) (", "CALL report()"])
def test_carried_rows_of_unknown_origin_keep_their_receiver_and_get_a_gap(sql):
    event = carried(sql)
    assert ids(event, "outputs") == [(DB, "b")]
    assert gaps(event)
    assert not direct_edges(event)


def test_sql_text_can_be_left_out_at_no_cost_in_lineage():
    event = event_of(Query("INSERT INTO b (x) SELECT y FROM a", DB), include_sql=False)
    assert "sql" not in event["job"]["facets"]
    assert direct_edges(event) == {("b.x", "a.y")}
