"""Rows that a task takes from one query, or from a file, may come back as another query's parameters."""

from collections import defaultdict
from collections.abc import Iterable, Set

from airflow_lineage_provider.model import WHOLE, Column, DatasetId, Gap, Lineage

_REASON = "It takes values from the task's code, which may have had them from anything that the task read"


def doubts(lineage: Lineage, bound: Iterable[Column], held: Set[DatasetId]) -> Lineage:
    """What to add to a task's lineage, if its code ``held`` rows of some datasets and filled the ``bound`` columns."""
    filled: dict[DatasetId, set[str]] = defaultdict(set)
    for column in bound:
        if held - {column.dataset}:
            filled[column.dataset].add(column.name)
    traced: dict[DatasetId, set[str]] = defaultdict(set)
    for edge in lineage.edges if filled else ():
        traced[edge.target.dataset].add(edge.target.name)
    # An output with no edges needs no gap, as nothing of its columns seems to be known.
    gaps = [
        Gap(_REASON, output, None if name == WHOLE else name)
        for output in sorted(filled.keys() & traced)
        for name in sorted(filled[output] - {WHOLE} or traced[output] | {WHOLE})
    ]
    sources = {output: frozenset(held - {output}) for output in filled.keys() & lineage.sources}
    return Lineage(sources=sources, gaps=tuple(gaps))
