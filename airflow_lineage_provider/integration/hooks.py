"""What hooks told Airflow's lineage collector during this task."""

from __future__ import annotations

import functools
import importlib.util
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from airflow_lineage_provider.datasets import File
from airflow_lineage_provider.integration.places import Places
from airflow_lineage_provider.model import Facets, Gap, Lineage, Query, merge

_MODULES = ("airflow.sdk.lineage", "airflow.lineage.hook")  # the second until Airflow 3.2
_COLLECTIONS = {"inputs": "files read", "outputs": "files written", "extra": "SQL statements"}
_READS_FILE = re.compile(r"\s*(COPY\b.*\bFROM\s+STDIN|LOAD\s+DATA\b.*\bINFILE\s+%s)", re.IGNORECASE | re.DOTALL)
_DECORATION = re.compile(r"--.*|/\*(?s:.*?)(?:\*/|\Z)|'[^']*'?|\s+")
_SETS_DEFAULT = re.compile(r"\s*(use|set\s.*(schema|search_path)|alter\s+session)\b", re.IGNORECASE)
_WRITES_FILE = re.compile(r"\s*(COPY\b.*\bTO\s+STDOUT|SELECT\b.*\bINTO\s+OUTFILE\s+%s)", re.IGNORECASE | re.DOTALL)
_SETS_SESSION = re.compile(
    r"\b(temp|temporary|volatile)\b|#\w|(^|;)\s*(use|set|declare|alter\s+session)\b", re.I | re.M
)


@attrs.frozen
class Statement:
    """One statement that a hook ran. Of its parameters, only the file of a bulk load is kept."""

    hook: Any
    query: Query
    query_id: str | None
    files: Lineage

    def is_part_of(self, script: str) -> bool:
        """Hooks split scripts and strip their comments."""
        return self.query.text in script or _bare(self.query.text) in _bare(script)

    def facets(self) -> Facets:
        known = self.query_id and self.query.namespace
        return {"externalQuery": {"externalQueryId": self.query_id, "source": self.query.namespace}} if known else {}


def reader() -> Any:
    """Hooks collect lineage only if some plugin names this class."""
    return importlib.import_module(next(filter(importlib.util.find_spec, _MODULES))).HookLineageReader


class Collected:
    """Counts from its creation, since under ``dags test`` one collector serves every task."""

    def __init__(self) -> None:
        self._before = {kind: [entry.count for entry in _entries(kind)] for kind in _COLLECTIONS}

    def assets(self, kind: str) -> list[Any]:
        return [entry.asset for entry in self._new(kind)]

    def statements(self, places: Places) -> list[Statement]:
        return [_statement(e.context, e.value, places) for e in self._new("extra") if e.key == "sql_job"]

    def gaps(self) -> Iterator[Gap]:
        for kind, what in _COLLECTIONS.items():
            if module := _module():
                limit = getattr(module, "MAX_COLLECTED_EXTRA", 200) if kind == "extra" else module.MAX_COLLECTED_ASSETS
                if len(_entries(kind)) >= limit:
                    yield Gap(f"Airflow's hook lineage collector keeps only {limit} {what}; any later ones are missing")

    def _new(self, kind: str) -> list[Any]:
        before = dict(enumerate(self._before[kind]))
        return [entry for position, entry in enumerate(_entries(kind)) if entry.count > before.get(position, 0)]


def in_session(statements: Sequence[Statement], position: int) -> tuple[Query, ...]:
    """One statement's query, after those that may have left temp tables or settings for it."""
    own = statements[position].query
    earlier = [s.query for s in statements[:position] if own.session and s.query.session == own.session]
    first = next((n for n, query in enumerate(earlier) if _SETS_SESSION.search(query.text)), len(earlier))
    return (*(attrs.evolve(query, earlier=True) for query in earlier[first:]), own) if own.text else ()


def doubts(statements: Sequence[Statement]) -> Iterator[Gap]:
    """A default that one statement sets is surely meant for the next, but may not have reached any after that."""
    shared = [statement.query for statement in statements if statement.query.session]
    for position, query in enumerate(shared):
        if _SETS_DEFAULT.match(query.text) and sum(q.session == query.session for q in shared[position:]) > 2:
            yield Gap("A hook changed its default schema; its later statements were taken to share that session")


@functools.lru_cache(16)
def _bare(sql: str, kept: str = "") -> str:
    """The text without comments, strings, spaces and, unless ``kept``, semicolons."""
    return _DECORATION.sub("", sql).replace(";", kept)


def _module() -> Any:
    """The collector's module, if a hook has made the collector. Making it here would load every provider."""
    for module in filter(None, map(sys.modules.get, _MODULES)):
        members = vars(module)
        cache_info = getattr(members.get("get_hook_lineage_collector"), "cache_info", None)
        if members.get("_hook_lineage_collector") or (cache_info and cache_info().currsize):
            return module
    return None


def _entries(kind: str) -> list[Any]:
    module = _module()
    return getattr(module.get_hook_lineage_collector().collected_assets, kind, []) if module else []


def _statement(hook: Any, job: dict[str, Any], places: Places) -> Statement:
    text = job.get("sql") if isinstance(job.get("sql"), str) else ""
    # The collector does not tell one connection from the next. A script is taken to have had one to itself, and
    # the single statements of a hook to have shared one, as making a temp table would otherwise be pointless.
    session = None if ";" in _bare(text or "", ";").rstrip(";") else f"hook {id(hook)}"
    query = Query(text or "", session=session, rows=job.get("row_count"))
    try:
        place = places.locate_hook(hook)
    except Exception:  # its tables cannot be named, which the analysis records as a gap
        pass
    else:
        database, schema = job.get("default_db") or place.database, job.get("default_schema") or place.schema
        query = attrs.evolve(query, namespace=place.namespace, database=database, schema=schema)
    parameters = job.get("sql_parameters")
    file = parameters[0] if isinstance(parameters, tuple) and isinstance(parameters[0], str) else None
    directions = enumerate((_READS_FILE, _WRITES_FILE))
    files = [File(file).lineage(bool(written)) for written, form in directions if file and form.match(query.text)]
    return Statement(hook, query, job.get("job_id") and str(job["job_id"]), merge(*files))
