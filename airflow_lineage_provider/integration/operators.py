"""The operator that imports lineage which no task can observe."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import BaseOperator


class ImportLineageOperator(BaseOperator):
    """Load a DataHub lineage file or recipe, as ``airflow-lineage import`` does. The task fails if the import does.

    :param file: Path of the file on the worker. Templated.
    :param preserve_upstream: False replaces the upstreams of the entities listed. By default, what a recipe says,
        or else True.
    """

    template_fields: Sequence[str] = ("file",)

    def __init__(self, *, file: str, preserve_upstream: bool | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.file, self.preserve_upstream = file, preserve_upstream

    def execute(self, context: Any) -> None:
        from airflow_lineage_provider.integration import configuration, connections
        from airflow_lineage_provider.integration.importing import import_file  # too heavy for every parse of a DAG

        import_file(
            self.file,
            configuration.settings(),
            configuration.option,
            connections.in_task,
            lambda line: self.log.info("%s", line),
            preserve_upstream=self.preserve_upstream,
        )
