"""The path of one column, and the places where it cannot be followed."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import attrs

from airflow_lineage_provider.model import WHOLE, Column, ColumnEdge, DatasetId, Flow, Gap, JobId
from airflow_lineage_provider.store.reader import Reader, grouped
from airflow_lineage_provider.store.reports import Report, mentioning
from airflow_lineage_provider.store.results import Direction, Graph, may_be_among
from airflow_lineage_provider.store.walk import (
    DOWN,
    NEAR_ROLE,
    UP,
    WAYS,
    Step,
    Walk,
    by_name,
    far_side,
    flow_between,
    flows_by_job,
)


def trace(reader: Reader, start: Column, direction: Direction, depth: int | None, limit: int | None) -> Graph:
    walk = Walk(reader)
    paths = [_Path(walk, way) for way in WAYS[direction]]
    for path in paths:
        path.follow(start, depth, limit)
    edges = [pair for path in paths for pair in path.edges]
    reads = [pair for path in paths for pair in path.reads]
    untraced = [pair for path in paths for pair in path.untraced]
    followed = {(job, flow_between([edge.source.dataset], [edge.target.dataset], DOWN)) for job, edge in edges}
    followed |= {(job, flow_between([column.dataset], [], DOWN)) for job, column in reads}
    shown = {*walk.depths, *(report.job.id for report in walk.reports)}
    return walk.graph(
        {path.way: {dataset: len(others - shown) for dataset, others in path.left_out.items()} for path in paths},
        flows=flows_by_job([*followed, *untraced, *(pair for path in paths for pair in path.beyond)]),
        edges={job: frozenset(found) for job, found in sorted(grouped(edges).items())},
        columns=frozenset(column for path in paths for column in path.columns),
        reads={job: frozenset(found) for job, found in sorted(grouped(reads).items())},
        untraced=flows_by_job(untraced),
    )


class _Hop(NamedTuple):
    """An edge as a walk meets it."""

    near: str
    edge: ColumnEdge
    far: Column


@attrs.frozen
class _Exit:
    """Where one job takes the path on from a dataset."""

    report: Report
    hops: Sequence[_Hop] = ()
    unknown: frozenset[DatasetId] = frozenset()
    """Neighbours that the path may reach, by edges that are not known."""
    reads: frozenset[str] = frozenset()
    """Columns on the path that the job needs, but writes nothing from."""
    dead_end: bool = False
    """The job may be on the path, and has no dataset on its far side."""
    from_columns: bool = True
    """False if the dataset itself only may be on the path."""

    @classmethod
    def along(cls, step: Step, way: int) -> _Exit:
        report, flow = step
        return cls(report, unknown=far_side(flow, way), dead_end=not far_side(flow, way), from_columns=False)

    def __bool__(self) -> bool:
        return bool(self.hops or self.unknown or self.reads or self.dead_end)


@attrs.define
class _Path:
    """A walk in one direction."""

    walk: Walk
    way: int
    columns: set[Column] = attrs.Factory(set)
    doubtful: set[DatasetId] = attrs.Factory(set)
    """Datasets that the path may run through, by columns that are not known."""
    edges: list[tuple[JobId, ColumnEdge]] = attrs.Factory(list)
    reads: list[tuple[JobId, Column]] = attrs.Factory(list)
    untraced: list[tuple[JobId, Flow]] = attrs.Factory(list)
    beyond: list[tuple[JobId, Flow]] = attrs.Factory(list)
    """The flows on from doubtful datasets."""
    left_out: dict[DatasetId, set[DatasetId | JobId]] = attrs.Factory(lambda: defaultdict(set))
    """By the depth or the limit: each dataset's neighbours, and jobs that lead to none."""

    def follow(self, start: Column, depth: int | None, limit: int | None) -> None:
        """Go a level at a time. Past a job whose columns are not known, whole datasets are followed."""
        columns, datasets = {start}, set[DatasetId]()
        for level in itertools.count():
            aliases = self.walk.aliases({column.dataset for column in columns} | datasets)
            columns = {Column(name, c.name) for c in columns for name in aliases[c.dataset]} - self.columns
            datasets = {name for dataset in datasets for name in aliases[dataset]} - self.doubtful
            if not columns and not datasets:
                return
            self.columns |= columns
            self.doubtful |= datasets
            room = 0 if level == depth else limit
            columns, datasets = self._advance(columns, datasets, level, room)

    def _advance(
        self, columns: set[Column], datasets: set[DatasetId], level: int, room: int | None
    ) -> tuple[set[Column], set[DatasetId]]:
        names = grouped((column.dataset, column.name) for column in columns)
        near, steps = self._reports(set(names)), self.walk.steps(datasets, self.way)
        next_columns, next_datasets = set[Column](), set[DatasetId]()
        for dataset in self.walk.place({*names, *datasets}, level * self.way):
            exits = [self._exit(report, dataset, set(names[dataset])) for report in near.get(dataset, ())]
            exits += [_Exit.along(step, self.way) for step in steps.get(dataset, ())]
            for taken in self._within(room, dataset, exits):
                self._record(dataset, taken)
                next_columns.update(hop.far for hop in taken.hops)
                next_datasets |= taken.unknown
        return next_columns, next_datasets

    def _reports(self, found: set[DatasetId]) -> dict[DatasetId, list[Report]]:
        """Those that read each dataset or, going up, write it."""
        near = mentioning(self.walk.reader, found, NEAR_ROLE[self.way], columns=True)
        if self.way == UP:
            return grouped((dataset, report) for report in near for dataset in found & report.lineage.outputs)
        return grouped((dataset, report) for report in near for dataset in report.columns_used.keys() & found)

    def _exit(self, report: Report, dataset: DatasetId, names: set[str]) -> _Exit:
        hops = list(map(self._hop, report.edges_at(dataset, NEAR_ROLE[self.way])))
        taken = [hop for hop in hops if self._carries(hop, names)]
        flows = report.flows_by[NEAR_ROLE[self.way]].get(dataset, ())
        neighbours = frozenset(other for flow in flows for other in far_side(flow, self.way))
        unknown = neighbours - {hop.far.dataset for hop in hops}
        if self.way == UP:
            sourceless = names - {hop.near for hop in hops}
            gaps = [gap for gap in report.lineage.gaps if gap.column in names or (sourceless and not gap.column)]
            return _Exit(report, taken, unknown | _in_doubt(gaps, dataset, neighbours), dead_end=not neighbours)
        used = report.columns_used[dataset]
        needed = names & (used | {WHOLE})  # a change of rows matters to every reader
        if not needed and WHOLE not in used and not may_be_among(names, used):
            return _Exit(report)
        unknown |= _in_doubt(report.lineage.gaps, dataset, neighbours - {hop.far.dataset for hop in taken})
        reads = set() if WHOLE in needed and taken else needed - {hop.near for hop in taken}
        return _Exit(report, taken, unknown, frozenset(reads), dead_end=not needed and not neighbours)

    def _within(self, room: int | None, dataset: DatasetId, exits: Collection[_Exit]) -> list[_Exit]:
        """The exits, cut down to ``room`` neighbours. A job that leads to no dataset counts as one."""
        traced = {hop.far.dataset for one in exits for hop in one.hops}
        unknown = {other for one in exits for other in one.unknown} - traced
        ends = {one.report.job.id for one in exits if one and not one.hops and not one.unknown}
        groups: list[Iterable[DatasetId | JobId]] = [traced, unknown, ends]
        neighbours = [other for group in groups for other in sorted(group, key=by_name)]
        kept = set(neighbours[:room])
        self.left_out[dataset].update(neighbours[len(kept) :])
        cut = (
            attrs.evolve(one, hops=[hop for hop in one.hops if hop.far.dataset in kept], unknown=one.unknown & kept)
            for one in exits
        )
        return [one for one in cut if one.hops or one.unknown or (one and one.report.job.id in kept)]

    def _record(self, dataset: DatasetId, taken: _Exit) -> None:
        job = taken.report.job.id
        self.walk.reports.add(taken.report)
        self.edges += [(job, hop.edge) for hop in taken.hops]
        self.reads += [(job, Column(dataset, name)) for name in taken.reads]
        if taken.unknown or taken.dead_end:
            flows = self.untraced if taken.from_columns else self.beyond
            flows.append((job, flow_between([dataset], taken.unknown, self.way)))

    def _carries(self, hop: _Hop, names: Collection[str]) -> bool:
        """What decides a dataset's rows bears on each of its columns."""
        return hop.near in names or (WHOLE in names if self.way == DOWN else hop.near == WHOLE)

    def _hop(self, edge: ColumnEdge) -> _Hop:
        near, far = (edge.source, edge.target) if self.way == DOWN else (edge.target, edge.source)
        return _Hop(near.name, edge, far)


def _in_doubt(gaps: Iterable[Gap], dataset: DatasetId, neighbours: frozenset[DatasetId]) -> frozenset[DatasetId]:
    """The neighbours to which a gap may hide an edge, as when ``SELECT *, x`` has one for ``x`` alone."""
    subjects = {gap.dataset for gap in gaps}
    return neighbours if subjects & {None, dataset} else neighbours & subjects
