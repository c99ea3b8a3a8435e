"""The lineage in an event's shape, and what the store derives from it to answer quickly."""

from collections import defaultdict
from collections.abc import Iterator

import attrs
import msgspec

from airflow_lineage_provider.events import read_lineage
from airflow_lineage_provider.model import WHOLE, Column, DatasetId, Lineage, Schema
from airflow_lineage_provider.store.names import storable
from airflow_lineage_provider.store.packing import Json
from airflow_lineage_provider.store.tables import Role


def lineage_of(shape: Json) -> Lineage:
    if dataset := shape.get("dataset"):  # a dataset event is read as a job that writes the dataset
        shape = {"producer": shape["producer"], "outputs": [dataset]}
        if facet := (dataset.get("facets") or {}).get("lineage"):
            shape["job"] = {"facets": {"lineage": {"entries": [{**facet, **dataset, "type": "DATASET"}]}}}
    lineage = _with_unlisted_inputs(read_lineage(shape))
    return _with_doubtful_schemas(lineage) if shape["producer"].endswith("/integration/dbt") else lineage


def _with_doubtful_schemas(lineage: Lineage) -> Lineage:
    """dbt rebuilds its outputs, and without a catalog lists only documented columns, with no sign that it does so."""
    listed = {output: (lineage.schema(output) or Schema(())).fields for output in lineage.outputs}
    return attrs.evolve(lineage, schemas={output: Schema(fields, learned=True) for output, fields in listed.items()})


def _with_unlisted_inputs(lineage: Lineage) -> Lineage:
    """A dataset that is named only as the source of a column feeds that column's dataset alone."""
    unlisted = [edge for edge in lineage.edges if edge.source.dataset not in lineage.inputs]
    if not unlisted:
        return lineage
    sources = {output: set(flow.inputs) for flow in lineage.flows() for output in flow.outputs}
    for edge in unlisted:
        sources[edge.target.dataset].add(edge.source.dataset)
    exact = {output: frozenset(found) for output, found in sources.items()}
    return attrs.evolve(lineage, inputs=lineage.inputs.union(*exact.values()), sources=exact)


def named_columns(lineage: Lineage) -> dict[DatasetId, set[str]]:
    """The columns of each dataset that an edge names, or that are read."""
    named = defaultdict(set, {dataset: set(names) for dataset, names in lineage.columns_read.items()})
    for edge in lineage.edges:
        named[edge.source.dataset].add(edge.source.name)
        named[edge.target.dataset].add(edge.target.name)
    return {dataset: names - {WHOLE} for dataset, names in named.items()}


def all_columns(lineage: Lineage) -> Iterator[Column]:
    yield from (Column(dataset, name) for dataset, names in named_columns(lineage).items() for name in names)
    yield from (Column(dataset, field.name) for dataset, schema in lineage.schemas.items() for field in schema.fields)


def index(shape: Json) -> tuple[Json, set[tuple[DatasetId, Role]]]:
    """The derived columns of a shape's row, and its rows of ``mentions``. It raises if the shape is malformed."""
    lineage = lineage_of(shape)
    roles = set(_roles(lineage))
    _check_types(lineage)
    if any("\0" in dataset.namespace + dataset.name for dataset, _ in roles):
        raise ValueError("a dataset's name holds a NUL character")
    column_names = storable(" ".join(sorted({column.name for column in all_columns(lineage)})).lower())
    return {"outline": _pack_outline(lineage), "has_gaps": bool(lineage.gaps), "column_names": column_names}, roles


def _check_types(lineage: Lineage) -> None:
    """What is stored must be readable for ever, so a number in place of a column's name is refused now."""
    fields = [field for schema in lineage.schemas.values() for field in schema.fields]
    msgspec.convert([(f.name, f.type, f.description) for f in fields], list[tuple[str, str | None, str | None]])
    msgspec.convert([(e.source.name, e.type, e.subtype) for e in lineage.edges], list[tuple[str, str, str]])
    msgspec.convert(list(lineage.columns_read.values()), list[frozenset[str]])


def _roles(lineage: Lineage) -> Iterator[tuple[DatasetId, Role]]:
    yield from ((dataset, Role.READ) for dataset in (*lineage.inputs, *lineage.columns_read))
    yield from ((dataset, Role.WRITTEN) for dataset in lineage.outputs)
    yield from ((dataset, Role.DESCRIBED) for dataset in lineage.schemas)
    for dataset, change in lineage.changes.items():
        if not change.only_empties:
            yield dataset, Role.DESCRIBED
        if change.previous:
            yield change.previous, Role.DESCRIBED
    for link in lineage.symlinks:
        yield from ((link.dataset, Role.LINKED), (link.other, Role.LINKED))


def _pack_outline(lineage: Lineage) -> bytes:
    """A lineage without its columns, which reads many times faster than a shape. Raises ValueError for wrong types."""
    kept = ("inputs", "outputs", "only_read", "sources", "symlinks", "gaps")
    packed = msgspec.msgpack.encode({field: getattr(lineage, field) for field in kept})
    unpack_outline(packed)
    return packed


def unpack_outline(packed: bytes) -> Lineage:
    return msgspec.msgpack.decode(packed, type=Lineage)
