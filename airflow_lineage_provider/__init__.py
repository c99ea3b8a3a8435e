"""Table, file and column lineage for Apache Airflow.

Names resolve on first use: Airflow imports this package before its own configuration is ready.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow_lineage_provider.datasets import AUTO, Dataset, File, GlueTable, HadoopFile, Table, Topic, outlets_of
    from airflow_lineage_provider.integration.emit import emit_dataset_lineage, emit_query_lineage
    from airflow_lineage_provider.integration.extractors import Extracted, extractor
    from airflow_lineage_provider.integration.operators import ImportLineageOperator
    from airflow_lineage_provider.integration.opt_outs import enable_lineage
    from airflow_lineage_provider.integration.preparation import prepare_dag
    from airflow_lineage_provider.integration.switches import disable_lineage
    from airflow_lineage_provider.model import Query

__version__ = "0.1.0"

__all__ = [
    "AUTO",
    "Dataset",
    "Extracted",
    "File",
    "GlueTable",
    "HadoopFile",
    "ImportLineageOperator",
    "Query",
    "Table",
    "Topic",
    "disable_lineage",
    "emit_dataset_lineage",
    "emit_query_lineage",
    "enable_lineage",
    "extractor",
    "outlets_of",
    "prepare_dag",
]

_MODULES = {
    "Extracted": "integration.extractors",
    "ImportLineageOperator": "integration.operators",
    "Query": "model",
    "disable_lineage": "integration.switches",
    "emit_dataset_lineage": "integration.emit",
    "emit_query_lineage": "integration.emit",
    "enable_lineage": "integration.opt_outs",
    "extractor": "integration.extractors",
    "prepare_dag": "integration.preparation",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES.get(name, 'datasets')}"), name)
