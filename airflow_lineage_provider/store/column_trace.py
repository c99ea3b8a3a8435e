"""The path of one column, and the places where it cannot be followed."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable

import attrs

from airflow_lineage_provider.model import WHOLE, Column, ColumnEdge, DatasetId, Flow, JobId
from airflow_lineage_provider.store.current import Reader, Work, grouped
from airflow_lineage_provider.store.results import Direction, Graph
from airflow_lineage_provider.store.walk import DOWN, WAYS, Step, Walk, by_name, far_side, flow_between, flows_by_job


def trace(reader: Reader, start: Column, direction: Direction, depth: int | None, limit: int | None) -> Graph:
    walk = Walk(reader)
    paths = [_Path(walk, way) for way in WAYS[direction]]
    for path in paths:
        path.follow(start, depth, limit)
    edges = [pair for path in paths for pair in path.edges]
    untraced = [pair for path in paths for pair in path.untraced]
    followed = {(job, flow_between([edge.source.dataset], [edge.target.dataset], DOWN)) for job, edge in edges}
    return walk.graph(
        {path.way: {d: len(others - walk.depths.keys()) for d, others in path.cut.items()} for path in paths},
        flows=flows_by_job([*followed, *untraced]),
        edges={job: frozenset(found) for job, found in sorted(grouped(edges).items())},
        columns=frozenset(column for path in paths for column in path.columns),
        untraced=flows_by_job(untraced),
    )


@attrs.define
class _Path:
    """A walk in one direction."""

    walk: Walk
    way: int
    columns: set[Column] = attrs.Factory(set)
    edges: list[tuple[JobId, ColumnEdge]] = attrs.Factory(list)
    untraced: list[tuple[JobId, Flow]] = attrs.Factory(list)
    cut: dict[DatasetId, set[DatasetId]] = attrs.Factory(lambda: defaultdict(set))
    """The neighbours that the depth or the limit left out."""
    _leaving: dict[Work, dict[DatasetId, list[tuple[str, ColumnEdge, Column]]]] = attrs.Factory(dict)

    def follow(self, start: Column, depth: int | None, limit: int | None) -> None:
        found = {start}
        for level in itertools.count():
            same = self.walk.aliases({column.dataset for column in found})
            fresh = {Column(dataset, c.name) for c in found for dataset in same[c.dataset]} - self.columns
            if not fresh:
                return
            self.columns |= fresh
            names, found = grouped((column.dataset, column.name) for column in fresh), set()
            steps = self.walk.steps(names, self.way, columns=True)
            for dataset in self.walk.place(names, level * self.way):
                room = 0 if level == depth else limit
                found |= self._leave(dataset, set(names[dataset]), steps.get(dataset, ()), level + 1, room)

    def _leave(
        self, dataset: DatasetId, names: Collection[str], steps: Iterable[Step], level: int, room: int | None
    ) -> set[Column]:
        """Go on from some columns of a dataset to at most ``room`` neighbours, and give the columns reached."""
        onward, blind = [], {}
        for work, flows in grouped(steps).items():
            leaving = self._edges_of(work).get(dataset, ())
            onward += [(work, edge, far) for name, edge, far in leaving if self._bears(name, names)]
            beyond = {other for flow in flows for other in far_side(flow, self.way)}
            unknown = beyond - {far.dataset for *_, far in leaving}
            unknown |= self._in_doubt(work, dataset, names, beyond)
            if unknown or not beyond:
                blind[work] = unknown
        traced = {far.dataset for *_, far in onward}
        neighbours = sorted(traced.union(*blind.values()), key=lambda other: (other not in traced, by_name(other)))
        kept = set(neighbours[:room])
        self.cut[dataset].update(neighbours[len(kept) :])
        for work, unknown in blind.items():
            if unknown & kept or (not unknown and room != 0):
                self.walk.works.add(work)
                others = self.walk.place(unknown & kept, level * self.way)
                self.untraced.append((work.job.id, flow_between([dataset], others, self.way)))
        onward = [(work, edge, far) for work, edge, far in onward if far.dataset in kept]
        self.walk.works.update(work for work, *_ in onward)
        self.edges += [(work.job.id, edge) for work, edge, _ in onward]
        return {far for *_, far in onward}

    def _in_doubt(
        self, work: Work, dataset: DatasetId, names: Collection[str], beyond: set[DatasetId]
    ) -> set[DatasetId]:
        """Neighbours to which a gap may hide an edge, as when ``SELECT *, x`` has one for ``x`` alone."""
        if not (gaps := work.lineage.gaps):
            return set()
        leaving = self._edges_of(work).get(dataset, ())
        if self.way == DOWN:
            subjects = {gap.dataset for gap in gaps}
            beyond = beyond - {far.dataset for name, _, far in leaving if self._bears(name, names)}
        else:
            sourceless = set(names).difference(name for name, *_ in leaving)
            subjects = {gap.dataset for gap in gaps if sourceless and gap.column in (None, *sourceless)}
        return beyond if subjects & {None, dataset} else beyond & subjects

    def _bears(self, name: str, names: Collection[str]) -> bool:
        """What decides a dataset's rows bears on each of its columns."""
        return name in names or (WHOLE in names if self.way == DOWN else name == WHOLE)

    def _edges_of(self, work: Work) -> dict[DatasetId, list[tuple[str, ColumnEdge, Column]]]:
        """By the dataset at their near end: the column there, the edge and its far end."""
        if work not in self._leaving:
            ends = (
                (e, e.source, e.target) if self.way == DOWN else (e, e.target, e.source) for e in work.lineage.edges
            )
            self._leaving[work] = grouped((near.dataset, (near.name, edge, far)) for edge, near, far in ends)
        return self._leaving[work]
