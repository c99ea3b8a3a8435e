"""Airflow's connections, for the commands that reach a destination themselves."""

import os
from collections.abc import Mapping
from typing import Any

from airflow_lineage_provider.delivery import secrecy


def connect(conn_id: str) -> Mapping[str, Any]:
    os.environ.setdefault("AIRFLOW__LOGGING__LOGGING_LEVEL", "CRITICAL")  # Airflow logs to standard output
    from airflow_lineage_provider.integration.connections import outside_task  # loads Airflow

    try:
        connection = outside_task(conn_id)
    except Exception as error:
        raise LookupError(f"the connection {conn_id} cannot be read from here: {type(error).__name__}") from None
    secrecy.protect(connection)
    return connection
