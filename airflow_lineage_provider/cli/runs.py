"""``airflow-lineage runs``"""

import argparse
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow_lineage_provider.cli import output, reading
from airflow_lineage_provider.cli.output import plain
from airflow_lineage_provider.export import selection
from airflow_lineage_provider.model import JobId
from airflow_lineage_provider.store import RunSummary

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store

_COLOURS = {"COMPLETE": "green", "FAIL": "red", "ABORT": "yellow"}
_WORDS = {"COMPLETE": "success", "FAIL": "failed", "ABORT": "aborted", "OTHER": "unknown"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="A DAG's id, DAG_ID/RUN_ID, a dataset or a job.")
    parser.add_argument("--limit", type=reading.count, default=20, metavar="N", help="How many. The default is 20.")
    parser.add_argument("--queries", action="store_true", help="List each query that a task ran, too.")
    reading.add_at(parser)
    output.add_format(parser, "table")


def run(args: argparse.Namespace) -> int:
    with reading.open_store(args.at) as store:
        runs = store.runs(**_subject(store, args.name) if args.name else {}, queries=args.queries, limit=args.limit)
    if args.format == "json":
        output.write_json(runs)
    elif runs:
        _print(runs)
    else:
        output.note("no runs")
    return 0


def _subject(store: Store, name: str) -> dict[str, Any]:
    if dag := selection.dag(store, name):
        return {"dag_id": dag.id, "dag_run_id": dag.run_id}
    found = store.resolve_any(name)
    return {"job" if isinstance(found, JobId) else "dataset": found}


def _print(runs: list[RunSummary]) -> None:
    from rich.text import Text

    table = output.table("Time", "Job", "State", "Took", "DAG run")
    for run in runs:
        job = run.job.name + ("" if run.map_index is None else f"[{run.map_index}]")
        job += f" (try {run.try_number})" if (run.try_number or 1) > 1 else ""
        word = "skipped" if run.skipped else _WORDS.get(run.state, "running")
        state = Text(word, _COLOURS.get(run.state, "cyan"))
        if run.error:
            state.append(f": {plain(run.error.strip().partition(chr(10))[0][:100])}", "default")
        took = timedelta(seconds=round((run.ended - run.started).total_seconds())) if run.started and run.ended else "-"
        table.add_row(output.when(run.ended or run.started), plain(job), state, str(took), plain(run.dag_run_id or "-"))
    output.console().print(table)
