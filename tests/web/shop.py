"""Events of a small shop's pipelines, and of other graphs that the page must cope with."""

import uuid
from datetime import UTC, datetime, timedelta

from airflow_lineage_provider.events import write_events
from airflow_lineage_provider.model import (
    Column,
    ColumnEdge,
    DatasetId,
    Field,
    Gap,
    JobId,
    Lineage,
    Observation,
    Run,
    Schema,
    merge,
)
from airflow_lineage_provider.sql import analyze

WAREHOUSE = "postgres://warehouse:5432"
MIDNIGHT = datetime(2026, 3, 9, tzinfo=UTC)

TABLES = {
    "raw.orders": "id bigint, customer_id bigint, amount numeric, currency text, status text, placed_at timestamp",
    "raw.rates": "currency text, rate numeric",
    "raw.customers": "id bigint, email text, country text",
    "core.orders": "order_id bigint, customer_id bigint, amount_eur numeric, day date",
    "core.customers": "customer_id bigint, email_hash text, country text",
    "mart.daily_revenue": "day date, orders bigint, revenue numeric",
    "mart.customer_value": "customer_id bigint, country text, lifetime_value numeric, last_order date",
    "audit.salaries": "name text, bonus numeric",
}

QUERIES = {
    ("warehouse", "clean_orders"): """\
INSERT INTO core.orders
SELECT o.id, o.customer_id,
       o.amount * r.rate AS amount_eur,
       o.placed_at::date AS day
FROM raw.orders o
JOIN raw.rates r USING (currency)
WHERE o.status <> 'cancelled'""",
    ("warehouse", "clean_customers"): "INSERT INTO core.customers\nSELECT id, md5(email), country FROM raw.customers",
    ("reporting", "daily_revenue"): """\
INSERT INTO mart.daily_revenue
SELECT day, count(order_id), sum(amount_eur)
FROM core.orders GROUP BY day""",
    ("reporting", "customer_value"): """\
INSERT INTO mart.customer_value
SELECT c.customer_id, c.country,
       sum(o.amount_eur), max(o.day)
FROM core.orders o
JOIN core.customers c USING (customer_id)
GROUP BY 1, 2""",
}


def table(name):
    return DatasetId(WAREHOUSE, f"shop.{name}")


SCHEMAS = {
    table(name): Schema(tuple(Field(*column.split()) for column in columns.split(", ")))
    for name, columns in TABLES.items()
}


def task_run(dag, task, lineage, *, sql=None, day=0, error=None, log_url=None):
    """The START and the end of one run of a task."""
    started = MIDNIGHT + timedelta(days=day, hours=2)
    run_id = f"scheduled__{started.date()}"
    log_url = log_url or f"https://airflow.example.com/dags/{dag}/runs/{run_id}/tasks/{task}"
    airflow_run = {"dagId": dag, "runId": run_id, "taskId": task, "mapIndex": -1, "tryNumber": 1, "logUrl": log_url}
    failure = {"errorMessage": {"message": error, "programmingLanguage": "python"}} if error else {}
    observation = Observation(
        run=Run(JobId("default", f"{dag}.{task}"), str(uuid.uuid5(uuid.NAMESPACE_URL, f"{dag}/{task}/{day}"))),
        state="FAIL" if error else "COMPLETE",
        started=started,
        time=started + timedelta(seconds=41 + 3 * day),
        lineage=lineage,
        run_facets={"airflowRun": airflow_run, **failure},
        job_facets={"ownership": {"owners": [{"name": f"{dag}-team"}]}, **({"sql": {"query": sql}} if sql else {})},
    )
    return write_events(observation)


def query_run(dag, task, sql, **options):
    schemas = {dataset.name: [field.name for field in schema.fields] for dataset, schema in SCHEMAS.items()}
    lineage = analyze(sql, "postgres", "shop", "public", schemas, namespace=WAREHOUSE).lineage
    typed = Lineage(schemas={dataset: SCHEMAS[dataset] for dataset in lineage.inputs | lineage.outputs})
    return task_run(dag, task, merge(lineage, typed), sql=sql, **options)


def copy(source, target, columns=(), gaps=()):
    edges = frozenset(ColumnEdge(Column(source, name), Column(target, name)) for name in columns)
    return Lineage(inputs=frozenset([source]), outputs=frozenset([target]), edges=edges, gaps=tuple(gaps))


def shop():
    report = DatasetId("s3://reports", "finance/revenue.csv")
    unread = Gap("The script's columns are not declared", table("raw.rates"))
    rates = copy(DatasetId("s3://landing", "fx/rates.csv"), table("raw.rates"), gaps=[unread])
    return [
        *task_run("ingest", "load_orders", copy(DatasetId("kafka://broker:9092", "shop.orders"), table("raw.orders"))),
        *task_run("ingest", "load_rates", rates),
        *(e for day in (0, 2) for task, sql in QUERIES.items() for e in query_run(*task, sql, day=day)),
        *task_run("warehouse", "clean_orders", Lineage(), day=1, error="deadlock detected"),
        *task_run("reporting", "publish", copy(table("mart.daily_revenue"), report, ["day", "revenue"])),
    ]


def payroll():
    """A DAG that not everyone may read, and that reads one of the shop's tables."""
    sql = "INSERT INTO audit.salaries SELECT country, lifetime_value * 0.07 FROM mart.customer_value"
    return query_run("payroll", "bonuses", sql)


def hub(size):
    """One table, and ``size`` tasks that each copy it."""
    return [
        event
        for n in range(size)
        for event in task_run("fan", f"copy_{n}", copy(table("hub.events"), table(f"hub.copy_{n:04}"), ["id", "at"]))
    ]
