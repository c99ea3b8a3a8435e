"""The tasks of a trace, with their owners and gaps, by how sure it is that they are on its path."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import attrs

from airflow_lineage_provider.cli import output
from airflow_lineage_provider.cli.output import plain
from airflow_lineage_provider.model import Column, Gap, JobId
from airflow_lineage_provider.store import Graph, Job

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store

SPARED = "Reads only other columns"


@attrs.frozen
class Users:
    """The jobs that read and that write a column's dataset, and whether they use the column. None is not known."""

    readers: Mapping[Job, bool | None] = attrs.field(factory=dict)
    writers: Mapping[Job, bool | None] = attrs.field(factory=dict)
    """Never False, since a constant that is written to a column leaves no edge."""


def users(store: Store, column: Column) -> Users:
    named = store.dataset(column.dataset)
    details = [named, *store.datasets(named.aliases)]
    readers: dict[Job, bool | None] = {}
    for detail in details:
        for job, usage in zip(detail.readers, detail.usage, strict=True):
            readers[job] = max(readers.get(job, False), usage.uses(column.name), key=[False, None, True].index)
    edges = store.trace(column, "upstream", depth=1).edges
    writing = {job for job, found in edges.items() if any(edge.target.name == column.name for edge in found)}
    writers = {job: job.id in writing or None for detail in details for job in detail.writers}
    return Users({job: uses for job, uses in readers.items() if uses is not False or job not in writers}, writers)


def groups(graph: Graph, near: Users, *, upstream: bool) -> dict[str, list[Job]]:
    """Each job under the first heading that fits it."""

    def answering(jobs: Mapping[Job, bool | None], answer: bool | None) -> list[Job]:
        return [job for job in jobs if jobs[job] is answer]

    certain = [job for job in graph.jobs.values() if graph.is_certain(job.id)]
    fitting = {
        "Comes through" if upstream else "Affects": [*certain, *answering(near.readers, True)],
        "Writes it": answering(near.writers, True),
        "May come through" if upstream else "May affect": [*graph.jobs.values(), *answering(near.readers, None)],
        "May write it": answering(near.writers, None),
        SPARED: answering(near.readers, False),
    }
    found: dict[str, list[Job]] = {}
    listed: set[JobId] = set()
    for heading, jobs in fitting.items():
        found[heading] = list({job.id: job for job in jobs if job.id not in listed}.values())
        listed |= {job.id for job in jobs}
    return found


def show(graph: Graph, by_heading: Mapping[str, list[Job]]) -> None:
    names = {column.name for column in graph.columns}

    def is_relevant(job: Job, gap: Gap) -> bool:
        """A column's trace leaves out the gaps of other datasets and, where its path is certain, of other columns."""
        if not graph.columns:
            return True
        on_path = job.id in graph.jobs and (gap.dataset is None or gap.dataset in graph.datasets)
        return on_path and (gap.column is None or gap.column in names or not graph.is_certain(job.id))

    for heading, jobs in by_heading.items():
        table = output.table(heading, "Owners", "Gaps")
        for job in jobs:
            if not job.is_import:
                gaps = (output.gap_text(gap) for gap in job.gaps if is_relevant(job, gap))
                table.add_row(plain(_name(job)), plain(", ".join(job.owners)), "\n".join(gaps))
        if table.rows:
            output.console().print("", table)


def _name(job: Job) -> str:
    launcher = f"{job.dag_id}.{job.task_id}" if job.task_id else job.dag_id
    return job.id.name if launcher in (None, job.id.name) else f"{job.id.name} (from {launcher})"
