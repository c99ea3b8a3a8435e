import json

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from airflow_lineage_provider import naming
from airflow_lineage_provider.catalogs.datahub.destination import DataHub
from airflow_lineage_provider.catalogs.datahub.model import Entity, parse_urn
from airflow_lineage_provider.catalogs.datahub.names import Names
from airflow_lineage_provider.catalogs.rest import Server
from airflow_lineage_provider.delivery.failures import Refused
from airflow_lineage_provider.delivery.routes import routes
from airflow_lineage_provider.model import DatasetId, Gap
from airflow_lineage_provider.settings import Settings, SettingsError
from tests.catalogs.samples import edge, event, field, oracle, table, urn
from tests.support.catalogs import Refusal

A, B, C, OUT = (table(f"shop.public.{name}") for name in ("a", "b", "c", "out"))


def sender(datahub, **settings):
    return DataHub(datahub.connection, Settings(**settings))


def upstreams(datahub, name="shop.public.out"):
    return {parse_urn(found)[0].name.rpartition(".")[2] for found in datahub.upstreams[urn(name)]}


def test_a_run_gives_dataset_and_column_lineage(datahub):
    edges = [
        edge(A, "x", OUT, "total", "DIRECT", "AGGREGATION"),
        edge(A, "x", OUT, "total", "INDIRECT", "CONDITIONAL"),
        edge(B, "id", OUT, "*", "INDIRECT", "JOIN"),
    ]
    sender(datahub).send(event([A, B, OUT], [OUT], edges))
    assert upstreams(datahub) == {"a", "b"}
    assert datahub.links[urn(OUT.name)] == {("AGGREGATION", field(OUT.name, "total"), field(A.name, "x")): 1.0}
    assert datahub.entities == {urn(A.name), urn(B.name), urn(OUT.name)}
    assert len(datahub.requests) == 1


def test_each_output_gets_only_its_own_inputs(datahub):
    sender(datahub).send(event([A, B], [C, OUT], sources={C: frozenset([A]), OUT: frozenset([B])}))
    assert (upstreams(datahub, C.name), upstreams(datahub)) == ({"a"}, {"b"})


@pytest.mark.parametrize(("preserve", "expected"), [(True, {"a", "b"}), (False, {"b"})])
def test_patch_preserves_and_upsert_replaces(datahub, preserve, expected):
    hub = sender(datahub, datahub_preserve_upstream=preserve)
    for source in A, B:
        hub.send(sent := event([source], [OUT], [edge(source, "x", OUT, "x")]))
        hub.send(sent)
    assert upstreams(datahub) == expected
    assert len(datahub.links[urn(OUT.name)]) == len(expected)


@pytest.mark.parametrize(
    "second",
    [
        {"job": "shop.load.manual_query.1", "dag_run": "today"},
        {"map_index": 1, "dag_run": "today"},
        {"gaps": (Gap("One statement could not be parsed"),)},
        {"gaps": (Gap("The columns are not known", OUT),)},
    ],
)
def test_replacing_never_erases_with_part_of_an_account(datahub, second):
    hub = sender(datahub, datahub_preserve_upstream=False)
    hub.send(event([A], [OUT], dag_run="today"))
    hub.send(event([B], [OUT], **second))
    hub.send(event([], [OUT]))
    assert upstreams(datahub) == {"a", "b"}


@pytest.mark.parametrize("kind", [{"state": "START"}, {"state": "FAIL"}, {"state": "ABORT"}, {"job": "d.t.query.1"}])
def test_only_a_successful_run_is_sent_and_only_once(datahub, kind):
    sender(datahub).send(event([A], [OUT], **kind))
    assert datahub.requests == []


def test_a_run_with_too_many_pairs_is_refused_whole(datahub):
    inputs, outputs = ([table(f"{side}{n}") for n in range(501)] for side in "io")
    [route] = routes(Settings(datahub_conn_id="hub"), lambda *_: None, lambda _: datahub.connection)
    with pytest.raises(Refused, match=r"shop\.load links over 250,000 pairs"):
        route.open().send([event(inputs, outputs)])
    assert not datahub.requests


def test_a_large_run_goes_in_batches(datahub):
    files = [naming.file(f"s3://lake/part-{n}.csv") for n in range(300)]
    sender(datahub).send(event([A], files))
    assert max(len(body["proposals"]) for _, body in datahub.posts()) == 200
    assert len(datahub.upstreams) == 300


@pytest.mark.parametrize(
    ("namespace", "name", "expected"),
    [
        ("s3://lake", "raw/a (1),b.csv", urn("lake/raw/a %281%29%2Cb.csv", "s3")),
        ("s3://lake", "/", urn("lake", "s3")),
        ("gs://lake", "x", urn("lake/x", "gcs")),
        ("abfss://c@a.dfs.core.windows.net", "/x", urn("c@a.dfs.core.windows.net/x", "abs")),
        ("file", "/tmp/x", urn("/tmp/x", "file")),
        ("hdfs://nn:8020", "/logs", urn("/logs", "hdfs")),
        ("kafka://broker:9092", "Orders", urn("Orders", "kafka")),
        ("bigquery", "p.d.T", urn("p.d.T", "bigquery")),
        ("snowflake://org-acct", "DB.S.T", urn("db.s.t", "snowflake")),
        ("arn:aws:glue:eu-west-1:1", "table/db/t", urn("db.t", "glue")),
        ("awsathena://athena.eu-west-1.amazonaws.com", "awsdatacatalog.db.t", urn("db.t", "athena")),
        ("salesforce://acme", "Account", urn("Account", "salesforce")),
        ("postgres://eu:5432", "shop.s.t", urn("eu.shop.s.t", "postgres", "DEV")),
        ("snowflake://kept", "DB.S.T", urn("DB.S.T", "snowflake")),
    ],
)
def test_names(namespace, name, expected):
    mapping = {
        "postgresql://EU": {"platform_instance": "eu", "env": "dev"},
        "snowflake://kept": {"convert_urns_to_lowercase": False},
    }
    names = Names(Settings(datahub_platforms=mapping))
    entity = names.entity(DatasetId(namespace, name))
    assert entity.urn == expected
    assert names.dataset(namespace, entity.name) == DatasetId(namespace, name)


@pytest.mark.parametrize("options", [{"env": "LIVE"}, {"instance": "x"}, "shop", {"platform": 1}])
def test_a_bad_mapping_names_its_option(options):
    with pytest.raises(SettingsError, match="datahub_platforms, postgres://db:5432"):
        Names(Settings(datahub_platforms={"postgres://db": options}))


@given(*[st.text("ab./,() ~\u241f\né", min_size=1)] * 2)
def test_a_urn_gives_back_its_parts(name, column):
    entity, path = parse_urn(Entity("s3", name).field(column))
    assert (entity.name, path) == (name, column)


def test_datahubs_own_classes_write_the_same_payloads(datahub):
    odd = naming.file("s3://lake/~raw/a (1),b.csv")
    for preserve in True, False:
        edges = [edge(odd, "f(x, y)/2", OUT, "x"), edge(A, "y", OUT, "x", "DIRECT", "")]
        sender(datahub, datahub_preserve_upstream=preserve).send(event([A, odd], [OUT], edges))
    proposals = datahub.proposals()
    assert {(p["aspectName"], p["changeType"]) for p in proposals} == {
        ("datasetKey", "UPSERT"),
        ("status", "UPSERT"),
        ("upstreamLineage", "UPSERT"),
        ("upstreamLineage", "PATCH"),
    }
    assert oracle(proposals=proposals)["aspects"] == [json.loads(p["aspect"]["value"]) for p in proposals]


@pytest.mark.parametrize(
    "fault",
    [
        Refusal(302, "", {"Location": "/login"}),
        Refusal(200, "<html>Sign in</html>"),
        Refusal(503, ""),
        Refusal(404, {}),
    ],
)
def test_any_other_answer_raises_with_its_response(datahub, fault):
    datahub.fault = fault
    with pytest.raises(requests.HTTPError) as raised:
        sender(datahub).send(event([A], [OUT]))
    assert raised.value.response.status_code == fault.args[0]
    assert len(datahub.requests) == 1


def test_a_refused_token_is_not_repeated(datahub):
    with pytest.raises(requests.HTTPError, match=r"^HTTP 401$"):
        DataHub({**datahub.connection, "password": "wrong"}, Settings()).send(event([A], [OUT]))


@pytest.mark.parametrize(
    ("connection", "url"),
    [
        ({"host": "gms", "port": 8080}, "http://gms:8080"),
        ({"host": "gms", "schema": "https"}, "https://gms"),
        ({"host": "https://gms/api/gms/", "port": 9002}, "https://gms:9002/api/gms"),
        ({"host": "http://gms:8080", "port": 8080}, "http://gms:8080"),
    ],
)
def test_a_connection_gives_the_url(connection, url):
    assert Server(connection).url == url
