"""The AWS Glue Data Catalog: tables' columns, and the link between a table and its files."""

from airflow_lineage_provider.catalogs.glue.linking import Glue

__all__ = ["Glue"]
