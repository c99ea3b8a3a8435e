"""Runs in a virtualenv with acryl-datahub. It uses the source class directly, as DataHub's runner calls home."""

import json
import os
import sys

os.environ["DATAHUB_TELEMETRY_ENABLED"] = "false"

from datahub.emitter.serialization_helper import post_json_transform
from datahub.ingestion.api.common import PipelineContext
from datahub.ingestion.source.metadata.lineage import LineageFileSource
from datahub.metadata import schema_classes as models
from datahub.metadata.urns import DatasetUrn, SchemaFieldUrn
from datahub.specific.dataset import DatasetPatchBuilder


def read(file):
    source = LineageFileSource.create({"file": file, "preserve_upstream": False}, PipelineContext("oracle"))
    aspects = {unit.metadata.entityUrn: unit.metadata.aspect for unit in source.get_workunits_internal()}
    return {urn: aspect.to_obj() for urn, aspect in aspects.items()}


def rebuild(proposal):
    """The proposal's aspect, as DataHub's classes write it once they have read and checked it."""
    urn, value = DatasetUrn.from_string(proposal["entityUrn"]), json.loads(proposal["aspect"]["value"])
    envelope = models.MetadataChangeProposalClass.from_obj(post_json_transform(proposal))
    assert envelope.changeType in ("UPSERT", "PATCH") and envelope.entityType == urn.entity_type
    if proposal["aspectName"] == "datasetKey":
        return urn.to_key_aspect().to_obj()
    if proposal["changeType"] == "UPSERT":
        aspect = models.ASPECT_NAME_MAP[proposal["aspectName"]].from_obj(value)
        assert aspect.validate()
        return aspect.to_obj()
    builder = DatasetPatchBuilder(urn.urn())
    for operation in value:
        path = [part.replace("~1", "/").replace("~0", "~") for part in operation["path"].split("/")[2:]]
        if len(path) == 1:
            builder.add_upstream_lineage(models.UpstreamClass.from_obj(operation["value"]))
        else:
            builder.add_fine_grained_lineage(
                models.FineGrainedLineageClass(
                    upstreamType="FIELD_SET",
                    downstreamType="FIELD",
                    upstreams=[SchemaFieldUrn.from_string(path[3]).urn()],
                    downstreams=[SchemaFieldUrn.from_string(path[1]).urn()],
                    transformOperation=path[0],
                    **operation["value"],
                )
            )
    [patch] = builder.build()
    assert patch.aspect.contentType == proposal["aspect"]["contentType"]
    return json.loads(patch.aspect.value)


if __name__ == "__main__":
    question = json.load(sys.stdin)
    answer = {"files": list(map(read, question["files"])), "aspects": list(map(rebuild, question["proposals"]))}
    json.dump(answer, sys.stdout)
