"""One thread for each destination, so that a slow or dead one holds up no other."""

from __future__ import annotations

import logging
import random
import threading
import time

from airflow_lineage_provider.delivery import failures, secrecy
from airflow_lineage_provider.delivery.queue import Entry, Queue, is_damage
from airflow_lineage_provider.delivery.routes import Route, Sender

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_ASKED = 0.1, 15, 600
_FIRST_REST, _LONGEST_REST = 5, 600
_SUSPECT = 3
"""Failures in a row after which to ask whether the event is at fault, by trying one of another run."""


class Courier(threading.Thread):
    def __init__(self, route: Route, queue: Queue) -> None:
        super().__init__(name=route.name, daemon=True)
        self.route, self._queue = route, queue
        self.failures = 0
        """Attempts that have failed in a row."""
        self.found_damage = False
        self._opened: tuple[Route, Sender] | None = None
        self._resting: dict[str, tuple[float, float]] = {}
        """Runs whose next event fails while others pass: until when each is left out, and for how long."""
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
        resting = [run for run, (until, _) in self._resting.items() if until > time.monotonic()]
        # After a failure, events go singly, to tell which one is at fault.
        size = 1 if self.failures or len(resting) < len(self._resting) else self.route.batch
        if not (entries := self._queue.waiting(self.name, size, but=resting)):
            self._resting = {run: rest for run, rest in self._resting.items() if run in resting}
            self._work.wait(_FIRST_REST)
        elif error := self._deliver(entries):
            run = entries[0].run
            self._note(error)
            if len(entries) == 1 and failures.blame(error) == "either" and self._fails_alone(run, resting):
                seconds = min(2 * self._resting[run][1], _LONGEST_REST) if run in self._resting else _FIRST_REST
                self._resting[run] = time.monotonic() + seconds, seconds
            else:
                self._pause(error)

    def _fails_alone(self, run: str, resting: list[str]) -> bool:
        if run in self._resting:
            return True
        others = self._queue.any_other(self.name, [run, *resting]) if self.failures >= _SUSPECT else []
        return bool(others) and not self._deliver(others)

    def _deliver(self, entries: list[Entry]) -> Exception | None:
        """Gives the error, if the entries are still to be sent."""
        try:
            sender = self._sender()
        except Exception as error:
            return ConnectionError(secrecy.describe(error))
        try:
            sender.send([entry.event() for entry in entries])
        except Exception as error:
            if len(entries) > 1 or failures.blame(error) != "event":
                return error
            reason = secrecy.describe(error)
            log.warning("%s refused an event of run %s, which is kept aside: %s", self.name, entries[0].run, reason)
            self._queue.refuse(self.name, entries[0], reason)
        else:
            self._queue.acknowledge(self.name, entries)
            if self._error:
                log.info("%s is delivering again", self.name)
            self._error = ""
        self._resting.pop(entries[0].run, None)
        self.failures = 0
        return None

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

    def _note(self, error: Exception) -> None:
        if (text := secrecy.describe(error)) != self._error:
            log.warning("%s failed, and will be tried again: %s", self.name, text)
        self._error = text
        self._queue.note_failure(self.name, text)

    def _pause(self, error: Exception) -> None:
        backoff = min(_FIRST_PAUSE * 2 ** min(self.failures, 20), _LONGEST_PAUSE) * random.uniform(0.7, 1)
        self.failures += 1
        self._hurry.wait(max(backoff, min(failures.retry_after(error), _LONGEST_ASKED)))
