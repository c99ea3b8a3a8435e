"""A frame's table as the lineage of a dataset that it becomes."""

from collections.abc import Hashable, Iterable, Iterator

import attrs

from airflow_lineage_provider.frames.history import types_of
from airflow_lineage_provider.frames.locations import column_name
from airflow_lineage_provider.frames.tables import Table
from airflow_lineage_provider.frames.traces import UNNAMED, Trace
from airflow_lineage_provider.model import WHOLE, Column, ColumnEdge, DatasetId, Field, Gap, Lineage, Schema, merge


@attrs.frozen
class OutputColumn:
    label: Hashable
    type: str
    trace: Trace


def columns_of(data: object, table: Table) -> list[OutputColumn]:
    return [OutputColumn(*column) for column in zip(table.labels, types_of(data), table.traces, strict=True)]


def levels_of(index: object, table: Table) -> list[OutputColumn]:
    types = [level.dtype for level in getattr(index, "levels", [index])]
    return [OutputColumn(n, kind.name, trace) for n, kind, trace in zip(table.names, types, table.index, strict=True)]


def note_on(trace: Trace, rows: Trace) -> str | None:
    """Why a column's origins may be incomplete, or None if they are complete."""
    own, chose = trace.inputs, rows.inputs
    missing = {
        source
        for source, (kind, _, _) in trace.doubts | rows.doubts
        if source not in own and (kind == "DIRECT" or source not in chose)
    }
    reasons = sorted(trace.notes) + [
        f"its rows were chosen by a column that is not fully known ({note})" for note in sorted(rows.notes)
    ]
    if missing:
        names = sorted({name for _, _, name in missing - {UNNAMED}})
        shown = ", ".join(names[:5]) + (", ..." if names[5:] else "")
        reasons.append("it may depend on values that left pandas and came back" + (f" ({shown})" if names else ""))
    if not reasons:
        return None
    return f"{'Origins only partly known' if own else 'No known origin'}: {'; '.join(reasons)}."


def lineage_of(table: Table, columns: Iterable[OutputColumn], output: DatasetId) -> Lineage:
    """What making ``output`` out of these columns of a frame says."""
    read = merge(*(source.lineage for source in table.sources))
    edges, gaps = set(_edges(table.rows, Column(output, WHOLE))), []
    fields: dict[str, Field] = {}
    for column in columns:
        name, note = column_name(output, column.label), note_on(column.trace, table.rows)
        edges.update(_edges(column.trace, Column(output, name)))
        fields[name] = Field(name, column.type, note or (fields[name].description if name in fields else None))
        gaps += [Gap(note, output, name)] if note else []
    inputs = read.inputs.union(edge.source.dataset for edge in edges)
    made = Lineage(
        inputs=inputs,
        outputs=frozenset([output]),
        # What is not known may have come from anything that was read.
        sources={} if gaps else {output: inputs},
        edges=frozenset(edges),
        schemas={output: Schema(tuple(fields.values()))},
        gaps=tuple(gaps),
    )
    return merge(attrs.evolve(read, only_read=frozenset()), made)


def _edges(trace: Trace, target: Column) -> Iterator[ColumnEdge]:
    for (namespace, dataset, name), effect in trace.edges:
        yield ColumnEdge(Column(DatasetId(namespace, dataset), name), target, *effect)
