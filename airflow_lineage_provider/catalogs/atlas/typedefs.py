"""The types that Atlas lacks. It never lets an attribute go, so every one here is optional."""

from typing import Any

DATASET = "airflow_dataset"
COLUMN = "airflow_column"
TASK = "airflow_task"
COLUMN_LINEAGE = "airflow_column_lineage"
DATASET_COLUMNS = "airflow_dataset_columns"
TASK_COLUMN_LINEAGES = "airflow_task_column_lineages"


def _entity(name: str, parent: str, description: str, **attributes: str) -> dict[str, Any]:
    return {
        "name": name,
        "description": description,
        "serviceType": "airflow",
        "typeVersion": "1.0",
        "superTypes": [parent],
        "attributeDefs": [
            {"name": key, "typeName": kind, "isOptional": True, "cardinality": "SINGLE", "isUnique": False}
            for key, kind in attributes.items()
        ],
    }


def _composition(name: str, whole: str, parts: str, part: str, owner: str) -> dict[str, Any]:
    return {
        "name": name,
        "serviceType": "airflow",
        "typeVersion": "1.0",
        "relationshipCategory": "COMPOSITION",
        "propagateTags": "NONE",
        "endDef1": {"type": whole, "name": parts, "isContainer": True, "cardinality": "SET"},
        "endDef2": {"type": part, "name": owner, "isContainer": False, "cardinality": "SINGLE"},
    }


TYPEDEFS = {
    "entityDefs": [
        _entity(DATASET, "DataSet", "A dataset of a kind that has no built-in type", namespace="string"),
        _entity(COLUMN, "DataSet", "A column of a dataset whose type has none", type="string"),
        _entity(TASK, "Process", "An Airflow task", namespace="string", runId="string", lastRun="date", gaps="string"),
        _entity(COLUMN_LINEAGE, "Process", "How a task makes one column", transformation="string"),
    ],
    "relationshipDefs": [
        _composition(DATASET_COLUMNS, "DataSet", "airflowColumns", COLUMN, "dataset"),
        _composition(TASK_COLUMN_LINEAGES, TASK, "columnLineages", COLUMN_LINEAGE, "task"),
    ],
}
