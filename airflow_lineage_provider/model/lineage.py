"""What a piece of work read and wrote, down to columns, and what is not known about it."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Protocol

import attrs

WHOLE = "*"
"""In place of a column's name: the dataset as a whole, which joins, filters and sorts act on."""


@attrs.frozen
class DatasetId:
    """A dataset's one name. Make it with ``naming``."""

    namespace: str
    name: str

    def __lt__(self, other: DatasetId) -> bool:  # the order that attrs writes is several times slower
        return (self.namespace, self.name) < (other.namespace, other.name)

    def __str__(self) -> str:
        if self.namespace in ("", "file"):
            return self.name
        return f"{self.namespace}/{self.name.removeprefix('/')}"


@attrs.frozen
class Column:
    dataset: DatasetId
    name: str

    def __lt__(self, other: Column) -> bool:
        return (self.dataset, self.name) < (other.dataset, other.name)


@attrs.frozen(order=True)
class ColumnEdge:
    """``target`` depends on ``source``. Types and subtypes are OpenLineage's."""

    source: Column
    target: Column
    type: str = "DIRECT"
    subtype: str = "IDENTITY"
    masking: bool = False


@attrs.frozen
class Field:
    name: str
    type: str | None = None
    description: str | None = None


@attrs.frozen
class Schema:
    """All the columns of a dataset, in order. A ``learned`` one comes from an earlier run and may be stale."""

    fields: tuple[Field, ...]
    learned: bool = False


class SchemaLookup(Protocol):
    def schema(self, dataset: DatasetId) -> Schema | None:
        """The dataset's columns, or None when they are not known."""


@attrs.frozen
class Gap:
    """Something that could not be worked out, why, and what it concerns."""

    reason: str
    dataset: DatasetId | None = None
    column: str | None = None
    statement: int | None = None
    """Position in the script, from 1."""


@attrs.frozen
class Change:
    kind: Literal["ALTER", "CREATE", "DROP", "OVERWRITE", "RENAME", "TRUNCATE"]
    previous: DatasetId | None = None

    @property
    def only_empties(self) -> bool:
        """The rows that were there are gone, and the columns stay."""
        return self.kind in ("OVERWRITE", "TRUNCATE")


@attrs.frozen(order=True)
class Partition:
    """The part of a dataset that was read or written."""

    dataset: DatasetId
    written: bool
    dimensions: tuple[tuple[str, str], ...]


@attrs.frozen(order=True)
class Symlink:
    """``other`` is another name for the data in ``dataset``, such as a table's folder."""

    dataset: DatasetId
    other: DatasetId
    type: str = "TABLE"


@attrs.frozen
class DatasetFacet:
    """An OpenLineage facet that the model has no field for, passed on as it is."""

    dataset: DatasetId
    slot: Literal["facets", "inputFacets", "outputFacets"]
    name: str
    body: Mapping[str, Any]


@attrs.frozen
class Flow:
    """Each of ``inputs`` feeds each of ``outputs``. Either may be empty."""

    inputs: frozenset[DatasetId]
    outputs: frozenset[DatasetId]


@attrs.frozen(kw_only=True)
class Lineage:
    inputs: frozenset[DatasetId] = frozenset()
    outputs: frozenset[DatasetId] = frozenset()
    sources: Mapping[DatasetId, frozenset[DatasetId]] = attrs.field(factory=dict)
    """The inputs of each output that was traced. Any other output depends on every input."""
    only_read: frozenset[DatasetId] = frozenset()
    """Inputs of a query that wrote nothing. Without this they would be taken to feed every output."""
    edges: frozenset[ColumnEdge] = frozenset()
    columns_read: Mapping[DatasetId, frozenset[str]] = attrs.field(factory=dict)
    """The columns that the work needs, even if it writes nothing from them. Of a dataset not here, nothing is known.

    ``WHOLE`` among them means that others may be read too. An output is here if the work filters its rows.
    """
    schemas: Mapping[DatasetId, Schema] = attrs.field(factory=dict)
    """Only those that this work declared or created."""
    changes: Mapping[DatasetId, Change] = attrs.field(factory=dict)
    partitions: frozenset[Partition] = frozenset()
    symlinks: frozenset[Symlink] = frozenset()
    facets: tuple[DatasetFacet, ...] = ()
    gaps: tuple[Gap, ...] = ()

    def schema(self, dataset: DatasetId) -> Schema | None:
        return self.schemas.get(dataset)

    def flows(self) -> list[Flow]:
        """Which inputs feed which outputs, grouped so as not to list every pair."""
        untraced = self.inputs.difference(self.only_read, *self.sources.values())
        groups: dict[frozenset[DatasetId] | None, set[DatasetId]] = defaultdict(set)
        for output in sorted(self.outputs):
            groups[self.sources.get(output)].add(output)
        flows = [
            Flow(self.inputs if traced is None else traced | untraced, frozenset(outputs))
            for traced, outputs in groups.items()
        ]
        if unused := self.inputs.difference(*(flow.inputs for flow in flows)):
            flows.append(Flow(unused, frozenset()))
        return flows

    def renamed(self, rename: Callable[[DatasetId], DatasetId]) -> Lineage:
        """Rename datasets wherever they stand. Those that end up with one name become one."""
        new = functools.cache(rename)

        def column(old: Column) -> Column:
            return Column(new(old.dataset), old.name)

        return Lineage(
            inputs=frozenset(map(new, self.inputs)),
            outputs=frozenset(map(new, self.outputs)),
            sources=_united((new(out), map(new, found)) for out, found in self.sources.items()),
            only_read=frozenset(map(new, self.only_read)),
            edges=frozenset(attrs.evolve(e, source=column(e.source), target=column(e.target)) for e in self.edges),
            columns_read=_united((new(dataset), names) for dataset, names in self.columns_read.items()),
            schemas={new(dataset): schema for dataset, schema in self.schemas.items()},
            changes={new(d): Change(c.kind, c.previous and new(c.previous)) for d, c in self.changes.items()},
            partitions=frozenset(attrs.evolve(p, dataset=new(p.dataset)) for p in self.partitions),
            symlinks=frozenset(Symlink(new(s.dataset), new(s.other), s.type) for s in self.symlinks),
            facets=tuple(attrs.evolve(f, dataset=new(f.dataset)) for f in self.facets),
            gaps=tuple(attrs.evolve(g, dataset=g.dataset and new(g.dataset)) for g in self.gaps),
        )


def merge(*parts: Lineage) -> Lineage:
    """The union of several accounts of one run. For a schema, change or facet, the later one stands."""
    return Lineage(
        inputs=frozenset(dataset for part in parts for dataset in part.inputs),
        outputs=frozenset(dataset for part in parts for dataset in part.outputs),
        sources=_united(pair for part in parts for pair in part.sources.items()),
        only_read=frozenset(dataset for part in parts for dataset in part.only_read),
        edges=frozenset().union(*(part.edges for part in parts)),
        columns_read=_united(pair for part in parts for pair in part.columns_read.items()),
        schemas={dataset: schema for part in parts for dataset, schema in part.schemas.items()},
        changes={dataset: change for part in parts for dataset, change in part.changes.items()},
        partitions=frozenset(partition for part in parts for partition in part.partitions),
        symlinks=frozenset(symlink for part in parts for symlink in part.symlinks),
        facets=tuple({(f.dataset, f.slot, f.name): f for part in parts for f in part.facets}.values()),
        gaps=tuple(dict.fromkeys(gap for part in parts for gap in part.gaps)),
    )


def _united[Item](pairs: Iterable[tuple[DatasetId, Iterable[Item]]]) -> dict[DatasetId, frozenset[Item]]:
    united: dict[DatasetId, set[Item]] = defaultdict(set)
    for dataset, items in pairs:
        united[dataset].update(items)
    return {dataset: frozenset(items) for dataset, items in united.items()}
