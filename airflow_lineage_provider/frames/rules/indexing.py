"""Reading and writing with ``[]``, ``loc``, ``iloc``, ``at`` and ``iat``."""

from typing import Any

import numpy as np
import pandas as pd

from airflow_lineage_provider.frames.plain_values import decisions
from airflow_lineage_provider.frames.rules.call import Call
from airflow_lineage_provider.frames.rules.rows import chosen
from airflow_lineage_provider.frames.tables import CONSTANT, Table, axes
from airflow_lineage_provider.frames.traces import CONDITIONAL, FILTER, NOTHING, Trace, union

INDEXERS = ("loc", "iloc", "at", "iat")
_ALL = slice(None)


def _positional(call: Call) -> bool:
    return call.helper is not None and call.helper.kind.startswith("i")


def _whole(key: Any) -> bool:
    return key is Ellipsis or (isinstance(key, slice) and key == _ALL)


def _mask(key: Any) -> bool:
    if isinstance(key, list):
        return bool(key) and isinstance(key[0], bool | np.bool_)
    return key.boolean if isinstance(key, Table) else getattr(getattr(key, "dtype", None), "kind", "") == "b"


def _split(call: Call, key: Any, axis: Any) -> tuple[Any, Any]:
    """The key for the rows, and the key for the columns."""
    if call.subject.ndim == 1:
        return key, _ALL
    if not call.helper:
        rows = isinstance(key, slice) or _mask(key) or (isinstance(key, Table) and key.ndim == 2)
        return (key, _ALL) if rows else (_ALL, key)
    if type(key) is not tuple or len(key) != 2:
        return key, _ALL
    of_index = len(call.subject.index) > 1 and not _positional(call) and all(map(pd.api.types.is_scalar, key))
    return (key, _ALL) if of_index and key[1] not in axis else key


def _positions(call: Call, key: Any, axis: Any, labels: tuple[Any, ...]) -> int | list[int]:
    """The columns that a key names, as pandas itself finds them."""
    if _whole(key):
        return list(range(len(labels)))
    if type(key) is str and labels.count(key) == 1:
        return labels.index(key)
    if type(key) is list and all(type(one) is str for one in key) and axis.is_unique and axis.nlevels == 1:
        where = {label: position for position, label in enumerate(labels)}
        return [where[one] for one in key]
    probe = pd.Series(range(len(labels)), index=axis)
    found = probe.iloc[key] if _positional(call) else probe.loc[key]
    return found.tolist() if isinstance(found, pd.Series) else int(found)


def _selector(call: Call, key: Any) -> Trace:
    """What decides which rows a key picks."""
    if _whole(key):
        return NOTHING
    if _mask(key):
        return call.aligned(key, None)
    counted = (
        isinstance(key, slice) and not call.helper and all(isinstance(n, int | None) for n in (key.start, key.stop))
    )
    return call.trace(key) | (NOTHING if _positional(call) or counted else call.subject.keys)


def read(call: Call) -> Table | None:
    subject, key = call.subject, call.take("key")
    if subject.ndim == 1:
        return _read_series(call, key)
    if call.name == "get" and not isinstance(key, list) and key not in subject.axis:
        return None if call.ndim else CONSTANT
    call.take("default")
    rows, columns = _split(call, key, subject.axis)
    if isinstance(rows, Table) and rows.ndim == 2:
        return call.table(
            own | call.aligned(rows, c).via(CONDITIONAL) for c, own in zip(call.labels, call.kept(), strict=True)
        )
    by = _selector(call, rows).via(FILTER)
    if isinstance(columns, Table):
        header = subject.header | call.trace(columns).via(CONDITIONAL).doubted()
        return call.table(call.kept(), rows=by, header=header) if call.ndim == 2 else None
    found = _positions(call, columns, subject.axis, subject.labels)
    if isinstance(found, int):
        return call.table([subject.traces[found] | decisions.label(call.caller, columns)], rows=by)
    traces = [subject.traces[position] for position in found]
    if call.ndim == 2:
        return call.table(traces, rows=by, header=subject.header | decisions.label(call.caller, columns))
    if call.ndim == 0 or _whole(rows):
        return call.table([union(traces)], rows=by)
    return _across(call, traces, by)


def _across(call: Call, traces: Any, by: Trace = NOTHING) -> Table:
    """One row, as a series."""
    labels = axes(call.result)[0].tolist()
    parts = dict(zip(labels, traces, strict=True))
    index = [call.subject.header] * len(call.names)
    name = call.subject.keys | call.subject.rows | by
    distinct = len(parts) == len(labels)
    return call.table([union(traces)], rows=by, index=index, header=name, parts=parts if distinct else None)


def _read_series(call: Call, key: Any) -> Table:
    subject, parts = call.subject, call.subject.parts
    if parts is not None and call.ndim == 0 and (label := call.index[key] if _positional(call) else key) in parts:
        return call.table([parts[label]], rows=call.trace(key).via(FILTER) if _positional(call) else NOTHING)
    if parts is not None and call.ndim == 1:
        return chosen(call, _selector(call, key).via(FILTER))
    return call.table([subject.values], rows=_selector(call, key).via(FILTER))


def write(call: Call) -> Table | None:
    subject, key, value = call.subject, call.take("key"), call.take("value")
    axis = axes(call.result)[1]
    rows, columns = _split(call, key, axis)
    if isinstance(columns, Table):
        return None
    found = _positions(call, columns, axis, call.labels) if subject.ndim == 2 else 0
    targets = [found] if isinstance(found, int) else found
    traces = [*subject.traces, *[NOTHING] * (len(call.labels) - len(subject.traces))]
    by_cell = isinstance(rows, Table) and rows.ndim == 2
    selector = (NOTHING if by_cell else _selector(call, rows)) | call.rest()
    grew = call.index is None or len(call.index) != len(axes(call.result)[0])
    call.in_place = not _whole(rows) or isinstance(key, slice)
    one_row = not isinstance(found, int) and bool(call.helper)
    for place, target in enumerate(targets):
        label = call.labels[target]
        condition = selector - subject.keys if grew else selector
        condition |= call.aligned(rows, label) if by_cell else NOTHING
        new = _assigned(call, value, label, place, len(targets), one_row) | condition.via(CONDITIONAL)
        # The rows that a key leaves out keep what they had.
        traces[target] = (NOTHING if _whole(rows) else traces[target]) | (new - subject.rows)
    if not grew:
        return call.table(traces)
    if isinstance(value, Table) and value.ndim and _whole(rows):  # an empty frame takes its rows from the value
        return call.table(traces, rows=value.rows, index=value.index)
    return call.table(traces, rows=selector.via(FILTER), index=[level | call.trace(rows) for level in subject.index])


def _assigned(call: Call, value: Any, label: Any, place: int, count: int, one_row: bool) -> Trace:
    """What the ``place``-th of ``count`` columns gets from the value that is assigned."""
    if type(value) in (list, tuple) and len(value) == count > 1 and not any(isinstance(v, list | tuple) for v in value):
        return call.trace(value[place])
    if not isinstance(value, Table):
        return call.trace(value)
    rows = value.rows - call.subject.rows
    if value.ndim == 2 and call.helper and not _positional(call):
        return call.aligned(value, label) if count > 1 or label in value.columns else call.trace(value)
    if value.ndim == 2 and len(value.traces) == count and value.axis.nlevels == axes(call.result)[1].nlevels == 1:
        return value.traces[place] | rows | call.matching(value)
    if one_row and value.parts is not None and _positional(call) and len(value.parts) == count:
        return list(value.parts.values())[place] | rows
    if one_row and value.parts is not None and not _positional(call):
        return value.parts.get(label, NOTHING) | rows
    return value.values | rows | call.matching(value)


def insert(call: Call) -> Table:
    traces, place = list(call.subject.traces), call.take("loc")
    value = _assigned(call, call.take("value"), call.take("column"), 0, 1, one_row=False)
    traces.insert(place, (value | call.rest()) - call.subject.rows)
    return call.table(traces)


def pop(call: Call) -> Table | None:
    call.arguments["key"] = call.take("item")
    return read(call)


def item(call: Call) -> Table:
    position = call.take("position")
    return call.table([call.subject.traces[position if call.subject.ndim == 2 else 0]])


def row(call: Call) -> Table:
    call.take("position")
    return _across(call, call.subject.traces)


def iteration_keys(call: Call) -> Table:
    """What the first of each pair is made of."""
    subject = call.subject
    if call.helper:
        return Table(traces=(union(call.helper.keys),), rows=subject.rows)
    if call.name == "items" and subject.ndim == 2:
        return Table(traces=(subject.header,))
    return Table(traces=(subject.keys | (subject.values if subject.ndim == 1 else NOTHING),), rows=subject.rows)
