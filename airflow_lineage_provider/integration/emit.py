"""Lineage that a task reports by hand."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from airflow_lineage_provider import naming
from airflow_lineage_provider.integration import foreign, handoff, identity, running
from airflow_lineage_provider.integration.attempt import Attempt
from airflow_lineage_provider.integration.safety import guarded
from airflow_lineage_provider.integration.sources import Findings
from airflow_lineage_provider.model import Query


def emit_query_lineage(
    *,
    query_id: str | None = None,
    query_source_namespace: str | None = None,
    query_text: str | None = None,
    inputs: Sequence[Any] | None = None,
    outputs: Sequence[Any] | None = None,
    start_time: datetime | None = None,
    end_time: datetime | None = None,
    is_successful: bool = True,
    error_message: str | None = None,
    default_database: str | None = None,
    default_schema: str | None = None,
    job_name: str | None = None,
    task_instance: Any = None,
    additional_run_facets: Mapping[str, Any] | None = None,
    additional_job_facets: Mapping[str, Any] | None = None,
    raise_on_error: bool = False,
) -> None:
    """Report one query as a run below the task's: a START, then a COMPLETE or a FAIL.

    The tables and columns in ``query_text`` join ``inputs`` and ``outputs``. An error is a warning, unless
    ``raise_on_error`` is set; then the call also waits for delivery, and raises if that fails.
    """
    with guarded("emit query lineage", reraise=raise_on_error):
        if not (attempt := _attempt(task_instance)).recording:
            return
        _check_texts(query_text=query_text, query_source_namespace=query_source_namespace, job_name=job_name)
        _check_texts(default_database=default_database, default_schema=default_schema)
        lineage = attempt.declarations.lineage_of(inputs or (), outputs or (), reraise=raise_on_error)
        namespace = naming.namespace(query_source_namespace) if query_source_namespace else None
        queries = (Query(query_text, namespace, default_database, default_schema),) if query_text else ()
        run_facets = dict(foreign.plain_facets(additional_run_facets))
        if query_id and namespace:
            run_facets["externalQuery"] = {"externalQueryId": str(query_id), "source": namespace}
        ended = identity.plain_time(end_time or identity.now())
        observation = attempt.subject.query(job_name or attempt.child_name("manual_query")).observed(
            "COMPLETE" if is_successful else "FAIL",
            ended,
            started=identity.plain_time(start_time) if start_time else min(ended, identity.now()),
            error=error_message,
            lineage=lineage,
            queries=queries,
            run_facets=run_facets,
            job_facets=foreign.plain_facets(additional_job_facets),
        )
        handoff.send(observation)
        if attempt.inherited_from and is_successful:
            attempt.manual_queries.append(Findings(lineage, queries))
        if raise_on_error:
            handoff.confirm()


def emit_dataset_lineage(
    *,
    inputs: Sequence[Any] | None = None,
    outputs: Sequence[Any] | None = None,
    task_instance: Any = None,
    additional_run_facets: Mapping[str, Any] | None = None,
    additional_job_facets: Mapping[str, Any] | None = None,
    raise_on_error: bool = False,
) -> None:
    """Add datasets to the task's own run: a RUNNING event now, and its closing event too."""
    with guarded("emit dataset lineage", reraise=raise_on_error):
        if not (attempt := _attempt(task_instance)).recording:
            return
        if not inputs and not outputs:
            raise ValueError("give inputs, outputs or both")
        facets = map(foreign.plain_facets, (additional_run_facets, additional_job_facets))
        lineage = attempt.declarations.lineage_of(inputs or (), outputs or (), reraise=raise_on_error)
        findings = Findings(lineage, (), *facets)
        attempt.sources.reported.append(findings)
        handoff.send(attempt.subject.observed("RUNNING", **findings.fields()))
        if raise_on_error:
            handoff.confirm()


def _attempt(ti: Any) -> Attempt:
    if running.attempt and (ti is None or ti is running.attempt.ti):
        return running.attempt
    if ti is None:
        raise RuntimeError("no task is running here, and no task_instance was given")
    return Attempt(ti)


def _check_texts(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str | None):
            raise TypeError(f"{name} must be a string, not {type(value).__name__}")
