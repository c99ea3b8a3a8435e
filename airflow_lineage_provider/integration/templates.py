"""Renders the Jinja templates in a task's datasets."""

import functools
import re
from typing import Any

import jinja2
import pendulum

_VARIABLE = re.compile(r"\{\{ *[\w.]+ *\}\}")


class Templates:
    def __init__(self, ti: Any, context: Any) -> None:
        self._ti, self._context = ti, context
        self._compiled: dict[str, jinja2.Template] = {}
        self.depth = 0
        """How many renderings are under way. A template that mentions ``task`` can lead back to its own dataset."""

    def render(self, text: str) -> str:
        if self._has_own_syntax:
            return self._render(text)
        if "{" not in text:
            return text
        # Compiling is the slow part, and thousands of names often differ only in the text around `{{ ds }}`.
        if "{" not in (rest := _VARIABLE.sub("", text)) and rest.isprintable():
            return _VARIABLE.sub(lambda variable: self._render(variable[0]), text)
        return self._render(text)

    def _render(self, text: str) -> str:
        if text not in self._compiled:
            self._compiled[text] = self._environment.from_string(text)
        self.depth += 1
        try:
            return str(self._compiled[text].render({**self._extra_names, **self._context}))
        finally:
            self.depth -= 1

    @functools.cached_property
    def _extra_names(self) -> dict[str, Any]:
        dag_run = self._context["dag_run"]
        # A run without a logical date is dated by when it was due, as its run id is.
        date = pendulum.instance(dag_run.logical_date or dag_run.run_after)
        return {"execution_date": date, "map_index": self._ti.map_index}

    @functools.cached_property
    def _has_own_syntax(self) -> bool:
        options = self._ti.task.dag.jinja_environment_kwargs or {}
        return any(key.endswith(("_string", "_prefix")) for key in options)

    @functools.cached_property
    def _environment(self) -> Any:
        environment = self._ti.task.dag.get_template_env(force_sandboxed=True)
        environment.undefined = jinja2.StrictUndefined  # a blank would name some other dataset
        return environment
