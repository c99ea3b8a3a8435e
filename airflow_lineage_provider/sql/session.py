"""What a database session remembers between statements, and the record of what they did."""

from collections import defaultdict
from collections.abc import Callable, Sequence, Set

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import Change, DatasetId
from airflow_lineage_provider.sql.relations import NOTHING, STAR, Origin, Relation, Table, Value, either
from airflow_lineage_provider.sql.text.grammar import Grammar
from airflow_lineage_provider.sql.text.tokens import REDACTED, UNKNOWN, Name, Tokens, Unreadable

_TEMPORARY_SCHEMAS = frozenset({"", "pg_temp", "_session", "global_temp"})


def table_id(
    platform: naming.Platform, namespace: str, parts: list[str], database: str | None, schema: str | None
) -> DatasetId:
    if namespace:
        return naming.table(namespace, parts, database, schema)
    return DatasetId("", ".".join(naming.qualify(platform, parts, database, schema)))  # by the dialect's rules


@attrs.frozen
class Step:
    """One table that a statement wrote, with what went into it. With no table, something was only read."""

    statement: int
    table: Table | None
    data: Relation
    change: Change | None = None
    partition: tuple[tuple[str, str], ...] = ()
    moved: bool = False
    """The data was renamed, which counts as a read only if it ends up somewhere."""
    like: Table | None = None
    """Gave its shape, but no rows."""


@attrs.define
class Variable:
    value: Value = NOTHING
    text: str = UNKNOWN
    """Its value as a string, as far as that is constant."""
    used: bool = False
    """The string has gone into a name or into dynamic SQL."""


@attrs.frozen
class Routine:
    """A procedure, function or prepared statement."""

    body: Tokens
    statement: int
    """The one that defined it."""
    parameters: Sequence[str] = ()


@attrs.define
class Session:
    grammar: Grammar
    platform: naming.Platform
    namespace: str
    look_up: Callable[[DatasetId], Table]
    """Gives a table with whatever is known of its columns."""
    database: str | None
    search_path: list[str]
    first_search_path: list[str] = attrs.Factory(lambda self: self.search_path, takes_self=True)
    tables: dict[DatasetId, Table] = attrs.field(factory=dict)
    temporaries: dict[str, Table] = attrs.field(factory=dict)
    variables: dict[str, Variable] = attrs.field(factory=dict)
    """By lower-case name, with the sigil that their uses carry."""
    routines: dict[str, Routine] = attrs.field(factory=dict)
    attached: set[str] = attrs.field(factory=set)
    """DuckDB's databases, which USE cannot otherwise tell from schemas."""
    locations: dict[Table, DatasetId] = attrs.field(factory=dict)
    """The files behind external tables and stages."""
    steps: list[Step] = attrs.field(factory=list)
    problems: list[tuple[int, str]] = attrs.field(factory=list)
    """Gaps that concern a whole statement: its number, and the reason."""
    needed: dict[int, set[Origin]] = attrs.Factory(lambda: defaultdict(set))
    """By statement, the origins of every value that it computes, whether or not the value is written anywhere."""
    result: Relation | None = None
    """What the last bare query gave."""
    result_statement: int = 0
    """Which statement that was."""
    statement: int = 0
    """The number of the statement being read, from 1."""
    depth: int = 0
    """How many blocks of dynamic SQL or procedures the statement is inside."""
    budget: int = 100_000
    """What is left for work that the size of the text does not bound, such as that of calls within calls."""
    branched: bool = False
    """A condition or loop has been met, so later statements may not run."""
    committed: int = 0
    """The number of the last statement that ended a transaction."""
    unused_ctes: set[Relation] = attrs.field(factory=set)
    """The statement's CTEs that nothing has read yet. Their tables are inputs all the same."""
    _spellings: dict[str, DatasetId] = attrs.field(factory=dict)

    def column_name(self, text: str, quoted: bool = False) -> str:
        return self.platform.fold(text, quoted, column=True)

    def table(self, name: Name) -> Table:
        """The table that a name means now: a temporary one, or else the first on the search path known to exist."""
        parts = self._parts(name)
        if (key := self._temporary_key(parts)) in self.temporaries:
            return self.temporaries[key]
        first, *others = [self._stored(self._id(parts, schema)) for schema in self.search_path or [""]]
        if unknown := self._unknown("table", first.name.name):
            return unknown
        if all(other is first for other in others):
            return first
        if known := next((table for table in (first, *others) if table.created or STAR not in table.names), None):
            return known
        self.problem(f"{first.name} was assumed to be in the first schema of the search path")
        return first

    def new_table(self, name: Name, temporary: bool = False) -> Table:
        """The table that a CREATE makes. One that it replaces lives on in it."""
        parts = self._parts(name)
        dataset, key = self._id(parts, next(iter(self.search_path), None)), self._temporary_key(parts)
        if unknown := self._unknown("table", dataset.name):
            return unknown
        if temporary or parts[-1].startswith(("#", "@")) or (key and len(parts) > 1):
            earlier = self.tables.get(dataset)
            if earlier and earlier.dropped:  # just in case it was left over
                earlier.intermediate = True
            table = self.temporaries.setdefault(key or str(dataset), Table(dataset, temporary=True, intermediate=True))
            if not key or self.grammar.is_a("snowflake", "mysql"):  # there it hides the table by any name
                self.tables[dataset] = table
        else:
            table = self._stored(dataset)
        table.created, table.dropped = True, False
        return table

    def forget(self, table: Table) -> None:
        """Note that a table was dropped or renamed. If the script also created it, it was intermediate."""
        table.intermediate = table.intermediate or table.created
        table.dropped = True
        if not table.intermediate:
            return
        for key in (table.name.name.rpartition(".")[2].lower(), str(table.name)):
            if self.temporaries.get(key) is table:
                del self.temporaries[key]
        if self.tables.get(table.name) is table:
            del self.tables[table.name]

    def file(self, location: str) -> Table:
        if location.startswith("@"):
            return self.stage(location)
        dataset = naming.file(location)
        return self._unknown("file", location and str(dataset)) or self._stored(dataset)

    def stage(self, location: str) -> Table:
        """A path in a Snowflake stage, which is named by its URL if the script gave one."""
        name, slash, path = location[1:].rstrip("/").partition("/")
        if unknown := self._unknown("stage", location):
            return unknown
        if name != "~":
            name = self._id(naming.identifiers(self.platform, name), next(iter(self.search_path), None)).name
        if url := self.locations.get(self._stored(DatasetId(self.namespace, f"@{name}"))):
            return self.file(f"{url}/{path}")
        return self._stored(DatasetId(self.namespace, f"@{name}{slash}{path}"))

    def assign(self, key: str, value: Value, text: str = UNKNOWN) -> None:
        """Set a variable."""
        old = self.variables.get(key.lower())
        if old and self.branched and not old.used:  # either assignment may be the one that ran
            value = either([old.value, value]) if old.value.origins else value
            text = text if old.text in (text, "") else UNKNOWN
        self.variables[key.lower()] = Variable(value, text)

    def variable(self, *keys: str) -> Variable | None:
        return next((self.variables[key.lower()] for key in keys if key.lower() in self.variables), None)

    def previous_result(self) -> Relation | None:
        return self.result if self.result_statement == self.statement - 1 else None

    def need(self, origins: Set[Origin]) -> None:
        """Note that the statement reads these columns."""
        self.needed[self.statement] |= origins

    def read(self, data: Relation) -> None:
        self.need(data.origins())
        self.steps.append(Step(self.statement, None, Relation(rows=data.rows)))

    def write(
        self, table: Table, data: Relation, change: Change | None = None, moved: bool = False, like: Table | None = None
    ) -> None:
        self.need(data.origins())
        self.steps.append(Step(self.statement, table, data, change, moved=moved, like=like))

    def forget_history(self) -> None:
        """Keep of the steps so far only what they put into temporary tables."""
        self.steps = [attrs.evolve(step, moved=True) for step in self.steps if step.table and step.table.intermediate]
        self.problems.clear()
        self.needed.clear()
        self.result = None
        for table in self.tables.values():
            table.created = table.intermediate

    def problem(self, reason: str) -> None:
        """Note a gap that concerns the whole statement."""
        self.problems.append((self.statement, reason))

    def spend(self, work: int) -> None:
        self.budget -= work
        if self.budget < 0:
            raise Unreadable("the script expands to too much work")

    def _unknown(self, what: str, name: str) -> Table | None:
        """A stand-in, if part of the name was masked or is known only at run time."""
        if name and UNKNOWN not in name.lower() and REDACTED not in name:
            return None
        self.problem(f"The name of a {what} is not in the text")
        return Table(DatasetId("", f"an unnamed {what}"), intermediate=True)

    def _parts(self, name: Name) -> list[str]:
        if self.grammar.is_a("bigquery") or self.grammar.name in ("", "hive"):  # one pair of quotes may hold it all
            name = [(part, quoted) for text, quoted in name for part in text.split(".")]
        parts = [self.platform.fold(text, quoted) for text, quoted in name]
        if self.grammar.is_a("bigquery"):
            parts[-1] = parts[-1].partition("$")[0]
        if len(parts) > 2 and not parts[-2]:
            parts[-2] = self.platform.fold(self.platform.default_schema or "")
        return parts

    def _id(self, parts: list[str], schema: str | None) -> DatasetId:
        if self.grammar.is_a("bigquery") and "INFORMATION_SCHEMA" in parts[:-1]:
            parts = [*parts[:-2], ".".join(parts[-2:])]
        dataset = table_id(self.platform, self.namespace, parts, self.database, schema)
        # With no platform to say how names fold, a table keeps the first spelling that the script gave it.
        return dataset if self.platform.scheme else self._spellings.setdefault(dataset.name.lower(), dataset)

    def _stored(self, dataset: DatasetId) -> Table:
        if not (table := self.tables.get(dataset)):
            table = self.tables[dataset] = self.look_up(dataset)
        return table

    def _temporary_key(self, parts: list[str]) -> str:
        """What a temporary table of this name is filed under, if one can be meant."""
        schema = parts[-2].lower() if len(parts) > 1 else ""
        special = schema in _TEMPORARY_SCHEMAS or (schema == "temp" and self.grammar.is_a("sqlite", "duckdb"))
        return parts[-1].lower() if special or parts[-1].startswith("#") else ""
