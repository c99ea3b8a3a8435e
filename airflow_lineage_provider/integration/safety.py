"""Lineage never fails a task: entry points catch, and code that we do not own gets a time limit."""

from __future__ import annotations

import contextlib
import contextvars
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

from airflow_lineage_provider import redaction

T = TypeVar("T")

log = logging.getLogger("airflow_lineage_provider")


class OutOfTime(Exception):
    pass


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def warn(message: str) -> None:
    log.warning("Lineage: %s", redaction.text(message))


@contextlib.contextmanager
def guarded(doing: str, *, reraise: bool = False) -> Iterator[None]:
    """Turn any error into one warning. There is no traceback, since source lines may hold secrets."""
    try:
        yield
    except Exception as error:
        if reraise:
            raise
        warn(f"could not {doing}: {describe(error)}")


def within(seconds: float, work: Callable[[], T]) -> T:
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
        raise OutOfTime(f"no answer in {seconds:.2g} s")
    return outcome.result()
