"""Lineage never fails a task: entry points catch, and code that we do not own gets a time limit."""

import contextlib
import contextvars
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from airflow.sdk._shared.secrets_masker import redact

from airflow_lineage_provider import redaction
from airflow_lineage_provider.model import Gap

log = logging.getLogger("airflow_lineage_provider")


class Problems:
    """What went wrong with one task's lineage. Sources are read several times, but each problem is told once."""

    def __init__(self) -> None:
        self._warnings: set[str] = set()
        self._gaps: dict[Gap, None] = {}

    @property
    def gaps(self) -> tuple[Gap, ...]:
        return tuple(self._gaps)

    def note(self, reason: str) -> None:
        """Say it in the task's log and in its events."""
        self.warn(reason)
        self.add_gap(reason)

    def warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            warn(message)

    def add_gap(self, reason: str) -> None:
        self._gaps[Gap(reason)] = None


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def warn(message: str) -> None:
    # Airflow masks the task's log file, but not always the copy on the worker's own output.
    log.warning("Lineage: %s", redaction.text(str(redact(message))))


@contextlib.contextmanager
def guarded(doing: str, *, reraise: bool = False) -> Iterator[None]:
    """Turn any error into one warning. There is no traceback, since source lines may hold secrets."""
    try:
        yield
    except Exception as error:
        if reraise:
            raise
        warn(f"could not {doing}: {describe(error)}")


def within[T](seconds: float, work: Callable[[], T]) -> T:
    """Run ``work`` in a thread that is abandoned when the time is up.

    An alarm signal could not stop a call into C, and might cut a message to the supervisor in half.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error if isinstance(error, Exception) else RuntimeError(describe(error)))

    thread = threading.Thread(target=contextvars.copy_context().run, args=(run,), name="lineage", daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome.done():
        raise TimeoutError(f"no answer in {seconds:.2g} s")
    return outcome.result()
