"""W3C PROV-JSON, for stored lineage and for DataFrame recipes alike."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, TextIO
from urllib.parse import quote

import attrs

from airflow_lineage_provider.events import Event, read_event, read_lineage
from airflow_lineage_provider.model import DatasetId, Field, Lineage, Observation, Run, merge

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store

_PREFIXES = {"lineage": "urn:airflow-lineage:"}


@attrs.define
class Document:
    """Ids come only from the methods that declare things, so no reference can dangle."""

    _records: dict[str, dict[str, dict[str, Any]]] = attrs.field(factory=lambda: defaultdict(dict))
    _relations: dict[tuple[Any, ...], None] = attrs.field(factory=dict)

    def _declare(self, kind: str, path: Sequence[str], label: str, details: Mapping[str, Any]) -> str:
        key = "lineage:" + "/".join(quote(part, safe="", errors="replace").replace("~", "%7E") for part in path)
        key = key[:-1] + "%2E" if key.endswith(".") else key  # PROV-N allows neither that nor a tilde
        record = self._records[kind].setdefault(key, {"prov:label": label})
        record.update((name, value) for name, value in details.items() if value)
        return key

    def entity(self, path: Sequence[str], label: str, columns: Iterable[Field], dataset: DatasetId | None) -> str:
        details = {
            "lineage:namespace": dataset and dataset.namespace,
            "lineage:name": dataset and dataset.name,
            "lineage:column": [f"{field.name}: {field.type}" if field.type else field.name for field in columns],
        }
        return self._declare("entity", path, label, details)

    def dataset(self, dataset: DatasetId, columns: Iterable[Field] = ()) -> str:
        return self.entity(("dataset", dataset.namespace, dataset.name), str(dataset), columns, dataset)

    def activity(
        self,
        path: Sequence[str],
        label: str,
        start: datetime | None = None,
        end: datetime | None = None,
        state: str | None = None,
    ) -> str:
        times = {"prov:startTime": start and start.isoformat(), "prov:endTime": end and end.isoformat()}
        return self._declare("activity", path, label, {**times, "lineage:state": state})

    def agent(self, name: str) -> str:
        return self._declare("agent", ("owner", name), name, {})

    def relate(self, kind: str, **ends: str) -> None:
        self._relations[(kind, *ends.items())] = None

    def flow(self, activity: str | None, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        """Each of ``inputs`` went into each of ``outputs``, through ``activity`` if there is one."""
        through = {"activity": activity} if activity else {}
        for entity in inputs if activity else ():
            self.relate("used", **through, entity=entity)
        for entity in outputs:
            if activity:
                self.relate("wasGeneratedBy", entity=entity, **through)
            for used in inputs:
                if used != entity:  # PROV lets nothing be derived from itself
                    self.relate("wasDerivedFrom", generatedEntity=entity, usedEntity=used, **through)

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = {"prefix": dict(_PREFIXES), **self._records}
        for number, (kind, *ends) in enumerate(self._relations, 1):
            document.setdefault(kind, {})[f"_:r{number}"] = {f"prov:{role}": key for role, key in ends}
        return document


def write(store: Store, name: str | None, out: TextIO) -> None:
    """The stored lineage of a dataset, a DAG or a DAG run, or else all of it."""
    from airflow_lineage_provider.export import selection  # recipes need no store

    json.dump(from_events(selection.events(store, name)), out, indent=1)
    out.write("\n")


def from_events(events: Iterable[Event]) -> dict[str, Any]:
    """Datasets as entities, runs as activities and owners as agents."""
    document = Document()
    runs: dict[str, list[Observation]] = defaultdict(list)
    for event in events:
        if event.get("run"):
            seen = read_event(event)
            # Only what is needed is kept, since a store may hold very many runs.
            owners = {key: facet for key, facet in seen.job_facets.items() if key == "ownership"}
            lineage = attrs.evolve(seen.lineage, edges=frozenset(), gaps=())
            runs[seen.run.id].append(attrs.evolve(seen, lineage=lineage, run_facets={}, job_facets=owners))
        else:  # declared, but never run
            _add_lineage(document, None, read_lineage({"inputs": [event["dataset"]]} if "dataset" in event else event))
    for observations in sorted(runs.values(), key=lambda some: max(one.time for one in some)):
        _add_run(document, sorted(observations, key=lambda one: (one.time, one.closes)))
    return document.to_json()


def _add_run(document: Document, observations: list[Observation]) -> None:
    def activity(run: Run, *details: Any) -> str:
        return document.activity(("run", run.id), run.job.name, *details)

    start = next((one.time for one in observations if one.state == "START"), None)
    closing = next((one for one in reversed(observations) if one.closes), None)
    run = activity(observations[-1].run, start, closing and closing.time, closing.state if closing else "RUNNING")
    lineage = merge(*(one.lineage for one in observations))
    if not closing or closing.state != "COMPLETE":  # nothing says that its outputs were written
        lineage = attrs.evolve(lineage, outputs=frozenset(), sources={})
    _add_lineage(document, run, lineage)
    for one in observations:
        if one.parent and one.parent.id != one.run.id:
            document.relate("wasStartedBy", activity=run, starter=activity(one.parent))
        for owner in _owners(one.job_facets.get("ownership")):
            document.relate("wasAssociatedWith", activity=run, agent=document.agent(owner))


def _add_lineage(document: Document, activity: str | None, lineage: Lineage) -> None:
    def entities(datasets: Iterable[DatasetId]) -> list[str]:
        return [
            document.dataset(one, schema.fields if (schema := lineage.schema(one)) else ()) for one in sorted(datasets)
        ]

    for flow in lineage.flows():
        document.flow(activity, entities(flow.inputs), entities(flow.outputs))
    for facet in lineage.facets:
        for owner in _owners(facet.body if facet.name == "ownership" else None):
            document.relate("wasAttributedTo", entity=document.dataset(facet.dataset), agent=document.agent(owner))


def _owners(facet: Mapping[str, Any] | None) -> list[str]:
    return [owner["name"] for owner in (facet or {}).get("owners") or ()]
