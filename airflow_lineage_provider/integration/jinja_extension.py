"""Gives operators' templates the rendered ``inlets`` and ``outlets``. No listener runs early enough to."""

from typing import Any

import jinja2
import jinja2.ext
from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

from airflow_lineage_provider.integration.attempt import attempt_of
from airflow_lineage_provider.integration.declarations import SIDES
from airflow_lineage_provider.integration.safety import guarded


class RenderedDatasets(jinja2.ext.Extension):
    def __init__(self, environment: jinja2.Environment) -> None:
        super().__init__(environment)

        class Context(environment.context_class):  # type: ignore[name-defined, misc]
            def resolve_or_missing(self, key: str) -> Any:
                ti = self.parent.get("ti")
                if key in (*SIDES, "task") and key not in self.vars and isinstance(ti, RuntimeTaskInstance):
                    with guarded("render inlets and outlets"):
                        declarations = attempt_of(ti).declarations
                        if key in SIDES:
                            return declarations.resolved(key)
                        declarations.resolve()  # for `task.outlets`
                return super().resolve_or_missing(key)

        environment.context_class = Context
