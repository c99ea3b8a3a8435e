"""SQL that a task sends through a SQLAlchemy engine, as pandas does. Airflow's hook collector does not see it."""

from __future__ import annotations

import inspect
import re
import traceback
from typing import Any

from airflow import settings as airflow_settings
from sqlalchemy import event
from sqlalchemy.engine import Engine

from airflow_lineage_provider.integration import running
from airflow_lineage_provider.integration.safety import guarded

_IGNORED_CALLERS = re.compile(
    r"airflow\.providers\..*\.hooks\.|airflow_lineage_provider\.frames\."  # these report their own statements
    r"|sqlalchemy\.(dialects|engine\.reflection)|airflow_lineage_provider\.store\."  # these look up tables and columns
)


def watch() -> None:
    """The listener stays for the life of the process: removing it is not safe while another thread runs SQL."""
    if not event.contains(Engine, "after_cursor_execute", _record):
        event.listen(Engine, "after_cursor_execute", _record)


def _record(connection: Any, _cursor: Any, statement: str, *_: Any) -> None:
    if (attempt := running.attempt) and attempt.recording:
        with guarded("record a statement of a SQLAlchemy engine"):
            collected = attempt.sources.collected
            if collected.wants(connection, statement) and _holds_data(connection.engine.url) and _is_users():
                collected.add(connection, statement)


def _holds_data(url: Any) -> bool:
    """Not a database in memory, nor Airflow's own, which `dags test` queries in the task's process."""
    own = getattr(getattr(airflow_settings, "engine", None), "url", None)
    if own and (own.host, own.port, own.database) == (url.host, url.port, url.database):
        return False
    return bool(url.host or url.query or url.database) and ":memory:" not in (url.database or "")


def _is_users() -> bool:
    modules = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(inspect.currentframe()))
    return not any(map(_IGNORED_CALLERS.match, modules))
