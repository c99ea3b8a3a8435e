"""How an event is cut up and written, so that what a job's runs repeat is kept once.

Stored bytes depend on all of this: a change here needs a migration.
"""

from __future__ import annotations

import hashlib
import zlib
from typing import Any

import attrs
import msgspec

from airflow_lineage_provider.events import Event, read_lineage
from airflow_lineage_provider.model import DatasetId, Gap, Lineage, Schema, Symlink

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
            moving = _PER_RUN if event.get("run") else ()
            shape[side] = [{key: value for key, value in entry.items() if key not in moving} for entry in entries]
            rest[side] = [{key: entry[key] for key in moving if key in entry} for entry in entries]
    for holder, name in _LINEAGE_FACETS.items():
        if name in (facets := facets_of(rest, holder)):
            shape[holder] = {"facets": {name: facets[name]}}
            rest[holder] = {**rest[holder], "facets": {key: facets[key] for key in facets if key != name}}
    if job_facets := facets_of(rest, "job"):
        rest["job"] = {**rest["job"], "facets": {}}
    return shape, job_facets, rest


def join(shape: Json, job_facets: Json, rest: Json) -> Event:
    """The event that was split. It is built in ``rest``."""
    if "dataset" in shape:
        rest["dataset"] = shape["dataset"]
    for side in _SIDES:
        if side in shape:
            rest[side] = [lasting | passing for lasting, passing in zip(shape[side], rest[side], strict=True)]
    if job_facets:
        rest["job"]["facets"].update(job_facets)
    for holder in _LINEAGE_FACETS:
        if holder in shape:
            rest[holder]["facets"].update(shape[holder]["facets"])
    return rest


def facets_of(event: Json, holder: str) -> Json:
    return (event.get(holder) or {}).get("facets") or {}


def shape_lineage(shape: Json) -> Lineage:
    if dataset := shape.get("dataset"):
        shape = {"producer": shape["producer"], "outputs": [dataset]}
        if facet := (dataset.get("facets") or {}).get("lineage"):
            shape["job"] = {"facets": {"lineage": {"entries": [{**facet, **dataset, "type": "DATASET"}]}}}
    lineage = _with_unlisted_inputs(read_lineage(shape))
    return _with_doubtful_schemas(lineage) if shape["producer"].endswith("/integration/dbt") else lineage


def _with_doubtful_schemas(lineage: Lineage) -> Lineage:
    """dbt rebuilds its outputs, and without a catalog lists only documented columns, with no sign that it does so."""
    listed = {output: (lineage.schema(output) or Schema(())).fields for output in lineage.outputs}
    return attrs.evolve(lineage, schemas={output: Schema(fields, learned=True) for output, fields in listed.items()})


def _with_unlisted_inputs(lineage: Lineage) -> Lineage:
    """A dataset that is named only as the source of a column feeds that column's dataset alone."""
    unlisted = [edge for edge in lineage.edges if edge.source.dataset not in lineage.inputs]
    if not unlisted:
        return lineage
    sources = {output: set(flow.inputs) for flow in lineage.flows() for output in flow.outputs}
    for edge in unlisted:
        sources[edge.target.dataset].add(edge.source.dataset)
    exact = {output: frozenset(found) for output, found in sources.items()}
    return attrs.evolve(lineage, inputs=lineage.inputs.union(*exact.values()), sources=exact)


class _Outline(msgspec.Struct, array_like=True):
    """A lineage without its columns, which reads many times faster than a shape. Numbers are places in ``names``."""

    names: list[tuple[str, str]]
    inputs: list[int]
    outputs: list[int]
    only_read: list[int]
    sources: dict[int, list[int]]
    symlinks: list[tuple[int, int, str]]
    gaps: list[tuple[str, int | None, str | None, int | None]]


_decode_outline = msgspec.msgpack.Decoder(_Outline).decode


def pack_outline(lineage: Lineage) -> bytes:
    """Raises ValueError for a lineage that holds other types than it declares."""
    places: dict[DatasetId, int] = {}

    def place(dataset: DatasetId) -> int:
        return places.setdefault(dataset, len(places))

    outline = _Outline(
        [],
        list(map(place, lineage.inputs)),
        list(map(place, lineage.outputs)),
        list(map(place, lineage.only_read)),
        {place(output): list(map(place, inputs)) for output, inputs in lineage.sources.items()},
        [(place(link.dataset), place(link.other), link.type) for link in lineage.symlinks],
        [(gap.reason, place(gap.dataset) if gap.dataset else None, gap.column, gap.statement) for gap in lineage.gaps],
    )
    outline.names = [(dataset.namespace, dataset.name) for dataset in places]
    packed = msgspec.msgpack.encode(outline)
    _decode_outline(packed)
    return packed


def unpack_outline(packed: bytes) -> Lineage:
    outline = _decode_outline(packed)
    name = [DatasetId(*pair) for pair in outline.names].__getitem__
    return Lineage(
        inputs=frozenset(map(name, outline.inputs)),
        outputs=frozenset(map(name, outline.outputs)),
        only_read=frozenset(map(name, outline.only_read)),
        sources={name(output): frozenset(map(name, inputs)) for output, inputs in outline.sources.items()},
        symlinks=frozenset(Symlink(name(one), name(other), kind) for one, other, kind in outline.symlinks),
        gaps=tuple(Gap(why, None if at is None else name(at), column, n) for why, at, column, n in outline.gaps),
    )
