"""Who is calling: the user, or pandas on its way to doing what the user asked."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, Literal

Role = Literal["user", "pandas", "library"]
RELAYS = {"__getattr__", "__setattr__", "apply_if_callable", "pipe"}
"""pandas' functions that only act for their caller, as in ``df.a``."""


class _Thread(threading.local):
    busy = False
    """A call of the user's is being followed, so what pandas does now is part of it."""


thread = _Thread()


def inside(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call ``function``, following nothing that pandas or this package does meanwhile."""
    was, thread.busy = thread.busy, True
    try:
        return function(*args, **kwargs)
    finally:
        thread.busy = was


@functools.cache
def role(module: str | None) -> Role:
    name = f"{module}."
    if name.startswith("pandas.") and module != "pandas.core.col":  # pd.col() spells out the user's expression
        return "pandas"
    return "library" if name.startswith(("pandas.", "numpy.", "pyarrow.", f"{__package__}.")) else "user"


def user_frame(frame: FrameType) -> FrameType:
    while frame.f_back and role(frame.f_globals.get("__name__")) != "user":
        frame = frame.f_back
    return frame
