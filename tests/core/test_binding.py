"""Values that a task's code passes from one query to another."""

from datetime import UTC, datetime

import attrs
import pytest

from airflow_lineage_provider.events import write_events
from airflow_lineage_provider.events.analysis import analysed
from airflow_lineage_provider.model import OPERATOR_SESSION, Column, DatasetId, JobId, Lineage, Observation, Query, Run
from airflow_lineage_provider.settings import Settings
from airflow_lineage_provider.store import Store

SPACE = "mysql://db:3306"
FETCH, COPY = "SELECT id, discount FROM orders", "INSERT INTO t (id, d) SELECT id, amount FROM orders"
STAMPED = "INSERT INTO t (id, d) SELECT id, %s FROM customers"
ORDERS, T = DatasetId(SPACE, "orders"), DatasetId(SPACE, "t")


def run_of(*texts, session="hook", **fields):
    queries = tuple(Query(text, SPACE, session=session) for text in texts)
    run = Run(JobId("default", "d.t"), "00000000-0000-4000-8000-000000000001")
    seen = Observation(run=run, state="COMPLETE", time=datetime.now(UTC), queries=queries)
    return analysed(attrs.evolve(seen, lineage=Lineage(**fields)), Settings())


@pytest.mark.parametrize(
    ("texts", "doubted"),
    [
        ([FETCH, STAMPED], ["d"]),
        ([FETCH, COPY, "INSERT INTO t (id, d) VALUES (%s, %s)"], ["d", "id"]),
        ([FETCH, COPY, "INSERT INTO t VALUES (%s, %s)"], [None, "d", "id"]),
        ([FETCH, COPY, "UPDATE t SET d = %s WHERE id = %s"], ["d"]),
        (
            [
                FETCH,
                "CREATE TEMPORARY TABLE s (v int)",
                "INSERT INTO s VALUES (%s)",
                "INSERT INTO t (id, d) SELECT o.id, s.v FROM orders o, s",
            ],
            ["d"],
        ),
    ],
)
def test_a_bound_column_may_come_from_whatever_was_fetched(texts, doubted, tmp_path):
    seen = run_of(*texts)
    assert [(gap.dataset, gap.column) for gap in seen.lineage.gaps] == [(T, name) for name in doubted]
    with Store(f"sqlite:///{tmp_path}/store.db") as store:
        store.add(write_events(seen))
        up, down = store.trace(Column(T, "d"), "upstream"), store.trace(Column(ORDERS, "discount"), "downstream")
    for graph in (up, down):
        assert any(ORDERS in flow.inputs and T in flow.outputs for flow in graph.untraced[seen.run.job])


def test_or_from_a_file():
    seen = run_of(STAMPED, inputs=frozenset([DatasetId("file", "/rates.csv")]))
    assert [gap.column for gap in seen.lineage.gaps] == ["d"]


@pytest.mark.parametrize(
    ("texts", "session"),
    [
        ([STAMPED], "hook"),
        ([STAMPED, "SELECT count(*) FROM t"], "hook"),
        ([FETCH, "INSERT INTO t (id) SELECT id FROM customers WHERE day > %s"], "hook"),
        ([FETCH, STAMPED], OPERATOR_SESSION),
    ],
)
def test_but_not_if_the_code_had_no_other_rows_or_binds_only_a_condition(texts, session):
    lineage = run_of(*texts, session=session).lineage
    assert (lineage.sources[T], lineage.gaps) == ({DatasetId(SPACE, "customers")}, ())
