"""``airflow-lineage relay``: the relay in the foreground, for a service manager."""

import argparse
import logging

from airflow_lineage_provider import settings as settings_module
from airflow_lineage_provider.cli import CommandError
from airflow_lineage_provider.delivery import control, shell_context
from airflow_lineage_provider.delivery.outbox import Outbox


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It takes over from a relay that Airflow started, logs to standard error and ends on SIGTERM."


def run(args: argparse.Namespace) -> int:
    from airflow_lineage_provider.delivery.relay import Relay, log_to

    settings = settings_module.load()
    outbox = Outbox.for_writing(settings)
    outbox.create()
    log_to(logging.StreamHandler())
    with control.Pipe(outbox):  # held from now on, so that no task starts another relay in between
        control.stop(outbox, 0)
        if not Relay(outbox, service=shell_context(settings)).run():
            raise CommandError(f"process {control.relay_pid(outbox)} is already the relay of {outbox.path}")
    return 0
