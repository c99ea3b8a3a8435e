"""Facets, which may hold anything, as plain JSON values with each string cleaned by what its key says it is."""

from __future__ import annotations

import dataclasses
import enum
import math
import numbers
import re
from collections.abc import Mapping, Set
from datetime import date, time
from typing import Any

import attrs

from airflow_lineage_provider.redaction import forms
from airflow_lineage_provider.redaction.cleaner import Cleaner
from airflow_lineage_provider.redaction.forms import MASK

_DEEPEST = 40
_LABELS = frozenset(["_producer", "_schemaURL", "producer", "schemaURL", "namespace", "field", "dialect"])
_ERRORS = frozenset(["message", "stackTrace", "errorMessage", "error"])


def cleaned(value: Any, cleaner: Cleaner, key: str = "", secret: bool = False, outer: tuple[int, ...] = ()) -> Any:
    """``secret`` says that a key on the way here names a credential, and ``outer`` holds the containers' ids."""
    if value is None or value is True or value is False:
        return value
    if id(value) in outer or len(outer) > _DEEPEST:
        return "..."
    outer += (id(value),)
    if type(value) not in (str, dict, list):
        value = _plain(value)
    if type(value) is str:
        return _string(value, cleaner, key, secret)
    if type(value) is dict:
        return _mapping(value, cleaner, key, secret, outer)
    if type(value) is list:
        return [cleaned(item, cleaner, key, secret, outer) for item in value]
    # A number under "password" is a secret, and one under "token_count" is not.
    return MASK if secret and re.search(r"(?i)(?:pass\w*|pwd|secret|token|key)$", key) else value


def _mapping(value: dict[Any, Any], cleaner: Cleaner, key: str, secret: bool, outer: tuple[int, ...]) -> dict[str, Any]:
    result = {}
    for name, item in value.items():
        name = name if type(name) is str else str(_plain(name))
        # {"name": "DB_PASSWORD", "value": ...} is a pair, and under "fields" the keys are columns.
        label = (value.get("name") or value.get("key")) if name == "value" else name
        hide = secret or (
            key != "fields" and type(label) is str and label is not item and forms.names_credential(label)
        )
        if name == "query" and type(item) is str and not hide:
            result[name] = cleaner.sql(item, str(_plain(value.get("dialect"))))
        else:
            result[cleaner.label(name)] = cleaned(item, cleaner, name, hide, outer)
    return result


def _string(value: str, cleaner: Cleaner, key: str, secret: bool) -> str:
    if secret and key not in ("_producer", "_schemaURL"):
        return MASK
    if key in _LABELS or (key == "name" and "/" not in value):
        return cleaner.label(value)
    if key in _ERRORS:
        return cleaner.error(value)
    return cleaner.path(value) if key == "name" else cleaner.prose(value)


def _plain(value: Any) -> Any:
    """The nearest dict, list, string or number. The value's own methods may do anything, including raise."""
    try:
        if isinstance(value, enum.Enum):
            value = value.value
        if isinstance(value, numbers.Integral) and abs(int(value)) < 2**63:
            return int(value)
        if isinstance(value, float) and math.isfinite(value):
            return float(value)
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, list | tuple | Set):
            return list(value)
        if attrs.has(type(value)):
            return attrs.asdict(value, recurse=False)
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return value.isoformat() if isinstance(value, date | time) else str.__str__(str(value))
    except Exception:
        return f"<{type(value).__name__}>"
