"""The extractors that come with the package. They name their operators by path, so none is imported."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from airflow_lineage_provider.datasets import Dataset, File, HadoopFile, Table
from airflow_lineage_provider.integration import running
from airflow_lineage_provider.integration.extractors import Extracted, extractor
from airflow_lineage_provider.integration.places import Place
from airflow_lineage_provider.model import OPERATOR_SESSION, Gap, Receiver

_SQL = "airflow.providers.common.sql.operators"


def _place(conn_id: str, overrides: Mapping[str, Any] | None = None, hook: Any = None) -> Place:
    """A hook is used only once the operator has made it: making it early would change what the task does."""
    assert running.attempt
    places = running.attempt.sources.places
    return places.locate_hook(hook) if hook else places.locate(conn_id, overrides)


def _texts(sql: Any) -> list[str]:
    return [
        text for text in (sql if isinstance(sql, list | tuple) else [sql]) if isinstance(text, str) and text.strip()
    ]


@extractor(f"{_SQL}.sql.BaseSQLOperator")
def sql_operator(operator: Any) -> Extracted | None:
    if not (texts := _texts(getattr(operator, "sql", None))):
        return None
    overrides = {**operator.hook_params, **({"database": operator.database} if operator.database else {})}
    place = _place(getattr(operator, operator.conn_id_field), overrides, vars(operator).get("_hook"))
    return Extracted(queries=[place.query(text, session=OPERATOR_SESSION) for text in texts])


@extractor("airflow.providers.common.sql.sensors.sql.SqlSensor")
def sql_sensor(sensor: Any) -> Extracted:
    """Its hook reports nothing if the query fails, or if it runs in the triggerer."""
    place = _place(sensor.conn_id, sensor.hook_params)
    return Extracted(queries=[place.query(text) for text in _texts(sensor.sql)])


@extractor(f"{_SQL}.generic_transfer.GenericTransfer")
def generic_transfer(operator: Any) -> Extracted:
    source = _place(operator.source_conn_id, operator.source_hook_params)
    destination = _place(operator.destination_conn_id, operator.destination_hook_params)
    table = destination.table(operator.destination_table)
    before = [destination.query(text, session="preoperator") for text in _texts(operator.preoperator)]
    if getattr(operator, "_rows_processor", None):
        return Extracted(
            outlets=[Dataset(table.name, namespace=table.namespace).named(table)],
            queries=[*before, *(source.query(text) for text in _texts(operator.sql))],
            gaps=[Gap("rows_processor may change any column on the way", table)],
        )
    columns = tuple(operator.insert_args.get("target_fields") or ())
    return Extracted(queries=[*before, *(source.query(t, into=Receiver(table, columns)) for t in _texts(operator.sql))])


@extractor("airflow.providers.amazon.aws.operators.athena.AthenaOperator")
def athena(operator: Any) -> Extracted:
    given = operator.query_execution_context
    overrides = {
        "region_name": operator.region_name,
        "catalog": given.get("Catalog") or operator.catalog,
        "database": operator.database or given.get("Database") or "default",
    }
    return Extracted(queries=[_place(operator.aws_conn_id, overrides).query(operator.query)])


@extractor("airflow.providers.google.cloud.operators.bigquery.BigQueryInsertJobOperator")
def bigquery(operator: Any) -> Extracted:
    project = operator.project_id or _place(operator.gcp_conn_id).database

    def tables(job: Mapping[str, Any], key: str) -> list[Table]:
        references = [*job.get(f"{key}s", ()), *([job[key]] if key in job else [])]
        parts = [(r.get("projectId") or project, r["datasetId"], r["tableId"].partition("$")[0]) for r in references]
        return [Table(".".join(filter(None, name)), namespace="bigquery") for name in parts]

    if job := operator.configuration.get("query"):
        default = job.get("defaultDataset") or {}
        query = Place("bigquery", default.get("projectId") or project, default.get("datasetId")).query(job["query"])
        destinations = tables(job, "destinationTable")
        return Extracted(
            queries=[attrs.evolve(query, into=Receiver(destinations[0].id, by_name=True)) if destinations else query]
        )
    job = next(filter(None, map(operator.configuration.get, ("load", "extract", "copy"))), dict[str, Any]())
    written = [*job.get("destinationUris", ()), *filter(None, [job.get("destinationUri")])]
    return Extracted(
        inlets=[*tables(job, "sourceTable"), *map(File, job.get("sourceUris", ()))],
        outlets=[*tables(job, "destinationTable"), *map(File, written)],
    )


@extractor("airflow.providers.apache.druid.operators.druid.DruidOperator")
def druid(operator: Any) -> Extracted:
    task = operator.json_index_file
    task = json.loads(task) if isinstance(task, str) else task
    place = Place("druid://" + _place(operator.conn_id).namespace.partition("://")[2])
    if "query" in task:  # SQL-based ingestion
        return Extracted(queries=[place.query(task["query"])])
    spec = task.get("spec") or {}
    config = spec.get("ioConfig") or task.get("ioConfig") or {}
    sources = list(_druid_sources(config.get("inputSource") or config.get("inputSpec") or {}, place))
    return Extracted(
        inlets=[source for source in sources if not isinstance(source, Gap)],
        outlets=[_druid_table(spec.get("dataSchema", task)["dataSource"], place)],
        gaps=[source for source in sources if isinstance(source, Gap)],
    )


def _druid_table(name: str, place: Place) -> Dataset:
    return Table(f'"{name}"', namespace=place.namespace)


def _druid_sources(source: Mapping[str, Any], place: Place) -> Iterator[Dataset | Gap]:
    match source.get("type"):
        case "combining" | "multi":
            for part in source.get("delegates") or source["children"]:
                yield from _druid_sources(part, place)
        case "druid" | "dataSource":
            yield _druid_table(source.get("ingestionSpec", source)["dataSource"], place)
        case "hdfs" | "static":
            paths = source["paths"]
            yield from (HadoopFile(path.strip()) for path in (paths.split(",") if isinstance(paths, str) else paths))
        case "local":
            yield from map(File, filter(None, [source.get("baseDir"), *source.get("files", ())]))
        case "s3" | "google" | "azure" | "azureStorage" | "http" as kind:
            scheme = "gs" if kind == "google" else kind
            objects = [f"{scheme}://{item['bucket']}/{item['path']}" for item in source.get("objects", ())]
            yield from map(File, [*source.get("uris", ()), *source.get("prefixes", ()), *objects])
        case "inline" | None:
            pass
        case kind:
            yield Gap(f"The datasets of a Druid input source of type {kind} are not known")
