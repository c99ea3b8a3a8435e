"""``airflow-lineage import``."""

import argparse

from airflow_lineage_provider.catalogs.datahub.files import ImportFailure
from airflow_lineage_provider.cli import CommandError
from airflow_lineage_provider.cli.connections import connect
from airflow_lineage_provider.cli.output import plain
from airflow_lineage_provider.integration.importing import import_file
from airflow_lineage_provider.settings import file_options, load


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a DataHub lineage file, or a recipe that names one")
    parser.add_argument(
        "--preserve-upstream",
        action=argparse.BooleanOptionalAction,
        help="add to the upstreams of the entities listed, or replace them (default: as a recipe says, or else add)",
    )
    parser.add_argument("--dry-run", action="store_true", help="show the difference, and write nothing")


def run(args: argparse.Namespace) -> int:
    option = file_options()
    try:
        import_file(
            args.file,
            load(option),
            option,
            connect,
            lambda line: print(plain(line)),
            preserve_upstream=args.preserve_upstream,
            dry_run=args.dry_run,
        )
    except ImportFailure as failure:
        raise CommandError("\n".join(map(plain, str(failure).split("\n")))) from None
    return 0
