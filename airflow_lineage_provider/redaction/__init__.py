"""Take secrets out of whatever is about to be stored, sent or logged. docs/secrets.md gives the rules.

``observations`` and ``facets`` find the strings, and hand each to a ``Redactor``, which applies three sets of rules:
``known_secrets`` (by value), ``patterns`` (by form) and ``sqltext`` (by position in a statement).

This runs in every task, so regular expressions are compiled late (see ``regexes``), and substring checks guard them.
"""

from typing import Any

from airflow_lineage_provider import naming
from airflow_lineage_provider.redaction.facets import redact_facet
from airflow_lineage_provider.redaction.known_secrets import Masker, plain_words
from airflow_lineage_provider.redaction.observations import redact
from airflow_lineage_provider.redaction.redactor import Redactor
from airflow_lineage_provider.regexes import compile_all as precompile

__all__ = ["event", "name", "precompile", "redact", "sql", "text"]


def text(value: str) -> str:
    """Free text, such as a log message, without the credentials that their form or position gives away."""
    return Redactor().prose(value)


def name(value: str, mask: Masker | None = None) -> str:
    """A dataset's name, path or URI without credentials. ``mask`` is Airflow's masker."""
    if mask is None or mask(value) == value:
        return Redactor().name(value)
    if "/" not in value:
        return Redactor(mask).name(value)
    return Redactor(mask, plain_words(" ".join([*naming.PLATFORMS, naming.file(value).namespace]))).path(value)


def sql(value: str, dialect: str | None = None) -> str:
    """SQL without credentials, and with the same lineage."""
    return Redactor().sql(value, dialect)


def event(value: dict[str, Any]) -> dict[str, Any]:
    """Another producer's OpenLineage event without credentials."""
    # The job goes first, because its SQL tells what the run's error message may have quoted.
    job_first = {key: value[key] for key in sorted(value, key=lambda key: key != "job")}
    redacted: dict[str, Any] = redact_facet(job_first, Redactor())
    return redacted
