"""Finds the one dataset or job that a typed name stands for."""

import contextlib
import re
from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import DatasetId, JobId
from airflow_lineage_provider.store.database import KEYS
from airflow_lineage_provider.store.intake import DATASET_EVENTS
from airflow_lineage_provider.store.reader import IS_PLACEHOLDER, VISIBLE_DATASET, VISIBLE_JOB, Reader
from airflow_lineage_provider.store.results import UnknownName
from airflow_lineage_provider.store.tables import datasets, jobs

Named = DatasetId | JobId

IS_JOB = ~jobs.c.source.startswith(DATASET_EVENTS)
"""Dataset events are kept under rows of ``jobs`` too."""

_NOUNS = {DatasetId: "dataset", JobId: "job"}
_DATASETS = sa.select(datasets.c.namespace, datasets.c.name).where(VISIBLE_DATASET)
_JOBS = sa.select(jobs.c.namespace, jobs.c.name).distinct().where(VISIBLE_JOB, IS_JOB)
_PLACEHOLDERS = sa.select(datasets.c.namespace, datasets.c.name).where(
    datasets.c.leaf.in_(KEYS), IS_PLACEHOLDER, VISIBLE_DATASET
)


def leaf(name: str) -> str:
    """The last part of a name, which every short form of it shares."""
    return name.lower().replace("/", ".").rpartition(".")[2][-200:]


def storable(text: str) -> str:
    """Typed text without what no stored name holds, and a database driver would choke on."""
    return re.sub(r"[\x00\ud800-\udfff]", "\ufffd", text)


def placeholders_like(reader: Reader, found: Iterable[DatasetId]) -> list[DatasetId]:
    return [DatasetId(*row) for row in reader.fetch(_PLACEHOLDERS, {leaf(str(dataset)) for dataset in found})]


def find(reader: Reader, text: str, *kinds: type[Named], suggest: bool = True) -> Named:
    """The one dataset or job that the text names: in full, else without its namespace, else by its last parts."""
    text, noun = storable(text), " or ".join(_NOUNS[kind] for kind in kinds)
    for spelling in _spellings(text):
        ending = re.compile(rf"(?:^|[./]){re.escape(spelling)}\Z", re.IGNORECASE)
        by_kind = [list(_candidates(reader, kind, spelling)) for kind in kinds]
        best_first = (
            *([one for one in near if _full_name(one) == spelling] for near in by_kind),
            *([one for one in near if one.name == spelling] for near in by_kind),
            *([one for one in near if ending.search(_full_name(one))] for near in by_kind),
        )
        found = next(filter(None, best_first), [])
        if len(found) == 1:
            return found[0]
        if found:
            shown = [one if isinstance(one, DatasetId) else _full_name(one) for one in sorted(found, key=_full_name)]
            raise UnknownName(noun, text, shown, ambiguous=True)
    if not suggest:
        raise UnknownName(noun, text)
    everything = (one for kind in kinds for one in _candidates(reader, kind, None))
    raise UnknownName.among(noun, text, {one if isinstance(one, DatasetId) else one.name for one in everything})


def _spellings(text: str) -> list[str]:
    """What was typed, and the dataset's name if that is a URI or a relative path."""
    if "://" in text or text.startswith(("./", "../", "~/")):
        with contextlib.suppress(ValueError):
            return [text, str(naming.from_uri(text) if "://" in text else naming.file(text))]
    return [text]


def _candidates(reader: Reader, kind: type[Named], ending: str | None) -> Iterator[Named]:
    """Those whose names may end so, or with None, all."""
    query = _DATASETS if kind is DatasetId else _JOBS
    if ending is not None and kind is DatasetId:  # many files share a leaf such as "csv"
        query = query.where(
            datasets.c.leaf == leaf(ending), datasets.c.folded.endswith(ending.lower(), autoescape=True)
        )
    elif ending is not None:
        query = query.where(jobs.c.leaf == leaf(ending))
    return (kind(*row) for row in reader.rows(query))


def _full_name(named: Named) -> str:
    return str(named) if isinstance(named, DatasetId) else f"{named.namespace}/{named.name}"
