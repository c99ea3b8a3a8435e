"""``airflow-lineage datasets``"""

import argparse

import attrs

from airflow_lineage_provider.cli import output, reading

_SCREENFUL = 200


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="WORD", help="List only datasets whose name holds every word.")
    parser.add_argument(
        "--limit", type=reading.count, metavar="N", help=f"List at most this many. A table's default is {_SCREENFUL}."
    )
    reading.add_at(parser)
    output.add_format(parser, "table")


def run(args: argparse.Namespace) -> int:
    limit = _SCREENFUL if args.limit is None and args.format == "table" else args.limit
    with reading.open_store(args.at) as store, output.progress("Searching"):
        found = store.search(" ".join(args.words), None if limit is None else limit + 1)
    shown = found[:limit]
    if args.format == "json":
        output.write_json([{**attrs.asdict(entry.id), "last_written": entry.last_written} for entry in shown])
    elif shown:
        table = output.table("Name", "Namespace", "Last written")
        for entry in shown:
            table.add_row(
                output.plain(entry.id.name), output.plain(entry.id.namespace), output.when(entry.last_written)
            )
        output.console().print(table)
    if len(found) > len(shown):
        output.note(f"there are more than these {limit}: add a word, or raise --limit")
    elif not found:
        output.note("no dataset matches" if args.words else "no datasets yet: run a DAG, or try `airflow-lineage demo`")
    return reading.NOT_FOUND if args.words and not found else 0
