"""Which edges are current. Nothing here is stored: it is worked out from the runs, for any moment."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import attrs
import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from airflow_lineage_provider.model import DatasetId, Flow, JobId, Lineage, merge
from airflow_lineage_provider.store import packing
from airflow_lineage_provider.store.database import KEYS, fetch
from airflow_lineage_provider.store.intake import DATASET_EVENTS, OURS, JobFacets, job_type
from airflow_lineage_provider.store.results import Job
from airflow_lineage_provider.store.tables import Kind, Role, datasets, events, job_facets, jobs, mentions, runs, shapes

END_OF_TIME = 2**62
AT: Any = sa.bindparam("at", type_=sa.BigInteger)


def succeeded(run: Any = runs) -> Any:
    return sa.and_(run.c.state == "COMPLETE", run.c.time <= AT)


def _candidates() -> Any:
    """The successful runs in each job's newest batch, and any since, which can only be queries."""
    last, other = runs.alias("last"), runs.alias("other")
    newest = (
        sa.select(other.c.id)
        .where(other.c.job_id == jobs.c.id, other.c.kind < int(Kind.QUERY), succeeded(other))
        .order_by(other.c.time.desc(), other.c.digest.desc())
        .limit(1)
        .correlate(jobs)
        .scalar_subquery()
    )
    base = sa.select(runs, jobs.c.namespace, jobs.c.name, jobs.c.source).where(jobs.c.id.in_(KEYS), succeeded())
    found = jobs.outerjoin(last, last.c.id == newest)
    in_batch = runs.c.batch == last.c.batch
    since = runs.c.time > sa.func.coalesce(last.c.time, -END_OF_TIME)
    both = (base.select_from(found.join(runs, sa.and_(runs.c.job_id == jobs.c.id, on))) for on in (in_batch, since))
    return sa.union(*both)


_CANDIDATES = _candidates()
_MENTIONS = (
    sa.select(datasets.c.digest, mentions.c.job_id)
    .distinct()
    .join_from(datasets, mentions, mentions.c.dataset_id == datasets.c.id)
    .where(datasets.c.digest.in_(KEYS), mentions.c.role == sa.bindparam("role"))
)
_EVENTS = sa.select(
    events.c.run_id, events.c.time, events.c.digest, events.c.state, events.c.shape_id, events.c.job_facets_id
).where(events.c.run_id.in_(KEYS), events.c.time <= AT)
_OUTLINES = sa.select(shapes.c.id, shapes.c.outline).where(shapes.c.id.in_(KEYS))
_SHAPES = sa.select(shapes.c.id, shapes.c.body).where(shapes.c.id.in_(KEYS))
_FACETS = sa.select(job_facets.c.id, job_facets.c.body).where(job_facets.c.id.in_(KEYS))


def standing(candidates: Iterable[Any]) -> list[Any]:
    """Of one job's candidates, those that no later run has replaced, oldest first."""
    ordered = sorted(candidates, key=lambda run: (run.time, run.digest))
    leads = {_slot(run): run for run in ordered if run.kind < Kind.QUERY}

    def stands(run: Any) -> bool:
        lead = leads.get(_slot(run))
        if run.kind < Kind.QUERY:
            return run is lead
        return lead is None or run.parent == lead.uuid or run.time > lead.time

    return list(filter(stands, ordered))


def _slot(run: Any) -> object:
    """A later try of a task instance replaces an earlier one. Other producers' siblings all add up."""
    return run.uuid if run.adopted else (run.batch, -1 if run.map_index is None else run.map_index)


def added_up(parts: Sequence[Lineage]) -> Lineage:
    """The union of separate runs, in which no run's inputs come to feed another's outputs."""
    return parts[0] if len(parts) == 1 else merge(*map(_spelt_out, parts))


def _spelt_out(lineage: Lineage) -> Lineage:
    sources = {output: flow.inputs for flow in lineage.flows() for output in flow.outputs}
    return attrs.evolve(lineage, sources=sources, only_read=lineage.inputs.difference(*sources.values()))


@attrs.frozen(eq=False, slots=False)
class Work:
    """What one source currently says that one job does."""

    job: Job
    lineage: Lineage
    source: str
    runs: Sequence[Any]

    @functools.cached_property
    def flows(self) -> list[Flow]:
        """A dataset event with no lineage describes its dataset, and is not a job that writes it."""
        return [flow for flow in self.lineage.flows() if flow.inputs or not self.source.startswith(DATASET_EVENTS)]

    @functools.cached_property
    def flows_by(self) -> dict[Role, dict[DatasetId, list[Flow]]]:
        """The flows that read, and those that write, each dataset."""
        return {
            Role.READ: grouped((dataset, flow) for flow in self.flows for dataset in flow.inputs),
            Role.WRITTEN: grouped((dataset, flow) for flow in self.flows for dataset in flow.outputs),
        }


@attrs.define
class Reader:
    """One moment of the store, as one user may see it. It remembers what it has read."""

    connection: Connection
    at: int = END_OF_TIME
    dags: Collection[str | None] | None = None
    _works: dict[tuple[int, bool], Work | None] = attrs.field(factory=dict, init=False)

    def rows(self, query: Any) -> Sequence[Any]:
        return self.connection.execute(query, {"at": self.at}).all()

    def fetch(self, query: Any, keys: Iterable[Any], **values: Any) -> Iterator[Any]:
        return fetch(self.connection, query, keys, at=self.at, **values)

    def forget(self, keep: Iterable[Work]) -> None:
        kept = set(keep)
        self._works = {key: work for key, work in self._works.items() if work in kept}

    @property
    def sees_all(self) -> bool:
        return self.dags is None and self.at == END_OF_TIME

    def permitted(self) -> Any:
        """The condition on ``runs`` for those that the user may see."""
        if self.dags is None:
            return sa.true()
        named = runs.c.dag_id.in_([dag for dag in self.dags if dag is not None])
        return sa.or_(named, runs.c.dag_id.is_(None)) if None in self.dags else named

    def touching(self, found: Iterable[DatasetId], role: Role, *, columns: bool = False) -> list[Work]:
        """The jobs that have ever given one of these datasets this role, as they are now."""
        rows = self.fetch(_MENTIONS, map(packing.dataset_digest, found), role=int(role))
        return self.works({row.job_id for row in rows}, columns=columns)

    def works(self, job_ids: Iterable[int], *, columns: bool = False) -> list[Work]:
        """Without ``columns``, a lineage has only its flows, symlinks and gaps."""
        wanted = {(job_id, columns) for job_id in job_ids}
        if missing := wanted - self._works.keys():
            loaded = self._load([job_id for job_id, _ in missing], columns)
            self._works.update({key: loaded.get(key[0]) for key in missing})
        works = filter(None, map(self._works.get, wanted))
        return sorted(works, key=lambda work: (work.job.id.namespace, work.job.id.name, work.source))

    def standing(self, job_ids: Iterable[int]) -> dict[int, list[Any]]:
        by_job = grouped((run.job_id, run) for run in self.fetch(_CANDIDATES, job_ids))
        found = {
            job_id: [run for run in standing(candidates) if self.dags is None or run.dag_id in self.dags]
            for job_id, candidates in by_job.items()
        }
        return {job_id: kept for job_id, kept in found.items() if kept}

    def events(self, run_ids: Iterable[int]) -> dict[int, list[Any]]:
        rows = sorted(self.fetch(_EVENTS, run_ids), key=lambda e: (e.time, e.state == "COMPLETE", e.digest))
        return grouped((event.run_id, event) for event in rows)

    def shapes(self, shape_ids: Iterable[int], *, columns: bool = True) -> dict[int, Lineage]:
        if columns:
            return {key: packing.shape_lineage(packing.unpack(body)) for key, body in self.fetch(_SHAPES, shape_ids)}
        return {key: packing.unpack_outline(body) for key, body in self.fetch(_OUTLINES, shape_ids)}

    def facets(self, told: Iterable[Sequence[Any]]) -> list[JobFacets]:
        """The job facets of each run, given its events."""
        told = list(told)
        keys = {event.job_facets_id for run in told for event in run}
        bodies = {key: packing.unpack(body) for key, body in self.fetch(_FACETS, keys)}
        united = ({name: facet for e in run for name, facet in bodies[e.job_facets_id].items()} for run in told)
        return [msgspec.convert(facets, JobFacets) for facets in united]

    def _load(self, job_ids: Iterable[int], columns: bool) -> dict[int, Work]:
        stand = self.standing(job_ids)
        counted = {job_id: _without_repeats(found) for job_id, found in stand.items()}
        told = self.events(run.id for found in counted.values() for run in found)
        lineages = self.shapes({event.shape_id for found in told.values() for event in found}, columns=columns)
        faces = {job_id: face(found) for job_id, found in counted.items()}
        works = {}
        for (job_id, run), facets in zip(faces.items(), self.facets(told[r.id] for r in faces.values()), strict=True):
            accounts = dict.fromkeys(_account(one, told[one.id], lineages) for one in counted[job_id])
            lineage = added_up([_merged([lineages[shape] for shape in account]) for account in accounts])
            works[job_id] = Work(describe(run, facets, lineage), lineage, run.source, stand[job_id])
        return works


def grouped(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def face(found: Sequence[Any]) -> Any:
    """The run that speaks for a job: its own newest, or failing that its newest query."""
    return max(found, key=lambda run: (run.kind < Kind.QUERY, run.time, run.digest))


def describe(run: Any, facets: JobFacets, lineage: Lineage) -> Job:
    owners = (facets.ownership and facets.ownership.owners) or ()
    kind = job_type(facets) if run.kind < Kind.QUERY else "TASK"
    names = tuple(owner.name for owner in owners)
    return Job(JobId(run.namespace, run.name), kind, run.dag_id, run.task_id, names, lineage.gaps)


def _without_repeats(found: Sequence[Any]) -> list[Any]:
    finished = {run.uuid for run in found}
    return [run for run in found if run.kind != Kind.HOOK_QUERY or run.parent not in finished]


def _account(run: Any, told: Sequence[Any], lineages: dict[int, Lineage]) -> tuple[int, ...]:
    """The shapes that make up a run. Our COMPLETE is the whole story; other producers may tell it in parts."""
    named = [event for event in told if lineages[event.shape_id].inputs or lineages[event.shape_id].outputs]
    closing = [event for event in named if event.state == "COMPLETE"]
    chosen = closing if closing and run.source == OURS else named if named else told
    return tuple(dict.fromkeys(event.shape_id for event in chosen))


def _merged(parts: Sequence[Lineage]) -> Lineage:
    return parts[0] if len(parts) == 1 else merge(*parts)
