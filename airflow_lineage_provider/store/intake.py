"""Checks an event, and works out which job and run it belongs to."""

import functools
import re
from typing import Annotated, Any

import attrs
import msgspec

from airflow_lineage_provider.events import PRODUCER, Event
from airflow_lineage_provider.model import State, is_hook_query, parse_time
from airflow_lineage_provider.store import packing
from airflow_lineage_provider.store.packing import Json, digest
from airflow_lineage_provider.store.tables import Kind, to_micros

Name = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")]  # PostgreSQL cannot hold NUL
Key = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$", max_length=500)]  # nor index long text
Index = Annotated[int, msgspec.Meta(ge=-1, lt=2**31)]


# Put before a source, so that its job events and dataset events do not replace what its runs reported.
JOB_EVENTS, DATASET_EVENTS = "job events of ", "dataset events of "


class _Part(msgspec.Struct, rename="camel"):
    """The parts of an event that the store relies on. msgspec says where an event differs from them."""


class _Named(_Part):
    namespace: Name
    name: Name


class _RunId(_Part):
    run_id: Key


class _Root(_Part):
    run: _RunId
    job: _Named


class _Parent(_Root):
    root: _Root | None = None


class _AirflowRun(_Part):
    dag_id: Key | None = None
    run_id: Key | None = None
    task_id: Key | None = None
    map_index: Index | None = None
    try_number: int | None = None
    log_url: str | None = None
    state: str | None = None


class _Error(_Part):
    message: str | None = None


class _RunFacets(_Part):
    parent: _Parent | None = None
    airflow_run: _AirflowRun | None = None
    error_message: _Error | None = None


class _Run(_RunId):
    facets: _RunFacets | None = None


class _Owner(_Part):
    name: str


class _Ownership(_Part):
    owners: list[_Owner] | None = None


class _JobType(_Part):
    job_type: str | None = None


class _Sql(_Part):
    query: str | None = None


class _Documentation(_Part):
    description: str | None = None


class JobFacets(_Part):
    job_type: _JobType | None = None
    ownership: _Ownership | None = None
    sql: _Sql | None = None
    documentation: _Documentation | None = None


class _Job(_Named):
    facets: JobFacets | None = None


class Head(_Part):
    """An event without its datasets."""

    event_time: str
    producer: Name
    event_type: State | None = None
    run: _Run | None = None
    job: _Job | None = None

    @property
    def run_facets(self) -> _RunFacets:
        return (self.run and self.run.facets) or _RunFacets()

    @property
    def airflow_run(self) -> _AirflowRun:
        return self.run_facets.airflow_run or _AirflowRun()


class _Event(Head):
    dataset: _Named | None = None
    inputs: list[_Named] | None = None
    outputs: list[_Named] | None = None


@attrs.frozen(kw_only=True)
class Entry:
    """An event on its way in: what each table needs of it, under the digest of its row."""

    position: int
    """Among the events that came together, to say which is refused."""
    digest: bytes
    rest: Json
    job_key: bytes
    job: Json
    run_key: bytes
    run: Json
    shape_key: bytes
    shape: Json
    facets_key: bytes
    facets: Json


@functools.lru_cache(256)
def source_of(producer: str) -> str:
    """A producer without its version, so that an upgrade goes on replacing the same edges."""
    return re.sub(r"(?<=[@/:=-])(?:v?\d+(?:\.\d+)+[\w.+-]*|[0-9a-f]{40})", "", producer)


OURS = source_of(PRODUCER)


def prepare(event: Event, position: int) -> Entry:
    head = msgspec.convert(event, _Event)
    micros = _micros(head.event_time)
    shape, facets, rest = packing.split(event)
    job, kind = _job(head)
    job_key = digest(job)
    shape_key, facets_key = digest(job_key, shape), digest(facets)
    key = digest(shape_key, facets_key, rest)
    run = {"kind": kind, "time": micros, **_run(head, micros, key)}
    return Entry(
        position=position,
        digest=key,
        rest=rest,
        job_key=job_key,
        job=job,
        run_key=digest(job_key, run["uuid"]),
        run=run,
        shape_key=shape_key,
        shape=shape,
        facets_key=facets_key,
        facets=facets,
    )


def _micros(text: str) -> int:
    try:
        return to_micros(parse_time(text))
    except ValueError, OverflowError:
        raise ValueError("Expected an ISO 8601 time - at `$.eventTime`") from None


def _job(head: _Event) -> tuple[Json, Kind]:
    source = source_of(head.producer)
    named: _Named
    if head.dataset and not (head.job or head.run):
        named, source, kind = head.dataset, DATASET_EVENTS + source, Kind.DECLARATION
    elif head.dataset or not head.job:
        raise ValueError("an event needs either a `job` or a `dataset`")
    elif not head.run:
        named, source, kind = head.job, JOB_EVENTS + source, Kind.DECLARATION
    elif source == OURS and (parent := head.run_facets.parent) and job_type(head.job.facets) == "QUERY":
        named, kind = parent.job, Kind.HOOK_QUERY if is_hook_query(head.job.name, parent.job.name) else Kind.QUERY
    else:
        named, kind = head.job, Kind.RUN
    return {"namespace": named.namespace, "name": named.name, "source": source}, kind


def job_type(facets: JobFacets | None) -> str | None:
    return facets.job_type.job_type if facets and facets.job_type else None


def _run(head: Head, micros: int, key: bytes) -> dict[str, Any]:
    parent, task = head.run_facets.parent, head.airflow_run
    state = (head.event_type or "OTHER") if head.run else "COMPLETE"
    return {
        "uuid": head.run.run_id if head.run else key.hex(),
        "state": state,
        "started": micros if state == "START" else None,
        "parent": parent and parent.run.run_id,
        "root": parent and parent.root and parent.root.run.run_id,
        "dag_id": task.dag_id,
        "dag_run_id": task.run_id,
        "task_id": task.task_id,
        "map_index": task.map_index,
        "adopted": task.dag_id is None,
    }
