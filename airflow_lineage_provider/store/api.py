"""The store's front door. Each method is one transaction."""

import contextlib
import copy
from collections.abc import Collection, Container, Iterable, Iterator
from datetime import datetime
from typing import Any, cast

import sqlalchemy as sa

from airflow_lineage_provider.events import Event
from airflow_lineage_provider.model import Column, DatasetId, JobId, Schema
from airflow_lineage_provider.store import (
    column_trace,
    dataset_details,
    history,
    job_details,
    names,
    outputs,
    search,
    tables,
    traversal,
    upkeep,
    writing,
)
from airflow_lineage_provider.store.database import Database
from airflow_lineage_provider.store.reader import END_OF_TIME, PERMITTED, Reader
from airflow_lineage_provider.store.results import (
    Added,
    DatasetDetail,
    DatasetSummary,
    Direction,
    Graph,
    Job,
    JobDetail,
    OutputLineage,
    Pruned,
    RunSummary,
    UnknownName,
)
from airflow_lineage_provider.store.tables import Kind, Role


class Store:
    """Opens the store at a SQLAlchemy URL, creating and migrating it as needed. Threads may share one.

    Any method may raise ``StoreError``. Those that take a name raise ``UnknownName`` for one that is not there.
    """

    def __init__(self, url: str) -> None:
        self._database = Database(url)
        self._at = END_OF_TIME
        self._dags: frozenset[str | None] | None = None
        self._reader: Reader | None = None

    def __str__(self) -> str:
        """Its URL, without secrets."""
        return str(self._database)

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def at(self, time: datetime | None) -> Store:
        """A view whose every query answers as of ``time``, which has a time zone. None is now."""
        view = self._view()
        view._at = END_OF_TIME if time is None else tables.to_micros(time)
        return view

    def only(self, dag_ids: Iterable[str | None] | None) -> Store:
        """A view of only these DAGs' jobs, the jobs that they launched, and the datasets that those name.

        Put None among the ids to include jobs that belong to no DAG, such as imported ones. None alone is no limit.
        """
        view = self._view()
        if dag_ids is not None:
            view._dags = frozenset(dag_ids) if self._dags is None else self._dags.intersection(dag_ids)
        return view

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[Store]:
        """A view, for one thread, whose queries share a transaction and what has been loaded in it."""
        with self._reading() as reader:
            yield self._view(reader)

    def _view(self, reader: Reader | None = None) -> Store:
        view = copy.copy(self)
        view._reader = reader
        return view

    @contextlib.contextmanager
    def _reading(self) -> Iterator[Reader]:
        if self._reader:
            yield self._reader
        else:
            with self._database.transaction() as connection:
                yield Reader(connection, self._at, self._dags)

    def add(self, events: Iterable[Event]) -> Added:
        """Store run, job and dataset events. After ``InvalidEvent``, none is stored."""
        with self._database.transaction(write=True) as connection:
            return writing.add(connection, events)

    check = staticmethod(writing.check)

    def schema(self, dataset: DatasetId) -> Schema | None:
        """The columns that a successful run last gave a dataset, unless it has since been altered or dropped."""
        with self._reading() as reader:
            return dataset_details.schema(reader, dataset)

    def search(self, text: str = "", limit: int | None = None) -> list[DatasetSummary]:
        """Datasets whose full name holds every word of ``text``, in any case. The closest come first."""
        with self._reading() as reader:
            return list(dataset_details.summaries(reader, search.datasets(reader, text, limit)))

    def search_columns(self, text: str, limit: int) -> list[Column]:
        """Columns whose name holds the text's last part, and which with their dataset's name hold every word."""
        with self._reading() as reader:
            return search.columns(reader, text, limit)

    def search_jobs(self, text: str, limit: int) -> dict[Job, DatasetId]:
        """Jobs whose name holds every word, each with a dataset that it writes or else reads."""
        with self._reading() as reader:
            return search.tasks(reader, text, limit)

    def placeholders_like(self, datasets: Iterable[DatasetId]) -> list[DatasetId]:
        """The placeholders whose names have the same last part as one of these."""
        with self._reading() as reader:
            return names.placeholders_like(reader, datasets)

    def dataset_ids(self) -> list[DatasetId]:
        with self._reading() as reader:
            return list(dataset_details.visible(reader))

    def resolve(self, name: str, *, suggest: bool = True) -> DatasetId:
        """The dataset that a full name, a URI or a unique ending such as ``mart.totals`` stands for.

        To ``suggest`` near misses in the error takes a look at every name.
        """
        with self._reading() as reader:
            return cast(DatasetId, names.find(reader, name, DatasetId, suggest=suggest))

    def resolve_column(self, dataset: DatasetId, name: str) -> Column:
        """A dataset's column, from its name in any case."""
        with self._reading() as reader:
            return dataset_details.find_column(reader, dataset, name)

    def resolve_job(self, name: str) -> JobId:
        """The job that ``namespace/name``, a name or a unique ending stands for."""
        with self._reading() as reader:
            return cast(JobId, names.find(reader, name, JobId))

    def resolve_any(self, name: str) -> DatasetId | JobId:
        """A dataset or a job. Where a name fits one of each equally well, it is the dataset."""
        with self._reading() as reader:
            return names.find(reader, name, DatasetId, JobId)

    def dataset(self, dataset: DatasetId) -> DatasetDetail:
        if not (found := list(self.datasets([dataset]))):
            raise UnknownName("dataset", str(dataset))
        return found[0]

    def datasets(self, datasets: Iterable[DatasetId] | None = None) -> Iterator[DatasetDetail]:
        """Stream the details of these datasets, or of all, leaving out unknown ones."""
        with self._reading() as reader:
            yield from dataset_details.details(reader, dataset_details.visible(reader, datasets))

    def trace(
        self,
        start: DatasetId | Column,
        direction: Direction,
        *,
        depth: int | None = None,
        limit: int | None = None,
        columns: bool = False,
    ) -> Graph:
        """What a dataset or a column comes from or feeds, across symlinks.

        It goes at most ``depth`` jobs away, and takes at most ``limit`` new neighbours from each dataset.
        A dataset's graph has column edges if ``columns`` is set; a column's has those on its path.
        """
        with self._reading() as reader:
            dataset = start.dataset if isinstance(start, Column) else start
            if not any(dataset_details.visible(reader, [dataset])):
                raise UnknownName("dataset", str(dataset))
            if isinstance(start, Column):
                return column_trace.trace(reader, start, direction, depth, limit)
            return traversal.trace(reader, start, direction, depth, limit, columns)

    def dag(self, dag_id: str, *, columns: bool = False) -> Graph:
        """The current lineage of a DAG's tasks and of the jobs that they launched. Every depth is 0."""
        with self._reading() as reader:
            return traversal.of_dag(reader, names.storable(dag_id), columns)

    def around(self, datasets: Collection[DatasetId] | None, *, columns: bool = True) -> Graph:
        """The whole current lineage of each job that reads or writes one of these datasets, or any."""
        with self._reading() as reader:
            return traversal.around(reader, datasets, columns)

    def dag_ids(self) -> list[str]:
        """The DAGs that have runs in the store."""
        dag_id = tables.runs.c.dag_id
        with self._reading() as reader:
            rows = reader.rows(sa.select(dag_id).distinct().where(dag_id.is_not(None), PERMITTED))
        return sorted(row.dag_id for row in rows)

    def job(self, job: JobId, runs: int = 10) -> JobDetail:
        if not (found := list(self.jobs([job], runs))):
            raise UnknownName("job", job.name)
        return found[0]

    def jobs(self, jobs: Iterable[JobId] | None = None, runs: int = 10) -> Iterator[JobDetail]:
        """Stream the details of these jobs, or of all, leaving out unknown ones."""
        with self._reading() as reader:
            yield from job_details.details(reader, job_details.all_jobs(reader) if jobs is None else jobs, runs)

    def declarations(
        self, namespace: str, named: Collection[str] | None = None, naming: Iterable[DatasetId] = ()
    ) -> dict[JobId, Event]:
        """The current job events in a namespace: all, or of the jobs ``named`` and those ever ``naming`` a dataset."""
        with self._reading() as reader:
            return history.declarations(reader, names.storable(namespace), named, naming)

    def jobs_with_gaps(self) -> list[Job]:
        """Jobs whose current lineage has gaps."""
        with self._reading() as reader:
            return job_details.with_gaps(reader)

    def runs(
        self,
        *,
        dataset: DatasetId | None = None,
        job: JobId | None = None,
        dag_id: str | None = None,
        dag_run_id: str | None = None,
        queries: bool = False,
        limit: int | None = 20,
    ) -> list[RunSummary]:
        """The newest runs that meet every condition given. Tasks' queries are listed if ``queries`` is set."""
        kinds = [Kind.RUN]
        if queries:
            kinds += [Kind.QUERY, Kind.HOOK_QUERY]
        elif dataset:  # a task's own run does not name what it reported with emit_query_lineage
            kinds.append(Kind.QUERY)
        with self._reading() as reader:
            where = _conditions(reader, job, dag_id, dag_run_id)
            if dataset:
                where.append(history.mentioning(reader, [dataset], [Role.READ, Role.WRITTEN]))
            found = reader.rows(
                history.RECENT.where(tables.runs.c.kind.in_(list(map(int, kinds))), *where).limit(limit)
            )
            return [summary for batch in reader.batches(found) for summary in history.summaries(reader, batch).values()]

    def events(
        self,
        *,
        writing: Collection[DatasetId] | None = None,
        job: JobId | None = None,
        dag_id: str | None = None,
        dag_run_id: str | None = None,
    ) -> Iterator[Event]:
        """Stream the events, as they were stored and oldest first, of the runs that meet every condition given.

        A DAG's and a task's include their queries'; a DAG's also those of the jobs that its tasks launched.
        """
        with self._reading() as reader:
            wrote = [] if writing is None else [history.mentioning(reader, writing, [Role.WRITTEN])]
            yield from history.stream(reader, *wrote, *_conditions(reader, job, dag_id, dag_run_id))

    def outputs(
        self, datasets: Iterable[DatasetId] | None = None, without: Container[JobId] = ()
    ) -> Iterator[OutputLineage]:
        """Stream the current lineage into each written dataset, of these or of all, ``without`` some jobs'."""
        with self._reading() as reader:
            chosen = dataset_details.visible(reader) if datasets is None else datasets
            yield from outputs.lineages(reader, chosen, without)

    def prune(
        self,
        before: datetime | None = None,
        *,
        job: JobId | None = None,
        dag_id: str | None = None,
        dry_run: bool = False,
    ) -> Pruned:
        """Delete the history up to ``before`` that current lineage does not rest on, or all of a job's or a DAG's.

        The graph as of ``before``, and of any later time, stays as it was.
        """
        if [before, job, dag_id].count(None) != 2:
            raise TypeError("prune takes one of before, job and dag_id")
        with self._database.transaction(write=True) as connection:
            reader = Reader(connection, tables.to_micros(before) if before else END_OF_TIME)
            chosen = sa.select(tables.runs.c.id).where(*_conditions(reader, job, dag_id, None))
            pruned = upkeep.delete(reader, upkeep.expired(reader) if before else [r.id for r in reader.rows(chosen)])
            if dry_run:
                connection.rollback()
        if pruned.runs and not dry_run:
            self._database.compact()
        return pruned

    def rebuild(self) -> None:
        """Derive every table afresh from the stored events."""
        with self._database.transaction(write=True) as connection:
            upkeep.rebuild(Reader(connection))


def _conditions(reader: Reader, job: JobId | None, dag_id: str | None, dag_run_id: str | None) -> list[Any]:
    runs = tables.runs
    where: list[Any] = [runs.c.job_id.in_(job_details.row_ids(reader, [job]).get(job, []))] if job else []
    for column, text in ((runs.c.dag_id, dag_id), (runs.c.dag_run_id, dag_run_id)):
        if text is not None:
            where.append(column == names.storable(text))
    return where
