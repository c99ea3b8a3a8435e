"""Calls the attempt after the task's work and before Airflow learns of its success.

The success listener is too late to pass outlets on: downstream tasks may have started by then.
"""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from airflow_lineage_provider.integration import running
from airflow_lineage_provider.integration.safety import guarded

_STEPS = ("execute", "resume_execution")
_SUCCEEDING = {"DownstreamTasksSkipped", "DagRunTriggerException"}
"""Exceptions with which branches and triggers succeed, bypassing ``post_execute``."""


def install(task: Any) -> None:
    """Wrap this try's own copy of the operator, with partials, since some operators pickle themselves."""
    generator = inspect.isgeneratorfunction(task.post_execute)
    _wrap(task, "post_execute", _after_yielding if generator else _after)
    for name in _STEPS:
        if name not in vars(task):
            _wrap(task, name, _if_raising_success)


def _wrap(task: Any, name: str, wrapper: Callable[..., Any]) -> None:
    step = getattr(task, name)
    vars(task)[name] = functools.update_wrapper(functools.partial(wrapper, step), step)


def _after(step: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    result = step(*args, **kwargs)
    _pass_on_outlets()
    return result


def _after_yielding(step: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Iterator[Any]:
    yield from step(*args, **kwargs)
    _pass_on_outlets()


def _if_raising_success(step: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    for name in _STEPS:  # or a copy that the operator makes would run the original's
        vars(step.__self__).pop(name, None)  # type: ignore[attr-defined]
    try:
        return step(*args, **kwargs)
    except BaseException as signal:
        if type(signal).__name__ in _SUCCEEDING:
            _pass_on_outlets()
        raise


def _pass_on_outlets() -> None:
    with guarded("pass outlets on to downstream tasks"):
        if running.attempt:
            running.attempt.pass_on_outlets()
