"""Column lineage through pandas. Needs the ``pandas`` extra, and no Airflow."""

from airflow_lineage_provider.frames.formats import to_openlineage, to_prov
from airflow_lineage_provider.frames.readers import (
    read_csv,
    read_excel,
    read_feather,
    read_json,
    read_orc,
    read_parquet,
    read_sql,
    read_sql_query,
    read_sql_table,
    track,
)
from airflow_lineage_provider.frames.recipes import Frame, Origin, Step, TransformRecipe, column_origins, recipe_of
from airflow_lineage_provider.frames.steps import step

__all__ = [
    "Frame",
    "Origin",
    "Step",
    "TransformRecipe",
    "column_origins",
    "read_csv",
    "read_excel",
    "read_feather",
    "read_json",
    "read_orc",
    "read_parquet",
    "read_sql",
    "read_sql_query",
    "read_sql_table",
    "recipe_of",
    "step",
    "to_openlineage",
    "to_prov",
    "track",
]
