"""Operations that work out each column from itself and from their arguments."""

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from airflow_lineage_provider.frames.plain_values import origins
from airflow_lineage_provider.frames.rules.call import Call, Helper, each
from airflow_lineage_provider.frames.rules.summaries import per_column
from airflow_lineage_provider.frames.tables import Table, axes
from airflow_lineage_provider.frames.traces import (
    AGGREGATION,
    CONDITIONAL,
    EXPORTED,
    FILTER,
    JOIN,
    NOTHING,
    TRANSFORMATION,
    WINDOW,
    Trace,
    union,
)

_NUMPY_CELLWISE = {"around", "clip", "fix", "isclose", "isin", "nan_to_num", "round", "select", "where"}
_ANY = object()
"""In place of a label, when the result has no one label to line up by."""
_NUMPY_WRITES = {"copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"}


def _columnwise(call: Call, work: Callable[[Hashable, Trace], Trace], rows: Trace = NOTHING) -> Table:
    """Apply ``work`` to each column, and to each label of a series that runs across a frame's columns."""
    across = call.subject.parts if call.subject.parts is not None and call.ndim == 1 else {}
    parts = {label: work(label, trace) for label, trace in across.items()}
    if parts and len(parts) == len(call.result):
        return call.table([union(parts.values())], rows=rows, parts=parts)
    # Lining two frames up may add columns.
    return call.table(map(work, call.labels if not parts else [_ANY], call.kept(NOTHING), strict=False), rows=rows)


def _given(call: Call, values: Sequence[Any], across: bool) -> Callable[[Hashable], Trace]:
    """What some arguments give to the column of each label."""
    tables = [value for value in values if isinstance(value, Table)]
    plain = union([call.trace(value) for value in values if not isinstance(value, Table)])

    def given(label: Hashable) -> Trace:
        trace = plain
        for table in tables:
            trace |= call.aligned(table, label, across=across and label is not _ANY and table.ndim == 1)
        return trace

    return given


def _across(call: Call) -> bool:
    """Whether a series among the arguments is lined up with column labels."""
    axis = call.take("axis")
    return call.subject.parts is not None or (call.subject.ndim == 2 and axis not in (0, "index", "rows"))


def _take_all(call: Call) -> list[Any]:
    return [call.take(name) for name in list(call.arguments)]


def transform(call: Call) -> Table:
    across = _across(call)
    given = _given(call, _take_all(call), across)
    other = call.used[1] if call.name == "update" and call.subject.ndim == 2 and len(call.used) > 1 else None

    def work(label: Hashable, own: Trace) -> Trace:
        return own if other and label not in other.labels else (own | given(label)).via(TRANSFORMATION)

    return _columnwise(call, work)


def spread(call: Call) -> Table:
    """As ``transform``, for the operations that give each of a frame's columns its own item of a list or dict."""
    subject = call.subject
    for name in ("other", "lower", "upper") if subject.ndim == 2 else ():
        items: Any = call.arguments.get(name)
        if type(items) in (list, tuple, dict) and call.arguments.get("axis") not in (0, "index"):
            given = items if type(items) is dict else dict(zip(subject.labels, items, strict=False))
            parts = {label: call.trace(value) for label, value in given.items()}
            if len(parts) == len(subject.labels):
                call.arguments[name] = Table(ndim=1, traces=(union(parts.values()),), parts=parts)
    return transform(call)


def combine(call: Call) -> Table:
    """Arithmetic and its kin, whose result has the rows and columns of both sides."""
    subject, other = call.subject, call.arguments.get("other")
    table = spread(call)
    if not isinstance(other, Table) or other.ndim != subject.ndim or other.index_id is subject.index_id:
        return table.but(header=table.header | other.header) if isinstance(other, Table) else table

    def beside(level: int, name: Hashable) -> Trace:
        if name is not None and name in other.names:
            return other.index[other.names.index(name)]
        return other.index[level] if len(other.index) == len(table.index) else NOTHING if name else other.keys

    index = tuple(own | beside(level, table.names[level]) for level, own in enumerate(table.index))
    rows = other.rows | (subject.keys | other.keys).via(JOIN)
    traces = tuple(trace - rows for trace in table.traces)
    return table.but(traces=traces, index=index, rows=table.rows | rows, header=table.header | other.header)


def convert(call: Call) -> Table | None:
    """Operations that take a dict to say what to do to which column."""
    name = next((name for name in ("to_replace", "value", "dtype", "decimals") if name in call.arguments), "")
    plan = call.arguments.get(name)
    if call.arguments.get("method"):
        return carry(call)
    if call.name == "fillna" and call.along_columns() and isinstance(plan, dict | Table):
        return None
    if call.subject.ndim < 2 or not isinstance(plan, dict):
        return transform(call)
    if name == "to_replace" and "value" not in call.arguments and not all(isinstance(v, dict) for v in plan.values()):
        return transform(call)  # its keys are values to replace
    plan, rest = call.take(name), call.rest()
    return _columnwise(
        call, lambda c, own: (own | call.aligned(plan[c], c) | rest).via(TRANSFORMATION) if c in plan else own
    )


def choose(call: Call) -> Table:
    across = call.take("axis") in (1, "columns") or call.subject.parts is not None
    condition = _given(call, [call.take("cond")], call.subject.parts is not None)
    other = _given(call, [call.take("other")], across)
    return _columnwise(call, lambda c, own: (own | other(c)).via(TRANSFORMATION) | condition(c).via(CONDITIONAL))


def case_when(call: Call) -> Table:
    cases = [(call.aligned(test, None), call.aligned(value, None)) for test, value in call.take("caselist")]
    chosen = union(test.via(CONDITIONAL) | value for test, value in cases)
    return call.table([(call.subject.values | chosen).via(TRANSFORMATION)])


def look_up(call: Call) -> Table:
    """The argument is a table to look values up in, so its rows are not lined up with the subject's."""
    values = _take_all(call)
    if call.name == "isin" and call.ndim == 2 and isinstance(given := values[0], dict | Table):  # column by column
        wanted = given.get if isinstance(given, dict) else lambda _: given
        return _columnwise(call, lambda c, own: (own | call.aligned(wanted(c), c)).via(TRANSFORMATION))
    found = union(_entries(call, value) for value in values)
    if call.name != "isin":
        found |= union(value.keys for value in values if isinstance(value, Table)).via(JOIN)
    return _columnwise(call, lambda _, own: (own | found).via(TRANSFORMATION))


def _entries(call: Call, value: Any) -> Trace:
    """A list, set or dict that was made of series is no more than their values, so that is not noted."""
    table = origins.collected(call.caller, value) if type(value) in (list, set, dict) else None
    if table is None:
        return call.trace(value)
    call.used.append(table)
    return (table.values | table.rows) - EXPORTED


def carry(call: Call) -> Table | None:
    """Operations that carry values along an axis."""
    timed = call.arguments.get("freq") or (call.name == "interpolate" and call.arguments.get("method"))
    extra = call.subject.keys.via(WINDOW) if timed else NOTHING
    traces = _carried_across(call) if call.along_columns() else call.kept()
    return None if traces is None else call.table((own | extra).via(TRANSFORMATION) for own in traces)


def _carried_across(call: Call) -> Sequence[Trace] | None:
    """What each column reads of the others in its row."""
    own, name, periods = call.kept(), call.name, call.arguments.get("periods", 1)
    if name in ("rank", "interpolate"):
        return [union(own)] * len(own)
    unusual = call.arguments.keys() & {"fill_value", "freq", "limit", "method"}
    if unusual or name == "pct_change" or not isinstance(periods, int):
        return None
    if name in ("shift", "diff"):
        moved = [own[n - periods] if 0 <= n - periods < len(own) else NOTHING for n in range(len(own))]
        return moved if name == "shift" else [other and one | other for one, other in zip(own, moved, strict=True)]
    order = -1 if name in ("bfill", "backfill") else 1
    return list(itertools.accumulate(own[::order], Trace.__or__))[::order]


def apply(call: Call) -> Table | None:
    """A function of each cell or column. A Python function adds its note like any other argument."""
    subject = call.subject
    function = call.arguments.get("func")
    named = isinstance(function, str) and (call.name != "transform" or function in ("ngroup", "cumcount"))
    if isinstance(function, list | dict) or named:
        return None
    by_row, given = call.along_columns(), call.rest()
    given |= subject.keys if getattr(function, "__name__", "").startswith("idx") else NOTHING
    if by_row:  # a Python function may read any of the row's columns, so none is named
        return call.table([(given if given.notes else given | subject.values).via(TRANSFORMATION)] * len(call.labels))
    if subject.ndim == 2 and call.ndim == 1:
        return per_column(call, {label: (own | given).via(AGGREGATION) for label, own in subject.columns.items()})
    traces = [(own | given).via(TRANSFORMATION) for own in call.kept()]
    if not call.ndim or axes(call.result)[0].equals(call.index):
        return call.table(traces)
    every = union(traces) | subject.keys  # the function made rows of its own
    return call.table(traces, rows=every.via(FILTER), index=[every] * len(call.names))


def accessor(call: Call) -> Helper:
    return Helper("accessor", used=(call.subject,))


def access(call: Call) -> Table:
    """Anything under ``.str``, ``.dt`` or ``.cat``."""
    others = call.take("others")
    lined_up = union(call.aligned(other, _ANY) for other in each(others) if isinstance(other, Table))
    trace = call.subject.values | lined_up | call.trace(others)
    trace = (trace | call.rest()).via(TRANSFORMATION)
    index = [*call.subject.index, trace] if call.name == "extractall" else None
    rows = trace.via(JOIN) if index else NOTHING
    return call.table([trace] * len(call.labels), index=index, rows=rows)


def export(call: Call) -> Table:
    subject = call.subject
    keyed = call.name in ("to_dict", "to_records", "itertuples")
    traces = tuple(trace | EXPORTED for trace in subject.traces)
    rows = subject.rows | (subject.keys | subject.header).via(JOIN) if keyed else subject.rows
    return Table(labels=subject.labels, traces=traces, rows=rows)


def ufunc(call: Call) -> Table | None:
    function, method, inputs = call.take("ufunc"), call.take("method"), call.take("args", ())
    if method != "__call__" or function.signature or not call.ndim:
        return None
    given = _given(call, [value for value in inputs if value is not call.subject], _across(call))
    rows = union(value.rows for value in inputs if isinstance(value, Table) and value.ndim == call.ndim)
    return _columnwise(call, lambda label, own: (own | given(label)).via(TRANSFORMATION), rows)


def array_function(call: Call) -> Table | None:
    """A NumPy function sees only its arguments, so a single column or number that it gives is made of those."""
    name, args = call.take("func").__name__, list(call.take("args"))
    call.take("types")
    condition = call.trace(args.pop(0)).via(CONDITIONAL) if name in ("where", "select") and args[1:] else NOTHING
    if any(table.ndim == 2 for table in call.used) and np.ndim(call.result) == 2:
        if call.ndim != 2 or name not in _NUMPY_CELLWISE:
            return None
        given = _given(call, [value for value in args if value is not call.subject], across=True)
        return _columnwise(call, lambda label, own: (own | given(label)).via(TRANSFORMATION))
    if isinstance(call.result, list | tuple) or np.ndim(call.result) > 1 or call.result is None:
        return None
    link = TRANSFORMATION if np.ndim(call.result) else AGGREGATION
    trace = (union(map(call.trace, args)) | call.rest()).via(link) | condition
    if not call.ndim or axes(call.result)[0].is_(call.index):
        return call.table([trace])
    return call.table([trace], rows=trace.via(FILTER), index=[call.subject.keys | trace] * len(call.names))


def numpy_targets(name: str, result: object, arguments: Sequence[Any]) -> Iterator[Any]:
    """The arguments that a NumPy call wrote into. ``arguments`` are those of the protocol's method."""
    if name == "__array_function__":
        function, _, args, kwargs = arguments
        yield kwargs.get("out")
        if function.__name__ in _NUMPY_WRITES or kwargs.get("copy") is False:
            yield from args[:1]
    else:
        yield from arguments[2:3] if arguments[1] == "at" else ()
        for value in arguments[2:]:
            yield from value if type(value) is tuple else ()  # out=
