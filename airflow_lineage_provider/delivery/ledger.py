"""What this host has seen of each run, so that a run opens once and closes once."""

from __future__ import annotations

import time

import attrs

from airflow_lineage_provider.delivery.outbox import Record
from airflow_lineage_provider.delivery.queue import Queue
from airflow_lineage_provider.model import Observation, merge

_DAYS = 30
_CLOSED_RUNS = 100_000


def admit(queue: Queue, observation: Observation) -> list[Observation]:
    """What should go out for an analysed observation. Call within a transaction.

    The two audiences are accounted apart, as one may have heard of a run that the other has not.
    """
    audiences = ("own", "borrowed") if observation.audience == "all" else (observation.audience,)
    rows = queue.run("SELECT audience, opening FROM runs WHERE run = ?", observation.run.id)
    known = {audience: opening for audience, opening in rows if audience in audiences}
    if observation.audience == "all" and known.get("own", b"") != known.get("borrowed", b""):
        return [out for each in audiences for out in admit(queue, attrs.evolve(observation, audience=each))]  # type: ignore[arg-type]
    if None in known.values() or (observation.only_if_open and not known):
        return []
    opening = Record.decode(known[audiences[0]]).observation if known else None
    if opening:
        observation = attrs.evolve(observation, started=None)
    if opening and (observation.from_outside or not observation.closes):
        whole = _continued(opening, observation)
    else:
        whole = observation
    if observation.closes or opening or observation.state == "START":
        kept = None if observation.closes else Record(whole).encode()
        for audience in audiences:
            queue.run("REPLACE INTO runs VALUES (?, ?, ?, ?)", observation.run.id, audience, time.time(), kept)
    if opening and observation.state == "START":
        return []
    return [whole if observation.closes else observation]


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


def prune(queue: Queue) -> None:
    queue.run("DELETE FROM runs WHERE seen < ?", time.time() - _DAYS * 86400)
    queue.run(
        "DELETE FROM runs WHERE opening IS NULL AND seen < (SELECT seen FROM runs ORDER BY seen DESC LIMIT 1 OFFSET ?)",
        2 * _CLOSED_RUNS,
    )
