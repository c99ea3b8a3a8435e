"""``airflow-lineage upstream`` and ``airflow-lineage downstream``"""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import attrs

from airflow_lineage_provider.cli import output, reading
from airflow_lineage_provider.export import dot, mermaid
from airflow_lineage_provider.model import Column, ColumnEdge, DatasetId, Flow, JobId
from airflow_lineage_provider.store import Graph, UnknownName

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store

_MOST_NAMED = 10
_MOST_NESTED = 2  # parts of a column's name, as each miss costs a search for near ones


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=reading.DATASET)
    parser.add_argument("--column", metavar="C", help="Follow this one column.")
    parser.add_argument("--depth", type=reading.count, metavar="N", help="Go at most this many jobs away.")
    parser.add_argument("--limit", type=reading.count, metavar="N", help="Take at most N neighbours of each dataset.")
    reading.add_at(parser)
    output.add_format(parser, "tree", "mermaid", "dot")


def run(args: argparse.Namespace) -> int:
    with reading.open_store(args.at) as store, output.progress("Following the lineage"):
        start = _start(store, args.name, args.column)
        graph = store.trace(start, args.command, depth=args.depth, limit=args.limit)
        hint = (_replaced if args.command == "upstream" else _other_readers)(store, start, graph)
    if args.format == "json":
        output.write_json(_document(graph, start, args.command))
    elif args.format == "tree":
        from airflow_lineage_provider.cli import tree

        tree.show(graph, start, upstream=args.command == "upstream")
    else:
        print({"mermaid": mermaid, "dot": dot}[args.format].render(graph), end="")
    if hint:
        output.note(hint)
    return 0


def _start(store: Store, name: str, column: str | None) -> DatasetId | Column:
    """A column may also be named as a tree shows it, after its dataset and a dot."""
    if column is not None:
        return store.resolve_column(store.resolve(name), column)
    try:
        return store.resolve(name)
    except UnknownName as error:
        parts = [] if error.ambiguous else name.split(".")
        for cut in range(len(parts) - 1, 0, -1)[:_MOST_NESTED]:
            with contextlib.suppress(UnknownName):
                dataset = store.resolve(".".join(parts[:cut]))
                if store.columns([dataset])[dataset]:  # or any misspelt name would pass for a column
                    return store.resolve_column(dataset, ".".join(parts[cut:]))
        raise


def _other_readers(store: Store, start: DatasetId | Column, graph: Graph) -> str | None:
    """A query fails without a column that it names, even one that reaches none of its outputs."""
    if not isinstance(start, Column) or graph.datasets[start.dataset].hidden_downstream:
        return None
    readers = store.dataset(start.dataset).readers
    others = [job.id.name for job in readers if job.id not in graph.jobs and not job.is_import]
    listed = ", ".join(others[:_MOST_NAMED]) + f" and {len(others) - _MOST_NAMED:,} more" * (len(others) > _MOST_NAMED)
    return f"the dataset is also read by {listed}, whose outputs do not depend on this column" if others else None


def _replaced(store: Store, start: DatasetId | Column, graph: Graph) -> str | None:
    """Yesterday's file has no current writer, which must not read as having no upstream."""
    if graph.jobs:
        return None
    detail = store.dataset(start.dataset if isinstance(start, Column) else start)
    if detail.writers or not detail.last_written:
        return None
    return f"a newer run replaced the one that wrote it: see --at {detail.last_written.isoformat()}"


def _document(graph: Graph, start: DatasetId | Column, direction: str) -> dict[str, Any]:
    return {
        "start": start if isinstance(start, Column) else {"dataset": start, "name": None},
        "direction": direction,
        "datasets": [
            {**attrs.asdict(dataset), "depth": abs(node.depth), "hidden": node.hidden_upstream + node.hidden_downstream}
            for dataset, node in graph.datasets.items()
        ],
        "jobs": list(graph.jobs.values()),
        "owners": sorted({owner for job in graph.jobs.values() for owner in job.owners}),
        "flows": _with_jobs(graph.flows),
        "columns": _with_jobs({job: sorted(edges) for job, edges in sorted(graph.edges.items())}),
        "untraced": _with_jobs(graph.untraced),
        "links": graph.links,
    }


def _with_jobs(by_job: Mapping[JobId, Iterable[Flow | ColumnEdge]]) -> list[dict[str, Any]]:
    return [{"job": job, **attrs.asdict(part, recurse=False)} for job, parts in by_job.items() for part in parts]
