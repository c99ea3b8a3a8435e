"""A successful run, sent to Atlas as datasets and the processes between them."""

import functools
import hashlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import requests
from requests.auth import HTTPBasicAuth

from airflow_lineage_provider import naming
from airflow_lineage_provider.catalogs import runs
from airflow_lineage_provider.catalogs.atlas import typedefs
from airflow_lineage_provider.catalogs.atlas.entities import Entity, Parent, column_entity, dataset_entity
from airflow_lineage_provider.catalogs.rest import Connection, Server
from airflow_lineage_provider.events import Event
from airflow_lineage_provider.model import WHOLE, Column, ColumnEdge, DatasetId, Field, Lineage, Observation
from airflow_lineage_provider.model.garbage import uncollected
from airflow_lineage_provider.settings import Settings

_BATCH = 500  # Atlas writes a request in one graph transaction


class Atlas:
    def __init__(self, connection: Connection, settings: Settings) -> None:
        self._server = Server(connection, "/api/atlas/v2")
        if login := connection.get("login"):
            password = connection.get("password") or ""
            self._server.session.auth = HTTPBasicAuth(login.encode(), password.encode())  # as text, it is Latin-1
        extra = connection.get("extra") or {}
        self._cluster = extra.get("cluster") or "primary"
        self._clusters = {naming.namespace(space): name for space, name in extra.get("clusters", {}).items()}
        self._has_types = False

    def send(self, event: Event) -> None:
        """Record the lineage of a successful run. Other events change nothing."""
        run = runs.succeeded(event)
        if not run or not (run.lineage.inputs or run.lineage.outputs):
            return
        try:
            self._write(run)
        except requests.HTTPError as error:
            if "ATLAS-404-00-001" not in error.response.text:
                raise
            self._has_types = False  # the server has been emptied since they were created
            self._write(run)

    @uncollected()
    def _write(self, run: Observation) -> None:
        if not self._has_types:
            self._create_types()
        lineage = run.lineage
        dataset = functools.cache(lambda d: dataset_entity(d, self._clusters.get(d.namespace, self._cluster)))
        columns = {column: column_entity(dataset(column.dataset), field) for column, field in _fields(lineage).items()}
        leaves = [*map(dataset, lineage.inputs | lineage.outputs), *columns.values()]
        entities = dict.fromkeys(entity for leaf in leaves for entity in leaf.with_ancestors())
        existing = self._hive_columns({dataset(column.dataset) for column in columns})
        datasets = [entity for entity in entities if entity not in existing]
        processes = dict(_processes(run, dataset, columns))
        self._upsert([*datasets, *processes, *itertools.chain(*processes.values())])
        # Listing a task's column processes deletes its others, which only a run without gaps has grounds for.
        if not lineage.gaps:
            self._upsert([attrs.evolve(task, related={"columnLineages": own}) for task, own in processes.items()])

    def _create_types(self) -> None:
        for category, definitions in typedefs.TYPEDEFS.items():
            missing = [d for d in definitions if not self._server.get(f"/types/typedef/name/{d['name']}")]
            for definition in missing:
                try:
                    self._server.post("/types/typedefs", {category: [definition]})
                except requests.HTTPError as error:
                    if error.response.status_code != 409:  # another host's relay came first
                        raise
        self._has_types = True

    def _hive_columns(self, datasets: set[Entity]) -> set[Entity]:
        """Those that Atlas has. Sending one again would overwrite its type, or move it out of the partition keys."""
        found = set()
        for table in datasets:
            if table.type == "hive_table":
                query = {"attr:qualifiedName": table.qualified_name, "minExtInfo": "true"}
                answer = self._server.get("/entity/uniqueAttribute/type/hive_table", **query) or {}
                for entity in answer.get("referredEntities", {}).values():
                    if entity["typeName"] == "hive_column" and entity.get("status") != "DELETED":
                        found.add(Entity("hive_column", entity["attributes"]["qualifiedName"], ""))
        return found

    def _upsert(self, entities: Sequence[Entity]) -> None:
        """Each may refer to those before it."""
        for batch in itertools.batched(entities, _BATCH):
            self._upsert_batch(batch)

    def _upsert_batch(self, entities: Sequence[Entity]) -> None:
        guids = {entity: f"-{number}" for number, entity in enumerate(entities, 1)}

        def reference(entity: Entity) -> dict[str, Any]:
            """Atlas looks a qualified name up only among what it has stored."""
            if entity in guids:
                return {"typeName": entity.type, "guid": guids[entity]}
            return {"typeName": entity.type, "uniqueAttributes": {"qualifiedName": entity.qualified_name}}

        def body(entity: Entity) -> dict[str, Any]:
            known = {key: value for key, value in entity.attributes.items() if value is not None}
            related: dict[str, Any] = {key: list(map(reference, found)) for key, found in entity.related.items()}
            if parent := entity.parent:
                related[parent.attribute] = {**reference(parent.entity), "relationshipType": parent.relationship}
            attributes = {"qualifiedName": entity.qualified_name, "name": entity.name, **known}
            return {**reference(entity), "attributes": attributes, "relationshipAttributes": related}

        self._server.post("/entity/bulk", {"entities": list(map(body, guids))})


def _fields(lineage: Lineage) -> dict[Column, Field]:
    """The columns that a schema or an edge names."""
    ends = {end for edge in lineage.edges for end in (edge.source, edge.target) if end.name != WHOLE}
    described = {Column(d, field.name): field for d, schema in lineage.schemas.items() for field in schema.fields}
    return described | {column: Field(column.name) for column in ends - described.keys()}


def _processes(
    run: Observation, dataset: Callable[[DatasetId], Entity], columns: dict[Column, Entity]
) -> Iterator[tuple[Entity, list[Entity]]]:
    """For each flow, the task's process and those of its columns.

    In Atlas each input of a process feeds each output, so every flow needs its own. Its outputs are part of its name:
    the next run replaces their lineage, and leaves that of yesterday's file alone. So is its map index.
    """
    job, lineage = run.run.job, run.lineage
    edges: dict[DatasetId, dict[Entity, list[ColumnEdge]]] = defaultdict(lambda: defaultdict(list))
    for edge in lineage.edges:
        if edge.source in columns and edge.target in columns and edge.source != edge.target:
            edges[edge.target.dataset][columns[edge.target]].append(edge)
    attributes = {
        "namespace": job.namespace,
        "runId": run.run.id,
        "lastRun": int(run.time.timestamp() * 1000),
        "gaps": "\n".join(dict.fromkeys(gap.reason for gap in lineage.gaps[:20])),
    }
    for flow in lineage.flows():
        inputs, outputs = sorted(flow.inputs), sorted(flow.outputs)
        digest = hashlib.sha256("\n".join(map(str, [runs.map_index(run), *outputs])).encode()).hexdigest()[:12]
        ends = {"inputs": list(map(dataset, inputs)), "outputs": list(map(dataset, outputs))}
        task = Entity(typedefs.TASK, f"{job.name}:{digest}@{job.namespace}", job.name, attributes, related=ends)
        children = [
            Entity(
                typedefs.COLUMN_LINEAGE,
                f"{task.qualified_name}:{target.qualified_name}",
                f"{job.name}:{target.name}",
                {"transformation": ", ".join(sorted({edge.subtype or edge.type for edge in found}))},
                Parent("task", typedefs.TASK_COLUMN_LINEAGES, task),
                {"inputs": [columns[source] for source in sorted({e.source for e in found})], "outputs": [target]},
            )
            for output in outputs
            for target, found in edges[output].items()
        ]
        yield task, children
