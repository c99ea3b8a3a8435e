"""The Airflow connections that the relay needs, fetched by a process that can and sent through the relay's pipe.

A task does this when the relay asks. The relay also runs this module, where Airflow's database is within reach.
"""

import contextlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from airflow_lineage_provider.delivery import configuration, control
from airflow_lineage_provider.delivery.outbox import Outbox
from airflow_lineage_provider.integration.configuration import option, settings

_FIELDS = ("conn_type", "host", "port", "schema", "login", "password")


def as_mapping(connection: Any) -> Mapping[str, Any]:
    return {"extra": connection.extra_dejson, **{key: getattr(connection, key) for key in _FIELDS}}


def in_task(conn_id: str) -> Mapping[str, Any]:
    from airflow.sdk import BaseHook

    return as_mapping(BaseHook.get_connection(conn_id))


def outside_task(conn_id: str) -> Mapping[str, Any]:
    """From the environment, a secrets backend or Airflow's database."""
    from airflow.models import Connection

    return as_mapping(Connection.get_connection_from_secrets(conn_id))


def fetch(get: configuration.Connect) -> control.Connections:
    """Those that ``get`` finds. The relay reports the others, and holds their events."""
    found: dict[str, Mapping[str, Any]] = {}

    def connect(conn_id: str) -> Mapping[str, Any]:
        if conn_id not in found:
            found[conn_id] = get(conn_id)
        return found[conn_id]

    current = settings()
    with contextlib.suppress(Exception):
        configuration.client_config(current, option, connect)
    to_compare = option("openlineage", "config_conn_id") if current.transport else None
    for conn_id in filter(None, (current.datahub_conn_id, current.atlas_conn_id, current.glue_conn_id, to_compare)):
        with contextlib.suppress(Exception):
            connect(conn_id)
    return found


if __name__ == "__main__":
    control.tell(Outbox(Path(sys.argv[1])), control.Briefing(connections=fetch(outside_task)))
