"""An Airflow process's side of the outbox: append records, and keep a relay running for them."""

import contextlib
import errno
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Iterator

import attrs

from airflow_lineage_provider.delivery import control
from airflow_lineage_provider.delivery.control import Briefing, Connections, Context, Owner
from airflow_lineage_provider.delivery.outbox import Outbox, Record, new_name

log = logging.getLogger(__name__)

_HELD_BYTES = 64_000_000
_BRIEF_EVERY = 1
_BLOCK = 4096


class Writer:
    """Safe to use from any thread or fork."""

    def __init__(self, outbox: Outbox, context: Context, limit_mb: int) -> None:
        self.outbox, self._limit = outbox, limit_mb * 1_000_000
        self.relay_delay: float | None = 0
        """Seconds after which a relay that this starts begins to load. With None, it starts none."""
        self._briefing = Briefing(context=context)
        self._connections: Connections = {}
        self._briefed = -float(_BRIEF_EVERY)
        self._created = False
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        """What a fork must not inherit."""
        self._lock = threading.RLock()
        self._held: deque[tuple[str, bytes]] = deque()
        self._held_bytes = 0
        self.started_relay = False

    @property
    def owned(self) -> bool:
        """Whether this is the scheduler, or descends from it."""
        return self._briefing.owner is not None

    @property
    def holds_records(self) -> bool:
        """Whether some are in memory, because the disk would not take them."""
        return bool(self._held)

    def own(self, owner: Owner) -> None:
        """A former scheduler's relay is replaced, since its proxies, certificates and cloud keys may be stale."""
        self._briefing = attrs.evolve(self._briefing, owner=owner)
        control.stop(self.outbox, 3)
        self.wake_relay(brief=True)

    def supply(self, connections: Connections) -> None:
        """Give connections to the relay that runs, and to any that this starts."""
        self._connections = connections
        control.tell(self.outbox, Briefing(connections=connections))

    def append(self, record: Record, tag: str = "") -> None:
        """The ``tag`` ends the record's name, so that a task can tell its own from others'."""
        data = record.encode()
        with self._lock:
            if self._held_bytes > _HELD_BYTES and self.write_held():
                raise OSError(errno.ENOSPC, f"{self.outbox.path} cannot be written, and no more is held in memory")
            self._held.append((new_name(tag), data))
            self._held_bytes += len(data)
            if (error := self.write_held()) and len(self._held) == 1:
                log.warning("Lineage is held in memory, as the outbox cannot be written: %s", error)

    def write_held(self) -> OSError | None:
        with self._lock:
            try:
                if not self._created:
                    self.outbox.create()
                    self._created = True
                # First, so that the relay has this process's configuration before its records.
                self.wake_relay()
                while self._held:
                    self.outbox.append(*self._held[0])
                    self._held_bytes -= len(self._held.popleft()[1])
                self.wake_relay()
            except OSError as error:
                self._created = False
                return error
        return None

    @contextlib.contextmanager
    def handing_over(self) -> Iterator[dict[str, bytes]]:
        """The records in memory, by name. They are forgotten unless the block raises."""
        with self._lock:
            yield dict(self._held)
            self._held, self._held_bytes = deque(), 0

    def wake_relay(self, *, brief: bool = False) -> None:
        """Wake the relay, or start one."""
        with self._lock:
            if not self.tell_relay(brief=brief) and self.relay_delay is not None:
                # Only a relay enforces the limit, so this does in case none can start.
                full = self._limit and len(self.outbox.names()) * _BLOCK > self._limit
                self.start_relay(self.relay_delay)
                if full:
                    raise OSError(errno.ENOSPC, "the outbox is at its limit")

    def start_relay(self, delay: float = 0) -> None:
        self.started_relay = True
        control.start(self.outbox, attrs.evolve(self._briefing, connections=self._connections), delay)

    def tell_relay(self, *, brief: bool) -> bool:
        """False if none runs. The briefing is repeated, since another process may have started one without it."""
        if brief or time.monotonic() > self._briefed + _BRIEF_EVERY:
            self._briefed = time.monotonic()
            return control.tell(self.outbox, self._briefing)
        return control.tell(self.outbox)
