"""One thread for each destination, so that a slow or dead one holds up no other."""

from __future__ import annotations

import logging
import random
import threading
import time
import zlib
from collections import Counter

from airflow_lineage_provider.delivery import failures, secrecy
from airflow_lineage_provider.delivery.queue import Entry, Queue, is_damage
from airflow_lineage_provider.delivery.routes import Route, Sender

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_ASKED = 0.1, 15, 600
_STRIKES, _LONGEST_REST = 5, 600
"""After this many failures that may be an event's own fault, its run rests and other runs pass it."""


class Courier(threading.Thread):
    def __init__(self, route: Route, queue: Queue) -> None:
        super().__init__(name=route.name, daemon=True)
        self.route, self._queue = route, queue
        self.failures = 0
        """Attempts that have failed in a row."""
        self.found_damage = False
        self._opened: tuple[Route, Sender] | None = None
        self._strikes: Counter[str] = Counter()
        self._resting: dict[str, float] = {}
        self._error = ""
        self._work, self._hurry, self._stopping = threading.Event(), threading.Event(), False

    def wake(self) -> None:
        self._work.set()

    def hurry(self, route: Route | None = None) -> None:
        """Try again now, by a new ``route`` if there is one."""
        self.route = route or self.route
        self._resting = {}
        self._hurry.set()
        self._work.set()

    def stop(self) -> None:
        self._stopping = True
        self.hurry()

    def run(self) -> None:
        while not self._stopping:
            self._work.clear()
            self._hurry.clear()
            try:
                self._step()
            except Exception as error:  # the queue's own: a full disk, or damage for the relay to repair
                log.error("%s: %s", self.name, secrecy.describe(error))
                self.found_damage |= is_damage(error)
                self._hurry.wait(5)
        self._close()

    def _step(self) -> None:
        now = time.monotonic()
        self._resting = {run: until for run, until in self._resting.items() if until > now}
        # After a failure, events go singly until one passes, to tell which one is at fault.
        size = 1 if self.failures or self._strikes else self.route.batch
        if not (entries := self._queue.waiting(self.name, size, but=self._resting)):
            self._work.wait(5)
            return
        try:
            sender = self._sender()
        except Exception as error:
            self._pause(error)
            return
        try:
            sender.send([entry.event() for entry in entries])
        except Exception as error:
            self._failed(entries, error)
        else:
            self._queue.acknowledge(self.name, entries)
            self._strikes.pop(entries[0].run, None)
            if self.failures:
                log.info("%s: delivering again", self.name)
                self.failures, self._error, self._resting = 0, "", {}

    def _sender(self) -> Sender:
        route = self.route
        if not self._opened or self._opened[0] != route:
            self._close()
            self._opened = route, route.open()
        return self._opened[1]

    def _close(self) -> None:
        if self._opened:
            self._opened[1].close()
            self._opened = None

    def _failed(self, entries: list[Entry], error: Exception) -> None:
        fault = "event" if isinstance(error, zlib.error) else failures.blame(error)
        run = entries[0].run
        if len(entries) > 1 or fault == "destination":
            self._pause(error)
        elif fault == "event":
            reason = secrecy.describe(error)
            log.warning("%s refused an event of run %s, which is kept aside: %s", self.name, run, reason)
            self._queue.refuse(self.name, entries[0], reason)
            self._strikes.pop(run, None)
        else:
            self._strikes[run] += 1
            if (beyond := self._strikes[run] - _STRIKES) >= 0:
                self._resting[run] = time.monotonic() + min(30 * 2 ** min(beyond, 9), _LONGEST_REST)
            if beyond > 0:
                self._note(error)
            else:
                self._pause(error)

    def _note(self, error: Exception) -> None:
        if (text := secrecy.describe(error)) != self._error:
            log.warning("%s failed, and will be tried again: %s", self.name, text)
        self._error = text
        self._queue.note_failure(self.name, text)

    def _pause(self, error: Exception) -> None:
        self._note(error)
        backoff = min(_FIRST_PAUSE * 2 ** min(self.failures, 20), _LONGEST_PAUSE) * random.uniform(0.7, 1)
        self.failures += 1
        self._hurry.wait(max(backoff, min(failures.retry_after(error), _LONGEST_ASKED)))
