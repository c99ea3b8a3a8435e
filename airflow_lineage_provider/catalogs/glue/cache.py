"""A cache of look-ups that run in the background, so that no caller waits for Glue past its deadline."""

import logging
import math
import threading
import time
from collections.abc import Callable, Hashable
from concurrent import futures
from typing import Any

import attrs

log = logging.getLogger(__name__)


FRESH_SECONDS = 300
PAUSE_SECONDS = 60
_MAX_ENTRIES = 10_000


class Unavailable(Exception):
    """Glue failed or is slow. The message holds nothing from the connection."""


class Denied(Unavailable):
    """Glue works, and refuses this one look-up."""


@attrs.define
class _Entry:
    started: float
    previous: futures.Future[Any] | None
    """The last look-up of this key that succeeded."""
    future: futures.Future[Any] = attrs.field(factory=futures.Future)

    def last_success(self) -> futures.Future[Any] | None:
        return self.future if self.future.done() and not self.future.exception() else self.previous

    def expired(self, now: float) -> bool:
        if not self.future.done():
            return False
        return now > self.started + (PAUSE_SECONDS if self.future.exception() else FRESH_SECONDS)


class LookupCache:
    """After a failure no look-up starts for a while, so that an outage costs one wait and not one for each key."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._entries: dict[Hashable, _Entry] = {}
        self._paused_until = 0.0

    def get[T](self, key: Hashable, look_up: Callable[[], T], deadline: float) -> T:
        """A fresh result if it comes in time, or else the last one. Callers of one key share one timeout."""
        now, entry = time.monotonic(), self._entries.get(key)
        if (not entry or entry.expired(now)) and self._paused_until <= now < deadline:
            if not entry and len(self._entries) >= _MAX_ENTRIES:
                del self._entries[next(iter(self._entries))]
            entry = self._entries[key] = _Entry(now, entry.last_success() if entry else None)
            threading.Thread(target=self._run, args=(look_up, entry.future), daemon=True).start()
        if not entry:
            raise Unavailable("look-ups are paused after a failure" if now < deadline else "no answer in time")
        if (wait := min(deadline, entry.started + self._timeout) - now) > 0:
            futures.wait([entry.future], wait)
            if not entry.future.done() and wait > self._timeout / 2:  # a shorter wait is no sign of an outage
                self._pause()
        if not (future := entry.last_success() or entry.future).done():
            raise Unavailable("no answer in time")
        if error := future.exception():
            raise Unavailable(str(error))
        result: T = future.result()
        return result

    def expire(self, key: Hashable) -> None:
        if (entry := self._entries.get(key)) and entry.future.done():
            entry.started = -math.inf

    def _run(self, look_up: Callable[[], Any], future: futures.Future[Any]) -> None:
        try:
            future.set_result(look_up())
        except Exception as error:
            cause = error if isinstance(error, Unavailable) else Unavailable(type(error).__name__)
            log.warning("A Glue look-up failed: %s", cause)
            if not isinstance(cause, Denied):
                self._pause()
            future.set_exception(cause)

    def _pause(self) -> None:
        self._paused_until = time.monotonic() + PAUSE_SECONDS
