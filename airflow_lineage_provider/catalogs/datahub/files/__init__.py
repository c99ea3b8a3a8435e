"""Read and check a lineage file, or a recipe that names one."""

from airflow_lineage_provider.catalogs.datahub.files.loading import ImportFailure, Source, load

__all__ = ["ImportFailure", "Source", "load"]
