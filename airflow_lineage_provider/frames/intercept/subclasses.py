"""Subclasses of pandas' classes that pass each call on to pandas, and report those that the user made.

An object becomes tracked by having its class replaced, which copies nothing. pandas itself is never altered.
"""

import copyreg
import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from airflow_lineage_provider.frames.call_stack import FORWARDERS, role, thread, unfollowed, user_frame
from airflow_lineage_provider.frames.intercept import functions, methods
from airflow_lineage_provider.frames.tables import PANDAS, SLOT, Tracked, is_tracked

_UNTOUCHED = {
    *("__class__", "__class_getitem__", "__delattr__", "__getattr__", "__getattribute__", "__init__", "__new__"),
    *("__hash__", "__init_subclass__", "__reduce__", "__reduce_ex__", "__setattr__", "__setstate__", "__dict__"),
    *("__weakref__", "attrs", "dtype", "flags", "ndim", "pipe", "obj"),
}
_QUIET = {
    *("__dir__", "__finalize__", "__getstate__", "__repr__", "__sizeof__", "_repr_html_", "_repr_latex_"),
    *("boxplot", "dtypes", "hist", "info", "memory_usage", "nbytes", "plot", "style"),
}
"""These give out no values to compute with."""
_EMPTY = {pd.DataFrame: pd.DataFrame(), pd.Series: pd.Series(dtype=float)}


def _intercepting(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    quiet = name in _QUIET or name.startswith("_constructor")

    @functools.wraps(method, updated=())
    def intercepted(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        frame = sys._getframe(1)
        who = role(frame.f_globals.get("__name__"))
        while who == "pandas" and frame.f_code.co_name in FORWARDERS and frame.f_back:
            if name in ("columns", "index", "name") and frame.f_code.co_name == "__setattr__":
                return method(self)  # only to see that it exists
            frame = frame.f_back
            who = role(frame.f_globals.get("__name__"))
        if thread.busy and who != "user":
            return method(self, *args, **kwargs)
        if who == "pandas":
            return unfollowed(functions.follow_function, name, method, self, args, kwargs, frame)
        if quiet:
            return unfollowed(method, self, *args, **kwargs)
        return methods.follow(name, method, self, args, kwargs, user_frame(frame))

    return intercepted


def _attribute(name: str, original: Any) -> property:
    """An attribute that is worked out on each access, as ``df.index`` and ``series.dt`` are."""

    # pandas 2 would keep an accessor in the instance, and its lineage with it, so its class is called instead.
    getter = getattr(original, "_accessor", None) or getattr(original, "fget", None)

    def write(self: Any, value: Any) -> None:
        original.__set__(self, value)

    writer = _intercepting(f"{name}=", write) if name in ("index", "columns") else write
    return property(_intercepting(name, getter or original.__get__), writer, doc=original.__doc__)


def subclass(base: type) -> type:
    # Airflow picks XCom's serialiser by qualified name, and messages and reprs show it, so the name is the base's.
    members: dict[str, Any] = {"__module__": base.__module__, "__doc__": base.__doc__, "__reduce_ex__": _reduce}
    for name in dir(base):
        original = inspect.getattr_static(base, name)
        public = not name.startswith("_") or name.endswith("__") or name in _QUIET or name.startswith("_constructor")
        if name in _UNTOUCHED or not public:
            continue
        if name.endswith("_from_mgr") and base in _EMPTY:
            members[name] = _intercepting(name, _as_plain(getattr(_EMPTY[base], name)))
        elif inspect.isfunction(original):
            members[name] = _intercepting(name, original)
        elif isinstance(original, property) or type(original).__module__.startswith("pandas."):
            members[name] = _attribute(name, original)
    if issubclass(base, PANDAS):
        members["__array_function__"] = _intercepting("__array_function__", _array_function)
        members["compare"] = _intercepting("compare", _as_plain_copies(base.compare))
    return type(base)(base.__name__, (base, Tracked), members)


def _as_plain(build: Callable[..., Any]) -> Callable[..., Any]:
    """For a subclass, pandas would build each result twice."""
    return lambda self, *args, **kwargs: build(*args, **kwargs)


def _reduce(self: Any, protocol: int) -> tuple[Any, ...]:
    """Pickle as the plain object: lineage belongs to the process that saw it happen."""
    state = self.__getstate__() if isinstance(self, PANDAS) else {k: v for k, v in vars(self).items() if k != SLOT}
    return copyreg._reconstructor, (type(self).__mro__[1], object, None), state  # type: ignore[attr-defined]


def _array_function(self: Any, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
    if not all(issubclass(kind, Tracked | np.ndarray) for kind in types):
        return NotImplemented
    return func._implementation(*args, **kwargs)


def _as_plain_copies(method: Callable[..., Any]) -> Callable[..., Any]:
    """For ``compare``, which wants two objects of the very same class."""

    def plain(value: Any) -> Any:
        return value.copy(deep=False) if is_tracked(value) else value

    return lambda *args, **kwargs: method(*map(plain, args), **{key: plain(value) for key, value in kwargs.items()})
