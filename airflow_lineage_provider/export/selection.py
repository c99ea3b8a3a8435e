"""What an export's NAME stands for: a dataset with everything upstream of it, a DAG, or ``DAG_ID/RUN_ID``."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import attrs

from airflow_lineage_provider.events import Event
from airflow_lineage_provider.model import DatasetId
from airflow_lineage_provider.store import UnknownName

if TYPE_CHECKING:
    from airflow_lineage_provider.store import Store


@attrs.frozen
class Dag:
    id: str
    run_id: str | None = None


def dag(store: Store, name: str) -> Dag | None:
    """The DAG or DAG run of this name, if its first part is a DAG's id."""
    dag_id, _, run_id = name.partition("/")
    if not store.runs(dag_id=dag_id, limit=1):
        return None
    if not run_id or store.runs(dag_id=dag_id, dag_run_id=run_id, limit=1):
        return Dag(dag_id, run_id or None)
    if store.search(name, limit=1):  # a folder may be called after a DAG
        return None
    recent = dict.fromkeys(f"{dag_id}/{run.dag_run_id}" for run in store.runs(dag_id=dag_id, limit=200))
    raise UnknownName("DAG run", name, list(recent)[:5])


def select(store: Store, name: str) -> DatasetId | Dag:
    """A DAG's id comes before a dataset's short name, since the dataset has a longer name and the DAG has not."""
    try:
        return dag(store, name) or store.resolve(name)
    except UnknownName as error:
        if error.ambiguous or not (dags := UnknownName.among("DAG", name, store.dag_ids()).candidates):
            raise
        raise UnknownName("dataset or DAG", name, [*dags, *error.candidates]) from None


def datasets(store: Store, name: str | None) -> list[DatasetId] | None:
    """None stands for all."""
    if name is None:
        return None
    chosen = select(store, name)
    return list((store.dag(chosen.id) if isinstance(chosen, Dag) else store.trace(chosen, "upstream")).datasets)


def events(store: Store, name: str | None) -> Iterator[Event]:
    """For a dataset, the events of the runs that wrote it or anything upstream of it."""
    if name is None:
        return store.events()
    chosen = select(store, name)
    if isinstance(chosen, Dag):
        return store.events(dag_id=chosen.id, dag_run_id=chosen.run_id)
    return store.events(writing=store.trace(chosen, "upstream").datasets)
