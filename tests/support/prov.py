"""Read PROV-JSON with the ``prov`` package, and check the references that it does not."""

import json
from collections import defaultdict

_KINDS = {
    "prov:activity": "activity",
    "prov:starter": "activity",
    "prov:agent": "agent",
    "prov:collection": "entity",
    "prov:entity": "entity",
    "prov:generatedEntity": "entity",
    "prov:usedEntity": "entity",
}


def read_prov(text):
    """By kind of record: the labels of things, and for relations the labels of their two ends."""
    from prov.model import ProvDocument  # so that an environment without it can still collect the other tests

    document, found = json.loads(text), defaultdict(list)
    parsed = ProvDocument.deserialize(content=text, format="json")
    del document["prefix"]
    assert len(parsed.get_records()) == sum(map(len, document.values()))
    for kind, records in document.items():
        for record in records.values():
            ends = tuple(document[_KINDS[role]][key]["prov:label"] for role, key in record.items() if role in _KINDS)
            found[kind].append(ends[:2] or record["prov:label"])
    return found
