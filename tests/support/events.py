"""Events for tests of the store, written as the relay writes them."""

import uuid
from datetime import UTC, datetime, timedelta

from airflow_lineage_provider.events import write_events
from airflow_lineage_provider.model import Column, ColumnEdge, DatasetId, JobId, Lineage, Observation, Run, merge
from airflow_lineage_provider.sql import analyze

NAMESPACE = "postgres://db:5432"
SPARK = "https://github.com/OpenLineage/OpenLineage/tree/1.40.0/integration/spark"


def moment(minute):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=minute)


def table(name):
    return DatasetId(NAMESPACE, f"shop.public.{name}")


def column(dotted):
    name, field = dotted.split(".")
    return Column(table(name), field)


def statements(*texts):
    """Lineage from statements such as "a b > c" (tables) and "a.x > b.y" or "a.x > b.*" (columns)."""
    parts = []
    for text in texts:
        left, right = (side.split() for side in text.split(">"))
        inputs, outputs = (frozenset(table(name.partition(".")[0]) for name in side) for side in (left, right))
        edges = frozenset(
            ColumnEdge(column(source), column(target), *(("INDIRECT", "FILTER") if target.endswith("*") else ()))
            for source in left
            for target in right
            if "." in source and "." in target
        )
        sources, only_read = dict.fromkeys(outputs, inputs), frozenset() if outputs else inputs
        parts.append(Lineage(inputs=inputs, outputs=outputs, sources=sources, only_read=only_read, edges=edges))
    return merge(*parts)


def analysed(sql):
    return analyze(sql, "postgres", "shop", "public", namespace=NAMESPACE).lineage


def order_readers():
    """Tasks that use ``orders.discount``, that do not, and that may."""
    queries = {
        "load.net": "INSERT INTO net (value) SELECT amount - discount FROM orders",
        "bi.average": "SELECT avg(discount) FROM orders",
        "ops.purge": "DELETE FROM orders WHERE discount > 1000",
        "check.count": "SELECT count(*) FROM orders",
        "check.status": "SELECT status FROM orders",
        "load.ids": "INSERT INTO ids (id) SELECT id FROM orders",
        "load.orders": "INSERT INTO orders (id, discount) SELECT id, off FROM staged",
        "ops.reset": "UPDATE orders SET discount = 0 WHERE id = 1",
        "bi.dump": "SELECT * FROM orders",
    }
    return [
        *(event for name, sql in queries.items() for event in task(name, 1, lineage=analysed(sql))),
        *task("py.export", 1, "orders > csv"),
        *task("py.zip", 1, "csv > zip"),
        foreign("model", 1, "orders.id > keys.id"),
    ]


def run_of(name, *key):
    return Run(JobId("default", name), str(uuid.uuid5(uuid.NAMESPACE_URL, repr((name, *key)))))


def task(name, minute, *texts, state="COMPLETE", run=None, index=-1, attempt=1, query=None, lineage=None, **facets):
    """START and a closing event of the task ``<dag>.<task>``, or of its ``query``, such as "query.1"."""
    dag_id, task_id = name.split(".")
    run = run or f"run_{minute}"
    dag_run, task_run = run_of(dag_id, run), run_of(name, run, index, attempt)
    place = {"dagId": dag_id, "runId": run, "taskId": task_id, "mapIndex": index, "tryNumber": attempt}
    kind = {"processingType": "BATCH", "integration": "AIRFLOW", "jobType": "QUERY" if query else "TASK"}
    return write_events(
        Observation(
            run=run_of(f"{name}.{query}", run, index, attempt) if query else task_run,
            state=state,
            started=moment(minute - 0.5),
            time=moment(minute),
            parent=task_run if query else dag_run,
            root=dag_run,
            lineage=merge(statements(*texts), lineage or Lineage()),
            run_facets={"airflowRun": {**place, "logUrl": f"http://localhost:8080/dags/{dag_id}/runs/{run}"}},
            job_facets={"jobType": kind, **facets},
        )
    )


def foreign(name, minute, *texts, state="COMPLETE", run=None, parent=None, root=None, producer=SPARK, lineage=None):
    """One event from another producer."""
    own = run_of(name, minute if run is None else run)
    lineage = merge(statements(*texts), lineage or Lineage())
    [event] = write_events(
        Observation(run=own, state=state, time=moment(minute), parent=parent, root=root, lineage=lineage)
    )
    if parent and not root:
        del event["run"]["facets"]["parent"]["root"]
    return {**event, "producer": producer}


def declared(name, minute, *texts, **options):
    """A job event."""
    return {
        key: value for key, value in foreign(name, minute, *texts, **options).items() if key not in ("run", "eventType")
    }


def short(place):
    """The reverse of ``table`` and ``column``."""
    if isinstance(place, Column):
        return f"{short(place.dataset)}.{place.name}"
    return place.name.removeprefix("shop.public.")


def pairs(graph):
    """A graph's flows as "a>b", with "a>" and ">b" for those with one side."""
    return {
        f"{source}>{target}"
        for flows in graph.flows.values()
        for flow in flows
        for source in [*map(short, flow.inputs)] or [""]
        for target in [*map(short, flow.outputs)] or [""]
    }


def column_pairs(graph):
    return {f"{short(edge.source)}>{short(edge.target)}" for edges in graph.edges.values() for edge in edges}
