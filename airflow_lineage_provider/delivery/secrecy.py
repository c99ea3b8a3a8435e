"""Keeps the relay's own credentials out of its log and out of the errors that it stores."""

import logging
from collections.abc import Iterator, Mapping
from urllib.parse import quote, unquote

from airflow_lineage_provider import redaction, uris
from airflow_lineage_provider.delivery.failures import Refused

_PUBLIC = {
    "type",
    "name",
    "topic",
    "host",
    "conn_type",
    "schema",
    "endpoint",
    "bootstrap.servers",
    "log_file_path",
    "conn_id",
    "transformer_class",
}
_SHORTEST = 5
_known: set[str] = set()


def protect(config: object) -> None:
    """Treat as secret every text in a configuration or connection, except those that are known not to be."""
    global _known
    found = {text for text in _texts(config) if len(text) >= _SHORTEST}
    _known = _known | found | {quote(text, safe="") for text in found} | {repr(text)[1:-1] for text in found}


def _texts(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _texts(item, name)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item, key)
    elif isinstance(value, str) and "://" in value and key in ("url", "host"):
        user_info = uris.credentials(value)
        password = user_info.partition(":")[2][:-1] or user_info[:-1]
        yield from (password, unquote(password), value.replace(user_info, "", 1).partition("?")[2])
    elif isinstance(value, str) and key not in _PUBLIC:
        yield from (value, value.strip().rpartition(" ")[2])  # a header's token, without "Bearer"


def masked(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, "***")
    return redaction.text(text)


def describe(error: BaseException) -> str:
    """One line, with the start of the server's answer, which usually says what it disliked."""
    response = getattr(error, "response", None)
    if response is not None and hasattr(response, "status_code"):
        text = f"HTTP {response.status_code} {response.reason or ''} {response.text[:20_000]}"
    else:
        # Wrappers bury the cause, and some quote the whole event.
        while (cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__)) is not None:
            error = cause
        kind = "" if type(error) in (ConnectionError, LookupError, Refused) else f"{type(error).__name__}: "
        text = f"{error} is missing" if isinstance(error, KeyError) else kind + str(error)[:20_000]
    return "".join(filter(str.isprintable, " ".join(masked(text).split())))[:300]


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return masked(super().format(record))
