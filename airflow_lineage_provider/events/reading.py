"""OpenLineage events, ours or another producer's, as model values."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.events.facets import COLUMNS_READ, PRODUCER
from airflow_lineage_provider.model import (
    WHOLE,
    Change,
    Column,
    ColumnEdge,
    DatasetFacet,
    DatasetId,
    Field,
    Gap,
    JobId,
    Lineage,
    Observation,
    Partition,
    Run,
    Schema,
    Symlink,
    parse_time,
)
from airflow_lineage_provider.model.garbage import uncollected

Json = Mapping[str, Any]
Namer = Callable[[Json], DatasetId]

_normalised = functools.lru_cache(4096)(naming.dataset)


def read_event(event: Json) -> Observation:
    """A run event as an observation. A malformed one raises KeyError, TypeError, AttributeError or ValueError."""
    run_facets, job_facets = dict(_facets(event["run"])), dict(_facets(event["job"]))
    parent = run_facets.pop("parent", None)
    run_facets.pop("extractionError", None)
    job_facets.pop("lineage", None)
    return Observation(
        run=_run(event),
        state=event.get("eventType") or "OTHER",
        time=parse_time(event["eventTime"]),
        parent=_run(parent) if parent else None,
        root=_run(parent["root"]) if parent and parent.get("root") else None,
        lineage=read_lineage(event),
        run_facets=run_facets,
        job_facets=job_facets,
    )


@uncollected()
def read_lineage(event: Json) -> Lineage:
    """The lineage in a run or job event, or in any mapping with ``inputs`` and ``outputs``."""
    # Ours are named already, and naming them again would fold the case of a quoted name.
    ours = event.get("producer", "").partition("@")[0] == PRODUCER.partition("@")[0]
    make = functools.cache(DatasetId) if ours else _normalised

    def name(entry: Json) -> DatasetId:
        return make(entry["namespace"], entry["name"])

    inputs = [(name(entry), entry) for entry in event.get("inputs") or ()]
    outputs = [(name(entry), entry) for entry in event.get("outputs") or ()]
    schemas, changes, columns_read, facets = {}, {}, {}, []
    edges: set[ColumnEdge] = set()
    symlinks: set[Symlink] = set()
    partitions: set[Partition] = set()
    for dataset, entry in inputs + outputs:
        for key, body in _facets(entry).items():
            if key == "schema" and body.get("fields"):
                if not body.get("partial"):
                    fields = (Field(f["name"], f.get("type"), f.get("description")) for f in body["fields"])
                    schemas[dataset] = Schema(tuple(fields))
            elif key == "columnLineage":
                edges.update(_edges(name, Column(dataset, WHOLE), body.get("dataset")))
                for column, field in (body.get("fields") or {}).items():
                    edges.update(_edges(name, Column(dataset, column), field.get("inputFields")))
            elif key == "lifecycleStateChange":
                previous = body.get("previousIdentifier")
                changes[dataset] = Change(body[key], name(previous) if previous else None)
            elif key == "symlinks":
                symlinks.update(Symlink(dataset, name(i), i["type"]) for i in body.get("identifiers") or ())
            else:
                facets.append(DatasetFacet(dataset, "facets", key, body))
        for slot in ("inputFacets", "outputFacets"):
            for key, body in (entry.get(slot) or {}).items():
                if key == "subset" and (found := _partitions(dataset, body)):
                    partitions.update(found)
                elif key == COLUMNS_READ:
                    columns_read[dataset] = frozenset([*body["fields"], *([WHOLE] if body["partial"] else [])])
                else:
                    facets.append(DatasetFacet(dataset, slot, key, body))
    lineage = Lineage(
        inputs=frozenset(dataset for dataset, _ in inputs),
        outputs=frozenset(dataset for dataset, _ in outputs),
        edges=frozenset(edges),
        columns_read=columns_read,
        schemas=schemas,
        changes=changes,
        partitions=frozenset(partitions),
        symlinks=frozenset(symlinks),
        facets=tuple(facets),
        gaps=tuple(_gaps(name, _facets(event.get("run") or {}).get("extractionError") or {})),
    )
    exact = _facets(event.get("job") or {}).get("lineage")
    return _with_exact_flows(name, lineage, exact) if exact else lineage


def _facets(holder: Json) -> Json:
    return holder.get("facets") or {}


def _run(holder: Json) -> Run:
    return Run(JobId(holder["job"]["namespace"], holder["job"]["name"]), holder["run"]["runId"])


def _edges(name: Namer, target: Column, entries: list[Json] | None) -> Iterator[ColumnEdge]:
    """A producer that does not say how a column is used gets an empty subtype, not a guessed one."""
    for entry in entries or ():
        if entry.get("field"):
            source = Column(name(entry), entry["field"])
            for kind in entry.get("transformations") or [{"type": "INDIRECT" if target.name == WHOLE else "DIRECT"}]:
                yield ColumnEdge(source, target, kind["type"], kind.get("subtype") or "", bool(kind.get("masking")))


def _partitions(dataset: DatasetId, subset: Json) -> list[Partition]:
    written = "outputCondition" in subset
    condition = subset.get("outputCondition" if written else "inputCondition") or {}
    return [
        Partition(dataset, written, tuple((key, str(value)) for key, value in part["dimensions"].items()))
        for part in condition.get("partitions") or ()
    ]


def _gaps(name: Namer, facet: Json) -> Iterator[Gap]:
    for error in facet.get("errors") or ():
        dataset = name(error["dataset"]) if error.get("dataset") else None
        yield Gap(error["errorMessage"], dataset, error.get("field"), error.get("taskNumber"))


def _with_exact_flows(name: Namer, lineage: Lineage, facet: Json) -> Lineage:
    """Apply the ``lineage`` job facet, which overrides "every input feeds every output"."""
    sources: dict[DatasetId, set[DatasetId]] = defaultdict(set)
    edges = set(lineage.edges)
    for entry in facet["entries"]:
        if entry["type"] == "DATASET":
            output = name(entry)
            for column, field in [(WHOLE, entry), *(entry.get("fields") or {}).items()]:
                found = [source for source in field.get("inputs") or () if source["type"] == "DATASET"]
                sources[output].update(map(name, found))
                edges.update(_edges(name, Column(output, column), found))
    return attrs.evolve(
        lineage,
        inputs=lineage.inputs.union(*sources.values()),
        outputs=lineage.outputs.union(sources),
        sources={output: frozenset(found) for output, found in sources.items()},
        only_read=lineage.inputs.difference(*sources.values()),
        edges=frozenset(edges),
    )
