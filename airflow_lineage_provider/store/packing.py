"""How an event is cut up and written, so that what a job's runs repeat is kept once.

An event's *shape* is the part that holds its lineage. Stored bytes depend on all of this: a change here needs a
migration.
"""

import hashlib
import zlib
from typing import Any

import msgspec

from airflow_lineage_provider.events import Event
from airflow_lineage_provider.events.facets import COLUMNS_READ
from airflow_lineage_provider.model import DatasetId

Json = dict[str, Any]

_SIDES = ("inputs", "outputs")
_PER_RUN = ("inputFacets", "outputFacets")  # row counts and partitions
_LINEAGE_FACETS = {"job": "lineage", "run": "extractionError"}

# An event's remainder is too short to compress well alone, so zlib starts from the words that most have.
_COMMON = (
    b'"errorMessage":{"message":"programmingLanguage":"stackTrace":"externalQuery":{"externalQueryId":"source":'
    b'"outputStatistics":{"rowCount":"subset":{"outputCondition":{"type":"partition","partitions":[{"dimensions":'
    b'"nominalTime":{"nominalStartTime":"nominalEndTime":NominalTimeRunFacet.json#/$defs/NominalTimeRunFacet",'
    b'"processing_engine":{"version":"name":"Airflow","openlineageAdapterVersion":'
    b'ProcessingEngineRunFacet.json#/$defs/ProcessingEngineRunFacet","airflowRun":{"dagId":"runId":"scheduled__'
    b'manual__"taskId":"mapIndex":-1,"tryNumber":1,"operator":"logUrl":"http://localhost:8080/dags/runs/tasks/'
    b'?try_number="parent":{"root":{"run":{"runId":"job":{"namespace":"default","name":'
    b'"_schemaURL":"https://openlineage.io/spec/facets/1-2-0/ParentRunFacet.json#/$defs/ParentRunFacet",'
    b'"_producer":"pkg:pypi/airflow-lineage-provider@","inputs":[{"inputFacets":{}}],"outputs":[{"outputFacets":{}}]'
    b'{"eventType":"START","eventType":"COMPLETE","eventTime":"+00:00","producer":"facets":{RunFacet",'
    b'"schemaURL":"https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent","run":{"runId":"'
)


def digest(*values: Any) -> bytes:
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).digest()[:16]


def dataset_digest(dataset: DatasetId) -> bytes:
    return digest(dataset.namespace, dataset.name)


def pack(value: Any) -> bytes:
    compressor = zlib.compressobj(3, zdict=_COMMON)
    return compressor.compress(msgspec.json.encode(value)) + compressor.flush()


def unpack(packed: bytes) -> Any:
    return msgspec.json.decode(zlib.decompressobj(zdict=_COMMON).decompress(packed))


def split(event: Event) -> tuple[Json, Json, Json]:
    """An event's shape, its other job facets, and the rest. The event is left as it is."""
    rest, shape = dict(event), {"producer": event["producer"]}
    if "dataset" in rest:
        shape["dataset"] = rest.pop("dataset")
    for side in _SIDES:
        if entries := event.get(side):
            parts = [_split_dataset(entry) if event.get("run") else (entry, {}) for entry in entries]
            shape[side], rest[side] = [lasting for lasting, _ in parts], [per_run for _, per_run in parts]
    for holder, name in _LINEAGE_FACETS.items():
        if name in (facets := _facets(rest, holder)):
            shape[holder] = {"facets": {name: facets[name]}}
            rest[holder] = {**rest[holder], "facets": _without(facets, name)}
    if job_facets := _facets(rest, "job"):
        rest["job"] = {**rest["job"], "facets": {}}
    return shape, job_facets, rest


def _split_dataset(entry: Json) -> tuple[Json, Json]:
    """What a job's runs repeat of an input or an output, and what differs from run to run."""
    lasting, per_run = _without(entry, *_PER_RUN), {slot: entry[slot] for slot in _PER_RUN if slot in entry}
    for slot, facets in per_run.items():
        if facets and COLUMNS_READ in facets:
            lasting[slot], per_run[slot] = {COLUMNS_READ: facets[COLUMNS_READ]}, _without(facets, COLUMNS_READ)
    return lasting, per_run


def join(shape: Json, job_facets: Json, rest: Json) -> Event:
    """The event that was split. It is built in ``rest``."""
    if "dataset" in shape:
        rest["dataset"] = shape["dataset"]
    for side in _SIDES:
        if side in shape:
            rest[side] = list(map(_join_dataset, shape[side], rest[side], strict=True))
    if job_facets:
        rest["job"]["facets"].update(job_facets)
    for holder in _LINEAGE_FACETS:
        if holder in shape:
            rest[holder]["facets"].update(shape[holder]["facets"])
    return rest


def _join_dataset(lasting: Json, per_run: Json) -> Json:
    return lasting | {slot: lasting[slot] | facets if slot in lasting else facets for slot, facets in per_run.items()}


def _without(mapping: Json, *keys: str) -> Json:
    return {key: value for key, value in mapping.items() if key not in keys}


def _facets(event: Json, holder: str) -> Json:
    return (event.get(holder) or {}).get("facets") or {}
