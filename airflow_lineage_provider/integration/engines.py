"""SQL that a task sends through a SQLAlchemy engine, as pandas does. Airflow's hook collector does not see it."""

import contextlib
import functools
import inspect
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from weakref import WeakSet

from airflow import settings as airflow_settings
from sqlalchemy import event
from sqlalchemy.engine import Engine

from airflow_lineage_provider.integration import running
from airflow_lineage_provider.integration.places import place_of_engine
from airflow_lineage_provider.integration.safety import guarded
from airflow_lineage_provider.integration.statements import Statement, writes
from airflow_lineage_provider.model import Gap, Query
from airflow_lineage_provider.regexes import lazy

_LIMIT = 200
"""As many different statements as Airflow keeps of hooks."""

_IGNORED_CALLERS = lazy(
    r"airflow\.providers\..*\.hooks\.|airflow_lineage_provider\.frames\."  # these report their own statements
    r"|sqlalchemy\.(dialects|engine\.reflection)|airflow_lineage_provider\.store\."  # these look up tables and columns
)


class EngineLog:
    """The different statements that one task has run through engines."""

    def __init__(self, count_hook_statements: Callable[[], int]) -> None:
        self._count_hook_statements = count_hook_statements
        self._kept: dict[tuple[object, ...], tuple[int, Statement]] = {}
        """Each statement, with the number of hook statements that came before it."""
        self._writing: set[tuple[object, ...]] = set()
        self._uncommitted: WeakSet[Any] = WeakSet()
        self._rolled_back = False

    def add(self, connection: Any, text: str) -> None:
        url = connection.engine.url
        key = (_database(url), text)
        if key not in self._kept and len(self._kept) < _LIMIT and _holds_data(url) and not _has_ignored_caller():
            self._keep(key, connection, text)
        if key in self._writing:
            self._uncommitted.add(connection)

    def end_transaction(self, connection: Any, *, committed: bool) -> None:
        self._rolled_back |= connection in self._uncommitted and not committed
        self._uncommitted.discard(connection)

    def _keep(self, key: tuple[object, ...], connection: Any, text: str) -> None:
        # A pool hands the same session out again, and `info` lasts as long as that does.
        session = connection.info.setdefault("lineage_session", f"engine {len(self._kept)}")
        query = Query(text, session=session)
        with contextlib.suppress(LookupError):  # its tables cannot be named, which the analysis records as a gap
            query = place_of_engine(connection.engine).query(text, session=session)
        self._kept[key] = self._count_hook_statements(), Statement(query)
        if writes(text):
            self._writing.add(key)

    def among(self, hook_statements: Sequence[Statement]) -> list[Statement]:
        """These and the hooks' statements, in the order in which each first ran."""
        numbered = [*self._kept.values(), *enumerate(hook_statements)]
        return [statement for _, statement in sorted(numbered, key=lambda pair: pair[0])]

    def gaps(self) -> Iterator[Gap]:
        if self._rolled_back:  # which undoes nothing under autocommit, or where there are no transactions
            yield Gap("A SQLAlchemy connection wrote and then rolled back, so an output may not have been written")
        if len(self._kept) >= _LIMIT:
            yield Gap(f"Only {_LIMIT} statements of SQLAlchemy engines are kept; any later ones are missing")


def watch() -> None:
    """The listeners stay for the life of the process: removing them is not safe while another thread runs SQL."""
    if not event.contains(Engine, "after_cursor_execute", _record):
        event.listen(Engine, "after_cursor_execute", _record)
        event.listen(Engine, "commit", functools.partial(_end_transaction, committed=True))
        event.listen(Engine, "rollback", functools.partial(_end_transaction, committed=False))


def _record(connection: Any, _cursor: Any, statement: str, *_: Any) -> None:
    if (attempt := running.attempt) and attempt.recording:
        with guarded("record a statement of a SQLAlchemy engine"):
            attempt.sources.engine_log.add(connection, statement)


def _end_transaction(connection: Any, *, committed: bool) -> None:
    if attempt := running.attempt:
        attempt.sources.engine_log.end_transaction(connection, committed=committed)


def _database(url: Any) -> tuple[object, ...]:
    return url.host, url.port, url.database


def _holds_data(url: Any) -> bool:
    """Not a database in memory, nor Airflow's own, which `dags test` queries in the task's process."""
    own = getattr(getattr(airflow_settings, "engine", None), "url", None)
    if own and _database(own) == _database(url):
        return False
    return bool(url.host or url.query or url.database) and ":memory:" not in (url.database or "")


def _has_ignored_caller() -> bool:
    stack = traceback.walk_stack(inspect.currentframe())
    return any(_IGNORED_CALLERS.match(str(frame.f_globals.get("__name__"))) for frame, _ in stack)
