import collections
import dataclasses
import decimal
import enum
import json
import subprocess
import sys
from datetime import date
from pathlib import Path

import attrs
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_lineage_provider import events, redaction
from airflow_lineage_provider.model import (
    Change,
    Column,
    ColumnEdge,
    DatasetFacet,
    DatasetId,
    Field,
    Gap,
    JobId,
    Lineage,
    Partition,
    Query,
    Receiver,
    Run,
    Schema,
    Symlink,
)
from tests.redaction.cases import masker, observation, run


def filled_with(text):
    """An observation that has ``text`` in every string which a user can supply."""
    file, table = DatasetId(text, text), DatasetId("postgres://db:5432", text)
    job = Run(JobId(text, text), run().id)
    facets = {text: {text: [text, {"name": text, "query": text, "message": text, "_producer": text}]}}
    return observation(
        run=job,
        parent=job,
        root=job,
        run_facets=facets,
        job_facets=facets,
        queries=(Query(text, text, text, text, text, text, into=Receiver(table, (text,))),),
        lineage=Lineage(
            inputs=frozenset([file]),
            outputs=frozenset([table]),
            sources={table: frozenset([file])},
            only_read=frozenset([file]),
            columns_read={file: frozenset([text])},
            edges=frozenset([ColumnEdge(Column(file, text), Column(table, text))]),
            schemas={table: Schema((Field(text, text, text),))},
            changes={table: Change("RENAME", file)},
            partitions=frozenset([Partition(file, True, ((text, text),))]),
            symlinks=frozenset([Symlink(table, file)]),
            facets=(DatasetFacet(file, "facets", text, facets),),
            gaps=(Gap(text, table, text),),
        ),
    )


def facet(body):
    return redaction.redact(observation(run_facets={"mine": body}), masker("Zq7!Zq7")).run_facets["mine"]


@pytest.mark.parametrize(
    ("text", "known"),
    [("a-Zq7!Zq7-b", ["Zq7!Zq7"]), ("s3://a:Zq7!Zq7@b/c?sig=Zq7", []), ("Zq7!Zq7\ud800", ["Zq7!Zq7"])],
)
def test_every_string_is_covered(text, known):
    assert b"Zq7" not in msgspec.msgpack.encode(redaction.redact(filled_with(text), masker(*known)))


@pytest.mark.parametrize(
    "name", ["X-Auth: swordfish", "pw=swordfish" + "x" * 90, "a://b:swordfish...", "/a?b=swordfish"]
)
def test_a_name_is_masked_whatever_else_the_observation_holds(name):
    seen = observation(lineage=Lineage(inputs=frozenset([DatasetId("api", name)])))
    assert "swordfish" not in repr(redaction.redact(seen, masker()))


def test_an_observation_without_secrets_is_unchanged_and_costs_one_call_to_the_masker():
    calls, seen = [], filled_with("orders")
    assert redaction.redact(seen, lambda text: calls.append(text) or text) == seen
    assert len(calls) == 1


def test_the_original_is_left_as_it_was():
    body = {"password": "abc"}
    assert facet(body) == {"password": "***"}
    assert body == {"password": "abc"}


def test_values_go_by_the_name_of_their_key():
    body = {
        "apiKey": "abc",
        "db_pass": 1234,
        "credentials": {"user": "abc", "files": ["abc"]},
        "env": [{"name": "AWS_SECRET_ACCESS_KEY", "value": "abc"}, {"key": "team", "value": "abc"}],
        "token_count": 5,
    }
    assert facet(body) == {
        "apiKey": "***",
        "db_pass": "***",
        "credentials": {"user": "***", "files": ["***"]},
        "env": [{"name": "AWS_SECRET_ACCESS_KEY", "value": "***"}, {"key": "team", "value": "abc"}],
        "token_count": 5,
    }


def test_odd_values_become_plain_ones():
    class Broken:
        def __str__(self):
            raise RuntimeError

    class Talkative:
        def __str__(self):
            return "I hold Zq7!Zq7"

    class Text(str):
        pass

    loop = []
    loop += [loop, loop]
    colour = enum.Enum("Colour", {"RED": "red"})
    login = dataclasses.make_dataclass("Login", ["password"])
    nested = attrs.make_class("Nested", ["a"])
    body = {
        "odd": [Broken(), Talkative(), Text("a"), colour.RED, b"\xff", "\ud800", date(2027, 1, 2), loop, {1}],
        "numbers": (float("nan"), float("inf"), 2**70, 10**5000, decimal.Decimal("1.5"), 1.5, True, None),
        (1, 2): [login("abc"), nested(nested(1))],
    }
    assert facet(body) == {
        "odd": ["<Broken>", "I hold ***", "a", "red", "\ufffd", "?", "2027-01-02", ["...", "..."], [1]],
        "numbers": ["nan", "inf", str(2**70), "<int>", "1.5", 1.5, True, None],
        "[1, 2]": [{"password": "***"}, {"a": {"a": 1}}],
    }


def test_a_web_of_objects_is_walked_once():
    nodes = [{} for _ in range(30)]
    for node in nodes:
        node["neighbours"] = nodes[:]
    assert json.dumps(facet(nodes[0])).count("neighbours") == 30


def test_a_field_that_its_class_hides_stays_hidden():
    login = attrs.make_class("Login", {"user": attrs.field(), "proof": attrs.field(repr=False)})
    pair = collections.namedtuple("Pair", ["user", "password"])
    assert facet({"a": login("ann", "abc"), "b": pair("ann", "abc"), "fields": {"password": "abc"}}) == {
        "a": {"user": "ann"},
        "b": {"user": "ann", "password": "***"},
        "fields": {"password": "***"},
    }


def test_a_facet_of_any_depth_is_cut_short():
    body = {}
    for _ in range(5000):
        body = {"a": body}
    assert '"..."' in json.dumps(facet(body))


LEAVES = st.one_of(st.none(), st.integers(), st.floats(), st.binary(), st.dates(), st.text(st.characters()))


@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(LEAVES, inner), max_leaves=8))
def test_any_facet_survives_both_encodings(value):
    result = facet({"value": value})
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(result)) == json.loads(json.dumps(result, allow_nan=False))


def test_a_task_error_cannot_repeat_a_secret_from_a_query_reported_before_it():
    dag, task = run("etl"), run()
    query = observation(parent=task, root=dag, queries=(Query("CALL login('swordfish')"),))
    redaction.redact(query, masker())
    failure = redaction.redact(observation("swordfish is wrong", run=task, parent=dag), masker())
    assert failure.run_facets["errorMessage"]["message"] == "*** is wrong"
    other = redaction.redact(observation("swordfish is wrong", parent=run("etl")), masker())
    assert other.run_facets["errorMessage"]["message"] == "swordfish is wrong"


def test_another_producers_event_loses_its_secrets_and_keeps_its_lineage():
    def event(password, argument, uri):
        source = {"namespace": "postgres://db:5432", "name": "shop.public.secrets"}
        edge = {**source, "field": "password", "transformations": [{"type": "DIRECT", "subtype": "IDENTITY"}]}
        return {
            "eventType": "FAIL",
            "eventTime": "2027-01-02T03:04:05Z",
            "producer": "https://example.com/spark",
            "run": {
                "runId": "0b0e6c55-51a7-4c9a-9d0e-3f1f2a7b8c9d",
                "facets": {
                    "errorMessage": {"message": f"{argument} was refused"},
                    "spark_properties": {"properties": {"fs.s3a.secret.key": password}},
                },
            },
            "job": {"namespace": "spark", "name": "tokens", "facets": {"sql": {"query": f"CALL p('{argument}')"}}},
            "inputs": [source, {"namespace": uri, "name": "a"}],
            "outputs": [
                {
                    "namespace": "s3://lake",
                    "name": "token=5/a",
                    "facets": {"columnLineage": {"fields": {"password": {"inputFields": [edge]}}}},
                }
            ],
        }

    raw = event("abc", "swordfish", "s3://a:b@lake")
    assert redaction.event(raw) == event("***", "***", "s3://lake")
    assert events.read_lineage(redaction.event(raw)) == events.read_lineage(raw)


def test_importing_it_loads_nothing_heavy():
    code = "import sys, airflow_lineage_provider.redaction; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"airflow", "sqlglot", "sqlalchemy", "openlineage"}.isdisjoint(loaded)


NOTHING_COMPILED = """
import re
from airflow_lineage_provider import naming, redaction
from airflow_lineage_provider.model import Query
from tests.redaction.cases import CREDENTIALS, ORDINARY, observation, planted

cases = [(dialect, planted(text)[0]) for dialect, text in CREDENTIALS + ORDINARY]
redaction.precompile()
re._compile = None  # what every function of the module calls
for dialect, text in cases:
    naming.file("s3://" + text), naming.table("postgres://" + text, text)
    for query in Query(text, dialect=dialect), Query(text + "'"):
        redaction.redact(observation(text, queries=(query,)), lambda text: text.replace("orders", "***"))
"""


def test_after_precompiling_a_forked_task_compiles_nothing():
    subprocess.run([sys.executable, "-c", NOTHING_COMPILED], cwd=Path(__file__).parents[2], check=True)
