"""A tracked frame's history, as plain values."""

import functools
import os
import sys
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import attrs

from airflow_lineage_provider.datasets import Dataset
from airflow_lineage_provider.frames import locations
from airflow_lineage_provider.frames.call_stack import unfollowed
from airflow_lineage_provider.frames.history import ancestry, node_for, types_of
from airflow_lineage_provider.frames.output_lineage import columns_of, levels_of, lineage_of, note_on
from airflow_lineage_provider.frames.plain_values import decisions
from airflow_lineage_provider.frames.plain_values.caller import Caller
from airflow_lineage_provider.frames.tables import PANDAS, Node, axes, table_of
from airflow_lineage_provider.model import DatasetId, Field, Lineage

_IN_MEMORY = DatasetId("pandas", "output")


class Origin(NamedTuple):
    """A column of an input."""

    dataset: str
    column: str


@attrs.frozen(cache_hash=True)
class Frame:
    """A frame at one point of a recipe. Only an input or the output has a dataset."""

    name: str
    columns: tuple[Field, ...] = attrs.field(hash=False)
    dataset: DatasetId | None = None


@attrs.frozen
class Step:
    name: str
    inputs: tuple[Frame, ...]
    output: Frame


@attrs.frozen(kw_only=True)
class TransformRecipe:
    """How a frame was made. It holds names and types, never cell values."""

    inputs: tuple[Frame, ...]
    steps: tuple[Step, ...]
    """In the order in which they ran."""
    intermediates: tuple[Frame, ...]
    output: Frame
    lineage: Lineage
    """From the inputs to the output, with nothing between."""
    origins: Mapping[Hashable, frozenset[Origin]]
    notes: Mapping[Hashable, str]


def recipe_of(df: Any, output: Dataset | str | os.PathLike[str] | None = None) -> TransformRecipe:
    """How a frame or series was made. Of one that is not tracked, every column is unknown.

    ``output`` names the result. By default it is the dataset that the frame was just written to, if any.
    """
    if not isinstance(df, PANDAS):
        raise TypeError(f"recipe_of takes a DataFrame or a Series, not {type(df).__name__}")
    named = None if output is None else locations.declared(output).id
    recipe: TransformRecipe = unfollowed(_recipe, df, named, Caller(sys._getframe(1)))
    return recipe


def column_origins(recipe: TransformRecipe) -> tuple[dict[Any, set[Origin]], dict[Any, str]]:
    """The input columns that each column was made from, and a note for each column whose origins may be incomplete.

    Columns that only chose or ordered the rows are not origins: they are edges to ``*`` in ``recipe.lineage``.
    """
    return {label: set(origins) for label, origins in recipe.origins.items()}, dict(recipe.notes)


def _recipe(data: Any, named: DatasetId | None, caller: Caller) -> TransformRecipe:
    table = table_of(data)
    table = table.but(rows=table.rows | decisions.picks(caller))
    dataset = named or table.written or _IN_MEMORY
    levels = [level for level in levels_of(axes(data)[0], table) if level.label not in (None, *table.labels)]
    lineage = lineage_of(table, levels + columns_of(data, table), dataset)
    last = table.nodes[0] if table.ndim == 2 and len(table.nodes) == 1 else None
    if last is None or last.dataset:
        last = node_for("copy" if table.ndim == 2 else "select", table, types_of(data), table.nodes)
    frames: dict[Node, Frame] = {}
    steps: list[Step] = []

    @functools.cache
    def field(dataset: DatasetId | None, label: Hashable, kind: str) -> Field:
        return Field(locations.column_name(dataset or _IN_MEMORY, label), kind or None)

    fields: dict[tuple[int, int], tuple[Field, ...]] = {}  # nodes share their labels and types, so frames do too
    for node in ancestry([last]):
        if (key := (id(node.labels), id(node.types))) not in fields:
            fields[key] = tuple(map(functools.partial(field, node.dataset), node.labels, node.types, strict=False))
        if node is last:
            frames[node] = Frame(dataset.name, lineage.schemas[dataset].fields, dataset)
        else:
            name = node.dataset.name if node.dataset else f"frame {len(steps) + 1}"
            frames[node] = Frame(name, fields[key], node.dataset)
        if not node.dataset:
            steps.append(Step(node.step, tuple(dict.fromkeys(frames[one] for one in node.parents)), frames[node]))
    traces = table.columns
    return TransformRecipe(
        inputs=tuple(dict.fromkeys(frame for node, frame in frames.items() if node.dataset)),
        steps=tuple(steps),
        intermediates=tuple(step.output for step in steps[:-1]),
        output=frames[last],
        lineage=lineage,
        origins={label: frozenset(Origin(*one[1:]) for one in t.inputs) for label, t in traces.items()},
        notes={label: note for label, trace in traces.items() if (note := note_on(trace, table.rows))},
    )
