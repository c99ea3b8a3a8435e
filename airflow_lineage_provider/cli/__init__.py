"""The ``airflow-lineage`` command. Each subcommand is a module with ``configure(parser)`` and ``run(args)``."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from airflow_lineage_provider import __version__

COMMANDS = {
    "demo": ("demo", "Run a sample pipeline under Airflow in a scratch home, and print its lineage."),
    "datasets": ("datasets", "List or search datasets."),
    "show": ("show", "Show a dataset's columns, writers, readers and gaps."),
    "runs": ("runs", "List recent runs."),
    "upstream": ("trace", "Show where a dataset or a column comes from."),
    "downstream": ("trace", "Show what depends on a dataset or a column."),
    "sql": ("sql", "Print the lineage of a SQL file."),
    "serve": ("serve", "Serve the lineage page."),
    "import": ("import_file", "Load a DataHub lineage file or recipe."),
    "export": ("export", "Write the stored lineage in another format."),
    "prune": ("prune", "Delete old history from the store."),
    "relay": ("relay", "Run the relay as a service."),
    "flush": ("flush", "Deliver what the outbox holds."),
    "doctor": ("doctor", "Check where events go, what is waiting and what has gaps."),
}


class CommandError(Exception):
    """A failure that the user can act on, shown without a traceback."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def build_parser(loaded: Sequence[str]) -> argparse.ArgumentParser:
    """Only the ``loaded`` commands are imported, so that each starts quickly."""
    parser = argparse.ArgumentParser(prog="airflow-lineage", description="Ask about your pipelines' lineage.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, summary) in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if name in loaded:
            command = importlib.import_module(f"{__name__}.{module}")
            command.configure(subparser)
            subparser.set_defaults(run=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    from airflow_lineage_provider.settings import SettingsError

    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may be more than the locale can spell
    args = build_parser(argv[:1]).parse_args(argv)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`; the redirection keeps Python quiet at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CommandError, SettingsError, OSError) as error:
        print(f"airflow-lineage: {error}", file=sys.stderr)
        return getattr(error, "status", 1)
    except KeyboardInterrupt:
        return 130
    return status
