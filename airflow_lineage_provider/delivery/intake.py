"""Records leave the inbox as analysed events in the queue."""

import logging
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Container

import attrs
import msgspec

from airflow_lineage_provider.delivery import ledger, schemas
from airflow_lineage_provider.delivery.analyst import Analyst
from airflow_lineage_provider.delivery.outbox import COPY, Outbox, Record, tag_of
from airflow_lineage_provider.delivery.queue import Queue
from airflow_lineage_provider.events import write_events
from airflow_lineage_provider.model import Gap, Lineage, Observation, merge

log = logging.getLogger(__name__)

_SLICE = 0.1
"""Seconds of work before the relay looks up, to wake its couriers and read its briefings."""


def take_in(
    outbox: Outbox,
    names: deque[str],
    queue: Queue,
    analyst: Analyst,
    wake: Callable[[], None],
    parked_runs: Container[str] = (),
) -> None:
    """Take in some of ``names``, from the left. A record is deleted only once its events are on the disk."""
    destinations, deadline = queue.destinations(), time.monotonic() + _SLICE
    taken = []
    try:
        while names and time.monotonic() < deadline:
            path = outbox.inbox / names[0]
            try:
                data = path.read_bytes()
                record = Record.decode(data)
                record = attrs.evolve(record, observation=analyst.analyse(record.observation, if_slow=wake))
                needless = record.observation.only_if_open and record.observation.run.id in parked_runs
                with queue.transaction():
                    if tag_of(path.name) == COPY:
                        _take_note(queue, record.observation)
                    elif path.exists() and not needless:
                        _enqueue(queue, destinations, record, path.name, data)
                taken.append(path)
            except FileNotFoundError:  # its writer parked it
                pass
            except sqlite3.DatabaseError:
                raise
            except Exception as error:  # or this one record would stop all that follow
                kept = outbox.set_aside(path)
                log.error("A record that cannot be used is kept as %s: %s", kept, type(error).__name__)
            names.popleft()
    finally:
        wake()  # the couriers need not wait for the disk
        queue.sync()
        for path in taken:
            path.unlink(missing_ok=True)


def _take_note(queue: Queue, observation: Observation) -> None:
    """Of what another host delivers. A run that it closes must not be taken for one that is still open."""
    schemas.learn(queue, observation)
    if observation.closes and not observation.only_if_open:
        ledger.forget(queue, observation.run.id)


def _enqueue(queue: Queue, destinations: dict[str, str], record: Record, name: str, data: bytes) -> None:
    for observation in ledger.admit(queue, record.observation, record.run_began):
        schemas.learn(queue, observation)
        addressed = [
            destination
            for destination, audience in destinations.items()
            if observation.audience in ("all", audience) and destination not in record.delivered
        ]
        for event in _events(observation) if addressed else ():
            queue.add(
                event,
                addressed,
                run=observation.run.id,
                audience=observation.audience,
                record=name,
                as_written=data if record.awaited else b"",
            )


def _events(observation: Observation) -> list[bytes]:
    try:
        return [msgspec.json.encode(event) for event in write_events(observation)]
    except Exception as error:  # facets come from users' code, and the run matters more than they do
        gap = Gap(f"Facets were left out, as they could not be written: {type(error).__name__}")
        lineage = merge(attrs.evolve(observation.lineage, facets=()), Lineage(gaps=(gap,)))
        plain = attrs.evolve(observation, lineage=lineage, run_facets={}, job_facets={})
        return [msgspec.json.encode(event) for event in write_events(plain)]
