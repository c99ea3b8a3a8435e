"""Where observations leave Airflow's processes. Anything here may raise: the entry points catch."""

from __future__ import annotations

import functools
import logging
import os
from typing import Any

from airflow_lineage_provider import redaction
from airflow_lineage_provider.delivery import configuration, control, parking
from airflow_lineage_provider.delivery.outbox import Outbox
from airflow_lineage_provider.delivery.writer import DeliveryError, Writer
from airflow_lineage_provider.integration import connections
from airflow_lineage_provider.integration.configuration import option, settings
from airflow_lineage_provider.model import Observation
from airflow_lineage_provider.settings import SECTION, Settings

__all__ = [
    "DeliveryError",
    "begin",
    "borrows_transport",
    "collect_parked",
    "confirm",
    "leave",
    "redacted",
    "send",
    "serve",
]

log = logging.getLogger(__name__)

_SENSITIVE = ((SECTION, "transport"), (SECTION, "store_url"), ("openlineage", "transport"))
_current: tuple[Settings, Writer] | None = None


def redacted(observation: Observation) -> Observation:
    return redaction.redact(observation, _masker())


def send(observation: Observation) -> None:
    """Redact and append, from any thread or fork. It waits for nothing."""
    _writer().append(redacted(observation))


def borrows_transport() -> bool:
    return _borrows(id(_writer()))


def serve() -> None:
    """In the scheduler, at its start: run a relay for as long as this process lives."""
    import psutil
    from airflow import settings as airflow_settings

    database, keys = airflow_settings.SQL_ALCHEMY_CONN or "", option("core", "fernet_key") or ""
    _writer().own(control.Owner(os.getpid(), psutil.Process().create_time(), database, keys))


def begin() -> None:
    """In a task, before its first observation."""
    _writer().begin(_fetch_connections, settings().flush_timeout, relayed=not _store_is_elsewhere())


def confirm() -> None:
    """Wait for what this process has sent since it last asked, and raise DeliveryError unless all was delivered."""
    _writer().confirm(_park)


def leave(task_instance: Any = None) -> None:
    """At a task's exit: wait for its records if this host may not outlive it, and park those that remain."""
    if problem := _writer().leave(_park):
        log.warning("Lineage %s", problem)


def collect_parked(dag_run: Any) -> None:
    """At the end of a DAG run: take in what any task has parked.

    The scheduler's relay does this every few seconds. This serves `dags test`, and databases that need more than a
    URL to connect to. It uses the run's own session, as another would wait for that one's lock on SQLite.
    """
    from sqlalchemy.orm import object_session

    writer = _writer()
    if session := object_session(dag_run):
        writer.outbox.create()
        if parking.collect(session.connection(), option("core", "fernet_key") or "", writer.outbox):
            writer.attend()


def _writer() -> Writer:
    """One for each reading of the settings. Tasks that the scheduler forks inherit its own."""
    global _current
    current = settings()
    if _current is None or _current[0] is not current:
        secret = {f"{s}.{key}": option(s, key) or "" for s, key in _SENSITIVE if option(s, f"{key}_secret")}
        variables = {**control.variables(), "AIRFLOW_HOME": str(current.home)}
        outbox = Outbox.of(current, guest=_impersonated())
        _current = current, Writer(outbox, control.Context(variables, os.getcwd(), secret), current.outbox_max_mb)
        _borrows.cache_clear()
    return _current[1]


@functools.cache
def _borrows(_: int) -> bool:
    return configuration.borrows_transport(settings(), option)


@functools.cache
def _masker() -> Any:
    try:
        from airflow.sdk._shared.secrets_masker import redact
    except ImportError:
        from airflow.sdk.execution_time.secrets_masker import redact
    return redact


def _impersonated() -> bool:
    return os.environ.get("_AIRFLOW__REEXECUTED_PROCESS") == "1"


def _store_is_elsewhere() -> bool:
    """The default store is a file of the scheduler's user on the scheduler's host. One written here would be lost."""
    if _writer().owned:
        return False
    executors = (option("core", "executor") or "").split(",")
    remote = not all(name.strip().endswith("LocalExecutor") for name in executors)
    return (remote or _impersonated()) and not configuration.names_destination(settings(), option)


def _fetch_connections() -> control.Connections:
    from airflow.sdk import BaseHook

    return connections.fetch(BaseHook.get_connection)


def _park(key: str, value: str) -> None:
    """Not through ``Variable.set``, which first asks every secrets backend, and in Airflow 3.1 swallows errors."""
    from airflow.sdk.execution_time import task_runner
    from airflow.sdk.execution_time.comms import PutVariable

    description = "Lineage that a task could not deliver. The scheduler collects and deletes it."
    task_runner.SUPERVISOR_COMMS.send(PutVariable(key=key, value=value, description=description))
