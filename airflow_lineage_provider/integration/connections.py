"""The Airflow connections that the relay needs, fetched by a process that can and sent through the relay's pipe.

A task does this when the relay asks. The relay also runs this module, where Airflow's database is within reach.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from airflow_lineage_provider.delivery import configuration, control
from airflow_lineage_provider.delivery.outbox import Outbox
from airflow_lineage_provider.integration.configuration import option, settings

_FIELDS = ("conn_type", "host", "port", "schema", "login", "password")


def fetch(get: Callable[[str], Any]) -> control.Connections:
    """Those that ``get`` finds. The relay reports the others, and holds their events."""
    found: dict[str, Mapping[str, Any]] = {}

    def connect(conn_id: str) -> Mapping[str, Any]:
        if conn_id not in found:
            connection = get(conn_id)
            found[conn_id] = {"extra": connection.extra_dejson, **{key: getattr(connection, key) for key in _FIELDS}}
        return found[conn_id]

    current = settings()
    with contextlib.suppress(Exception):
        configuration.client_config(current, option, connect)
    for conn_id in filter(None, (current.datahub_conn_id, current.atlas_conn_id, current.glue_conn_id)):
        with contextlib.suppress(Exception):
            connect(conn_id)
    return found


if __name__ == "__main__":
    from airflow.models import Connection

    control.tell(Outbox(Path(sys.argv[1])), control.Briefing(connections=fetch(Connection.get_connection_from_secrets)))
