"""Group-bys, resampling and windows."""

from collections.abc import Hashable
from typing import Any

import attrs
import pandas as pd

from airflow_lineage_provider.frames.rules.call import Call, Helper, each, is_label, listed
from airflow_lineage_provider.frames.rules.summaries import RUNNING, by_function
from airflow_lineage_provider.frames.tables import Table
from airflow_lineage_provider.frames.traces import (
    AGGREGATION,
    FILTER,
    GROUP_BY,
    NOTHING,
    SORT,
    TRANSFORMATION,
    WINDOW,
    Trace,
    union,
)


def subject_of(helper: Helper, now: Table) -> Table:
    """The subject of a helper's method. If the frame has changed meanwhile, pandas may see it either way."""
    then = helper.used[0]
    if now is then:
        return now
    labels = tuple(dict.fromkeys(then.labels + now.labels)) if now.ndim == 2 else now.labels
    if now.ndim == 1:
        traces: tuple[Trace, ...] = (then.values | now.values,)
    else:
        traces = tuple(then.columns.get(label, NOTHING) | now.columns.get(label, NOTHING) for label in labels)
    index = tuple(level | now.keys for level in then.index) if now.index != then.index else then.index
    return then.but(labels=labels, traces=traces, index=index, rows=then.rows | now.rows)


def _helper(call: Call) -> Helper:
    return call.helper or Helper("")


def group_key(call: Call, by: Any) -> tuple[Hashable, Trace]:
    """The name and trace of one key to group by."""
    subject = call.subject
    if isinstance(by, pd.Grouper):
        name, level = by.key, by.level
        trace = subject.named(name) if name is not None else union(subject.index[n] for n in subject.levels(level))
        return name, trace.via(TRANSFORMATION) if by.freq else trace
    if isinstance(by, Table):
        return by.labels[0], call.aligned(by, None)
    if callable(by) or isinstance(by, dict):
        return None, (subject.keys | call.trace(by)).via(TRANSFORMATION)
    return by if is_label(by) else None, call.key(by)


def group_by(call: Call) -> Helper | None:
    subject, by, level = call.subject, call.take("by"), call.take("level")
    if call.along_columns():
        return None
    if by is None:
        keys = [(subject.names[position], subject.index[position]) for position in subject.levels(level)]
    else:
        keys = [group_key(call, one) for one in each(by)]
    names, traces = zip(*keys, strict=True)
    as_index, group_keys = call.take("as_index", True), bool(call.arguments.get("group_keys", True))
    return Helper("groupby", None, traces, names, as_index, group_keys, extent=call.rest(), used=tuple(call.used))


def resample(call: Call) -> Helper | None:
    helper, on = _helper(call), call.take("on")
    if call.along_columns():
        return None
    _, time = group_key(call, pd.Grouper(key=on, level=call.take("level")))
    keys, names = (*helper.keys, (time | call.rest()).via(TRANSFORMATION)), (*helper.names, on)
    return attrs.evolve(helper, kind="resample", keys=keys, names=names, used=tuple(call.used))


def window(call: Call) -> Helper | None:
    subject, helper, on = call.subject, _helper(call), call.take("on")
    if call.along_columns() or call.take("method") == "table":
        return None
    size = call.take("window", next(iter(call.arguments.get("args", ())), None))
    call.arguments["window"] = size
    timed = call.name == "rolling" and not isinstance(size, int)
    order = subject.named(on) if on is not None else subject.keys if timed else NOTHING
    return attrs.evolve(helper, kind="window", on=on, extent=helper.extent | order | call.rest(), used=tuple(call.used))


def select(call: Call) -> Helper:
    key = call.take("key")
    return attrs.evolve(_helper(call), selection=(key,) if is_label(key) else tuple(key))


def _selected(call: Call) -> Trace:
    selection = _helper(call).selection
    return call.subject.values if selection is None else union(map(call.subject.named, selection))


def _single(call: Call) -> bool:
    return call.subject.ndim == 1 or len(_helper(call).selection or ()) == 1


def _grouping(call: Call) -> Trace:
    return union(_helper(call).keys) | _helper(call).extent


def _source(call: Call, label: Any, plan: Any, named: dict[str, Any]) -> Trace:
    """What the aggregate that gave the result's column ``label`` read."""
    subject = call.subject
    if label in named:
        asked = named[label]
        if isinstance(asked, pd.NamedAgg):
            extra = call.trace([*getattr(asked, "args", ()), *getattr(asked, "kwargs", {}).values()] or None)
            return subject.named(asked.column) | by_function(call, asked.aggfunc) | extra
        if type(asked) is tuple:
            return subject.named(asked[0]) | by_function(call, asked[1])
        return _selected(call) | by_function(call, asked)
    if _single(call):
        return _selected(call) | by_function(call, list(plan.values()) if isinstance(plan, dict) else plan)
    if label not in subject.columns and isinstance(label, tuple):  # the column, then the function's name
        label = label[0] if subject.axis.nlevels == 1 else label[:-1]
    return subject.named(label) | by_function(call, plan[label] if isinstance(plan, dict) else plan)


def _plan(call: Call) -> tuple[Any, dict[str, Any]]:
    """The functions to aggregate with, and those that were given as ``name=(column, function)``."""
    if call.name not in ("agg", "aggregate"):
        return (call.name if call.name.startswith("idx") else None), {}
    plan = call.take("func")
    return plan, {} if plan is not None else call.take("kwargs", {})


def _summary(call: Call, traces: list[Trace], levels: tuple[Trace, ...] = ()) -> Table:
    """A result with a row for each group. The keys are its index, or with ``as_index=False`` its first columns."""
    keys = [*_helper(call).keys, *levels]
    rows = (_grouping(call) | union(levels)).via(GROUP_BY)
    if len(traces) < len(call.labels) or not _helper(call).as_index:
        columns = keys if len(keys) + len(traces) == len(call.labels) else _key_columns(call)
        return call.table([*columns, *traces], rows=rows, index=[NOTHING] * len(call.names))
    if len(keys) > len(call.names):
        keys = [union(keys)] * len(call.names)
    return call.table(traces, rows=rows, index=keys + [NOTHING] * (len(call.names) - len(keys)))


def _key_columns(call: Call) -> list[Trace]:
    """The keys that are the result's first columns. pandas 2 leaves out a key that was given as a series."""
    helper = _helper(call)
    if helper.as_index or call.ndim < 2:
        return []
    fronts = [label[0] if isinstance(label, tuple) and label not in helper.names else label for label in call.labels]
    present = [place for place, name in enumerate(helper.names) if name is None or name in fronts]
    if fronts[: len(present)] != [helper.names[place] for place in present]:
        raise LookupError("pandas gave a key a column of another name")
    return [helper.keys[place] for place in present]


def aggregate(call: Call) -> Table:
    plan, named = _plan(call)
    if plan == "size":
        return size(call)
    if not _helper(call).as_index and not set(_helper(call).names).isdisjoint(named):
        raise LookupError("an aggregate took a key's column")
    labels, rest = call.labels[len(_key_columns(call)) :], call.rest()
    return _summary(call, [(_source(call, label, plan, named) | rest).via(AGGREGATION) for label in labels])


def size(call: Call) -> Table:
    return _summary(call, [_grouping(call).via(GROUP_BY)])


def value_counts(call: Call) -> Table:
    helper, subject = _helper(call), call.subject
    counted = listed(call.take("subset")) or helper.selection or [c for c in subject.labels if c not in helper.names]
    levels = subject.traces if subject.ndim == 1 else tuple(map(subject.named, counted))
    rest = call.rest()  # such as bins, which make the rows
    return _summary(call, [(union(levels) | rest).via(AGGREGATION)], tuple(level | rest for level in levels))


def transform(call: Call) -> Table | None:
    if call.along_columns():
        return None
    function = call.take("func", call.take("arg"))
    groups = (_grouping(call) | (call.subject.keys if call.arguments.get("freq") else NOTHING)).via(WINDOW)
    if function in ("size", "cumcount", "ngroup"):
        own = [NOTHING if function != "size" or not _single(call) else _selected(call)] * len(call.labels)
    else:
        own = [_selected(call)] * len(call.labels) if _single(call) else list(call.kept())
    value = call.take("value")
    extra = (NOTHING if function in RUNNING.split() else by_function(call, function)) | call.rest()
    link = AGGREGATION if call.name == "transform" else TRANSFORMATION
    filled = [NOTHING if value is None else call.aligned(value, label) for label in call.labels]
    return call.table((trace | extra | fill).via(link) | groups for trace, fill in zip(own, filled, strict=True))


def number(call: Call) -> Table:
    return call.table([_grouping(call).via(WINDOW)])


def nth(call: Call) -> Helper:
    return attrs.evolve(_helper(call), kind="nth")


def pick(call: Call) -> Table:
    """Some of the rows of each group, or one group."""
    call.take("position")
    complete = _selected(call) if call.take("dropna") else NOTHING
    by = _grouping(call) | complete | call.key(call.take("weights")) | call.rest()
    return call.table([_selected(call)] if call.ndim == 1 else call.kept(), rows=by.via(FILTER))


def _prefixed(call: Call) -> list[Trace]:
    """The index of a result that has the subject's rows, perhaps under their groups' keys."""
    keys, own = _helper(call).keys, call.subject.index
    if len(call.names) == len(keys) + len(own):
        return [*keys, *own]
    return list(own) if call.names == call.subject.names else [union([*keys, *own])] * len(call.names)


def largest(call: Call) -> Table:
    by = _grouping(call) | _selected(call) | call.rest()
    return call.table([_selected(call)], rows=by.via(FILTER), index=_prefixed(call))


def apply(call: Call) -> Table | None:
    if not _helper(call).as_index:
        return None
    function = by_function(call, call.take("func")) | call.rest()
    by_key = _helper(call).group_keys and call.names == _helper(call).names
    if not _single(call):  # a Python function may read any column, but a row for each group is still under its key
        known = by_key and function.notes
        return _summary(call, [function] * len(call.labels)).but(header=function) if known else None
    made = _selected(call) | function
    trace, index, rows = made.via(AGGREGATION), list(_helper(call).keys), _grouping(call).via(GROUP_BY)
    if not by_key:  # the function made rows of its own
        trace, index = trace | _grouping(call).via(WINDOW), _prefixed(call)
        own = len(index) - len(call.subject.index)
        index[own:] = [level | made for level in index[own:]]
        rows |= made.via(FILTER) if len(call.result) != len(call.index) else NOTHING
    return call.table([trace] * len(call.labels), rows=rows, index=index)


def slide(call: Call) -> Table | None:
    helper, subject = _helper(call), call.subject
    if not helper.as_index or (call.name in ("corr", "cov") and not (_single(call) and call.ndim == 1)):
        return None
    plan, named = _plan(call)
    other = call.take("other")
    rest = (NOTHING if other is None else call.aligned(other, None)) | call.rest()
    extent = _grouping(call).via(WINDOW)
    traces = [
        subject.named(label)
        if label == helper.on and label is not None and call.ndim == 2
        else (_source(call, label, plan, named) | rest).via(AGGREGATION) | extent
        for label in call.labels
    ]
    index = _prefixed(call)
    if helper.on is not None and call.names[-1] == helper.on:
        index[-1] = subject.named(helper.on)
    return call.table(traces, rows=union(helper.keys).via(SORT), index=index)
