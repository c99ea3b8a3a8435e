"""Which schema each facet that we write follows."""

from typing import Any, Literal

from airflow_lineage_provider import __version__
from airflow_lineage_provider.model import Facets

Event = dict[str, Any]
Slot = Literal["run", "job", "facets", "inputFacets", "outputFacets"]

PRODUCER = f"pkg:pypi/airflow-lineage-provider@{__version__}"
SPEC = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/"

COLUMNS_READ = "lineageProvider_columnsRead"
"""Our own input or output facet, since the standard ones name a column only where an output depends on it."""

_BASES: dict[Slot, str] = {
    "run": "RunFacet",
    "job": "JobFacet",
    "facets": "DatasetFacet",
    "inputFacets": "InputDatasetFacet",
    "outputFacets": "OutputDatasetFacet",
}


def _url(version: str, definition: str, file: str | None = None) -> str:
    return f"https://openlineage.io/spec/facets/{version}/{file or definition}.json#/$defs/{definition}"


_SCHEMAS = {
    ("run", "errorMessage"): _url("1-0-1", "ErrorMessageRunFacet"),
    ("run", "externalQuery"): _url("1-0-2", "ExternalQueryRunFacet"),
    ("run", "extractionError"): _url("1-1-2", "ExtractionErrorRunFacet"),
    ("run", "nominalTime"): _url("1-0-1", "NominalTimeRunFacet"),
    ("run", "parent"): _url("1-2-0", "ParentRunFacet"),
    ("run", "processing_engine"): _url("1-1-1", "ProcessingEngineRunFacet"),
    ("job", "documentation"): _url("1-1-0", "DocumentationJobFacet"),
    ("job", "jobType"): _url("2-0-4", "JobTypeJobFacet"),
    ("job", "lineage"): _url("1-0-0", "LineageJobFacet", "LineageFacet"),
    ("job", "ownership"): _url("1-0-1", "OwnershipJobFacet"),
    ("job", "sql"): _url("1-1-0", "SQLJobFacet"),
    ("job", "tags"): _url("1-0-0", "TagsJobFacet"),
    ("facets", "columnLineage"): _url("1-2-0", "ColumnLineageDatasetFacet"),
    ("facets", "documentation"): _url("1-1-0", "DocumentationDatasetFacet"),
    ("facets", "lifecycleStateChange"): _url("1-0-1", "LifecycleStateChangeDatasetFacet"),
    ("facets", "schema"): _url("1-2-0", "SchemaDatasetFacet"),
    ("facets", "symlinks"): _url("1-0-1", "SymlinksDatasetFacet"),
    ("inputFacets", "subset"): _url("1-0-0", "InputSubsetInputDatasetFacet", "BaseSubsetDatasetFacet"),
    ("outputFacets", "subset"): _url("1-0-0", "OutputSubsetOutputDatasetFacet", "BaseSubsetDatasetFacet"),
    ("outputFacets", "outputStatistics"): _url("1-0-2", "OutputStatisticsOutputDatasetFacet"),
}


def stamped(slot: Slot, facets: Facets) -> dict[str, Any]:
    """Give ``_producer`` and ``_schemaURL`` to the facets that lack them."""
    return {
        name: {"_producer": PRODUCER, "_schemaURL": _SCHEMAS.get((slot, name), SPEC + _BASES[slot]), **body}
        for name, body in facets.items()
    }
