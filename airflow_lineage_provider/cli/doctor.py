"""``airflow-lineage doctor``: where events go, what works, what is waiting and what has gaps."""

from __future__ import annotations

import argparse
import json

import attrs
from rich.console import Console
from rich.table import Table
from rich.text import Text

from airflow_lineage_provider import settings as settings_module
from airflow_lineage_provider.cli.checkup import findings

_STYLES = {"ok": "green", "note": "yellow", "problem": "bold red"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json"), default="text", help="how to print the findings")
    parser.epilog = "The exit status is 1 if there is a problem. Gaps in lineage are notes."


def run(args: argparse.Namespace) -> int:
    option = settings_module.file_options()
    found = list(findings(settings_module.load(option), option))
    if args.format == "json":
        print(json.dumps([attrs.asdict(finding) for finding in found], indent=2))
    else:
        console = Console()
        table = Table.grid(padding=(0, 2))
        for _ in range(3):
            table.add_column(overflow="fold")
        for finding in found:
            message = "".join(filter(str.isprintable, finding.message))
            table.add_row(Text(finding.level, _STYLES[finding.level]), Text(finding.topic, "bold"), Text(message))
        console.width = console.width if console.is_terminal else 10_000  # a line for each, for grep
        with console.capture() as capture:
            console.print(table)
        print("\n".join(line.rstrip() for line in capture.get().splitlines()))
    return int(any(finding.level == "problem" for finding in found))
