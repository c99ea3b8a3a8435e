"""From an observation to its destinations: the outbox, and the relay that empties it."""

import contextlib
import os
import time

from airflow_lineage_provider.delivery import configuration, control
from airflow_lineage_provider.delivery.configuration import store_is_written
from airflow_lineage_provider.delivery.outbox import Outbox, new_name
from airflow_lineage_provider.settings import Settings, file_options

__all__ = ["catch_up", "shell_context", "store_is_written"]


def shell_context(settings: Settings) -> control.Context:
    """The configuration as a command sees it."""
    tentative = not configuration.names_destination(settings, file_options())
    return control.Context(control.variables(settings), os.getcwd(), tentative=tentative)


def catch_up(settings: Settings, seconds: float = 15) -> bool:
    """Wait for the store to get what the outbox still holds for it. False if that took too long."""
    import sqlite3  # tasks import this package, and most never open the queue

    from airflow_lineage_provider.delivery import status

    outbox, now, deadline = Outbox.of(settings), new_name(""), time.monotonic() + seconds
    with contextlib.suppress(OSError, sqlite3.Error):  # what the store has is still worth showing
        if status.store_lags(outbox, now) and store_is_written(settings):
            if not control.tell(outbox):
                control.start(outbox, control.Briefing(context=shell_context(settings)))
            while status.store_lags(outbox, now):
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.02)
        return True
    return False
