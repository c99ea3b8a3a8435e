"""Which runs hold each job's current lineage. This is not stored, but worked out for the reader's time."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from airflow_lineage_provider.store.database import KEYS
from airflow_lineage_provider.store.reader import END_OF_TIME, Reader, grouped, succeeded
from airflow_lineage_provider.store.tables import Kind, jobs, runs


def _candidates() -> Any:
    """The successful runs in each job's newest batch, and any since, which can only be queries."""
    last, other = runs.alias("last"), runs.alias("other")
    newest = (
        sa.select(other.c.id)
        .where(other.c.job_id == jobs.c.id, other.c.kind < int(Kind.QUERY), succeeded(other))
        .order_by(other.c.time.desc(), other.c.uuid.desc())
        .limit(1)
        .correlate(jobs)
        .scalar_subquery()
    )
    base = sa.select(runs, jobs.c.namespace, jobs.c.name, jobs.c.source).where(jobs.c.id.in_(KEYS), succeeded())
    with_last = jobs.outerjoin(last, last.c.id == newest)
    in_batch = runs.c.batch == last.c.batch
    since = runs.c.time > sa.func.coalesce(last.c.time, -END_OF_TIME)
    joins = (with_last.join(runs, sa.and_(runs.c.job_id == jobs.c.id, on)) for on in (in_batch, since))
    return sa.union(*map(base.select_from, joins))


_CANDIDATES = _candidates()


def current_runs(reader: Reader, job_ids: Iterable[int]) -> dict[int, list[Any]]:
    """Each job's current runs that the reader may see, oldest first. Jobs with none are left out."""
    candidates = grouped((run.job_id, run) for run in reader.fetch(_CANDIDATES, job_ids))
    current = ((job_id, run) for job_id, found in candidates.items() for run in _not_replaced(found))
    return grouped((job_id, run) for job_id, run in current if reader.dags is None or run.dag_id in reader.dags)


def _not_replaced(candidates: Iterable[Any]) -> list[Any]:
    ordered = sorted(candidates, key=lambda run: (run.time, run.uuid))
    last_tries = {_instance(run): run for run in ordered if not is_query(run)}

    def is_current(run: Any) -> bool:
        last_try = last_tries.get(_instance(run))
        if not is_query(run):
            return run is last_try
        if last_try is None or run.time > last_try.time:
            return True
        return bool(run.parent == last_try.uuid and run.time > (last_try.previous_close or -END_OF_TIME))

    return list(filter(is_current, ordered))


def _instance(run: Any) -> object:
    """The tries of one task instance have the same key. Each run of another producer has its own."""
    return run.uuid if run.adopted else (run.batch, -1 if run.map_index is None else run.map_index)


def is_query(run: Any) -> bool:
    return bool(run.kind >= Kind.QUERY)


def main_run(found: Sequence[Any]) -> Any:
    """The run whose facets describe a job: its own newest, or failing that its newest query."""
    return max(found, key=lambda run: (not is_query(run), run.time, run.uuid))
