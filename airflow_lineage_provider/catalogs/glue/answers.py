"""Answers from a remote service, remembered, and never waited for past a deadline."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Hashable
from concurrent import futures
from typing import Any, TypeVar

import attrs

log = logging.getLogger(__name__)

T = TypeVar("T")

FRESH_SECONDS = 300
PAUSE_SECONDS = 60
_MAX_ANSWERS = 10_000


class Unavailable(Exception):
    """The service failed or is slow. The message holds nothing from the connection."""


class Denied(Unavailable):
    """The service works, and refuses this one question."""


@attrs.define
class _Answer:
    asked: float
    stale: futures.Future[Any] | None
    future: futures.Future[Any] = attrs.field(factory=futures.Future)

    def good(self) -> futures.Future[Any] | None:
        return self.future if self.future.done() and not self.future.exception() else self.stale

    def expired(self, now: float) -> bool:
        return self.future.done() and now > self.asked + (PAUSE_SECONDS if self.future.exception() else FRESH_SECONDS)


class Answers:
    """After a failure, no new question is put for a while, so that an outage costs one wait and not one each."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._answers: dict[Hashable, _Answer] = {}
        self._paused_until = 0.0

    def get(self, key: Hashable, ask: Callable[[], T], deadline: float) -> T:
        """A fresh answer if it comes in time, or else the last one. All who ask for a key share one wait."""
        now, answer = time.monotonic(), self._answers.get(key)
        if (not answer or answer.expired(now)) and self._paused_until <= now < deadline:
            if not answer and len(self._answers) >= _MAX_ANSWERS:
                del self._answers[next(iter(self._answers))]
            answer = self._answers[key] = _Answer(now, answer.good() if answer else None)
            threading.Thread(target=self._ask, args=(ask, answer.future), daemon=True).start()
        if not answer:
            raise Unavailable("look-ups are paused after a failure" if now < deadline else "no answer in time")
        if (patience := min(deadline, answer.asked + self._seconds) - now) > 0:
            futures.wait([answer.future], patience)
            if not answer.future.done() and patience > self._seconds / 2:
                self._pause()
        if not (future := answer.good() or answer.future).done():
            raise Unavailable("no answer in time")
        if error := future.exception():
            raise Unavailable(str(error))
        result: T = future.result()
        return result

    def expire(self, key: Hashable) -> None:
        if (answer := self._answers.get(key)) and answer.future.done():
            answer.asked = float("-inf")

    def _ask(self, ask: Callable[[], Any], future: futures.Future[Any]) -> None:
        try:
            future.set_result(ask())
        except Exception as error:
            cause = error if isinstance(error, Unavailable) else Unavailable(type(error).__name__)
            log.warning("A Glue look-up failed: %s", cause)
            if not isinstance(cause, Denied):
                self._pause()
            future.set_exception(cause)

    def _pause(self) -> None:
        self._paused_until = time.monotonic() + PAUSE_SECONDS
