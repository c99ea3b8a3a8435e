"""What the commands that read the store have in common."""

import argparse
import contextlib
import gc
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from airflow_lineage_provider import delivery, settings
from airflow_lineage_provider import store as storage
from airflow_lineage_provider.cli import CommandError
from airflow_lineage_provider.cli.output import note, plain, progress
from airflow_lineage_provider.model import parse_time

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store

NOT_FOUND, AMBIGUOUS = 3, 4
TIME = "ISO 8601, in UTC unless it says otherwise, or an age such as 30m, 12h, 7d or 2w"
DATASET = "A dataset's full name, or an ending of it that is unique, such as mart.totals."

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def moment(text: str) -> datetime:
    try:
        if age := re.fullmatch(r"(\d+)([mhdw])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        return parse_time(text)
    except ValueError, OverflowError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time: give {TIME}") from None


def count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of zero or more")
    return int(text)


def add_at(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--at", type=moment, metavar="TIME", help=f"Answer as of this time: {TIME}.")


@contextlib.contextmanager
def open_store(at: datetime | None = None) -> Iterator[Store]:
    """The configured store, once it has what the outbox held for it. An unknown name becomes a command's error."""
    gc.set_threshold(100_000)  # or the collector rescans the libraries as they load, and then the answer as it grows
    options = settings.load()
    if not delivery.store_is_written(options):
        note("events go to another destination and not to this store; set [lineage_provider] store_url to fill it")
    with progress("Reading the outbox"):
        caught_up = delivery.catch_up(options)
    if not caught_up:
        note("some events have not reached the store yet; `airflow-lineage doctor` says why")
    with storage.Store(options.store) as store:
        gc.freeze()  # or a sixth of a command's time goes on searching the libraries for garbage at exit
        try:
            yield store.at(at)
        except storage.UnknownName as error:
            lines = [error.problem, *map(str, error.candidates)]
            if not error.candidates and not store.runs(limit=1) and not store.search(limit=1):
                lines = [f"{error.problem}: the store at {store} is empty"]
            raise CommandError("\n  ".join(map(plain, lines)), AMBIGUOUS if error.ambiguous else NOT_FOUND) from None
