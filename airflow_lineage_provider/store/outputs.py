"""Current lineage cut up by the dataset that it leads into, which is how catalogues keep it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from airflow_lineage_provider.model import DatasetId, Lineage
from airflow_lineage_provider.store import reports
from airflow_lineage_provider.store.reader import Reader, grouped
from airflow_lineage_provider.store.reports import Report, jobs_of
from airflow_lineage_provider.store.results import OutputLineage
from airflow_lineage_provider.store.tables import Role


def lineages(reader: Reader, found: Iterable[DatasetId]) -> Iterator[OutputLineage]:
    for batch in reader.batches(found):
        writing = reports.mentioning(reader, batch, Role.WRITTEN, columns=True)
        parts, wanted = reader.cached(_split, writing), set(batch)
        oldest_first = sorted(writing, key=lambda report: report.runs[-1].time)
        writers = grouped((output, report) for report in oldest_first for output in parts[report].keys() & wanted)
        for dataset in filter(writers.__contains__, batch):
            lineage = reports.union([parts[report][dataset] for report in writers[dataset]])
            yield OutputLineage(dataset, lineage, tuple(jobs_of(writers[dataset]).values()))


def _split(_: Reader, writing: Iterable[Report]) -> dict[Report, dict[DatasetId, Lineage]]:
    return {report: dict(_by_output(report)) for report in writing}


def _by_output(report: Report) -> Iterator[tuple[DatasetId, Lineage]]:
    whole = report.lineage
    edges = grouped((edge.target.dataset, edge) for edge in whole.edges)
    facets = grouped((facet.dataset, facet) for facet in whole.facets)
    links = grouped((link.dataset, link) for link in whole.symlinks)
    gaps = grouped((gap.dataset, gap) for gap in whole.gaps)
    detailed = {*whole.schemas, *facets, *links}
    for flow in report.flows:
        inputs = sorted(flow.inputs & detailed)
        for output in flow.outputs:
            named = dict.fromkeys([*inputs, output])
            part = Lineage(
                inputs=flow.inputs,
                outputs=frozenset([output]),
                edges=frozenset(edges.get(output, ())),
                schemas={dataset: whole.schemas[dataset] for dataset in named if dataset in whole.schemas},
                symlinks=frozenset(link for dataset in named for link in links.get(dataset, ())),
                facets=tuple(facet for dataset in named for facet in facets.get(dataset, ())),
                gaps=(*gaps.get(None, ()), *gaps.get(output, ())),
            )
            yield output, part
