"""A trace as a tree. Each dataset or column is opened once, as near the root as it can be, so cycles end."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping

import attrs
from rich.text import Text

from airflow_lineage_provider.cli import output
from airflow_lineage_provider.cli.output import plain
from airflow_lineage_provider.export.diagram import labeller
from airflow_lineage_provider.model import WHOLE, Column, DatasetId, Flow, JobId
from airflow_lineage_provider.store import Graph

Place = DatasetId | Column

_DEEPEST = 12  # a longer chain goes on in a tree of its own, or indents would outgrow the screen
_MOST_REPEATS = 10  # or a job with many inputs and many outputs would list every pair


@attrs.frozen
class _Branch:
    place: Place | None
    """None for a job with nothing beyond it."""
    job: str = ""
    remark: str = ""


@attrs.frozen
class _Fork:
    """The branches that are shown under one place."""

    branches: list[_Branch]
    opened: set[_Branch]
    """Those whose places are opened here, and not elsewhere."""
    repeats: int
    """Branches that are only counted, as their places are shown elsewhere."""


def show(graph: Graph, start: Place, *, upstream: bool) -> None:
    forks = _forks(_Branches(graph, upstream), start)
    console = output.console()
    for line in _lines(graph, forks, start, upstream):
        console.print(line, soft_wrap=True)


class _Branches:
    """Where a trace goes on from each of its datasets and columns."""

    def __init__(self, graph: Graph, upstream: bool) -> None:
        self._graph, self._upstream = graph, upstream
        self._onward: dict[Place, list[_Branch]] = defaultdict(list)
        self._untraced: dict[Place, list[_Branch]] = defaultdict(list)
        self._add_flows(self._onward, graph.flows, "")
        self._add_flows(self._untraced, graph.untraced, "columns not known")
        self._add_edges()
        # Past a dataset's rows, the path leaves by columns that it never arrived at.
        self._columns: dict[DatasetId, list[Column]] = defaultdict(list)
        for column in sorted({*graph.columns, *(place for place in self._onward if isinstance(place, Column))}):
            self._columns[column.dataset].append(column)
        self._add_links()

    def of(self, place: Place) -> list[_Branch]:
        if isinstance(place, DatasetId):
            return self._onward[place]
        if self._upstream:
            bearing = [place, Column(place.dataset, WHOLE)]
        else:
            bearing = self._columns[place.dataset] if place.name == WHOLE else [place]
        untraced = self._untraced[place.dataset]
        going_on = {branch.job for branch in untraced}  # so these do not end with reading the column
        traced = (b for column in bearing for b in self._onward[column] if b.place or b.job not in going_on)
        return list(dict.fromkeys([*traced, *untraced]))

    def _add_flows(self, to: dict[Place, list[_Branch]], flows: Mapping[JobId, Iterable[Flow]], remark: str) -> None:
        for job, found in flows.items():
            for flow in found:
                near, far = (flow.outputs, flow.inputs) if self._upstream else (flow.inputs, flow.outputs)
                label = self._graph.jobs[job].label
                branches = [_Branch(other, label, remark) for other in sorted(far)] or [_Branch(None, label, remark)]
                for dataset in near:
                    to[dataset] += branches

    def _add_edges(self) -> None:
        for job, edges in self._graph.edges.items():
            kinds: dict[tuple[Column, Column], list[str]] = defaultdict(list)
            for edge in sorted(edges):
                kind = edge.subtype.lower() if edge.type == "DIRECT" else f"indirect {edge.subtype.lower()}".strip()
                kinds[(edge.target, edge.source) if self._upstream else (edge.source, edge.target)].append(kind)
            for (near, far), found in kinds.items():
                self._onward[near].append(_Branch(far, self._graph.jobs[job].label, ", ".join(filter(None, found))))
        for job, columns in self._graph.reads.items():
            for column in columns:
                self._onward[column].append(_Branch(None, self._graph.jobs[job].label, "reads it"))

    def _add_links(self) -> None:
        for link in sorted(self._graph.links):
            for here, there in ((link.dataset, link.other), (link.other, link.dataset)):
                self._onward[here].append(_Branch(there, remark="same data"))
                for column in self._columns[here]:
                    if (twin := Column(there, column.name)) in self._graph.columns:
                        self._onward[column].append(_Branch(twin, remark="same data"))


def _forks(branches: _Branches, start: Place) -> dict[Place, _Fork]:
    """Go breadth first, so that each place is opened where it is nearest the root."""
    forks, seen, queue = {}, {start}, deque([start])
    while queue:
        place, shown, opened = queue.popleft(), [], set()
        for branch in branches.of(place):
            if branch.place and branch.place not in seen:
                seen.add(branch.place)
                queue.append(branch.place)
                opened.add(branch)
            if branch in opened or branch.job:  # a symlink is not followed back
                shown.append(branch)
        fresh = [branch for branch in shown if branch in opened or not branch.place]
        repeats = len(shown) - len(fresh)
        forks[place] = _Fork(fresh, opened, repeats) if repeats > _MOST_REPEATS else _Fork(shown, opened, 0)
    return forks


def _lines(graph: Graph, forks: Mapping[Place, _Fork], start: Place, upstream: bool) -> Iterator[Text]:
    name, roots = labeller(graph.datasets), deque([start])

    def label(place: Place | None) -> Text:
        if place is None:
            return Text("(no known input)" if upstream else "(no known output)", "dim")
        if isinstance(place, DatasetId):
            return Text(plain(name(place)))
        return Text.assemble(plain(name(place.dataset)), (output.column_suffix(place), "cyan"))

    def below(place: Place, indent: str, depth: int) -> Iterator[Text]:
        fork, node = forks[place], graph.datasets[place.dataset if isinstance(place, Column) else place]
        counts = {"shown elsewhere": fork.repeats, "more": node.hidden_upstream + node.hidden_downstream}
        rest = " and ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        for position, branch in enumerate(fork.branches, 1):
            last, child, note = position == len(fork.branches) and not rest, branch.place, ""
            if child == place:
                note = "updated in place"
            elif child and (forks[child].branches or forks[child].repeats):
                if branch not in fork.opened:
                    note = "shown elsewhere"
                elif depth == _DEEPEST:
                    note = "continued below"
                    roots.append(child)
            remarks = "; ".join(filter(None, [plain(branch.remark), note]))
            yield Text.assemble(
                (indent + ("└── " if last else "├── "), "dim"),
                label(child),
                (f"  {plain(branch.job)}" if branch.job else "", "magenta"),
                (f"  ({remarks})" if remarks else "", "dim"),
            )
            if child and branch in fork.opened and not note:
                yield from below(child, indent + ("    " if last else "│   "), depth + 1)
        if rest:
            yield Text(f"{indent}└── {rest}", "dim")
        elif place == start and not fork.branches:
            yield Text(f"└── nothing {'upstream' if upstream else 'downstream'} is recorded", "dim")

    while roots:
        root = roots.popleft()
        yield Text.assemble("" if root == start else "\n", label(root), style="bold")
        yield from below(root, "", 1)
