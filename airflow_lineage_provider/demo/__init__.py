"""The sample pipeline that ``airflow-lineage demo`` runs."""
