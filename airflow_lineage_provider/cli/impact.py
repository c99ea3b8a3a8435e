"""The tasks of a trace, with their owners and gaps, by how sure it is that they are on its path."""

from __future__ import annotations

from collections.abc import Mapping

from airflow_lineage_provider.cli import output
from airflow_lineage_provider.cli.output import plain
from airflow_lineage_provider.model import Gap
from airflow_lineage_provider.store import Graph, Job


def show(graph: Graph, readers: Mapping[Job, bool | None], *, upstream: bool) -> None:
    """``readers`` says of each job that reads the traced column's dataset whether it uses the column."""
    certain = [job for job in graph.jobs.values() if graph.is_certain(job.id)]
    possible = [job for job in graph.jobs.values() if not graph.is_certain(job.id)]
    others = {job: uses for job, uses in readers.items() if job.id not in graph.jobs}
    groups = {
        "Comes through" if upstream else "Affects": certain,
        "May come through" if upstream else "May affect": possible + [job for job in others if others[job] is None],
        "Reads only other columns": [job for job in others if others[job] is False],
    }
    names = {column.name for column in graph.columns}

    def is_relevant(job: Job, gap: Gap) -> bool:
        """A column's trace leaves out the gaps of other datasets and, where its path is certain, of other columns."""
        if not graph.columns:
            return True
        on_path = job.id in graph.jobs and (gap.dataset is None or gap.dataset in graph.datasets)
        return on_path and (gap.column is None or gap.column in names or not graph.is_certain(job.id))

    for heading, jobs in groups.items():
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
