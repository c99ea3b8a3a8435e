"""How commands write: tables and trees for a terminal, JSON for a pipe. Users' text is never markup."""

import argparse
import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any

import msgspec

from airflow_lineage_provider import naming
from airflow_lineage_provider.export.diagram import visible
from airflow_lineage_provider.model import WHOLE, Column, Gap

if TYPE_CHECKING:  # rich is imported on first use, since a pipe needs none of it
    from rich.console import Console
    from rich.table import Table


def add_format(parser: argparse.ArgumentParser, readable: str, *others: str) -> None:
    parser.add_argument(
        "--format",
        choices=[readable, "json", *others],
        default=readable if sys.stdout.isatty() else "json",
        help=f"By default {readable} on a terminal, and json otherwise.",
    )


def plain(text: object) -> str:
    """A user's text on one line, with nothing that a terminal would obey."""
    return visible(str(text))


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup in strings. Into a pipe it never wraps a line."""
    from rich.console import Console

    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=10_000 if piped else None)


def table(*headers: str) -> Table:
    from airflow_lineage_provider.cli.table import Table

    return Table(*headers)


def column_suffix(column: Column) -> str:
    """What follows a dataset's name. After a file's, a dot would read as an extension."""
    if column.name == WHOLE:
        return " (all rows)"
    return f"{' » ' if naming.is_file(column.dataset) else '.'}{plain(column.name)}"


def write_json(value: Any) -> None:
    """Write attrs values, sets and times too, as ASCII."""
    print(msgspec.json.format(json.dumps(msgspec.to_builtins(value, order="deterministic"))))


def note(message: str) -> None:
    """Say something beside the result, where a pipe does not get it."""
    print(f"airflow-lineage: {plain(message)}", file=sys.stderr)


def when(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC" if time else "-"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def gap_text(gap: Gap) -> str:
    subject = ".".join(filter(None, [gap.dataset.name if gap.dataset else "", gap.column]))
    where = ", ".join(filter(None, [subject, f"statement {gap.statement}" if gap.statement else ""]))
    return plain(f"{gap.reason} ({where})" if where else gap.reason)


@contextlib.contextmanager
def progress(doing: str, done: Callable[[], str] = str) -> Iterator[None]:
    """On a terminal, show that long work goes on, with how far it is ``done``, and leave no trace."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.live import Live
    from rich.spinner import Spinner

    spinner = Spinner("dots")

    def line() -> Spinner:
        spinner.update(text=f"{doing} {done()}")
        return spinner

    with Live(get_renderable=line, console=console(stderr=True), transient=True, redirect_stdout=False):
        yield
