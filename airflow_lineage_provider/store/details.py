"""What is known of one dataset or one job."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import attrs
import sqlalchemy as sa

from airflow_lineage_provider.model import WHOLE, Column, DatasetFacet, DatasetId, Field, JobId, Lineage, Schema
from airflow_lineage_provider.store import history, names
from airflow_lineage_provider.store.current import Reader, Work, added_up, describe, face, grouped, succeeded
from airflow_lineage_provider.store.database import KEYS, chunks
from airflow_lineage_provider.store.packing import dataset_digest
from airflow_lineage_provider.store.results import (
    DatasetDetail,
    DatasetSummary,
    Job,
    JobDetail,
    JobGap,
    OutputLineage,
    UnknownName,
)
from airflow_lineage_provider.store.tables import (
    Kind,
    Role,
    datasets,
    events,
    from_micros,
    jobs,
    mentions,
    runs,
    shapes,
)
from airflow_lineage_provider.store.walk import jobs_of, other_names


def last_mentions(reader: Reader, found: Iterable[DatasetId], role: Role) -> dict[DatasetId, Any]:
    """For each dataset, the ``time``, ``shape_id`` and ``run_id`` of the last success that gave it this role."""
    counts = [succeeded(), reader.permitted(), sa.or_(events.c.state == "COMPLETE", runs.c.adopted)]
    if role == Role.WRITTEN:
        counts.append(runs.c.kind != int(Kind.DECLARATION))
    keys = {dataset_digest(dataset): dataset for dataset in found}
    shape = sa.select(shapes.c.digest).where(shapes.c.id == mentions.c.shape_id).scalar_subquery()
    newest = (names.newest_event(column, *counts).label(column.name) for column in (events.c.time, events.c.run_id))
    query = (
        sa.select(datasets.c.digest, mentions.c.shape_id, shape.label("shape"), *newest)
        .join_from(datasets, mentions, mentions.c.dataset_id == datasets.c.id)
        .where(datasets.c.digest.in_(KEYS), mentions.c.role == int(role))
    )
    rows = [row for row in reader.fetch(query, keys) if row.time is not None]
    return {keys[row.digest]: row for row in sorted(rows, key=lambda row: (row.time, row.shape))}


def descriptions(reader: Reader, found: Iterable[DatasetId]) -> dict[DatasetId, Lineage]:
    """For each dataset, the lineage that last gave its columns or cast doubt on them."""
    last = last_mentions(reader, found, Role.DESCRIBED)
    lineages = reader.shapes({row.shape_id for row in last.values()})
    return {dataset: lineages[row.shape_id] for dataset, row in last.items()}


def _is_gone(dataset: DatasetId, lineage: Lineage) -> bool:
    if change := lineage.changes.get(dataset):
        return change.kind == "DROP"
    return dataset not in lineage.outputs and any(change.previous == dataset for change in lineage.changes.values())


def _listed(dataset: DatasetId, lineage: Lineage | None) -> Schema | None:
    """It is ``learned`` if even its producer may not have had all the columns."""
    return lineage.schema(dataset) if lineage and not _is_gone(dataset, lineage) else None


def schema(reader: Reader, dataset: DatasetId) -> Schema | None:
    known = _listed(dataset, descriptions(reader, [dataset]).get(dataset))
    return attrs.evolve(known, learned=True) if known and not known.learned else None


def columns(reader: Reader, found: Collection[DatasetId]) -> dict[DatasetId, tuple[Field, ...]]:
    described = descriptions(reader, found)
    known = {dataset: known.fields for dataset in found if (known := _listed(dataset, described.get(dataset)))}
    works = reader.touching(found, Role.WRITTEN, columns=True) + reader.touching(found, Role.READ, columns=True)
    ends = {end for work in set(works) for edge in work.lineage.edges for end in (edge.source, edge.target)}
    used = grouped((end.dataset, end.name) for end in ends)

    def all_of(dataset: DatasetId) -> tuple[Field, ...]:
        listed = known.get(dataset, ())
        return (*listed, *map(Field, sorted(set(used.get(dataset, ())) - {WHOLE, *(field.name for field in listed)})))

    return {dataset: all_of(dataset) for dataset in found}


def find_column(reader: Reader, dataset: DatasetId, name: str) -> Column:
    """Any name will do for a dataset none of whose columns is known: its trace shows where they might lead."""
    named = [dataset, *other_names(reader, dataset)]
    known = list(dict.fromkeys(field.name for fields in columns(reader, named).values() for field in fields))
    found = [name] if name in known else [other for other in known if other.lower() == name.lower()]
    if len(found) > 1:
        raise UnknownName("column", name, found, ambiguous=True)
    if not found and known:
        near = UnknownName.among("column", name, known).candidates
        raise UnknownName(f"known column of {dataset.name}", name, near or known)
    return Column(dataset, found[0] if found else name)


def summaries(reader: Reader, found: Iterable[DatasetId]) -> Iterator[DatasetSummary]:
    for chunk in chunks(found):
        written = last_mentions(reader, chunk, Role.WRITTEN)
        yield from (DatasetSummary(d, from_micros(written[d].time) if d in written else None) for d in chunk)


def _users(reader: Reader, dataset: DatasetId, role: Role) -> list[Work]:
    return [work for work in reader.touching([dataset], role) if dataset in work.flows_by[role]]


def require(reader: Reader, dataset: DatasetId) -> None:
    is_it = datasets.c.digest == dataset_digest(DatasetId(*map(names.storable, attrs.astuple(dataset))))
    if not reader.rows(sa.select(datasets.c.id).where(is_it, names.seen_dataset(reader))):
        raise UnknownName("dataset", str(dataset))


def dataset_detail(reader: Reader, dataset: DatasetId) -> DatasetDetail:
    require(reader, dataset)
    writers, readers = (jobs_of(_users(reader, dataset, role)) for role in (Role.WRITTEN, Role.READ))
    described = descriptions(reader, [dataset]).get(dataset)
    known, fields = _listed(dataset, described), columns(reader, [dataset])[dataset]
    written = last_mentions(reader, [dataset], Role.WRITTEN).get(dataset)
    gaps = [JobGap(job.id, gap) for job in writers.values() for gap in job.gaps if gap.dataset in (None, dataset)]
    gaps += [JobGap(job.id, gap) for job in readers.values() for gap in job.gaps if gap.dataset == dataset]
    revived = written and written.time > last_mentions(reader, [dataset], Role.DESCRIBED).get(dataset, written).time
    return DatasetDetail(
        id=dataset,
        columns=fields,
        all_columns=bool(known and not known.learned and known.fields == fields),
        writers=tuple(writers.values()),
        readers=tuple(readers.values()),
        last_written=from_micros(written.time) if written else None,
        dropped=bool(described and _is_gone(dataset, described) and not revived),
        aliases=tuple(other_names(reader, dataset)),
        gaps=tuple(dict.fromkeys(gaps)),
    )


def dataset_facets(reader: Reader, found: Collection[DatasetId]) -> dict[DatasetId, tuple[DatasetFacet, ...]]:
    works = {*reader.touching(found, Role.READ, columns=True), *reader.touching(found, Role.WRITTEN, columns=True)}
    ordered = sorted(works, key=lambda work: (work.runs[-1].time, work.runs[-1].digest))
    newest = {(f.dataset, f.name): f for work in ordered for f in work.lineage.facets if f.slot == "facets"}
    by_dataset = grouped((facet.dataset, facet) for facet in newest.values())
    return {dataset: tuple(by_dataset.get(dataset, ())) for dataset in found}


def job_ids(reader: Reader, job: JobId) -> list[int]:
    namespace, name = map(names.storable, attrs.astuple(job))
    is_it = jobs.c.leaf == names.leaf(name), jobs.c.namespace == namespace, jobs.c.name == name
    return [row.id for row in reader.rows(sa.select(jobs.c.id).where(*is_it))]


def job_lineage(reader: Reader, job: JobId) -> Lineage:
    return added_up([work.lineage for work in reader.works(job_ids(reader, job), columns=True)])


def job_detail(reader: Reader, job: JobId, run_count: int) -> JobDetail:
    ids = job_ids(reader, job)
    works = reader.works(ids, columns=True)
    recent = history.recent(reader, runs.c.job_id.in_(ids), runs.c.kind < int(Kind.QUERY), limit=max(run_count, 1))
    if not (candidates := [run for work in works for run in work.runs] or recent[:1]):
        raise UnknownName("job", job.name)
    lead = face(candidates)
    shown = [lead, *(run for run in candidates if run.kind >= Kind.QUERY and run.parent in (lead.uuid, lead.parent))]
    told = reader.events(run.id for run in shown)
    facets = reader.facets(told[run.id] for run in shown)
    texts = [found.sql.query for found in facets if found.sql and found.sql.query]
    lineage = added_up([work.lineage for work in works])
    return JobDetail(
        job=jobs_of(works).get(job) or describe(lead, facets[0], lineage),
        description=facets[0].documentation.description if facets[0].documentation else None,
        sql=tuple(dict.fromkeys(texts[:1] + [text for text in texts if text.strip().rstrip(";") not in texts[0]])),
        lineage=lineage,
        runs=tuple(history.summaries(reader, [run for run in recent[:run_count] if run.kind == Kind.RUN])),
    )


def jobs_with_gaps(reader: Reader) -> list[Job]:
    rows = reader.rows(sa.select(shapes.c.job_id).distinct().where(shapes.c.has_gaps))
    return [job for job in jobs_of(reader.works(row.job_id for row in rows)).values() if job.gaps]


def all_datasets(reader: Reader) -> Iterator[DatasetId]:
    last = 0
    query = sa.select(datasets.c.id, datasets.c.namespace, datasets.c.name).order_by(datasets.c.id).limit(500)
    while rows := reader.rows(query.where(datasets.c.id > last, names.seen_dataset(reader))):
        yield from (DatasetId(row.namespace, row.name) for row in rows)
        last = rows[-1].id


def output_lineages(reader: Reader, found: Iterable[DatasetId]) -> Iterator[OutputLineage]:
    split: dict[Work, dict[DatasetId, Lineage]] = {}
    for chunk in chunks(found, 200):
        works = reader.touching(chunk, Role.WRITTEN, columns=True)
        reader.forget(keep=works)  # a job with many outputs spans many chunks
        split = {work: split.get(work) or dict(_by_output(work)) for work in works}
        wanted = set(chunk)
        oldest_first = sorted(works, key=lambda work: work.runs[-1].time)
        writers = grouped((output, work) for work in oldest_first for output in wanted.intersection(split[work]))
        for dataset in filter(writers.__contains__, chunk):
            lineage = added_up([split[work][dataset] for work in writers[dataset]])
            yield OutputLineage(dataset, lineage, tuple(jobs_of(writers[dataset]).values()))


def _by_output(work: Work) -> Iterator[tuple[DatasetId, Lineage]]:
    whole = work.lineage
    edges, facets = grouped((e.target.dataset, e) for e in whole.edges), grouped((f.dataset, f) for f in whole.facets)
    links, gaps = grouped((s.dataset, s) for s in whole.symlinks), grouped((gap.dataset, gap) for gap in whole.gaps)
    detailed = {*whole.schemas, *facets, *links}
    for flow in work.flows:
        inputs = sorted(flow.inputs & detailed)
        for output in flow.outputs:
            named = dict.fromkeys([*inputs, output])
            yield (
                output,
                Lineage(
                    inputs=flow.inputs,
                    outputs=frozenset([output]),
                    edges=frozenset(edges.get(output, ())),
                    schemas={dataset: whole.schemas[dataset] for dataset in named if dataset in whole.schemas},
                    symlinks=frozenset(link for dataset in named for link in links.get(dataset, ())),
                    facets=tuple(facet for dataset in named for facet in facets.get(dataset, ())),
                    gaps=(*gaps.get(None, ()), *gaps.get(output, ())),
                ),
            )
