"""Where observations leave Airflow's processes. Anything here may raise: the entry points catch."""

import atexit
import contextlib
import functools
import logging
import os
from typing import Any

from airflow._shared.secrets_masker import redact as core_mask
from airflow.sdk._shared.secrets_masker import redact as sdk_mask

from airflow_lineage_provider import redaction
from airflow_lineage_provider.delivery import configuration, control, parking
from airflow_lineage_provider.delivery.outbox import Outbox
from airflow_lineage_provider.delivery.stay import Plan, Stay
from airflow_lineage_provider.delivery.writer import Writer
from airflow_lineage_provider.integration import connections, variables
from airflow_lineage_provider.integration.configuration import option, settings
from airflow_lineage_provider.model import Observation
from airflow_lineage_provider.settings import SECTION

log = logging.getLogger(__name__)

_SENSITIVE = ((SECTION, "transport"), (SECTION, "store_url"), ("openlineage", "transport"))
_stay: Stay | None = None
"""That of the task in this process, if one runs."""


def redacted(observation: Observation) -> Observation:
    return redaction.redact(observation, _mask)


def redacted_name(text: str) -> str:
    return redaction.name(text, _mask)


def send(observation: Observation) -> None:
    """Redact and append, from any thread or fork. It waits for nothing."""
    _current().send(redacted(observation))


def serve() -> None:
    """In the scheduler, at its start: run a relay for as long as this process lives."""
    import psutil
    from airflow import settings as airflow_settings

    redaction.precompile()  # or each task forked from here would compile its own patterns
    database, keys = airflow_settings.SQL_ALCHEMY_CONN or "", option("core", "fernet_key") or ""
    _writer().own(control.Owner(os.getpid(), psutil.Process().create_time(), database, keys, _fingerprint()))


def begin() -> None:
    """In a task, before its first observation."""
    global _stay
    fetch = functools.partial(connections.fetch, connections.in_task)
    _stay = Stay.begin(_writer(), _plan_if_alone, settings().flush_timeout, _park, fetch)


def confirm() -> None:
    """Wait for what this thread has sent since it last asked, and raise DeliveryError unless all was delivered."""
    _current().confirm()


def leave(*, paused: bool = False) -> None:
    """At a task's exit: see that its records outlive this host.

    A task that has ``paused`` hardly waits: if it came due again while its process lived, the scheduler would fail it.
    """
    global _stay
    stay, _stay = _current(), None
    if problem := stay.leave(hurried=paused):
        log.warning("Lineage %s", problem)


def collect_parked(dag_run: Any) -> None:
    """At the end of a DAG run: take in what any task has parked.

    The scheduler's relay does this every few seconds. This serves databases that need more than a URL to connect to.
    It uses the run's own session, as another would wait for that one's lock on SQLite.
    """
    from sqlalchemy.orm import object_session

    writer = _writer()
    if session := object_session(dag_run):
        writer.outbox.create()
        while parking.collect(session.connection(), option("core", "fernet_key") or "", writer.outbox):
            writer.wake_relay()


@functools.cache
def _writer() -> Writer:
    """Tasks that the scheduler forks inherit its own."""
    secret = {f"{s}.{key}": option(s, key) or "" for s, key in _SENSITIVE if option(s, f"{key}_secret")}
    context = control.Context(control.variables(settings()), os.getcwd(), secret)
    return Writer(Outbox.for_writing(settings(), guest=_impersonated()), context, settings().outbox_max_mb)


@functools.cache
def _outside_tasks() -> Stay:
    return Stay(_writer(), Plan.LEAVE, settings().flush_timeout, _park)


def _current() -> Stay:
    return _stay or _outside_tasks()


def _plan_if_alone() -> Plan:
    if _is_test_run():
        atexit.unregister(_outside_tasks().linger)
        atexit.register(_outside_tasks().linger)  # the DAG run's own events come after its last task
        return Plan.WAIT
    # The default store is a file of the scheduler's user on the scheduler's host. One written here would be lost.
    apart = _impersonated() or configuration.remote_executor(option)
    if apart and not configuration.names_destination(settings(), option):
        return Plan.PARK
    with contextlib.suppress(Exception):  # waiting is always safe
        if parking.is_offered(_offer(), _fingerprint()):
            return Plan.PARK_IF_QUICK
    return Plan.WAIT_THEN_PARK


def _fingerprint() -> str:
    return configuration.fingerprint(settings(), option)


def _offer() -> str:
    if (offer := variables.get(parking.OFFER)) is None:
        variables.put(parking.OFFER, "asked", "Tells tasks that the scheduler collects their lineage. Safe to delete.")
    return offer or ""


def _park(key: str, value: str) -> None:
    variables.put(key, value, "Lineage on its way from a task. The scheduler collects and deletes it.")


def _mask(text: str) -> str:
    """Airflow's servers and its tasks each have a masker, and a task forked from a server has both."""
    return str(core_mask(sdk_mask(text)))


def _is_test_run() -> bool:
    """Under `dags test` and `tasks test`, there is no scheduler to park records for."""
    from airflow.sdk.execution_time import task_runner

    return type(getattr(task_runner, "SUPERVISOR_COMMS", None)).__name__.startswith("InProcess")


def _impersonated() -> bool:
    return os.environ.get("_AIRFLOW__REEXECUTED_PROCESS") == "1"
