"""A warehouse of any size for the store's benchmarks, and how they run commands and print.

It is made of areas of 100 tables. Each table has its own task and ten column edges from two earlier tables.
"""

import functools
import json
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta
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

AREA = 100
PROGRAM = Path(sys.executable).with_name("airflow-lineage")

# A child's peak memory starts from its parent's size, so a small process launches it.
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
print(status, time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def table(area, number):
    return DatasetId("postgres://db:5432", f"shop.area{area}.table{number}")


@functools.cache
def template(day):
    """One area's events as JSON, with the word AREA in place of its number."""
    choose, events = random.Random(0), []
    moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day)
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


def grow(store, size):
    """Add areas until the store has ``size`` tables."""
    for area in range(len(store.dag_ids()), size // AREA):
        store.add(area_events(area))


def run_command(command, environment, status=0):
    """Its seconds, start-up included, and its peak megabytes."""
    arguments = [sys.executable, "-c", LAUNCHER, PROGRAM, *command.split()]
    found, seconds, peak = map(float, subprocess.check_output(arguments, env=environment).split())
    assert found == status, f"{command} ended with {found:.0f}"
    return seconds, peak


def show(label, cells, form=""):
    print(f"{label:44}" + "".join(f"{format(cell, form):>10}" for cell in cells), flush=True)
