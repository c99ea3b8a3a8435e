"""Traces, names, schemas, details and access."""

import pytest

from airflow_lineage_provider.model import (
    Change,
    Column,
    DatasetId,
    Field,
    Gap,
    JobId,
    Lineage,
    Schema,
    Symlink,
)
from airflow_lineage_provider.store import Node, UnknownName
from tests.support.events import (
    NAMESPACE,
    SPARK,
    column,
    column_pairs,
    declared,
    foreign,
    moment,
    pairs,
    run_of,
    short,
    table,
    task,
)


def add_tasks(store, *scripts):
    store.add(event for n, script in enumerate(scripts) for event in task(f"d.t{n}", 1, *script.split(";")))


def nodes(graph):
    return {short(dataset): node for dataset, node in graph.datasets.items()}


def test_depth_counts_what_it_hides(store):
    add_tasks(store, "z > a", "a > b", "b > c e", "b >", "c > f")
    assert nodes(store.trace(table("a"), "downstream", depth=1)) == {"a": Node(0), "b": Node(1, 0, 3)}
    assert nodes(store.trace(table("a"), "both", depth=0)) == {"a": Node(0, 1, 1)}
    assert pairs(store.trace(table("c"), "both")) == {"z>a", "a>b", "b>c", "c>f"}


@pytest.mark.parametrize(
    "scripts", [[f"hub.x > t{n}.x" for n in range(30)], [";".join(f"hub.x > t{n}.x" for n in range(30))]]
)
@pytest.mark.parametrize("start", [table("hub"), column("hub.x")])
def test_a_hub_is_capped(store, scripts, start):
    add_tasks(store, *scripts)
    graph = store.trace(start, "downstream", limit=4)
    assert (len(graph.datasets), len(pairs(graph)), graph.datasets[table("hub")].hidden_downstream) == (5, 4, 26)


def test_a_column_follows_only_its_own_edges_and_the_rows(store):
    add_tasks(store, "a.x > b.x; a.y > b.y; a.f > b.*", "b.x > c.x; b.y > c.y", "c.x > a.x")
    assert column_pairs(store.trace(column("c.y"), "upstream")) == {"b.y>c.y", "a.y>b.y", "a.f>b.*"}
    assert column_pairs(store.trace(column("a.y"), "downstream")) == {"a.y>b.y", "b.y>c.y"}
    assert column_pairs(store.trace(column("a.f"), "downstream", depth=2)) == {"a.f>b.*", "b.x>c.x", "b.y>c.y"}
    assert column_pairs(store.trace(column("a.x"), "downstream")) == {"a.x>b.x", "b.x>c.x", "c.x>a.x"}


def test_a_column_trace_says_where_columns_are_not_known(store):
    add_tasks(store, "a.x > b.x", "b > c", "c.x > e.x", "b.y > f.y", "b >")
    graph = store.trace(column("a.x"), "downstream")
    assert pairs(graph) == {"a>b", "b>c", "b>", "c>e"}
    assert {job.name for job in graph.untraced} == {"d.t1", "d.t4"}
    assert set(map(short, graph.columns)) == {"a.x", "b.x"}


@pytest.mark.parametrize(
    ("gap", "start", "direction", "doubtful"),
    [
        (Gap("SELECT *", table("b")), "a.y", "downstream", True),
        (Gap("Not SQL"), "a.y", "downstream", True),
        (Gap("SELECT *", table("b")), "a.x", "downstream", False),
        (Gap("Another statement", table("d")), "a.y", "downstream", False),
        (Gap("SELECT *", table("b")), "b.y", "upstream", True),
        (Gap("SELECT *", table("b")), "b.x", "upstream", False),
        (Gap("Ambiguous", table("b"), "y"), "b.y", "upstream", True),
        (Gap("Ambiguous", table("b"), "z"), "b.y", "upstream", False),
    ],
)
def test_a_gap_may_hide_an_edge_beside_those_that_are_known(store, gap, start, direction, doubtful):
    store.add(task("d.t", 1, "a.x > b.x", "c > d", lineage=Lineage(gaps=(gap,))))
    assert bool(store.trace(column(start), direction).untraced) == doubtful


def test_searches_find_only_the_current_columns_and_tasks_that_one_may_see(store):
    store.add(task("etl.load", 1, "raw.old_amount > clean.old_amount"))
    store.add(task("etl.load", 2, "raw.Amount > clean.net_amount", "raw.id > clean.*"))
    store.add(task("pay.load_bonus", 3, "clean.amount_due > bonus.amount"))

    def columns(view, text):
        return list(map(short, view.search_columns(text, 9)))

    assert columns(store, "AMOUNT") == ["bonus.amount", "raw.Amount", "clean.amount_due", "clean.net_amount"]
    assert columns(store, "public.raw.am") == columns(store, "raw amount") == ["raw.Amount"]
    assert columns(store.only(["etl"]), "clean amount") == ["clean.net_amount"]
    assert columns(store, "") == columns(store, "*") == columns(store, "%") == []
    assert [job.id.name for job in store.search_jobs("LOAD", 9)] == ["etl.load", "pay.load_bonus"]
    assert list(store.only(["etl"]).search_jobs("load", 9).values()) == [table("clean")]


def test_symlinks_are_crossed_but_not_to_a_sibling_file(store):
    glue, folder = DatasetId("arn:aws:glue:eu-west-1:1", "table/db/t"), DatasetId("s3://lake", "t")
    one, two = DatasetId("s3://lake", "t/1.csv"), DatasetId("s3://lake", "t/2.csv")

    def work(name, source, target, link):
        lineage = Lineage(inputs=frozenset([source]), outputs=frozenset([target]), symlinks=frozenset([link]))
        return task(f"d.{name}", 1, lineage=lineage)

    store.add(work("write", table("a"), one, Symlink(one, glue)))
    store.add(work("sibling", two, table("b"), Symlink(two, glue)))
    store.add(work("query", glue, table("c"), Symlink(glue, folder, "LOCATION")))
    store.add(task("d.scan", 1, lineage=Lineage(inputs=frozenset([folder]), outputs=frozenset([table("e")]))))
    down = store.trace(table("a"), "downstream")
    assert {d: node.depth for d, node in down.datasets.items()} == {
        table("a"): 0,
        one: 1,
        glue: 1,
        folder: 1,
        table("c"): 2,
        table("e"): 2,
    }
    assert table("a") in store.trace(table("c"), "upstream").datasets
    assert table("a") not in store.trace(table("b"), "upstream").datasets
    assert store.dataset(one).aliases == (glue, folder)


def test_a_dag_holds_the_jobs_that_it_launched(store):
    app = foreign("app", 2, parent=run_of("d.t", "run_1", -1, 1))
    store.add([foreign("stage", 2, "b > c", parent=run_of("app", 2))])
    store.add([foreign("model", 2, "c > e", parent=run_of("unseen"), root=run_of("d.t", "run_1", -1, 1)), app])
    store.add([*task("d.t", 1, "a > b"), *task("other.t", 1, "e > f")])
    graph = store.dag("d")
    assert pairs(graph) == {"a>b", "b>c", "c>e"}
    assert {(job.dag_id, job.task_id) for job in graph.jobs.values()} == {("d", "t")}
    assert graph.datasets[table("e")].hidden_downstream == 1
    assert len(list(store.events(dag_id="d", dag_run_id="run_1"))) == 5


def test_a_run_that_is_its_own_ancestor(store):
    store.add([foreign("one", 1, "a > b", parent=run_of("two", 1)), foreign("two", 1, parent=run_of("one", 1))])
    assert pairs(store.around(None)) == {"a>b"}


def test_a_restricted_view_shows_nothing_of_other_dags(store):
    described = Lineage(schemas={table("b"): Schema((Field("x"), Field("salary")))})
    store.add([*task("open.t", 1, "a.x > b.x"), declared("import", 1, "a > imported")])
    store.add(task("secret.t", 2, "b.salary > hidden.x", "hidden > b", lineage=described, sql={"query": "SELECT 1"}))
    store.add([foreign("spark", 3, "b > launched", parent=run_of("secret.t", "run_2", -1, 1))])
    view = store.only(["open"])
    answers = [
        view.search(),
        view.dataset_ids(),
        view.dataset(table("b")),
        list(view.datasets()),
        view.trace(table("b"), "both", columns=True),
        view.trace(column("b.x"), "both"),
        view.around(None),
        view.dag("secret"),
        view.dag_ids(),
        view.runs(queries=True),
        list(view.jobs()),
        list(view.events()),
        list(view.outputs()),
        view.only(["open", "secret"]).runs(),
    ]
    assert not [word for word in ("secret", "public.hidden", "salary", "launched", "import") if word in repr(answers)]
    assert view.trace(table("b"), "both").datasets[table("b")] == Node(0)
    assert view.dataset(table("b")).last_written == moment(1)
    for ask in (
        lambda: view.resolve("hidden"),
        lambda: view.resolve_job("secret"),
        lambda: view.dataset(table("hidden")),
    ):
        with pytest.raises(UnknownName) as caught:
            ask()
        assert not caught.value.candidates
    with pytest.raises(UnknownName):
        view.job(JobId("default", "secret.t"))
    assert pairs(store.only([None]).around(None)) == {"a>imported"}
    assert "b>launched" in pairs(store.only(["secret"]).around(None))
    assert store.only([]).search() == []


class TestNames:
    ORDERS, MART = DatasetId(NAMESPACE, "shop.raw.orders"), DatasetId(NAMESPACE, "shop.mart.orders")
    UPPER, FILE = DatasetId("snowflake://acme", "DB.S.TOTALS"), DatasetId("file", "/tmp/100%_é.csv")
    KEY, LONG = DatasetId("s3://lake", "in/day.csv"), DatasetId("file", "/" + "long" * 5000)

    @pytest.fixture(autouse=True)
    def filled(self, store):
        found = [self.ORDERS, self.MART, self.UPPER, self.FILE, self.KEY, self.LONG]
        store.add(task("d.t", 1, lineage=Lineage(inputs=frozenset(found))))

    def test_any_unique_ending_will_do(self, store):
        expected = {
            "raw.orders": self.ORDERS,
            "totals": self.UPPER,
            "100%_É.csv": self.FILE,
            "s3://lake/in/day.csv": self.KEY,
            "s3a://lake/in/day.csv": self.KEY,
            "postgres://db:5432/shop.mart.orders": self.MART,
            "postgresql://db/shop/mart/orders": self.MART,
            self.LONG.name: self.LONG,
        }
        assert {name: store.resolve(name) for name in expected} == expected

    def test_others_list_candidates(self, store):
        expected = {
            "orders": (True, (self.MART, self.ORDERS)),
            "otals": (False, (self.UPPER,)),
            "totlas": (False, (self.UPPER,)),
            "zzz\0\udc80": (False, ()),
        }
        for name, (ambiguous, candidates) in expected.items():
            with pytest.raises(UnknownName) as caught:
                store.resolve(name)
            assert (caught.value.ambiguous, caught.value.candidates) == (ambiguous, candidates)

    def test_the_nearest_of_many_comes_first(self, store):
        add_tasks(store, " ".join(f"area{a}.x" for a in range(300)) + " >")
        with pytest.raises(UnknownName) as caught:
            store.resolve("aera217")
        assert caught.value.candidates[0] == table("area217")

    def test_search(self, store):
        assert [found.id for found in store.search("MART ord")] == [self.MART]
        assert [found.id for found in store.search("%")] == [found.id for found in store.search("_")] == [self.FILE]
        assert len(store.search("", limit=3)) == 3


def change(minute, kind=None, columns=None, previous=None, state="COMPLETE"):
    schemas = {table("t"): Schema(tuple(map(Field, columns)))} if columns else {}
    target = table("renamed" if previous else "t")
    changes = {target: Change(kind, previous and table(previous))} if kind else {}
    lineage = Lineage(outputs=frozenset([target]), schemas=schemas, changes=changes)
    return task(f"d.t{minute}", minute, lineage=lineage, state=state)


@pytest.mark.parametrize(
    ("later", "columns", "dropped"),
    [
        (change(2), "xy", False),
        (change(2, "TRUNCATE"), "xy", False),
        (change(2, "OVERWRITE"), "xy", False),
        (change(2, "DROP", state="FAIL"), "xy", False),
        (change(2, "ALTER", "xyz"), "xyz", False),
        (change(2, "ALTER"), None, False),
        (change(2, "CREATE"), None, False),
        (change(2, "DROP"), None, True),
        (change(2, "DROP", "xy"), None, True),
        (change(2, "RENAME", previous="t"), None, True),
        (change(2, "DROP") + change(3), None, False),
        (change(2, "DROP") + change(3, "CREATE", "z"), "z", False),
    ],
)
def test_a_learned_schema_lasts_until_the_table_changes(store, later, columns, dropped):
    store.add(later + change(1, "CREATE", "xy"))
    assert store.schema(table("t")) == (columns and Schema(tuple(map(Field, columns)), learned=True))
    assert store.dataset(table("t")).dropped == dropped


def test_columns_that_only_edges_name_are_no_schema(store):
    add_tasks(store, "a.x > b.y")
    assert store.schema(table("b")) is None
    detail = store.dataset(table("b"))
    assert (detail.columns, detail.all_columns) == ((Field("y"),), False)
    assert store.resolve_column(table("b"), "Y") == Column(table("b"), "y")


def test_only_a_successful_run_counts_as_a_write(store):
    store.add([*task("d.t", 1, "a > b"), *task("d.t", 2, "a > b c", state="FAIL"), declared("import", 3, "a > b c")])
    assert {short(found.id): found.last_written for found in store.search()} == {"a": None, "b": moment(1), "c": None}
    assert [run.state for run in store.runs(dataset=table("c"))] == ["FAIL"]


def test_a_job_that_has_never_succeeded_still_has_its_sql(store):
    events = task("d.t", 1, "a > b", state="FAIL", attempt=2, index=3, sql={"query": "SELEC"})
    events[1]["run"]["facets"]["errorMessage"] = {"message": "syntax error"}
    store.add(events)
    detail = store.job(store.resolve_job("t"))
    [run] = detail.runs
    assert (detail.sql, detail.lineage) == (("SELEC",), Lineage())
    assert (run.error, run.try_number, run.map_index, run.started) == ("syntax error", 2, 3, moment(0.5))


def test_lineage_by_output(store):
    store.add([*task("d.t", 1, "a.x > b.x", "c.x > e.x"), declared("j", 2, "f > b")])
    found = {short(output.dataset): output for output in store.outputs()}
    assert {name: set(map(short, output.lineage.inputs)) for name, output in found.items()} == {
        "b": {"a", "f"},
        "e": {"c"},
    }
    assert [edge.source for edge in found["b"].lineage.edges] == [column("a.x")]
    assert store.declarations("default") == {JobId("default", "j"): declared("j", 2, "f > b")}


def test_dataset_events(store):
    def told(name, **facets):
        dataset = {"namespace": NAMESPACE, "name": table(name).name, "facets": facets}
        return {"eventTime": moment(1).isoformat(), "producer": SPARK, "dataset": dataset}

    source = {"type": "DATASET", "namespace": NAMESPACE, "name": table("a").name}
    store.add([told("a", schema={"fields": [{"name": "x"}]}), told("view", lineage={"inputs": [source]})])
    assert store.schema(table("a")).fields == (Field("x"),)
    assert (store.dataset(table("a")).writers, store.runs()) == ((), [])
    assert pairs(store.trace(table("view"), "upstream")) == {"a>view"}


def test_a_source_that_only_a_column_names(store):
    event = foreign("j", 1, "a.x > b.x", "> c")
    event["inputs"], event["job"]["facets"] = [], {}
    store.add([event])
    assert pairs(store.around(None)) == {"a>b", ">c"}
