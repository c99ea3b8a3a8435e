"""Column lineage through pandas. Needs the ``pandas`` extra, and no Airflow.

A tracked frame is an ordinary one whose class reports each call. Beside its data it keeps a ``Table``, which has a
``Trace`` for each column: the input columns that it depends on, and notes if there may be more. After each call, a
rule works out the result's table from those of the arguments. Where there is no rule, the result is unknown.

In the order of a frame's life:

- ``readers``: ``track`` and ``read_*`` give a frame its first table. ``locations`` names the dataset.
- ``traces`` and ``tables``: what is kept on a frame. ``history`` adds each step to it.
- ``intercept/``: sees each call into pandas. ``call_stack`` tells the user's calls from pandas' own.
- ``rules/``: what each operation does to a table. To follow one more, add it here.
- ``plain_values/``: numbers, arrays and conditions, which pass through the user's code with no table on them.
- ``steps``: ``step`` makes a function one opaque step.
- ``writers`` (``to_csv``...) and ``recipes`` (``recipe_of``) turn the last table into lineage, by ``output_lineage``.
- ``formats``: a recipe as OpenLineage or PROV.
"""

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
