"""A running task's inlets and outlets: inherited, rendered and named, on copies."""

import os
from collections.abc import Iterable
from typing import Any

import attrs
from airflow.sdk import Asset, AssetAlias, BaseOperator

from airflow_lineage_provider import naming
from airflow_lineage_provider.datasets import Dataset, File, Inherited, Table, Topic
from airflow_lineage_provider.integration import foreign, handoff, inheritance
from airflow_lineage_provider.integration.places import Places
from airflow_lineage_provider.integration.preparation import flattened
from airflow_lineage_provider.integration.safety import Problems, describe, guarded, log
from airflow_lineage_provider.integration.templates import Templates
from airflow_lineage_provider.model import Lineage, merge

SIDES = ("inlets", "outlets")


class _WithDropped(list[Any]):
    """A list that lost some entries. The rest keep their positions, or ``outlets[1]`` would be another file."""

    def __init__(self, entries: Iterable[Any] = ()) -> None:
        entries = list(entries)
        super().__init__(entry for entry in entries if entry is not None)
        self.lost = [position for position, entry in enumerate(entries) if entry is None]

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, int):
            position += len(self) + len(self.lost) if position < 0 else 0
            if position in self.lost or position < 0:
                raise IndexError(f"there is no dataset at position {position}; the log says if it was dropped")
            position -= sum(lost < position for lost in self.lost)
        return super().__getitem__(position)


class Declarations:
    def __init__(self, ti: Any, context: Any, places: Places, problems: Problems) -> None:
        self._ti, self._context, self._places, self._problems = ti, context, places, problems
        self._templates = Templates(ti, context)
        self._lists: dict[str, list[Any]] = {}
        self._declared: dict[str, list[Any]] = {}
        self._attached: set[str] = set()

    def resolve(self) -> None:
        if not self._templates.depth:
            for side in SIDES:
                self.resolved(side)

    def resolved(self, side: str) -> list[Any]:
        """The list that the operator, its templates and the context share from now on."""
        task = self._ti.task
        if side not in self._lists:
            self._lists[side] = declared = list(getattr(task, side))  # what a template sees of its own list
            markers = [item for item in declared if isinstance(item, Inherited)]
            entries = []
            for item in declared:
                if not isinstance(item, Inherited):
                    entries.append(self._settled_or_none(item))
                elif item is markers[0] and side == "inlets":
                    entries += self._inherited(markers)
            self._lists[side] = _WithDropped(entries) if any(entry is None for entry in entries) else entries
            self._context[side], self._declared[side] = self._lists[side], list(self._lists[side])
            if isinstance(task, BaseOperator):  # a task that failed to unmap is shared with its siblings
                setattr(task, side, self._lists[side])
        return self._lists[side]

    def current(self, side: str) -> list[Any]:
        """All that is on one side now. A list that the task put in place of ours replaces what was declared."""
        shared = self.resolved(side)
        held = [
            self._context[side],
            getattr(self._ti.task, side) if isinstance(self._ti.task, BaseOperator) else shared,
        ]
        replacements = [value for value in held if value is not shared]
        replaced = set(map(id, self._declared.get(side, ()))) if replacements else set()
        found = flattened(
            [
                *(item for value in replacements for item in (value if isinstance(value, list) else [value])),
                *(item for item in shared if id(item) not in replaced),
            ]
        )
        items = {id(item): item for item in found if not isinstance(item, Inherited)}
        return [item for item in map(self._settled_or_none, items.values()) if item is not None]

    def lineage(self) -> Lineage:
        inlets, outlets = map(self.current, SIDES)
        aliased = [a for a in foreign.aliased_assets(self._context, outlets) if a.uri not in self._attached]
        return self.lineage_of(inlets, outlets + aliased, ignore_unknown=True)

    def lineage_of(
        self, inputs: Iterable[Any], outputs: Iterable[Any], *, ignore_unknown: bool = False, reraise: bool = False
    ) -> Lineage:
        """What any mix of datasets, ours or other tools', says. One that cannot be named is dropped.

        Inlets and outlets may also hold objects that are meant for other tools: hence ``ignore_unknown``.
        """
        parts = []
        for written, items in ((False, inputs), (True, outputs)):
            for item in items:
                try:
                    parts.append(self._as_lineage(item, written))
                except Exception as error:
                    if reraise:
                        raise
                    if ignore_unknown and isinstance(error, foreign.UnknownKind):
                        log.info("Lineage: %s", error)
                    else:
                        self._drop(item, error)
        return merge(*parts)

    def settle(self, dataset: Dataset) -> Dataset:
        """A rendered copy with its id worked out."""
        if dataset.settled:
            return dataset
        dataset = dataset.rendered(self._templates.render)
        if isinstance(dataset, Topic) and dataset.conn_id:
            found = naming.dataset(self._places.locate(dataset.conn_id).namespace, dataset.name)
        elif isinstance(dataset, Table) and dataset.conn_id:
            found = self._places.locate(dataset.conn_id).table(dataset.name)
        elif type(dataset) is File and not dataset.namespace and (folder := self._working_folder()):
            found = naming.file(dataset.name, folder)
        else:
            found = dataset.identify()
        foreign.check_rendered(found)
        return dataset.named(found)

    def _working_folder(self) -> str | None:
        """Where the operator runs its command, as BashOperator does."""
        folder = getattr(self._ti.task, "cwd", None)
        return self._templates.render(str(folder)) if isinstance(folder, str | os.PathLike) else None

    def aliased(self) -> list[Dataset]:
        return [outlet for outlet in self.current("outlets") if isinstance(outlet, Dataset) and outlet.asset_alias]

    def attach_to_aliases(self) -> None:
        """Attach outlets to their asset aliases. Airflow acts on them only if the task succeeds."""
        for outlet in self.aliased():
            with guarded(f"attach {outlet!r} to its asset alias"):
                texts = [naming.to_uri(outlet.id), *outlet.partition.values()]
                if texts != list(map(handoff.redacted_name, texts)):
                    raise ValueError("it holds a secret, which Airflow would store")
                asset = Asset(texts[0])
                if asset.uri not in self._attached:
                    events = self._context["outlet_events"][AssetAlias(outlet.asset_alias or "")]
                    events.add(asset, extra=dict(outlet.partition))
                    self._attached.add(asset.uri)

    def _as_lineage(self, item: Any, written: bool) -> Lineage:
        return self.settle(item).lineage(written) if isinstance(item, Dataset) else foreign.lineage(item, written)

    def _inherited(self, markers: list[Inherited]) -> list[Dataset]:
        datasets, problems = inheritance.inherit(self._ti, markers)
        for problem in problems:
            self._problems.note(problem)
        return datasets

    def _settled_or_none(self, item: Any) -> Any:
        try:
            if isinstance(item, Dataset):
                return self.settle(item)
            if foreign.is_openlineage(item) and "{" in item.namespace + item.name:
                render = self._templates.render
                return attrs.evolve(item, namespace=render(item.namespace), name=render(item.name))
        except Exception as error:
            self._drop(item, error)
            return None
        return item

    def _drop(self, item: Any, error: Exception) -> None:
        shown = repr(item) if isinstance(item, Dataset) else f"{type(item).__name__}({getattr(item, 'name', '')!r})"
        self._problems.warn(f"{shown} was dropped: {describe(error)}")
        # Events never hold template braces, so only the log can name the dataset.
        self._problems.add_gap(f"A declared {type(item).__name__} was dropped: {describe(error).partition('{')[0]}")
