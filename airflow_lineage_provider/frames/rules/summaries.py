"""Operations that sum a column up, or a row."""

from collections.abc import Hashable
from typing import Any

from airflow_lineage_provider.frames.rules.call import Call
from airflow_lineage_provider.frames.tables import Table
from airflow_lineage_provider.frames.traces import AGGREGATION, FILTER, NOTHING, TRANSFORMATION, Trace, union, unknown

SUMMARIES = (
    "all any count idxmax idxmin kurt kurtosis max mean median min nunique prod product quantile sem skew std sum var"
)
RUNNING = "bfill backfill cumcount cummax cummin cumprod cumsum diff ffill interpolate ngroup pad pct_change rank shift"
_BY_NAME = {*SUMMARIES.split(), "describe", "first", "last", "ohlc", "size", "unique"}


def by_function(call: Call, function: Any) -> Trace:
    """What an aggregate reads beside its column: the index if it answers with a label, and anything if it is Python."""
    if isinstance(function, list | tuple):
        return union(by_function(call, one) for one in function)
    name = function if isinstance(function, str) else getattr(function, "__name__", "")
    if isinstance(function, str):
        own = NOTHING if name in _BY_NAME else unknown(f"it came through {name}, which is not followed as an aggregate")
    else:
        own = NOTHING if function is None else call.trace(function)
    return own | call.subject.keys if name.startswith("idx") else own


def per_column(call: Call, traces: dict[Hashable, Trace]) -> Table:
    """A result that has one value, or one column, for each of the subject's columns."""
    if call.ndim == 2:
        return call.table([traces[label] for label in call.labels], index=[NOTHING] * len(call.names))
    if call.ndim == 0 or call.subject.ndim == 1:
        return call.table([union(traces.values())], index=[NOTHING] * len(call.names))
    parts = {label: traces[label] for label in call.result.index}
    return call.table([union(parts.values())], index=[call.subject.header] * len(call.names), parts=parts)


def summarise(call: Call) -> Table | None:
    if call.arguments.get("method") == "table":  # quantiles of whole rows
        return None
    subject, columns = call.subject, call.summed()
    if call.along_columns():
        return call.table([(union(columns.values()) | subject.header).via(TRANSFORMATION)] * len(call.labels))
    extra = (subject.keys if call.name.startswith("idx") else NOTHING) | call.rest()
    return per_column(call, {label: (own | extra).via(AGGREGATION) for label, own in columns.items()})


def aggregate(call: Call) -> Table | None:
    subject, plan, columns = call.subject, call.take("func"), call.summed()
    if call.along_columns():
        trace = union(columns.values()) | by_function(call, plan)
        return call.table([trace.via(TRANSFORMATION)] * len(call.labels))
    if plan is None or (subject.ndim == 1 and (isinstance(plan, dict) or call.ndim == 2)):
        return None
    plans = plan if isinstance(plan, dict) else dict.fromkeys(columns, plan)
    return per_column(call, {c: (subject.columns[c] | by_function(call, f)).via(AGGREGATION) for c, f in plans.items()})


def describe(call: Call) -> Table | None:
    if call.along_columns() or not (table := summarise(call)):
        return None
    # Every column is as long as the one with most modes.
    return table.but(rows=table.rows | table.values.via(FILTER)) if call.name == "mode" and call.ndim == 2 else table


def dot(call: Call) -> Table | None:
    other = call.take("other")
    if call.ndim > 1 or (call.ndim == 1 and call.subject.ndim == 1):
        return None
    given = call.aligned(other, None) if call.subject.ndim == 1 else call.trace(other)
    return call.table([(call.subject.values | given).via(AGGREGATION if call.subject.ndim == 1 else TRANSFORMATION)])


def correlate(call: Call) -> Table:
    subject = call.subject
    if subject.ndim == 1:
        return call.table([(subject.values | call.aligned(call.take("other"), None)).via(AGGREGATION)])
    every = union(call.kept()).via(AGGREGATION)
    return call.table([every] * len(call.labels), index=[subject.header] * len(call.names))


def unique(call: Call) -> Table:
    return call.table([call.subject.values])
