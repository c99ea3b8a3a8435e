"""Current lineage cut up by the dataset that it leads into, which is how catalogues keep it."""

from collections.abc import Container, Iterable, Iterator

from airflow_lineage_provider.model import DatasetId, JobId, Lineage
from airflow_lineage_provider.store import reports
from airflow_lineage_provider.store.reader import Reader, grouped
from airflow_lineage_provider.store.results import OutputLineage
from airflow_lineage_provider.store.tables import Role


def lineages(reader: Reader, found: Iterable[DatasetId], without: Container[JobId]) -> Iterator[OutputLineage]:
    for batch in reader.batches(found):
        near, wanted = reports.mentioning(reader, batch, Role.WRITTEN, columns=True), set(batch)
        writing = (report for report in near if report.job.id not in without)
        writers = grouped((output, report) for report in writing for output in wanted & report.lineage.outputs)
        for dataset in filter(writers.__contains__, batch):
            flows = (flow for report in writers[dataset] for flow in report.flows_by[Role.WRITTEN][dataset])
            lineage = Lineage(
                inputs=frozenset(source for flow in flows for source in flow.inputs),
                outputs=frozenset([dataset]),
                edges=frozenset(edge for report in writers[dataset] for edge in report.edges_at(dataset, Role.WRITTEN)),
            )
            yield OutputLineage(dataset, lineage, tuple(reports.jobs_of(writers[dataset]).values()))
