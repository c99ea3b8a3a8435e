"""DataHub: its lineage files and recipes, and its REST API."""

from airflow_lineage_provider.catalogs.datahub.destination import DataHub
from airflow_lineage_provider.catalogs.datahub.exporting import write

__all__ = ["DataHub", "write"]
