"""How the relay comes by the Airflow connections that its configuration names."""

import math
import subprocess
import time

from airflow_lineage_provider.delivery import control
from airflow_lineage_provider.delivery.outbox import Outbox

WHILE_FAILING, _WHILE_WORKING = 30, 900
"""Seconds between fetches."""


class Fetcher:
    """Asks tasks for connections, and also runs a process that looks for them. Both answer through the relay's pipe.

    The relay cannot look for itself: that takes Airflow, and a database that workers cannot reach.
    """

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._fetched = -math.inf
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def busy(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def poll(self, *, needed: bool, failing: bool) -> None:
        """Call at every turn. ``failing`` means that a connection is missing, or may be wrong."""
        due = time.monotonic() > self._fetched + (WHILE_FAILING if failing else _WHILE_WORKING)
        control.ask_for_connections(self._outbox, needed and (failing or due))
        if needed and due:
            self.close()
            command = control.python("airflow_lineage_provider.integration.connections", self._outbox.path)
            self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            self.note_fetch()

    def note_fetch(self) -> None:
        self._fetched = time.monotonic()

    def hurry(self) -> None:
        self._fetched = -math.inf

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
