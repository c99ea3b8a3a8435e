"""CPU time that masking costs a task, at three sizes: python -m dev.bench.redaction"""

import random
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime

from airflow.sdk._shared import secrets_masker

from airflow_lineage_provider import events, naming, redaction
from airflow_lineage_provider.model import Column, ColumnEdge, JobId, Lineage, Observation, Query, Run

QUERY = """INSERT INTO mart.daily_{0} (day, region, total)
SELECT o.day, c.region, SUM(o.amount) FROM sales.orders o JOIN sales.customers c ON c.id = o.customer_id
WHERE o.status = 'paid' AND o.day = '2027-01-02' AND c.shop = {0} GROUP BY 1, 2;
"""
COPY = "COPY mart.t{0} FROM 's3://lake/t{0}/' CREDENTIALS 'aws_access_key_id=A{0};aws_secret_access_key=B{0}' CSV;\n"
FRAME = '  File "/opt/airflow/dags/etl_{0}.py", line {0}, in load\n    hook.run(sql, parameters=row["id"])\n'
FIRST_CALL = f"""
import dataclasses, time, urllib.parse, msgspec, airflow_lineage_provider.model  # a task has these already
start = time.process_time()
from airflow_lineage_provider import redaction
imported = time.process_time()
redaction.sql({QUERY.format(1)!r}, "postgres")
print(imported - start, time.process_time() - imported)
"""


def repeated(template, size):
    return "".join(template.format(n) for n in range(max(size // len(template), 1)))


def values(size):
    draw = random.Random(size)
    first, last = ["Ann", "Bo", "Chen", "Dee"], ["Lee", "O''Neil", "Singh", "Weber"]
    rows = (
        f"({n}, '{draw.choice(first)} {draw.choice(last)} {n}', '2027-01-{n % 28 + 1:02}', {draw.random():.2f})"
        for n in range(size // 48)
    )
    return "INSERT INTO people VALUES " + ",\n".join(rows)


def columns(count):
    a, b = (naming.table("postgres://db", f"shop.public.{name}") for name in "ab")
    edges = frozenset(ColumnEdge(Column(a, f"signup_{n}"), Column(b, f"day_{n}")) for n in range(count))
    return Lineage(inputs=frozenset([a]), outputs=frozenset([b]), edges=edges)


def files(count):
    return Lineage(outputs=frozenset(naming.file(f"s3://lake/orders/dt={n}/part.csv") for n in range(count)))


def observation(sql=None, error=None, **fields):
    task, query = (Run(JobId("default", name), str(uuid.uuid4())) for name in ("etl.load", "etl.load.query.1"))
    facets = {"externalQuery": {"externalQueryId": "42", "source": "postgres://db:5432"}}
    return Observation(
        run=query,
        parent=task,
        state="COMPLETE",
        time=datetime.now(UTC),
        queries=(Query(sql, "postgres://db:5432", "shop"),) if sql else (),
        run_facets=facets | ({"errorMessage": {"message": error}} if error else {}),
        job_facets={"jobType": {"processingType": "BATCH", "integration": "AIRFLOW", "jobType": "QUERY"}},
        **fields,
    )


def cpu_time(work, value):
    """The best of as many runs as fit in 0.3 s."""
    times = []
    while sum(times) < 0.3:
        start = time.process_time()
        work(value)
        times.append(time.process_time() - start)
    return min(times)


def table(sizes, unit, rows):
    print(f"\n{unit:40}" + "".join(f"{size:>13,}" for size in sizes))
    for label, work, make in rows:
        print(f"{label:40}" + "".join(f"{cpu_time(work, make(size)) * 1e3:10.2f} ms" for size in sizes), flush=True)


def main():
    for number in range(5):
        secrets_masker.mask_secret(f"secret-number-{number}")

    def redact(seen):
        redaction.redact(seen, secrets_masker.redact)

    runs = [subprocess.check_output([sys.executable, "-c", FIRST_CALL]).split() for _ in range(5)]
    imported, called = (min(map(float, times)) * 1e3 for times in zip(*runs, strict=True))
    print(f"Fresh interpreter: import {imported:.1f} ms, first query {called:.1f} ms")
    known = QUERY.replace("paid", "secret-number-1")
    table(
        (250, 100_000, 1_000_000),
        "Characters",
        [
            ("queries", redact, lambda size: observation(repeated(QUERY, size))),
            ("a VALUES list", redact, lambda size: observation(values(size))),
            ("COPY statements with credentials", redact, lambda size: observation(repeated(COPY, size))),
            ("queries with a secret the masker knows", redact, lambda size: observation(repeated(known, size))),
            ("a traceback, after a COPY", redact, lambda size: observation(COPY, repeated(FRAME, size))),
        ],
    )
    table(
        (10, 5_000, 50_000),
        "Items",
        [
            ("files", redact, lambda size: observation(lineage=files(size))),
            ("column edges", redact, lambda size: observation(lineage=columns(size))),
            (
                "column edges in another producer's event",
                redaction.event,
                lambda size: events.write_events(observation(lineage=columns(size)))[0],
            ),
        ],
    )


if __name__ == "__main__":
    main()
