"""Operations on labels: copies, renames, and moves between the columns and the index."""

from airflow_lineage_provider.frames.rules.call import Call, each, listed
from airflow_lineage_provider.frames.rules.cells import export
from airflow_lineage_provider.frames.rules.rows import chosen
from airflow_lineage_provider.frames.tables import Table
from airflow_lineage_provider.frames.traces import FILTER, NOTHING, TRANSFORMATION, Trace, union


def keep(call: Call) -> Table | None:
    subject = call.subject
    if subject.ndim == 1 and call.name in ("pop", "__delitem__"):
        return chosen(call, subject.keys.via(FILTER))
    call.arguments.clear()  # labels and types, which choose columns but put nothing in them
    if call.name == "squeeze" and subject.ndim == 2 and call.ndim == 1 and len(subject.labels) > 1:
        return None
    index = None if len(call.names) == len(subject.index) else [subject.keys] * len(call.names)
    table = call.table(call.kept(), index=index, parts=subject.parts if call.ndim == 1 else None)
    return table.but(by_row=subject.parts) if call.name == "to_frame" else table


def _labelled(call: Call, given: object) -> Trace:
    """The header after new labels. They are taken for names, unless they are known to have been values."""
    edges = call.trace(given).edges
    return call.subject.header | Trace(edges) if edges else call.subject.header


def relabel(call: Call) -> Table:
    subject = call.subject
    default = 1 if call.name.startswith("add_") and subject.ndim == 2 else 0
    columns = call.take("axis", default) in (1, "columns")
    header = _labelled(call, call.take("columns", call.arguments.get("mapper") if columns else None))
    naming = call.name == "rename_axis" or (subject.ndim == 1 and isinstance(call.arguments.get("index"), str))
    if columns or naming or not call.arguments:
        call.arguments.clear()
        return call.table(subject.traces, header=header, parts=subject.parts if naming else None)
    given = call.rest()
    index = [(level | given).via(TRANSFORMATION) for level in subject.index]
    return call.table(subject.traces, header=header, index=index)


def set_axis(call: Call) -> Table:
    subject, given = call.subject, call.take("value", call.take("labels"))
    if call.name == "columns=" or call.along_columns():
        return call.table(subject.traces, header=_labelled(call, given))
    return call.table(subject.traces, index=[call.trace(given)] * len(call.names))


def set_index(call: Call) -> Table:
    index = [*(call.subject.index if call.take("append") else ()), *map(call.key, each(call.take("keys")))]
    call.arguments.clear()
    return call.table(call.kept(), index=index if len(index) == len(call.names) else [union(index)] * len(call.names))


def reset_index(call: Call) -> Table:
    subject = call.subject
    moved = sorted(subject.levels(call.take("level")))
    index = [level for position, level in enumerate(subject.index) if position not in moved]
    columns = [] if call.take("drop") else [subject.index[position] for position in moved]
    call.arguments.clear()
    return call.table([*columns, *subject.traces], index=index or [NOTHING])


def move_levels(call: Call) -> Table:
    subject = call.subject
    if call.along_columns():
        call.arguments.clear()
        return call.table(subject.traces)
    order = list(range(len(subject.index)))
    if call.name == "droplevel":
        dropped = subject.levels(call.take("level"))
        order = [position for position in order if position not in dropped]
    elif call.name == "swaplevel":
        i, j = subject.levels([call.take("i", -2), call.take("j", -1)])
        order[i], order[j] = j, i
    else:
        order = subject.levels(listed(call.take("order")))
    return call.table(subject.traces, index=[subject.index[position] for position in order])


def index(call: Call) -> Table:
    return call.table([call.subject.keys])


def header(call: Call) -> Table:
    """What iterating gives: a frame's labels, but a series' values."""
    call.arguments.clear()
    if call.subject.ndim == 2 or call.name == "name":
        return Table(traces=(call.subject.header,))
    if call.name != "__iter__":
        return index(call)
    unpacked = call.subject.parts is None and call.caller.statement.unpacks()
    return call.table([call.subject.values]) if unpacked else export(call)
