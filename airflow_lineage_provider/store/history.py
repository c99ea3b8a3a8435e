"""Runs and events, as they happened."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

import msgspec
import sqlalchemy as sa

from airflow_lineage_provider.events import Event
from airflow_lineage_provider.model import CLOSING, DatasetId, JobId
from airflow_lineage_provider.store import packing
from airflow_lineage_provider.store.current import current_runs
from airflow_lineage_provider.store.database import BATCH, KEYS
from airflow_lineage_provider.store.intake import JOB_EVENTS, Head
from airflow_lineage_provider.store.reader import AT, PERMITTED, Reader, grouped
from airflow_lineage_provider.store.results import RunSummary
from airflow_lineage_provider.store.tables import (
    Role,
    datasets,
    events,
    from_micros,
    job_facets,
    jobs,
    mentions,
    runs,
    shapes,
)

RECENT = (
    sa.select(runs, jobs.c.namespace, jobs.c.name, jobs.c.source)
    .join_from(runs, jobs, jobs.c.id == runs.c.job_id)
    .where(PERMITTED, sa.or_(runs.c.time <= AT, runs.c.started <= AT))
    .order_by(runs.c.time.desc(), runs.c.digest)
)
"""The runs that a reader may see, newest first."""

_BODIES = sa.select(events.c.run_id, events.c.time, events.c.state, events.c.digest, events.c.body).where(
    events.c.run_id.in_(KEYS), events.c.time <= AT
)


def mentioning(reader: Reader, found: Iterable[DatasetId], roles: Iterable[Role]) -> Any:
    """The condition on ``runs`` for those, successful or not, that gave one of the datasets one of the roles."""
    rows = reader.fetch(sa.select(datasets.c.id).where(datasets.c.digest.in_(KEYS)), map(packing.dataset_digest, found))
    ids: Any = sa.bindparam("ids", [row.id for row in rows], literal_execute=True, expanding=True)  # too many to bind
    return runs.c.id.in_(
        sa.select(events.c.run_id)
        .join_from(mentions, events, events.c.shape_id == mentions.c.shape_id)
        .where(mentions.c.dataset_id.in_(ids), mentions.c.role.in_(list(map(int, roles))))
        .correlate(None)
    )


def summaries(reader: Reader, found: Sequence[Any]) -> dict[int, RunSummary]:
    """For rows of ``RECENT``, by their ids."""
    rows = sorted(
        reader.fetch(_BODIES, (run.id for run in found)), key=lambda e: (e.state in CLOSING, e.time, e.digest)
    )
    run_events = grouped((event.run_id, event) for event in rows)
    return {run.id: _summary(run, run_events[run.id], reader.at) for run in found}


def _summary(run: Any, run_events: Sequence[Any], at: int) -> RunSummary:
    heads = [msgspec.convert(packing.unpack(event.body), Head) for event in reversed(run_events)]
    tasks = [head.airflow_run for head in heads]
    errors = [error.message for head in heads if (error := head.run_facets.error_message)]
    state = run.state if run.time <= at else run_events[-1].state
    job = heads[0].job or run
    return RunSummary(
        id=run.uuid,
        job=JobId(job.namespace, job.name),
        state=state,
        started=from_micros(min((event.time for event in run_events if event.state == "START"), default=None)),
        ended=from_micros(run.time) if state in CLOSING else None,
        parent_id=run.parent,
        dag_id=run.dag_id,
        dag_run_id=run.dag_run_id,
        task_id=run.task_id,
        map_index=None if run.map_index == -1 else run.map_index,
        try_number=next((task.try_number for task in tasks if task.try_number), None),
        log_url=next((task.log_url for task in tasks if task.log_url), None),
        skipped=state == "ABORT" and tasks[0].state == "skipped",
        error=next(filter(None, errors), None),
    )


def declarations(
    reader: Reader, namespace: str, names: Collection[str] | None, naming: Iterable[DatasetId]
) -> dict[JobId, Event]:
    query = sa.select(jobs.c.id).where(jobs.c.namespace == namespace, jobs.c.source.startswith(JOB_EVENTS))
    if names is None:
        ids = list(reader.rows(query))
    else:
        users = sa.select(mentions.c.job_id).join(datasets, datasets.c.id == mentions.c.dataset_id)
        by_dataset = query.where(jobs.c.id.in_(users.where(datasets.c.digest.in_(KEYS))))
        ids = list(reader.fetch(by_dataset, map(packing.dataset_digest, naming)))
        ids += [row for row in reader.rows(query.add_columns(jobs.c.name)) if row.name in names]
    by_job = current_runs(reader, {row.id for row in ids})
    current = sorted((run.time, run.id) for found in by_job.values() for run in found)
    found = (
        event for chunk in batched((key for _, key in current), BATCH) for event in stream(reader, runs.c.id.in_(chunk))
    )
    return {JobId(namespace, event["job"]["name"]): event for event in found}


def stream(reader: Reader, *where: Any) -> Iterator[Event]:
    """Events in order of time, with a run's START first. The database does the sorting, and only of their keys."""
    order = (
        sa.select(events.c.id)
        .join_from(events, runs, runs.c.id == events.c.run_id)
        .where(*where, PERMITTED, events.c.time <= AT)
        .order_by(events.c.time, events.c.state != "START", events.c.digest)
    )
    parts = (
        sa.select(events.c.id, shapes.c.body, job_facets.c.body, events.c.body)
        .join_from(events, shapes, shapes.c.id == events.c.shape_id)
        .join(job_facets, job_facets.c.id == events.c.job_facets_id)
        .where(events.c.id.in_(KEYS))
    )
    for chunk in batched((row.id for row in reader.stream(order)), 200):
        bodies = {key: packed for key, *packed in reader.fetch(parts, chunk)}
        yield from (packing.join(*map(packing.unpack, bodies[key])) for key in chunk)
