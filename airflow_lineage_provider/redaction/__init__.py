"""Take secrets out of whatever is about to be stored, sent or logged."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from airflow_lineage_provider.model import Observation

_USER = re.compile(r"(?<=://)[^\s/@:]*:[^\s@]*@")
_NAMED = re.compile(r"(?i)((?:password|secret|token|key|sig|credentials|identified by)\w{0,20}[\s=]{1,9})'[^']*'")


def text(value: str) -> str:
    """Free text, such as an error message, without the credentials that its own form gives away."""
    return _NAMED.sub(r"\1'***'", _USER.sub("", value))


def sql(value: str, dialect: str | None = None) -> str:
    """SQL without credentials, and with the same lineage."""
    return text(value)


def redact(observation: Observation, mask: Callable[[str], str]) -> Observation:
    """The observation without secrets. ``mask`` is Airflow's masker."""
    return attrs.evolve(
        observation,
        queries=tuple(attrs.evolve(query, text=sql(mask(query.text))) for query in observation.queries),
        run_facets=_plain(observation.run_facets, mask),
        job_facets=_plain(observation.job_facets, mask),
    )


def event(value: dict[str, Any]) -> dict[str, Any]:
    """Another producer's OpenLineage event without secrets."""
    return {key: _plain(item, str) for key, item in value.items()}


def _plain(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item, mask) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, mask) for item in value]
    return text(mask(value)) if isinstance(value, str) else value
