"""The values that every source produces and every destination consumes."""

from airflow_lineage_provider.model.composition import compose
from airflow_lineage_provider.model.lineage import (
    WHOLE,
    Change,
    Column,
    ColumnEdge,
    DatasetFacet,
    DatasetId,
    Field,
    Flow,
    Gap,
    Lineage,
    Partition,
    Schema,
    SchemaLookup,
    Symlink,
    merge,
)
from airflow_lineage_provider.model.observation import Facets, JobId, Observation, Query, Receiver, Run, State

__all__ = [
    "WHOLE",
    "Change",
    "Column",
    "ColumnEdge",
    "DatasetFacet",
    "DatasetId",
    "Facets",
    "Field",
    "Flow",
    "Gap",
    "JobId",
    "Lineage",
    "Observation",
    "Partition",
    "Query",
    "Receiver",
    "Run",
    "Schema",
    "SchemaLookup",
    "State",
    "Symlink",
    "compose",
    "merge",
]
