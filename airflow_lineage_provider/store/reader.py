"""One transaction's view of the store: as of one time, and limited to the DAGs that one user may read."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

import attrs
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from airflow_lineage_provider.store.database import fetch
from airflow_lineage_provider.store.results import PLACEHOLDER
from airflow_lineage_provider.store.tables import datasets, events, jobs, mentions, runs

END_OF_TIME = 2**62

# A reader fills in these parameters, so queries can be built once. Building one costs more than running it.
AT: Any = sa.bindparam("at", type_=sa.BigInteger)
_IS_NOW = END_OF_TIME == AT
_ALL_DAGS: Any = sa.bindparam("all_dags", type_=sa.Boolean)

PERMITTED = sa.or_(
    _ALL_DAGS,
    runs.c.dag_id.in_(sa.bindparam("dags", expanding=True)),
    sa.and_(sa.bindparam("no_dag", type_=sa.Boolean), runs.c.dag_id.is_(None)),
)
"""The condition on ``runs`` for those that the user may see."""


def succeeded(run: Any = runs) -> Any:
    return sa.and_(run.c.state == "COMPLETE", run.c.time <= AT)


def newest_event(column: Any, *conditions: Any) -> Any:
    """For a row of ``mentions``, a column of the newest event that has its shape and meets the conditions.

    Subqueries leave one way to run it. Given a join, PostgreSQL takes minutes while its statistics are stale.
    """
    meets = sa.select(sa.and_(*conditions)).where(runs.c.id == events.c.run_id).correlate(events).scalar_subquery()
    query = sa.select(column).where(events.c.shape_id == mentions.c.shape_id, meets)
    return query.order_by(events.c.time.desc()).limit(1).correlate(mentions).scalar_subquery()


def _is_mentioned(condition: Any) -> Any:
    query = sa.select(mentions.c.shape_id).where(mentions.c.dataset_id == datasets.c.id, condition)
    return query.limit(1).correlate(datasets).scalar_subquery().is_not(None)


_MENTION_TIME = newest_event(events.c.time, events.c.time <= AT, PERMITTED)
_JOBS_LAST_RUN = sa.select(sa.func.max(runs.c.time)).where(runs.c.job_id == mentions.c.job_id, runs.c.time <= AT)

IS_PLACEHOLDER = datasets.c.namespace.startswith(PLACEHOLDER)

VISIBLE_DATASET = sa.case(
    (IS_PLACEHOLDER, _is_mentioned(_JOBS_LAST_RUN.correlate(mentions).scalar_subquery() == _MENTION_TIME)),
    (sa.and_(_ALL_DAGS, _IS_NOW), sa.true()),
    else_=_is_mentioned(_MENTION_TIME.is_not(None)),
)
"""The condition on ``datasets``: a visible run has named it or, for a placeholder, a job's last run names it."""

VISIBLE_JOB = (
    sa.select(1)
    .where(runs.c.job_id == jobs.c.id, sa.func.coalesce(runs.c.started, runs.c.time) <= AT, PERMITTED)
    .correlate(jobs)
    .exists()
)
"""The condition on ``jobs``: it has a visible run."""

_Cache = dict[object, dict[Any, Any]]


@attrs.define
class Reader:
    connection: Connection
    at: int = END_OF_TIME
    dags: Collection[str | None] | None = None
    """None among them stands for jobs that belong to no DAG. None alone is no limit."""
    _cache: _Cache = attrs.field(factory=dict, init=False)
    _previous_cache: _Cache = attrs.field(factory=dict, init=False)

    @property
    def _parameters(self) -> dict[str, Any]:
        dags = self.dags or ()
        named = [dag for dag in dags if dag is not None]
        return {"at": self.at, "all_dags": self.dags is None, "dags": named, "no_dag": None in dags}

    def rows(self, query: Any, **values: Any) -> Sequence[Any]:
        return self.connection.execute(query, self._parameters | values).all()

    def fetch(self, query: Any, keys: Iterable[Any], **values: Any) -> Iterator[Any]:
        """The rows of a query that says ``in_(KEYS)``."""
        return fetch(self.connection, query, keys, **self._parameters, **values)

    def stream(self, query: Any) -> Iterator[Any]:
        """Rows that need not fit in memory together."""
        result = self.connection.execute(query.execution_options(stream_results=True), self._parameters)
        with contextlib.closing(result):
            yield from result

    def cached[K, V](self, load: Callable[..., dict[K, V]], keys: Iterable[K], *options: object) -> dict[K, V]:
        """What ``load(reader, keys, *options)`` gives. It is asked only for keys that it has not been asked for."""
        keys, kind = set(keys), (load, options)
        known, previous = self._cache.setdefault(kind, {}), self._previous_cache.get(kind, {})
        known.update((key, previous[key]) for key in keys if key in previous)
        if missing := [key for key in keys if key not in known]:
            known.update(dict.fromkeys(missing) | load(self, missing, *options))
        return {key: known[key] for key in keys if known[key] is not None}

    def batches[V](self, items: Iterable[V]) -> Iterator[tuple[V, ...]]:
        """Cut long work into batches. What one batch did not use leaves the cache, so memory stays flat."""
        for batch in batched(items, 200):
            yield batch
            self._previous_cache, self._cache = self._cache, {}


def grouped[K, V](pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)
