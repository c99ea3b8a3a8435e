"""What the scheduler and the API server see: DAG runs, and task runs that ended without their own process."""

import sys
from datetime import datetime, timedelta
from typing import Any

import attrs
from airflow import settings as airflow_settings
from airflow.models import xcom
from airflow.models.dagbag import DBDagBag
from airflow.models.taskinstance import TaskInstance
from sqlalchemy import and_, or_, select
from sqlalchemy.orm import object_session

from airflow_lineage_provider.integration import handoff, identity, switches, xcoms
from airflow_lineage_provider.integration.safety import guarded
from airflow_lineage_provider.integration.subjects import dag_subject, task_subject

_JUST_NOW = timedelta(seconds=10)
_XCOM: Any = getattr(xcom, "XComModelV2", xcom.XComModel)  # from Airflow 3.4, a value belongs to one try


def is_scheduler() -> bool:
    """The component that listeners are given does not yet know what kind it is."""
    return "scheduler" in sys.argv[1:2]


def dag_run_started(dag_run: Any) -> None:
    if not switches.is_disabled(dag := _dag(dag_run)):
        handoff.send(dag_subject(dag_run, dag).observed("START", dag_run.start_date))


def dag_run_ended(dag_run: Any, state: str, message: str) -> None:
    if switches.is_disabled(dag := _dag(dag_run)):
        return
    with guarded("collect the records that tasks could not deliver"):
        handoff.collect_parked(dag_run)
    with guarded("close the DAG run's tasks"):
        for ti in _left_open(dag_run):
            _close(
                ti, dag, ti.state, "The task ended without a word from its process" if ti.state == "failed" else None
            )
    subject = dag_subject(dag_run, dag)
    # Clearing a task gives its DAG run a new id even while that runs, with no word to listeners.
    for earlier in range(dag_run.clear_number or 0):
        handoff.send(attrs.evolve(subject, run=identity.dag_run_of(dag_run, earlier)).superseded())
    error = message if state == "failed" else None
    handoff.send(subject.ended(state, dag_run.end_date, started=_unreported_start(dag_run), error=error))


def _unreported_start(dag_run: Any) -> datetime | None:
    """When the run started, if listeners may not have been told: under `dags test`, or after a clear."""
    if getattr(dag_run.triggered_by, "value", None) == "test":  # Airflow 3.2 gives the logical date as its start
        starts: list[datetime | None] = [ti.start_date for ti in dag_run.get_task_instances(session=_session(dag_run))]
        return min(filter(None, starts), default=None) or identity.plain_time(dag_run.end_date)
    return dag_run.start_date if dag_run.clear_number and is_scheduler() else None


def task_ended(ti: Any, state: str, error: BaseException | str | None, *, marked: bool) -> None:
    """The scheduler found the task dead, or someone ``marked`` it. A marked one may not have been running."""
    if marked and ti.pid is None:
        return
    if (ti.id, xcoms.CLOSED) not in _marks(ti, TaskInstance.id == ti.id):
        ended_before = marked and identity.now() - (ti.end_date or identity.now()) > _JUST_NOW
        _close(ti, getattr(getattr(ti, "task", None), "dag", None) or _dag(ti.dag_run), state, error, ended_before)


def _close(ti: Any, dag: Any, state: str, error: BaseException | str | None, only_if_open: bool = False) -> None:
    task = dag.task_dict.get(ti.task_id) if dag else None
    if switches.is_disabled(dag, task):
        return
    subject = task_subject(ti.dag_run, ti, task, looped=_is_looped(ti))
    time = None if only_if_open else ti.end_date
    handoff.send(subject.ended(state, time, error=error, from_outside=True, only_if_open=only_if_open))
    if not is_scheduler():  # whose transaction a failed write would cost
        _mark_closed(ti, subject.run.id)


def _dag(dag_run: Any) -> Any:
    return getattr(dag_run, "dag", None) or DBDagBag().get_dag_for_run(dag_run, session=_session(dag_run))


def _session(row: Any) -> Any:
    """Under ``dags test``, rows belong to none."""
    return object_session(row) or airflow_settings.Session()  # type: ignore[misc]


def _left_open(dag_run: Any) -> list[Any]:
    """Tasks that started, have ended and did not say that they closed. A plain success always closes itself."""
    in_run = and_(TaskInstance.dag_id == dag_run.dag_id, TaskInstance.run_id == dag_run.run_id)
    marks = _marks(dag_run, in_run)
    paused = {ti_id for ti_id, key in marks if key == xcoms.PAUSED and (ti_id, xcoms.CLOSED) not in marks}
    ended = or_(
        TaskInstance.state.in_(["failed", "skipped", "upstream_failed", "removed"]),
        and_(TaskInstance.state == "success", TaskInstance.id.in_(paused)),
    )
    found = _session(dag_run).scalars(select(TaskInstance).where(in_run, TaskInstance.pid.is_not(None), ended))
    return [ti for ti in found.unique() if (ti.id, xcoms.CLOSED) not in marks]


def _marks(row: Any, condition: Any) -> set[tuple[Any, str]]:
    """Only keys are read: with a custom XCom backend, values are elsewhere."""
    if _XCOM is xcom.XComModel:
        columns = ("dag_id", "run_id", "task_id", "map_index")
        owner = and_(*(getattr(_XCOM, column) == getattr(TaskInstance, column) for column in columns))
    else:
        owner = _XCOM.task_instance_id == TaskInstance.id
    query = select(TaskInstance.id, _XCOM.key).join(_XCOM, owner)
    return set(map(tuple, _session(row).execute(query.where(condition, _XCOM.key.in_([xcoms.CLOSED, xcoms.PAUSED])))))


def _mark_closed(ti: Any, run_id: str) -> None:
    if _XCOM is xcom.XComModel:
        where = {"dag_id": ti.dag_id, "task_id": ti.task_id, "run_id": ti.run_id, "map_index": ti.map_index}
        xcom.XComModel.set(xcoms.CLOSED, run_id, **where, session=_session(ti))
    else:
        xcom.XComModel.set_for_attempt(task_instance_id=ti.id, key=xcoms.CLOSED, value=run_id, session=_session(ti))


def _is_looped(ti: Any) -> bool:
    """A mapped task has a region of its own; any other region around a task is a loop's."""
    if not getattr(getattr(ti, "region_id", None), "int", 0):
        return False
    from airflow.models.dynamic_region import DynamicRegion  # Airflow 3.4 and later

    region = _session(ti).get(DynamicRegion, ti.region_id)
    return bool(region.node_id != ti.task_id or region.parent_region_id)
