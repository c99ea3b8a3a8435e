"""Where observations leave Airflow's processes. Anything here may raise: the entry points catch."""

from __future__ import annotations

import atexit
import functools
import logging
import os
from typing import Any

from airflow._shared.secrets_masker import redact as core_mask
from airflow.sdk._shared.secrets_masker import redact as sdk_mask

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
    "collect_parked",
    "confirm",
    "leave",
    "redacted",
    "redacted_name",
    "send",
    "serve",
    "warm_up",
]

log = logging.getLogger(__name__)

_SENSITIVE = ((SECTION, "transport"), (SECTION, "store_url"), ("openlineage", "transport"))
_current: tuple[Settings, Writer] | None = None


def redacted(observation: Observation) -> Observation:
    return redaction.redact(observation, _mask)


def redacted_name(text: str) -> str:
    return redaction.name(text, _mask)


def send(observation: Observation) -> None:
    """Redact and append, from any thread or fork. It waits for nothing."""
    _writer().append(redacted(observation))


def serve() -> None:
    """In the scheduler, at its start: run a relay for as long as this process lives."""
    import psutil
    from airflow import settings as airflow_settings

    database, keys = airflow_settings.SQL_ALCHEMY_CONN or "", option("core", "fernet_key") or ""
    _writer().own(control.Owner(os.getpid(), psutil.Process().create_time(), database, keys))


def warm_up() -> None:
    """In a task, before its DAG is parsed: a relay that it will have to wait for can load meanwhile."""
    if not _writer().owned and not _store_is_elsewhere():
        _writer().attend()


def begin() -> None:
    """In a task, before its first observation."""
    fetch = functools.partial(connections.fetch, connections.in_task)
    if _is_test_run():
        _writer().begin(fetch, "stay")
        atexit.unregister(_writer().linger)
        atexit.register(_writer().linger)  # the DAG run's own events come after its last task
    else:
        _writer().begin(fetch, "park all" if _store_is_elsewhere() else "park")


def confirm() -> None:
    """Wait for what this process has sent since it last asked, and raise DeliveryError unless all was delivered."""
    _writer().confirm(_park)


def leave(*, paused: bool = False) -> None:
    """At a task's exit: wait for its records if this host may not outlive it, and park those that remain.

    A task that has ``paused`` hardly waits: if it came due again while its process lived, the scheduler would fail it.
    """
    if problem := _writer().leave(_park, hurried=paused):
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
        while parking.collect(session.connection(), option("core", "fernet_key") or "", writer.outbox):
            writer.attend()


def _writer() -> Writer:
    """One for each reading of the settings. Tasks that the scheduler forks inherit its own."""
    global _current
    current = settings()
    if _current is None or _current[0] is not current:
        secret = {f"{s}.{key}": option(s, key) or "" for s, key in _SENSITIVE if option(s, f"{key}_secret")}
        context = control.Context(control.variables(current), os.getcwd(), secret)
        writer = Writer(Outbox.for_writing(current, guest=_impersonated()), context, current)
        _current = current, writer
    return _current[1]


def _mask(text: str) -> str:
    """Airflow's servers and its tasks each have a masker, and a task forked from a server has both."""
    return str(core_mask(sdk_mask(text)))


def _is_test_run() -> bool:
    """Under `dags test` and `tasks test`, there is no scheduler to park records for."""
    from airflow.sdk.execution_time import task_runner

    return type(getattr(task_runner, "SUPERVISOR_COMMS", None)).__name__.startswith("InProcess")


def _impersonated() -> bool:
    return os.environ.get("_AIRFLOW__REEXECUTED_PROCESS") == "1"


def _store_is_elsewhere() -> bool:
    """The default store is a file of the scheduler's user on the scheduler's host. One written here would be lost."""
    if _writer().owned:
        return False
    apart = _impersonated() or configuration.remote_executor(option)
    return bool(apart) and not configuration.names_destination(settings(), option)


def _park(key: str, value: str) -> None:
    """Not through ``Variable.set``, which first asks every secrets backend, and in Airflow 3.1 swallows errors."""
    from airflow.sdk.execution_time import task_runner
    from airflow.sdk.execution_time.comms import PutVariable

    description = "Lineage that a task could not deliver. The scheduler collects and deletes it."
    task_runner.SUPERVISOR_COMMS.send(PutVariable(key=key, value=value, description=description))
