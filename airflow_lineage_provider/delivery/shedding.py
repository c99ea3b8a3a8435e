"""An event that is too large gives up detail, the least useful first, and says what it gave up."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from airflow_lineage_provider.events.facets import Event, stamped

_ESSENTIAL = {"parent", "nominalTime", "processing_engine", "jobType"}
_RANKS = {"lineage": 1, "schema": 2, "columnLineage": 3, "extractionError": 4, "errorMessage": 4}
"""Any other facet goes before these."""
_TEXTS = [("job", "sql", "query"), ("run", "errorMessage", "stackTrace"), ("run", "errorMessage", "message")]
_SMALL = 1000
_NOTE, _ADDED = 700, 400
"""Room for the note about what was left out, and for the tags that the client adds."""


def shed(event: Event, limit: int) -> Event:
    """The event in at most ``limit`` bytes, if its identity and state take no more. Zero is no limit.

    Only a run's event has a place to say what it lacks, so any other stays whole.
    """
    if not limit or "run" not in event or (excess := _size(event) + _ADDED - limit) <= 0:
        return event
    event = dict(json.loads(json.dumps(event)))  # a copy in which no facet is shared
    excess += _NOTE
    losses: Counter[str] = Counter()
    for loss, saved in _cuts(event, limit):
        losses[loss] += 1
        if (excess := excess - saved) <= 0:
            break
    listed = ", ".join(loss if count == 1 else f"{loss} ({count})" for loss, count in losses.most_common(8))
    facets = event["run"].setdefault("facets", {})
    errors = [*facets.get("extractionError", {}).get("errors", ())]
    errors.append({"errorMessage": f"The event was larger than {limit // 1000} kB, so it leaves out: {listed}"[:350]})
    count = len(errors)
    facets |= stamped("run", {"extractionError": {"totalTasks": count, "failedTasks": count, "errors": errors}})
    return event


def _cuts(event: Event, limit: int) -> Iterator[tuple[str, int]]:
    """Cut one thing at each step, and give its name and the bytes saved."""
    keep = limit // 100
    for holder, name, key in _TEXTS:
        facet = event[holder].get("facets", {}).get(name, {})
        if isinstance(text := facet.get(key), str) and len(text) > keep + _SMALL:
            facet[key] = text[:keep] + " ..."
            yield f"the end of {name}.{key}", _size(text) - _size(facet[key])

    datasets = [*event.get("inputs", ()), *event.get("outputs", ())]
    facets = [
        (_size({name: body}), holder[slot], name)
        for holder in (event["run"], event["job"], *datasets)
        for slot in ("facets", "inputFacets", "outputFacets")
        for name, body in holder.get(slot, {}).items()
        if name not in _ESSENTIAL
    ]
    for size, holder, name in sorted(facets, key=lambda f: (f[0] < _SMALL, _RANKS.get(f[2], 0), -f[0])):
        del holder[name]
        yield f"{name} facet", size - 2

    # Down to one of each: to some consumers, a close without datasets means that the job no longer has any.
    while len(longer := max(event.get("inputs", []), event.get("outputs", []), key=len)) > 1:
        yield "datasets", _size(longer.pop())


def _size(value: Any) -> int:
    """Bytes as openlineage-python writes them, with spaces and escapes."""
    return len(json.dumps(value))
