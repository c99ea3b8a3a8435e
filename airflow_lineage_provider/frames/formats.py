"""A recipe as an OpenLineage event, and as W3C PROV."""

import uuid
from datetime import UTC, datetime
from typing import Any

import attrs

from airflow_lineage_provider.frames.recipes import Frame, TransformRecipe
from airflow_lineage_provider.model import JobId, Observation, Run, Schema


def to_openlineage(
    recipe: TransformRecipe, job_name: str | None = None, namespace: str = "default", run_id: str | None = None
) -> dict[str, Any]:
    """The recipe as a COMPLETE RunEvent. By default the job is named after the output, and the run is new."""
    from airflow_lineage_provider.events import write_events  # a task that only tracks has no use for it

    read = {frame.dataset: Schema(frame.columns) for frame in recipe.inputs if frame.dataset}
    [event] = write_events(
        Observation(
            run=Run(JobId(namespace, job_name or f"pandas.{recipe.output.name}"), run_id or str(uuid.uuid4())),
            state="COMPLETE",
            time=datetime.now(UTC),
            lineage=attrs.evolve(recipe.lineage, schemas={**read, **recipe.lineage.schemas}),
            job_facets={"jobType": {"processingType": "BATCH", "integration": "PANDAS", "jobType": "JOB"}},
        )
    )
    return event


def to_prov(recipe: TransformRecipe) -> dict[str, Any]:
    """The recipe as PROV-JSON: frames are entities, and steps are activities."""
    from airflow_lineage_provider.export.prov import Document

    document, scope = Document(), uuid.uuid4().hex  # so that the documents of two recipes can be merged

    def entity(frame: Frame) -> str:
        # An output is a new state of its dataset, which may be one of the inputs too.
        if frame.dataset and frame is not recipe.output:
            return document.dataset(frame.dataset, frame.columns)
        return document.entity(("frame", scope, frame.name), frame.name, frame.columns, frame.dataset)

    for number, step in enumerate(recipe.steps, 1):
        activity = document.activity(("step", scope, str(number)), step.name)
        document.flow(activity, [entity(frame) for frame in step.inputs], [entity(step.output)])
    return document.to_json()
