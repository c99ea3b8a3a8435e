"""The task attempt that this process is running, if any. Imports no Airflow."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from airflow_lineage_provider.datasets import Dataset
from airflow_lineage_provider.model import Lineage, Query

if TYPE_CHECKING:
    from airflow_lineage_provider.integration.attempt import Attempt

# Not a context variable: a task's threads must see it too.
attempt: Attempt | None = None


def add_lineage(lineage: Lineage, queries: Iterable[Query] = ()) -> None:
    """Add to the running task's own run. Outside a task, do nothing."""
    if attempt:
        attempt.add(lineage, queries)


def settled(dataset: Dataset) -> Dataset:
    """The dataset with its templates rendered and its connection looked up, if a task is running."""
    return attempt.declarations.settle(dataset) if attempt else dataset
