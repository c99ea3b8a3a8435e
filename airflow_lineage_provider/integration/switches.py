"""Switching lineage off for a DAG, a task or an operator class."""

from typing import Any

from airflow.sdk import Param

from airflow_lineage_provider.integration.configuration import settings

_OFF = "_lineage_disabled"


def disable_lineage[T](target: T) -> T:
    """Record nothing for this DAG or task."""
    set_flag(target, _OFF)
    return target


def is_disabled(dag: Any, task: Any = None) -> bool:
    return settings().disabled or any(get_param(owner, _OFF) for owner in (dag, task) if owner)


def has_disabled_class(task: Any) -> bool:
    names = settings().disabled_for_operators
    return bool(names) and any(name in names or name.rpartition(".")[2] in names for name in class_names(task))


def set_flag(target: Any, key: str) -> None:
    """Flags are kept in ``params``, which the scheduler can see too. A constant is not offered in the trigger form."""
    getattr(target, "operator", target).params[key] = Param(True, const=True)


def get_param(owner: Any, key: str) -> Any:
    return owner.params[key] if key in owner.params else None


def class_name(task: Any) -> str:
    """The operator's class, also for a mapped or serialised task."""
    module = getattr(task, "_task_module", None) or getattr(task, "task_module", None) or type(task).__module__
    return f"{module}.{task.task_type}"


def class_names(task: Any) -> list[str]:
    """A live task's class and its bases."""
    return [qualified(base) for base in getattr(task, "operator_class", type(task)).__mro__]


def qualified(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"
