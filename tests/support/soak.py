"""Events written by many processes while backends, writers, their scheduler and the relay fail at random."""

import collections
import contextlib
import os
import random
import signal
import threading
import time
import uuid

import psutil

from airflow_lineage_provider.delivery.control import Owner
from airflow_lineage_provider.model import JobId, Query, Run
from tests.support.collector import Collector
from tests.support.events import NAMESPACE
from tests.support.host import http, seen

STATES = ("START", "RUNNING", "COMPLETE")
FAULTS = ("backend", "backend", "writer", "writer", "scheduler", "relay", "analyst")


class Backend(Collector):
    """Keeps only each run's states, and fails as its ``mood`` says."""

    def __init__(self, seed):
        super().__init__()
        self.events = collections.deque(maxlen=0)
        self.answer, self.mood, self.random = self._answer, 200, random.Random(seed)
        self.states, self.repeats = collections.defaultdict(list), 0

    def _answer(self, event, _):
        mood = self.random.choice([200, 200, 500, 503]) if self.mood == "flaky" else self.mood
        if mood in (200, "forgetful"):
            states = self.states[event["run"]["runId"]]
            if states[-1:] == [event["eventType"]]:
                self.repeats += 1
            else:
                states.append(event["eventType"])
        return 504 if mood == "forgetful" else mood  # it took the event, but its answer was lost

    def handle_error(self, *_):
        """A killed relay breaks its connection."""


def _run(writer, number):
    return Run(JobId("soak", f"dag{writer}.task{number % 50}"), str(uuid.UUID(int=writer << 64 | number)))


def _write(host, writer, runs, journal, pause):
    """Resumes where a killed predecessor last noted its progress, so it may write a record again."""
    if writer == 0:  # it stands for the scheduler, which replaces the relay at each of its starts
        host.writer.own(Owner(os.getpid(), psutil.Process().create_time(), "sqlite://", ""))
    for number in range(int(os.pread(journal, 12, 12 * writer).strip(b"\0") or 0), runs):
        sql = f"INSERT INTO t{number % 50} SELECT a, b + {number} FROM s"
        queries = (Query(sql, NAMESPACE, "shop", "public"),) if number % 20 == 0 else ()
        run = _run(writer, number)
        host.send(*(seen(run, state, queries=queries) for state in STATES))
        os.pwrite(journal, b"%12d" % (number + 1), 12 * writer)
        time.sleep(pause)


def soak(host, events, *, writers=8, rate=300, fault_every=1.0, seed=0):
    """Returns what each backend lacks or got out of order, and figures about the run."""
    chance, runs = random.Random(seed), -(-events // (writers * len(STATES)))
    faults, memory = collections.Counter(), []
    with Backend(seed) as steady, Backend(seed + 1) as moody, open(host.home / "journal", "w+b") as journal:
        host.configure(transport={"type": "composite", "transports": [http(steady), http(moody)]})

        def fork(writer):
            if child := os.fork():
                return child
            try:
                _write(host, writer, runs, journal.fileno(), writers * len(STATES) / rate)
                os._exit(0)
            finally:
                os._exit(1)

        children = {fork(writer): writer for writer in range(writers)}
        deck = []
        while children:
            time.sleep(chance.uniform(0, 2 * fault_every))
            for relay in host.relays():
                with contextlib.suppress(psutil.Error):
                    memory.append(relay.memory_info().rss)
            deck = deck or chance.sample(FAULTS, len(FAULTS))  # so that even a short run has each kind
            faults[fault := deck.pop()] += 1
            if fault == "backend":
                moody.mood = chance.choice(["flaky", "forgetful", 401, 429, 500, 503])
                threading.Timer(chance.uniform(0, fault_every), setattr, (moody, "mood", 200)).start()
            elif fault in ("writer", "scheduler"):
                victim = min(children, key=children.get) if fault == "scheduler" else chance.choice(list(children))
                os.kill(victim, signal.SIGKILL)
            else:
                for relay in host.relays():
                    with contextlib.suppress(psutil.Error):
                        for victim in [relay] if fault == "relay" else relay.children():
                            victim.kill()
            for child in list(children):
                ended, status = os.waitpid(child, os.WNOHANG)
                if ended:
                    assert os.waitstatus_to_exitcode(status) in (0, -signal.SIGKILL)
                    writer = children.pop(child)
                    children |= {fork(writer): writer} if status else {}
        done = host.command("flush", "--timeout", "120")
        assert done.returncode == 0, done.stderr
    expected = [_run(writer, number).id for writer in range(writers) for number in range(runs)]
    wrong = {run: b.states[run] for b in (steady, moody) for run in expected if tuple(b.states[run]) != STATES}
    quarter = max(1, len(memory) // 4)
    return wrong, {
        "events": len(expected) * len(STATES),
        "faults": dict(faults),
        "repeats": steady.repeats + moody.repeats,
        "relay MB, peak by quarter": [max(memory[n * quarter : (n + 1) * quarter] or [0]) >> 20 for n in range(4)],
    }
