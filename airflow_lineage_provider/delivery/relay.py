"""The process that empties an outbox: one for each, held by a lock."""

import contextlib
import logging
import logging.handlers
import math
import os
import signal
import socket
import sqlite3
import sys
import time
from collections import deque
from pathlib import Path

import attrs

from airflow_lineage_provider import __version__
from airflow_lineage_provider.delivery import control, intake, ledger, parking, schemas, secrecy
from airflow_lineage_provider.delivery.control import Briefing, Connections, Context, Owner, Pipe
from airflow_lineage_provider.delivery.dispatch import Dispatch
from airflow_lineage_provider.delivery.outbox import Outbox
from airflow_lineage_provider.delivery.queue import Queue, is_damage
from airflow_lineage_provider.delivery.standby import Standby
from airflow_lineage_provider.delivery.status import is_filling, status_of

log = logging.getLogger("airflow_lineage_provider.delivery.relay")

IDLE = 60
_TICK, _GATHER, _TIDY = 1, 0.02, 600


class Relay:
    def __init__(self, outbox: Outbox, service: Context | None = None) -> None:
        """A ``service`` never ends by itself, and its variables win over those that it is briefed with."""
        self._outbox, self._service = outbox, service
        self._context = service
        self._owner: Owner | None = None
        self._connections: Connections = {}
        self._deadline = math.inf
        self._replace = False
        """Whether a new relay should follow this one."""
        self._collector = parking.Collector(outbox)
        self._standby: Standby | None = None
        self._parked_runs: deque[str] = deque(maxlen=1000)
        self._warned = -float(_TIDY)

    def run(self) -> bool:
        """Returns False if another relay keeps the outbox."""
        with Pipe(self._outbox) as pipe, control.lock(self._outbox, 10 if self._service else 0.3) as held:
            if not held:
                return False
            with contextlib.suppress(OSError):
                self._outbox.lock.write_text(f"{os.getpid()}\n", encoding="ascii")
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # the pipe that it was born with
            socket.setdefaulttimeout(60)  # for users' transports that set none
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: self._stop(drain=True))
            log.info("Relay %s started, as process %d", __version__, os.getpid())
            with contextlib.suppress(OSError):
                self._standby = None if self._service else Standby(self._outbox)
            while not self._serve_or_repair(pipe):
                time.sleep(_TICK)
            if self._standby:
                self._standby.keep(None)
            log.info("Relay stopped")
        # A record may have come, and rung, between the last look and the closing of the pipe.
        missed = self._deadline == math.inf and self._outbox.names()
        if (missed or self._replace) and not control.tell(self._outbox):
            control.start(self._outbox, self._handover())
        return True

    def _handover(self) -> Briefing:
        return Briefing(context=self._context, owner=self._owner, connections=self._connections, version=None)

    def _stop(self, *, drain: bool) -> None:
        self._deadline = min(self._deadline, time.monotonic() + (5 if drain else 0))

    def _serve_or_repair(self, pipe: Pipe) -> bool:
        """True when it is time to end."""
        try:
            with (
                contextlib.closing(Queue(self._outbox.database)) as queue,
                contextlib.closing(Dispatch(self._outbox, queue)) as dispatch,
            ):
                self._serve(pipe, queue, dispatch)
            return True
        except Exception as error:
            log.error("The relay will try again after: %s", secrecy.describe(error))
            if is_damage(error):
                with contextlib.suppress(OSError, sqlite3.Error):
                    _rebuild(self._outbox)
            return time.monotonic() > self._deadline or not pipe.exists()

    def _serve(self, pipe: Pipe, queue: Queue, dispatch: Dispatch) -> None:
        names: deque[str] = deque()
        busy, tidied = time.monotonic(), -float(_TIDY)
        while (now := time.monotonic()) < self._deadline and pipe.exists():
            draining = self._deadline < math.inf
            # Listed first, so that each record is handled after the briefing that its writer gave.
            names = names or deque(self._outbox.ready())
            for briefing in pipe.briefings():
                self._hear(briefing, dispatch)
                busy = now
            if self._standby:
                self._standby.keep(self._handover())
            if self._context:
                dispatch.follow(self._context, self._connections)
            if now > tidied + _TIDY:
                tidied = now
                self._tidy(queue)
            if names and dispatch.ready:
                self._take_in(names, queue, dispatch)
                busy = now
            elif dispatch.has_work() or (names and dispatch.analyst):
                busy = now
            elif draining or (now > busy + IDLE and not self._kept()):
                if names:  # for want of a usable configuration, which a new relay would lack too
                    self._stop(drain=False)
                return
            if not (names and dispatch.ready) and pipe.wait(_GATHER if self._deadline < math.inf else _TICK):
                time.sleep(_GATHER)  # leave the processor to the task that rang, and take its records together

    def _tidy(self, queue: Queue) -> None:
        with contextlib.suppress(sqlite3.OperationalError):  # a full disk must not stop deliveries
            ledger.prune(queue)
            schemas.prune(queue)
        self._outbox.sweep()
        self._revive_siblings()

    def _take_in(self, names: deque[str], queue: Queue, dispatch: Dispatch) -> None:
        assert dispatch.analyst
        try:
            intake.take_in(self._outbox, names, queue, dispatch.analyst, dispatch.wake, self._parked_runs)
        except sqlite3.OperationalError as error:  # a full disk, which the couriers may yet make room on
            log.error("Records stay in the inbox: %s", error)
            time.sleep(_TICK)
        if limit := dispatch.settings.outbox_max_mb:
            self._keep_within(limit, queue)

    def _keep_within(self, limit: int, queue: Queue) -> None:
        if dropped := queue.trim(limit * 1_000_000):
            log.error("The outbox is at its limit of %d MB, so its %d oldest events were dropped", limit, dropped)
        elif is_filling(queue.size(), limit) and time.monotonic() > self._warned + _TIDY:
            self._warned = time.monotonic()
            log.warning("The outbox is over half of its limit of %d MB, at which its oldest events are dropped", limit)

    def _revive_siblings(self) -> None:
        """A container that comes back under another host name has left its outbox behind on the same volume."""
        for sibling in self._outbox.siblings():
            with contextlib.suppress(OSError, sqlite3.Error):
                if self._context and not control.is_locked(sibling) and status_of(sibling).waiting:
                    control.start(sibling, Briefing(context=self._context, connections=self._connections))

    def _kept(self) -> bool:
        return bool(self._service or (self._owner and self._owner.alive()))

    def _hear(self, briefing: Briefing, dispatch: Dispatch) -> None:
        outdated = briefing.version not in (None, __version__)
        if (outdated or briefing.order == "stop") and not self._service:
            self._replace = outdated
            self._stop(drain=False)
        from_owner = briefing.owner is not None and briefing.owner.alive()
        if briefing.owner and from_owner:
            self._owner = briefing.owner
            self._collector.serve(briefing.owner)
        if context := briefing.context:
            # While the scheduler lives, a `dags test` with other variables must not divert its events.
            outranked = self._owner and not from_owner and briefing.order != "flush" and self._owner.alive()
            if not self._context or not (context.tentative or outranked):
                own = self._service.variables if self._service else {}
                self._context = attrs.evolve(context, variables={**context.variables, **own})
        if briefing.order == "flush":
            dispatch.hurry()
        self._parked_runs += briefing.closed_runs
        if briefing.connections:
            self._connections = {**self._connections, **briefing.connections}
            dispatch.fetcher.note_fetch()


def _rebuild(outbox: Outbox) -> None:
    damaged = outbox.set_aside(outbox.database)
    for suffix in ("-wal", "-shm"):
        with contextlib.suppress(FileNotFoundError):
            os.rename(f"{outbox.database}{suffix}", f"{damaged}{suffix}")
    with contextlib.closing(Queue(outbox.database)) as queue:
        queue.salvage(damaged)
    log.error("The queue was damaged. What could be read goes on, and the file is kept as %s", damaged)


def log_to(handler: logging.Handler) -> None:
    handler.setFormatter(secrecy.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.raiseExceptions = False
    for logger in map(logging.getLogger, ("airflow_lineage_provider", "openlineage.client.transport.console")):
        # Its own handler, since a user's transport that imports Airflow replaces the root's.
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)


if __name__ == "__main__":
    _outbox = Outbox(Path(sys.argv[1]))
    log_to(logging.handlers.RotatingFileHandler(_outbox.log, maxBytes=5_000_000, backupCount=1, encoding="utf-8"))
    os.dup2(1, 2)  # from here on, nothing reaches the log unmasked
    try:
        Relay(_outbox).run()
    except Exception:
        log.exception("The relay failed")
    os._exit(0)  # without waiting for a transport's threads
