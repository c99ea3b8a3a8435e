"""What ``doctor`` looks at."""

import contextlib
import difflib
import os
import socket
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

import attrs
import requests

from airflow_lineage_provider import delivery
from airflow_lineage_provider.cli.connections import connect
from airflow_lineage_provider.cli.output import counted, gap_text, when
from airflow_lineage_provider.delivery import configuration, control, secrecy
from airflow_lineage_provider.delivery.outbox import Outbox
from airflow_lineage_provider.delivery.routes import DEFAULT_STORE, Route, routes
from airflow_lineage_provider.delivery.status import Destination, Status, inbox_load, is_filling, status_of
from airflow_lineage_provider.settings import OPTIONS, SECTION, Option, Settings, unknown_options
from airflow_lineage_provider.store import Store

_STUCK = 600
_OPT_OUTS = ("selective_enable", "disabled_for_operators", "emission_policy")


@attrs.frozen
class Finding:
    level: Literal["ok", "note", "problem"]
    topic: str
    message: str


def findings(settings: Settings, option: Option) -> Iterator[Finding]:
    delivery.catch_up(settings, 5)
    outbox = Outbox.of(settings)
    status = status_of(outbox)
    yield from _settings(settings, option)
    yield _relay(outbox, status)
    yield from _outbox(outbox, status, settings)
    yield from _destinations(settings, option, status)
    yield from _glue(settings)
    yield from _gaps(settings, option)


def _settings(settings: Settings, option: Option) -> Iterator[Finding]:
    for key in unknown_options():
        advice = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(key, OPTIONS, 1))
        yield Finding("problem", "settings", f"[{SECTION}] has no option {key}.{advice}")
    if settings.disabled:
        yield Finding("note", "settings", f"Nothing is recorded, because [{SECTION}] disabled is set.")
    written = configuration.store_is_written(settings, option)
    if not written:
        yield Finding(
            "note",
            "settings",
            "The store is not written, because events go elsewhere, so the page and the commands show nothing new. "
            f"To keep it too, set [{SECTION}] store_url.",
        )
    elif (executor := configuration.remote_executor(option)) and settings.store.startswith("sqlite"):
        yield Finding(
            "problem",
            "settings",
            f"{executor} runs tasks on other machines, but the store is a SQLite file on one. "
            f"Set [{SECTION}] store_url to a PostgreSQL database that all of them can reach.",
        )


def _relay(outbox: Outbox, status: Status) -> Finding:
    if control.tell(outbox):
        state = f"Running as process {pid}" if (pid := control.relay_pid(outbox)) else "Starting"
        return Finding("ok", "relay", f"{state}. Its log is {outbox.log}")
    if status.waiting:
        return Finding("problem", "relay", "Not running, though events wait. `airflow-lineage flush` starts it.")
    return Finding("ok", "relay", "Not running, and nothing waits. Airflow starts it when it is needed.")


def _outbox(outbox: Outbox, status: Status, settings: Settings) -> Iterator[Finding]:
    limit = f" of {settings.outbox_max_mb}" if settings.outbox_max_mb else ""
    unread_bytes, waited = inbox_load(outbox)
    size = status.size + unread_bytes
    summary = f"{outbox.path} holds {size / 1e6:.1f}{limit} MB, with {status.unread} records not yet analysed."
    if is_filling(size, settings.outbox_max_mb):
        yield Finding("problem", "outbox", f"{summary} At its limit, the oldest events are dropped.")
    else:
        yield Finding("ok", "outbox", summary)
    if waited > _STUCK:
        yield Finding(
            "problem", "outbox", f"Records have waited {waited / 60:.0f} minutes for the relay: see {outbox.log}"
        )
    if others := sorted(
        path.name for path in outbox.path.parent.glob(f"{socket.gethostname()}-*") if path != outbox.path
    ):
        yield Finding(
            "note", "outbox", f"Other users have outboxes here, which only they can check: {', '.join(others)}"
        )
    clear = "`airflow-lineage flush --discard` clears this."
    if status.unreadable:
        yield Finding("problem", "outbox", f"It cannot be read: {status.unreadable}. The relay repairs damage.")
    if status.dropped:
        yield Finding("problem", "outbox", f"{status.dropped} events were dropped at its size limit. {clear}")
    if status.damaged:
        yield Finding("problem", "outbox", f"{status.damaged} damaged files are kept in {outbox.damaged}. {clear}")


def _destinations(settings: Settings, option: Option, status: Status) -> Iterator[Finding]:
    """Those that this shell's settings name, and those that the relay knows, which Airflow may have named."""
    named = {route.name: route for route in routes(settings, option, connect)}
    known = {each.name: each for each in status.destinations}
    if any(each.configured for each in status.destinations) and not configuration.names_destination(settings, option):
        named = {name: route for name, route in named.items() if name in known}
    for name in dict.fromkeys([*named, *known]):
        route, seen = named.get(name), known.get(name)
        label = f"The embedded store, {settings.store}" if name == DEFAULT_STORE else name
        if route and route.audience == "borrowed":
            limits = "".join(f", limited by {key}" for key in _OPT_OUTS if _is_set(option("openlineage", key)))
            label += f" (from your OpenLineage settings{limits})"
        if seen and not seen.configured and not route:
            kept = seen.waiting + seen.refused
            yield Finding(
                "note",
                "destination",
                f"{label} is no longer configured. {kept} events are kept for it, or for the next new destination.",
            )
            continue
        tally = _tally(seen) if seen else "Nothing has been sent to it from here yet."
        if error := (seen and seen.waiting and seen.error) or (route and _probe(route, settings)):
            yield Finding("problem", "destination", f"{label} is failing: {error}. {tally}")
        else:
            yield Finding("ok", "destination", f"{label}. {tally}")
        if seen and seen.refused:
            yield Finding(
                "problem",
                "destination",
                f"{name} refused {counted(seen.refused, 'event')}, for instance with: {seen.refusal}. "
                "`airflow-lineage flush --refused` sends them again.",
            )


def _is_set(value: str | None) -> bool:
    return (value or "").strip().lower() not in ("", "false", "f", "0", "[]")


def _glue(settings: Settings) -> Iterator[Finding]:
    if settings.glue_conn_id:
        try:
            from airflow_lineage_provider.catalogs.glue import Glue

            Glue(connect(settings.glue_conn_id))
        except (ImportError, LookupError, ValueError) as error:
            yield Finding("problem", "settings", f"Glue is not consulted: {secrecy.describe(error)}")


def _tally(seen: Destination) -> str:
    last = f", the last at {when(datetime.fromtimestamp(seen.succeeded, UTC))}" if seen.succeeded else ""
    return f"Waiting: {seen.waiting:,}. Delivered: {seen.delivered:,}{last}."


def _probe(route: Route, settings: Settings) -> str | None:
    """Open it, and see that a web server answers. No event is sent, so only deliveries can prove the credentials."""
    if route.name == DEFAULT_STORE and not _default_store_exists(settings):
        return None
    try:
        with contextlib.closing(route.open()), contextlib.suppress(requests.exceptions.SSLError):
            if route.url:  # it may have certificates of its own
                requests.head(route.url, timeout=5)
    except Exception as error:
        return secrecy.describe(error)
    return None


def _default_store_exists(settings: Settings) -> bool:
    return os.path.exists(settings.store.removeprefix("sqlite:///"))


def _gaps(settings: Settings, option: Option) -> Iterator[Finding]:
    if not configuration.store_is_written(settings, option):
        return
    if not settings.store_url and not _default_store_exists(settings):
        return
    with contextlib.suppress(OSError), Store(settings.store) as store:  # its failure is reported as a destination's
        jobs = store.jobs_with_gaps()
        for job in jobs:
            more = f", and {counted(len(job.gaps) - 1, 'more gap')}" if job.gaps[1:] else ""
            yield Finding("note", "gap", f"{job.id.name}: {gap_text(job.gaps[0])}{more}")
        if not jobs:
            yield Finding("ok", "gap", "No task's lineage has gaps.")
