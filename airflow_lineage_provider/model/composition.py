"""Follow lineage through datasets that exist only on the way, such as temp tables and DataFrames."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Set

import attrs

from airflow_lineage_provider.model.lineage import WHOLE, Column, ColumnEdge, DatasetId, Lineage, merge

_STRENGTH = {"IDENTITY": 0, "TRANSFORMATION": 1, "AGGREGATION": 2}


def chain(first: ColumnEdge, second: ColumnEdge) -> ColumnEdge:
    """The one edge that stands for ``first`` followed by ``second``."""
    if "INDIRECT" in (first.type, second.type):
        subtype = second.subtype if second.type == "INDIRECT" else first.subtype
        return ColumnEdge(first.source, second.target, "INDIRECT", subtype)
    subtype = max(first.subtype, second.subtype, key=_STRENGTH.__getitem__)
    return ColumnEdge(first.source, second.target, "DIRECT", subtype, first.masking or second.masking)


def compose(steps: Iterable[Lineage], hidden: Set[DatasetId]) -> Lineage:
    """Merge steps that ran in this order, leaving out the ``hidden`` datasets between them.

    A step sees only what earlier steps put into a hidden dataset. One that is replaced needs a new id.
    """
    origins: dict[Column, set[ColumnEdge]] = defaultdict(set)
    feeders: dict[DatasetId, set[DatasetId]] = defaultdict(set)
    visible = []
    for step in steps:
        edges = {e for e in step.edges if e.source.dataset not in hidden}
        edges.update(chain(origin, e) for e in step.edges - edges for origin in origins[e.source])
        sources = {}
        for output in step.outputs:
            direct = step.sources.get(output, step.inputs)
            through = direct & hidden
            sources[output] = (direct - hidden).union(*(feeders[dataset] for dataset in through))
            rows = [e for dataset in through for e in origins[Column(dataset, WHOLE)]]
            edges.update(attrs.evolve(e, target=Column(output, WHOLE)) for e in rows)
        for edge in edges:
            if edge.target.dataset in hidden:
                origins[edge.target].add(edge)
        for output in step.outputs & hidden:
            feeders[output] |= sources[output]
        visible.append(
            attrs.evolve(
                step,
                inputs=step.inputs - hidden,
                outputs=step.outputs - hidden,
                sources={out: sources[out] for out in step.sources if out not in hidden},
                only_read=(step.inputs if step.outputs & hidden else step.only_read) - hidden,
                edges=frozenset(e for e in edges if e.target.dataset not in hidden),
                schemas={d: schema for d, schema in step.schemas.items() if d not in hidden},
                changes={d: change for d, change in step.changes.items() if d not in hidden},
            )
        )
    return merge(*visible)
