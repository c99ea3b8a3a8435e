"""A trace as a tree. Each dataset or column is opened once, as near the root as it can be, so cycles end."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator

import attrs
from rich.text import Text

from airflow_lineage_provider.cli import output
from airflow_lineage_provider.cli.output import plain
from airflow_lineage_provider.export.diagram import labeller
from airflow_lineage_provider.model import WHOLE, Column, DatasetId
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


@attrs.define
class _Tree:
    graph: Graph
    upstream: bool
    onward: dict[Place, list[_Branch]] = attrs.Factory(lambda: defaultdict(list))
    columns: dict[DatasetId, list[Column]] = attrs.Factory(lambda: defaultdict(list))

    def __attrs_post_init__(self) -> None:
        graph, way = self.graph, -1 if self.upstream else 1
        for job, flows in (graph.untraced if graph.columns else graph.flows).items():
            label = graph.jobs[job].label
            for flow in flows:
                near, far = (flow.inputs, flow.outputs)[::way]
                remark = "columns not known" if graph.columns else ""
                branches = [_Branch(other, label, remark) for other in sorted(far)]
                for dataset in near:
                    self.onward[dataset] += branches or [_Branch(None, label, remark)]
        for job, edges in graph.edges.items():
            ways: dict[tuple[Column, ...], list[str]] = defaultdict(list)
            for edge in sorted(edges):
                how = edge.subtype.lower() if edge.type == "DIRECT" else f"indirect {edge.subtype.lower()}".strip()
                ways[(edge.source, edge.target)[::way]].append(how)
            for (one, other), hows in ways.items():
                self.onward[one].append(_Branch(other, graph.jobs[job].label, ", ".join(filter(None, hows))))
        # Past a dataset's rows, the path leaves by columns that it never arrived at.
        for column in sorted({*graph.columns, *(place for place in self.onward if isinstance(place, Column))}):
            self.columns[column.dataset].append(column)
        for link in sorted(graph.links):
            for here, there in ((link.dataset, link.other), (link.other, link.dataset)):
                for column in self.columns[here]:
                    if (twin := Column(there, column.name)) in graph.columns:
                        self.onward[column].append(_Branch(twin, remark="same data"))
                if not graph.columns:
                    self.onward[here].append(_Branch(there, remark="same data"))

    def branches(self, place: Place | None) -> list[_Branch]:
        if not isinstance(place, Column):
            return self.onward[place] if place and not self.graph.columns else []
        if self.upstream:
            bearing = [place, Column(place.dataset, WHOLE)]
        else:
            bearing = self.columns[place.dataset] if place.name == WHOLE else [place]
        return list(
            dict.fromkeys([*(b for column in bearing for b in self.onward[column]), *self.onward[place.dataset]])
        )


def show(graph: Graph, start: Place, *, upstream: bool) -> None:
    console = output.console()
    for line in _lines(_Tree(graph, upstream), start):
        console.print(line, soft_wrap=True)
    if not (tasks := [job for job in graph.jobs.values() if not job.is_import]):
        return
    table = output.table("Comes through" if upstream else "Affects", "Owners", "Gaps")
    for job in tasks:
        launcher = f"{job.dag_id}.{job.task_id}" if job.task_id else job.dag_id
        name = job.id.name if launcher in (None, job.id.name) else f"{job.id.name} (from {launcher})"
        table.add_row(plain(name), plain(", ".join(job.owners)), "\n".join(map(output.gap_text, job.gaps)))
    console.print("", table)


def _lines(tree: _Tree, start: Place) -> Iterator[Text]:
    name = labeller(tree.graph.datasets)
    shown: dict[Place | None, list[tuple[_Branch, bool]]] = {start: []}  # and whether each branch is opened there
    repeated: dict[Place, int] = {}
    queue: deque[Place] = deque([start])
    while queue:
        place = queue.popleft()
        for branch in tree.branches(place):
            if opens := branch.place is not None and branch.place not in shown:
                shown[branch.place] = []
                queue.append(branch.place)
            if opens or branch.job:  # a symlink is not followed back
                shown[place].append((branch, opens))
        if len(repeats := [branch for branch, opens in shown[place] if branch.place and not opens]) > _MOST_REPEATS:
            shown[place] = [(branch, opens) for branch, opens in shown[place] if opens or not branch.place]
            repeated[place] = len(repeats)

    def label(place: Place) -> Text:
        if isinstance(place, DatasetId):
            return Text(plain(name(place)))
        return Text.assemble(plain(name(place.dataset)), (output.column_suffix(place), "cyan"))

    def below(place: Place, indent: str, depth: int) -> Iterator[Text]:
        node = tree.graph.datasets[place.dataset if isinstance(place, Column) else place]
        counts = {"shown elsewhere": repeated.get(place), "more": node.hidden_upstream + node.hidden_downstream}
        rest = " and ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        for position, (branch, opens) in enumerate(shown[place], 1):
            last = position == len(shown[place]) and not rest
            remarks, has_more = [plain(branch.remark)], bool(shown.get(branch.place)) or branch.place in repeated
            if has_more and not opens:
                remarks.append("shown elsewhere")
            elif has_more and depth == _DEEPEST and branch.place:
                remarks.append("continued below")
                roots.append(branch.place)
            nothing = Text("(no known input)" if tree.upstream else "(no known output)", "dim")
            yield Text.assemble(
                (indent + ("└── " if last else "├── "), "dim"),
                label(branch.place) if branch.place else nothing,
                (f"  {plain(branch.job)}" if branch.job else "", "magenta"),
                (f"  ({text})" if (text := "; ".join(filter(None, remarks))) else "", "dim"),
            )
            if opens and branch.place and not (has_more and depth == _DEEPEST):
                yield from below(branch.place, indent + ("    " if last else "│   "), depth + 1)
        if rest:
            yield Text(f"{indent}└── {rest}", "dim")
        elif place == start and not shown[place]:
            yield Text(f"└── nothing {'upstream' if tree.upstream else 'downstream'} is recorded", "dim")

    roots = deque([start])
    while roots:
        root = roots.popleft()
        yield Text.assemble("" if root == start else "\n", label(root), style="bold")
        yield from below(root, "", 1)
