"""Which edges are current."""

import pytest

from airflow_lineage_provider.model import Gap, JobId, Lineage
from tests.support.events import SPARK, declared, foreign, moment, pairs, run_of, table, task

DBT = "https://github.com/OpenLineage/OpenLineage/tree/1.40.0/integration/dbt"
ROOT = run_of("d", "run_1")

CASES = {
    "a newer success replaces": ([*task("d.t", 1, "a > b"), *task("d.t", 2, "c > b")], "c>b"),
    "a newer success with no lineage clears": ([*task("d.t", 1, "a > b"), *task("d.t", 2)], ""),
    "a failure erases nothing": ([*task("d.t", 1, "a > b"), *task("d.t", 2, "c > e", state="FAIL")], "a>b"),
    "nor does a skip": ([*task("d.t", 1, "a > b"), *task("d.t", 2, state="ABORT")], "a>b"),
    "nor a run in progress": ([*task("d.t", 1, "a > b"), task("d.t", 2, "c > e")[0]], "a>b"),
    "other jobs are left alone": ([*task("d.t", 1, "a > b"), *task("d.u", 2, "c > b")], "a>b c>b"),
    "statements stay apart": (task("d.t", 1, "a > b", "c > e", "f >"), "a>b c>e f>"),
    "mapped siblings add up, apart": (
        [*task("d.t", 1, "a > b", run="r", index=0), *task("d.t", 2, "c > e", run="r", index=1)],
        "a>b c>e",
    ),
    "a sibling that only reads feeds no other's output": (
        [*task("d.t", 1, "a >", run="r", index=0), *task("d.t", 2, "c > e", run="r", index=1)],
        "a> c>e",
    ),
    "the next DAG run replaces all the siblings": (
        [
            *task("d.t", 1, "a > b", run="r", index=0),
            *task("d.t", 2, "c > e", run="r", index=1),
            *task("d.t", 3, "f > g", index=0),
        ],
        "f>g",
    ),
    "of overlapping DAG runs, the one that wrote last stands whole": (
        [
            *task("d.t", 1, "a > b", run="r", index=0),
            *task("d.t", 2, "f > g", run="s", index=0),
            *task("d.t", 3, "c > e", run="r", index=1),
        ],
        "a>b c>e",
    ),
    "a cleared sibling replaces only itself": (
        [
            *task("d.t", 1, "a > b", run="r", index=0),
            *task("d.t", 2, "c > e", run="r", index=1),
            *task("d.t", 3, "f > g", run="r", index=0, attempt=2),
        ],
        "f>g c>e",
    ),
    "a task's event stands for its hook queries": (
        [
            *task("d.t", 1, "a > tmp", run="r", query="query.1"),
            *task("d.t", 2, "tmp > b", run="r", query="query.2"),
            *task("d.t", 3, "a > b", run="r"),
        ],
        "a>b",
    ),
    "manual queries add to it": (
        [*task("d.t", 1, "c > e", run="r", query="manual_query.1"), *task("d.t", 2, "a > b", run="r")],
        "a>b c>e",
    ),
    "a failed query does not": (
        [*task("d.t", 1, "c > e", run="r", query="manual_query.1", state="FAIL"), *task("d.t", 2, "a > b", run="r")],
        "a>b",
    ),
    "a newer run may have fewer queries": (
        [
            *task("d.t", 1, "a1 > b", run="r", query="manual_query.1"),
            *task("d.t", 2, "a2 > b", run="r", query="manual_query.2"),
            *task("d.t", 3, run="r"),
            *task("d.t", 4, "a1 > b", run="s", query="manual_query.1"),
            *task("d.t", 5, run="s"),
        ],
        "a1>b",
    ),
    "a query wrote even if its task then failed": (
        [
            *task("d.t", 1, "a > b"),
            *task("d.t", 2, "c > e", run="r", query="query.1"),
            *task("d.t", 3, "c > e", "f > g", run="r", state="FAIL"),
        ],
        "a>b c>e",
    ),
    "until a retry succeeds": (
        [
            *task("d.t", 2, "c > e", run="r", query="manual_query.1"),
            *task("d.t", 3, run="r", state="FAIL"),
            *task("d.t", 4, "a > b", run="r", attempt=2),
        ],
        "a>b",
    ),
    "our COMPLETE overrules our START": ([task("d.t", 1, "a > old")[0], task("d.t", 1, "a > b")[1]], "a>b"),
    "unless it names nothing": ([task("d.t", 1, "a > b")[0], task("d.t", 1)[1]], "a>b"),
    "other producers' events add up to a run": (
        [foreign("j", 1, "a >", state="START", run=1), foreign("j", 2, "> b", run=1)],
        "a>b",
    ),
    "their runs replace each other": ([foreign("j", 1, "a > b"), foreign("j", 2, "c > b")], "c>b"),
    "but not under one root": (
        [foreign("j", 1, "a > b", parent=ROOT), foreign("j", 2, "c > e", parent=ROOT)],
        "a>b c>e",
    ),
    "a late START reopens nothing": ([foreign("j", 1, "a > b", run=1), foreign("j", 2, state="START", run=1)], "a>b"),
    "one source never erases another's": (
        [*task("d.t", 1, "a > b"), foreign("d.t", 2, "c > b"), foreign("d.t", 3, producer=DBT), declared("d.t", 4)],
        "a>b c>b",
    ),
    "an upgraded producer is the same source": (
        [foreign("j", 1, "a > b"), foreign("j", 2, "c > b", producer=SPARK.replace("1.40.0", "1.41.0-SNAPSHOT"))],
        "c>b",
    ),
    "a newer job event replaces": ([declared("j", 1, "a > b"), declared("j", 2, "c > b")], "c>b"),
    "an empty one clears": ([declared("j", 1, "a > b"), declared("j", 2)], ""),
}


@pytest.mark.parametrize(("events", "expected"), CASES.values(), ids=CASES)
def test_current_edges(emptied, events, expected):
    for arrival in (events, events[::-1]):
        store = emptied()
        for event in arrival:
            store.add([event])
        assert pairs(store.around(None)) == set(expected.split())


def test_the_graph_as_it_was(store):
    store.add([*task("d.t", 1, "a > b"), *task("d.t", 5, "c > b"), *task("d.u", 7, "b > e")])
    assert [pairs(store.at(moment(minute)).around(None)) for minute in (0, 1, 4.9, 5, 7)] == [
        set(),
        {"a>b"},
        {"a>b"},
        {"c>b"},
        {"c>b", "b>e"},
    ]
    past = store.at(moment(4.9))
    assert past.dataset(table("b")).last_written == moment(1)
    assert [(run.state, run.ended) for run in past.runs()] == [("START", None), ("COMPLETE", moment(1))]
    assert table("e") not in past.dataset_ids()
    assert len(list(past.events())) == 3


def test_queries_appear_as_their_task(store):
    store.add(task("d.t", 1, "a > b", run="r", query="load_orders", sql={"query": "INSERT 1"}))
    store.add(task("d.t", 2, "c > e", run="r", query="query.1", sql={"query": "INSERT 2"}))
    store.add(task("d.t", 3, "c > e", run="r", sql={"query": "INSERT 2"}, ownership={"owners": [{"name": "ana"}]}))
    [job] = store.trace(table("b"), "upstream").jobs.values()
    assert (job.id.name, job.kind, job.dag_id, job.task_id, job.owners) == ("d.t", "TASK", "d", "t", ("ana",))
    assert store.job(job.id).sql == ("INSERT 2", "INSERT 1")
    assert [run.job.name for run in store.runs()] == ["d.t"]
    assert [run.job.name for run in store.runs(queries=True)] == ["d.t", "d.t.query.1", "d.t.load_orders"]
    assert [run.job.name for run in store.runs(dataset=table("b"))] == ["d.t.load_orders"]


def test_gaps_last_as_long_as_the_run_that_has_them(store):
    gap = Gap("cannot parse", table("b"), "x", 2)
    store.add([*task("d.t", 1, "a > b", lineage=Lineage(gaps=(gap,))), *task("d.u", 1, "a > c")])
    assert [(job.id, job.gaps) for job in store.jobs_with_gaps()] == [(JobId("default", "d.t"), (gap,))]
    assert [found.gap for found in store.dataset(table("b")).gaps] == [gap]
    assert store.dataset(table("a")).gaps == ()
    store.add(task("d.t", 2, "a > b"))
    assert store.jobs_with_gaps() == []


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("first", "second", "texts", "expected"),
    [
        ("COMPLETE", "COMPLETE", ["c > b"], {"c>b", "k>l"}),
        ("COMPLETE", "COMPLETE", [], {"k>l"}),
        ("FAIL", "COMPLETE", ["c > b"], {"c>b", "k>l"}),
        ("COMPLETE", "FAIL", ["c > b"], {"a>b", "i>j", "k>l", "m>n"}),
    ],
)
def test_a_run_whose_id_recurs_is_a_run_of_its_own(store, order, first, second, texts, expected):
    earlier = task("d.t", 2, "a > b", run="r", state=first)
    earlier[1]["run"]["facets"]["errorMessage"] = {"message": "the first time"}
    earlier += task("d.t", 1.7, "i > j", run="r", query="manual_query.1")
    earlier += task("d.t", 1.8, "m > n", run="r", query="manual_query.2")
    later = task("d.t", 9, *texts, run="r", state=second) + task("d.t", 8.9, "k > l", run="r", query="manual_query.1")
    for event in (earlier + later)[::order]:
        store.add([event])
    run, before = store.runs()
    assert (before.state, before.ended, before.error) == (first, moment(2), "the first time")
    assert ("a>b" in pairs(store.at(moment(5)).around(None))) == (first == "COMPLETE")
    assert (run.state, run.started, run.ended, run.error) == (second, moment(8.5), moment(9), None)
    assert pairs(store.around(None)) == expected
