"""Walks the current edges, a level at a time, so that the cost follows the answer and not the store."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import attrs
import sqlalchemy as sa

from airflow_lineage_provider.model import WHOLE, Column, ColumnEdge, DatasetId, Flow, JobId, Symlink
from airflow_lineage_provider.store.current import Reader, Work, grouped
from airflow_lineage_provider.store.results import Direction, Graph, Job, Node
from airflow_lineage_provider.store.tables import Role, jobs, runs

UP, DOWN = -1, 1
_WAYS = {"upstream": (UP,), "downstream": (DOWN,), "both": (UP, DOWN)}
_ROLES = {UP: Role.WRITTEN, DOWN: Role.READ}


def _ends(flow: Flow, way: int) -> tuple[frozenset[DatasetId], frozenset[DatasetId]]:
    """The near and far sides of a flow."""
    return (flow.inputs, flow.outputs) if way == DOWN else (flow.outputs, flow.inputs)


def _flow(near: Iterable[DatasetId], far: Iterable[DatasetId], way: int) -> Flow:
    return Flow(*map(frozenset, (near, far) if way == DOWN else (far, near)))


def _order(named: DatasetId | JobId) -> tuple[str, str]:
    return named.namespace, named.name


def _apart(one: DatasetId, other: DatasetId) -> bool:
    """Two files of one table are each the table's data, but not each other's."""
    short, long = sorted((one.name, other.name), key=len)
    return one.namespace == other.namespace and not long.startswith(short.rstrip("/") + "/") and short != "/"


@attrs.define
class _Walk:
    reader: Reader
    columns: bool
    limit: int | None = None
    depths: dict[DatasetId, int] = attrs.Factory(dict)
    links: set[Symlink] = attrs.Factory(set)
    works: dict[Work, None] = attrs.Factory(dict)

    def steps(self, found: Collection[DatasetId], way: int) -> dict[DatasetId, list[tuple[Work, Flow]]]:
        """The flows that lead on from each dataset."""
        found = set(found)
        works = self.reader.touching(found, _ROLES[way], columns=self.columns)
        return grouped((d, (work, flow)) for work in works for flow in work.flows for d in _ends(flow, way)[0] & found)

    def aliases(self, found: Collection[DatasetId]) -> dict[DatasetId, set[DatasetId]]:
        """All the names for each dataset's data, its own among them."""
        linked: dict[DatasetId, set[DatasetId]] = defaultdict(set)
        places, asked, pending = set(), set(found), set(found)
        while pending:
            works = self.reader.touching(pending, Role.LINKED)
            links = {s for work in works for s in work.lineage.symlinks if s.dataset in pending or s.other in pending}
            for link in links:
                linked[link.dataset].add(link.other)
                linked[link.other].add(link.dataset)
                places.add(link.other if link.type == "LOCATION" else link.dataset)
            self.links |= links
            pending = linked.keys() - asked
            asked |= pending

        def same(origin: DatasetId) -> set[DatasetId]:
            names = fresh = {origin}
            while fresh:
                fresh = {other for name in fresh for other in linked.get(name, ())} - names
                if origin in places:
                    fresh = {other for other in fresh if other not in places or not _apart(origin, other)}
                names = names | fresh
            return names

        return {dataset: same(dataset) for dataset in found}

    def reach(self, found: Collection[DatasetId], depth: int) -> list[DatasetId]:
        reached = sorted(set[DatasetId]().union(*self.aliases(found).values()), key=_order)
        for dataset in reached:
            self.depths.setdefault(dataset, depth)
        return reached

    def hidden(self, way: int) -> dict[DatasetId, int]:
        """For each dataset, the neighbours that are not shown. A job with nothing beyond it counts as one."""
        counts = {}
        outlines = attrs.evolve(self, columns=False) if self.columns else self
        shown = {work.job.id for work in self.works}
        for dataset, steps in outlines.steps(self.depths, way).items():
            beyond: set[DatasetId | JobId] = set()
            for work, flow in steps:
                beyond.update(_ends(flow, way)[1] or {work.job.id} - shown)
            counts[dataset] = sum(neighbour not in self.depths for neighbour in beyond)
        return counts

    def graph(self, hidden: Mapping[int, Mapping[DatasetId, int]], **parts: Any) -> Graph:
        up, down = hidden.get(UP, {}), hidden.get(DOWN, {})
        links = frozenset(s for s in self.links if s.dataset in self.depths and s.other in self.depths)
        nodes = {d: Node(depth, up.get(d, 0), down.get(d, 0)) for d, depth in self.depths.items()}
        return Graph(datasets=nodes, jobs=jobs_of(self.works), links=links, **parts)


def jobs_of(works: Iterable[Work]) -> dict[JobId, Job]:
    """One job for all the sources that report it."""
    found: dict[JobId, Job] = {}
    for job in sorted((work.job for work in works), key=lambda job: _order(job.id)):
        if (known := found.setdefault(job.id, job)) is not job:
            found[job.id] = Job(
                job.id,
                known.kind or job.kind,
                known.dag_id or job.dag_id,
                known.task_id or job.task_id,
                tuple(dict.fromkeys(known.owners + job.owners)),
                tuple(dict.fromkeys(known.gaps + job.gaps)),
            )
    return found


def aliases(reader: Reader, dataset: DatasetId) -> list[DatasetId]:
    return sorted(_Walk(reader, False).aliases([dataset])[dataset] - {dataset})


def _levels(depth: int | None) -> Iterable[int]:
    return itertools.count(1) if depth is None else range(1, depth + 1)


def _by_job(flows: Iterable[tuple[JobId, Flow]]) -> dict[JobId, tuple[Flow, ...]]:
    """Each job's flows with no pair repeated: one flow for all the outputs that have the same inputs."""
    result = {}
    for job, found in sorted(grouped(flows).items(), key=lambda pair: _order(pair[0])):
        if len(found) > 1:
            sources: dict[DatasetId, frozenset[DatasetId]] = defaultdict(frozenset)
            for output, inputs in grouped((o, flow.inputs) for flow in found for o in flow.outputs).items():
                sources[output] = inputs[0] if len(inputs) == 1 else frozenset().union(*inputs)
            unused = frozenset().union(*(flow.inputs for flow in found)).difference(*sources.values())
            groups = grouped((sources[output], output) for output in sorted(sources, key=_order))
            found = [Flow(inputs, frozenset(outputs)) for inputs, outputs in groups.items()]
            found += [Flow(unused, frozenset())] if unused else []
        result[job] = tuple(found)
    return result


def _edges_along(works: Iterable[Work], flows: Mapping[JobId, Iterable[Flow]]) -> dict[JobId, frozenset[ColumnEdge]]:
    edges: dict[JobId, frozenset[ColumnEdge]] = defaultdict(frozenset)
    for work in works:
        sources = {output: flow.inputs for flow in flows[work.job.id] for output in flow.outputs}
        edges[work.job.id] |= {e for e in work.lineage.edges if e.source.dataset in sources.get(e.target.dataset, ())}
    return dict(edges)


def trace_dataset(
    reader: Reader, start: DatasetId, direction: Direction, depth: int | None, limit: int | None, columns: bool
) -> Graph:
    walk = _Walk(reader, False)
    flows: list[tuple[JobId, Flow]] = []
    for way in _WAYS[direction]:
        frontier = walk.reach([start], 0)
        seen = set(frontier)
        near: dict[tuple[Work, Flow], set[DatasetId]] = defaultdict(set)
        for level in _levels(depth):
            steps, taken = walk.steps(frontier, way), set[DatasetId]()
            opened = set[tuple[Work, Flow]]()
            for dataset in frontier:
                room = float("inf") if limit is None else limit
                for step in steps.get(dataset, ()):
                    far = _ends(step[1], way)[1]
                    if step not in opened:  # a flow's far side is taken once, however wide its near side
                        if room <= 0:
                            continue
                        new = sorted((d for d in far if d not in seen and d not in taken), key=_order)
                        taken.update(new if len(new) <= room else new[: int(room)])
                        room -= len(new) if far else 1
                        opened.add(step)
                    near[step].add(dataset)
            frontier = [dataset for dataset in walk.reach(taken, level * way) if dataset not in seen]
            seen.update(frontier)
            if not frontier:
                break
        for (work, flow), found in near.items():
            walk.works[work] = None
            flows.append((work.job.id, _flow(found, _ends(flow, way)[1] & seen, way)))
    by_job = _by_job(flows)
    detailed = reader.works((work.runs[0].job_id for work in walk.works), columns=True) if columns else ()
    hidden = {way: walk.hidden(way) for way in _WAYS[direction]}
    return walk.graph(hidden, flows=by_job, edges=_edges_along(detailed, by_job))


def dag_graph(reader: Reader, dag_id: str, columns: bool) -> Graph:
    rows = reader.rows(sa.select(runs.c.job_id).distinct().where(runs.c.dag_id == dag_id))
    works = [work for work in reader.works((row.job_id for row in rows), columns=columns) if work.flows]
    return graph_of(reader, [work for work in works if any(run.dag_id == dag_id for run in work.runs)])


def around(reader: Reader, found: Collection[DatasetId] | None, columns: bool) -> Graph:
    if found is None:
        works = reader.works((row.id for row in reader.rows(sa.select(jobs.c.id))), columns=columns)
        return graph_of(reader, [work for work in works if work.flows])
    wanted = set(found)
    works = [work for role in _ROLES.values() for work in reader.touching(wanted, role, columns=columns)]
    return graph_of(
        reader, [w for w in dict.fromkeys(works) if w.flows and wanted & (w.lineage.inputs | w.lineage.outputs)]
    )


def graph_of(reader: Reader, works: Collection[Work]) -> Graph:
    walk = _Walk(reader, False, works=dict.fromkeys(works))
    walk.reach({dataset for work in works for dataset in work.lineage.inputs | work.lineage.outputs}, 0)
    flows = _by_job((work.job.id, flow) for work in works for flow in work.flows)
    return walk.graph({way: walk.hidden(way) for way in (UP, DOWN)}, flows=flows, edges=_edges_along(works, flows))


@attrs.define
class _ColumnIndex:
    """One job's column edges, by the end that a walk comes from."""

    way: int
    by_dataset: dict[DatasetId, dict[str, list[ColumnEdge]]]

    @classmethod
    def of(cls, work: Work, way: int) -> _ColumnIndex:
        by_dataset: dict[DatasetId, dict[str, list[ColumnEdge]]] = defaultdict(lambda: defaultdict(list))
        for edge in work.lineage.edges:
            near = edge.source if way == DOWN else edge.target
            by_dataset[near.dataset][near.name].append(edge)
        return cls(way, by_dataset)

    def far(self, edge: ColumnEdge) -> Column:
        return edge.target if self.way == DOWN else edge.source

    def onward(self, dataset: DatasetId, names: Collection[str]) -> Iterator[ColumnEdge]:
        """What decides a dataset's rows bears on each of its columns."""
        for name, edges in self.by_dataset[dataset].items():
            if name in names or (WHOLE in names if self.way == DOWN else name == WHOLE):
                yield from edges

    def traced(self, dataset: DatasetId) -> set[DatasetId]:
        return {self.far(edge).dataset for edges in self.by_dataset[dataset].values() for edge in edges}


def trace_column(reader: Reader, start: Column, direction: Direction, depth: int | None, limit: int | None) -> Graph:
    walk = _Walk(reader, True)
    path: set[Column] = set()
    edges: dict[JobId, set[ColumnEdge]] = defaultdict(set)
    untraced: list[tuple[JobId, Flow]] = []
    left_out: dict[int, dict[DatasetId, set[DatasetId]]] = {}
    for way in _WAYS[direction]:
        seen, found = set[Column](), {start}
        indexes: dict[Work, _ColumnIndex] = {}
        cut = left_out[way] = defaultdict(set)
        for level in itertools.count():
            same = walk.aliases({column.dataset for column in found})
            fresh = {Column(dataset, column.name) for column in found for dataset in same[column.dataset]} - seen
            if not fresh:
                break
            seen |= fresh
            frontier, found = grouped((column.dataset, column.name) for column in fresh), set()
            for dataset in sorted(frontier, key=_order):
                walk.depths.setdefault(dataset, level * way)
            for dataset, steps in sorted(walk.steps(frontier, way).items()):
                onward, unknown = [], []
                for work, flows in grouped(steps).items():
                    index = indexes.get(work) or indexes.setdefault(work, _ColumnIndex.of(work, way))
                    onward += [(work, edge, index.far(edge)) for edge in index.onward(dataset, set(frontier[dataset]))]
                    beyond = {other for flow in flows for other in _ends(flow, way)[1]}
                    if (blind := beyond - index.traced(dataset)) or not beyond:
                        unknown.append((work, blind))
                neighbours = sorted({far.dataset for *_, far in onward}, key=_order)
                neighbours += sorted({other for _, blind in unknown for other in blind} - {*neighbours}, key=_order)
                kept = set(neighbours[: 0 if level == depth else limit])
                cut[dataset].update(other for other in neighbours if other not in kept)
                for work, edge, far in onward:
                    if far.dataset in kept:
                        walk.works[work] = None
                        edges[work.job.id].add(edge)
                        found.add(far)
                for work, blind in unknown:
                    if blind & kept or not (blind or level == depth):
                        walk.works[work] = None
                        untraced.append((work.job.id, _flow([dataset], blind & kept, way)))
                        for other in sorted(blind & kept, key=_order):
                            walk.depths.setdefault(other, (level + 1) * way)
        path |= seen
    pairs = {job: {(edge.source.dataset, edge.target.dataset) for edge in found} for job, found in edges.items()}
    followed = [(job, _flow([source], [target], DOWN)) for job, found in pairs.items() for source, target in found]
    return walk.graph(
        {way: {d: len(others - walk.depths.keys()) for d, others in cut.items()} for way, cut in left_out.items()},
        flows=_by_job(followed + untraced),
        edges={job: frozenset(found) for job, found in edges.items()},
        columns=frozenset(path),
        untraced=_by_job(untraced),
    )
