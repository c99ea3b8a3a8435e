"""pandas' own functions, such as ``pd.concat``, which cannot be wrapped without altering pandas.

They are noticed when they first touch a tracked object, and their arguments are read from the stack. Everything they
build from that object is then tracked, but gets its table only when used, since only then is it finished.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import pandas as pd

from airflow_lineage_provider.frames import rules
from airflow_lineage_provider.frames.call_stack import FORWARDERS, role, user_frame
from airflow_lineage_provider.frames.intercept import shared_memory
from airflow_lineage_provider.frames.intercept.methods import apply_rule, mark_unknown, safely
from airflow_lineage_provider.frames.plain_values import escapes
from airflow_lineage_provider.frames.plain_values.caller import Caller
from airflow_lineage_provider.frames.rules.call import Call
from airflow_lineage_provider.frames.tables import PANDAS, SLOT, Table, attach, frames_in, is_tracked
from airflow_lineage_provider.frames.traces import TRANSFORMATION

_KEY = "<lineage>"
"""Where the call is kept among the pandas function's variables, so that it lasts just as long."""
_METHODS = {"__setitem__", "join", "merge"}
"""Those of a plain frame that are followed when they are given a tracked one."""
_COMBINERS = {"concat", "join", "merge", "merge_asof"}


def follow_function(name: str, method: Callable[..., Any], self: Any, args: Any, kwargs: Any, frame: FrameType) -> Any:
    """Run a method that pandas called on a tracked object, though not on behalf of another of its methods."""
    call = safely(_users_call, self, frame)
    result = method(self, *args, **kwargs)
    if call is None:
        if name in rules.WRITES or kwargs.get("inplace"):
            safely(mark_unknown, self)
        return result
    if name == "__finalize__" and isinstance(call.arguments.get("objs"), Iterator):  # a generator, now run out
        parts = getattr(args[0], "input_objs", None) or getattr(args[0], "objs", ())
        call.arguments["objs"] = safely(call.resolve, list(parts))
    if name.startswith("_constructor") and isinstance(result, type):
        return lambda *args, **kwargs: _track_later(call, result(*args, **kwargs))
    return _track_later(call, result)


def _track_later(call: Call, result: Any) -> Any:
    if isinstance(result, PANDAS) and SLOT not in result.__dict__:
        attach(result, functools.partial(_finish, call))
    return result


def _track_on_return(call: Call, entry: FrameType) -> None:
    """Track a result that pandas builds from a plain frame. Only Python's profile hook gets to see it."""

    def watch(frame: FrameType, event: str, result: object) -> None:
        if frame is entry and event == "return":
            sys.setprofile(None)
            if result is not frame.f_locals.get("self"):
                safely(_track_later, call, result)

    if sys.getprofile() is None:
        sys.setprofile(watch)


def _finish(call: Call, result: Any) -> Any:
    return apply_rule(call.copy_for(result), rules.FUNCTIONS.get(call.name))


def _users_call(touched: Any, frame: FrameType) -> Call | None:
    """The call that the user made, if there is a rule for it. If not, values have left our sight."""
    entry = caller = frame
    builders = []
    while caller.f_back and role(module := caller.f_globals.get("__name__")) != "user":
        if role(module) == "pandas" and module != "pandas.util._decorators":
            entry = caller
        if module == "pandas.core.frame" and caller.f_code.co_name == "__init__":
            builders.append(caller)
        caller = caller.f_back
    if entry.f_code.co_name in FORWARDERS:
        return None
    variables = entry.f_locals
    if _KEY not in variables:
        variables[_KEY] = _begin(entry, dict(variables))
    call: Call | None = variables[_KEY]
    if call is None and isinstance(touched, PANDAS):
        lost = Call(entry.f_code.co_name, Caller(caller))
        lost.resolve(touched)
        escapes.record(None, apply_rule(lost, None), caller, alone=False)  # type: ignore[arg-type]
        if isinstance(variables.get("self"), PANDAS) and entry.f_code.co_name != "__init__":
            lost.release()
            _track_on_return(lost, entry)
        if entry.f_code.co_name == "__init__" and touched.ndim == 1 and not shared_memory.copies_on_write():
            shared_memory.mark_writable(touched, touched.array)  # pd.Series(s) is a view of s
    for builder in builders if call else ():
        _track_later(call, builder.f_locals["self"])  # type: ignore[arg-type]
    return call


def _begin(entry: FrameType, variables: dict[str, Any]) -> Call | None:
    name, target = entry.f_code.co_name, variables.get("self")
    if name == "__init__" and (type(target) is not pd.DataFrame or type(variables.get("data")) is dict):
        name, target = type(target).__name__, None
    method = name in _METHODS and type(target) is pd.DataFrame
    if name not in rules.FUNCTIONS or (target is not None and not method):
        if name in rules.WRITES or variables.get("inplace"):
            changed = variables.get("target", target)
            mark_unknown(changed if isinstance(changed, PANDAS) else getattr(changed, "obj", None))
        return None
    call = Call(name, Caller(user_frame(entry)))
    parameters = [key for key in inspect.getargs(entry.f_code).args if key != "copy" and (method or key != "self")]
    given = {key: variables[key] for key in parameters if not _default(entry, key, variables.get(key))}
    call.arguments = {key: call.resolve(value) for key, value in given.items()}
    if isinstance(call.arguments.get(parameters[0]), Table):
        call.subject = call.take(parameters[0])
    trace = call.subject.values | call.copy_for(None).rest()  # the plain values are recalled now, while they can be
    if call.subject.ndim == 1 and (kind := rules.PLAIN_RESULTS.get(name)):
        table = call.subject.but(labels=(None,), traces=(trace.via(TRANSFORMATION),))
        escapes.record(kind, table, call.caller.frame)
    call.release()
    if name == "__setitem__":
        _track_later(call, target)
    elif name in _COMBINERS and not ((first := frames_in(given[parameters[0]])) and all(map(is_tracked, first))):
        _track_on_return(call, entry)
    return call


def _default(entry: FrameType, name: str, value: object) -> bool:
    """Whether an argument is one that the user left out."""
    function = entry.f_globals.get(entry.f_code.co_name) or getattr(pd.DataFrame, entry.f_code.co_name, None)
    return value is None or (callable(function) and _defaults(function).get(name) is value)


@functools.cache
def _defaults(function: Callable[..., Any]) -> dict[str, object]:
    return {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}
