"""``airflow-lineage show``"""

import argparse
from collections.abc import Iterable

from airflow_lineage_provider.cli import output, reading
from airflow_lineage_provider.cli.output import plain
from airflow_lineage_provider.store import DatasetDetail, Job


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=reading.DATASET)
    reading.add_at(parser)
    output.add_format(parser, "table")


def run(args: argparse.Namespace) -> int:
    with reading.open_store(args.at) as store:
        detail = store.dataset(store.resolve(args.name))
    if args.format == "json":
        output.write_json(detail)
    else:
        _print(detail)
    return 0


def _print(detail: DatasetDetail) -> None:
    console = output.console()
    console.print(plain(detail.id) + " (dropped)" * detail.dropped, style="bold")
    facts = output.table("", "")
    facts.show_header, facts.columns[0].style, facts.columns[0].no_wrap = False, "dim", True
    facts.add_row("Last written", output.when(detail.last_written))
    facts.add_row("Written by", _jobs(detail.writers))
    facts.add_row("Read by", _jobs(detail.readers))
    if detail.aliases:
        facts.add_row("Also known as", "\n".join(map(plain, detail.aliases)))
    if detail.gaps:
        facts.add_row("Gaps", "\n".join(f"{plain(g.job.name)}: {output.gap_text(g.gap)}" for g in detail.gaps))
    console.print(facts, "")
    if detail.columns:
        columns = output.table("Column", "Type", "Description")
        for field in detail.columns:
            columns.add_row(plain(field.name), plain(field.type or ""), plain(field.description or ""))
        console.print(columns)
    if not detail.all_columns:
        console.print("It may have other columns." if detail.columns else "Its columns are not known.", style="dim")


def _jobs(jobs: Iterable[Job]) -> str:
    lines = dict.fromkeys(f"{job.label} ({', '.join(job.owners)})" if job.owners else job.label for job in jobs)
    return "\n".join(map(plain, lines)) or "no current job"
