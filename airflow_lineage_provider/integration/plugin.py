"""The Airflow plugin. Unless it was forked from a process that loaded this, each task pays for every import here."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin
from airflow.sdk.lineage import HookLineageReader

from airflow_lineage_provider.integration import (  # noqa: F401
    emit,
    jinja_extension,
    listener,
    macros,
    operator_lineage,
    page,
    preparation,
)


class LineagePlugin(AirflowPlugin):
    name = "lineage_provider"
    listeners = [listener]
    hook_lineage_readers = [HookLineageReader]  # hooks collect lineage only if some plugin names one
    macros = [macros.parent_id, macros.root_parent_id, macros.run_id, macros.spark_conf]
    fastapi_apps: list[Any] = page.fastapi_apps()
    external_views: list[Any] = page.external_views()

    @classmethod
    def on_load(cls, *args: Any, **kwargs: Any) -> None:
        macros.stand_in_for_official()
