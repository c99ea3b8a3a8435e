"""What a task or the scheduler saw of a run: one record in the outbox."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal

import attrs

from airflow_lineage_provider.model.lineage import DatasetId, Lineage

State = Literal["START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER"]

CLOSING = ("COMPLETE", "ABORT", "FAIL")
Facets = Mapping[str, Mapping[str, Any]]
"""OpenLineage facets by name, as plain JSON values. ``events`` adds ``_producer`` and ``_schemaURL``."""

OPERATOR_SESSION = "operator"
"""The session of a SQL operator's own queries."""


def in_utc(time: datetime) -> datetime:
    """A time without a zone is taken to be in UTC, as Airflow takes it."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def parse_time(text: str) -> datetime:
    """From ISO 8601. RFC 3339 also allows its letters in lower case."""
    return in_utc(datetime.fromisoformat(text.upper()))


def is_hook_query(job: str, parent: str) -> bool:
    """Whether a job of this name is a statement that its parent ran through a hook, and repeats when it closes."""
    return bool(re.fullmatch(rf"{re.escape(parent)}\.query\.\d+", job))


@attrs.frozen(order=True)
class JobId:
    namespace: str
    name: str


@attrs.frozen(order=True)
class Run:
    job: JobId
    id: str


@attrs.frozen
class Receiver:
    """The dataset, perhaps in another database, that a program put the rows of a SELECT into."""

    dataset: DatasetId
    columns: tuple[str, ...] = ()
    """Its columns that took the rows, in order. By default, all of them."""
    by_name: bool = False
    """Its columns have the names of the SELECT's, whatever they were before."""


@attrs.frozen
class Query:
    """SQL that a run sent to a database, not yet analysed."""

    text: str = attrs.field(validator=attrs.validators.instance_of(str))
    namespace: str | None = None
    database: str | None = None
    schema: str | None = None
    dialect: str | None = None
    """By default, the one that the namespace implies."""
    session: str | None = None
    """Queries that name the same session share temp tables and session state."""
    earlier: bool = False
    """It ran before this run, and is here only for what it left in the session."""
    rows: int | None = None
    into: Receiver | None = None


@attrs.frozen(kw_only=True)
class Observation:
    run: Run
    state: State
    time: datetime
    started: datetime | None = None
    """Set when the run was seen only once it was over: its START goes out first, with this time."""
    parent: Run | None = None
    root: Run | None = None
    lineage: Lineage = attrs.field(factory=Lineage)
    queries: tuple[Query, ...] = ()
    run_facets: Facets = attrs.field(factory=dict)
    job_facets: Facets = attrs.field(factory=dict)
    from_outside: bool = False
    """The run was closed by a process that never saw its datasets, which are then those of its START."""
    only_if_open: bool = False
    """Whether the run was closed is not known, so this close counts only on a host that saw it open."""
    audience: Literal["all", "own", "borrowed"] = "all"
    """The transport taken from the user's OpenLineage settings is "borrowed"; every other destination is "own"."""

    @property
    def closes(self) -> bool:
        return self.state in CLOSING
