"""Jobs' current lineage, loaded from their current runs."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import attrs
import msgspec
import sqlalchemy as sa

from airflow_lineage_provider.model import WHOLE, ColumnEdge, DatasetId, Flow, JobId, Lineage, merge
from airflow_lineage_provider.store import packing
from airflow_lineage_provider.store.current import current_runs, is_query, main_run
from airflow_lineage_provider.store.database import KEYS
from airflow_lineage_provider.store.intake import DATASET_EVENTS, OURS, JobFacets, job_type
from airflow_lineage_provider.store.reader import AT, END_OF_TIME, Reader, grouped
from airflow_lineage_provider.store.results import Job
from airflow_lineage_provider.store.shapes import lineage_of, named_columns, unpack_outline
from airflow_lineage_provider.store.tables import Kind, Role, datasets, events, job_facets, mentions, shapes

_MENTIONS = (
    sa.select(mentions.c.job_id)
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


@attrs.frozen(eq=False, slots=False)
class Report:
    """What one source currently says that one job does."""

    job: Job
    lineage: Lineage
    source: str
    runs: Sequence[Any]
    """Its current rows of ``runs``, oldest first."""

    @functools.cached_property
    def flows(self) -> list[Flow]:
        return self.lineage.flows()

    @functools.cached_property
    def flows_by(self) -> dict[Role, dict[DatasetId, list[Flow]]]:
        """The flows that read, and those that write, each dataset."""
        return {
            Role.READ: grouped((dataset, flow) for flow in self.flows for dataset in flow.inputs),
            Role.WRITTEN: grouped((dataset, flow) for flow in self.flows for dataset in flow.outputs),
        }

    def edges_at(self, dataset: DatasetId, role: Role) -> Sequence[ColumnEdge]:
        """The edges that read, or those that write, a dataset."""
        return self._edges.get((dataset, role), ())

    @functools.cached_property
    def _edges(self) -> dict[tuple[DatasetId, Role], list[ColumnEdge]]:
        edges = self.lineage.edges
        reading = grouped(((edge.source.dataset, Role.READ), edge) for edge in edges)
        return reading | grouped(((edge.target.dataset, Role.WRITTEN), edge) for edge in edges)

    @functools.cached_property
    def columns(self) -> dict[DatasetId, set[str]]:
        return named_columns(self.lineage)

    @functools.cached_property
    def columns_used(self) -> dict[DatasetId, set[str]]:
        """The columns that it needs of each dataset that it reads, with ``WHOLE`` if it may need others too."""
        used = defaultdict(set, {dataset: set(names) for dataset, names in _columns_read(self.lineage).items()})
        for edge in self.lineage.edges:
            if edge.source.name != WHOLE:
                used[edge.source.dataset].add(edge.source.name)
        if any(gap.dataset is None for gap in self.lineage.gaps):  # what was not understood may read anything
            return {dataset: names | {WHOLE} for dataset, names in used.items()}
        return dict(used)


def of_jobs(reader: Reader, job_ids: Iterable[int], *, columns: bool = False) -> list[Report]:
    """Reports in order of name. Without ``columns``, a lineage has only its flows, symlinks and gaps."""
    return sorted(reader.cached(_load, job_ids, columns).values(), key=_by_job)


def mentioning(reader: Reader, found: Iterable[DatasetId], role: Role, *, columns: bool = False) -> list[Report]:
    """The reports of the jobs that have ever given one of these datasets this role. They may do so no longer."""
    rows = reader.fetch(_MENTIONS, map(packing.dataset_digest, found), role=int(role))
    return of_jobs(reader, (row.job_id for row in rows), columns=columns)


def jobs_of(reports: Iterable[Report]) -> dict[JobId, Job]:
    """One job for all the sources that report it."""
    found: dict[JobId, Job] = {}
    for job in (report.job for report in sorted(reports, key=_by_job)):
        if (known := found.setdefault(job.id, job)) is not job:
            found[job.id] = Job(
                job.id,
                known.kind or job.kind,
                known.dag_id or job.dag_id,
                known.task_id or job.task_id,
                tuple(dict.fromkeys(known.owners + job.owners)),
                tuple(dict.fromkeys(known.gaps + job.gaps)),
            )
    return found


def _by_job(report: Report) -> tuple[str, str, str]:
    return report.job.id.namespace, report.job.id.name, report.source


def union(parts: Sequence[Lineage]) -> Lineage:
    """The lineage of separate runs, in which no run's inputs come to feed another's outputs."""
    return parts[0] if len(parts) == 1 else merge(*map(_explicit, parts))


def _explicit(lineage: Lineage) -> Lineage:
    """State what a lineage only implies, since merging would lose it."""
    sources = {output: flow.inputs for flow in lineage.flows() for output in flow.outputs}
    only_read = lineage.inputs.difference(*set(sources.values()))
    return attrs.evolve(lineage, sources=sources, only_read=only_read, columns_read=_columns_read(lineage))


def _columns_read(lineage: Lineage) -> Mapping[DatasetId, frozenset[str]]:
    return {**dict.fromkeys(lineage.inputs, frozenset([WHOLE])), **lineage.columns_read}


def lineages(reader: Reader, shape_ids: Iterable[int], *, columns: bool = True) -> dict[int, Lineage]:
    return reader.cached(_load_lineages, shape_ids, columns)


def _load_lineages(reader: Reader, shape_ids: Iterable[int], columns: bool) -> dict[int, Lineage]:
    if columns:
        return {key: lineage_of(packing.unpack(body)) for key, body in reader.fetch(_SHAPES, shape_ids)}
    return {key: unpack_outline(outline) for key, outline in reader.fetch(_OUTLINES, shape_ids)}


def facets(reader: Reader, run_ids: Collection[int]) -> dict[int, JobFacets]:
    """The job facets of each run. Of its events, a later one's facet replaces an earlier one's."""
    run_events = reader.cached(_load_events, run_ids)
    keys = {event.job_facets_id for found in run_events.values() for event in found}
    bodies = {key: packing.unpack(body) for key, body in reader.fetch(_FACETS, keys)}

    def of_run(found: Iterable[Any]) -> JobFacets:
        return msgspec.convert({name: f for e in found for name, f in bodies[e.job_facets_id].items()}, JobFacets)

    return {run_id: of_run(found) for run_id, found in run_events.items()}


def _load_events(reader: Reader, run_ids: Iterable[int]) -> dict[int, list[Any]]:
    rows = sorted(reader.fetch(_EVENTS, run_ids), key=lambda e: (e.time, e.state == "COMPLETE", e.digest))
    return grouped((event.run_id, event) for event in rows)


def describe(run: Any, found: JobFacets, lineage: Lineage) -> Job:
    owners = tuple(owner.name for owner in (found.ownership and found.ownership.owners) or ())
    kind = "TASK" if is_query(run) else job_type(found)
    return Job(JobId(run.namespace, run.name), kind, run.dag_id, run.task_id, owners, lineage.gaps)


def _load(reader: Reader, job_ids: Iterable[int], columns: bool) -> dict[int, Report]:
    current = current_runs(reader, job_ids)
    run_events = reader.cached(_load_events, (run.id for found in current.values() for run in found))
    counted = {job_id: _without_repeats(found) for job_id, found in current.items()}
    shape_ids = (event.shape_id for found in counted.values() for run in found for event in run_events[run.id])
    by_shape = lineages(reader, shape_ids, columns=columns)
    main_runs = {job_id: main_run(found) for job_id, found in counted.items()}
    main_facets = facets(reader, [run.id for run in main_runs.values()])
    reports = {}
    for job_id, run in main_runs.items():
        distinct = dict.fromkeys(_shape_ids(one, run_events[one.id], by_shape) for one in counted[job_id])
        lineage = union([_merged([by_shape[key] for key in keys]) for keys in distinct])
        if run.source.startswith(DATASET_EVENTS) and not lineage.inputs:  # it describes its dataset, and writes nothing
            lineage = attrs.evolve(lineage, outputs=frozenset())
        reports[job_id] = Report(describe(run, main_facets[run.id], lineage), lineage, run.source, current[job_id])
    return reports


def _without_repeats(found: Sequence[Any]) -> list[Any]:
    """A task's COMPLETE repeats the lineage of the queries that it ran through hooks."""
    finished = {run.uuid: run.time for run in found}
    return [run for run in found if run.kind != Kind.HOOK_QUERY or run.time > finished.get(run.parent, -END_OF_TIME)]


def _shape_ids(run: Any, run_events: Sequence[Any], by_shape: Mapping[int, Lineage]) -> tuple[int, ...]:
    """The shapes that make up a run. Our COMPLETE has all its lineage; other producers may spread it over events."""
    with_datasets = [e for e in run_events if by_shape[e.shape_id].inputs or by_shape[e.shape_id].outputs]
    closing = [event for event in with_datasets if event.state == "COMPLETE" and run.source == OURS]
    return tuple(dict.fromkeys(event.shape_id for event in closing or with_datasets or run_events))


def _merged(parts: Sequence[Lineage]) -> Lineage:
    return parts[0] if len(parts) == 1 else merge(*parts)
