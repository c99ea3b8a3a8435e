"""What walks over the current edges share. They go a level at a time, so cost follows the answer, not the store."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import attrs

from airflow_lineage_provider.model import DatasetId, Flow, JobId, Symlink
from airflow_lineage_provider.store.reader import Reader, grouped
from airflow_lineage_provider.store.reports import Report, jobs_of, mentioning
from airflow_lineage_provider.store.results import Graph, Node
from airflow_lineage_provider.store.tables import Role

UP, DOWN = -1, 1  # the ways that a walk can go, and the signs of the depths that it gives
NEAR_ROLE = {DOWN: Role.READ, UP: Role.WRITTEN}  # what a job does to the dataset from which a walk meets it
WAYS = {"upstream": (UP,), "downstream": (DOWN,), "both": (UP, DOWN)}

Step = tuple[Report, Flow]
"""A flow to follow, with the report that it is from."""


def far_side(flow: Flow, way: int) -> frozenset[DatasetId]:
    return flow.outputs if way == DOWN else flow.inputs


def flow_between(near: Iterable[DatasetId], far: Iterable[DatasetId], way: int) -> Flow:
    inputs, outputs = (near, far) if way == DOWN else (far, near)
    return Flow(frozenset(inputs), frozenset(outputs))


def by_name(named: DatasetId | JobId) -> tuple[str, str]:
    """A sort key, several times as fast as the values' own order."""
    return named.namespace, named.name


@attrs.define
class Walk:
    """The datasets, jobs and symlinks met so far."""

    reader: Reader
    reports: set[Report] = attrs.Factory(set)
    depths: dict[DatasetId, int] = attrs.Factory(dict)
    links: set[Symlink] = attrs.Factory(set)

    def steps(self, found: Iterable[DatasetId], way: int, *, columns: bool = False) -> dict[DatasetId, list[Step]]:
        """The flows that lead on from each dataset."""
        found, role = set(found), NEAR_ROLE[way]
        return grouped(
            (dataset, (report, flow))
            for report in mentioning(self.reader, found, role, columns=columns)
            for dataset in report.flows_by[role].keys() & found
            for flow in report.flows_by[role][dataset]
        )

    def aliases(self, found: Collection[DatasetId]) -> dict[DatasetId, set[DatasetId]]:
        """All the names that symlinks give each dataset's data, its own among them."""
        linked: dict[DatasetId, set[DatasetId]] = defaultdict(set)
        locations, asked, pending = set(), set(found), set(found)
        while pending:
            loaded = mentioning(self.reader, pending, Role.LINKED)
            links = {
                s for report in loaded for s in report.lineage.symlinks if s.dataset in pending or s.other in pending
            }
            for link in links:
                linked[link.dataset].add(link.other)
                linked[link.other].add(link.dataset)
                locations.add(link.other if link.type == "LOCATION" else link.dataset)
            self.links |= links
            pending = linked.keys() - asked
            asked |= pending

        def names_of(origin: DatasetId) -> set[DatasetId]:
            names = fresh = {origin}
            while fresh:
                fresh = {other for name in fresh for other in linked.get(name, ())} - names
                if origin in locations:
                    fresh = {other for other in fresh if other not in locations or not _are_siblings(origin, other)}
                names = names | fresh
            return names

        return {dataset: names_of(dataset) for dataset in found}

    def place(self, found: Iterable[DatasetId], depth: int) -> list[DatasetId]:
        """Put datasets in the graph, unless they are there already, and give them back in order."""
        ordered = sorted(found, key=by_name)
        for dataset in ordered:
            self.depths.setdefault(dataset, depth)
        return ordered

    def reach(self, found: Collection[DatasetId], depth: int) -> list[DatasetId]:
        """Place datasets together with their other names."""
        return self.place({name for names in self.aliases(found).values() for name in names}, depth)

    def hidden(self, way: int) -> dict[DatasetId, int]:
        """For each dataset, the neighbours that are not shown. A job with nothing beyond it counts as one."""
        shown = {*self.depths, *(report.job.id for report in self.reports)}

        @functools.cache  # the many datasets on one side of a flow have the same neighbours
        def count(*steps: Step) -> int:
            return len({other for report, flow in steps for other in far_side(flow, way) or [report.job.id]} - shown)

        return {dataset: count(*steps) for dataset, steps in self.steps(self.depths, way).items()}

    def graph(self, hidden: Mapping[int, Mapping[DatasetId, int]], **parts: Any) -> Graph:
        up, down = hidden.get(UP, {}), hidden.get(DOWN, {})
        nodes = {d: Node(depth, up.get(d, 0), down.get(d, 0)) for d, depth in self.depths.items()}
        links = frozenset(link for link in self.links if link.dataset in nodes and link.other in nodes)
        return Graph(datasets=nodes, jobs=jobs_of(self.reports), links=links, **parts)


def _are_siblings(one: DatasetId, other: DatasetId) -> bool:
    """Two files of one table are each the table's data, but not each other's."""
    short, long = sorted((one.name, other.name), key=len)
    return one.namespace == other.namespace and short != "/" and not long.startswith(short + "/")


def flows_by_job(flows: Iterable[tuple[JobId, Flow]]) -> dict[JobId, tuple[Flow, ...]]:
    by_job = grouped(flows)
    return {job: _regrouped(by_job[job]) for job in sorted(by_job, key=by_name)}


def _regrouped(flows: Collection[Flow]) -> tuple[Flow, ...]:
    """With no pair repeated: one flow for all the outputs that have the same inputs."""
    feeding = grouped((output, flow.inputs) for flow in flows for output in flow.outputs)
    united = functools.cache(frozenset[DatasetId]().union)
    groups = grouped((united(*feeding[output]), output) for output in sorted(feeding, key=by_name))
    if unused := frozenset[DatasetId]().union(*(flow.inputs for flow in flows)).difference(*groups):
        groups[unused] = []
    return tuple(Flow(inputs, frozenset(outputs)) for inputs, outputs in groups.items())
