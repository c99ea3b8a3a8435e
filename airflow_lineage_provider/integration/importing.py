"""An import, for the command and the operator alike. It writes at once, not through the relay, so a failure shows."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

import requests

from airflow_lineage_provider import delivery
from airflow_lineage_provider.catalogs.datahub.destination import DataHub
from airflow_lineage_provider.catalogs.datahub.files import ImportFailure, load
from airflow_lineage_provider.catalogs.datahub.imports import planning
from airflow_lineage_provider.catalogs.datahub.imports.planning import Difference
from airflow_lineage_provider.catalogs.datahub.model import Entity, Node
from airflow_lineage_provider.catalogs.rest import Connection
from airflow_lineage_provider.delivery import secrecy
from airflow_lineage_provider.delivery.configuration import Connect
from airflow_lineage_provider.delivery.routes import DEFAULT_STORE, routes
from airflow_lineage_provider.model.garbage import uncollected
from airflow_lineage_provider.settings import Option, Settings
from airflow_lineage_provider.store import Store

_RECIPE = "the recipe's DataHub"


@uncollected()
def import_file(
    file: str | os.PathLike[str],
    settings: Settings,
    option: Option,
    connect: Connect,
    report: Callable[[str], None],
    *,
    preserve_upstream: bool | None = None,
    dry_run: bool = False,
) -> None:
    """Import into the store, then the recipe's sink or else every configured destination, and ``report`` each line.

    Raises ``ImportFailure`` once every destination has been tried, so that one being down holds up no other.
    """
    source = load(file)
    recipe = source.recipe
    preserve = (not recipe or recipe.preserve_upstream) if preserve_upstream is None else preserve_upstream
    delivery.catch_up(settings)
    with Store(settings.store) as store:
        plan = planning.plan(source.nodes, preserve, store, settings)
        if not dry_run:
            store.add(plan.events)
    _report_changes(report, "store", plan.differences, dry_run)
    if plan.rejoined:
        report(f"store: {plan.rejoined} imported earlier {'would' if dry_run else 'now'} join other datasets")
    for note in plan.notes:
        report(note)

    def connection(conn_id: str) -> Connection:
        secrecy.protect(found := connect(conn_id))
        return found

    def to_datahub(name: str, server: Connection) -> None:
        _report_changes(report, name, _sync(DataHub(server, settings), source.nodes, preserve, dry_run), dry_run)

    failures: list[str] = []
    if recipe and (sink := recipe.sink or (None if settings.datahub_conn_id else recipe.default_sink)):
        with _noting_failure(_RECIPE, failures):
            to_datahub(_RECIPE, sink)
    for route in [] if recipe and recipe.sink else routes(settings, option, connection):
        with _noting_failure(route.name, failures):
            if route.name == "datahub" and settings.datahub_conn_id:
                to_datahub(route.name, connection(settings.datahub_conn_id))
            elif route.name.partition(" ")[0] != DEFAULT_STORE:
                events = plan.events + plan.unchanged  # all of them, so that a second run makes up for a failed one
                if not dry_run:
                    with contextlib.closing(route.open()) as sender:
                        sender.send(events)
                report(f"{route.name}: {len(events)} job events {'to send' if dry_run else 'sent'}")
    if failures:
        raise ImportFailure("\n".join(failures))


def _sync(hub: DataHub, listed: Mapping[Entity, Node], preserve: bool, dry_run: bool) -> list[Difference]:
    """Only what differs is sent, so a repeat leaves even DataHub's audit stamps alone."""
    if preserve:  # a patch cannot say that a column comes from nothing
        listed = {e: Node(e, n.upstreams, {k: v for k, v in n.links.items() if k.source}) for e, n in listed.items()}
    changes = planning.differences(hub.read(listed), listed, preserve)
    changes = [change for change in changes if change.added or not preserve]
    if not dry_run:
        nodes = [change.added if preserve else change.after for change in changes]
        hub.write(nodes, set() if preserve else set(listed), datetime.now(UTC))
    return changes


@contextlib.contextmanager
def _noting_failure(name: str, failures: list[str]) -> Iterator[None]:
    """Of a recipe's sink, even the address may be a variable's value, so the error's text is left out."""
    try:
        yield
    except Exception as error:
        if name != _RECIPE:
            cause = secrecy.describe(error)
        elif isinstance(error, requests.HTTPError):
            cause = f"HTTP {error.response.status_code}"
        else:
            cause = type(error).__name__
        failures.append(f"{name} failed: {cause}")


def _report_changes(report: Callable[[str], None], name: str, changes: Sequence[Difference], dry_run: bool) -> None:
    def count(nodes: list[Node]) -> str:
        counts = {"upstream": sum(len(n.upstreams) for n in nodes), "column edge": sum(len(n.links) for n in nodes)}
        return " and ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n) or "nothing"

    added, removed = count([change.added for change in changes]), count([change.removed for change in changes])
    if not changes:
        report(f"{name}: no change")
    elif dry_run:
        report(f"{name}: would add {added}, and remove {removed}")
        for change in changes:
            for line in change.lines():
                report(f"  {line}")
    else:
        report(f"{name}: added {added}, and removed {removed}")
