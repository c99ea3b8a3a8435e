"""``airflow-lineage doctor``: where events go, what works, what is waiting and what has gaps."""

import argparse

from rich.text import Text

from airflow_lineage_provider import settings as settings_module
from airflow_lineage_provider.cli import output
from airflow_lineage_provider.cli.checkup import findings

_STYLES = {"ok": "green", "note": "yellow", "problem": "bold red"}


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_format(parser, "table")
    parser.epilog = "The exit status is 1 if there is a problem. Gaps in lineage are notes."


def run(args: argparse.Namespace) -> int:
    option = settings_module.file_options()
    found = list(findings(settings_module.load(option), option))
    if args.format == "json":
        output.write_json(found)
    else:
        table = output.table("Status", "Topic", "Finding")
        for finding in found:
            table.add_row(Text(finding.level, _STYLES[finding.level]), finding.topic, output.plain(finding.message))
        output.console().print(table)
    return int(any(finding.level == "problem" for finding in found))
