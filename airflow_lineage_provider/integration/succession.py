"""A moment after a task's work and before Airflow learns of its success. The success listener comes too late."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from airflow_lineage_provider.integration import running
from airflow_lineage_provider.integration.safety import guarded

_SUCCEEDING = {"DownstreamTasksSkipped", "DagRunTriggerException"}
"""Exceptions with which branches and triggers succeed, bypassing ``post_execute``."""


def before_success(task: Any) -> None:
    """Wrap this try's own copy of the operator, with partials, since some operators pickle themselves."""
    last = _after_yielding if inspect.isgeneratorfunction(task.post_execute) else _after
    for name, wrapper in (("post_execute", last), ("execute", _if_cut_short), ("resume_execution", _if_cut_short)):
        step = getattr(task, name)
        if wrapper is last or name not in vars(task):
            vars(task)[name] = functools.update_wrapper(functools.partial(wrapper, step), step)


def _after(step: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    result = step(*args, **kwargs)
    _succeeding()
    return result


def _after_yielding(step: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Iterator[Any]:
    yield from step(*args, **kwargs)
    _succeeding()


def _if_cut_short(step: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    for name in ("execute", "resume_execution"):  # or a copy that the operator makes would run the original's
        vars(step.__self__).pop(name, None)  # type: ignore[attr-defined]
    try:
        return step(*args, **kwargs)
    except BaseException as signal:
        if type(signal).__name__ in _SUCCEEDING:
            _succeeding()
        raise


def _succeeding() -> None:
    with guarded("pass outlets on to downstream tasks"):
        if running.attempt:
            running.attempt.succeeding()
