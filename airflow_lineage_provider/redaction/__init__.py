"""Take secrets out of whatever is about to be stored, sent or logged. docs/secrets.md gives the rules."""

from __future__ import annotations

from typing import Any

from airflow_lineage_provider import naming
from airflow_lineage_provider.redaction import facets
from airflow_lineage_provider.redaction.cleaner import Cleaner
from airflow_lineage_provider.redaction.known import Mask, plain_words
from airflow_lineage_provider.redaction.observations import redact

__all__ = ["event", "name", "redact", "sql", "text"]


def text(value: str) -> str:
    """Free text, such as a log message, without the credentials that their form or place gives away."""
    return Cleaner().prose(value)


def name(value: str, mask: Mask | None = None) -> str:
    """A dataset's name, path or URI without credentials. ``mask`` is Airflow's masker."""
    if "/" not in value:
        return Cleaner(masker=mask).label(value)
    namespace = naming.file(value).namespace
    return Cleaner(masker=mask, public=plain_words(" ".join([*naming.PLATFORMS, namespace]))).path(value)


def sql(value: str, dialect: str | None = None) -> str:
    """SQL without credentials, and with the same lineage."""
    return Cleaner().sql(value, dialect)


def event(value: dict[str, Any]) -> dict[str, Any]:
    """Another producer's OpenLineage event without credentials."""
    cleaner = Cleaner()
    # The job goes first, because its SQL tells what the run's error message may have quoted.
    cleaned: dict[str, Any] = facets.cleaned(
        {key: value[key] for key in sorted(value, key=lambda key: key != "job")}, cleaner
    )
    return cleaned
