"""A task's or a server's side of the outbox: append, keep a relay running, and leave nothing behind."""

from __future__ import annotations

import contextlib
import errno
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import attrs

from airflow_lineage_provider.delivery import control, parking
from airflow_lineage_provider.delivery.control import Briefing, Connections, Context, Owner
from airflow_lineage_provider.delivery.outbox import Outbox, Record, new_name
from airflow_lineage_provider.model import Observation
from airflow_lineage_provider.settings import Settings

if TYPE_CHECKING:
    from airflow_lineage_provider.delivery.receipts import Outstanding

log = logging.getLogger(__name__)

Park = Callable[[str, str], None]
"""Sets an Airflow Variable."""

Ending = Literal["stay", "park", "park all"]
"""What becomes of a task's undelivered records. All are parked where no relay could reach the destination."""

_HELD_BYTES = 64_000_000
_BRIEF_EVERY = 1
_HURRIED = 0.2
_BLOCK = 4096


class DeliveryError(RuntimeError):
    """An event was refused, or not acknowledged in time. It is kept, and may yet be delivered."""


@attrs.define
class _Stay:
    """A task's time on this host, or a server's. A task's forks share it."""

    budget: float
    token: str = attrs.field(factory=lambda: os.urandom(6).hex())
    lasting: bool = True
    """The host will outlive it."""
    ending: Ending = "stay"
    closed: deque[str] = attrs.field(factory=lambda: deque(maxlen=4))
    """The runs that it closed last. At a task's end, the task's own is among them."""
    confirmed: dict[int, str] = attrs.field(factory=dict)
    """By thread: the name after which its records have not been asked about."""

    @property
    def relayed(self) -> bool:
        return self.ending != "park all"

    @property
    def reclaims(self) -> bool:
        return not self.lasting and self.ending != "stay"


class Writer:
    def __init__(self, outbox: Outbox, context: Context, settings: Settings) -> None:
        self.outbox, self._limit, self._budget = outbox, settings.outbox_max_mb * 1_000_000, settings.flush_timeout
        self._briefing = Briefing(context=context)
        self._stay = _Stay(self._budget)
        self._connections: Connections = {}
        self._briefed = -float(_BRIEF_EVERY)
        self._created = False
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        """What a fork must not inherit."""
        self._lock = threading.RLock()
        self._held: deque[tuple[str, bytes]] = deque()
        """Records that the disk would not take."""
        self._held_bytes = 0
        self._started_relay = False

    @property
    def owned(self) -> bool:
        """Whether this is the scheduler, or descends from it."""
        return self._briefing.owner is not None

    def own(self, owner: Owner) -> None:
        """A former scheduler's relay is replaced, since its proxies, certificates and cloud keys may be stale."""
        self._briefing = attrs.evolve(self._briefing, owner=owner)
        control.stop(self.outbox, 3)
        self.attend(brief=True)

    def begin(self, fetch: Callable[[], Connections], ending: Ending) -> None:
        stay = self._stay = _Stay(self._budget, lasting=False, ending=ending)
        running = self._tell(brief=True)
        stay.lasting = self.owned or (running and not self._started_relay)
        if running and stay.lasting:
            stay.ending = "park"  # another process's relay writes the store that is read
        if stay.relayed and (not stay.lasting or not running or control.wants_connections(self.outbox)):
            self._connections = fetch()
            control.tell(self.outbox, Briefing(connections=self._connections))

    def append(self, observation: Observation) -> None:
        data = Record(observation, awaited=self._stay.reclaims).encode()
        with self._lock:
            if observation.closes and not observation.from_outside:
                self._stay.closed.append(observation.run.id)
            if self._held_bytes > _HELD_BYTES and self._write_held():
                raise OSError(errno.ENOSPC, f"{self.outbox.path} cannot be written, and no more is held in memory")
            self._held.append((new_name(self._stay.token), data))
            self._held_bytes += len(data)
            if (error := self._write_held()) and len(self._held) == 1:
                log.warning("Lineage is held in memory, as the outbox cannot be written: %s", error)

    def _write_held(self) -> OSError | None:
        try:
            if not self._created:
                self.outbox.create()
                self._created = True
            # First, so that the relay has this process's configuration before its records.
            self.attend()
            while self._held:
                self.outbox.append(*self._held[0])
                self._held_bytes -= len(self._held.popleft()[1])
            self.attend()
        except OSError as error:
            self._created = False
            return error
        return None

    def attend(self, *, brief: bool = False) -> None:
        """Wake the relay, or start one."""
        with self._lock:
            if not self._tell(brief=brief) and self._stay.relayed:
                # Only a relay enforces the limit, so this does in case none can start.
                full = self._limit and len(self.outbox.names()) * _BLOCK > self._limit
                self._started_relay = True
                control.start(self.outbox, attrs.evolve(self._briefing, connections=self._connections))
                if full:
                    raise OSError(errno.ENOSPC, "the outbox is at its limit")

    def _tell(self, *, brief: bool) -> bool:
        """The briefing is repeated, since another process may have started a relay that never had it."""
        if brief or time.monotonic() > self._briefed + _BRIEF_EVERY:
            self._briefed = time.monotonic()
            return control.tell(self.outbox, self._briefing)
        return control.tell(self.outbox)

    def confirm(self, park: Park) -> None:
        """Only a wait that fails draws on the budget, or a healthy backend would exhaust it in a long loop."""
        stay, thread = self._stay, threading.get_ident()
        since, stay.confirmed[thread] = stay.confirmed.get(thread, ""), new_name("")
        if self._held or not stay.relayed:
            self._park(park)
            return
        began = time.monotonic()
        if left := self._wait(stay.budget, since, stay.confirmed[thread]):
            stay.budget = max(0, stay.budget - (time.monotonic() - began))
            raise DeliveryError(f"Lineage {_explain(left[0])}")

    def leave(self, park: Park, *, hurried: bool = False) -> str | None:
        """Returns what went wrong, if anything did."""
        stay = self._stay
        if hurried:
            stay.budget = min(stay.budget, _HURRIED)
        with self._lock:
            error = self._write_held() if self._held else None
        try:
            if stay.lasting and not self._held:
                self.attend()
                return None
            # Some of the budget is kept for parking.
            left = self._wait(stay.budget * 0.95) if stay.relayed and not self._held else []
            problem = _explain(left[0]) if left else f"could not be written to the outbox: {error}" if error else None
            if (self._held or (stay.reclaims and (left or not stay.relayed))) and self._park(park):
                return problem and f"{problem}. It is parked in Airflow's database for the scheduler to deliver."
            return problem and f"{problem}. It is kept in the outbox: see `airflow-lineage doctor`."
        finally:
            self._stay = _Stay(self._budget)

    def linger(self) -> None:
        """For a process that ran tasks itself and ends: wait for what it has sent since, on the terms that they did."""
        if self._started_relay:
            self._wait(self._budget)

    def _wait(self, seconds: float, since: str = "", until: str = "~") -> list[Outstanding]:
        """What is left of this stay's records between two names, once none is waiting or the time is up."""
        import sqlite3

        from airflow_lineage_provider.delivery import receipts

        deadline, pause = time.monotonic() + seconds, 0.005
        attended = 0.0
        while True:
            try:
                left = [
                    each for each in receipts.outstanding(self.outbox, self._stay.token) if since < each.record < until
                ]
            except sqlite3.Error as error:
                left = [receipts.Outstanding("", reason=str(error))]
            now = time.monotonic()
            if all(each.refused for each in left) or now >= deadline:
                return left
            if now > attended + _BRIEF_EVERY:  # in case the relay was killed
                attended = now
                with contextlib.suppress(OSError):
                    self.attend()
            time.sleep(min(pause, deadline - now))
            pause = min(pause * 1.05, 0.1)

    def _park(self, park: Park) -> bool:
        import sqlite3

        from airflow_lineage_provider.delivery import receipts

        with self._lock:
            records = dict(self._held)
            if self._stay.reclaims:
                with contextlib.suppress(OSError):
                    records |= receipts.undelivered(self.outbox, self._stay.token)
            for key, value, names in parking.parcels(records):
                park(key, value)
                control.tell(self.outbox, Briefing(closed_runs=tuple(self._stay.closed)))
                with contextlib.suppress(OSError, sqlite3.Error):
                    receipts.withdraw(self.outbox, names)
            self._held.clear()
            self._held_bytes = 0
        return bool(records)


def _explain(left: Outstanding) -> str:
    outcome = "was refused" if left.refused else "was not acknowledged in time"
    return f"{outcome} by {left.destination or 'the relay'}" + (f": {left.reason}" if left.reason else "")
