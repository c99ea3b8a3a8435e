"""Apache Atlas, through its v2 REST API."""

from airflow_lineage_provider.catalogs.atlas.destination import Atlas

__all__ = ["Atlas"]
