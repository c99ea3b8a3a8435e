"""Operations that turn rows into columns, or columns into rows."""

from typing import Any

from airflow_lineage_provider.frames.rules.call import Call, each, listed
from airflow_lineage_provider.frames.rules.groups import group_key
from airflow_lineage_provider.frames.rules.summaries import by_function
from airflow_lineage_provider.frames.tables import Table
from airflow_lineage_provider.frames.traces import (
    AGGREGATION,
    CONDITIONAL,
    FILTER,
    GROUP_BY,
    JOIN,
    NOTHING,
    TRANSFORMATION,
    UNSEEN,
    Trace,
    union,
)


def explode(call: Call) -> Table:
    subject = call.subject
    exploded = listed(call.take("column")) or subject.labels
    pairs = zip(subject.labels, subject.traces, strict=True)
    traces = [trace.via(TRANSFORMATION) if label in exploded else trace for label, trace in pairs]
    rows = union(subject.columns[label] for label in exploded).via(JOIN)
    return call.table(traces, rows=rows, index=[NOTHING] if call.take("ignore_index") else None)


def melt(call: Call) -> Table | None:
    subject, fixed = call.subject, call.take_labels("id_vars")
    melted = call.take_labels("value_vars") or subject.labels
    renumber = call.take("ignore_index", True)
    call.arguments.clear()
    value = union(subject.named(label) for label in melted if label not in fixed)
    variables = [subject.header] * (len(call.labels) - len(fixed) - 1)
    traces = [*map(subject.named, fixed), *variables, value]
    return call.table(traces, index=[NOTHING] if renumber else None, header=NOTHING)


def pivot(call: Call) -> Table | None:
    subject = call.subject
    down, along, values = (call.take_labels(name) for name in ("index", "columns", "values"))
    rows, columns = ([group_key(call, key)[1] for key in keys] for keys in (down, along))
    if call.name == "pivot" and not down:
        rows = list(subject.index)
    if not rows:
        return None
    keys = [key for key in (*down, *along) if not isinstance(key, Table)]
    values = values or [label for label in subject.labels if label not in keys]
    plan = call.take("aggfunc", "mean")
    if isinstance(plan, dict):
        values = [label for label in values if label in plan]
    header = union(columns)
    extra = by_function(call, list(plan.values()) if isinstance(plan, dict) else plan) | call.rest()

    def trace(label: Any) -> Trace:
        # With several values, one level of the labels says which a column holds.
        levels = label if isinstance(label, tuple) else (label,)
        named = [level for level in levels[: len(levels) - len(columns)] if level in values]
        read = NOTHING if plan == "size" else union(map(subject.named, named[-1:] or values))
        cell = (read | extra).via(AGGREGATION) if call.name == "pivot_table" else read | extra
        return cell | header.via(CONDITIONAL)

    # Rows with no value are dropped, and totals are of the rows that have them all.
    dropping = call.name == "pivot_table" and plan != "size"
    present = union(map(subject.named, values)).via(FILTER) if dropping else NOTHING
    grouping = (union(rows) | header).via(GROUP_BY) | present
    return call.table(map(trace, call.labels), rows=grouping, index=rows, header=header)


def crosstab(call: Call) -> Table:
    down, along = call.take("index") or call.subject, call.take("columns")
    rows, columns = ([call.trace(key) for key in each(keys)] for keys in (down, along))
    values, header = call.take("values"), union(columns)
    counted = union(rows) | header if values is None else call.trace(values)
    cell = (counted | by_function(call, call.take("aggfunc"))).via(AGGREGATION) | header.via(CONDITIONAL)
    return call.table([cell] * len(call.labels), rows=(union(rows) | header).via(GROUP_BY), index=rows, header=header)


def unstack(call: Call) -> Table | None:
    subject = call.subject
    moved = subject.levels(call.take("level", -1))
    index = [level for position, level in enumerate(subject.index) if position not in moved]
    if not index:
        return None
    header = union(subject.index[position] for position in moved)
    if subject.ndim == 1:
        own = [subject.values] * len(call.labels)
    else:
        depth = subject.axis.nlevels
        own = [subject.named(label[0] if depth == 1 else label[:depth]) for label in call.result.columns]
    traces = [trace | header.via(CONDITIONAL) for trace in own]
    return call.table(traces, rows=subject.keys.via(GROUP_BY), index=index, header=subject.header | header)


def stack(call: Call) -> Table | None:
    subject, last = call.subject, call.take("level", -1) in (-1, call.subject.axis.nlevels - 1)
    call.arguments.clear()
    if call.ndim == 1:
        traces = [subject.values]
    elif last and subject.axis.nlevels == 2:
        traces = [union(t for label, t in subject.columns.items() if label[0] == kept) for kept in call.labels]  # type: ignore[index]
    else:
        return None
    index = [*subject.index, *[subject.header] * (len(call.names) - len(subject.index))]
    return call.table(traces, rows=(subject.values | subject.header).via(FILTER), index=index, header=NOTHING)


def transpose(call: Call) -> Table:
    subject = call.subject
    if subject.ndim == 1:
        return call.table(subject.traces, parts=subject.parts)
    trace = subject.values | subject.keys.via(CONDITIONAL)
    traces = [subject.by_row[label] for label in call.labels] if subject.by_row else [trace] * len(call.labels)
    return call.table(traces, index=[subject.header] * len(call.names), header=subject.keys)


def get_dummies(call: Call) -> Table | None:
    subject = call.subject
    if subject.ndim == 1:
        return None
    separator = call.take("prefix_sep", "_") if call.take("prefix") is None else None
    call.arguments.clear()
    encoded = [label for label in subject.labels if label not in call.labels]

    def trace(label: Any) -> Trace:
        if label in subject.columns:
            return subject.columns[label]
        fitting = [
            name for name in encoded if len(encoded) == 1 or (separator and label.startswith(f"{name}{separator}"))
        ]
        return subject.columns[fitting[0]].via(TRANSFORMATION) if len(fitting) == 1 else UNSEEN

    return call.table(map(trace, call.labels), header=union(subject.columns[label] for label in encoded))
