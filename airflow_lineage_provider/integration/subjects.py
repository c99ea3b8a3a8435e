"""Describes DAG runs and task runs for their observations, in the same way in workers and servers."""

from datetime import datetime
from typing import Any

import airflow
import attrs

from airflow_lineage_provider import __version__
from airflow_lineage_provider.integration import identity, official, opt_outs
from airflow_lineage_provider.integration.safety import describe
from airflow_lineage_provider.model import Facets, Observation, Run, State

CLOSING_STATES: dict[str, State] = {"success": "COMPLETE", "failed": "FAIL", "up_for_retry": "FAIL"}
"""What Airflow's states close a run as. Any other end, such as a skip, is an ABORT."""

_ENGINE = {"name": "Airflow", "version": airflow.__version__, "openlineageAdapterVersion": __version__}


@attrs.frozen
class Subject:
    """What every observation of one run has in common. Only the attributes named here are ever sent."""

    run: Run
    parent: Run | None
    root: Run | None
    airflow_run: dict[str, Any]
    run_facets: Facets
    job_facets: Facets
    opted_out: bool
    """The user switched OpenLineage off for it, so the transport in those settings gets nothing."""
    sent_by_official: bool
    """The official provider opens and closes it at that transport."""

    def observed(
        self,
        state: State,
        time: datetime | None = None,
        *,
        error: BaseException | str | None = None,
        details: dict[str, Any] | None = None,
        run_facets: Facets | None = None,
        job_facets: Facets | None = None,
        **fields: Any,
    ) -> Observation:
        """Our own facets win over the given ones."""
        airflow_run = {key: value for key, value in (self.airflow_run | (details or {})).items() if value is not None}
        ours = {**self.run_facets, "processing_engine": _ENGINE, "airflowRun": airflow_run}
        if error:
            message = error if isinstance(error, str) else describe(error)
            ours["errorMessage"] = {"message": message, "programmingLanguage": "python"}
        return Observation(
            run=self.run,
            state=state,
            time=time or identity.now(),
            parent=self.parent,
            root=self.root,
            run_facets={**(run_facets or {}), **ours},
            job_facets={**(job_facets or {}), **self.job_facets},
            audience="own" if self.opted_out or self.sent_by_official else "all",
            **fields,
        )

    def ended(self, airflow_state: str, time: datetime | None = None, **fields: Any) -> Observation:
        return self.observed(
            CLOSING_STATES.get(airflow_state, "ABORT"), time, details={"state": airflow_state}, **fields
        )

    def superseded(self) -> Observation:
        """For a run that a clear replaced, which may or may not have closed by then."""
        return self.ended("cleared", from_outside=True, only_if_open=True)

    def query(self, name: str, *, sent_by_official: bool = False) -> Subject:
        """A new run below this one."""
        facets = {"jobType": _job_type("QUERY")}
        return Subject(
            identity.new_run(name), self.run, self.root, self.airflow_run, {}, facets, self.opted_out, sent_by_official
        )


def dag_subject(dag_run: Any, dag: Any) -> Subject:
    parent, root = identity.ancestors(dag_run)
    documentation = dag and (dag.doc_md or dag.description)
    return Subject(
        identity.dag_run_of(dag_run),
        parent,
        root,
        {"dagId": dag_run.dag_id, "runId": dag_run.run_id},
        _nominal_time(dag_run),
        _job_facets("DAG", dag and dag.owner, dag, documentation),
        opted_out=opt_outs.is_opted_out(dag_run.dag_id, dag),
        sent_by_official=official.is_active(),
    )


def task_subject(dag_run: Any, ti: Any, task: Any, *, looped: bool) -> Subject:
    """``task`` is a live operator in a worker, a serialised one in a server, or None if it has left the DAG."""
    dag, parent = task and task.dag, identity.dag_run_of(dag_run)
    documents = (getattr(task, key, None) for key in ("doc_md", "doc", "doc_rst", "doc_yaml", "doc_json"))
    airflow_run = {
        "dagId": ti.dag_id,
        "runId": ti.run_id,
        "taskId": ti.task_id,
        "mapIndex": -1 if ti.map_index is None else ti.map_index,
        "tryNumber": ti.try_number,
        **({"operator": task.operator_name, "logUrl": ti.log_url} if task else {}),
    }
    return Subject(
        identity.task_run_of(dag_run, ti, looped=looped),
        parent,
        identity.ancestors(dag_run)[1] or parent,
        airflow_run,
        _nominal_time(dag_run),
        _job_facets("TASK", task and task.owner, dag, next(filter(None, documents), None)),
        opted_out=opt_outs.is_opted_out(ti.dag_id, dag, task),
        sent_by_official=official.is_active(),
    )


def _job_type(kind: str) -> dict[str, str]:
    return {"processingType": "BATCH", "integration": "AIRFLOW", "jobType": kind}


def _job_facets(kind: str, owners: str | None, dag: Any, documentation: str | None) -> Facets:
    facets: dict[str, dict[str, Any]] = {"jobType": _job_type(kind)}
    if names := sorted({name.strip() for name in (owners or "").split(",")} - {""}):
        facets["ownership"] = {"owners": [{"name": name} for name in names]}
    if dag and dag.tags:
        facets["tags"] = {"tags": [{"key": tag, "value": tag, "source": "AIRFLOW"} for tag in sorted(dag.tags)]}
    if documentation:
        facets["documentation"] = {"description": documentation}
    return facets


def _nominal_time(dag_run: Any) -> Facets:
    if not (start := dag_run.data_interval_start or dag_run.logical_date):
        return {}
    end = dag_run.data_interval_end or start
    return {"nominalTime": {"nominalStartTime": start.isoformat(), "nominalEndTime": end.isoformat()}}
