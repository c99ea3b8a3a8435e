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
_STAMPS = frozenset(["_producer", "_schemaURL"])
_NAMES = frozenset(["namespace", "name", "field"])
_ERRORS = frozenset(["message", "stackTrace", "errorMessage", "error"])


def cleaned(value: Any, cleaner: Cleaner, key: str = "") -> Any:
    return _Walk(cleaner).value(value, key, False, ())


@attrs.define
class _Walk:
    """``secret`` says that a key on the way here names a credential, and ``outer`` holds the containers' ids."""

    cleaner: Cleaner
    cyclic: set[int] = attrs.field(factory=set)
    """These are not entered again, since the paths through a web of objects are too many to follow."""

    def value(self, value: Any, key: str, secret: bool, outer: tuple[int, ...]) -> Any:
        if type(value) is str:
            return self._string(value, key, secret)
        if value is None or value is True or value is False:
            return value
        if id(value) in outer:
            self.cyclic.update(outer[outer.index(id(value)) :])
        if id(value) in self.cyclic or len(outer) > _DEEPEST:
            return "..."
        outer += (id(value),)
        value = value if type(value) is dict else _plain(value)
        if type(value) is dict:
            return self._mapping(value, key, secret, outer)
        if type(value) is list:
            return [self.value(item, key, secret, outer) for item in value]
        if type(value) is str:
            return self._string(value, key, secret)
        # A number under "password" is a secret, and one under "token_count" is not.
        return MASK if secret and re.search(r"(?i)(?:pass\w*|pwd|secret|token|key)$", key) else value

    def _mapping(self, value: dict[Any, Any], key: str, secret: bool, outer: tuple[int, ...]) -> dict[str, Any]:
        result = {}
        for name, item in value.items():
            name = name if type(name) is str else str(_plain(name))
            label = value.get("name", value.get("key")) if name == "value" else name  # as in a list of variables
            column = key == "fields" and type(item) is dict
            hide = secret or (type(label) is str and label is not item and not column and forms.names_credential(label))
            if name == "query" and type(item) is str and not hide:
                result[name] = self.cleaner.sql(item, str(_plain(value.get("dialect"))))
            else:
                result[self.cleaner.label(name)] = self.value(item, name, hide, outer)
        return result

    def _string(self, value: str, key: str, secret: bool) -> str:
        if key in _STAMPS:
            return self.cleaner.label(value)
        if secret:
            return MASK
        if key in _NAMES:
            return self.cleaner.path(value)
        return self.cleaner.error(value) if key in _ERRORS else self.cleaner.prose(value)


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
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            return dict(value._asdict())
        if isinstance(value, list | tuple | Set):
            return list(value)
        if attrs.has(type(value)) or dataclasses.is_dataclass(value):
            fields = attrs.fields(type(value)) if attrs.has(type(value)) else dataclasses.fields(value)
            return {field.name: getattr(value, field.name) for field in fields if field.repr}
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return value.isoformat() if isinstance(value, date | time) else str.__str__(str(value))
    except Exception:
        return f"<{type(value).__name__}>"
