"""Cluster policies that make a freshly parsed DAG ready for lineage.

``import airflow`` loads this module before the configuration is ready, so the work is imported when first needed.
"""

from typing import Any

from airflow.policies import hookimpl

_HIDDEN = "_lineage_end_from_trigger"


@hookimpl(trylast=True)
def dag_policy(dag: Any) -> None:
    # Between this and each task's policy, Airflow refuses end_from_trigger if any listener is installed.
    # Such a run needs no listener of ours: it is closed when its DAG run ends.
    for task in dag.tasks:
        if (wanted := getattr(task, "end_from_trigger", False)) and hasattr(task, "__dict__"):
            vars(task).update({"end_from_trigger": False, _HIDDEN: wanted})


@hookimpl(wrapper=True)
def task_policy(task: Any) -> Any:
    """Runs on both sides of users' own policies, which may read inlets and outlets or add to them."""
    from airflow_lineage_provider.integration.preparation import prepare_task

    if hasattr(task, _HIDDEN):
        vars(task)["end_from_trigger"] = vars(task).pop(_HIDDEN)
    prepare_task(task)
    results = yield
    prepare_task(task)
    return results
