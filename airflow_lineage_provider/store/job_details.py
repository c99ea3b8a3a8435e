"""What is known of jobs: their lineage, SQL and recent runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from airflow_lineage_provider.model import JobId
from airflow_lineage_provider.store import history, names, reports
from airflow_lineage_provider.store.current import is_query, main_run
from airflow_lineage_provider.store.database import KEYS
from airflow_lineage_provider.store.intake import JobFacets
from airflow_lineage_provider.store.reader import Reader, grouped
from airflow_lineage_provider.store.reports import jobs_of
from airflow_lineage_provider.store.results import Job, JobDetail
from airflow_lineage_provider.store.tables import Kind, jobs, runs, shapes

_ROWS = sa.select(jobs.c.id, jobs.c.namespace, jobs.c.name).where(
    jobs.c.name.in_(KEYS), jobs.c.leaf.in_(sa.bindparam("leaves", expanding=True))
)
_RECENT = history.RECENT.where(runs.c.job_id == sa.bindparam("job"), runs.c.kind < int(Kind.QUERY)).limit(
    sa.bindparam("limit")
)


def row_ids(reader: Reader, found: Sequence[JobId]) -> dict[JobId, list[int]]:
    """The rows of ``jobs`` that these have, one for each source. Others with the same name may come too."""
    wanted = [names.storable(job.name) for job in found]
    rows = reader.fetch(_ROWS, wanted, leaves=list({names.leaf(name) for name in wanted}))
    return grouped((JobId(row.namespace, row.name), row.id) for row in rows)


def all_jobs(reader: Reader) -> Iterator[JobId]:
    query = sa.select(jobs.c.namespace, jobs.c.name).distinct().order_by(jobs.c.namespace, jobs.c.name)
    return (JobId(*row) for row in reader.stream(query))


def details(reader: Reader, found: Iterable[JobId], run_count: int) -> Iterator[JobDetail]:
    """Jobs that have no run that the reader may see are left out."""
    for batch in reader.batches(found):
        ids = row_ids(reader, batch)
        loaded = reports.of_jobs(reader, (key for job in batch for key in ids.get(job, ())), columns=True)
        by_job, described = grouped((report.job.id, report) for report in loaded), jobs_of(loaded)
        recent = {job: _recent(reader, ids[job], max(run_count, 1)) for job in batch if job in ids}
        shown = {
            job: _with_its_queries(candidates)
            for job, newest in recent.items()
            if (candidates := [run for report in by_job.get(job, ()) for run in report.runs] or newest[:1])
        }
        facets = reports.facets(reader, [run.id for some in shown.values() for run in some])
        listed = {job: [run for run in recent[job][:run_count] if run.kind == Kind.RUN] for job in shown}
        summaries = history.summaries(reader, [run for some in listed.values() for run in some])
        for job, (main, *_) in shown.items():
            lineage = reports.union([report.lineage for report in by_job.get(job, ())])
            documentation = facets[main.id].documentation
            yield JobDetail(
                job=described.get(job) or reports.describe(main, facets[main.id], lineage),
                description=documentation.description if documentation else None,
                sql=_sql(shown[job], facets),
                lineage=lineage,
                runs=tuple(summaries[run.id] for run in listed[job]),
            )


def _recent(reader: Reader, job_ids: Iterable[int], limit: int) -> list[Any]:
    found = [run for job_id in job_ids for run in reader.rows(_RECENT, job=job_id, limit=limit)]
    return sorted(found, key=lambda run: (-run.time, run.digest))


def _with_its_queries(candidates: Sequence[Any]) -> list[Any]:
    main = main_run(candidates)
    return [main, *(run for run in candidates if is_query(run) and run.parent in (main.uuid, main.parent))]


def _sql(shown: Iterable[Any], facets: Mapping[int, JobFacets]) -> tuple[str, ...]:
    """The main run's SQL, and that of each query which it does not already hold."""
    texts = [sql.query for run in shown if (sql := facets[run.id].sql) and sql.query]
    return tuple(dict.fromkeys(texts[:1] + [text for text in texts if text.strip().rstrip(";") not in texts[0]]))


def with_gaps(reader: Reader) -> list[Job]:
    rows = reader.rows(sa.select(shapes.c.job_id).distinct().where(shapes.c.has_gaps))
    return [job for job in jobs_of(reports.of_jobs(reader, (row.job_id for row in rows))).values() if job.gaps]
