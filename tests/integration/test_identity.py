from datetime import UTC, datetime, timedelta, timezone
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openlineage.client.uuid import generate_static_uuid

from airflow_lineage_provider.integration import identity

pytestmark = pytest.mark.airflow

NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)


def dag_run(**fields):
    return SimpleNamespace(**{"dag_id": "d", "run_id": "r", "clear_number": 0, "logical_date": NOON, **fields})


def task_run(run, looped=False, **fields):
    ti = SimpleNamespace(**{"dag_id": run.dag_id, "task_id": "t", "try_number": 1, "map_index": -1, **fields})
    return identity.task_run_of(run, ti, looped=looped).id


@given(st.datetimes(datetime(1971, 1, 1), timezones=st.just(timezone(timedelta(hours=2)))), st.integers(0, 99))
def test_ids_follow_the_official_formula(date, number):
    run = dag_run(logical_date=date, clear_number=number)
    assert identity.dag_run_of(run).id == str(generate_static_uuid(date, f"default.d.{number}".encode()))
    assert task_run(run, map_index=number) == str(generate_static_uuid(date, f"default.d.t.1.{number}".encode()))


def test_look_alike_runs_have_their_own_ids():
    undated = [dag_run(logical_date=None, run_after=NOON, run_id=run_id) for run_id in "ab"]
    ids = [task_run(run) for run in (dag_run(), dag_run(dag_id="other"), *undated)]
    ids += [task_run(dag_run(), try_number=2), *(task_run(dag_run(), looped=True, id=n) for n in "ab")]
    ids += [identity.dag_run_of(run).id for run in (dag_run(), dag_run(clear_number=1), *undated)]
    assert len(set(ids)) == len(ids)


@pytest.mark.parametrize(
    "given_as", ["text", {"parentRunId": "1", "parentJobNamespace": "a", "parentJobName": "b"}, {}]
)
def test_a_malformed_parent_is_ignored(given_as):
    assert identity.ancestors(dag_run(conf={"openlineage": given_as})) == (None, None)
