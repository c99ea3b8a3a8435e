"""A task's time on a host: what it does so that its records outlive a host that may vanish with it."""

import contextlib
import enum
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

import attrs

from airflow_lineage_provider.delivery import control, parking
from airflow_lineage_provider.delivery.control import Briefing, Connections
from airflow_lineage_provider.delivery.outbox import Record, new_name
from airflow_lineage_provider.delivery.writer import Writer
from airflow_lineage_provider.model import Observation

if TYPE_CHECKING:
    from airflow_lineage_provider.delivery.receipts import Outstanding

Park = Callable[[str, str], None]
"""Sets an Airflow Variable."""

_HURRIED = 0.2


class DeliveryError(RuntimeError):
    """An event was refused, or not acknowledged in time. It is kept, and may yet be delivered."""


class Plan(enum.Enum):
    """What a task does at its exit. Under every plan, it parks what the disk would not take."""

    LEAVE = enum.auto()
    """Nothing, as the host outlives its tasks."""
    WAIT = enum.auto()
    """Wait for delivery. There is no scheduler to park for."""
    WAIT_THEN_PARK = enum.auto()
    """Wait for delivery, and park what is left."""
    PARK_IF_QUICK = enum.auto()
    """The same, but the relay starts a second late. A task that ends with none loaded parks all, which is quicker."""
    PARK = enum.auto()
    """Park all, as no relay on this host could reach the destination."""


_RELAY_DELAYS = {Plan.PARK_IF_QUICK: 1, Plan.PARK: None}


class Stay:
    """A task's forks and threads share it. A server's has the plan to leave, and never ends."""

    def __init__(self, writer: Writer, plan: Plan, budget: float, park: Park) -> None:
        """All of its waits together take at most ``budget`` seconds."""
        self.writer, self._outbox, self._plan, self._budget, self._park = writer, writer.outbox, plan, budget, park
        self._tag = os.urandom(6).hex()
        self._takes_back = plan not in (Plan.LEAVE, Plan.WAIT)
        self._began: dict[str, datetime] = {}
        """When each run began that it opened."""
        self._resumed_close: Observation | None = None
        """Its close of a run that an earlier process opened, as before a deferral."""
        self._closed: deque[str] = deque(maxlen=4)
        """The runs that it closed last. At a task's end, the task's own is among them."""
        self._confirmed: dict[int, str] = {}
        """By thread: the name after which its records have not been asked about."""
        writer.relay_delay = _RELAY_DELAYS.get(plan, 0)

    @classmethod
    def begin(
        cls, writer: Writer, if_alone: Callable[[], Plan], budget: float, park: Park, fetch: Callable[[], Connections]
    ) -> Stay:
        """A relay that another process started shows a lasting host. Without that sign, ``if_alone`` gives the plan."""
        running = writer.tell_relay(brief=True)
        plan = Plan.LEAVE if writer.owned or (running and not writer.started_relay) else if_alone()
        supplied = plan is Plan.LEAVE and running and not control.wants_connections(writer.outbox)
        if not supplied and plan is not Plan.PARK:
            writer.supply(fetch())
        return cls(writer, plan, budget, park)

    def send(self, observation: Observation) -> None:
        run = observation.run.id
        if observation.state == "START" and self._takes_back:
            self._began[run] = observation.time
        if observation.closes and not observation.from_outside:
            self._closed.append(run)
            if self._takes_back and not observation.started and run not in self._began:
                self._resumed_close = observation
        self.writer.append(Record(observation, self._takes_back, run_began=self._began.get(run)), self._tag)

    def confirm(self) -> None:
        """Wait for what this thread has sent since it last asked, and raise DeliveryError unless all was delivered.

        Only a wait that fails draws on the budget, or a healthy backend would exhaust it in a long loop.
        """
        thread = threading.get_ident()
        since, self._confirmed[thread] = self._confirmed.get(thread, ""), new_name("")
        if self.writer.holds_records or self._plan is Plan.PARK:
            self._park_the_rest()
            return
        self._stop_delaying()
        began = time.monotonic()
        if left := self._wait(self._budget, since, self._confirmed[thread]):
            self._budget = max(0, self._budget - (time.monotonic() - began))
            raise DeliveryError(f"Lineage {_explain(left[0])}")

    def leave(self, *, hurried: bool = False) -> str | None:
        """Carry out the plan. Returns what went wrong, if anything did."""
        if self.writer.holds_records and (error := self.writer.write_held()):
            problem = f"could not be written to the outbox: {error}"
        elif self._plan is Plan.LEAVE:
            self.writer.wake_relay()
            return None
        elif self._plan is Plan.PARK:
            self._park_the_rest()
            return None
        elif self._parked_quickly():
            return None
        # Some of the budget is kept for parking.
        elif left := self._wait(0.95 * (min(self._budget, _HURRIED) if hurried else self._budget)):
            problem = _explain(left[0])
        else:
            self._tell_scheduler_of_close()
            return None
        if self._park_the_rest():
            return f"{problem}. It is parked in Airflow's database for the scheduler to deliver."
        return f"{problem}. It is kept in the outbox: see `airflow-lineage doctor`."

    def linger(self) -> None:
        """For a process that ran tasks itself and ends: wait for what it has sent since."""
        if self.writer.started_relay:
            self._wait(self._budget)

    def _parked_quickly(self) -> bool:
        if self._plan is Plan.PARK_IF_QUICK:
            # If Airflow will not take them, a relay still may.
            with contextlib.suppress(Exception), control.lock(self._outbox, 0) as no_relay:
                if no_relay:
                    self._park_the_rest(keep_copies=True)
                    return True
            self._stop_delaying()
        return False

    def _tell_scheduler_of_close(self) -> None:
        """The run's START was most likely parked, so the scheduler's relay would take the run for open."""
        from airflow_lineage_provider.delivery import receipts

        if close := self._resumed_close:
            had_it = tuple(receipts.destinations(self._outbox))
            notice = Record(attrs.evolve(close, only_if_open=True), delivered=had_it)
            for key, value, _ in parking.parcels({new_name(self._tag): notice.encode()}):
                self._park(key, value)

    def _stop_delaying(self) -> None:
        if self._plan is Plan.PARK_IF_QUICK and not control.is_locked(self._outbox):
            self._plan, self.writer.relay_delay = Plan.WAIT_THEN_PARK, 0
            self.writer.start_relay()

    def _wait(self, seconds: float, since: str = "", until: str = "~") -> list[Outstanding]:
        """What is left of this stay's records between two names, once none is waiting or the time is up."""
        from airflow_lineage_provider.delivery import receipts  # most tasks never need sqlite3

        deadline, pause, woken = time.monotonic() + seconds, 0.005, 0.0
        while True:
            left = receipts.outstanding(self._outbox, self._tag, since, until)
            if all(each.refused for each in left) or (now := time.monotonic()) >= deadline:
                return left
            if now > woken + 1:  # in case the relay was killed
                woken = now
                with contextlib.suppress(OSError):
                    self.writer.wake_relay()
            time.sleep(min(pause, deadline - now))
            pause = min(pause * 1.05, 0.1)

    def _park_the_rest(self, *, keep_copies: bool = False) -> bool:
        from airflow_lineage_provider.delivery import receipts

        with self.writer.handing_over() as records:
            if self._takes_back:
                records |= receipts.undelivered(self._outbox, self._tag)
            for key, value, names in parking.parcels(records):
                self._park(key, value)
                control.tell(self._outbox, Briefing(closed_runs=tuple(self._closed)))
                receipts.withdraw(self._outbox, names, keep_copies=keep_copies)
        return bool(records)


def _explain(left: Outstanding) -> str:
    outcome = "was refused" if left.refused else "was not acknowledged in time"
    return f"{outcome} by {left.destination or 'the relay'}" + (f": {left.reason}" if left.reason else "")
