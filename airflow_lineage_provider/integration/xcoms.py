"""The XComs through which one attempt tells later tasks, later processes and the scheduler what it knows."""

from typing import Any

OUTLETS = "lineage_outlets"
"""What the task wrote. Pushed only if another task inherits from it."""
PAUSED = "lineage_paused"
"""What was seen before the task deferred."""
CLOSED = "lineage_closed"
"""The id of a run that was closed other than by a plain success, so that no other machine closes it again."""


def pull_all(ti: Any, task_id: str, key: str) -> list[Any]:
    """The values of every instance of a task that ``ti`` can see: all map indexes, and loop iterations."""
    values = ti.xcom_pull(task_ids=task_id, key=key)
    return [value for value in ([values] if isinstance(values, dict | str) else values or ()) if value]


def states(ti: Any, task_ids: list[str], map_index: int | None = None) -> dict[str, str | None]:
    """Airflow's states of these tasks in this DAG run, under the keys that ``state_key`` gives."""
    found = ti.get_task_states(dag_id=ti.dag_id, task_ids=task_ids, run_ids=[ti.run_id], map_index=map_index)
    return dict(found.get(ti.run_id, {}))


def state_key(ti: Any) -> str:
    return f"{ti.task_id}_{ti.map_index}" if ti.map_index not in (None, -1) else str(ti.task_id)
