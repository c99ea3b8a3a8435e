"""``airflow-lineage flush``: deliver what the outbox holds, now."""

import argparse
import contextlib
import sqlite3
import time

from airflow_lineage_provider import settings as settings_module
from airflow_lineage_provider.cli import CommandError, output
from airflow_lineage_provider.delivery import control, shell_context
from airflow_lineage_provider.delivery.outbox import Outbox
from airflow_lineage_provider.delivery.queue import Queue
from airflow_lineage_provider.delivery.status import Status, status_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout", type=float, default=30, metavar="SECONDS", help="stop waiting after this long without progress"
    )
    aside = parser.add_mutually_exclusive_group()
    aside.add_argument("--refused", action="store_true", help="also send again what destinations refused")
    aside.add_argument(
        "--discard",
        action="store_true",
        help="delete what was refused or damaged, and what waits for a destination that is no longer configured",
    )


def run(args: argparse.Namespace) -> int:
    settings = settings_module.load()
    outbox = Outbox.of(settings)
    if (args.refused or args.discard) and outbox.database.exists():
        try:
            with contextlib.closing(Queue(outbox.database)) as queue:
                queue.resend_refused() if args.refused else queue.discard_refused()
        except sqlite3.Error as error:
            raise CommandError(f"{outbox.database}: {error}") from None
    if args.discard:
        for path in outbox.damaged.glob("*"):
            path.unlink()
    status = _drain(outbox, control.Briefing(context=shell_context(settings), order="flush"), args.timeout)
    for destination in status.destinations:
        if destination.refused:
            print(f"{destination.name} refused {destination.refused} events, which `flush --refused` sends again.")
        if destination.waiting and not destination.configured:
            print(f"{destination.waiting} events are kept for {destination.name}, which is no longer configured.")
    if status.waiting or status.unreadable:
        raise CommandError(_what_waits(outbox, status))
    print("Nothing is waiting.")
    return int(args.refused and any(destination.refused for destination in status.destinations))


def _drain(outbox: Outbox, briefing: control.Briefing, patience: float) -> Status:
    """The relay does the work, and goes on with it if this gives up."""
    briefed, progress, deadline = False, None, 0.0
    status = status_of(outbox)
    with output.progress("Delivering", lambda: f"({status.waiting:,} to go)"):
        while True:
            if not (status.waiting or status.unreadable or (status.stranded and not briefed)):
                return status
            if not control.tell(outbox, None if briefed else briefing):
                control.start(outbox, briefing)
            if not briefed and status.stranded:
                _await_routing(outbox, status)
            briefed = True
            if progress != (progress := (status.unread, status.waiting)):
                deadline = time.monotonic() + patience
            if time.monotonic() >= deadline:
                return status
            time.sleep(min(1, 0.05 + status.waiting / 100_000))
            status = status_of(outbox)


def _await_routing(outbox: Outbox, before: Status) -> None:
    """What was kept for a former destination moves only once the relay has read the configuration."""
    for _ in range(40):
        if status_of(outbox).stranded != before.stranded:
            return
        time.sleep(0.05)


def _what_waits(outbox: Outbox, status: Status) -> str:
    lines = [f"{status.unread} records have not been taken in: see {outbox.log}"] if status.unread else []
    if status.unreadable:
        lines.append(f"{outbox.database} cannot be read: {status.unreadable}")
    for each in status.destinations:
        if each.configured and each.waiting:
            cause = each.error or "no answer yet, or this shell lacks the settings that name it"
            lines.append(f"{each.waiting} events still wait for {each.name}: {cause}")
    return "\n".join(lines)
