"""CPU time that redaction costs a task, beside Airflow's own masker: python dev/bench/redaction.py"""

import subprocess
import sys
import time
import uuid
from datetime import datetime, timezone

from airflow.sdk._shared import secrets_masker

from airflow_lineage_provider import redaction
from airflow_lineage_provider.model import JobId, Observation, Query, Run

QUERY = """INSERT INTO mart.daily_orders (day, region, total)
SELECT o.day, c.region, SUM(o.amount) FROM sales.orders o JOIN sales.customers c ON c.id = o.customer_id
WHERE o.status = 'paid' AND o.day = '2027-01-02' GROUP BY 1, 2"""
COPY = "COPY mart.orders FROM 's3://lake/orders/' CREDENTIALS 'aws_access_key_id=A;aws_secret_access_key=B' CSV"
FIRST_CALL = f"""
import time, msgspec, airflow_lineage_provider.naming
start = time.process_time()
from airflow_lineage_provider import redaction
imported = time.process_time()
redaction.sql({QUERY!r}, "postgres")
print(f"import {{(imported - start) * 1e3:.1f}} ms, first call {{(time.process_time() - imported) * 1e3:.1f}} ms")
"""


def observation(text):
    task, query = (Run(JobId("default", name), str(uuid.uuid4())) for name in ("etl.load", "etl.load.query.1"))
    return Observation(
        run=query,
        parent=task,
        state="COMPLETE",
        time=datetime.now(timezone.utc),
        queries=(Query(text, "postgres://db:5432", "shop"),),
        run_facets={"externalQuery": {"externalQueryId": "42", "source": "postgres://db:5432"}},
        job_facets={"jobType": {"processingType": "BATCH", "integration": "AIRFLOW", "jobType": "QUERY"}},
    )


def best(work, times):
    def once():
        start = time.process_time()
        for _ in range(times):
            work()
        return (time.process_time() - start) / times

    return min(once() for _ in range(5 if times > 1 else 2))


def main():
    for number in range(5):
        secrets_masker.mask_secret(f"secret-number-{number}")
    mask = secrets_masker.redact
    subprocess.run([sys.executable, "-c", FIRST_CALL], check=True)
    print(f"{'Airflow masker alone, the same query':42}{best(lambda: mask(QUERY), 1000) * 1e6:10.1f} µs")
    row = "(1, 'Ann Lee', '2027-01-02', 9.5),\n"
    for label, text, times in [
        (f"query of {len(QUERY)} characters", QUERY, 500),
        ("COPY with credentials", COPY, 200),
        ("query with a secret the masker knows", QUERY.replace("paid", "secret-number-1"), 100),
        ("script of 100 kB", f"{QUERY};\n" * (100_000 // len(QUERY)), 1),
        ("script of 1 MB", f"{QUERY};\n" * (1_000_000 // len(QUERY)), 1),
        ("VALUES list of 1 MB", "INSERT INTO t VALUES " + row * (1_000_000 // len(row)), 1),
    ]:
        seen = observation(text)
        print(f"{label:42}{best(lambda seen=seen: redaction.redact(seen, mask), times) * 1e6:10.1f} µs")


if __name__ == "__main__":
    main()
