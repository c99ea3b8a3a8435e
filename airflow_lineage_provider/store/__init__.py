"""The lineage store: OpenLineage events on SQLite or PostgreSQL, and the graph that they describe.

Names resolve lazily, so that ``store.results`` can be used without loading SQLAlchemy.
"""

from typing import TYPE_CHECKING, Any

from airflow_lineage_provider.store.results import (
    PLACEHOLDER,
    Added,
    DatasetDetail,
    DatasetSummary,
    Direction,
    Graph,
    InvalidEvent,
    Job,
    JobDetail,
    JobGap,
    Node,
    OutputLineage,
    Pruned,
    RunSummary,
    StoreError,
    UnknownName,
    Usage,
)

if TYPE_CHECKING:
    from airflow_lineage_provider.store.api import Store

__all__ = [
    "PLACEHOLDER",
    "Added",
    "DatasetDetail",
    "DatasetSummary",
    "Direction",
    "Graph",
    "InvalidEvent",
    "Job",
    "JobDetail",
    "JobGap",
    "Node",
    "OutputLineage",
    "Pruned",
    "RunSummary",
    "Store",
    "StoreError",
    "UnknownName",
    "Usage",
]


def __getattr__(name: str) -> Any:
    if name != "Store":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from airflow_lineage_provider.store.api import Store

    return Store
