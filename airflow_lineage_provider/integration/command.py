"""``airflow lineage ...``"""

import argparse
import sys
from typing import Any


def commands() -> list[Any]:
    from airflow.cli.cli_config import ActionCommand, Arg

    words = Arg(("words",), nargs=argparse.REMAINDER, help="an airflow-lineage command")  # type: ignore[no-untyped-call]
    return [ActionCommand(name="lineage", help="Ask about lineage", func=_run, args=(words,))]


def _run(args: argparse.Namespace) -> None:
    from airflow_lineage_provider.cli import main

    sys.exit(main(args.words or ["--help"]))
