"""Asks extractors, and whatever was written for the official provider, what a task's operator reads and writes."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

from airflow.utils.state import TaskInstanceState

from airflow_lineage_provider.integration import official
from airflow_lineage_provider.integration.configuration import settings
from airflow_lineage_provider.integration.extractors import Extracted, Extractor, extractors_for
from airflow_lineage_provider.integration.safety import Problems, describe, within

Source = Callable[[], Extracted | None]

_SQL_OPERATORS = "airflow.providers.common.sql."
_MOMENTS = {"running": ["start"], "success": ["complete", "start"]}
_MOMENTS_OF_FAILURE = ["failure", "complete", "start"]
"""For each state of a task, the ``get_openlineage_facets_on_*`` methods to look for, best first."""


class Extraction:
    """Code that is not ours shares one time limit for the whole task. A source that fails becomes a gap."""

    def __init__(self, ti: Any, problems: Problems) -> None:
        self._ti, self._problems = ti, problems
        self._seconds_left = settings().extract_timeout

    def run(self, state: str) -> list[Extracted]:
        answers = []
        for name, source in self._sources(state):
            try:
                if answer := source():
                    answers.append(answer)
            except Exception as error:
                if not official.is_missing(error):
                    self._problems.note(f"{name} gave no lineage: {describe(error)}")
                elif not answers:  # no fault of the user's, so a gap without a warning
                    self._problems.add_gap(f"{name} needs {official.PACKAGE}, which is not installed")
        return answers

    def _sources(self, state: str) -> Iterator[tuple[str, Source]]:
        ti, moments = self._ti, _MOMENTS.get(state, _MOMENTS_OF_FAILURE)
        for function in extractors_for(ti.task):
            if function.__module__.startswith(__package__):
                yield function.__name__, functools.partial(function, ti.task)
            else:
                yield function.__name__, self._limited(_from_function, function, ti.task)
        for path in official.extractor_paths():
            yield path, self._limited(self._from_extractor_class, path, moments)
        for path in official.run_facet_paths():
            yield path, self._limited(self._from_run_facet_function, path, state)
        # The SQL operators' own methods open a second connection, to learn less than our analysis does.
        methods = {moment: getattr(ti.task, f"get_openlineage_facets_on_{moment}", None) for moment in moments}
        for moment, method in methods.items():
            if method and not getattr(method, "__module__", "").startswith(_SQL_OPERATORS):
                yield f"get_openlineage_facets_on_{moment}", self._limited(_from_method, method, moment, ti)
                break

    def _limited(self, work: Callable[..., Extracted | None], *arguments: Any) -> Source:
        def source() -> Extracted | None:
            if self._seconds_left <= 0:
                return None
            began = time.monotonic()
            try:
                return within(self._seconds_left, functools.partial(work, *arguments))
            finally:
                self._seconds_left -= time.monotonic() - began

        return source

    def _from_extractor_class(self, path: str, moments: list[str]) -> Extracted | None:
        kind = official.load(path, self._problems)
        if not kind or self._ti.task.task_type not in kind.get_operator_classnames():
            return None
        instance = kind(self._ti.task)
        names = {moment: "extract" if moment == "start" else f"extract_on_{moment}" for moment in moments}
        moment = next(moment for moment, name in names.items() if hasattr(instance, name))
        return _from_method(getattr(instance, names[moment]), moment, self._ti)

    def _from_run_facet_function(self, path: str, state: str) -> Extracted | None:
        function = official.load(path, self._problems)
        ti_state = TaskInstanceState("failed" if state == "up_for_retry" else state)
        return Extracted(run_facets=dict(function(self._ti, ti_state) or {})) if function else None


def _from_function(function: Extractor, task: Any) -> Extracted | None:
    if not isinstance(found := function(task), Extracted | None):
        raise TypeError(f"it must return an Extracted, not a {type(found).__name__}")
    return found


def _from_method(method: Callable[..., Any], moment: str, ti: Any) -> Extracted | None:
    """The method returns the official provider's ``OperatorLineage``."""
    if (found := method() if moment == "start" else method(ti)) is None:
        return None
    return Extracted(
        inlets=list(found.inputs or ()),
        outlets=list(found.outputs or ()),
        run_facets=dict(found.run_facets or {}),
        job_facets=dict(found.job_facets or {}),
    )
