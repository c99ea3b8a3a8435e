"""Follow one method call of the user's: read its arguments, let pandas run, then put lineage on what came back."""

import itertools
import logging
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import attrs
import pandas as pd
from pandas.core.common import apply_if_callable  # type: ignore[import-not-found]

from airflow_lineage_provider.frames import rules, writers
from airflow_lineage_provider.frames.call_stack import stand_in, thread, unfollowed
from airflow_lineage_provider.frames.history import as_one_step, with_step
from airflow_lineage_provider.frames.intercept import fast_path, shared_memory
from airflow_lineage_provider.frames.plain_values import branches, decisions, escapes
from airflow_lineage_provider.frames.plain_values.caller import Caller
from airflow_lineage_provider.frames.rules.call import Call, Helper, by_name
from airflow_lineage_provider.frames.tables import PANDAS, SLOT, Table, attach, axes, is_tracked, next_serial, table_of
from airflow_lineage_provider.frames.traces import CONDITIONAL, UNSEEN, union

log = logging.getLogger(__name__)

_TAKES_FUNCTIONS = {"__getitem__", "__setitem__", "where", "mask"}
_FORWARD = {f"__r{name}__": f"__{name}__" for name in rules.OPERATORS}
_OWN_FRAMES = {"eval": 3, "query": 4}
"""These look for @variables a fixed number of frames up, and some of the frames on the way are now ours."""


def follow(name: str, method: Callable[..., Any], self: Any, args: Any, kwargs: Any, frame: FrameType) -> Any:
    if name in rules.INDEXERS and isinstance(self, PANDAS):
        return attach(unfollowed(method, self), Helper(name, self))
    held = self.__dict__.get(SLOT)
    helper = held if isinstance(held, Helper) else None
    owner = helper.owner if helper else self
    if not isinstance(owner, PANDAS):
        return method(self, *args, **kwargs)
    if name == "assign" and kwargs and axes(self)[1].nlevels == 1:
        return _assign(method, self, kwargs, frame)
    if name in _TAKES_FUNCTIONS and (not helper or helper.kind in rules.INDEXERS):
        args, kwargs = _call_functions(name, owner, args, kwargs)
    was, thread.busy = thread.busy, True
    try:
        usual = name in fast_path.NAMES and not helper and not kwargs
        quick = safely(fast_path.find, name, self, args, frame) if usual else None
        call = None if quick else safely(_begin, name, helper, owner, by_name(method, args, kwargs), frame)
        if name in _OWN_FRAMES:
            kwargs = {**kwargs, "level": kwargs.get("level", 0) + _OWN_FRAMES[name]}
        operands = (self, *args)
        if name in _FORWARD and type(args[0]) is type(self).__mro__[1]:  # Python asked the subclass first
            method, operands = getattr(type(args[0]), _FORWARD[name]), (args[0], self)
        try:
            result = stand_in(frame)(method, operands, kwargs)
        except Exception as error:
            safely(_failed, call, owner, error, frame)
            raise
        if quick:
            safely(quick, result)
            return result
        changes = name in rules.WRITES or bool(kwargs.get("inplace"))
        if call is None:
            if changes:
                mark_unknown(owner)
            return result
        if (helper.kind if helper else None, name) in rules.ITERATORS:
            return _track_each(call, iter(result))
        safely(_end, call, result, changes, (*args, *kwargs.values()))
        return result
    finally:
        thread.busy = was


def safely(function: Callable[..., Any], *args: Any) -> Any:
    """No fault in tracking may reach the user's code."""
    try:
        return function(*args)
    except Exception:
        log.debug("Could not follow a pandas call", exc_info=True)
        return None


def mark_unknown(data: Any) -> None:
    """Mark a frame or series as changed in some unknown way."""
    if isinstance(data, PANDAS) and is_tracked(data):
        old = table_of(data)
        traces, index = (tuple(trace | UNSEEN for trace in some) for some in (old.traces, old.index))
        data.__dict__[SLOT] = old.but(traces=traces, index=index, parts=None)
        shared_memory.pass_on_write(data, old.traces)


def apply_rule(call: Call, rule: rules.Rule | None) -> Table | Helper:
    """What ``rule`` makes of the call. Without a rule, or if it fails, the result is unknown."""
    found = safely(_complete, call, rule) if rule else None
    found = found or call.unknown(f"it came through {rules.title(call)}, which is not followed when used like this")
    return found if isinstance(found, Helper) else with_step(rules.title(call), call.result, found, call.used)


def _complete(call: Call, rule: rules.Rule) -> Table | Helper | None:
    found = rule(call)
    if isinstance(found, Table) and (rest := call.rest()):
        parts = found.parts and {label: trace | rest for label, trace in found.parts.items()}
        return found.but(traces=tuple(trace | rest for trace in found.traces), parts=parts)
    return found


def _begin(name: str, helper: Helper | None, owner: Any, arguments: dict[str, Any], frame: FrameType) -> Call:
    call = Call(name, Caller(frame), helper)
    call.owner, call.subject, call.index = owner, call.resolve(owner), axes(owner)[0]
    if helper and helper.used:
        call.subject = rules.subject_of(helper, call.subject)
        call.used += helper.used
    for switch in ("inplace", "copy"):
        arguments.pop(switch, None)
    call.arguments = {key: call.resolve(value) for key, value in arguments.items()}
    return call


def _failed(call: Call | None, owner: Any, error: Exception, frame: FrameType) -> None:
    """An error tells the code that catches it something about the data."""
    used = call.used if call else [table_of(owner)]
    missing = isinstance(error, LookupError | AttributeError)
    told = union(table.keys | table.header if missing else table.values for table in used)
    escapes.record_error(told.via(CONDITIONAL).doubted(), frame)


def _end(call: Call, result: Any, changes: bool, arguments: tuple[Any, ...]) -> None:
    rule, owner = rules.find(call), call.owner
    if call.name in writers.FORMATS and not call.helper and writers.record(call):
        return
    if call.name in ("__array_function__", "__array_ufunc__"):
        for target in rules.numpy_targets(call.name, result, arguments):
            mark_unknown(target)
    if call.name == "apply" and owner.ndim == 2 and shared_memory.changes_its_argument(call.arguments.get("func")):
        mark_unknown(owner)
    if call.name == "pop":
        _track_result(call.copy_for(result), rules.pop)
    if changes or (result is None and not rule and not call.name.startswith("to_")):
        owner.__dict__[SLOT] = apply_rule(call.set_result(owner), rule)
        if call.name != "__setitem__" or call.helper or owner.ndim == 1 or call.in_place:
            shared_memory.pass_on_write(owner, call.subject.traces)
    elif result is not NotImplemented and not (isinstance(result, PANDAS) and any(result is one for one in arguments)):
        _track_result(call.set_result(result), rule)


def _track_result(call: Call, rule: rules.Rule | None) -> None:
    found, result, owner = apply_rule(call, rule), call.result, call.owner
    if isinstance(found, Helper):
        attach(result, attrs.evolve(found, owner=owner))
    elif not isinstance(result, PANDAS):
        alone = call.name not in ("__array__", "__iter__")  # zip(a, b) makes two of these calls from one position
        value = result[0] if call.name in ("factorize", "shape") else result
        if call.name == "__iter__" and owner.ndim == 1 and call.caller.statement.unpacks():
            value, alone = owner.dtype.type, True
        escapes.record(value, found, call.caller.frame, alone=alone)
        branches.mark(call.caller, found.values | found.rows)
        if shared_memory.writable(result) and not shared_memory.only_computes(call.caller):
            shared_memory.mark_writable(owner, result)
    elif result is not owner:
        attach(result, found)
        shared_memory.add_view(result, owner)


def _track_each(call: Call, pairs: Iterator[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
    """Track the frames or series that an iterator yields, each under a key."""
    rule = rules.ITERATORS[call.helper.kind if call.helper else None, call.name]
    keys = rules.iteration_keys(call)
    safely(escapes.record, None, keys.but(sources=call.subject.sources), call.caller.frame)
    call.release()

    def generate() -> Iterator[tuple[Any, Any]]:
        for position in itertools.count():
            if (pair := unfollowed(next, pairs, None)) is None:
                return
            if isinstance(pair[1], PANDAS):
                one = call.copy_for(pair[1])
                one.arguments["position"] = position
                unfollowed(safely, _track_result, one, rule)
            yield pair

    return generate()


def _call_functions(name: str, owner: Any, args: Any, kwargs: Any) -> tuple[Any, Any]:
    """Call the functions that pandas would call with the frame, while what they do can still be followed."""
    if name.startswith("__") and args:
        key = args[0]
        several = type(key) is tuple and any(map(callable, key))
        return (tuple(_called(part, owner) for part in key) if several else _called(key, owner), *args[1:]), kwargs
    return [_called(value, owner) for value in args], {key: _called(value, owner) for key, value in kwargs.items()}


def _called(value: Any, owner: Any) -> Any:
    return apply_if_callable(value, owner) if callable(value) and not isinstance(value, type) else value


def _assign(method: Callable[..., Any], self: Any, columns: dict[str, Any], frame: FrameType) -> Any:
    """As pandas does it, but so that each function is given a tracked frame. It is recorded as one step."""
    before, since = unfollowed(table_of, self), next_serial()
    data = attach(unfollowed(method, self), before)
    unfollowed(safely, shared_memory.add_view, data, self)
    for label, value in columns.items():
        follow("__setitem__", pd.DataFrame.__setitem__, data, (label, apply_if_callable(value, data)), {}, frame)
    unfollowed(safely, _end_assign, data, before, since, frame)
    return data


def _end_assign(data: Any, before: Table, since: int, frame: FrameType) -> None:
    table = table_of(data)
    table = table.but(rows=table.rows | decisions.conditions(Caller(frame)))
    attach(data, as_one_step("assign", data, table, [before], since))
