"""SQL analysis in a child of the relay, where a hang or a crash costs one record its detail and nothing more."""

import contextlib
import importlib
import os
import resource
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

import attrs
import msgspec

from airflow_lineage_provider.delivery import control
from airflow_lineage_provider.delivery.outbox import Record
from airflow_lineage_provider.delivery.queue import Queue
from airflow_lineage_provider.delivery.schemas import PatientStore, Schemas
from airflow_lineage_provider.events.analysis import analysed, unanalysed
from airflow_lineage_provider.model import Observation
from airflow_lineage_provider.settings import Settings

_BUDGET, _PATIENCE = 30, 120
"""Seconds for a record: of processor time, so that a busy host costs no lineage, and on the clock."""
_TIMERS = (signal.SIGPROF, signal.SIGALRM)
"""Left unhandled, they end the child even inside compiled code."""
_IDLE, _MEMORY = 600, 2 << 30


@attrs.frozen(repr=False)
class Sources:
    """What the child needs beside the records."""

    settings: Settings
    database: Path
    store: str | None
    glue: Mapping[str, Any] | None


class Analyst:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._child: tuple[subprocess.Popen[bytes], Connection[Any, Any]] | None = None
        self._used = 0.0
        self._fatal: tuple[object, str] = (None, "")
        """The last run and queries that ended the child, and how, since a close repeats the queries of its START."""

    def is_needed(self, observation: Observation) -> bool:
        lineage = observation.lineage
        return bool(observation.queries or (self.sources.glue and (lineage.inputs or lineage.outputs)))

    def analyse(self, observation: Observation, if_slow: Callable[[], None]) -> Observation:
        if not self.is_needed(observation):
            return analysed(observation, self.sources.settings)
        if (work := (observation.run, observation.queries)) != self._fatal[0]:
            with contextlib.suppress(EOFError, OSError):
                return self._ask(observation, if_slow)
            if (status := self.close()) == -signal.SIGKILL:  # perhaps no fault of this record's
                with contextlib.suppress(EOFError, OSError):
                    return self._ask(observation, if_slow)
                status = self.close()
            cause = "took too long" if -(status or 0) in _TIMERS else "crashed"
            self._fatal = (work, cause)
        return unanalysed(observation, self.sources.settings, f"The SQL analysis {self._fatal[1]}")

    def start(self) -> Connection[Any, Any]:
        """Start the child unless it runs, without waiting for it to load."""
        if not self._child:
            ours, theirs = Pipe()
            with theirs:
                self._child = subprocess.Popen(control.python(__name__), stdin=theirs.fileno()), ours
            ours.send_bytes(msgspec.msgpack.encode(self.sources, enc_hook=str))
        self._used = time.monotonic()
        return self._child[1]

    def _ask(self, observation: Observation, if_slow: Callable[[], None]) -> Observation:
        channel = self.start()
        channel.send_bytes(Record(observation).encode())
        if not channel.poll(0.02):
            if_slow()
        if not channel.poll(_PATIENCE + 10):  # stopped, so that even its timers cannot end it
            raise TimeoutError
        return Record.decode(channel.recv_bytes()).observation

    def rest_if_idle(self) -> None:
        if time.monotonic() > self._used + _IDLE:
            self.close()

    def close(self) -> int | None:
        """End the child, and give its exit status."""
        if not self._child:
            return None
        (process, channel), self._child = self._child, None
        channel.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)
        process.kill()
        return process.wait()


def _serve(channel: Connection[Any, Any]) -> None:
    sources = msgspec.msgpack.decode(channel.recv_bytes(), type=Sources, dec_hook=lambda kind, value: kind(value))
    glue = None
    if sources.glue:
        with contextlib.suppress(ImportError, ValueError):  # `doctor` reports it, and the SQL is still analysed
            from airflow_lineage_provider.catalogs.glue import Glue

            glue = Glue(sources.glue)
    schemas = Schemas(Queue(sources.database), glue, PatientStore(sources.store) if sources.store else None)
    while True:
        observation = Record.decode(channel.recv_bytes()).observation
        signal.setitimer(signal.ITIMER_PROF, _BUDGET)
        signal.alarm(_PATIENCE)
        try:
            observation = analysed(observation, sources.settings, [schemas], link=glue.linked if glue else None)
        except Exception as error:  # its message might quote SQL that the settings keep out of events
            observation = unanalysed(observation, sources.settings, f"The SQL analysis failed: {type(error).__name__}")
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.alarm(0)
        channel.send_bytes(Record(observation).encode())


if __name__ == "__main__":
    for _timer in _TIMERS:  # a task that started the relay may have been ignoring them
        signal.signal(_timer, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _TIMERS)
    with contextlib.suppress(ValueError, OSError):  # a lower limit stands
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would put credentials on disk
    with contextlib.suppress(ImportError):  # each record then reports it as a gap
        importlib.import_module("airflow_lineage_provider.sql")  # while the relay still loads its transports
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        _serve(Connection(0))
    os._exit(0)  # without waiting for a look-up that hangs
