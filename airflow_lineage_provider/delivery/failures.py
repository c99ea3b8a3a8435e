"""What a failed delivery says about the destination and about the event."""

import contextlib
import time
import zlib
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import Any, Literal


class Refused(Exception):
    """A destination that does not speak HTTP will never take this event."""

    def __init__(self, reason: str, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status


def blame(error: BaseException) -> Literal["event", "destination", "either"]:
    """A 500, say, comes from a server that is broken, but also from one that this event alone breaks."""
    if isinstance(error, zlib.error):  # damaged in the queue
        return "event"
    if (status := status_of(error)) is None:
        return "destination" if any(isinstance(cause, OSError) for cause in _causes(error)) else "either"
    if status in (400, 413, 422):
        return "event"
    return "either" if status in (404, 409, 500) else "destination"


def status_of(error: BaseException) -> int | None:
    for cause in _causes(error):
        if isinstance(cause, Refused):
            return cause.status
    return getattr(_response(error), "status_code", None)


def retry_after(error: BaseException) -> float:
    """Seconds that the server asked to be left alone for."""
    text = getattr(_response(error), "headers", {}).get("Retry-After", "")
    with contextlib.suppress(ValueError):
        return float(text) if text.isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    return 0


def _response(error: BaseException) -> Any:
    responses = (getattr(cause, "response", None) for cause in _causes(error))
    return next((response for response in responses if response is not None), None)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
