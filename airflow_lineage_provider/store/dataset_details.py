"""What is known of datasets: their columns, writers, readers and gaps."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import attrs
import sqlalchemy as sa

from airflow_lineage_provider.model import WHOLE, Column, DatasetId, Field, Lineage, Schema
from airflow_lineage_provider.store import names, reports
from airflow_lineage_provider.store.database import KEYS
from airflow_lineage_provider.store.packing import dataset_digest
from airflow_lineage_provider.store.reader import PERMITTED, VISIBLE_DATASET, Reader, grouped, newest_event, succeeded
from airflow_lineage_provider.store.reports import Report, jobs_of
from airflow_lineage_provider.store.results import DatasetDetail, DatasetSummary, JobGap, UnknownName, Usage
from airflow_lineage_provider.store.tables import Kind, Role, datasets, events, from_micros, mentions, runs, shapes
from airflow_lineage_provider.store.walk import Walk


def _last_mentions(role: Role) -> Any:
    counts = [succeeded(), PERMITTED, sa.or_(events.c.state == "COMPLETE", runs.c.adopted)]
    if role == Role.WRITTEN:
        counts.append(runs.c.kind != int(Kind.DECLARATION))
    shape = sa.select(shapes.c.digest).where(shapes.c.id == mentions.c.shape_id).scalar_subquery()
    newest = (newest_event(column, *counts).label(column.name) for column in (events.c.time, events.c.run_id))
    return (
        sa.select(datasets.c.digest, mentions.c.shape_id, shape.label("shape"), *newest)
        .join_from(datasets, mentions, mentions.c.dataset_id == datasets.c.id)
        .where(datasets.c.digest.in_(KEYS), mentions.c.role == int(role))
    )


_LAST_MENTIONS = {role: _last_mentions(role) for role in (Role.WRITTEN, Role.DESCRIBED)}
_VISIBLE = sa.select(datasets.c.namespace, datasets.c.name).where(VISIBLE_DATASET)
_VISIBLE_AMONG = _VISIBLE.where(datasets.c.digest.in_(KEYS))


def last_mentions(reader: Reader, found: Iterable[DatasetId], role: Role) -> dict[DatasetId, Any]:
    """For each dataset, the ``time``, ``shape_id`` and ``run_id`` of the last success that gave it this role."""
    keys = {dataset_digest(dataset): dataset for dataset in found}
    rows = [row for row in reader.fetch(_LAST_MENTIONS[role], keys) if row.time is not None]
    return {keys[row.digest]: row for row in sorted(rows, key=lambda row: (row.time, row.shape))}


def visible(reader: Reader, among: Iterable[DatasetId] | None = None) -> Iterator[DatasetId]:
    """The datasets that the reader may see, in the order given or else in that of their arrival."""
    if among is None:
        return (DatasetId(*row) for row in reader.stream(_VISIBLE.order_by(datasets.c.id)))
    among = list(among)
    keys = (dataset_digest(DatasetId(names.storable(d.namespace), names.storable(d.name))) for d in among)
    return filter({DatasetId(*row) for row in reader.fetch(_VISIBLE_AMONG, keys)}.__contains__, among)


def summaries(reader: Reader, found: Iterable[DatasetId]) -> Iterator[DatasetSummary]:
    for batch in reader.batches(found):
        written = last_mentions(reader, batch, Role.WRITTEN)
        yield from (DatasetSummary(d, from_micros(written[d].time) if d in written else None) for d in batch)


@attrs.frozen
class _Description:
    """What the last run that gave a dataset's columns, or cast doubt on them, said of it."""

    time: int = 0
    schema: Schema | None = None
    """It is ``learned`` if even its producer may not have had all the columns."""
    dropped: bool = False

    @property
    def is_complete(self) -> bool:
        return bool(self.schema and not self.schema.learned)


def _descriptions(reader: Reader, found: Iterable[DatasetId]) -> dict[DatasetId, _Description]:
    last = last_mentions(reader, found, Role.DESCRIBED)
    lineages = reports.lineages(reader, (row.shape_id for row in last.values()))

    def describe(dataset: DatasetId, time: int, lineage: Lineage) -> _Description:
        dropped = _is_gone(dataset, lineage)
        return _Description(time, None if dropped else lineage.schema(dataset), dropped)

    return {dataset: describe(dataset, row.time, lineages[row.shape_id]) for dataset, row in last.items()}


def _is_gone(dataset: DatasetId, lineage: Lineage) -> bool:
    """Whether it was dropped, or renamed to something else."""
    if change := lineage.changes.get(dataset):
        return change.kind == "DROP"
    return dataset not in lineage.outputs and any(change.previous == dataset for change in lineage.changes.values())


def schema(reader: Reader, dataset: DatasetId) -> Schema | None:
    described = _descriptions(reader, [dataset]).get(dataset, _Description())
    return attrs.evolve(described.schema, learned=True) if described.schema and described.is_complete else None


def details(reader: Reader, found: Iterable[DatasetId]) -> Iterator[DatasetDetail]:
    for batch in reader.batches(found):
        wanted = set(batch)
        near = {r for role in (Role.READ, Role.WRITTEN) for r in reports.mentioning(reader, batch, role, columns=True)}
        writers = grouped((d, report) for report in near for d in wanted & report.lineage.outputs)
        readers = grouped((d, report) for report in near for d in report.columns_used.keys() & wanted)
        descriptions, writes = _descriptions(reader, batch), last_mentions(reader, batch, Role.WRITTEN)
        aliases = Walk(reader).aliases(batch)
        for dataset in batch:
            described = descriptions.get(dataset, _Description())
            written = writes[dataset].time if dataset in writes else None
            writing, reading = writers.get(dataset, []), readers.get(dataset, [])
            listed = described.schema.fields if described.schema else ()
            unlisted = _unlisted_columns(dataset, listed, writing + reading)
            yield DatasetDetail(
                id=dataset,
                columns=(*listed, *unlisted),
                all_columns=described.is_complete and not unlisted,
                writers=tuple(jobs_of(writing).values()),
                readers=tuple(jobs_of(reading).values()),
                usage=_usage(dataset, reading),
                last_written=from_micros(written),
                dropped=described.dropped and (written is None or written <= described.time),
                aliases=tuple(sorted(aliases[dataset] - {dataset})),
                gaps=_gaps(dataset, writing, reading),
            )


def _unlisted_columns(dataset: DatasetId, listed: Iterable[Field], near: Iterable[Report]) -> list[Field]:
    named = {name for report in near for name in report.columns.get(dataset, ())}
    return [Field(name) for name in sorted(named - {field.name for field in listed})]


def _usage(dataset: DatasetId, reading: Collection[Report]) -> tuple[Usage, ...]:
    by_job = grouped((report.job.id, report.columns_used[dataset]) for report in reading)
    used = {job: set[str]().union(*by_job[job]) for job in jobs_of(reading)}
    return tuple(Usage(job, tuple(sorted(names - {WHOLE})), WHOLE not in names) for job, names in used.items())


def _gaps(dataset: DatasetId, writing: Sequence[Report], reading: Sequence[Report]) -> tuple[JobGap, ...]:
    gaps = [JobGap(job.id, g) for job in jobs_of(writing).values() for g in job.gaps if g.dataset in (None, dataset)]
    gaps += [JobGap(job.id, g) for job in jobs_of(reading).values() for g in job.gaps if g.dataset == dataset]
    return tuple(dict.fromkeys(gaps))


def find_column(reader: Reader, dataset: DatasetId, name: str) -> Column:
    """A column that the dataset is known to have, under any of its names."""
    same = sorted(Walk(reader).aliases([dataset])[dataset])
    known = list(dict.fromkeys(field.name for detail in details(reader, same) for field in detail.columns))
    found = [name] if name in known else [other for other in known if other.lower() == name.lower()]
    if len(found) > 1:
        raise UnknownName("column", name, found, ambiguous=True)
    if not found:
        near = UnknownName.among("column", name, known).candidates
        raise UnknownName(f"known column of {dataset.name}", name, near or known)
    return Column(dataset, found[0])
