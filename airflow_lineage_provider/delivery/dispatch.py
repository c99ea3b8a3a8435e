"""Keeps the couriers and the analyst in step with the configuration as it changes."""

import contextlib
import logging
import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Mapping
from typing import Any

import attrs

from airflow_lineage_provider import settings as settings_module
from airflow_lineage_provider.delivery import configuration, control, secrecy
from airflow_lineage_provider.delivery.analyst import Analyst, Sources
from airflow_lineage_provider.delivery.connections import WHILE_FAILING, Fetcher
from airflow_lineage_provider.delivery.control import Connections, Context
from airflow_lineage_provider.delivery.courier import Courier
from airflow_lineage_provider.delivery.outbox import Outbox, Record
from airflow_lineage_provider.delivery.queue import Queue
from airflow_lineage_provider.delivery.routes import DEFAULT_STORE, Route, routes
from airflow_lineage_provider.settings import Settings

log = logging.getLogger(__name__)

_REREAD = 60
"""Seconds between readings of a configuration whose files have not changed: a ``_cmd`` option may have."""


class Dispatch:
    def __init__(self, outbox: Outbox, queue: Queue) -> None:
        self.couriers: dict[str, Courier] = {}
        self.analyst: Analyst | None = None
        self.ready = False
        """Whether records can be taken in."""
        self.settings = Settings()
        self.fetcher = Fetcher(outbox)
        self._outbox, self._queue = outbox, queue
        self._files: list[str] = []
        self._basis: object = None
        self._born = self._read = time.monotonic()
        self._needed: set[str] = set()

    def follow(self, context: Context, connections: Connections) -> None:
        """Call at every turn. A configuration is read again only if it may have changed."""
        if self._state(context, connections) != self._basis or time.monotonic() > self._read + _REREAD:
            self._reconfigure(context, connections)
        missing = self._needed - connections.keys()
        failing = bool(missing) or any(courier.failures for courier in self.couriers.values())
        self.fetcher.poll(needed=bool(self._needed), failing=failing)
        # Glue's answers cannot be added later, as a destination's deliveries can.
        expecting = missing and self.fetcher.busy and time.monotonic() < self._born + WHILE_FAILING
        self.ready = self.analyst is not None and not (expecting and self.settings.glue_conn_id)
        if self.analyst:
            self.analyst.rest_if_idle()
        if any(courier.found_damage for courier in self.couriers.values()):
            raise sqlite3.DatabaseError("the queue is damaged")

    def has_work(self) -> bool:
        return any(self._queue.waiting(name, 1) for name in self.couriers)

    def _reconfigure(self, context: Context, connections: Connections) -> None:
        """While the configuration is unreadable, the last good one stands."""
        self._read = time.monotonic()
        _enter(context)
        self._files = [str(settings_module.config_path()), *configuration.client_files()]
        self._basis = self._state(context, connections)
        try:
            self._configure(context, connections)
        except (ValueError, OSError, subprocess.SubprocessError) as error:
            log.error("The configuration cannot be used: %s", secrecy.describe(error))

    def hurry(self) -> None:
        """Read the configuration, fetch the connections and try each destination again, without the usual pauses."""
        for courier in self.couriers.values():
            courier.hurry()
        self.fetcher.hurry()
        self._basis = None

    def _state(self, context: Context, connections: Connections) -> object:
        return context, connections, [_modified(path) for path in self._files]

    def _configure(self, context: Context, connections: Connections) -> None:
        from_files, needed = settings_module.file_options(), set()

        def option(section: str, key: str) -> str | None:
            return from_files(section, key) or context.secret_options.get(f"{section}.{key}")

        def connect(conn_id: str) -> Mapping[str, Any]:
            needed.add(conn_id)
            if conn_id not in connections:
                raise LookupError(f"Airflow has not supplied the connection {conn_id}")
            return connections[conn_id]

        settings = self.settings = settings_module.load(option)
        if path := option("openlineage", "config_path"):
            self._files.append(path)
            self._basis = self._state(context, connections)
        secrecy.protect(connections)
        glue = None
        if settings.glue_conn_id:
            with contextlib.suppress(LookupError):
                glue = connect(settings.glue_conn_id)
        store = settings.store if configuration.store_is_written(settings, option) else None
        sources = Sources(attrs.evolve(settings, transport=None), self._queue.path, store, glue)
        analyst = self.analyst if self.analyst and self.analyst.sources == sources else Analyst(sources)
        if not self.analyst:
            self._start_early(analyst)
        self._assign(routes(settings, option, connect), tentative=context.tentative)
        self._needed = needed
        if self.analyst and self.analyst is not analyst:
            self.analyst.close()
        self.analyst = analyst

    def _start_early(self, analyst: Analyst) -> None:
        """A task may be waiting for a new relay, so sqlglot loads while the transports do."""
        with contextlib.suppress(OSError, ValueError):
            records = (Record.decode((self._outbox.inbox / name).read_bytes()) for name in self._outbox.names()[:10])
            if any(analyst.is_needed(record.observation) for record in records):
                analyst.start()

    def _assign(self, found: list[Route], *, tentative: bool) -> None:
        known = self._queue.destinations()
        if tentative and known:
            found = [route for route in found if route.name in known]
        elif (audiences := {route.name: route.audience for route in found}) != known:
            # The default store is what remains when settings go missing, so it takes no backlog for good.
            heirs = [route.name for route in found if not route.unresolved]
            self._queue.route(audiences, heirs=heirs, move=DEFAULT_STORE not in audiences)
            log.info("Events go to: %s", ", ".join(audiences))
        for name in self.couriers.keys() - {route.name for route in found}:
            self.couriers.pop(name).stop()
        for route in found:
            if route.name not in self.couriers or not self.couriers[route.name].is_alive():
                self.couriers[route.name] = Courier(route, self._queue)
                self.couriers[route.name].start()
            elif self.couriers[route.name].route != route:
                self.couriers[route.name].hurry(route)

    def wake(self) -> None:
        for courier in self.couriers.values():
            courier.wake()

    def close(self) -> None:
        """Give each courier a moment to have its last event acknowledged, which saves sending that twice."""
        for courier in self.couriers.values():
            courier.stop()
        deadline = time.monotonic() + 2
        for courier in self.couriers.values():
            courier.join(max(0, deadline - time.monotonic()))
        if self.analyst:
            self.analyst.close()
        self.fetcher.close()


def _enter(context: Context) -> None:
    """Take on another process's variables and working folder, since the OpenLineage client reads both."""
    for name in os.environ.keys() - context.variables.keys():
        if name.startswith(control.VARIABLES):
            del os.environ[name]
    os.environ.update(context.variables)
    # Airflow imports from these, so a user's own transport or transformer may be there.
    folders = (str(settings_module.airflow_home() / name) for name in ("config", "plugins", "dags"))
    sys.path += [folder for folder in folders if folder not in sys.path]
    with contextlib.suppress(OSError):
        os.chdir(context.folder)


def _modified(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None
