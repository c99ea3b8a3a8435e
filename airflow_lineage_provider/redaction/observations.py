"""Redact every string in an observation, skipping the parts that a quick look shows to hold no secret."""

import functools
import re
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import msgspec

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import DatasetFacet, DatasetId, Field, Gap, Observation, Partition, Query, Run
from airflow_lineage_provider.redaction import known_secrets, patterns
from airflow_lineage_provider.redaction.facets import redact_facet
from airflow_lineage_provider.redaction.known_secrets import Masker
from airflow_lineage_provider.redaction.redactor import Redactor
from airflow_lineage_provider.redaction.sqltext import Scanner, Script, keywords, quoting_of
from airflow_lineage_provider.regexes import lazy

_QUOTED_PATH = lazy(r"""(?<=['"`])[^\s'"`/]*/[^'"`\n]*""")
_NAME_EQUALS_WORD = lazy(r'\b(\w+)"?\s*=\s*"?(\w+)\b(?!"?[.(])')
_HOLD_PROSE = ("schemas", "partitions", "facets", "gaps")
"""The fields of a ``Lineage`` that hold more than names."""


def redact(observation: Observation, mask: Masker) -> Observation:
    """The observation without secrets, and with only plain values in its facets. ``mask`` is Airflow's masker."""
    script = Script(";\n".join([query.text for query in observation.queries]))
    removed_earlier = _removed_in_run((observation.root or observation.parent or observation.run).id)
    redactor = _redactor(observation, script, mask, removed_earlier)
    texts = [redactor.sql(query.text, naming.dialect(query), script) for query in observation.queries]
    removed_earlier.extend(redactor.removed)

    # The rest is mostly names, of which there may be many thousands, and which seldom need a change.
    runs, lineage = (observation.run, observation.parent, observation.root), observation.lineage
    queries = tuple([attrs.evolve(query, text="") for query in observation.queries])
    if redactor.masker or patterns.may_be_in_names(_all_strings((runs, lineage, queries)) or ""):
        runs, lineage, queries = _redact_value((runs, lineage, queries), redactor, {})
    elif prose := {field: value for field in _HOLD_PROSE if (value := getattr(lineage, field))}:
        lineage = attrs.evolve(lineage, **_redact_value(prose, redactor, {}))
    return attrs.evolve(
        observation,
        run=runs[0],
        parent=runs[1],
        root=runs[2],
        lineage=lineage,
        queries=tuple([attrs.evolve(query, text=text) for query, text in zip(queries, texts, strict=True)]),
        run_facets=redact_facet(observation.run_facets, redactor),
        job_facets=redact_facet(observation.job_facets, redactor),
    )


@functools.lru_cache(16)
def _removed_in_run(run_id: str) -> deque[str]:
    """What this process has removed from a run's SQL. A task's error may quote a query that was reported before it."""
    return deque(maxlen=1000)


def _redactor(observation: Observation, script: Script, mask: Masker, removed_earlier: deque[str]) -> Redactor:
    """One call to the masker tells whether it has anything to do here, which it seldom has."""
    strings = _all_strings(observation)
    if strings is not None and not known_secrets.finds_any(mask, strings):
        return Redactor(removed_earlier=removed_earlier)
    public_words = known_secrets.plain_words(" ".join(_public_names(observation, script, mask)))
    return Redactor(mask, public_words, removed_earlier)


def _all_strings(value: object) -> str | None:
    """All its strings, as they are, with other bytes between them. None if it holds what MessagePack cannot."""
    try:
        return msgspec.msgpack.encode(value).decode(errors="ignore")
    except Exception:
        return None


def _redact_value(value: Any, redactor: Redactor, cache: dict[object, Any]) -> Any:
    """A value of the model with its strings redacted: as names, unless they are known to be something else."""
    kind: Any = type(value)
    if kind is DatasetId or isinstance(value, str):
        if (found := cache.get(value)) is None:
            found = cache[value] = _redact_dataset(value, redactor) if kind is DatasetId else redactor.name(value)
        return found
    if names := _field_names(kind):
        fields = _fields_that_are_not_names(value, redactor)
        for name in names:
            if name not in fields:
                fields[name] = _redact_value(getattr(value, name), redactor, cache)
        return kind(**fields)
    if isinstance(value, tuple | frozenset):
        return kind([_redact_value(item, redactor, cache) for item in value])
    if value and isinstance(value, Mapping):
        return {_redact_value(k, redactor, cache): _redact_value(item, redactor, cache) for k, item in value.items()}
    return value


@functools.cache
def _field_names(kind: type) -> list[str]:
    return [field.name for field in attrs.fields(kind)] if attrs.has(kind) else []


def _fields_that_are_not_names(value: object, redactor: Redactor) -> dict[str, Any]:
    match value:
        case Run():
            return {"id": value.id}
        case Gap():
            return {"reason": redactor.error(value.reason)}
        case Field(description=str(description)):
            return {"description": redactor.prose(description)}
        case DatasetFacet():
            return {"body": redact_facet(value.body, redactor, value.name)}
        case Partition():
            return {"dimensions": tuple(redact_facet(dict(value.dimensions), redactor).items())}
    return {}


def _redact_dataset(dataset: DatasetId, redactor: Redactor) -> DatasetId:
    name = redactor.name(dataset.name) if _is_table(dataset) else redactor.path(dataset.name)
    return DatasetId(redactor.name(dataset.namespace), name)


def _is_table(dataset: DatasetId) -> bool:
    return bool(naming.platform(dataset.namespace).scheme)


def _public_names(observation: Observation, script: Script, mask: Masker) -> Iterator[str]:
    """What the event has to show. To mask a password such as "postgres" in these would only give it away."""
    yield from naming.PLATFORMS
    yield from attrs.astuple(observation.run.job)
    for dataset in observation.lineage.inputs | observation.lineage.outputs:
        yield from (dataset.namespace, dataset.name if _is_table(dataset) else "")
    for query in observation.queries:
        yield from (naming.namespace(query.namespace or ""), query.database or "", query.schema or "")
        yield _keywords_and_names(query, script, mask)


def _keywords_and_names(query: Query, script: Script, mask: Masker) -> str:
    """The query without its strings, comments and paths, and without a known secret that stands as a value."""

    def without_secret_value(pair: re.Match[str]) -> str:
        return pair[1] if mask(pair[2]) == patterns.MASK and pair[1].lower() not in keywords.NAME_OPTIONS else pair[0]

    code = Scanner(script, [], masker=lambda _: "").sql(query.text, quoting_of(naming.dialect(query)))
    code = _QUOTED_PATH.sub("", code)
    return _NAME_EQUALS_WORD.sub(without_secret_value, code)
