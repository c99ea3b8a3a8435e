"""Finds datasets and jobs from what a user types."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import DatasetId, JobId
from airflow_lineage_provider.store.current import AT, Reader
from airflow_lineage_provider.store.intake import DATASET_EVENTS
from airflow_lineage_provider.store.results import PLACEHOLDER, UnknownName
from airflow_lineage_provider.store.tables import datasets, events, jobs, mentions, runs

Named = DatasetId | JobId

_KINDS = {DatasetId: "dataset", JobId: "job"}
_IS_PLACEHOLDER = datasets.c.namespace.startswith(PLACEHOLDER)


def leaf(name: str) -> str:
    """The last part of a name, which every short form of it shares."""
    return re.split(r"[./]", name.lower())[-1][-200:]


def storable(text: str) -> str:
    """Typed text without what no stored name holds, and a database driver would choke on."""
    return re.sub(r"[\x00\ud800-\udfff]", "\ufffd", text)


def words(text: str) -> list[str]:
    return storable(text).lower().split()


def newest_event(column: Any, *conditions: Any) -> Any:
    """A column of the newest event that has the shape of a row of ``mentions`` and, with its run, meets conditions.

    Subqueries leave one way to run it. Given a join, PostgreSQL takes minutes while its statistics are stale.
    """
    meets = sa.select(sa.and_(*conditions)).where(runs.c.id == events.c.run_id).correlate(events).scalar_subquery()
    query = sa.select(column).where(events.c.shape_id == mentions.c.shape_id, meets)
    return query.order_by(events.c.time.desc()).limit(1).correlate(mentions).scalar_subquery()


def seen_dataset(reader: Reader) -> Any:
    """The condition on ``datasets`` for those that a run which the reader may see has named."""

    def mentioned(condition: Any) -> Any:
        query = sa.select(mentions.c.shape_id).where(mentions.c.dataset_id == datasets.c.id, condition)
        return query.limit(1).correlate(datasets).scalar_subquery().is_not(None)

    time = newest_event(events.c.time, events.c.time <= AT, reader.permitted())
    last = sa.select(sa.func.max(runs.c.time)).where(runs.c.job_id == mentions.c.job_id, runs.c.time <= AT)
    current = mentioned(time == last.correlate(mentions).scalar_subquery())
    return sa.case((_IS_PLACEHOLDER, current), else_=sa.true() if reader.sees_all else mentioned(time.is_not(None)))


def namesakes(reader: Reader, since: int) -> tuple[list[DatasetId], list[DatasetId]]:
    def found(*where: Any) -> list[DatasetId]:
        return [DatasetId(*row) for row in reader.rows(sa.select(datasets.c.namespace, datasets.c.name).where(*where))]

    is_new = datasets.c.id > since, ~_IS_PLACEHOLDER
    if not (new := found(*is_new)):
        return [], []
    leaves = sa.select(datasets.c.leaf).where(*is_new).correlate(None)
    return new, found(datasets.c.leaf.in_(leaves), _IS_PLACEHOLDER, seen_dataset(reader))


def seen_job(reader: Reader) -> Any:
    began = sa.func.coalesce(runs.c.started, runs.c.time)
    return sa.select(1).where(runs.c.job_id == jobs.c.id, began <= AT, reader.permitted()).correlate(jobs).exists()


def _typed(text: str) -> list[str]:
    """What was typed, and the dataset's name if that is a URI or a relative path."""
    if "://" in text or text.startswith(("./", "../", "~/")):
        with contextlib.suppress(ValueError):
            return [text, str(naming.from_uri(text) if "://" in text else naming.file(text))]
    return [text]


def find(reader: Reader, text: str, *kinds: type[Named]) -> Named:
    """The one dataset or job that the text names: in full, else without its namespace, else by its last parts."""
    text, what = storable(text), " or ".join(_KINDS[kind] for kind in kinds)
    for spelling in _typed(text):
        ending = rf"(?:^|[./]){re.escape(spelling)}\Z"
        options = [list(_options(reader, kind, spelling)) for kind in kinds]
        fitting = (
            *([o for o in near if _full(o) == spelling] for near in options),
            *([o for o in near if o.name == spelling] for near in options),
            *([o for o in near if re.search(ending, _full(o), re.IGNORECASE)] for near in options),
        )
        if len(found := next(filter(None, fitting), [])) == 1:
            return found[0]
        if found:
            shown = [o if isinstance(o, DatasetId) else _full(o) for o in sorted(found, key=_full)]
            raise UnknownName(what, text, shown, ambiguous=True)
    everything = (option for kind in kinds for option in _options(reader, kind, None))
    raise UnknownName.among(what, text, {o if isinstance(o, DatasetId) else o.name for o in everything})


def _options(reader: Reader, kind: type[Named], ending: str | None) -> Iterator[Named]:
    if kind is DatasetId:
        table, where = datasets, [seen_dataset(reader)]
        if ending is not None:  # many files share a leaf such as "csv"
            where.append(datasets.c.folded.endswith(ending.lower(), autoescape=True))
    else:
        table, where = jobs, [seen_job(reader), ~jobs.c.source.startswith(DATASET_EVENTS)]
    if ending is not None:
        where.append(table.c.leaf == leaf(ending))
    return (kind(*row) for row in reader.rows(sa.select(table.c.namespace, table.c.name).distinct().where(*where)))


def _full(named: Named) -> str:
    return str(named) if isinstance(named, DatasetId) else f"{named.namespace}/{named.name}"


def search(reader: Reader, text: str, limit: int | None) -> list[DatasetId]:
    """Those whose last part is the text's come first, then those whose last part holds it."""
    text = " ".join(words(text))
    where = [datasets.c.folded.contains(word, autoescape=True) for word in text.split()]
    closeness = [datasets.c.leaf != leaf(text), ~datasets.c.leaf.contains(leaf(text), autoescape=True)] if text else []
    bytewise = {"sqlite": "BINARY", "postgresql": "C"}[reader.connection.dialect.name]
    names = (datasets.c.namespace, datasets.c.name)
    query = sa.select(*names).where(*where, seen_dataset(reader))
    query = query.order_by(*closeness, *(name.collate(bytewise) for name in names)).limit(limit)
    return [DatasetId(*row) for row in reader.rows(query)]
