"""What the store's queries give back, and how they fail."""

import difflib
import heapq
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal

import attrs

from airflow_lineage_provider.model import (
    Column,
    ColumnEdge,
    DatasetId,
    Field,
    Flow,
    Gap,
    JobId,
    Lineage,
    State,
    Symlink,
)

Direction = Literal["upstream", "downstream", "both"]

PLACEHOLDER = "datahub://"
"""Starts the namespace of an imported dataset that has joined no other. It exists only while an import names it."""


class StoreError(OSError):
    """The database cannot be reached or used. Trying again may help."""


class InvalidEvent(ValueError):
    """The event at position ``index`` is not OpenLineage. Trying again will not help."""

    def __init__(self, reason: str, index: int = 0) -> None:
        super().__init__(reason)
        self.index = index


class UnknownName(LookupError):
    """A name that fits nothing, or several things if ``ambiguous``. ``candidates`` are what may have been meant."""

    def __init__(self, kind: str, name: str, candidates: Sequence[object] = (), *, ambiguous: bool = False) -> None:
        self.candidates, self.ambiguous = tuple(candidates[:20]), ambiguous
        if ambiguous:
            self.problem = f"{name!r} fits more than one {kind}:"
            if len(candidates) > len(self.candidates):
                self.problem += f" these, and {len(candidates) - len(self.candidates):,} more"
        else:
            self.problem = f"no {kind} is called {name!r}" + ". Did you mean one of these?" * bool(candidates)
        super().__init__("\n  ".join([self.problem, *map(str, self.candidates)]))

    @classmethod
    def among(cls, kind: str, name: str, options: Iterable[object]) -> UnknownName:
        """With the options that hold the name, or whose last parts are spelt nearly like it."""
        parts = re.split(r"[./]", name.lower())
        matcher = difflib.SequenceMatcher(b=".".join(parts))

        def likeness(option: object, measure: Callable[[], float]) -> float:
            text = str(option).lower()
            matcher.set_seq1(".".join(re.split(r"[./]", text)[-len(parts) :]))
            return max(measure(), 0.8 * (name.lower() in text))

        near = heapq.nlargest(200, sorted(options, key=str), lambda option: likeness(option, matcher.quick_ratio))
        best = heapq.nlargest(5, near, lambda option: likeness(option, matcher.ratio))
        return cls(kind, name, [option for option in best if likeness(option, matcher.ratio) >= 0.7])


@attrs.frozen
class Job:
    """A task, another producer's job or an imported declaration. A task stands for its queries too."""

    id: JobId
    kind: str | None = None
    """From the ``jobType`` facet: TASK, DAG, MODEL and so on."""
    dag_id: str | None = None
    task_id: str | None = None
    """For another producer's job, the DAG and task that launched it."""
    owners: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] = ()

    @property
    def is_import(self) -> bool:
        return self.kind == "IMPORT"

    @property
    def label(self) -> str:
        """An import's job is named by its output's URN, which tells a reader nothing more."""
        return "imported" if self.is_import else self.id.name


@attrs.frozen(kw_only=True)
class RunSummary:
    id: str
    job: JobId
    state: State
    started: datetime | None
    ended: datetime | None
    parent_id: str | None
    dag_id: str | None
    dag_run_id: str | None
    task_id: str | None
    map_index: int | None
    try_number: int | None
    log_url: str | None
    """As the producer gave it: check its scheme before making it a link."""
    skipped: bool
    error: str | None


@attrs.frozen
class DatasetSummary:
    id: DatasetId
    last_written: datetime | None
    """When a successful run last wrote it."""


@attrs.frozen
class JobGap:
    job: JobId
    gap: Gap


@attrs.frozen
class Usage:
    """The columns of a dataset that a job needs, whether or not it writes anything from them."""

    job: JobId
    columns: tuple[str, ...]
    complete: bool
    """False if it may need others too."""

    def uses(self, column: str) -> bool | None:
        """None if that is not known."""
        if column in self.columns:
            return True
        return False if self.complete and not may_be_among([column], self.columns) else None


def may_be_among(columns: Iterable[str], others: Iterable[str]) -> bool:
    """Sources may spell one column in different cases, and one may name a struct where another names its field."""

    def stems(names: Iterable[str]) -> set[str]:
        return {name.lower().partition(".")[0] for name in names}

    return not stems(columns).isdisjoint(stems(others))


@attrs.frozen(kw_only=True)
class DatasetDetail:
    id: DatasetId
    columns: tuple[Field, ...]
    """Those of its schema, then any others that current lineage names."""
    all_columns: bool
    """False when it may have other columns."""
    writers: tuple[Job, ...]
    readers: tuple[Job, ...]
    usage: tuple[Usage, ...]
    """One for each of ``readers``, in their order."""
    last_written: datetime | None
    dropped: bool
    aliases: tuple[DatasetId, ...]
    """Other names for the same data."""
    gaps: tuple[JobGap, ...]
    """Its writers' gaps that concern it or no dataset in particular, and its readers' gaps that name it."""


@attrs.frozen(kw_only=True)
class JobDetail:
    job: Job
    description: str | None
    sql: tuple[str, ...]
    """Of its newest successful run and that run's queries; failing that, of its newest run."""
    lineage: Lineage
    runs: tuple[RunSummary, ...]
    """Newest first."""


@attrs.frozen
class OutputLineage:
    """The current inputs and column edges of one dataset, which is the only output of ``lineage``."""

    dataset: DatasetId
    lineage: Lineage
    jobs: tuple[Job, ...]


@attrs.frozen
class Added:
    """What the store did not have before."""

    events: int
    datasets: tuple[DatasetId, ...]


@attrs.frozen
class Pruned:
    """How many of each were deleted."""

    runs: int
    events: int
    datasets: int


@attrs.frozen
class Node:
    """A dataset's place in a graph."""

    depth: int = 0
    """Jobs between it and the start: negative upstream, positive downstream."""
    hidden_upstream: int = 0
    hidden_downstream: int = 0
    """Neighbours that a trace or a DAG's graph leaves out, counted in the directions that were asked for."""


@attrs.frozen(kw_only=True)
class Graph:
    """Every dataset that a flow, edge or link names is in ``datasets``, and every job in ``jobs``."""

    datasets: Mapping[DatasetId, Node] = attrs.field(factory=dict)
    jobs: Mapping[JobId, Job] = attrs.field(factory=dict)
    flows: Mapping[JobId, tuple[Flow, ...]] = attrs.field(factory=dict)
    edges: Mapping[JobId, frozenset[ColumnEdge]] = attrs.field(factory=dict)
    links: frozenset[Symlink] = frozenset()
    columns: frozenset[Column] = frozenset()
    """In a column's trace, the columns on its path."""
    reads: Mapping[JobId, frozenset[Column]] = attrs.field(factory=dict)
    """In a column's trace downstream, the columns on its path that a job needs but writes nothing from."""
    untraced: Mapping[JobId, tuple[Flow, ...]] = attrs.field(factory=dict)
    """In a column's trace, the flows whose column lineage is missing or has a gap.

    The path may go on there, so ``flows`` also has everything beyond them.
    """

    def is_certain(self, job: JobId) -> bool:
        """False for a job that only may be on a column's path."""
        return not self.columns or job in self.edges or job in self.reads
