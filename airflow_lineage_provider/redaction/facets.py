"""Turn a facet, which may hold any object, into plain JSON values, and redact each string as its key suggests."""

import dataclasses
import enum
import math
import numbers
from collections.abc import Mapping, Set
from datetime import date, time
from typing import Any

import attrs

from airflow_lineage_provider.redaction.patterns import MASK, names_credential
from airflow_lineage_provider.redaction.redactor import Redactor
from airflow_lineage_provider.regexes import lazy

_MAX_DEPTH = 40
_ENDS_IN_CREDENTIAL = lazy(r"(?i)(?:pass\w*|pwd|secret|token|key)$")
_URL_KEYS = frozenset(["_producer", "_schemaURL"])
_NAME_KEYS = frozenset(["namespace", "name", "field"])
_ERROR_KEYS = frozenset(["message", "stackTrace", "errorMessage", "error"])


def redact_facet(value: Any, redactor: Redactor, key: str = "") -> Any:
    return _Walker(redactor).value(value, key, False, ())


class _Walker:
    """``secret`` says that a key on the way here names a credential; ``parents`` holds the ids of the containers."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._in_cycle: set[int] = set()  # not entered again, since a web of objects has too many paths to follow

    def value(self, value: Any, key: str, secret: bool, parents: tuple[int, ...]) -> Any:
        if type(value) is str:
            return self._string(value, key, secret)
        if value is None or value is True or value is False:
            return value
        if id(value) in parents:
            self._in_cycle.update(parents[parents.index(id(value)) :])
        if id(value) in self._in_cycle or len(parents) > _MAX_DEPTH:
            return "..."
        parents += (id(value),)
        value = value if type(value) in (dict, list) else _plain(value)
        if type(value) is dict:
            return self._mapping(value, key, secret, parents)
        if type(value) is list:
            return [self.value(item, key, secret, parents) for item in value]
        if type(value) is str:
            return self._string(value, key, secret)
        # A number under "password" is a secret, and one under "token_count" is not.
        return MASK if secret and _ENDS_IN_CREDENTIAL.search(key) else value

    def _mapping(self, value: dict[Any, Any], key: str, secret: bool, parents: tuple[int, ...]) -> dict[str, Any]:
        result = {}
        for name, item in value.items():
            name = name if type(name) is str else str(_plain(name))
            # In {"name": "DB_PASSWORD", "value": ...}, it is the name that says what the value is.
            label = value.get("name", value.get("key")) if name == "value" else name
            is_column = key == "fields" and type(item) is dict  # the lineage of a column called "password"
            hide = secret or (type(label) is str and label is not item and not is_column and names_credential(label))
            if name == "query" and type(item) is str and not hide:
                result[name] = self._redactor.sql(item, str(_plain(value.get("dialect"))))
            else:
                result[self._redactor.name(name)] = self.value(item, name, hide, parents)
        return result

    def _string(self, value: str, key: str, secret: bool) -> str:
        if key in _URL_KEYS:
            return self._redactor.name(value)
        if secret:
            return MASK
        if key in _NAME_KEYS:
            return self._redactor.path(value)
        return self._redactor.error(value) if key in _ERROR_KEYS else self._redactor.prose(value)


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
