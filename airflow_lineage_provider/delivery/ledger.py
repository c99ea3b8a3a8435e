"""What this host has seen of each run, so that a run opens once and closes once."""

import time
from datetime import datetime
from typing import Literal

import attrs

from airflow_lineage_provider.delivery.outbox import Record
from airflow_lineage_provider.delivery.queue import Queue
from airflow_lineage_provider.model import Observation, merge

_DAYS = 30
_CLOSED_RUNS = 100_000
_AUDIENCES: tuple[Literal["own", "borrowed"], ...] = ("own", "borrowed")


def admit(queue: Queue, observation: Observation, began: datetime | None = None) -> list[Observation]:
    """What should go out for an analysed observation. Call within a transaction.

    The two audiences are accounted apart, as one may have heard of a run that the other has not.
    """
    audiences = [each for each in _AUDIENCES if observation.audience in ("all", each)]
    known = _openings(queue, observation, began)
    if len({known.get(each, b"") for each in audiences}) > 1:
        return [out for each in audiences for out in admit(queue, attrs.evolve(observation, audience=each), began)]
    kept = known.get(audiences[0], b"")
    if kept is None or (observation.only_if_open and not kept):
        return []
    opening = Record.decode(kept).observation if kept else None
    if opening:
        observation = attrs.evolve(observation, started=None)
    if opening and (observation.from_outside or not observation.closes):
        whole = _continued(opening, observation)
    else:
        whole = observation
    if observation.closes or opening or observation.state == "START":
        row = (None, observation.time.timestamp()) if observation.closes else (Record(whole).encode(), None)
        for audience in audiences:
            queue.run("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", observation.run.id, audience, time.time(), *row)
    if opening and observation.state == "START":
        return []
    return [whole if observation.closes else observation]


def _openings(queue: Queue, observation: Observation, began: datetime | None) -> dict[str, bytes | None]:
    """For each audience that knows the run: all that was seen of it so far, or None if it is closed.

    A run that starts after the close is another. Ids come round again when a DAG run is deleted and made anew.
    """
    began = observation.time if observation.state == "START" else observation.started or began
    query = "SELECT audience, opening FROM runs WHERE run = ? AND (closed IS NULL OR closed >= ?)"
    return dict(queue.run(query, observation.run.id, began.timestamp() if began else 0))


def _continued(earlier: Observation, later: Observation) -> Observation:
    """The later observation with all that the earlier one knew. The task's own account of its job stands."""
    return attrs.evolve(
        later,
        parent=earlier.parent or later.parent,
        root=earlier.root or later.root,
        lineage=merge(earlier.lineage, later.lineage),
        run_facets={**earlier.run_facets, **later.run_facets},
        job_facets={**later.job_facets, **earlier.job_facets},
    )


def forget(queue: Queue, run: str) -> None:
    queue.run("DELETE FROM runs WHERE run = ?", run)


def prune(queue: Queue) -> None:
    queue.run("DELETE FROM runs WHERE seen < ?", time.time() - _DAYS * 86400)
    queue.run(
        "DELETE FROM runs WHERE opening IS NULL AND seen < (SELECT seen FROM runs ORDER BY seen DESC LIMIT 1 OFFSET ?)",
        2 * _CLOSED_RUNS,
    )
