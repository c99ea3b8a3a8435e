"""Short ways to write runs and DataHub names."""

import json
import subprocess
import uuid
from datetime import UTC, datetime
from pathlib import Path

from airflow_lineage_provider import naming
from airflow_lineage_provider.events import write_events
from airflow_lineage_provider.model import Column, ColumnEdge, JobId, Lineage, Observation, Run
from tests.support.venvs import programs


def table(name, namespace="postgres://db:5432"):
    return naming.table(namespace, name)


def edge(source, source_column, target, target_column, *kind):
    return ColumnEdge(Column(source, source_column), Column(target, target_column), *kind)


def lineage(inputs=(), outputs=(), edges=(), **more):
    return Lineage(inputs=frozenset(inputs), outputs=frozenset(outputs), edges=frozenset(edges), **more)


def event(inputs=(), outputs=(), edges=(), *, job="shop.load", state="COMPLETE", dag_run=None, map_index=-1, **more):
    """``job`` is a task's name, or that of one of its queries."""
    dag, task, *query = job.split(".")
    facet = {"dagId": dag, "taskId": task, "runId": dag_run or str(uuid.uuid4()), "mapIndex": map_index}
    observation = Observation(
        run=Run(JobId("default", job), str(uuid.uuid4())),
        parent=Run(JobId("default", f"{dag}.{task}" if query else dag), str(uuid.uuid4())),
        state=state,
        time=datetime.now(UTC),
        lineage=lineage(inputs, outputs, edges, **more),
        run_facets={"airflowRun": facet},
    )
    return json.loads(json.dumps(write_events(observation)[0]))


def urn(name, platform="postgres", env="PROD"):
    return f"urn:li:dataset:(urn:li:dataPlatform:{platform},{name},{env})"


def field(name, column, **more):
    return f"urn:li:schemaField:({urn(name, **more)},{column})"


def oracle(files=(), proposals=()):
    """What DataHub's own code makes of lineage files, and of our proposals."""
    python = programs("datahub") / "python"
    question = json.dumps({"files": list(map(str, files)), "proposals": proposals})
    script = Path(__file__).with_name("datahub_oracle.py")
    done = subprocess.run([python, "-I", script], input=question, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout)


FILES = Path(__file__).with_name("files")


def node(name, *upstream, columns=(), **entity):
    """An entry of a lineage file. An upstream is an entry or a name; a column is (source table, source, target)."""
    entry = {"entity": {"name": name, "type": "dataset", "platform": "postgres", **entity}}
    if upstream:
        entry["upstream"] = [node(item) if isinstance(item, str) else item for item in upstream]
    if columns:
        place = {key: entity[key] for key in ("platform", "env") if key in entity}
        entry["fineGrainedLineages"] = [
            {"upstreams": [field(t, s, **place)], "downstreams": [field(name, c, **place)], "transformOperation": None}
            for t, s, c in columns
        ]
    return entry


def definition(name, location, *columns, **storage):
    """A Glue table. A column is (name, type) or (name, type, comment)."""
    columns = [dict(zip(("Name", "Type", "Comment"), column, strict=False)) for column in columns]
    return {"Name": name, "StorageDescriptor": {"Location": location, "Columns": columns, **storage}}
