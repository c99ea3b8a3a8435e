"""Airflow's listener hooks. Each passes the news to ``attempt`` in a task's process, or to ``servers``."""

import contextlib
from collections.abc import Generator
from typing import Any

from airflow.listeners import hookimpl

from airflow_lineage_provider.integration import handoff, official, running, servers
from airflow_lineage_provider.integration.attempt import attempt_of
from airflow_lineage_provider.integration.configuration import settings
from airflow_lineage_provider.integration.safety import guarded

Wrapper = Generator[None, Any, Any]

_PAUSES = ("deferred", "up_for_reschedule", "awaiting_input")


@hookimpl
def on_starting(component: Any) -> None:
    with guarded("start the relay"):
        if hasattr(component, "job_type") and servers.is_scheduler() and not settings().disabled:
            handoff.serve()
            official.preload()


@hookimpl
def before_stopping(component: Any) -> None:
    attempt = running.attempt
    if attempt and attempt.recording:
        if (state := _name(attempt.ti.state)) in _PAUSES:
            with guarded("keep what the task has done so far"):
                attempt.pause(state)
        with guarded("hand over the task's records"):
            handoff.leave(paused=state in _PAUSES)
    running.attempt = None


@hookimpl(wrapper=True)
def on_task_instance_running(previous_state: Any, task_instance: Any) -> Wrapper:
    return (yield from _task_changed(task_instance, previous_state, "running"))


@hookimpl(wrapper=True)
def on_task_instance_success(previous_state: Any, task_instance: Any) -> Wrapper:
    return (yield from _task_changed(task_instance, previous_state, "success"))


@hookimpl(wrapper=True)
def on_task_instance_skipped(previous_state: Any, task_instance: Any) -> Wrapper:
    return (yield from _task_changed(task_instance, previous_state, "skipped"))


@hookimpl(wrapper=True)
def on_task_instance_failed(previous_state: Any, task_instance: Any, error: Any) -> Wrapper:
    state = "up_for_retry" if _name(task_instance.state) == "up_for_retry" else "failed"
    return (yield from _task_changed(task_instance, previous_state, state, error))


@hookimpl
def on_dag_run_running(dag_run: Any, msg: str) -> None:
    with guarded("record the start of a DAG run"):
        servers.dag_run_started(dag_run)


@hookimpl
def on_dag_run_success(dag_run: Any, msg: str) -> None:
    with guarded("record the end of a DAG run"):
        servers.dag_run_ended(dag_run, "success", msg)


@hookimpl
def on_dag_run_failed(dag_run: Any, msg: str) -> None:
    with guarded("record the end of a DAG run"):
        servers.dag_run_ended(dag_run, "failed", msg)


def _task_changed(ti: Any, previous_state: Any, state: str, error: Any = None) -> Wrapper:
    """Wraps the other listeners, so that they see rendered datasets and cannot get in our way."""
    with contextlib.ExitStack() as around_others:
        with guarded(f"record that the task is {state}"):
            if hasattr(ti, "_sa_instance_state"):  # a database row, so this is a server
                servers.task_ended(ti, state, error, marked=previous_state is None and not servers.is_scheduler())
            else:
                attempt = attempt_of(ti)
                if state == "running":
                    attempt.start()
                else:
                    attempt.close(state, error)
                if attempt.recording and official.is_active():
                    around_others.enter_context(official.showing_datasets(ti.task, attempt.declarations.current))
        return (yield)


def _name(state: Any) -> str:
    return str(getattr(state, "value", state))
