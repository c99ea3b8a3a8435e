"""Template macros that tell a job launched by a task which run is its parent."""

from types import SimpleNamespace
from typing import Any

from airflow.sdk.execution_time import macros as airflow_macros

from airflow_lineage_provider.integration.attempt import attempt_of
from airflow_lineage_provider.integration.configuration import settings
from airflow_lineage_provider.model import Run


def parent_id(ti: Any) -> str:
    """The task's run as ``namespace/job/run id``, for ``OPENLINEAGE_PARENT_ID``."""
    return _joined(_run(ti))


def root_parent_id(ti: Any) -> str:
    """The run at the top of the task's ancestry, for ``OPENLINEAGE_ROOT_PARENT_ID``."""
    return _joined(_root(ti))


def run_id(ti: Any) -> str:
    return _run(ti).id


def spark_conf(ti: Any) -> dict[str, str]:
    """The properties with which Spark's OpenLineage listener reports under the task."""
    return {
        f"spark.openlineage.{role}{key}": value
        for role, run in (("parent", _run(ti)), ("rootParent", _root(ti)))
        for key, value in (("JobNamespace", run.job.namespace), ("JobName", run.job.name), ("RunId", run.id))
    }


def stand_in_for_official() -> None:
    """Keep templates working that use the official provider's macros, which go when it is removed or disabled.

    A second plugin cannot have its name. When it is active, Airflow replaces these with its own.
    """
    macros = SimpleNamespace(
        lineage_job_namespace=lambda: settings().namespace,
        lineage_job_name=lambda task_instance: _run(task_instance).job.name,
        lineage_run_id=lambda task_instance: _run(task_instance).id,
        lineage_parent_id=lambda task_instance: _joined(_run(task_instance)),
        lineage_root_job_namespace=lambda task_instance: _root(task_instance).job.namespace,
        lineage_root_job_name=lambda task_instance: _root(task_instance).job.name,
        lineage_root_run_id=lambda task_instance: _root(task_instance).id,
        lineage_root_parent_id=lambda task_instance: _joined(_root(task_instance)),
    )
    vars(airflow_macros).setdefault("OpenLineageProviderPlugin", macros)


def _run(ti: Any) -> Run:
    return attempt_of(ti).subject.run


def _root(ti: Any) -> Run:
    return attempt_of(ti).subject.root or _run(ti)


def _joined(run: Run) -> str:
    return f"{run.job.namespace}/{run.job.name}/{run.id}"
