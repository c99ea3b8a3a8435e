"""What walks over the current edges share. They go a level at a time, so cost follows the answer, not the store."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import attrs

from airflow_lineage_provider.model import DatasetId, Flow, JobId, Symlink
from airflow_lineage_provider.store.current import Reader, Work, grouped
from airflow_lineage_provider.store.results import Graph, Job, Node
from airflow_lineage_provider.store.tables import Role

UP, DOWN = -1, 1
WAYS = {"upstream": (UP,), "downstream": (DOWN,), "both": (UP, DOWN)}

Step = tuple[Work, Flow]


def far_side(flow: Flow, way: int) -> frozenset[DatasetId]:
    return flow.outputs if way == DOWN else flow.inputs


def flow_between(near: Iterable[DatasetId], far: Iterable[DatasetId], way: int) -> Flow:
    return Flow(*map(frozenset, (near, far)[::way]))


def by_name(named: DatasetId | JobId) -> tuple[str, str]:
    """A sort key, several times as fast as the values' own order."""
    return named.namespace, named.name


@attrs.define
class Walk:
    """The datasets, jobs and symlinks met so far."""

    reader: Reader
    works: set[Work] = attrs.Factory(set)
    depths: dict[DatasetId, int] = attrs.Factory(dict)
    links: set[Symlink] = attrs.Factory(set)

    def steps(self, found: Iterable[DatasetId], way: int, *, columns: bool = False) -> dict[DatasetId, list[Step]]:
        """The flows that lead on from each dataset."""
        found, role = set(found), Role.READ if way == DOWN else Role.WRITTEN
        return grouped(
            (dataset, (work, flow))
            for work in self.reader.touching(found, role, columns=columns)
            for dataset in work.flows_by[role].keys() & found
            for flow in work.flows_by[role][dataset]
        )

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
        shown = {*self.depths, *(work.job.id for work in self.works)}

        @functools.cache  # the many datasets on one side of a flow have the same neighbours
        def count(*steps: Step) -> int:
            return len({other for work, flow in steps for other in far_side(flow, way) or [work.job.id]} - shown)

        return {dataset: count(*steps) for dataset, steps in self.steps(self.depths, way).items()}

    def graph(self, hidden: Mapping[int, Mapping[DatasetId, int]], **parts: Any) -> Graph:
        up, down = hidden.get(UP, {}), hidden.get(DOWN, {})
        nodes = {d: Node(depth, up.get(d, 0), down.get(d, 0)) for d, depth in self.depths.items()}
        links = frozenset(link for link in self.links if link.dataset in nodes and link.other in nodes)
        return Graph(datasets=nodes, jobs=jobs_of(self.works), links=links, **parts)


def _apart(one: DatasetId, other: DatasetId) -> bool:
    """Two files of one table are each the table's data, but not each other's."""
    short, long = sorted((one.name, other.name), key=len)
    return one.namespace == other.namespace and short != "/" and not long.startswith(short + "/")


def other_names(reader: Reader, dataset: DatasetId) -> list[DatasetId]:
    return sorted(Walk(reader).aliases([dataset])[dataset] - {dataset})


def jobs_of(works: Iterable[Work]) -> dict[JobId, Job]:
    """One job for all the sources that report it."""
    found: dict[JobId, Job] = {}
    for job in (work.job for work in sorted(works, key=lambda work: (*by_name(work.job.id), work.source))):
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
