"""``airflow-lineage prune``"""

import argparse

import attrs

from airflow_lineage_provider.cli import output, reading
from airflow_lineage_provider.store import UnknownName


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "--before",
        type=reading.moment,
        metavar="TIME",
        help=f"Delete the runs before this time that current lineage does not rest on: {reading.TIME}.",
    )
    what.add_argument("--dag", metavar="DAG_ID", help="Delete everything of a retired DAG, its current edges too.")
    what.add_argument("--job", metavar="NAME", help="Delete everything of a retired task or job, given by full name.")
    parser.add_argument("--dry-run", action="store_true", help="Only count what would be deleted.")
    output.add_format(parser, "text")


def run(args: argparse.Namespace) -> int:
    with reading.open_store() as store, output.progress("Pruning"):
        job = None if args.job is None else store.resolve_job(args.job)
        if job and args.job not in (job.name, f"{job.namespace}/{job.name}"):  # too much to stake on a short name
            raise UnknownName("job", args.job, [job.name])
        if args.dag is not None and args.dag not in (known := store.dag_ids()):
            raise UnknownName.among("DAG", args.dag, known)
        pruned = store.prune(args.before, job=job, dag_id=args.dag, dry_run=args.dry_run)
    if args.format == "json":
        output.write_json({**attrs.asdict(pruned), "dry_run": args.dry_run})
    else:
        runs, events, datasets = map(output.counted, attrs.astuple(pruned), ("run", "event", "dataset"), strict=True)
        print(f"{'Would delete' if args.dry_run else 'Deleted'} {runs}, {events} and {datasets}.")
    return 0
