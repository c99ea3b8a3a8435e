"""SQL statements that a task ran through hooks or engines, and what one leaves in its session for the next."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from airflow_lineage_provider.model import Facets, Gap, Lineage, Query
from airflow_lineage_provider.regexes import lazy

_NOT_CODE = lazy(r"--.*|# .*|/\*(?s:.*?)(?:\*/|\Z)|'[^']*'?")
_WRITES = lazy(
    r"""(?i)(?<![\w."`\[])(?<!for )(?<!key )(insert|update|delete|merge|create|drop|alter|truncate|copy|into)\s"""
)
_SETS_DEFAULT = lazy(r"(?i)\s*(use|set\s.*(schema|search_path)|alter\s+session)\b")
_SETS_SESSION = lazy(r"(?im)(^|;)[ \t]*(use|set|declare|alter\s+session)\b|\bset_config\b")
_USES_TEMP_TABLE = lazy(r"(?i)\b(temp|temporary|volatile)\b|#\w")
_ONLY_READS = lazy(r"(?is)\s*select\b(?!.*(;\s*\S|\binto\b))")


@attrs.frozen
class Statement:
    """Of a statement's parameters, only the file of a bulk load or dump is kept."""

    query: Query
    hook: Any = None
    query_id: str | None = None
    files: Lineage = attrs.field(factory=Lineage)

    def is_part_of(self, script: str) -> bool:
        """Hooks split scripts and strip their comments."""
        return self.query.text in script or _squeezed(self.query.text).strip(";") in _squeezed(script)

    def facets(self) -> Facets:
        known = self.query_id and self.query.namespace
        return {"externalQuery": {"externalQueryId": self.query_id, "source": self.query.namespace}} if known else {}


def is_script(sql: str) -> bool:
    """Whether the text holds more than one statement."""
    return ";" in _squeezed(sql).rstrip(";")


def writes(sql: str) -> bool:
    return bool(_WRITES.search(code(sql)))


def with_sessions(statements: Sequence[Statement]) -> Iterator[tuple[Query, ...]]:
    """For each statement, its query, after the earlier ones that may have left settings or temp tables for it."""
    earlier: dict[str | None, list[Query]] = defaultdict(list)
    with_temp_tables = set()
    for query in (statement.query for statement in statements):
        yield (*earlier[query.session], query) if query.text else ()
        if _USES_TEMP_TABLE.search(query.text):
            with_temp_tables.add(query.session)
        may_fill_one = query.session in with_temp_tables and not _ONLY_READS.match(code(query.text))
        if query.session and (may_fill_one or _SETS_SESSION.search(code(query.text))):
            earlier[query.session].append(attrs.evolve(query, earlier=True))


def session_gaps(statements: Sequence[Statement]) -> Iterator[Gap]:
    """A default that one statement sets is surely meant for the next, but may not have reached any after that."""
    shared = [statement.query for statement in statements if statement.hook and statement.query.session]
    for position, query in enumerate(shared):
        if _SETS_DEFAULT.match(code(query.text)) and sum(q.session == query.session for q in shared[position:]) > 2:
            yield Gap("A hook changed its default schema; its later statements were taken to share that session")


@functools.lru_cache(16)
def code(sql: str) -> str:
    """The text with a space in place of each comment and string, which may hold any words."""
    return _NOT_CODE.sub(" ", sql)


@functools.lru_cache(16)
def _squeezed(sql: str) -> str:
    return "".join(code(sql).split())
