"""Table, file and column lineage for Apache Airflow."""

__version__ = "0.1.0"
