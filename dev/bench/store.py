"""The store's speed: traversal and export at two sizes, and ingestion beside Feast's OpenLineage consumer.

    python dev/bench/store.py scale [--sizes 10000 100000] [--folder DIR] [--url URL URL]
    python dev/bench/store.py ingest --feast PYTHON     (an interpreter that has feast[openlineage])

The warehouse is made of areas of 100 tables. Each table has its own task and ten column edges from two earlier tables.
"""

import argparse
import functools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from airflow_lineage_provider.events import write_events
from airflow_lineage_provider.model import (
    Column,
    ColumnEdge,
    DatasetId,
    Field,
    JobId,
    Lineage,
    Observation,
    Run,
    Schema,
)
from airflow_lineage_provider.store import Store

AREA = 100

CONSUMERS = {
    "ours": """
from airflow_lineage_provider.store import Store
add = Store(url).add
""",
    "Feast": """
from feast.openlineage.processor import OpenLineageProcessor
from feast.openlineage.store import OpenLineageStore
store = OpenLineageStore(connection_string=url)
store.initialize()
processor = OpenLineageProcessor(store)
def add(events):
    assert processor.process_batch(events)["successful"] == len(events)
""",
}
INGEST = """
import json, sys, time
url, events, size = sys.argv[1], json.load(open(sys.argv[2])), int(sys.argv[3])
{consumer}
wall, cpu = time.perf_counter(), time.process_time()
for start in range(0, len(events), size):
    add(events[start:start + size])
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def table(area, number):
    return DatasetId("postgres://db:5432", f"shop.area{area}.table{number}")


@functools.cache
def template(day):
    """One area's events as JSON, with the word AREA in place of its number."""
    choose, events = random.Random(0), []
    moment = datetime(2026, 1, 1, tzinfo=timezone.utc) + timedelta(days=day)
    for number in range(AREA):
        target = table("AREA", number)
        sources = [table("AREA", choose.randrange(max(0, number - 20), number or 1)) for _ in range(2)]
        edges = {ColumnEdge(Column(sources[n % 2], f"c{n}"), Column(target, f"c{n}")) for n in range(10)}
        lineage = Lineage(
            inputs=frozenset(sources),
            outputs=frozenset([target]),
            edges=frozenset(edges),
            schemas={target: Schema(tuple(Field(f"c{n}", "int") for n in range(10)))},
        )
        place = {"dagId": "areaAREA", "runId": f"scheduled__{day}", "taskId": f"load{number}", "mapIndex": -1}
        events += write_events(
            Observation(
                run=Run(JobId("default", f"areaAREA.load{number}"), f"{day:08}-{number:04}-7000-8000-AREA"),
                parent=Run(JobId("default", "areaAREA"), f"{day:08}-9999-7000-8000-AREA"),
                state="COMPLETE",
                started=moment + timedelta(seconds=number),
                time=moment + timedelta(seconds=number + 1),
                lineage=lineage,
                run_facets={"airflowRun": place},
                job_facets={"sql": {"query": f"CREATE TABLE {target.name} AS SELECT * FROM {sources[0].name}"}},
            )
        )
    return json.dumps(events)


def area_events(area, day=0):
    return json.loads(template(day).replace("-AREA", f"-{area:012}").replace("AREA", str(area)))


def filled(url, size):
    store, cpu = Store(url), time.process_time()
    missing = range(len(store.dag_ids()), size // AREA)
    count = sum(store.add(area_events(area)) for area in missing)
    if count:
        print(f"{size:,} datasets: {count:,} events stored at {count / (time.process_time() - cpu):,.0f} a CPU second")
    return store


def exported(url, folder):
    """CPU seconds and peak megabytes of the export command."""
    command = [Path(sys.executable).with_name("airflow-lineage"), "export", "--format", "openlineage", "-o", os.devnull]
    environment = {**os.environ, "AIRFLOW_HOME": str(folder), "AIRFLOW__LINEAGE_PROVIDER__STORE_URL": url}
    # A child's peak starts from its parent's size, so a small process launches it.
    launcher = "import os, subprocess as s, sys; r = os.wait4(s.Popen(sys.argv[1:]).pid, 0); assert not r[1]; print(r[2].ru_utime + r[2].ru_stime, r[2].ru_maxrss / 1024)"  # noqa: E501
    return map(float, subprocess.check_output([sys.executable, "-c", launcher, *command], env=environment).split())


def scale(args):
    urls = args.url or [f"sqlite:///{args.folder}/{size}.db" for size in args.sizes]
    stores = list(map(filled, urls, args.sizes))
    questions = {
        "upstream of a table": lambda store: store.trace(table(7, 99), "upstream"),
        "downstream of a table": lambda store: store.trace(table(7, 0), "downstream"),
        "downstream of a column": lambda store: store.trace(Column(table(7, 0), "c0"), "downstream"),
        "both ways, 2 deep, with columns": lambda store: store.trace(table(7, 50), "both", depth=2, columns=True),
        "one table's details": lambda store: store.dataset(table(7, 50)),
    }
    # CPU time ignores other load on the machine, but would also leave out a database server's work.
    clock, unit = (time.perf_counter, "median ms") if args.url else (time.process_time, "median CPU ms")
    print(f"\n{unit:34}{args.sizes[0]:>9,}{args.sizes[1]:>9,}    ratio")
    for name, ask in questions.items():
        assert ask(stores[0]) == ask(stores[1])
        times = [[], []]
        for _ in range(21):
            for store, found in zip(stores, times, strict=True):
                start = clock()
                ask(store)
                found.append(clock() - start)
        small, large = map(statistics.median, times)
        print(f"{name:34}{small * 1000:9.1f}{large * 1000:9.1f}{large / small:9.2f}")
    for url, size in zip(urls, args.sizes, strict=True):
        cpu, peak = exported(url, args.folder)
        print(f"export of {size:,} datasets: {cpu:.1f} CPU seconds, {peak:.0f} MB at the peak")


def ingest(args):
    cases = {
        "new jobs": [event for area in range(3) for event in area_events(area)],
        "3 runs of each job": [event for day in range(3) for event in area_events(0, day)],
    }
    print(f"{'events a second':38}{'ours':>7}{'Feast':>7}  ratio  in CPU time")
    for name, events in cases.items():
        (path := args.folder / "events.json").write_text(json.dumps(events))
        for size in (200, 1):
            times = []
            for python, consumer in zip([sys.executable, args.feast], CONSUMERS.values(), strict=True):
                url = f"sqlite:///{tempfile.mkdtemp(dir=args.folder)}/store.db"
                command = [python, "-c", INGEST.format(consumer=consumer), url, path, str(size)]
                times.append(list(map(float, subprocess.check_output(command).split()[-2:])))
            (wall, cpu), (their_wall, their_cpu) = times
            rates = f"{len(events) / wall:7,.0f}{len(events) / their_wall:7,.0f}"
            print(f"{f'{name}, {size} at a time':38}{rates}{their_wall / wall:7.1f}{their_cpu / cpu:13.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
        parser.add_argument("part", choices=["scale", "ingest"])
        parser.add_argument("--sizes", nargs=2, type=int, default=[10_000, 100_000])
        parser.add_argument("--folder", type=Path, default=scratch, help="keep the stores here, to use them again")
        parser.add_argument("--url", nargs=2, help="two empty databases to use in place of SQLite files")
        parser.add_argument("--feast", default=sys.executable, metavar="PYTHON")
        arguments = parser.parse_args()
        {"scale": scale, "ingest": ingest}[arguments.part](arguments)
