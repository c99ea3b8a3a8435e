"""One thread for each destination, so that a slow or dead one holds up no other."""

import itertools
import logging
import random
import threading
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from airflow_lineage_provider.delivery import failures, secrecy
from airflow_lineage_provider.delivery.queue import Entry, Queue, is_damage
from airflow_lineage_provider.delivery.routes import Route, Sender

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_ASKED = 0.1, 15, 600
_FIRST_REST, _LONGEST_REST = 5, 600
_BACKLOG = 200
"""Events go one at a time, in the order of writing, until more wait. Then unrelated ones go together, to the last."""
_SUSPECT = 3
"""Failures in a row after which to ask whether the event is at fault, by trying one of another run."""


class Courier(threading.Thread):
    def __init__(self, route: Route, queue: Queue) -> None:
        super().__init__(name=route.name, daemon=True)
        self.route, self._queue = route, queue
        self.failures = 0
        """Attempts that have failed in a row."""
        self.found_damage = False
        self._opened = route
        self._senders: list[Sender] = []
        self._lanes = ThreadPoolExecutor(route.lanes)
        self._resting: dict[str, tuple[float, float]] = {}
        """Runs whose next event fails while others pass: until when each is left out, and for how long."""
        self._behind = False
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
        self._lanes.shutdown()

    def _step(self) -> None:
        resting = [run for run, (until, _) in self._resting.items() if until > time.monotonic()]
        if not (parcels := self._next_parcels(resting)):
            self._resting = {run: rest for run, rest in self._resting.items() if run in resting}
            self._work.wait(_FIRST_REST)
            return
        try:
            senders = self._open(len(parcels))
        except Exception as error:
            self._note(error)
            self._pause(error)
            return
        # A list, so that every lane is done before anything more is sent.
        errors = list((self._lanes.map if parcels[1:] else map)(self._deliver, senders, parcels))
        for entries, failure in zip(parcels, errors, strict=True):
            if failure:
                self._failed(entries, failure, resting)
                break

    def _next_parcels(self, resting: list[str]) -> list[list[Entry]]:
        """What each sender is to send. After a failure, events go singly, to tell which one is at fault."""
        route, careful = self.route, self.failures or len(resting) < len(self._resting)
        self._behind = route.lanes > 1 and self._queue.has_more_than(self.name, 1 if self._behind else _BACKLOG)
        if self._behind and not careful:
            oldest = self._queue.waiting(self.name, 4 * route.lanes, but=resting)
            return [[entry] for entry in itertools.islice(_unrelated(oldest), route.lanes)]
        entries = self._queue.waiting(self.name, 1 if careful else route.batch, but=resting)
        return [entries] if entries else []

    def _failed(self, entries: list[Entry], error: Exception, resting: list[str]) -> None:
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
        return bool(others) and not self._deliver(self._senders[0], others)

    def _deliver(self, sender: Sender, entries: list[Entry]) -> Exception | None:
        """Gives the error, if the entries are still to be sent."""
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

    def _open(self, count: int) -> list[Sender]:
        if self._opened != (route := self.route):
            self._close()
            self._opened = route
        while len(self._senders) < count:
            self._senders.append(route.open())
        return self._senders

    def _close(self) -> None:
        while self._senders:
            self._senders.pop().close()

    def _note(self, error: Exception) -> None:
        if (text := secrecy.describe(error)) != self._error:
            log.warning("%s failed, and will be tried again: %s", self.name, text)
        self._error = text
        self._queue.note_failure(self.name, text)

    def _pause(self, error: Exception) -> None:
        backoff = min(_FIRST_PAUSE * 2 ** min(self.failures, 20), _LONGEST_PAUSE) * random.uniform(0.7, 1)
        self.failures += 1
        self._hurry.wait(max(backoff, min(failures.retry_after(error), _LONGEST_ASKED)))


def _unrelated(entries: list[Entry]) -> Iterator[Entry]:
    """Those that need not wait for an earlier one: of the same job, or of a run above or below their own."""
    jobs: set[str] = set()
    runs: set[str] = set()
    ancestors: set[str] = set()
    for entry in entries:
        try:
            event = entry.event()
        except zlib.error:  # sending it sets it aside
            event = {"job": {"name": None}, "run": {"facets": {}}}
        parent = event["run"]["facets"].get("parent", {})
        above = {each.get("run", {}).get("runId") for each in (parent, parent.get("root", {})) if each}
        job = event["job"]["name"]
        if not (job in jobs or entry.run in runs or entry.run in ancestors or above & runs):
            yield entry
        jobs.add(job)
        runs.add(entry.run)
        ancestors |= above
