"""The lineage page: served by ``app``, in Airflow or alone, and written to one file by ``export``."""
