"""Run ids, parents and times. Ids are the official provider's, except where those would collide."""

import hashlib
import uuid
from datetime import UTC, datetime
from typing import Any

from airflow_lineage_provider.integration.configuration import settings
from airflow_lineage_provider.model import JobId, Run, in_utc


def now() -> datetime:
    return datetime.now(UTC)


def plain_time(time: datetime) -> datetime:
    """In UTC, and not of pendulum's class, which a record cannot hold."""
    return datetime.fromtimestamp(in_utc(time).timestamp(), UTC)


def new_run(name: str) -> Run:
    return Run(JobId(settings().namespace, name), str(uuid.uuid7()))


def dag_run_of(dag_run: Any, clear_number: int | None = None) -> Run:
    return _repeatable(dag_run, dag_run.dag_id, (dag_run.clear_number or 0) if clear_number is None else clear_number)


def task_run_of(dag_run: Any, ti: Any, *, looped: bool, try_number: int | None = None) -> Run:
    name = f"{ti.dag_id}.{ti.task_id}"
    if looped:  # iterations share the try number and the map index
        return _repeatable(dag_run, name, ti.id)
    return _repeatable(dag_run, name, try_number or ti.try_number, -1 if ti.map_index is None else ti.map_index)


def ancestors(dag_run: Any) -> tuple[Run | None, Run | None]:
    """The parent and the root that whoever triggered the DAG run named in its conf."""
    given = dag_run.conf.get("openlineage") if isinstance(dag_run.conf, dict) else None

    def named(prefix: str) -> Run | None:
        try:
            namespace, name = (given[prefix + key].strip() for key in ("JobNamespace", "JobName"))  # type: ignore[index]
            run_id = str(uuid.UUID(given[prefix + "RunId"]))  # type: ignore[index]
        except AttributeError, KeyError, TypeError, ValueError:
            return None
        return Run(JobId(namespace, name), run_id) if namespace and name else None

    parent = named("parent")
    return parent, named("rootParent") or parent


def _repeatable(dag_run: Any, name: str, *parts: object) -> Run:
    """The same id in every process that sees the run, with no need to share it."""
    instant = (dag_run.logical_date or dag_run.run_after).astimezone(UTC)
    # A logical date is unique in its DAG, and so in practice is a clock reading. A chosen run_after is not.
    if not dag_run.logical_date and (not instant.microsecond or getattr(dag_run, "partition_key", None)):
        parts = (*parts, dag_run.run_id)
    job = JobId(settings().namespace, name)
    seed = instant.isoformat() + ".".join(map(str, (job.namespace, name, *parts)))
    return Run(job, _uuid7(instant, hashlib.sha1(seed.encode(), usedforsecurity=False).digest()))


def _uuid7(instant: datetime, noise: bytes) -> str:
    """What openlineage-python's generator gives, without the 200 ms that importing it costs a task."""
    bits = f"{int(instant.timestamp() * 1000) % 2**48:012x}7{noise.hex()[:19]}"
    variant = "89ab"[int(bits[16], 16) % 4]
    return f"{bits[:8]}-{bits[8:12]}-{bits[12:16]}-{variant}{bits[17:20]}-{bits[20:]}"
