#!/usr/bin/env python
"""Run a task with one emit_query_lineage call under each fault, on a real scheduler, and print what came of it.

The backend recovers once the task's DAG run has ended. Four events are due: the task's and the query's START and close.
"""

import argparse
import contextlib
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.collector import Collector, free_port
from tests.support.slots import deployment, providers, run_timed

FAULTS = {
    "none": ("plain", 200),
    "backend refuses": ("plain", "refuse"),
    "backend answers 500": ("plain", 500),
    "429 with Retry-After": ("plain", 429),
    "backend hangs": ("plain", "hang"),
    "30 KB of SQL": ("long", 200),
    "SIGKILL": ("killed", 200),
}


def try_fault(airflow, port, dag, fault, patience):
    recovered = threading.Event()

    def answer(*_):
        status = 200 if recovered.is_set() else fault
        if status == "hang":
            recovered.wait()
        return 504 if status == "hang" else status, {"Retry-After": "1", "Connection": "close"}

    with contextlib.ExitStack() as stack:

        def listen():
            backend = stack.enter_context(Collector(port))
            backend.answer, backend.handle_error = answer, lambda *_: None
            return backend

        backend = None if fault == "refuse" else listen()
        run, began, ended = run_timed(airflow, dag)
        [state] = airflow.finish(run).values()
        recovered.set()
        backend = backend or listen()

        def arrived():
            ours = [e for e in backend.events if e["job"]["name"].startswith(f"{dag}.")]
            return len({(e["run"]["runId"], e["eventType"]) for e in ours})

        deadline = time.monotonic() + patience
        while (arrived() < 4 or len(backend.of(dag)) < 2) and time.monotonic() < deadline:
            time.sleep(0.2)
        return f"{ended - began:.2f} s | {arrived()} of 4 | {state}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--official", metavar="VENV", help="a virtualenv with apache-airflow-providers-openlineage")
    parser.add_argument("--patience", type=float, default=20, help="seconds to wait for events after the recovery")
    args = parser.parse_args()
    print("| Provider | Fault | Worker slot held | Events delivered | Task |\n|---|---|---|---|---|")
    for provider, python in providers(args.official).items():
        port = free_port()
        with deployment(provider, python, f"http://127.0.0.1:{port}") as airflow:
            try_fault(airflow, port, *FAULTS["none"], args.patience)  # to warm up
            for name, (dag, fault) in FAULTS.items():
                print(f"| {provider} | {name} | {try_fault(airflow, port, dag, fault, args.patience)} |", flush=True)


if __name__ == "__main__":
    main()
