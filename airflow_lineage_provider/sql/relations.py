"""What the analysis knows of tables, query results and single values: where their data comes from.

An ``Origin`` is a table's column and what happened to it on the way. A ``Value`` is the origins of one expression,
and a ``Relation`` has a value for each column. What is not known is an origin too, made by ``doubt``, so that it
travels through a query as data does.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

import attrs

from airflow_lineage_provider.model import DatasetId, Field
from airflow_lineage_provider.model.composition import Effect, then
from airflow_lineage_provider.sql.text.tokens import Unreadable

IDENTITY: Effect = ("DIRECT", "IDENTITY", False)
TRANSFORMATION: Effect = ("DIRECT", "TRANSFORMATION", False)
AGGREGATION: Effect = ("DIRECT", "AGGREGATION", False)
JOIN: Effect = ("INDIRECT", "JOIN", False)
FILTER: Effect = ("INDIRECT", "FILTER", False)
GROUP_BY: Effect = ("INDIRECT", "GROUP_BY", False)
SORT: Effect = ("INDIRECT", "SORT", False)
WINDOW: Effect = ("INDIRECT", "WINDOW", False)
CONDITIONAL: Effect = ("INDIRECT", "CONDITIONAL", False)

MAX_COLUMNS = 100_000

# Wildcards stand in a relation for columns that cannot be listed. A name is looked for among them in this order.
STAR = "\0star"
"""Any number of columns with unknown names."""
FIELDS = "\0fields"
"""The fields that an unnested element may have."""
UNLISTED = "\0unlisted"
"""Columns that a table's schema lacks, since it may be stale or partial."""
WILDCARDS = (STAR, FIELDS, UNLISTED)

ROWS = ""
"""As an origin's column: the table is read, whichever of its columns are."""


class GeneratedName(str):
    """The name that a database gives to an expression, which no column of an existing table can be taken to have."""


@attrs.define(eq=False)
class Table:
    """A table or file, from when the script first meets it until it is dropped."""

    name: DatasetId
    names: Sequence[str] = (STAR,)
    """Its columns in order."""
    learned: bool = False
    """The names come from an earlier run, and may be out of date."""
    details: dict[str, Field] = attrs.field(factory=dict)
    """Types and descriptions, for the columns that have any."""
    created: bool = False
    dropped: bool = False
    temporary: bool = False
    intermediate: bool = False
    """The script uses it only to pass rows on, so the result leaves it out and joins its sources to its readers."""
    former: Table | None = None
    """The table that was renamed to make this one."""
    generated: frozenset[str] = frozenset()
    """Columns that an INSERT without a column list passes over."""
    proven: set[str] = attrs.field(factory=set)
    """Columns that the text has shown it to have, in lower case."""
    _relation: Relation | None = None

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(self.details.get(name) or Field(name) for name in self.names)

    def define(self, fields: Sequence[Field], learned: bool = False) -> None:
        self.names, self.learned = [field.name for field in fields] or [STAR], learned
        self.details, self._relation = {field.name: field for field in fields}, None

    def spelled(self, names: Iterable[str]) -> list[str]:
        """The names in the letter case that its columns have, so that writes and reads meet."""
        own = {name.lower(): name for name in self.names} | {name: name for name in self.names}
        return [own.get(name) or own.get(name.lower(), name) for name in names]

    def release(self) -> None:
        """Its relation refers back to it. Without that cycle, most of an analysis is freed with no collector."""
        self._relation = None

    def relation(self) -> Relation:
        if self._relation:
            return self._relation
        columns = [(name, Value(frozenset({(self, name, IDENTITY)}))) for name in self.names]
        if STAR not in self.names:
            columns.append((UNLISTED, Value(frozenset({(self, STAR, IDENTITY)}))))
        self._relation = Relation(columns, {(self, ROWS, IDENTITY)})
        return self._relation


Origin = tuple[Table, str, Effect]

DOUBT = Table(DatasetId("\0doubt", ""))
"""The origin of what is not known, with the reason as its column. It becomes a gap if it reaches an output."""
PROGRAM = Table(DatasetId("\0program", ""))
"""The origin of what the calling program binds to a placeholder."""


class Value(NamedTuple):  # not attrs, since one is made for every column of every table
    origins: frozenset[Origin] = frozenset()
    fields: Relation | None = None
    """The parts of a struct, or of each struct in an array, where the text shows them."""
    excluded: frozenset[str] = frozenset()
    """For a wildcard: the names, in lower case, that it does not stand for."""

    def through(self, effect: Effect) -> Value:
        return self if effect == IDENTITY else Value(frozenset(through(self.origins, effect)))

    def reshaped(self) -> Value:
        """Put into an array or taken out of one, which leaves the fields of a struct as they are."""
        return Value(self.through(TRANSFORMATION).origins, self.fields)

    def field(self, name: str) -> Value:
        part = self.fields and self.fields.find(name)
        return part or self.through(TRANSFORMATION)

    def named(self, name: str) -> Value:
        """One of the columns that this wildcard stands for."""
        if self.fields and (part := self.fields.known(name)):
            return part
        return Value(frozenset((table, name if old == STAR else old, effect) for table, old, effect in self.origins))

    def excluding(self, names: Iterable[str]) -> Value:
        return self._replace(excluded=self.excluded.union(name.lower() for name in names))

    def doubted(self, reason: str) -> Value:
        return self._replace(origins=self.origins | {doubt(reason)})

    def star_tables(self) -> list[Table]:
        """The tables whose unlisted columns this stands for."""
        return [table for table, column, _ in self.origins if column == STAR]

    def starless(self) -> Value:
        """With a doubt in place of any origins that are unlisted columns."""
        if not (tables := self.star_tables()):
            return self
        known = frozenset(origin for origin in self.origins if origin[1] != STAR)
        return Value(known).doubted(f"The columns of {_some(tables)} are not known, so they could not be traced")


Columns = list[tuple[str, Value]]

NOTHING = Value()
BOUND = Value(frozenset([(PROGRAM, ROWS, IDENTITY)]))
"""The value of a placeholder."""


@attrs.define(eq=False)
class Relation:
    """Columns in order, and what decides which rows there are. Columns may be appended, but not changed."""

    columns: Columns = attrs.field(factory=list)
    rows: set[Origin] = attrs.field(factory=set)
    keyed: bool = False
    """They are the keys of an object, whose order means nothing."""
    _indexed: int = 0
    _exact: dict[str, Value] = attrs.field(factory=dict)
    _lower_case: dict[str, Value] = attrs.field(factory=dict)
    _stale: set[Origin] = attrs.field(factory=set)
    _wildcards: dict[str, dict[Value, None]] = attrs.field(factory=dict)

    def __attrs_post_init__(self) -> None:
        self._check_width()

    def listed(self) -> Columns:
        """The columns that take up positions."""
        return [column for column in self.columns if column[0] not in (FIELDS, UNLISTED)]

    def known(self, name: str) -> Value | None:
        """The listed column of this name, in the same letter case if there is one."""
        if (value := self._exact.get(name)) is None:  # what is indexed already cannot be hidden by later columns
            self._index()
            value = self._exact.get(name)
        if value is None:
            self._lower_case = self._lower_case or {key.lower(): value for key, value in self._exact.items()}
            return self._lower_case.get(name.lower())
        return value

    def wildcards(self, kind: str) -> Iterable[Value]:
        self._index()
        return self._wildcards.get(kind, ())

    def possible(self, name: str, kind: str) -> Value | None:
        """The column, if a wildcard of this kind may stand for it."""
        key = name.lower()
        candidates = [value for value in self.wildcards(kind) if key not in value.excluded]
        if len(candidates) > 1:
            # Were the name in two of them, the database would have refused it.
            proven = [value for value in candidates if any(key in table.proven for table in value.star_tables())]
            if len(proven) != 1:
                return _ambiguous(name, [table for value in candidates for table in value.star_tables()])
            candidates = proven
        for value in candidates:
            if len(tables := value.star_tables()) == 1:
                tables[0].proven.add(key)
            return value.named(name)
        return None

    def find(self, name: str) -> Value | None:
        """The column, whether it is listed or behind a wildcard."""
        return self.known(name) or next(filter(None, (self.possible(name, kind) for kind in WILDCARDS)), None)

    def column(self, name: str) -> Value:
        """The column, or a doubt."""
        return self.find(name) or unknown(f"Column {name} was not found")

    def origins(self) -> set[Origin]:
        """Of its rows and all its columns."""
        return self.rows.union(*[value.origins for _, value in self.columns])

    def whole(self) -> Value:
        """A row, as one value."""
        return Value(frozenset(origin for _, value in self.listed() for origin in value.starless().origins), self)

    def stale(self) -> set[Origin]:
        """Doubts for the learned schemas that this relation's list of columns rests on."""
        self._index()
        return set(self._stale)

    def copied(self) -> Relation:
        """All of it, as ``SELECT *`` would give it."""
        return Relation(self.columns, self.rows | self.stale())

    def by_position(self, names: Sequence[str]) -> list[Value]:
        """The value for each name. Around a star, positions are counted from either end."""
        columns = self.listed()
        size = min(len(names), len(columns))
        left = next((at for at in range(size) if STAR in (names[at], columns[at][0])), size)
        values = [value for _, value in columns]
        if STAR not in names and all(name != STAR for name, _ in columns):
            return values[:left] + [NOTHING] * (len(names) - left)
        right = next((at for at in range(size - left) if STAR in (names[~at], columns[~at][0])), size - left)
        wanted, found = names[left : len(names) - right], columns[left : len(columns) - right]
        if [name for name, _ in found] == list(wanted) == [STAR]:
            middle = [found[0][1].doubted("Tables with unknown columns were assumed to have the same ones in order")]
        elif len(found) == 1 and found[0][0] == STAR and not found[0][1].star_tables():  # the fields of one value
            middle = [found[0][1]] * len(wanted)
        else:
            reasons = frozenset(o for _, value in found for o in value.starless().origins if o[0] is DOUBT)
            unplaced = Value(reasons) if reasons else unknown("Its position falls among columns that are not known")
            middle = [unplaced] * len(wanted)
        return values[:left] + middle + values[len(values) - right :]

    def renamed(self, names: Sequence[str]) -> Relation:
        """With the names of a column list, which may be shorter than the relation."""
        if not names:
            return self
        others = [] if self.wildcards(STAR) else self.listed()[len(names) :]
        return Relation([*zip(names, self.by_position(names), strict=True), *others], self.rows | self.stale())

    def _check_width(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise Unreadable(f"it has more than {MAX_COLUMNS:,} columns")

    def _index(self) -> None:
        if self._indexed == len(self.columns):
            return
        self._check_width()
        new, self._indexed = self.columns[self._indexed :], len(self.columns)
        self._exact, self._lower_case = dict(reversed(new)) | self._exact, {}
        for name, value in [column for column in new if column[0] in WILDCARDS]:
            self._exact.pop(name, None)
            self._wildcards.setdefault(name, {})[value] = None
            self._stale.update(stale(table) for table in value.star_tables() if table.learned and name == UNLISTED)


def without(columns: Columns, names: Set[str]) -> Columns:
    """All but the columns with these lower-case names."""
    return [(n, v.excluding(names) if n in WILDCARDS else v) for n, v in columns if n.lower() not in names]


def grouped(columns: Columns) -> set[Origin]:
    """What it means to group by all the named columns."""
    return through((origin for name, value in columns if name not in WILDCARDS for origin in value.origins), GROUP_BY)


def through(origins: Iterable[Origin], effect: Effect) -> set[Origin]:
    return {(table, column, then(first, effect)) for table, column, first in origins}


def either(values: Sequence[Value]) -> Value:
    """A value that may be any of these."""
    if len(values) == 1:
        return values[0]
    origins = frozenset().union(*(value.origins for value in values))
    shapes = [value.fields for value in values if value.origins]
    known = [shape for shape in shapes if shape]
    if not known or len(known) < len(shapes):
        return Value(origins, excluded=values[0].excluded if values else frozenset())
    if len(known) == 1:
        return Value(origins, known[0])
    if any(shape.keyed for shape in known):
        by_key = defaultdict(list)
        for name, part in (column for shape in known for column in shape.listed()):
            by_key[name].append(part)
        return Value(origins, Relation([(name, either(parts)) for name, parts in by_key.items()], keyed=True))
    names = [name for name, _ in known[0].listed()]
    parts = zip(*(shape.by_position(names) for shape in known), strict=True)
    flat = [Value(frozenset().union(*(value.origins for value in part))) for part in parts]
    return Value(origins, Relation(list(zip(names, flat, strict=True))))


def united(tables: Sequence[Table]) -> Relation:
    """The rows of several files that are read as one."""
    if len(tables) == 1:
        return tables[0].relation()
    columns = Value(frozenset((table, STAR, IDENTITY) for table in tables))
    return Relation([(STAR, columns)], {(table, ROWS, IDENTITY) for table in tables})


def doubt(reason: str) -> Origin:
    return DOUBT, reason, IDENTITY


def unknown(reason: str) -> Value:
    return NOTHING.doubted(reason)


def _ambiguous(column: str, tables: Sequence[Table]) -> Value:
    among = f" ({_some(tables)}). Qualify it, or declare their columns" if len(tables) > 1 else ""
    return unknown(f"Column {column} could come from more than one table{among}")


def _some(tables: Iterable[Table]) -> str:
    names = sorted({str(table.name) for table in tables})
    return ", ".join(names[:3]) + (" and others" if names[3:] else "")


def stale(table: Table) -> Origin:
    return doubt(f"The columns of {table.name} were taken from an earlier run, and may have changed")
