"""Operations that sum a column up, or a row."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from airflow_lineage_provider.frames.calls import Call, listed
from airflow_lineage_provider.frames.traces import AGGREGATION, GROUP_BY, NOTHING, TRANSFORMATION, Table, Trace, union


def by_function(call: Call, function: Any) -> Trace:
    """What an aggregate reads beside its column: the index if it answers with a label, and anything if it is Python."""
    if isinstance(function, list | tuple):
        return union(by_function(call, one) for one in function)
    if isinstance(function, str):
        return call.subject.keys if function.startswith("idx") else NOTHING
    return NOTHING if function is None else call.trace(function)


def _per_column(call: Call, traces: dict[Hashable, Trace]) -> Table:
    """A result that has one value, or one column, for each of the subject's columns."""
    if call.ndim == 2:
        return call.table([traces[label] for label in call.labels], index=[NOTHING] * len(call.names))
    if call.ndim == 0 or call.subject.ndim == 1:
        return call.table([union(traces.values())], index=[NOTHING] * len(call.names))
    parts = {label: traces[label] for label in call.result.index}
    return call.table([union(parts.values())], index=[call.subject.header] * len(call.names), parts=parts)


def summarise(call: Call) -> Table:
    subject = call.subject
    if call.along_columns():
        call.take("numeric_only")
        return call.table([(subject.values | subject.header).via(TRANSFORMATION)] * len(call.labels))
    extra = by_function(call, call.name) | call.rest()
    return _per_column(call, {label: (own | extra).via(AGGREGATION) for label, own in subject.columns.items()})


def aggregate(call: Call) -> Table | None:
    subject, plan = call.subject, call.take("func")
    if call.along_columns():
        return call.table([(subject.values | by_function(call, plan)).via(TRANSFORMATION)] * len(call.labels))
    if plan is None or (subject.ndim == 1 and (isinstance(plan, dict) or call.ndim == 2)):
        return None
    if call.ndim and any(name in str(plan) for name in ("cum", "rank", "shift", "diff", "abs")) and len(call.names) > 1:
        return None
    plans = plan if isinstance(plan, dict) else dict.fromkeys(subject.labels, plan)
    return _per_column(
        call, {c: (subject.columns[c] | by_function(call, f)).via(AGGREGATION) for c, f in plans.items()}
    )


def describe(call: Call) -> Table | None:
    return None if call.along_columns() else summarise(call)


def correlate(call: Call) -> Table:
    subject = call.subject
    if subject.ndim == 1:
        return call.table([(subject.values | call.aligned(call.take("other"), None)).via(AGGREGATION)])
    every = union(call.kept()).via(AGGREGATION)
    return call.table([every] * len(call.labels), index=[subject.header] * len(call.names))


def unique(call: Call) -> Table:
    return call.table([call.subject.values])


def value_counts(call: Call) -> Table:
    subject = call.subject
    keys = [subject.named(name) for name in listed(call.take("subset"))] or list(subject.traces)
    counted = union(keys) | call.rest()
    return call.table([counted.via(AGGREGATION)], index=keys, rows=counted.via(GROUP_BY))
