"""Airflow's simple auth manager, with one user who may not read one DAG."""

from airflow.api_fastapi.auth.managers.base_auth_manager import BaseAuthManager
from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager


class PerDag(SimpleAuthManager):
    def is_authorized_dag(self, *, user, details=None, **rest):
        if user.username == "analyst" and details and details.id not in (None, "ingest", "warehouse", "reporting"):
            return False
        return super().is_authorized_dag(user=user, details=details, **rest)

    # These ask the method above about each DAG, where the simple manager's own go by role.
    get_authorized_dag_ids = BaseAuthManager.get_authorized_dag_ids
    filter_authorized_dag_ids = BaseAuthManager.filter_authorized_dag_ids
