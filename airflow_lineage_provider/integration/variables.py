"""Airflow's Variables, from inside a task.

Not through ``Variable``, which first asks the worker's own secrets backends.
"""

from airflow.sdk.execution_time import task_runner
from airflow.sdk.execution_time.comms import GetVariable, PutVariable, VariableResult


def get(key: str) -> str | None:
    answer = task_runner.SUPERVISOR_COMMS.send(GetVariable(key=key))
    return (answer.value or "") if isinstance(answer, VariableResult) else None


def put(key: str, value: str, description: str) -> None:
    task_runner.SUPERVISOR_COMMS.send(PutVariable(key=key, value=value, description=description))
