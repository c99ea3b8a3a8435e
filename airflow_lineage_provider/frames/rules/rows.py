"""Operations that choose or order rows, and leave the values in them as they are."""

from airflow_lineage_provider.frames.rules.call import Call
from airflow_lineage_provider.frames.tables import Table
from airflow_lineage_provider.frames.traces import FILTER, NOTHING, SORT, TRANSFORMATION, Trace, union


def chosen(call: Call, by: Trace) -> Table:
    """The subject's columns, in rows that depend on ``by`` and on the arguments left over."""
    index = [NOTHING] if call.take("ignore_index") else None
    parts, traces = None, call.kept()
    whole = call.subject.parts if call.ndim == 1 and not index else None
    if whole and all(label in whole for label in call.result.index):
        parts = {label: whole[label] for label in call.result.index}
        traces = [union(parts.values())]
    return call.table(traces, rows=by | call.rest().via(FILTER), index=index, parts=parts)


def by_position(call: Call) -> Table:
    return chosen(call, call.key(call.take("weights")).via(FILTER))


def by_label(call: Call) -> Table | None:
    subject, given = call.subject, call.arguments
    columns = (call.name == "filter" and subject.ndim == 2 and given.get("axis") is None) or call.along_columns()
    if call.name == "xs" and (columns or call.ndim < subject.ndim):
        return None
    wanted = call.take("columns")
    if columns or (wanted is not None and not {"index", "labels"} & given.keys()):
        for name in ("labels", "items", "like", "regex"):
            call.take(name)
        by = NOTHING
    else:
        by = subject.keys.via(FILTER)
    if not call.name.startswith("reindex"):
        return chosen(call, by)
    fill = call.trace(call.take("fill_value"))
    other = call.take("other")
    labels = call.rest() | (other.keys | other.rows if other else NOTHING)
    index = [level | labels for level in subject.index] if len(call.names) == len(subject.index) else None
    return call.table((trace | fill for trace in call.kept(NOTHING)), rows=by | labels.via(FILTER), index=index)


def _named(call: Call, *parameters: str) -> Trace:
    """The columns that the first of these arguments names, or all of them."""
    subject = call.subject
    given = next((call.take_labels(name) for name in parameters if call.arguments.get(name) is not None), None)
    return subject.values if given is None or subject.ndim == 1 else union(map(subject.named, given))


def by_values(call: Call) -> Table | None:
    if call.along_columns():
        return call.table(call.kept()) if call.name == "dropna" else None
    by = _named(call, "by", "subset", "columns")
    if call.name == "sort_values":
        return chosen(call, (by | call.rest()).via(SORT))
    return chosen(call, by.via(FILTER) | (by.via(SORT) if call.name.endswith("est") else NOTHING))


def sort_index(call: Call) -> Table:
    return chosen(call, NOTHING if call.along_columns() else (call.subject.keys | call.rest()).via(SORT))


def duplicated(call: Call) -> Table:
    return call.table([_named(call, "subset").via(TRANSFORMATION)])


def count(call: Call) -> Table:
    return call.table([NOTHING])
