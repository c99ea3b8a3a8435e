"""The store's speed at three sizes on SQLite and PostgreSQL, and its ingestion beside Feast's OpenLineage consumer.

python -m dev.bench.store [--feast PYTHON]     (an interpreter that has feast[openlineage])
"""

import argparse
import contextlib
import csv
import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import psycopg2
import requests
import sqlalchemy as sa

from airflow_lineage_provider.model import Column
from airflow_lineage_provider.store import Store
from airflow_lineage_provider.store.tables import metadata
from dev.bench.warehouse import AREA, area_events, grow, run_command, show, table
from tests.support.postgres import running_postgres
from tests.web.harness import serving

QUESTIONS = {
    "upstream of a table": lambda store: store.trace(table(7, 99), "upstream"),
    "downstream of a table": lambda store: store.trace(table(7, 0), "downstream"),
    "downstream of a column": lambda store: store.trace(Column(table(7, 0), "c0"), "downstream"),
    "both ways, 2 deep, with columns": lambda store: store.trace(table(7, 50), "both", depth=2, columns=True),
    "a table's details": lambda store: store.dataset(table(7, 50)),
    "a table's schema": lambda store: store.schema(table(7, 50)),
    "a table's runs": lambda store: store.runs(dataset=table(7, 50)),
    "a table from its short name": lambda store: store.resolve("area7.table50"),
    "search for tables": lambda store: store.search("area7.table5", 8),
    "search for columns": lambda store: store.search_columns("area7.table5.c3", 8),
}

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


def sqlite_stores(folder, sizes):
    """One store is grown, and copied at each size."""
    for size in sizes:
        with Store(f"sqlite:///{folder}/growing.db") as store:
            grow(store, size)
        yield f"sqlite:///{shutil.copy(folder / 'growing.db', folder / f'{size}.db')}"


def copied(sqlite_url, postgres):
    """A PostgreSQL store with the same rows, which is several times as quick as adding the events again."""
    Store(url := postgres.new_database()).close()
    with sa.create_engine(sqlite_url).connect() as source, contextlib.closing(psycopg2.connect(url)) as target:
        cursor = target.cursor()
        for stored in metadata.sorted_tables:
            rows, text = source.execute(stored.select()), io.StringIO()
            csv.writer(text).writerows([f"\\x{v.hex()}" if isinstance(v, bytes) else v for v in row] for row in rows)
            text.seek(0)
            cursor.copy_expert(f"COPY {stored.name} ({', '.join(stored.c.keys())}) FROM STDIN (FORMAT csv)", text)
        cursor.execute("ANALYZE")
        target.commit()
    return url


def milliseconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - began) * 1000


def time_questions(stores):
    for name, ask in QUESTIONS.items():
        first, *others = map(ask, stores)
        assert first and all(answer == first for answer in others)
        rounds = [[milliseconds(ask, store) for store in stores] for _ in range(9)]
        show(f"{name}, ms", map(statistics.median, zip(*rounds, strict=True)), ".1f")


def add(store, batches):
    for events in batches:
        assert store.add(events).events == len(events)


def post(session, url, bodies):
    for body in bodies:
        assert session.post(url, json=body).status_code in (201, 204)


def time_ingestion(urls, stores, folder):
    new = [area_events(area) for area in range(10**6, 10**6 + 3)]
    again = [area_events(area, day=1) for area in range(3)]
    singly = [area_events(3, day=1)[n : n + 2] for n in range(0, 2 * AREA, 2)]
    cases = {"a new task": new, "another run of a task": again, "the same, one run at a time": singly}
    for name, batches in cases.items():
        runs = sum(map(len, batches)) / 2
        show(f"add {name}, ms", (milliseconds(add, store, batches) / runs for store in stores), ".2f")
    one_by_one, batched = [], []
    for url in urls:
        with serving(folder, store_url=url, ingest_token="token") as site, requests.Session() as session:
            session.headers["Authorization"] = "Bearer token"
            route, (first, *events) = f"{site.url}api/v1/lineage", area_events(4, day=1)[:101]
            post(session, route, [first])
            one_by_one.append(milliseconds(post, session, route, events) / len(events))
            batched.append(milliseconds(post, session, f"{route}/batch", [area_events(5, day=1)]) / (2 * AREA))
    show("post an event over HTTP, ms", one_by_one, ".2f")
    show("the same, 200 in a batch, ms", batched, ".2f")


def time_whole_store(urls, stores, folder):
    environments = ({**os.environ, "AIRFLOW_HOME": folder, "AIRFLOW__LINEAGE_PROVIDER__STORE_URL": url} for url in urls)
    seconds, peaks = zip(*(run_command("export --format openlineage", one) for one in environments), strict=True)
    show("export every event, s", seconds, ".1f")
    show("  peak MB", peaks, ".0f")
    show("prune, s", (milliseconds(store.prune, datetime.now(UTC)) / 1000 for store in stores), ".1f")


def beside_feast(python, folder):
    """Both run in-process on SQLite, on only 40 events, as Feast takes a few each second."""
    cases = {
        "new jobs": area_events(0)[:40],
        "2 runs of each job": area_events(0)[:20] + area_events(0, day=1)[:20],
    }
    print()
    show("events a second", ["ours", "Feast", "ratio", "in CPU"])
    for name, events in cases.items():
        (path := folder / "events.json").write_text(json.dumps(events))
        for size in (len(events), 1):
            times = []
            for interpreter, consumer in zip([sys.executable, python], CONSUMERS.values(), strict=True):
                url = f"sqlite:///{tempfile.mkdtemp(dir=folder)}/store.db"
                command = [interpreter, "-c", INGEST.format(consumer=consumer), url, path, str(size)]
                times.append(list(map(float, subprocess.check_output(command).split()[-2:])))
            (wall, cpu), (their_wall, their_cpu) = times
            rates = len(events) / wall, len(events) / their_wall
            show(f"{name}, {size} at a time", [*rates, their_wall / wall, their_cpu / cpu], ",.0f")


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1_000, 5_000, 50_000], help="1,000 or more")
    parser.add_argument("--feast", metavar="PYTHON")
    args = parser.parse_args()
    with running_postgres() as postgres, contextlib.ExitStack() as stack:
        urls = list(sqlite_stores(folder, args.sizes))
        urls += [copied(url, postgres) for url in urls]
        stores = [stack.enter_context(Store(url)) for url in urls]
        show("", [name for name in ("SQLite", "Postgres") for _ in args.sizes])
        show("tables, each with a task and 10 column edges", args.sizes * 2, ",")
        time_questions(stores)
        time_ingestion(urls, stores, folder)
        time_whole_store(urls, stores, folder)
    if args.feast:
        beside_feast(args.feast, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
