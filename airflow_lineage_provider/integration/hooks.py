"""What hooks told Airflow's lineage collector during this task."""

from collections.abc import Iterator
from typing import Any

import attrs
from airflow.sdk import lineage as collection

from airflow_lineage_provider.datasets import File
from airflow_lineage_provider.integration.places import Places
from airflow_lineage_provider.integration.statements import Statement, code, is_script
from airflow_lineage_provider.model import Gap, Lineage, Query
from airflow_lineage_provider.regexes import lazy

_COLLECTIONS = {"inputs": "files read", "outputs": "files written", "extra": "SQL statements"}
_READS_FILE = lazy(r"(?is)\s*(COPY\b.*\bFROM\s+STDIN|LOAD\s+DATA\b.*\bINFILE\s+%s)")
_WRITES_FILE = lazy(r"(?is)\s*(COPY\b.*\bTO\s+STDOUT|SELECT\b.*\bINTO\s+OUTFILE\s+%s)")


class Collected:
    """Counts from its creation, since under ``dags test`` one collector serves every task."""

    def __init__(self) -> None:
        self._before = {kind: [entry.count for entry in _entries(kind)] for kind in _COLLECTIONS}

    def assets(self, kind: str) -> list[Any]:
        return [entry.asset for entry in self._new(kind)]

    def statements(self, places: Places) -> list[Statement]:
        return [_statement(entry.context, entry.value, places) for entry in self._sql_jobs()]

    def count_statements(self) -> int:
        return len(self._sql_jobs())

    def gaps(self) -> Iterator[Gap]:
        if not _has_collector():
            return
        for kind, what in _COLLECTIONS.items():
            limit = collection.MAX_COLLECTED_EXTRA if kind == "extra" else collection.MAX_COLLECTED_ASSETS
            if len(_entries(kind)) >= limit:
                yield Gap(f"Airflow's hook lineage collector keeps only {limit} {what}; any later ones are missing")

    def _sql_jobs(self) -> list[Any]:
        return [entry for entry in self._new("extra") if entry.key == "sql_job"]

    def _new(self, kind: str) -> list[Any]:
        before = dict(enumerate(self._before[kind]))
        return [entry for position, entry in enumerate(_entries(kind)) if entry.count > before.get(position, 0)]


def _has_collector() -> bool:
    """Whether a hook has made it. Making it here would load every provider."""
    return bool(collection.get_hook_lineage_collector.cache_info().currsize)


def _entries(kind: str) -> list[Any]:
    return getattr(collection.get_hook_lineage_collector().collected_assets, kind) if _has_collector() else []


def _statement(hook: Any, job: dict[str, Any], places: Places) -> Statement:
    text = sql if isinstance(sql := job.get("sql"), str) else ""
    # The collector does not tell one connection from the next. A script is taken to have had one to itself, and
    # the single statements of a hook to have shared one, as making a temp table would otherwise be pointless.
    session = None if is_script(text) else f"hook {id(hook)}"
    query = Query(text, session=session, rows=job.get("row_count"))
    try:
        place = places.locate_hook(hook)
    except Exception:  # its tables cannot be named, which the analysis records as a gap
        pass
    else:
        database, schema = job.get("default_db") or place.database, job.get("default_schema") or place.schema
        query = attrs.evolve(query, namespace=place.namespace, database=database, schema=schema)
    job_id = job.get("job_id")
    return Statement(query, hook, job_id and str(job_id), _bulk_file(text, job.get("sql_parameters")))


def _bulk_file(text: str, parameters: object) -> Lineage:
    """Hooks pass the file of a bulk load or dump as the statement's first parameter."""
    if isinstance(parameters, tuple) and isinstance(path := parameters[0], str):
        if _WRITES_FILE.match(code(text)):
            return File(path).lineage(written=True)
        if _READS_FILE.match(code(text)):
            read = File(path).lineage(written=False)
            return attrs.evolve(read, only_read=read.inputs)  # or it would feed every table that the task writes
    return Lineage()
