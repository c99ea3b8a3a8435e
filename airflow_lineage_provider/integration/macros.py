"""Template macros that tell a job launched by a task which run is its parent."""

from __future__ import annotations

from typing import Any

from airflow_lineage_provider.integration.attempt import attempt_of
from airflow_lineage_provider.model import Run


def parent_id(ti: Any) -> str:
    """The task's run as ``namespace/job/run id``, for ``OPENLINEAGE_PARENT_ID``."""
    return _joined(attempt_of(ti).subject.run)


def root_parent_id(ti: Any) -> str:
    """The run at the top of the task's ancestry, for ``OPENLINEAGE_ROOT_PARENT_ID``."""
    subject = attempt_of(ti).subject
    return _joined(subject.root or subject.run)


def run_id(ti: Any) -> str:
    return attempt_of(ti).subject.run.id


def spark_conf(ti: Any) -> dict[str, str]:
    """The properties with which Spark's OpenLineage listener reports under the task."""
    subject = attempt_of(ti).subject
    return {
        f"spark.openlineage.{role}{key}": value
        for role, run in (("parent", subject.run), ("rootParent", subject.root or subject.run))
        for key, value in (("JobNamespace", run.job.namespace), ("JobName", run.job.name), ("RunId", run.id))
    }


def _joined(run: Run) -> str:
    return f"{run.job.namespace}/{run.job.name}/{run.id}"
