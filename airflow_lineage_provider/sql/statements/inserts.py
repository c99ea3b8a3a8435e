"""INSERT and its kin: statements that put a query's columns into a table's."""

import functools

import attrs
from sqlglot import exp

from airflow_lineage_provider.model import Change
from airflow_lineage_provider.sql.query import expressions, functions, queries, sources
from airflow_lineage_provider.sql.query.scope import Scope, Source
from airflow_lineage_provider.sql.relations import (
    BOUND,
    FILTER,
    IDENTITY,
    PROGRAM,
    ROWS,
    STAR,
    GeneratedName,
    Origin,
    Relation,
    Table,
    doubt,
    stale,
)
from airflow_lineage_provider.sql.session import Step
from airflow_lineage_provider.sql.statements import changes, script, selects, upkeep
from airflow_lineage_provider.sql.text.cursor import Cursor
from airflow_lineage_provider.sql.text.editing import edited, matches, rewritten
from airflow_lineage_provider.sql.text.tokens import EMPTY, REDACTED, UNKNOWN, Tokens, listed

_MODIFIERS = "OR|REPLACE|IGNORE|ABORT|FAIL|ROLLBACK|LOW_PRIORITY|HIGH_PRIORITY|DELAYED|OVERWRITE|PERCENT"
_ROWS = ("query", "MAP|REDUCE word", "VALUE|SET|FORMAT|EXEC|EXECUTE|INFILE", "DEFAULT VALUES")
_NOT_ROWS = {"OVERRIDING word VALUE": "", "ROW FORMAT": "", "MAP KEYS TERMINATED": ""}
"""Options of the target that would be taken for the start of the rows."""
_ENDINGS = ("ON CONFLICT", "ON DUPLICATE KEY", "RETURNING", "LOG ERRORS", "PARTITIONED BY", "CLUSTERED BY")


@attrs.define
class Target:
    """Where rows go, and how their columns are matched."""

    table: Table
    columns: list[str] = attrs.field(factory=list)
    overwrite: bool = False
    by_name: bool = False
    static: dict[str, str] = attrs.field(factory=dict)
    """Partition columns with a value given, which the rows leave out."""
    dynamic: list[str] = attrs.field(factory=list)
    """Partition columns whose values come last in each row."""

    def fill(self, data: Relation, scope: Scope) -> Relation:
        """Record the write, and return the rows under the table's names."""
        placed = self.placed(data)
        self.table.proven.update(map(str.lower, self.columns))
        whole = self.overwrite and not (self.static or self.dynamic)
        partition = tuple((name, value) for name, value in self.static.items() if value != UNKNOWN)
        change = Change("OVERWRITE") if whole else None
        scope.session.need(data.origins())  # and not what was placed, whose doubts concern the target's columns
        scope.session.steps.append(Step(scope.session.statement, self.table, placed, change, partition))
        return placed

    def placed(self, data: Relation) -> Relation:
        if self.by_name:
            return self._by_name(data)
        table, rows = self.table, set(data.rows)
        skipped = {name.lower() for name in (*self.static, *self.dynamic, *table.generated)}
        names = self.columns or [name for name in table.names if name.lower() not in skipped]
        if STAR in names:
            return self._by_assumed_names(data)
        names = [name for name in names if name not in self.static] + [n for n in self.dynamic if n not in names]
        if table.learned and not self.columns and _is_traced(data):
            rows.add(stale(table))
            if len(names) != len(data.listed()) and not data.wildcards(STAR):
                return Relation(rows=rows | {doubt(f"{table.name} no longer has the columns that it had")})
        return Relation(list(zip(table.spelled(names), data.by_position(names), strict=True)), rows)

    def _by_name(self, data: Relation) -> Relation:
        if STAR in self.table.names or self.table.learned:
            return data
        found = ((name, data.known(name) or data.possible(name, STAR)) for name in self.table.names)
        return Relation([(name, value) for name, value in found if value], data.rows)

    def _by_assumed_names(self, data: Relation) -> Relation:
        """Positions say nothing when the table's columns are unknown. The query's names are used, with a gap."""
        columns = data.columns
        if self.dynamic:
            names = [name for name, _ in data.listed()[: -len(self.dynamic)]] or [STAR] * bool(data.wildcards(STAR))
            columns = list(zip(names + self.dynamic, data.by_position(names + self.dynamic), strict=True))
        reason = f"The columns of {self.table.name} are not known, and were taken to have the query's names"
        named = [(ROWS if isinstance(name, GeneratedName) else name, value) for name, value in columns]
        return Relation(named, data.rows | ({doubt(reason)} if _is_traced(data) else set()))


def _is_traced(data: Relation) -> bool:
    return any(table is not PROGRAM for _, value in data.listed() for table, _, _ in value.origins)


def insert(tokens: Tokens, scope: Scope) -> Relation | None:
    cursor = Cursor(rewritten(tokens, _NOT_ROWS, scope.session.grammar), 1)
    cursor.take("TOP ()")
    overwrite = "OVERWRITE" in cursor.skip(_MODIFIERS)
    if cursor.sees("ALL|FIRST? INTO|WHEN") and not cursor.sees("INTO"):
        _insert_many(cursor, overwrite, scope)
        return None
    head, rest = _head(cursor)
    head, output = head.cut(changes.OUTPUT)
    target, name = _target(head, overwrite or head.after("OVERWRITE").starts("ALL"), scope)
    body, ending = rest.cut(*_ENDINGS)
    # MySQL lets the new row have a name.
    body, alias = body.cut("AS word ()? end") if body.starts("VALUE|VALUES|SET") else (body, EMPTY)
    proposed = target.fill(_rows(body, target, scope), scope)
    if not (output or ending):
        return None
    written = scope.inner()
    written.add(Source(target.table.relation(), target.table), name)
    for conflict in ending.sections("ON CONFLICT"):
        if conflict.starts("ON CONFLICT ("):
            upkeep.need(target.table, conflict[2:].inside().split(), scope, conflict.cut("DO")[0].after("WHERE"))
        if updates := conflict.after("DO UPDATE SET") or conflict.after("ON DUPLICATE KEY UPDATE"):
            _upsert(updates, proposed, alias, body, written)
    return changes.returned(output or ending.cut("RETURNING")[1], written, written.sources[0])


def insert_each(tokens: Tokens, scope: Scope) -> None:
    """Hive's ``FROM source INSERT ... SELECT ... INSERT ... SELECT ...``."""
    source, *inserts = tokens.sections("INSERT INTO|OVERWRITE")
    for one in inserts:
        start, clauses = one.cut("WHERE|HAVING|QUALIFY|LIMIT|LATERAL|WINDOW", "GROUP|ORDER|SORT|CLUSTER|DISTRIBUTE BY")
        scope.session.spend(len(source))
        insert(start + source + clauses, scope)


def apply_changes(tokens: Tokens, scope: Scope) -> None:
    """Databricks' APPLY CHANGES INTO, an upsert by name."""
    into, source = tokens.after("INTO").cut("FROM")
    columns = source.after("COLUMNS").cut("STORED|TRACK")[0].inside()
    data = queries.parsed(scope, "SELECT", columns or "*", source.cut("KEYS")[0])
    Target(scope.session.table(into.name()), by_name=True).fill(data, scope)


def column_list(tokens: Tokens, scope: Scope) -> list[str]:
    """The names in ``(a, b)``."""
    return [scope.session.column_name(*item.name()[-1]) for item in tokens.inside().split()]


def _head(cursor: Cursor) -> tuple[Tokens, Tokens]:
    """What names the target and its columns, and the rest."""
    cursor.take("INTO? TABLE?")
    start = cursor.at
    cursor.take("name|()")
    rest = cursor.rest().cut(*_ROWS)[1]
    if rest.starts("( VALUES|FROM|PIVOT|TABLE ,|)"):  # a column of that name
        rest = rest[rest.match("()") :].cut(*_ROWS)[1]
    return cursor.tokens[start : len(cursor.tokens) - len(rest)], rest


def _target(head: Tokens, overwrite: bool, scope: Scope) -> tuple[Target, list[str]]:
    """The target, and the name that it goes by in the rest of the statement."""
    session, cursor = scope.session, Cursor(head)
    if cursor.sees("LOCAL? DIRECTORY '|\"|USING"):
        path = head.after("OPTIONS").inside().after("PATH =?") or head.after("DIRECTORY")
        return Target(session.file("" if path.starts("USING") else path.name()[0][0]), overwrite=True, by_name=True), []
    if cursor.take("FUNCTION") or cursor.sees("EXTERN ( word ("):
        call = cursor.take("word ()")
        known = functions.READS_FILES.fullmatch(call.word(0).lower())
        return Target(session.file(call.strings()[0] if known else ""), by_name=True), []
    if view := cursor.sees("( SELECT") and cursor.take("()"):  # Oracle inserts into the table behind a query
        source = Source(queries.parsed(scope, view))
        columns = [column for _, value in source.relation.listed() for _, column, _ in value.origins]
        return Target(changes.table_behind(source), [] if STAR in columns else columns), []
    name = cursor.name()
    target, alias = Target(sources.dataset(name, scope), overwrite=overwrite), [text for text, _ in name]
    target.by_name = session.grammar.is_a("druid")
    while cursor:
        if brackets := cursor.take("()"):
            if brackets.starts("( word"):
                target.columns = column_list(brackets, scope)
            elif brackets.starts("( * EXCEPT () )"):
                excluded = column_list(brackets.inside()[2:], scope)
                target.columns = [name for name in target.table.names if name not in excluded]
        elif partition := cursor.take("PARTITION ()"):
            _partition(partition[1:], target, scope)
        elif named := cursor.take("AS word"):
            alias = [named.items[1].text]
        elif cursor.take("BY NAME"):
            target.by_name = True
        elif cursor.take("REPLACE|OVERWRITE WHERE|USING|ON|ALL"):
            break
        else:
            cursor.take("WITH|OPTIONS|SETTINGS ()") or cursor.take("any")
    return target, alias


def _partition(items: Tokens, target: Target, scope: Scope) -> None:
    if scope.session.grammar.is_a("mysql", "oracle"):  # there it names a partition, and not its columns
        return
    for item in items.inside().split():
        name, value = scope.session.column_name(*item.name()[-1]), item.after("=")
        if not value:
            target.dynamic.append(name)
        else:
            literal = value.starts("DATE? '|0 end") and REDACTED not in value.text() and UNKNOWN not in value.text()
            target.static[name] = value.items[-1].text if literal else UNKNOWN


def _rows(body: Tokens, target: Target, scope: Scope) -> Relation:
    grammar = scope.session.grammar
    if (verb := body.word(0)) == "DEFAULT":
        return Relation()
    if verb == "SET":
        assignments = [item.cut("=") for item in body[1:].split()]
        target.columns = [column_list(name, scope)[0] for name, _ in assignments]
        body = grammar.joined("VALUES (", *listed(value[1:] for _, value in assignments), ")")
    if verb in ("EXEC", "EXECUTE"):
        scope.session.result = None
        script.statement(body, scope)
        return scope.session.result or Relation()
    if nested := body.cut("FROM ( INSERT|UPDATE|DELETE|MERGE")[1][1:]:  # T-SQL selects from a statement's OUTPUT
        scope.ctes[scope.cte_key("changed rows", quoted=True)] = selects.rows(nested.inside(), scope)
        body = body[: -len(nested)] + grammar.joined('"changed rows"') + nested[nested.match("()") :]
    if body.starts("FROM? INFILE '"):
        return scope.session.file(body.strings()[0]).relation()
    if not body or verb == "FORMAT" or body.starts("VALUES end"):  # the rows follow outside the text
        return Relation(rows=set(BOUND.origins))
    if verb in ("VALUE", "VALUES", "SET"):
        return queries.values(body[1:], scope)
    return queries.parsed(scope, body) if verb in ("MAP", "REDUCE") else selects.rows(body, scope)


def _upsert(updates: Tokens, proposed: Relation, alias: Tokens, body: Tokens, scope: Scope) -> None:
    """The update that takes the place of an insert whose key exists."""
    grammar, new_row = scope.session.grammar, Source(proposed)
    scope.qualify(new_row, ["excluded"])
    if alias:
        renamed = proposed.renamed(column_list(alias[2:], scope))
        scope.qualify(Source(renamed), [alias.items[1].text])
        scope.overrides = {
            name.lower(): functools.partial(value.through, IDENTITY)
            for name, value in renamed.columns
            if len(alias) > 2
        }
    if grammar.is_a("mysql", "") and body.starts("query") and not body.starts("VALUES"):
        scope.parent = _inside(grammar.parse(body), scope.parent or scope)
        scope.visible.columns += scope.parent.visible.columns
    assignments, condition = updates.cut("RETURNING")[0].cut("WHERE")
    changes.filter_by(condition, scope)
    proposals = (
        (start, end, grammar.joined("excluded.") + assignments[start + 2 : end - 1])
        for start, end in matches(assignments, "VALUES|VALUE ( word )")
    )
    changes.assign(edited(assignments, proposals), scope, scope.sources[:1])


def _inside(query: exp.Expr, outer: Scope) -> Scope:
    """The tables of an INSERT's query, which some dialects let its other clauses see."""
    scope, select = outer.inner(), query.unnest()
    if isinstance(select, exp.Select):
        if with_ := select.args.get("with_"):
            queries.define(with_, scope)
            scope = scope.inner()
        sources.add_all(select, scope)
    return scope


def _insert_many(cursor: Cursor, overwrite: bool, outer: Scope) -> None:
    """INSERT ALL and INSERT FIRST."""
    grammar, exclusive = outer.session.grammar, cursor.take("ALL|FIRST").word(0) == "FIRST"
    clauses, query = cursor.rest().cut("SELECT|WITH", "( SELECT|WITH")
    tree = grammar.parse(query)
    data, scope = queries.query(tree, outer), _inside(tree, outer).inner()
    scope.add(Source(data), [])
    earlier: set[Origin] = set()
    condition: set[Origin] = set()
    for clause in clauses.sections("WHEN|ELSE|INTO")[1:]:
        if clause.starts("WHEN"):
            own = expressions.origins([grammar.expression(clause[1:].cut("THEN")[0])], scope, FILTER)
            earlier |= own
            condition = set(earlier) if exclusive else own
        elif clause.starts("ELSE"):
            condition = earlier
        else:
            head, values = clause[1:].cut("VALUES")
            target = _target(head, overwrite, scope)[0]
            row = _rows(values, target, scope) if values else data
            target.fill(Relation(row.columns, row.rows | data.rows | condition), scope)
