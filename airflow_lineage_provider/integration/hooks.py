"""What hooks told Airflow's lineage collector during this task, and what ``engines`` adds to that."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from airflow_lineage_provider.datasets import File
from airflow_lineage_provider.integration.places import Places, place_of_engine
from airflow_lineage_provider.model import Facets, Gap, Lineage, Query

_MODULES = ("airflow.sdk.lineage", "airflow.lineage.hook")  # the second until Airflow 3.2
_MAX_ENGINE_STATEMENTS = 200
_COLLECTIONS = {"inputs": "files read", "outputs": "files written", "extra": "SQL statements"}
_READS_FILE = re.compile(r"\s*(COPY\b.*\bFROM\s+STDIN|LOAD\s+DATA\b.*\bINFILE\s+%s)", re.IGNORECASE | re.DOTALL)
_DECORATION = re.compile(r"--.*|/\*(?s:.*?)(?:\*/|\Z)|'[^']*'?|\s+")
_SETS_DEFAULT = re.compile(r"\s*(use|set\s.*(schema|search_path)|alter\s+session)\b", re.IGNORECASE)
_WRITES_FILE = re.compile(r"\s*(COPY\b.*\bTO\s+STDOUT|SELECT\b.*\bINTO\s+OUTFILE\s+%s)", re.IGNORECASE | re.DOTALL)
_SETS_SESSION = re.compile(
    r"(^|;)[ \t]*(use|set|declare|alter\s+session)\b|\bset_config\b", re.IGNORECASE | re.MULTILINE
)
_USES_TEMP_TABLE = re.compile(r"\b(temp|temporary|volatile)\b|#\w", re.IGNORECASE)
_ONLY_READS = re.compile(r"\s*select\b(?!.*(;\s*\S|\binto\b))", re.IGNORECASE | re.DOTALL)


@attrs.frozen
class Statement:
    """One statement that a hook or an engine ran. Of its parameters, only the file of a bulk load is kept."""

    hook: Any
    """None for an engine's."""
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
        self._from_engines: dict[tuple[Any, str], tuple[int, Statement]] = {}
        """By URL and text: how many statements hooks had run by then, and the engine's statement."""

    def wants(self, connection: Any, text: str) -> bool:
        return (
            len(self._from_engines) < _MAX_ENGINE_STATEMENTS and (connection.engine.url, text) not in self._from_engines
        )

    def add(self, connection: Any, text: str) -> None:
        """Keep a statement that ran on this SQLAlchemy connection."""
        # A pool hands the same session out again, and `info` lasts as long as that does.
        session = connection.info.setdefault("lineage_session", f"engine {len(self._from_engines)}")
        query = Query(text, session=session)
        with contextlib.suppress(LookupError):  # its tables cannot be named, which the analysis records as a gap
            query = place_of_engine(connection.engine).query(text, session=session)
        statement = Statement(None, query, None, Lineage())
        self._from_engines[connection.engine.url, text] = len(self._new("extra")), statement

    def assets(self, kind: str) -> list[Any]:
        return [entry.asset for entry in self._new(kind)]

    def statements(self, places: Places) -> list[Statement]:
        """In the order in which each first ran."""
        numbered = list(self._from_engines.values())
        for position, entry in enumerate(self._new("extra")):
            if entry.key == "sql_job":
                numbered.append((position, _statement(entry.context, entry.value, places)))
        return [statement for _, statement in sorted(numbered, key=lambda pair: pair[0])]

    def gaps(self) -> Iterator[Gap]:
        if len(self._from_engines) >= _MAX_ENGINE_STATEMENTS:
            yield Gap(f"Only {_MAX_ENGINE_STATEMENTS} statements of SQLAlchemy engines are kept; more may have run")
        if not (module := _module()):
            return
        for kind, what in _COLLECTIONS.items():
            limit = getattr(module, "MAX_COLLECTED_EXTRA", 200) if kind == "extra" else module.MAX_COLLECTED_ASSETS
            if len(_entries(kind)) >= limit:
                yield Gap(f"Airflow's hook lineage collector keeps only {limit} {what}; any later ones are missing")

    def _new(self, kind: str) -> list[Any]:
        before = dict(enumerate(self._before[kind]))
        return [entry for position, entry in enumerate(_entries(kind)) if entry.count > before.get(position, 0)]


def with_sessions(statements: Sequence[Statement]) -> Iterator[tuple[Query, ...]]:
    """For each statement, its query, after the earlier ones that may have left settings or temp tables for it."""
    earlier: dict[str | None, list[Query]] = defaultdict(list)
    with_temp_tables = set()
    for query in (statement.query for statement in statements):
        yield (*earlier[query.session], query) if query.text else ()
        if _USES_TEMP_TABLE.search(query.text):
            with_temp_tables.add(query.session)
        may_fill_one = query.session in with_temp_tables and not _ONLY_READS.match(query.text)
        if query.session and (may_fill_one or _SETS_SESSION.search(query.text)):
            earlier[query.session].append(attrs.evolve(query, earlier=True))


def session_gaps(statements: Sequence[Statement]) -> Iterator[Gap]:
    """A default that one statement sets is surely meant for the next, but may not have reached any after that."""
    shared = [statement.query for statement in statements if statement.hook and statement.query.session]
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
    text = sql if isinstance(sql := job.get("sql"), str) else ""
    # The collector does not tell one connection from the next. A script is taken to have had one to itself, and
    # the single statements of a hook to have shared one, as making a temp table would otherwise be pointless.
    session = None if ";" in _bare(text, ";").rstrip(";") else f"hook {id(hook)}"
    query = Query(text, session=session, rows=job.get("row_count"))
    try:
        place = places.locate_hook(hook)
    except Exception:  # its tables cannot be named, which the analysis records as a gap
        pass
    else:
        database, schema = job.get("default_db") or place.database, job.get("default_schema") or place.schema
        query = attrs.evolve(query, namespace=place.namespace, database=database, schema=schema)
    job_id = job.get("job_id")
    return Statement(hook, query, job_id and str(job_id), _bulk_file(text, job.get("sql_parameters")))


def _bulk_file(text: str, parameters: object) -> Lineage:
    """Hooks pass the file of a bulk load or dump as the statement's first parameter."""
    if isinstance(parameters, tuple) and isinstance(path := parameters[0], str):
        if _WRITES_FILE.match(text):
            return File(path).lineage(written=True)
        if _READS_FILE.match(text):
            read = File(path).lineage(written=False)
            return attrs.evolve(read, only_read=read.inputs)  # or it would feed every table that the task writes
    return Lineage()
