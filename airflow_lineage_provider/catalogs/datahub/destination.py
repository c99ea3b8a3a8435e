"""Dataset and column lineage, sent to DataHub's REST API."""

import functools
import itertools
import json
from collections.abc import Iterable, Iterator
from datetime import datetime

import requests

from airflow_lineage_provider.catalogs import runs
from airflow_lineage_provider.catalogs.datahub.model import (
    PLATFORM_URN,
    Entity,
    Json,
    Node,
    by_urn,
    check_pairs,
    merge_nodes,
    parse_urn,
    read_links,
    write_links,
)
from airflow_lineage_provider.catalogs.datahub.names import Names
from airflow_lineage_provider.catalogs.rest import Connection, Server
from airflow_lineage_provider.events import Event
from airflow_lineage_provider.model.garbage import uncollected
from airflow_lineage_provider.settings import Settings

_BATCH_PROPOSALS, _BATCH_BYTES = 200, 5_000_000  # DataHub's own client stops at 200, and at 15 MB
_BATCH_GET, _BATCH_READS = "/openapi/v3/entity/dataset/batchGet", 100
_ACTOR = "urn:li:corpuser:airflow"


class DataHub:
    def __init__(self, connection: Connection, settings: Settings) -> None:
        self._server = Server(connection)
        self._server.session.headers["X-RestLi-Protocol-Version"] = "2.0.0"
        if token := (connection.get("password") or "").strip():
            self._server.session.auth = functools.partial(_with_token, token)
        self._names = Names(settings)
        self._preserve = settings.datahub_preserve_upstream
        # The outputs that each of the most recent task runs has written.
        self._written_by = functools.lru_cache(1000)(lambda task_run: set[Entity]())

    @uncollected()
    def send(self, event: Event) -> None:
        """Record the lineage of a successful run. Other events change nothing."""
        if not (run := runs.succeeded(event)):
            return
        check_pairs(sum(len(flow.inputs) * len(flow.outputs) for flow in run.lineage.flows()), run.run.job.name)
        entity = functools.cache(self._names.entity)
        nodes = [node for node in merge_nodes(self._names.nodes(run.lineage, entity)).values() if node]
        datasets = map(entity, run.lineage.inputs | run.lineage.outputs)
        if self._preserve:
            self.write(nodes, set(), run.time, datasets)
            return
        # A task's queries and mapped instances add to one another, and lineage with a gap must erase nothing.
        outputs, written = {node.entity for node in nodes}, self._written_by(runs.task_key(run))
        with_gaps = {entity(gap.dataset) if gap.dataset in run.lineage.outputs else None for gap in run.lineage.gaps}
        self.write(nodes, set() if None in with_gaps else outputs - written - with_gaps, run.time, datasets)
        written.update(outputs)

    def write(self, nodes: Iterable[Node], replaced: set[Entity], time: datetime, also: Iterable[Entity] = ()) -> None:
        """Add the nodes' lineage or, for the ``replaced``, overwrite it. They, and ``also``, are created if need be."""
        stamp = {"time": int(time.timestamp() * 1000), "actor": _ACTOR}
        mentioned, proposals = set(also), []
        for node in nodes:
            mentioned.update(node.upstreams)
            proposals.append(_proposal(node.entity, "status", {"removed": False}))
            change = _aspect if node.entity in replaced else _patch
            if aspect := change(node, stamp):
                proposals.append(_proposal(node.entity, "upstreamLineage", aspect))
        keys = [_proposal(entity, "datasetKey", _key(entity)) for entity in by_urn(mentioned)]
        for batch in _batches(keys + proposals):
            self._server.post("/aspects?action=ingestProposalBatch", {"proposals": batch, "async": "false"})

    def read(self, entities: Iterable[Entity]) -> dict[Entity, Node]:
        """The lineage that DataHub holds now. An entity that has none is left out."""
        wanted, nodes = {entity.urn: entity for entity in entities}, {}
        questions: list[Json] = [{"urn": urn, "upstreamLineage": {}} for urn in wanted]
        for batch in itertools.batched(questions, _BATCH_READS):
            for answer in self._server.post(_BATCH_GET, batch):
                if aspect := (answer.get("upstreamLineage") or {}).get("value"):
                    entity = wanted[answer["urn"]]
                    upstreams = frozenset(parse_urn(up["dataset"])[0] for up in aspect.get("upstreams", ()))
                    nodes[entity] = Node(entity, upstreams, dict(read_links(aspect.get("fineGrainedLineages", ()))))
        return nodes


def _with_token(token: str, request: requests.PreparedRequest) -> requests.PreparedRequest:
    """As ``auth`` and not a session header, which ~/.netrc would override."""
    request.headers["Authorization"] = f"Bearer {token}"
    return request


def _key(entity: Entity) -> Json:
    platform, name, env = entity.urn.removeprefix(f"urn:li:dataset:({PLATFORM_URN}")[:-1].split(",")
    return {"platform": PLATFORM_URN + platform, "name": name, "origin": env}


def _upstream(entity: Entity, stamp: Json) -> Json:
    return {"auditStamp": stamp, "dataset": entity.urn, "type": "TRANSFORMED"}


def _aspect(node: Node, stamp: Json) -> Json:
    links = [{key: value for key, value in entry.items() if value is not None} for entry in write_links(node.links)]
    return {"upstreams": [_upstream(entity, stamp) for entity in by_urn(node.upstreams)], "fineGrainedLineages": links}


def _patch(node: Node, stamp: Json) -> list[Json]:
    def add(value: Json, *path: str) -> Json:
        pointer = "".join("/" + part.replace("~", "~0").replace("/", "~1") for part in path)
        return {"op": "add", "path": pointer, "value": value}

    return [add(_upstream(entity, stamp), "upstreams", entity.urn) for entity in by_urn(node.upstreams)] + [
        add({"confidenceScore": confidence}, "fineGrainedLineages", operation or "NONE", target, "NONE", source)
        for (target, source), (operation, confidence) in sorted(node.links.items())
        if source
    ]


def _proposal(entity: Entity, name: str, aspect: Json | list[Json]) -> Json:
    patch = isinstance(aspect, list)
    return {
        "entityType": "dataset",
        "entityUrn": entity.urn,
        "changeType": "PATCH" if patch else "UPSERT",
        "aspectName": name,
        "aspect": {
            "value": json.dumps(aspect),
            "contentType": "application/json-patch+json" if patch else "application/json",
        },
    }


def _batches(proposals: Iterable[Json]) -> Iterator[list[Json]]:
    batch: list[Json] = []
    size = 0
    for proposal in proposals:
        size += (length := len(proposal["aspect"]["value"]))
        if batch and (len(batch) == _BATCH_PROPOSALS or size > _BATCH_BYTES):
            yield batch
            batch, size = [], length
        batch.append(proposal)
    if batch:
        yield batch
