"""Clean every string in an observation, and leave alone the parts that hold nothing to clean."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import msgspec

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import DatasetFacet, DatasetId, Field, Gap, Observation, Partition, Query, Run
from airflow_lineage_provider.redaction import facets, forms, known
from airflow_lineage_provider.redaction.cleaner import Cleaner, code_of
from airflow_lineage_provider.redaction.judging import Script


def redact(observation: Observation, mask: known.Mask) -> Observation:
    """The observation without secrets, and with only plain values in its facets. ``mask`` is Airflow's masker."""
    script = Script(";\n".join([query.text for query in observation.queries]))
    earlier = _masked_in((observation.root or observation.parent or observation.run).id)
    cleaner = Cleaner(script if observation.queries else None, earlier=earlier)
    # One call tells whether the masker has anything to do, which it seldom has.
    everything = _strings(observation)
    if everything is None or _knows_any(mask, everything):
        cleaner.masker, cleaner.public = mask, known.plain_words(" ".join(_names(observation, script, mask)))
    texts = [cleaner.sql(query.text, _dialect(query)) for query in observation.queries]
    earlier.extend(cleaner.scanner.taken)
    lineage, textless = observation.lineage, [attrs.evolve(query, text="") for query in observation.queries]
    names: Any = (observation.run, observation.parent, observation.root, lineage, *textless)
    has_prose = lineage.facets or lineage.gaps or lineage.partitions or lineage.schemas
    if has_prose or cleaner.masker or forms.may_hold_keys(_strings(names) or ""):
        names = _rebuilt(names, cleaner, {})
    return attrs.evolve(
        observation,
        run=names[0],
        parent=names[1],
        root=names[2],
        lineage=names[3],
        queries=tuple([attrs.evolve(query, text=text) for query, text in zip(names[4:], texts, strict=True)]),
        run_facets=facets.cleaned(observation.run_facets, cleaner),
        job_facets=facets.cleaned(observation.job_facets, cleaner),
    )


def _rebuilt(value: Any, cleaner: Cleaner, done: dict[object, Any]) -> Any:
    """A model value with its strings cleaned: as names, unless they are known to be something else."""
    if isinstance(value, str | DatasetId):
        if value not in done:
            done[value] = cleaner.label(value) if isinstance(value, str) else _dataset(value, cleaner)
        return done[value]
    if isinstance(value, tuple | frozenset):
        return type(value)([_rebuilt(item, cleaner, done) for item in value])
    if isinstance(value, Mapping):
        return {_rebuilt(key, cleaner, done): _rebuilt(item, cleaner, done) for key, item in value.items()}
    if not attrs.has(type(value)):
        return value
    fields = _not_names(value, cleaner)
    for field in attrs.fields(type(value)):
        if field.name not in fields:
            fields[field.name] = _rebuilt(getattr(value, field.name), cleaner, done)
    return type(value)(**fields)


def _not_names(value: object, cleaner: Cleaner) -> dict[str, Any]:
    match value:
        case Run():
            return {"id": value.id}
        case Gap():
            return {"reason": cleaner.error(value.reason)}
        case Field(description=str(description)):
            return {"description": cleaner.prose(description)}
        case DatasetFacet():
            return {"body": facets.cleaned(value.body, cleaner, value.name)}
        case Partition():
            return {"dimensions": tuple(facets.cleaned(dict(value.dimensions), cleaner).items())}
    return {}


def _dataset(dataset: DatasetId, cleaner: Cleaner) -> DatasetId:
    clean = cleaner.label if _is_table(dataset) else cleaner.path
    return DatasetId(cleaner.label(dataset.namespace), clean(dataset.name))


@functools.lru_cache(16)
def _masked_in(run_id: str) -> deque[str]:
    """What this process has masked in a run's SQL. A task's error may quote a query that was reported before it."""
    return deque(maxlen=1000)


def _strings(value: object) -> str | None:
    """All its strings, unescaped, with other bytes between them. None if it holds something odd."""
    try:
        return msgspec.msgpack.encode(value).decode(errors="ignore")
    except Exception:
        return None


def _knows_any(mask: known.Mask, text: str) -> bool:
    if (plain := known.unescaped(text)) != text:
        text += plain
    return mask(text) != text


def _dialect(query: Query) -> str | None:
    return query.dialect or naming.platform(query.namespace).dialect


def _is_table(dataset: DatasetId) -> bool:
    return bool(naming.platform(dataset.namespace).scheme)


def _names(observation: Observation, script: Script, mask: known.Mask) -> Iterator[str]:
    yield from naming.PLATFORMS
    yield from attrs.astuple(observation.run.job)
    for dataset in observation.lineage.inputs | observation.lineage.outputs:
        yield from (dataset.namespace, dataset.name if _is_table(dataset) else "")
    for query in observation.queries:
        yield from (naming.namespace(query.namespace or ""), query.database or "", query.schema or "")
        yield code_of(query.text, _dialect(query), script, mask)
