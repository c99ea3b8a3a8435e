"""The store's tables. Rows that are found by content have a ``digest``, so that no index holds a long name."""

import enum
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

REVISION = "0001"
VERSION_TABLE = "lineage_version"

metadata = sa.MetaData()

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def to_micros(time: datetime) -> int:
    """Times are whole microseconds since 1970, which compare alike in every database."""
    return (time - _EPOCH) // _MICROSECOND


def from_micros(micros: int | None) -> datetime | None:
    return None if micros is None else _EPOCH + micros * _MICROSECOND


class Kind(enum.IntEnum):
    """What a row of ``runs`` is."""

    RUN = 0
    DECLARATION = 1  # a job or dataset event, which counts as a successful run with no other events
    QUERY = 2  # a task's query, which adds to the task's lineage
    HOOK_QUERY = 3  # a task's query that the task's own COMPLETE event repeats


class Role(enum.IntEnum):
    """What a shape says of a dataset."""

    READ = 0
    WRITTEN = 1
    DESCRIBED = 2  # it gives the columns, or makes those known so far doubtful
    LINKED = 3


def _table(name: str, *parts: Any) -> sa.Table:
    return sa.Table(
        f"lineage_{name}",
        metadata,
        sa.Column("id", _Id, primary_key=True, autoincrement=False),
        sa.Column("digest", sa.LargeBinary, nullable=False),
        sa.Index(f"lineage_{name}_digest", "digest", unique=True),
        *parts,
    )


datasets = _table(
    "datasets",
    sa.Column("namespace", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("folded", sa.Text, nullable=False),  # the full name in lower case, to search
    sa.Column("leaf", sa.Text, nullable=False),  # its last part, to look up short names
    sa.Index("lineage_datasets_leaf", "leaf"),
)

# One row for each source that reports a job, so that no source replaces another's edges.
jobs = _table(
    "jobs",
    sa.Column("namespace", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("leaf", sa.Text, nullable=False),
    sa.Index("lineage_jobs_leaf", "leaf"),
)

# The part of an event that holds its lineage, kept once for all the runs of a job that repeat it.
shapes = _table(
    "shapes",
    sa.Column("job_id", _Id, nullable=False),
    sa.Column("has_gaps", sa.Boolean, nullable=False),
    sa.Column("column_names", sa.Text, nullable=False),  # in lower case, to search
    sa.Column("outline", sa.LargeBinary, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

job_facets = _table("job_facets", sa.Column("body", sa.LargeBinary, nullable=False))

# Which shapes name each dataset, and as what.
mentions = sa.Table(
    "lineage_mentions",
    metadata,
    sa.Column("dataset_id", _Id, primary_key=True),
    sa.Column("role", sa.SmallInteger, primary_key=True),
    sa.Column("job_id", _Id, primary_key=True),
    sa.Column("shape_id", _Id, primary_key=True),
    sqlite_with_rowid=False,
)

runs = _table(
    "runs",
    sa.Column("job_id", _Id, nullable=False),  # for a task's query, the task
    sa.Column("kind", sa.SmallInteger, nullable=False),
    sa.Column("uuid", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),  # of the event that gave the state
    sa.Column("started", sa.BigInteger),
    sa.Column("previous_close", sa.BigInteger),  # of an earlier run that had the same uuid
    sa.Column("batch", sa.BigInteger, nullable=False),  # shared by siblings, whose edges add up
    sa.Column("parent", sa.Text),
    sa.Column("root", sa.Text),
    sa.Column("dag_id", sa.Text),
    sa.Column("dag_run_id", sa.Text),
    sa.Column("task_id", sa.Text),
    sa.Column("map_index", sa.Integer),
    sa.Column("adopted", sa.Boolean, nullable=False),  # it names no DAG itself, and so takes its ancestors'
    sa.Index("lineage_runs_job", "job_id", "time"),
    sa.Index("lineage_runs_batch", "job_id", "batch"),
    sa.Index("lineage_runs_time", "time"),
    sa.Index("lineage_runs_uuid", "uuid"),
    sa.Index("lineage_runs_dag", "dag_id", "job_id"),
    # The migration limits these two to adopted runs. Saying so here would import PostgreSQL's dialect, in 50 ms.
    sa.Index("lineage_runs_parent", "parent"),
    sa.Index("lineage_runs_root", "root"),
)

events = _table(
    "events",
    sa.Column("run_id", _Id, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("shape_id", _Id, nullable=False),
    sa.Column("job_facets_id", _Id, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),  # what the shape and the job facets leave over
    sa.Index("lineage_events_run", "run_id"),
    sa.Index("lineage_events_shape", "shape_id", "time"),
)
