"""Who is calling: the user, or pandas on its way to doing what the user asked."""

import functools
import threading
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType
from typing import Any, Literal

Role = Literal["user", "pandas", "library"]
FORWARDERS = {"__getattr__", "__setattr__", "apply_if_callable", "pipe"}
"""pandas' functions that only act for their caller, as in ``df.a``."""
_STAND_IN = "<tracked call>"


class _Thread(threading.local):
    busy = False
    """A call of the user's is being followed, so what pandas does now is part of it."""


thread = _Thread()


def unfollowed(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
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
    while (role(frame.f_globals.get("__name__")) != "user" or frame.f_code.co_name == _STAND_IN) and frame.f_back:
        frame = frame.f_back
    return frame


def stand_in(frame: FrameType) -> Callable[..., Any]:
    """A function that makes a call as if from the line that ``frame`` is on.

    pandas attributes a warning to the first line outside it, and Python filters warnings by that line and its module.
    """
    return FunctionType(_code_at(frame.f_code.co_filename, frame.f_lineno or 1), frame.f_globals)


@functools.lru_cache(4096)
def _code_at(file: str, line: int) -> CodeType:
    code = (lambda function, args, kwargs: function(*args, **kwargs)).__code__
    return code.replace(co_filename=file, co_firstlineno=line, co_name=_STAND_IN)
