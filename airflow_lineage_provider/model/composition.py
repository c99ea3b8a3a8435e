"""Follow lineage through datasets that only pass rows on, such as temp tables and DataFrames."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Set

import attrs

from airflow_lineage_provider.model.lineage import WHOLE, Column, ColumnEdge, DatasetId, Lineage, merge

Effect = tuple[str, str, bool]
"""An edge's type, subtype and masking."""

_STRENGTH = {"IDENTITY": 0, "TRANSFORMATION": 1, "AGGREGATION": 2}


@functools.cache
def then(first: Effect, second: Effect) -> Effect:
    """The one effect that stands for ``first`` followed by ``second``."""
    if second[0] == "INDIRECT":
        return second
    if first[0] == "INDIRECT":
        return first
    return "DIRECT", max(first[1], second[1], key=_STRENGTH.__getitem__), first[2] or second[2]


def chain(first: ColumnEdge, second: ColumnEdge) -> ColumnEdge:
    """The one edge that stands for ``first`` followed by ``second``."""
    effect = then((first.type, first.subtype, first.masking), (second.type, second.subtype, second.masking))
    return ColumnEdge(first.source, second.target, *effect)


def compose(steps: Iterable[Lineage], hidden: Set[DatasetId]) -> Lineage:
    """Merge steps that ran in this order, leaving out the ``hidden`` datasets between them.

    A step sees only what earlier steps put into a hidden dataset since it was last overwritten or truncated.
    """
    origins: dict[DatasetId, dict[str, set[ColumnEdge]]] = defaultdict(lambda: defaultdict(set))
    feeders: dict[DatasetId, set[DatasetId]] = defaultdict(set)
    visible = []
    for step in steps:
        edges = {e for e in step.edges if e.source.dataset not in hidden}
        edges.update(
            chain(origin, e) for e in step.edges - edges for origin in origins[e.source.dataset][e.source.name]
        )
        sources = {}
        for output in step.outputs:
            direct = step.sources.get(output, step.inputs)
            through = direct & hidden
            sources[output] = (direct - hidden).union(*(feeders[dataset] for dataset in through))
            rows = [e for dataset in through for e in origins[dataset][WHOLE]]
            edges.update(attrs.evolve(e, target=Column(output, WHOLE)) for e in rows)
        for dataset, change in step.changes.items():
            if change.only_empties:
                origins[dataset].clear()
                feeders[dataset].clear()
        for edge in edges:
            if edge.target.dataset in hidden:
                origins[edge.target.dataset][edge.target.name].add(edge)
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
                columns_read={d: names for d, names in step.columns_read.items() if d not in hidden},
                schemas={d: schema for d, schema in step.schemas.items() if d not in hidden},
                changes={d: change for d, change in step.changes.items() if d not in hidden},
            )
        )
    return merge(*visible)
