"""Reference material that the project may not copy, and validation against the OpenLineage schemas in it."""

import functools
import json
import os
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource


def shared(*parts):
    """A path in the folder that LINEAGE_SHARED_DIR names. Without it, the test is skipped."""
    if not (root := os.environ.get("LINEAGE_SHARED_DIR")):
        pytest.skip("LINEAGE_SHARED_DIR is not set")
    return Path(root, *parts)


@functools.cache
def _registry():
    schemas = [json.loads(path.read_text()) for path in shared("specs", "openlineage").rglob("*.json")]
    return Registry().with_resources((schema["$id"], Resource.from_contents(schema)) for schema in schemas)


def validate_event(event):
    """The core schema accepts any facet, so each is also checked against the schema that it names."""
    checks = [(event, event["schemaURL"])]
    for holder in [
        event.get("run", {}),
        event.get("job", {}),
        *event.get("inputs", []),
        *event.get("outputs", []),
    ]:
        for slot in ("facets", "inputFacets", "outputFacets"):
            checks += [(facet, facet["_schemaURL"]) for facet in holder.get(slot, {}).values()]
    for value, url in checks:
        formats = Draft202012Validator.FORMAT_CHECKER
        Draft202012Validator({"$ref": url}, registry=_registry(), format_checker=formats).validate(value)
