import io
import json
import shutil
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_lineage_provider import naming
from airflow_lineage_provider.catalogs.datahub import export, model
from airflow_lineage_provider.catalogs.datahub.destination import DataHub
from airflow_lineage_provider.catalogs.datahub.files.lineage_file import read_nodes
from airflow_lineage_provider.catalogs.datahub.files.parsing import parse
from airflow_lineage_provider.catalogs.datahub.imports import job_events, late_joins, planning
from airflow_lineage_provider.catalogs.datahub.model import Entity, Link, Node, Transform, read_links
from airflow_lineage_provider.cli import import_file, main
from airflow_lineage_provider.model import Column, DatasetId
from airflow_lineage_provider.settings import Settings, load
from airflow_lineage_provider.store import Store
from tests.catalogs.samples import FILES, edge, event, field, node, oracle, table, urn
from tests.support.catalogs import Refusal
from tests.support.manual import blocks
from tests.support.spec import validate_event

TOTALS, ORDERS = table("shop.mart.totals"), table("shop.public.orders")


class Home:
    """An AIRFLOW_HOME, and the command run in it."""

    def __init__(self, path, monkeypatch, capsys):
        self.path, self.monkeypatch, self.capsys = path, monkeypatch, capsys
        self.connections = {}
        monkeypatch.setenv("AIRFLOW_HOME", str(path))
        monkeypatch.delenv("DATAHUB_GMS_URL", raising=False)
        monkeypatch.setattr(import_file, "connect", self.connections.__getitem__)
        self.store = Store(load().store)

    def set(self, **options):
        for key, value in options.items():
            text = value if isinstance(value, str) else json.dumps(value)
            self.monkeypatch.setenv(f"AIRFLOW__LINEAGE_PROVIDER__{key.upper()}", text)

    def run(self, *arguments, status=0):
        found = main(list(map(str, arguments)))
        printed = "".join(self.capsys.readouterr())
        assert found == status, printed
        return printed

    def load(self, *entries, flags=(), status=0):
        (self.path / "lineage.yml").write_text(yaml.safe_dump({"version": 1, "lineage": list(entries)}))
        return self.run("import", self.path / "lineage.yml", *flags, status=status)

    def into(self, dataset):
        """The dataset's current upstreams and column edges."""
        [found] = self.store.outputs([dataset])
        columns = {(e.source.dataset.name, e.source.name, e.target.name) for e in found.lineage.edges}
        return {source.name for source in found.lineage.inputs}, columns


@pytest.fixture
def home(tmp_path, monkeypatch, capsys):
    home = Home(tmp_path, monkeypatch, capsys)
    yield home
    home.store.close()


def test_editing_a_lineage_file(home, datahub):
    home.store.add([observed := event([ORDERS], [TOTALS], [edge(ORDERS, "amount", TOTALS, "total")])])
    DataHub(datahub.connection, Settings()).send(observed)
    home.set(datahub_conn_id="hub")
    home.connections["hub"] = datahub.connection
    theirs, rate, tax = (ORDERS.name, "amount", "total"), ("fx.rates", "rate", "total"), ("fx.taxes", "tax", "total")
    both = node(TOTALS.name, "fx.rates", "fx.taxes", columns=[rate, tax])
    edited = node(TOTALS.name, "fx.rates", columns=[rate])

    def in_datahub():
        return len(datahub.upstreams[urn(TOTALS.name)]), len(datahub.links[urn(TOTALS.name)])

    assert "store: added 2 upstreams and 2 column edges" in home.load(both)
    assert home.into(TOTALS) == ({ORDERS.name, "fx.rates", "fx.taxes"}, {theirs, rate, tax})
    assert in_datahub() == (3, 3) and urn("fx.taxes") in datahub.entities

    events, proposals = list(home.store.events()), datahub.proposals()
    for entry in both, edited:
        printed = home.load(entry)
        assert "store: no change" in printed and "datahub: no change" in printed
    assert "line 11: entity needs platform" in home.load(node("new", "one"), node("x", platform=None), status=1)
    printed = home.load(edited, flags=["--no-preserve-upstream", "--dry-run"])
    assert (
        printed.count("    - postgres fx.taxes (PROD)\n")
        == printed.count("- total <- postgres fx.taxes (PROD) tax")
        == 2
    )
    assert (list(home.store.events()), datahub.proposals()) == (events, proposals)

    home.load(edited, flags=["--no-preserve-upstream"])
    assert home.into(TOTALS) == ({ORDERS.name, "fx.rates"}, {theirs, rate})
    assert in_datahub() == (1, 1)


def test_replacing_touches_exactly_the_entities_listed(home):
    home.load(node("c", node("b", "a")), node("d", "a"), node("e", "a"))
    home.load(node("c", "b", "x"), node("e"), flags=["--no-preserve-upstream"])
    found = {name: home.into(home.store.resolve(name))[0] for name in "bcde"}
    assert found == {"b": {"a"}, "c": {"b", "x"}, "d": {"a"}, "e": set()}


SECOND = table(TOTALS.name, "postgres://eu")
EU = {"postgres://eu": {"platform_instance": "eu"}}
SNOWFLAKE, GLUE = table("db.s.t", "snowflake://org-acct"), table("db.t", "arn:aws:glue:eu-west-1:1")


@pytest.mark.parametrize(
    ("observed", "mapping", "entity", "expected"),
    [
        ([TOTALS], {}, {}, TOTALS),
        ([TOTALS], {}, {"name": "Shop.Mart.Totals", "env": "dev"}, TOTALS),
        ([TOTALS, SECOND], {}, {}, "may be in postgres://db:5432 or postgres://eu:5432"),
        ([TOTALS, SECOND], EU, {}, TOTALS),
        ([TOTALS, SECOND], EU, {"platform_instance": "eu"}, SECOND),
        ([TOTALS, SECOND], EU, {"name": "eu.shop.mart.totals"}, SECOND),
        ([], EU, {"platform_instance": "eu"}, SECOND),
        ([], {"postgres://eu": {"platform_instance": "shop"}}, {}, "seen by no task"),
        (
            [TOTALS],
            {},
            {"platform_instance": "eu"},
            '"postgres://db:5432": {"platform": "postgres", "platform_instance"',
        ),
        ([TOTALS], {"postgres://db": {"env": "PROD"}}, {"env": "DEV"}, '"env": "DEV"'),
        ([TOTALS], {}, {"platform": "mysql"}, "seen by no task"),
        ([TOTALS], {}, {"name": "mart.totals"}, "seen by no task"),
        ([TOTALS], {"postgres://db": {"platform": "aurora"}}, {"platform": "aurora"}, TOTALS),
        ([SNOWFLAKE], {}, {"name": "db.s.t", "platform": "snowflake"}, SNOWFLAKE),
        ([SNOWFLAKE], {}, {"name": "DB.S.T", "platform": "snowflake"}, SNOWFLAKE),
        ([GLUE], {}, {"name": "db.t", "platform": "glue"}, GLUE),
        ([DatasetId("kafka://k:9092", "Orders")], {}, {"name": "orders", "platform": "kafka"}, "seen by no task"),
        ([], {}, {"name": "lake/raw/", "platform": "s3"}, naming.file("s3://lake/raw")),
        ([], {}, {"name": "p.d.t", "platform": "bigquery"}, table("p.d.t", "bigquery")),
    ],
)
def test_joining(home, observed, mapping, entity, expected):
    home.store.add([event([], observed)])
    home.set(datahub_platforms=mapping)
    printed = home.load(node("report", node(**{"name": TOTALS.name, **entity}), platform="file"))
    [output] = home.store.outputs([naming.file("/report")])
    [joined] = output.lineage.inputs
    if isinstance(expected, str):
        assert joined.namespace.startswith("datahub://") and expected in printed
    else:
        assert joined == expected and "Not joined" not in printed


def test_two_envs_stay_two_datasets(home):
    home.store.add([event([], [TOTALS])])
    home.load(node(TOTALS.name, "live"), node(TOTALS.name, "trial", env="DEV"))
    assert home.into(TOTALS)[0] == {"live"}


def test_a_column_is_traced_from_a_task_into_the_file(home):
    source = table("db.s.source", SNOWFLAKE.namespace)
    home.store.add([event([source], [SNOWFLAKE], [edge(source, "A", SNOWFLAKE, "B")])])
    columns = [("db.s.t", "[version=2.0].[type=int].b", "c")]
    home.load(node("db.s.view", columns=columns, platform="snowflake"))
    graph = home.store.trace(Column(source, "A"), "downstream")
    assert {column.name for column in graph.columns} == {"A", "B", "c"}


def test_the_next_import_joins_what_tasks_have_written_since(home):
    home.load(node("report", TOTALS.name))
    home.store.add([event([ORDERS], [TOTALS])])
    assert "1 imported earlier now join" in home.load(node("other", "thing"))
    assert ORDERS in home.store.trace(home.store.resolve("report"), "upstream").datasets


def test_an_import_joins_a_table_when_a_task_first_writes_it(home, monkeypatch):
    home.load(node("report", TOTALS.name, columns=[(TOTALS.name, "total", "sum")]))
    late_joins.add_events(home.store, [event([ORDERS], [TOTALS], [edge(ORDERS, "amount", TOTALS, "total")])], load())
    assert home.store.resolve("totals") == TOTALS  # the placeholder is gone, or the name would be ambiguous
    assert {c.name for c in home.store.trace(Column(ORDERS, "amount"), "downstream").columns} >= {"total", "sum"}
    assert "store: no change" in home.load(node("report", TOTALS.name))

    monkeypatch.delattr(planning, "plan")  # a repeat, or a mere likeness of names, reads no import
    late_joins.add_events(home.store, [event([ORDERS], [TOTALS, table("shop.other.report")])], load())


def test_an_import_reads_only_the_earlier_ones_that_share_a_name(home, monkeypatch):
    home.load(node("report", "shared"), node("far", "away"))
    read, node_of = [], job_events.node_of
    monkeypatch.setattr(job_events, "node_of", lambda event: read.append(event["job"]["name"]) or node_of(event))
    home.load(node("new", "shared"))
    assert read == [urn("report")]


def test_a_join_does_not_depend_on_which_imports_are_read(home):
    home.store.add([event([], [TOTALS])])
    home.load(node("live", TOTALS.name), node("trial", TOTALS.name, "shared", env="DEV"))
    assert "now join" not in home.load(node("new", "shared", env="DEV"))
    assert home.store.dataset(TOTALS).readers[0].id.name == urn("live")


def test_a_task_with_too_many_pairs_is_exported_only_in_parts(home, monkeypatch):
    monkeypatch.setattr(model, "MAX_PAIRS", 3)
    home.store.add([event([table("a"), table("b")], [ORDERS, TOTALS])])
    assert "shop.load links over 3 pairs" in home.run("export", "--format", "datahub", status=1)
    assert "name: b" in home.run("export", "totals", "--format", "datahub")


def test_a_new_mapping_joins_earlier_imports(home):
    home.load(node("report", node(TOTALS.name, platform_instance="eu")))
    home.set(datahub_platforms=EU)
    assert "1 imported earlier now join" in home.load(node("other", "thing"))
    assert SECOND in home.store.dataset_ids()


def test_joining_does_not_undo_an_import_that_runs_meanwhile(home):
    home.load(node("report", TOTALS.name))
    home.store.add([event([], [TOTALS])])
    listed = read_nodes(parse(yaml.safe_dump({"lineage": [node("report", "newer")]}).encode()), [])
    meanwhile = planning.plan(listed, True, home.store, load()).events
    home.store.add(meanwhile + planning.plan({}, True, home.store, load()).events)
    assert home.into(home.store.resolve("report"))[0] == {TOTALS.name, "newer"}


def test_a_replaced_placeholder_is_listed_only_in_the_past(home):
    home.load(node("report", "old"))
    before = datetime.now(UTC)
    home.load(node("report", "new"), flags=["--no-preserve-upstream"])
    assert {dataset.name for dataset in home.store.dataset_ids()} == {"report", "new"}
    assert {dataset.name for dataset in home.store.at(before).dataset_ids()} == {"report", "old"}


def test_the_manuals_file_and_recipe(home, datahub, monkeypatch):
    for name, text in zip(["lineage.yml", "recipe.yml"], blocks("datahub.md", "yaml"), strict=True):
        (home.path / name).write_text(text)
    monkeypatch.setenv("DATAHUB_GMS_URL", datahub.url)
    monkeypatch.setenv("DATAHUB_GMS_TOKEN", datahub.token)
    home.run("import", home.path / "recipe.yml")
    assert home.into(home.store.resolve("revenue")) == ({TOTALS.name}, {(TOTALS.name, "total", "revenue")})
    assert home.run("upstream", "revenue.revenue", "--format", "tree").splitlines() == [
        "finance.revenue.revenue",
        "└── shop.mart.totals.total  imported  (aggregation)",
        "    └── s3://lake/raw/orders  imported  (columns not known)",
    ]
    assert list(datahub.upstreams[urn(TOTALS.name)]) == [urn("lake/raw/orders", "s3")]


@pytest.mark.airflow
@pytest.mark.parametrize(
    ("page", "tasks"), [("datahub.md", ["import_lineage"]), ("glue.md", ["land", "report"]), ("store.md", ["dbt"])]
)
def test_the_manuals_tasks_can_be_defined(page, tasks):
    from airflow.sdk import DAG

    with DAG("manual") as dag:
        exec(blocks(page, "python")[0], {})
    assert dag.task_ids == tasks


def test_a_recipe_runs_unchanged(home, datahub, collector, monkeypatch):
    monkeypatch.setenv("GMS_SERVER", datahub.url)
    monkeypatch.setenv("GMS_TOKEN", datahub.token)
    home.set(transport={"type": "http", "url": collector.url})
    printed = home.run("import", FILES / "recipe.yml")
    [expected] = oracle([FILES / "lineage.yml"])["files"]
    sent = [p for p in datahub.proposals() if p["aspectName"] == "upstreamLineage"]
    assert {p["changeType"] for p in sent} == {"UPSERT"} and not collector.events
    assert meaning({p["entityUrn"]: json.loads(p["aspect"]["value"]) for p in sent}) == meaning(expected)

    datahub.fault = Refusal(400, {"message": f"{datahub.token} at {datahub.url}"})
    printed += home.run("import", FILES / "recipe.yml", status=1)
    assert "the recipe's DataHub failed: HTTP 400" in printed
    everything = printed + json.dumps(list(home.store.events()))
    assert datahub.token not in everything and datahub.url not in everything


def test_a_recipe_without_a_sink_uses_datahubs_variables(home, datahub, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", datahub.url)
    monkeypatch.setenv("DATAHUB_GMS_TOKEN", datahub.token)
    home.run("import", shutil.copy(FILES / "lineage.yml", home.path))
    assert not datahub.requests
    (home.path / "recipe.yml").write_text((FILES / "recipe.yml").read_text().partition("sink:")[0])
    home.run("import", home.path / "recipe.yml")
    assert len(datahub.upstreams) == 2


def test_other_destinations_get_job_events_and_a_second_run_makes_up_for_a_failure(home, atlas, collector):
    home.set(transport={"type": "http", "url": collector.url}, atlas_conn_id="atlas")
    home.connections["atlas"] = atlas.connection
    collector.answer = lambda event, headers: 503
    assert f"{collector.url} failed: HTTP 503" in home.run("import", FILES / "lineage.yml", status=1)
    assert len(atlas.of("airflow_task")) == 2 and len(atlas.of("airflow_column_lineage")) == 1
    collector.answer = lambda event, headers: 200
    home.run("import", FILES / "lineage.yml")
    assert len(collector.events) == len(atlas.of("airflow_task")) == 2
    for sent in collector.events:
        assert sent["schemaURL"].endswith("/JobEvent")
        validate_event(sent)


def meaning(aspects):
    return {
        urn: ({up["dataset"] for up in aspect["upstreams"]}, dict(read_links(aspect["fineGrainedLineages"])))
        for urn, aspect in aspects.items()
    }


def test_datahub_reads_the_export_as_it_reads_the_import(home):
    home.run("import", FILES / "lineage.yml")
    home.load(node("c", node("b", r"\${a}", r"${_:+}\$HOME")))
    home.store.add([event([ORDERS], [TOTALS], [edge(ORDERS, "amount", TOTALS, "total", "DIRECT", "AGGREGATION")])])
    home.run("export", "--format", "datahub", "--output", home.path / "out.yml")
    original, exported = map(meaning, oracle([FILES / "lineage.yml", home.path / "out.yml"])["files"])
    link = Link(field(TOTALS.name, "total"), field(ORDERS.name, "amount"))
    assert exported == original | {
        urn("c"): ({urn("b")}, {}),
        urn("b"): ({urn("${a}"), urn("$HOME")}, {}),
        urn(TOTALS.name): ({urn(ORDERS.name)}, {link: Transform("AGGREGATION")}),
    }
    entities = [entry["entity"] for entry in yaml.safe_load((home.path / "out.yml").read_bytes())["lineage"]]
    assert yaml.safe_load((FILES / "lineage.yml").read_bytes())["lineage"][1]["entity"] in entities


def test_the_export_gives_a_tasks_table_its_imported_name_and_no_edge_twice(home):
    home.store.add([event([ORDERS], [TOTALS], [edge(ORDERS, "amount", TOTALS, "total")])])
    columns = [(ORDERS.name, "[version=2.0].[type=int].tax", "total")]
    home.load(node(TOTALS.name, node(ORDERS.name, env="DEV"), columns=columns, env="DEV"), node("far", "away"))
    [entry] = yaml.safe_load(home.run("export", "--format", "datahub", TOTALS.name))["lineage"]
    assert [entry["entity"]["env"], *(up["entity"]["env"] for up in entry["upstream"])] == ["DEV", "DEV"]
    assert len(dict(read_links(entry["fineGrainedLineages"]))) == 2


def test_namesakes_on_two_servers_stay_two_in_the_export(home):
    home.store.add([event([TOTALS], [SECOND])])
    [entry] = yaml.safe_load(home.run("export", "--format", "datahub"))["lineage"]
    assert [e["entity"]["platform_instance"] for e in (entry, *entry["upstream"])] == ["eu:5432", "db:5432"]


def test_an_empty_store_exports_a_file_that_imports(home):
    home.run("export", "--format", "datahub", "--output", home.path / "out.yml")
    assert "no change" in home.run("import", home.path / "out.yml")


names = st.sampled_from(["no", "1.0", "null", "~", "${HOME}", "$HOME", "a\\$"]) | st.text(
    "aB.,()/:#'\"*é😀", min_size=1
)
entities = st.builds(
    Entity,
    st.sampled_from(["postgres", "s3", "file", "bigquery"]),
    names,
    st.sampled_from(["PROD", "DEV"]),
    st.none() | names,
)


@settings(max_examples=40)
@given(st.dictionaries(entities, st.lists(st.tuples(entities, names, names), max_size=3), max_size=4))
def test_import_then_export_keeps_everything(tmp_path_factory, graph):
    nodes = {
        entity: Node(
            entity,
            frozenset(source for source, _, _ in sources),
            {Link(entity.field(to), source.field(name)): Transform(name, 0.5) for source, name, to in sources},
        )
        for entity, sources in graph.items()
    }
    with Store(f"sqlite:///{tmp_path_factory.mktemp('store')}/store.db") as store:
        store.add(planning.plan(nodes, True, store, Settings()).events)
        assert planning.plan(nodes, True, store, Settings()).events == []
        export.write(store, None, out := io.StringIO(), Settings())
    found = read_nodes(parse(out.getvalue().encode()), faults := [])
    assert (faults, found) == ([], nodes)
    assert {(e.name, e.instance) for e in found} == {(e.name, e.instance) for e in nodes}
