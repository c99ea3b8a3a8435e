"""W3C PROV-JSON, for stored lineage and for DataFrame recipes alike."""

import hashlib
import itertools
import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TextIO
from urllib.parse import quote

import attrs

from airflow_lineage_provider.events import Event, read_event, read_lineage
from airflow_lineage_provider.model import DatasetId, Field, Lineage, Observation, Run, merge

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store

Record = dict[str, Any]

_PREFIXES = {"lineage": "urn:airflow-lineage:"}
_ROLES = {
    "used": ("prov:activity", "prov:entity"),
    "wasGeneratedBy": ("prov:entity", "prov:activity"),
    "wasDerivedFrom": ("prov:generatedEntity", "prov:usedEntity", "prov:activity"),
    "hadMember": ("prov:collection", "prov:entity"),
    "wasStartedBy": ("prov:activity", "prov:starter"),
    "wasAssociatedWith": ("prov:activity", "prov:agent"),
    "wasAttributedTo": ("prov:entity", "prov:agent"),
}
_MOST_PAIRS = 1000


@attrs.define
class Document:
    """Ids come only from the methods that declare things, so no reference can dangle."""

    _records: dict[str, dict[str, Record]] = attrs.field(factory=lambda: defaultdict(dict))
    _relations: dict[str, dict[tuple[str, ...], None]] = attrs.field(factory=lambda: defaultdict(dict))

    def _declare(self, kind: str, path: Sequence[str], label: str, details: Mapping[str, Any]) -> str:
        key = "lineage:" + "/".join(quote(part, safe="", errors="replace").replace("~", "%7E") for part in path)
        key = sys.intern(key[:-1] + "%2E" if key.endswith(".") else key)  # PROV-N allows neither that nor a tilde
        record = self._records[kind].setdefault(key, {"prov:label": label})
        record.update((name, value) for name, value in details.items() if value)
        return key

    def entity(self, path: Sequence[str], label: str, columns: Iterable[Field], dataset: DatasetId | None) -> str:
        details = {
            "lineage:namespace": dataset and dataset.namespace,
            "lineage:name": dataset and dataset.name,
            "lineage:column": list(map(_column, columns)),
        }
        return self._declare("entity", path, label, details)

    def dataset(self, dataset: DatasetId, columns: Iterable[Field] = ()) -> str:
        return self.entity(("dataset", dataset.namespace, dataset.name), str(dataset), columns, dataset)

    def activity(self, path: Sequence[str], label: str) -> str:
        return self._declare("activity", path, label, {})

    def observe(self, activity: str, seen: Observation) -> None:
        """Give a run its first start, and its last end."""
        record = self._records["activity"][activity]
        record.setdefault("lineage:state", "RUNNING")
        if seen.state == "START":
            record.setdefault("prov:startTime", seen.time.isoformat())
        elif seen.closes:
            record.update({"prov:endTime": seen.time.isoformat(), "lineage:state": seen.state})

    def agent(self, name: str) -> str:
        return self._declare("agent", ("owner", name), name, {})

    def relate(self, kind: str, *ends: str) -> None:
        """``ends`` are in the order of PROV-N."""
        self._relations[kind][ends] = None

    def flow(self, activity: str | None, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        """Each of ``inputs`` went into each of ``outputs``, through ``activity`` if there is one."""
        if activity:
            for entity in inputs:
                self.relate("used", activity, entity)
            for entity in outputs:
                self.relate("wasGeneratedBy", entity, activity)
        if len(inputs) * len(outputs) > len(inputs) + len(outputs) + _MOST_PAIRS:
            inputs = [self._collection(inputs)]
        for entity, used in itertools.product(outputs, inputs):
            if used != entity:  # PROV lets nothing be derived from itself
                self.relate("wasDerivedFrom", entity, used, *([activity] if activity else []))

    def _collection(self, members: Sequence[str]) -> str:
        """One entity for many inputs, so that many outputs do not each have to list them."""
        path = ("inputs", hashlib.sha256(" ".join(members).encode()).hexdigest()[:32])
        kind = {"prov:type": {"$": "prov:Collection", "type": "prov:QUALIFIED_NAME"}}
        collection = self._declare("entity", path, f"{len(members)} inputs", kind)
        for member in members:
            self.relate("hadMember", collection, member)
        return collection

    def _sections(self) -> Iterator[tuple[str, Iterable[tuple[str, Any]]]]:
        yield "prefix", _PREFIXES.items()
        yield from ((kind, records.items()) for kind, records in self._records.items())
        numbers = itertools.count(1)
        for kind, relations in self._relations.items():
            yield kind, ((f"_:r{next(numbers)}", dict(zip(_ROLES[kind], ends, strict=False))) for ends in relations)

    def to_json(self) -> dict[str, Any]:
        return {kind: dict(records) for kind, records in self._sections()}

    def write(self, out: TextIO) -> None:
        """As JSON with one record on each line, and without a second copy in memory."""
        for number, (kind, records) in enumerate(self._sections()):
            out.write(f'{"," if number else "{"}\n "{kind}": {{')
            lines = enumerate(records)
            out.writelines(f'{"," if n else ""}\n  "{key}": {json.dumps(record)}' for n, (key, record) in lines)
            out.write("\n }")
        out.write("\n}\n")


def _column(field: Field) -> str:
    return sys.intern(f"{field.name}: {field.type}" if field.type else field.name)  # most recur in many entities


def write(store: Store, name: str | None, out: TextIO) -> None:
    """The stored lineage of a dataset, a DAG or a DAG run, or else all of it."""
    from airflow_lineage_provider.export import selection  # recipes need no store

    from_events(selection.events(store, name)).write(out)


def from_events(events: Iterable[Event]) -> Document:
    """Datasets as entities, runs as activities and owners as agents. The events come oldest first."""
    document = Document()
    completed: set[str] = set()
    waiting: dict[str, Lineage] = {}  # only until a run completes, since a store may hold very many
    for event in events:
        if not event.get("run"):  # declared, but never run
            _add_lineage(document, None, read_lineage({"inputs": [event["dataset"]]} if "dataset" in event else event))
            continue
        seen = read_event(event)
        run = _add_run(document, seen)
        lineage = attrs.evolve(seen.lineage, edges=frozenset(), gaps=())
        waiting[run] = merge(waiting[run], lineage) if run in waiting else lineage
        if seen.state == "COMPLETE" or run in completed:
            completed.add(run)
            _add_lineage(document, run, waiting.pop(run))
    for run, lineage in waiting.items():  # nothing says that their outputs were written
        _add_lineage(document, run, attrs.evolve(lineage, outputs=frozenset(), sources={}))
    return document


def _add_run(document: Document, seen: Observation) -> str:
    def activity(run: Run) -> str:
        return document.activity(("run", run.id), run.job.name)

    run = activity(seen.run)
    document.observe(run, seen)
    if seen.parent and seen.parent.id != seen.run.id:
        document.relate("wasStartedBy", run, activity(seen.parent))
    for owner in _owners(seen.job_facets.get("ownership")):
        document.relate("wasAssociatedWith", run, document.agent(owner))
    return run


def _add_lineage(document: Document, activity: str | None, lineage: Lineage) -> None:
    def entities(datasets: Iterable[DatasetId]) -> list[str]:
        return [
            document.dataset(one, schema.fields if (schema := lineage.schema(one)) else ()) for one in sorted(datasets)
        ]

    for flow in lineage.flows():
        document.flow(activity, entities(flow.inputs), entities(flow.outputs))
    for facet in lineage.facets:
        for owner in _owners(facet.body if facet.name == "ownership" else None):
            document.relate("wasAttributedTo", document.dataset(facet.dataset), document.agent(owner))


def _owners(facet: Mapping[str, Any] | None) -> list[str]:
    return [owner["name"] for owner in (facet or {}).get("owners") or ()]
