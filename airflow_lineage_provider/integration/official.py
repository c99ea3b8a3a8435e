"""Working beside apache-airflow-providers-openlineage, and with the code that users wrote for it."""

import contextlib
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator
from typing import Any

from airflow_lineage_provider import naming
from airflow_lineage_provider.datasets import Dataset
from airflow_lineage_provider.integration.configuration import option, settings
from airflow_lineage_provider.integration.safety import Problems, describe

PACKAGE = "apache-airflow-providers-openlineage"
_MODULE = "airflow.providers.openlineage"


def is_active() -> bool:
    plugin = sys.modules.get(f"{_MODULE}.plugins.openlineage")
    return bool(plugin and plugin.OpenLineageProviderPlugin.listeners)


def is_missing(error: Exception) -> bool:
    """Whether the error came of importing the official provider where it is not installed."""
    return isinstance(error, ModuleNotFoundError) and error.name == _MODULE


def preload() -> None:
    """Import users' extractors once in the scheduler, so that tasks forked from it need not."""
    for path in (*extractor_paths(), *run_facet_paths()):
        load(path, Problems())


@contextlib.contextmanager
def showing_datasets(task: Any, current: Callable[[str], list[Any]]) -> Iterator[None]:
    """While its listener runs, the task's inlets and outlets are rendered OpenLineage datasets, which it can read."""
    from openlineage.client import event_v2

    def converted(item: Any) -> Any:
        if not isinstance(item, Dataset):
            return item
        dataset = naming.rewrite(settings().rewrite_rules, item.id)
        return event_v2.Dataset(dataset.namespace, dataset.name)

    kept = task.inlets, task.outlets
    task.inlets, task.outlets = ([converted(item) for item in current(side)] for side in ("inlets", "outlets"))
    try:
        yield
    finally:
        task.inlets, task.outlets = kept


def extractor_paths() -> list[str]:
    return listed("extractors", os.environ.get("OPENLINEAGE_EXTRACTORS", ""))


def run_facet_paths() -> list[str]:
    return listed("custom_run_facets")


def load(path: str, problems: Problems) -> Any:
    """The class or function that an option names, or None. Which tasks it was for is not known, so there is no gap."""
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        reason = f"it needs {PACKAGE}, which is not installed" if is_missing(error) else describe(error)
        problems.warn(f"{path}, from the [openlineage] options, is not used: {reason}")
        return None


def listed(key: str, default: str = "") -> list[str]:
    """The items of an ``[openlineage]`` option that holds a list."""
    return [item.strip() for item in (option("openlineage", key) or default).split(";") if item.strip()]
