"""A host with a real outbox and a real relay, written to without Airflow."""

import contextlib
import json
import os
import subprocess
import sys
import uuid
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import attrs
import psutil

from airflow_lineage_provider import settings
from airflow_lineage_provider.delivery import control
from airflow_lineage_provider.delivery.outbox import Outbox, Record
from airflow_lineage_provider.delivery.status import status_of
from airflow_lineage_provider.delivery.stay import Plan, Stay
from airflow_lineage_provider.delivery.writer import Writer
from airflow_lineage_provider.model import JobId, Observation, Run
from tests.support.collector import wait_for


def new_run(job="dag.task"):
    return Run(JobId("default", job), str(uuid.uuid4()))


def seen(run, state, **fields):
    return Observation(run=run, state=state, time=datetime.now(UTC), **fields)


def whole(job="dag.task", **fields):
    """A run in one record, which makes a START and a COMPLETE."""
    return seen(new_run(job), "COMPLETE", started=datetime.now(UTC), **fields)


def http(collector, **extra):
    return {"type": "http", "url": collector.url, **extra}


def histories(events):
    """Each run's states in order of arrival, without the immediate repeats that at-least-once delivery allows."""
    found = defaultdict(list)
    for event in events:
        states = found[event["run"]["runId"]]
        if states[-1:] != [event["eventType"]]:
            states.append(event["eventType"])
    return dict(found)


def _text(value):
    return json.dumps(value) if isinstance(value, dict | list) else str(value)


class Host:
    def __init__(self, home):
        self.home = Path(home)
        self.home.mkdir(exist_ok=True)
        self.configure()

    def configure(self, env=None, **options):
        """Replace the ``[lineage_provider]`` options and other variables, and give a writer that has them."""
        self.variables = {
            "AIRFLOW_HOME": str(self.home),
            **{f"AIRFLOW__LINEAGE_PROVIDER__{key.upper()}": _text(value) for key, value in options.items()},
            **{name: _text(value) for name, value in (env or {}).items()},
        }
        loaded = settings.load(lambda section, key: self.variables.get(f"AIRFLOW__{section}__{key}".upper()))
        self.settings = attrs.evolve(loaded, home=self.home)
        self.outbox = Outbox.for_writing(self.settings)
        self.writer = Writer(self.outbox, control.Context(self.variables, str(self.home)), self.settings.outbox_max_mb)
        return self.writer

    def send(self, *observations):
        for observation in observations:
            self.writer.append(Record(observation))

    def task(self, park=None, if_alone=Plan.WAIT_THEN_PARK, connections=None):
        return Stay.begin(self.writer, lambda: if_alone, self.settings.flush_timeout, park, lambda: connections or {})

    def status(self):
        return status_of(self.outbox)

    def destination(self, name):
        return next((each for each in self.status().destinations if each.name == name), None)

    def drained(self, seconds=60):
        wait_for(lambda: not self.status().waiting, seconds, "the outbox to empty", pause=0.03)

    def _processes(self):
        """Those that were started for this outbox."""
        return [p for p in psutil.process_iter(["cmdline"]) if str(self.outbox.path) in (p.info["cmdline"] or ())]

    def relays(self):
        others = {"/bin/sh", "airflow_lineage_provider.delivery.standby"}
        return [process for process in self._processes() if others.isdisjoint(process.info["cmdline"])]

    def relay(self):
        def running():
            return next((p for p in self.relays() if p.pid == control.relay_pid(self.outbox)), None)

        return wait_for(running, 30, "a relay", pause=0.02)

    def kill_relay(self):
        """With the standby that would bring it back."""
        while self._kill_all() or control.tell(self.outbox):
            pass

    def _kill_all(self):
        for process in (found := self._processes()):
            with contextlib.suppress(psutil.Error):
                process.kill()
        return found

    def line(self, *arguments):
        return [Path(sys.executable).with_name("airflow-lineage"), *arguments]

    def environment(self):
        return {"PATH": os.defpath, "HOME": str(self.home), **self.variables}

    def command(self, *arguments):
        line, env = self.line(*arguments), self.environment()
        return subprocess.run(line, env=env, cwd=self.home, capture_output=True, text=True)

    def on_disk(self):
        """Every byte under the home."""
        return b"".join(path.read_bytes() for path in self.home.rglob("*") if path.is_file())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        while self._kill_all():
            pass
