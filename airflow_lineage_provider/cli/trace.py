"""``airflow-lineage upstream`` and ``airflow-lineage downstream``"""

import argparse
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import attrs

from airflow_lineage_provider.cli import impact, output, reading
from airflow_lineage_provider.export import dot, mermaid
from airflow_lineage_provider.model import Column, ColumnEdge, DatasetId, Flow, JobId
from airflow_lineage_provider.store import Graph, UnknownName

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=reading.DATASET)
    parser.add_argument("--column", metavar="C", help="Follow this one column.")
    parser.add_argument("--depth", type=reading.count, metavar="N", help="Go at most this many jobs away.")
    parser.add_argument("--limit", type=reading.count, metavar="N", help="Take at most N neighbours of each dataset.")
    reading.add_at(parser)
    output.add_format(parser, "tree", "mermaid", "dot")


def run(args: argparse.Namespace) -> int:
    upstream = args.command == "upstream"
    with reading.open_store(args.at) as opened, opened.snapshot() as store:
        start = _start(store, args.name, args.column)
        with output.progress("Following the lineage"):
            graph = store.trace(start, args.command, depth=args.depth, limit=args.limit)
            users = impact.users(store, start) if isinstance(start, Column) and not upstream else impact.Users()
            hint = _replaced(store, start, graph) if upstream else None
    if args.format == "json":
        output.write_json(_document(graph, start, args.command, users))
    elif args.format == "tree":
        from airflow_lineage_provider.cli import tree  # it loads rich

        tree.show(graph, start, upstream=upstream)
        impact.show(graph, impact.groups(graph, users, upstream=upstream))
    else:
        print({"mermaid": mermaid, "dot": dot}[args.format].render(graph), end="")
    if hint:
        output.note(hint)
    return 0


def _start(store: Store, name: str, column: str | None) -> DatasetId | Column:
    """A column may also be named as a tree shows it, after its dataset and a dot."""
    if column is not None:
        return _column(store, store.resolve(name), column)
    parts = name.split(".")
    for cut in range(len(parts), 0, -1):
        try:
            dataset = store.resolve(".".join(parts[:cut]), suggest=False)
        except UnknownName as error:
            if error.ambiguous:
                raise
        else:
            return _column(store, dataset, ".".join(parts[cut:])) if parts[cut:] else dataset
    return store.resolve(name)  # to fail with suggestions


def _column(store: Store, dataset: DatasetId, name: str) -> Column:
    """Unless all of a dataset's columns are known, it may well have one that no lineage names."""
    try:
        return store.resolve_column(dataset, name)
    except UnknownName as error:
        detail = store.dataset(dataset)
        if error.ambiguous or detail.all_columns:
            raise
        near = UnknownName.among("column", name, [field.name for field in detail.columns]).candidates
    advice = f". Did you mean {' or '.join(map(str, near))}?" if near else ""
    output.note(f"no lineage names a column {name!r} of {dataset.name}{advice}")
    return Column(dataset, name)


def _replaced(store: Store, start: DatasetId | Column, graph: Graph) -> str | None:
    """Yesterday's file has no current writer, which must not read as having no upstream."""
    if graph.jobs:
        return None
    detail = store.dataset(start.dataset if isinstance(start, Column) else start)
    if detail.writers or not detail.last_written:
        return None
    return f"a newer run replaced the one that wrote it: see --at {detail.last_written.isoformat()}"


def _document(graph: Graph, start: DatasetId | Column, direction: str, users: impact.Users) -> dict[str, Any]:
    groups = impact.groups(graph, users, upstream=direction == "upstream")
    concerned = [job for heading, jobs in groups.items() if heading != impact.SPARED for job in jobs]
    return {
        "start": start if isinstance(start, Column) else {"dataset": start, "name": None},
        "direction": direction,
        "datasets": [
            {**attrs.asdict(dataset), "depth": abs(node.depth), "hidden": node.hidden_upstream + node.hidden_downstream}
            for dataset, node in graph.datasets.items()
        ],
        "jobs": [
            {**attrs.asdict(job, recurse=False), "certain": graph.is_certain(job.id)} for job in graph.jobs.values()
        ],
        "owners": sorted({owner for job in concerned for owner in job.owners}),
        "flows": _with_jobs(graph.flows),
        "columns": _with_jobs({job: sorted(edges) for job, edges in sorted(graph.edges.items())}),
        "reads": _with_jobs({job: sorted(columns) for job, columns in graph.reads.items()}),
        "untraced": _with_jobs(graph.untraced),
        "readers": [{"job": job.id, "uses_column": answer} for job, answer in users.readers.items()],
        "writers": [{"job": job.id, "writes_column": answer} for job, answer in users.writers.items()],
        "links": graph.links,
    }


def _with_jobs(by_job: Mapping[JobId, Iterable[Flow | ColumnEdge | Column]]) -> list[dict[str, Any]]:
    return [{"job": job, **attrs.asdict(part, recurse=False)} for job, parts in by_job.items() for part in parts]
