"""An analysed observation as OpenLineage run events."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from airflow_lineage_provider.events.facets import COLUMNS_READ, PRODUCER, SPEC, Event, Slot, stamped
from airflow_lineage_provider.model import (
    WHOLE,
    ColumnEdge,
    DatasetId,
    Flow,
    Gap,
    Lineage,
    Observation,
    Run,
)
from airflow_lineage_provider.model.garbage import uncollected

Json = dict[str, Any]


@uncollected()
def write_events(observation: Observation) -> list[Event]:
    """The event for an observation, after a START if the run was seen only once it was over."""
    lineage = observation.lineage
    run_facets, job_facets = dict(observation.run_facets), dict(observation.job_facets)
    if parent := observation.parent:
        run_facets["parent"] = {**_run(parent), "root": _run(observation.root or parent)}
    if lineage.gaps:
        run_facets["extractionError"] = _gaps(lineage.gaps)
    columns = _column_lineage(lineage.edges)
    if lineage.outputs and len(flows := lineage.flows()) > 1:
        job_facets["lineage"] = _exact_flows(flows, columns)
    event: Event = {
        "eventType": observation.state,
        "eventTime": observation.time.isoformat(),
        "producer": PRODUCER,
        "schemaURL": SPEC + "RunEvent",
        "run": {"runId": observation.run.id, "facets": stamped("run", run_facets)},
        "job": {**attrs.asdict(observation.run.job), "facets": stamped("job", job_facets)},
        **_datasets(lineage, columns),
    }
    if not observation.started:
        return [event]
    opening = {name: facet for name, facet in event["run"]["facets"].items() if name != "errorMessage"}
    start = {"eventType": "START", "eventTime": observation.started.isoformat()}
    return [{**event, **start, "run": {**event["run"], "facets": opening}}, event]


def _datasets(lineage: Lineage, columns: Mapping[DatasetId, Json]) -> dict[str, list[Json]]:
    """The ``inputs`` and ``outputs`` of an event."""
    facets: dict[tuple[DatasetId, Slot], Json] = defaultdict(dict)
    for facet in lineage.facets:
        facets[facet.dataset, facet.slot][facet.name] = facet.body
    for dataset, schema in _schemas(lineage).items():
        facets[dataset, "facets"]["schema"] = schema
    for link in sorted(lineage.symlinks):
        symlinks = facets[link.dataset, "facets"].setdefault("symlinks", {"identifiers": []})
        symlinks["identifiers"].append({**_id(link.other), "type": link.type})
    parts: dict[tuple[DatasetId, bool], list[Json]] = defaultdict(list)
    for partition in sorted(lineage.partitions):
        parts[partition.dataset, partition.written].append({"dimensions": dict(partition.dimensions)})
    for (dataset, written), partitions in parts.items():
        condition = {"type": "partition", "partitions": partitions}
        subset = {"outputCondition" if written else "inputCondition": condition}
        facets[dataset, "outputFacets" if written else "inputFacets"]["subset"] = subset
    for dataset, names in lineage.columns_read.items():
        body = {"fields": sorted(names - {WHOLE}), "partial": WHOLE in names}
        facets[dataset, "inputFacets" if dataset in lineage.inputs else "outputFacets"][COLUMNS_READ] = body

    as_output: dict[DatasetId, Json] = defaultdict(dict)
    for dataset, body in columns.items():
        as_output[dataset]["columnLineage"] = body
    for dataset, change in lineage.changes.items():
        previous = {"previousIdentifier": _id(change.previous)} if change.previous else {}
        as_output[dataset]["lifecycleStateChange"] = {"lifecycleStateChange": change.kind, **previous}

    def entry(dataset: DatasetId, slot: Slot, extra: Json) -> Json:
        own = stamped("facets", facets[dataset, "facets"] | extra)
        return {**_id(dataset), "facets": own, slot: stamped(slot, facets[dataset, slot])}

    return {
        "inputs": [entry(dataset, "inputFacets", {}) for dataset in sorted(lineage.inputs)],
        "outputs": [entry(dataset, "outputFacets", as_output[dataset]) for dataset in sorted(lineage.outputs)],
    }


def _id(dataset: DatasetId) -> Json:
    return {"namespace": dataset.namespace, "name": dataset.name}


def _run(run: Run) -> Json:
    return {"run": {"runId": run.id}, "job": attrs.asdict(run.job)}


def _present(values: Mapping[str, Any]) -> Json:
    return {key: value for key, value in values.items() if value is not None}


def _schemas(lineage: Lineage) -> dict[DatasetId, Json]:
    """Marquez draws a column edge only if both ends are in a schema facet, so list those too, as ``partial``."""
    used: dict[DatasetId, set[str]] = defaultdict(set)
    for edge in lineage.edges:
        for column in (edge.source, edge.target):
            if column.name != WHOLE:
                used[column.dataset].add(column.name)
    facets = {}
    for dataset in used.keys() | lineage.schemas.keys():
        known = schema.fields if (schema := lineage.schema(dataset)) else ()
        others = sorted(used[dataset] - {field.name for field in known})
        fields = [_present(attrs.asdict(field)) for field in known] + [{"name": name} for name in others]
        facets[dataset] = {"fields": fields, **({"partial": True} if others else {})}
    return facets


def _column_lineage(edges: Iterable[ColumnEdge]) -> dict[DatasetId, Json]:
    """The facet of each output. Edges between the same two columns share an entry."""
    # Plain tuples, since attrs values are slow to compare and to hash.
    rows: dict[DatasetId, list[tuple[str, str, str, str, str, str, bool]]] = defaultdict(list)
    for edge in edges:
        source, origin = edge.source, edge.source.dataset
        row = edge.target.name, origin.namespace, origin.name, source.name, edge.type, edge.subtype, edge.masking
        rows[edge.target.dataset].append(row)
    facets = {}
    for dataset, unsorted in rows.items():
        columns: dict[str, list[Json]] = defaultdict(list)
        for (column, namespace, name, field), same in itertools.groupby(sorted(unsorted), lambda row: row[:4]):
            kinds = [{"type": row[4], "subtype": row[5], "masking": row[6]} for row in same]
            columns[column].append({"namespace": namespace, "name": name, "field": field, "transformations": kinds})
        whole = {"dataset": columns.pop(WHOLE)} if WHOLE in columns else {}
        facets[dataset] = {"fields": {name: {"inputFields": found} for name, found in columns.items()}, **whole}
    return facets


def _exact_flows(flows: list[Flow], columns: Mapping[DatasetId, Json]) -> Json:
    """The ``lineage`` facet. Consumers let it override the outputs' ``columnLineage``, so it repeats that."""

    def typed(entries: Iterable[Json]) -> list[Json]:
        return [{**entry, "type": "DATASET"} for entry in entries]

    entries = []
    for flow in flows:
        inputs = typed(map(_id, sorted(flow.inputs)))
        for output in sorted(flow.outputs):
            facet = columns.get(output, {})
            rows, named = facet.get("dataset", ()), facet.get("fields", {})
            fields = {name: {"inputs": typed(field["inputFields"])} for name, field in named.items()}
            entries.append({**_id(output), "inputs": inputs + typed(rows), "fields": fields})
    return {"entries": typed(entries)}


def _gaps(gaps: tuple[Gap, ...]) -> Json:
    errors = [
        _present(
            {
                "errorMessage": gap.reason,
                "taskNumber": gap.statement,
                "dataset": gap.dataset and _id(gap.dataset),
                "field": gap.column,
            }
        )
        for gap in gaps
    ]
    return {"totalTasks": len(errors), "failedTasks": len(errors), "errors": errors}
