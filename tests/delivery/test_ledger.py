import contextlib
import tempfile
from pathlib import Path

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_lineage_provider.delivery import ledger
from airflow_lineage_provider.delivery.queue import Queue
from airflow_lineage_provider.events import write_events
from tests.support.events import moment, statements, table
from tests.support.host import new_run, seen


@pytest.fixture(scope="module")
def queue():
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Queue(Path(folder, "queue.db"))) as queue:
        yield queue


def admitted(queue, *observations):
    return [out for observation in observations for out in ledger.admit(queue, observation)]


steps = st.tuples(
    st.sampled_from(["START", "RUNNING", "COMPLETE", "FAIL"]),
    st.sampled_from(["all", "own", "borrowed"]),
    st.sampled_from([{}, {"from_outside": True}, {"started": moment(0)}]),
)


@given(st.lists(steps, max_size=8))
def test_each_audience_sees_one_start_and_the_first_close_and_nothing_after(queue, steps):
    run = new_run()
    sent = [seen(run, state, audience=who, **(extra if state[0] in "CF" else {})) for state, who, extra in steps]
    sent = [attrs.evolve(each, time=moment(0)) if each.state == "START" else each for each in sent]
    out = admitted(queue, *sent)
    for audience in ("own", "borrowed"):
        states = [e["eventType"] for o in out if o.audience in ("all", audience) for e in write_events(o)]
        closes = [o.state for o in sent if o.closes and o.audience in ("all", audience)]
        assert states.count("START") <= 1
        assert [state for state in states if state in ("COMPLETE", "FAIL")] == closes[:1]
        assert not closes or states[-1] == closes[0]


def test_a_run_that_starts_after_the_close_is_another_under_the_same_id(queue):
    run = new_run()

    def at(minute, state, **fields):
        return attrs.evolve(seen(run, state, **fields), time=moment(minute))

    first, second = [at(0, "START"), at(1, "FAIL")], [at(2, "START"), at(3, "COMPLETE")]
    third = [at(5, "COMPLETE", started=moment(4))]
    assert admitted(queue, *first, *first, *second, *first, *third, *third, *second) == first + second + third


def test_a_close_from_outside_carries_all_that_the_run_had_said(queue):
    run, parent = new_run(), new_run("dag")
    *_, close = admitted(
        queue,
        seen(run, "START", parent=parent, lineage=statements("a > b"), job_facets={"sql": {"query": "q"}}),
        seen(run, "RUNNING", lineage=statements("c > d")),
        seen(run, "FAIL", from_outside=True, run_facets={"errorMessage": {"message": "killed"}}),
    )
    assert (close.state, close.parent, close.lineage.outputs) == ("FAIL", parent, {table("b"), table("d")})
    assert (close.job_facets, close.run_facets) == ({"sql": {"query": "q"}}, {"errorMessage": {"message": "killed"}})


def test_a_runs_own_close_replaces_what_its_start_said(queue):
    run = new_run()
    _, close = admitted(
        queue, seen(run, "START", lineage=statements("a > b")), seen(run, "COMPLETE", lineage=statements("a > c"))
    )
    assert close.lineage.outputs == {table("c")}


def test_a_conditional_close_counts_only_for_an_open_run(queue):
    run = new_run()
    maybe = seen(run, "ABORT", from_outside=True, only_if_open=True)
    assert [out.state for out in admitted(queue, maybe, seen(run, "START"), maybe, maybe)] == ["START", "ABORT"]


def test_pruning_keeps_open_runs_and_the_newest_closed_ones(queue, monkeypatch):
    monkeypatch.setattr(ledger, "_CLOSED_RUNS", 1)
    opened, old, middle, new = (seen(new_run(), state) for state in ("START", "FAIL", "FAIL", "FAIL"))
    admitted(queue, opened, old, middle, new)
    ledger.prune(queue)
    assert admitted(queue, opened, old, new) == [old]
