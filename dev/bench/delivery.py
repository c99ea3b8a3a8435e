#!/usr/bin/env python
"""Time the hand-off and the relay alone and, with --scheduler, whole tasks beside the official provider."""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from airflow_lineage_provider.model import Query
from tests.delivery.kafka import kafka, running_broker
from tests.support.collector import Collector, wait_for
from tests.support.events import NAMESPACE, statements
from tests.support.host import Host, http, new_run, whole
from tests.support.slots import deployment, providers, run_timed

SIZES = (50, 500, 5000)
SQL = "INSERT INTO totals SELECT c.name, sum(o.amount) + %d FROM orders o JOIN customers c ON c.id = o.who GROUP BY 1"


def show(label, value):
    print(f"{label:68}{value}", flush=True)


def query(number):
    return whole(f"d.t.manual_query.{number}", parent=new_run(), queries=(Query(SQL % number, NAMESPACE, "d", "s"),))


def declared(number):
    return whole(f"d.t{number % 100}", parent=new_run(), lineage=statements(f"a{number % 100}.x > b.y"))


def wide(datasets):
    inputs = " ".join(f"a{number}" for number in range(datasets))
    return whole("d.wide", parent=new_run(), lineage=statements(f"{inputs} > b"))


def milliseconds(times):
    return ", ".join(f"{seconds * 1000:,.2f}" for seconds in times) + " ms"


def family(relay):
    return [relay, *relay.children()]


def cpu(relay):
    return sum(sum(process.cpu_times()[:2]) for process in family(relay))


def memory(relay):
    return " + ".join(f"{process.memory_info().rss >> 20} MB" for process in family(relay))


def arrival(host, backend, observation):
    due, began = len(backend.events) + 2, time.perf_counter()
    host.send(observation)
    wait_for(lambda: len(backend.events) >= due, pause=0.001)
    return (time.perf_counter() - began) * 1000


def time_arrival(home):
    with Collector() as backend, Host(home) as host:
        host.configure(transport=http(backend))
        for kind, make in (("declared", declared), ("SQL", query)):
            cold = []
            for number in range(3):
                host.kill_relay()
                cold.append(arrival(host, backend, make(number)))
            show(f"{kind} run arrives, no relay running", f"{median(cold):.0f} ms")
            warm = median(arrival(host, backend, make(number)) for number in range(20))
            show(f"{kind} run arrives, relay running", f"{warm:.0f} ms")
        relay = host.relay()
        show("memory of the relay and its analyst", memory(relay))
        before = cpu(relay)
        time.sleep(20)
        show("relay CPU when idle", f"{(cpu(relay) - before) / 20:.2%}")


def relay_seconds(host, observations):
    """The relay's CPU time to deliver them."""
    relay = host.relay()
    before = cpu(relay)
    host.send(*observations)
    wait_for(lambda: not host.status().waiting, 3600, pause=0.2)
    return cpu(relay) - before


def time_destinations(folder):
    with Collector() as backend, running_broker() as broker:
        destinations = {
            "HTTP": {"transport": http(backend)},
            "Kafka": {"transport": kafka(broker)},
            "a file": {"transport": {"type": "file", "log_file_path": f"{folder}/events", "append": True}},
            "the store": {},
        }
        for name, options in destinations.items():
            with Host(Path(folder, name)) as host:
                host.configure(**options)
                host.send(query(0))
                host.drained()
                costs = [relay_seconds(host, map(query, range(count))) / count for count in SIZES]
                show(f"relay CPU for each SQL run of {SIZES}, to {name}", milliseconds(costs))
                show("  then, memory of the relay and its analyst", memory(host.relay()))
                costs = [
                    relay_seconds(host, map(wide, [size] * (2000 // size or 1))) / max(size, 2000) for size in SIZES
                ]
                show(f"relay CPU for each dataset, in runs of {SIZES}", milliseconds(costs))
            backend.events.clear()


def time_backlog(home):
    """`doctor` during an outage, and `flush` after it."""
    with Collector() as backend, Host(home) as host:
        host.configure(transport=http(backend))
        times = {"doctor": [], "flush": []}
        for count in SIZES:
            backend.answer = lambda *_: 503
            host.send(*map(declared, range(count)))
            wait_for(lambda: not host.outbox.names(), 3600)
            for command, status in (("doctor", 503), ("flush", 200)):
                backend.answer, began = lambda *_, status=status: status, time.perf_counter()
                host.command(command)
                times[command].append(time.perf_counter() - began)
        for command, found in times.items():
            show(f"{command}, with a backlog of {SIZES} runs", milliseconds(found))


def time_handoff(home, count):
    with Host(home) as host:
        os.environ.update(host.variables)
        from airflow_lineage_provider.integration import handoff

        for kind, make in (("declared", declared), ("SQL", query)):
            handoff.send(make(0))
            times = []
            for observation in map(make, range(count)):
                began = time.perf_counter()
                handoff.send(observation)
                times.append((time.perf_counter() - began) * 1000)
            show(f"hand-off of a {kind} run, with redaction", f"{median(times):.3f} ms")


def time_tasks(official, rounds, kinds):
    """The providers take turns. A task makes one emit_query_lineage call, or 1,000, and the backend takes 20 ms."""
    for fresh in kinds:
        with contextlib.ExitStack() as stack:
            arms = {}
            for name, python in providers(official).items():
                backend = stack.enter_context(Collector())
                backend.answer = lambda event, _: time.sleep(0.02) or event.update(arrived=time.time()) or 200
                arms[name] = stack.enter_context(deployment(name, python, backend.url, fresh=fresh)), backend
            for dag, turns in {"idle": rounds, "plain": rounds, **({} if fresh else {"many": 1})}.items():
                samples = {name: [] for name in arms}
                for _ in range(turns + (turns > 1)):
                    for name, (airflow, backend) in arms.items():
                        backend.events.clear()
                        run, began, ended = run_timed(airflow, dag)
                        airflow.finish(run)
                        [close] = wait_for(lambda b=backend, job=f"{dag}.work": b.of(job, "COMPLETE"), 600)
                        happened = datetime.fromisoformat(close["eventTime"]).timestamp()
                        samples[name].append((ended - began, close["arrived"] - happened))
                for name, found in samples.items():
                    held, late = (median(column) * 1000 for column in zip(*found[-turns:], strict=True))
                    label = f"{name}, {dag} task, {'fresh interpreter and no relay' if fresh else 'forked'}"
                    show(label, f"slot held {held:.0f} ms; close arrives after {late:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", action="store_true", help="time whole tasks instead")
    parser.add_argument("--fresh", action="store_true", help="of those, only the ones in a fresh interpreter")
    parser.add_argument("--official", metavar="VENV", help="a virtualenv with apache-airflow-providers-openlineage")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if args.scheduler:
        time_tasks(args.official, args.rounds, [True] if args.fresh else [False, True])
        return
    with tempfile.TemporaryDirectory() as folder:
        time_arrival(Path(folder, "arrival"))
        time_destinations(folder)
        time_backlog(Path(folder, "backlog"))
        time_handoff(Path(folder, "handoff"), 1000)


if __name__ == "__main__":
    main()
