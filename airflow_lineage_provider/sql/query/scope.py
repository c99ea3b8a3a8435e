"""What a name means at one place in a query."""

from collections.abc import Callable, Iterator, Sequence

import attrs
from sqlglot import exp

from airflow_lineage_provider.sql.relations import (
    FIELDS,
    NOTHING,
    STAR,
    UNLISTED,
    Origin,
    Relation,
    Table,
    Value,
    unknown,
)
from airflow_lineage_provider.sql.session import Session
from airflow_lineage_provider.sql.text.tokens import UNKNOWN

_NILADIC = {"current_user", "session_user", "current_schema", "current_role", "localtime", "localtimestamp", "default"}
_PSEUDO_COLUMNS = {
    "oracle": {"level", "rownum", "rowid", "sysdate", "systimestamp", "user", "uid", "ora_rowscn", "sqlerrm", "sqlcode"}
    | {"connect_by_isleaf", "connect_by_iscycle", "sessiontimezone", "dbtimezone"},
    "postgres": {"user", "ctid", "sqlerrm", "sqlstate", "found"},
    "redshift": {"sysdate", "current_user_id", "current_namespace", "current_aws_account"},
    "mysql": {"utc_date", "utc_time", "utc_timestamp"},
    "tsql": {"$action", "system_user", "user"},
    "hive": {"input__file__name", "grouping__id"},
    "snowflake": {"sqlerrm", "sqlcode", "sqlstate", "sqlrowcount"},
    "": {"sysdate", "systimestamp", "rownum"},
}
_WITHOUT_STRUCTS = ("mysql", "sqlite", "tsql", "oracle", "snowflake")


def _key(name: Sequence[str]) -> tuple[str, ...]:
    return tuple([part.lower().lstrip("#") for part in name])  # sqlglot drops the "#" of ``#temp.column``


@attrs.frozen(eq=False)
class Source:
    """An item of a FROM clause."""

    relation: Relation
    table: Table | None = None


@attrs.define
class Scope:
    session: Session
    parent: Scope | None = None
    ctes: dict[str, Relation] = attrs.field(factory=dict)
    sources: list[Source] = attrs.field(factory=list)
    qualifiers: dict[tuple[str, ...], Source] = attrs.field(factory=dict)
    visible: Relation = attrs.field(factory=Relation)
    """The columns of all sources, as ``*`` lists them."""
    rows: set[Origin] = attrs.field(factory=set)
    aliases: dict[str, Value] = attrs.field(factory=dict)
    """Names from the select list, which a column of the same name hides."""
    overrides: dict[str, Callable[[], Value]] = attrs.field(factory=dict)
    """ClickHouse's aliases, which hide columns and may be used before they are defined."""
    scalars: dict[str, exp.Expr] = attrs.field(factory=dict)
    """The expressions that ClickHouse names in a WITH clause."""
    windows: dict[str, exp.Expr] = attrs.field(factory=dict)
    picked: Value | None = None
    """What COLUMNS(...) stands for, while an expression around it is repeated for each column."""
    hierarchical: bool = False
    """The query has CONNECT BY, which gives it the pseudo-column LEVEL."""
    selecting: bool = True
    """False in clauses such as GROUP BY, where to mean an alias is usual."""

    def inner(self) -> Scope:
        return Scope(self.session, self)

    def outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def add(self, source: Source, name: Sequence[str]) -> None:
        self.sources.append(source)
        self.visible.columns.extend(source.relation.columns)
        self.qualify(source, name)

    def qualify(self, source: Source, name: Sequence[str]) -> None:
        """Let the source be called by the name, or by any ending of it."""
        for start in range(len(name)):
            self.qualifiers.setdefault(_key(name[start:]), source)

    def consult(self, relation: Relation) -> Relation:
        """For a subquery or table in an expression: what decides its rows bears on the rows here."""
        self.rows |= relation.rows
        return relation

    def all_rows(self, but: Sequence[Source] = ()) -> set[Origin]:
        return self.rows.union(*(source.relation.rows for source in self.sources if source not in but))

    def cte_key(self, name: str, quoted: bool = False) -> str:
        platform = self.session.platform
        return platform.fold(name, quoted) if platform.case in ("lower", "upper") else name.lower()

    def cte(self, name: str) -> Relation | None:
        return next((scope.ctes[name] for scope in self.outwards() if name in scope.ctes), None)

    def source(self, name: Sequence[str]) -> Source | None:
        return self.own(name) or (self.parent.source(name) if self.parent else None)

    def own(self, name: Sequence[str]) -> Source | None:
        return self.qualifiers.get(_key(name))

    def column(self, parts: Sequence[str]) -> Value:
        """The value of a dotted name: a column, perhaps after its table's name and before its fields'."""
        if len(parts) == 1:
            return self._unqualified(parts[0])
        for cut in range(min(len(parts) - 1, 4), 0, -1):
            if (source := self.source(parts[:cut])) and (value := source.relation.find(parts[cut])):
                break
        else:
            if parts[-1].lower() in ("nextval", "currval"):
                return NOTHING
            if self.session.grammar.is_a(*_WITHOUT_STRUCTS) and not self.session.variable(parts[0]):
                return unknown(f"Column {'.'.join(parts)} was not found")
            cut, value = 0, self._unqualified(parts[0])
        for field in parts[cut + 1 :]:
            value = value.field(field)
        return value

    def _unqualified(self, name: str) -> Value:
        if not self.overrides and (found := self.visible.known(name)):  # the usual case, by a shorter way
            return self._with_stale_doubts(found)
        key = name.lower()
        if UNKNOWN in key:
            return unknown("Part of the statement is not in the text")
        for scope in self.outwards():
            if override := scope.overrides.pop(key, None):  # inside its own definition, the name is the column's
                value = override()
                scope.overrides[key] = lambda: value  # noqa: B023
                return value
            if found := scope.visible.known(name):
                return scope._with_stale_doubts(found)
            if found := scope._alias(key) or scope._constant(key):
                return found
            if found := scope.visible.possible(name, STAR):
                return scope._with_stale_doubts(found)
            if scope.visible.wildcards(FIELDS) and not any(outer.visible.known(name) for outer in scope.outwards()):
                return scope.visible.possible(name, FIELDS) or NOTHING
        if source := self.source([name]):
            return source.relation.whole()
        unlisted = (scope.visible.possible(name, UNLISTED) for scope in self.outwards())
        return next(filter(None, unlisted), None) or unknown(f"Column {name} was not found")

    def _with_stale_doubts(self, value: Value) -> Value:
        """Among several tables, a learned schema may be what tells whose column this is."""
        if len(self.sources) > 1 and (doubts := self.visible.stale()):
            return value._replace(origins=value.origins | doubts)
        return value

    def _alias(self, key: str) -> Value | None:
        if not (value := self.aliases.get(key)):
            return None
        tables = [table for columns in self.visible.wildcards(STAR) for table in columns.star_tables()]
        if any(key in table.proven for table in tables):
            return None
        if tables and self.selecting:
            return value.doubted(f"{key} was taken for the alias, though a column of that name would hide it")
        return value

    def _constant(self, key: str) -> Value | None:
        """A variable, or a function that is called without brackets."""
        grammar = self.session.grammar
        if (variable := self.session.variables.get(key)) and not (self.sources and grammar.is_a("snowflake")):
            return variable.value
        pseudo = any(key in names for name, names in _PSEUDO_COLUMNS.items() if name in grammar.family)
        return NOTHING if pseudo or key in _NILADIC or (self.hierarchical and key == "level") else None
