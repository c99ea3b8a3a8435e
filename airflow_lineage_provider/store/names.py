"""Finds datasets and jobs from what a user types."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import DatasetId, JobId
from airflow_lineage_provider.store.current import AT, Reader
from airflow_lineage_provider.store.intake import DATASET_EVENTS
from airflow_lineage_provider.store.results import UnknownName
from airflow_lineage_provider.store.tables import datasets, events, jobs, mentions, runs

_CANDIDATES = 20


def leaf(name: str) -> str:
    """The last part of a name, which every short form of it shares."""
    return re.split(r"[./]", name.lower())[-1][-200:]


def storable(text: str) -> str:
    """Typed text without what no stored name holds, and a database driver would choke on."""
    return re.sub(r"[\x00\ud800-\udfff]", "\ufffd", text)


def seen_dataset(reader: Reader) -> Any:
    """The condition on ``datasets`` for those that a run which the reader may see has named."""
    if reader.sees_all:
        return sa.true()
    named = mentions.join(events, events.c.shape_id == mentions.c.shape_id).join(runs, runs.c.id == events.c.run_id)
    where = mentions.c.dataset_id == datasets.c.id, events.c.time <= AT, reader.permitted()
    return sa.select(1).select_from(named).where(*where).correlate(datasets).exists()


def seen_job(reader: Reader) -> Any:
    began = sa.func.coalesce(runs.c.started, runs.c.time)
    return sa.select(1).where(runs.c.job_id == jobs.c.id, began <= AT, reader.permitted()).correlate(jobs).exists()


def containing(column: Any, text: str) -> list[Any]:
    return [column.contains(word, autoescape=True) for word in storable(text).lower().split()]


def find_dataset(reader: Reader, text: str) -> DatasetId:
    text = storable(text)
    spellings = [text]
    if "://" in text or text.startswith(("./", "../", "~/")):
        with contextlib.suppress(ValueError):
            spellings.append(str(naming.from_uri(text) if "://" in text else naming.file(text)))
    query = sa.select(datasets.c.namespace, datasets.c.name).where(seen_dataset(reader))

    def select(*where: Any) -> list[DatasetId]:
        return [DatasetId(*row) for row in reader.rows(query.where(*where))]

    for spelling in spellings:
        ending = datasets.c.folded.endswith(spelling.lower(), autoescape=True)
        if found := _best("dataset", spelling, select(datasets.c.leaf == leaf(spelling), ending), str):
            return found
    raise UnknownName.among("dataset", text, select())


def find_job(reader: Reader, text: str) -> JobId:
    text = storable(text)
    query = sa.select(jobs.c.namespace, jobs.c.name).distinct().where(seen_job(reader), is_job())
    near = [JobId(*row) for row in reader.rows(query.where(jobs.c.leaf == leaf(text)))]
    if found := _best("job", text, near, _full_name):
        return found
    raise UnknownName.among("job", text, {row.name for row in reader.rows(query)})


def is_job() -> Any:
    return ~jobs.c.source.startswith(DATASET_EVENTS)


def _full_name(job: JobId) -> str:
    return f"{job.namespace}/{job.name}"


Named = TypeVar("Named", DatasetId, JobId)


def _best(kind: str, text: str, options: Sequence[Named], full: Callable[[Named], str]) -> Named | None:
    """The one option that the text names: in full, else without its namespace, else by its last parts."""
    ending = rf"(?:^|[./]){re.escape(text)}\Z"
    tests: list[Callable[[Named], object]] = [
        lambda option: full(option) == text,
        lambda option: option.name == text,
        lambda option: re.search(ending, full(option), re.IGNORECASE),
    ]
    for test in tests:
        if len(found := sorted(filter(test, options))) == 1:
            return found[0]
        if found:
            shown = [o if isinstance(o, DatasetId) else full(o) for o in found[:_CANDIDATES]]
            raise UnknownName(kind, text, shown, ambiguous=True)
    return None
