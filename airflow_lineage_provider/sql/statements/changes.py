"""UPDATE, DELETE and MERGE: statements that change the rows a table has."""

from collections import defaultdict
from collections.abc import Sequence

from sqlglot import exp

from airflow_lineage_provider.model import Change
from airflow_lineage_provider.model.composition import Effect
from airflow_lineage_provider.sql.query import expressions, queries, select_list, sources
from airflow_lineage_provider.sql.query.scope import Scope, Source
from airflow_lineage_provider.sql.relations import (
    BOUND,
    DOUBT,
    FILTER,
    IDENTITY,
    JOIN,
    PROGRAM,
    ROWS,
    SORT,
    STAR,
    TRANSFORMATION,
    Columns,
    Origin,
    Relation,
    Table,
    Value,
    either,
    through,
    without,
)
from airflow_lineage_provider.sql.statements import inserts, state
from airflow_lineage_provider.sql.text.cursor import Cursor
from airflow_lineage_provider.sql.text.editing import rewritten
from airflow_lineage_provider.sql.text.tokens import EMPTY, Name, Tokens, Unreadable

_MODIFIERS = "OR|REPLACE|IGNORE|ABORT|FAIL|ROLLBACK|LOW_PRIORITY|QUICK|PERCENT|ONLY"
_CLAUSES = "SET|FROM|USING|WHERE|OUTPUT|RETURNING|RETURN|ORDER|LIMIT|OPTION|SETTINGS"
_BEFORE_OPERAND = {"", ",", "=", "SET", "FROM", "JOIN", "USING", "WHERE", "AND", "OR", "DISTINCT"}
OUTPUT = "OUTPUT word|$|$ACTION|@|'|0"


def update(tokens: Tokens, outer: Scope) -> Relation | None:
    head, clauses = _clauses(tokens)
    scope = outer.inner()
    targets = _targets(head, clauses.get("FROM", EMPTY)[1:], scope)
    _restrict(clauses, scope)
    if "SET" not in clauses:
        raise Unreadable("its syntax is not understood")
    assign(clauses["SET"][1:], scope, targets)
    return returned(clauses.get("OUTPUT") or clauses.get("RETURNING", EMPTY), scope, targets[0])


def delete(tokens: Tokens, outer: Scope) -> Relation | None:
    head, clauses = _clauses(tokens)
    scope, others = outer.inner(), clauses.get("USING") or clauses.get("FROM", EMPTY)
    names = Tokens.joined([item.cut(". *")[0] + item.after(". *") for item in head.sections(",")])
    targets = _targets(names, others[1:], scope)
    _restrict(clauses, scope)
    everything = len(scope.sources) == 1 and not clauses.keys() & {"WHERE", "LIMIT"} and "TOP" not in tokens.words
    output = returned(clauses.get("OUTPUT") or clauses.get("RETURNING", EMPTY), scope, targets[0])
    for target in targets:
        table = table_behind(target)
        emptied = Change("TRUNCATE") if everything and target.table else None
        scope.session.write(table, Relation(rows=_rows(scope, targets)), emptied)
    return output


def merge(tokens: Tokens, outer: Scope) -> Relation | None:
    cursor, scope = Cursor(tokens, 1), outer.inner()
    cursor.take("TOP () PERCENT?")
    cursor.take("WITH SCHEMA EVOLUTION")
    cursor.take("INTO")
    body, output = cursor.rest().cut("OPTION (", "LOG ERRORS")[0].cut(OUTPUT, "RETURNING")
    body, short = body.cut("REMOVE DUPLICATES")  # Redshift's way to say this:
    body += outer.session.grammar.joined("WHEN NOT MATCHED THEN INSERT ROW" if short else "")
    head, *branches = body.sections("WHEN NOT? MATCHED")
    into, using = head.cut("USING")
    target = _targets(into, EMPTY, scope)[0]
    # The last ON, since the source may be a join. DuckDB has USING in its place.
    *source, condition = using[1:].sections("ON|USING")
    _add(Tokens.joined(source), scope)
    given = Relation([column for other in scope.sources[1:] for column in other.relation.columns])
    if condition.starts("USING"):
        for name in inserts.column_list(condition[1:], scope):
            scope.rows |= through(given.column(name).origins, JOIN)
    else:
        filter_by(condition, scope, JOIN)
    table, both = table_behind(target), scope.visible
    for branch in branches:
        # A row that matched nothing has only its own side's columns.
        unmatched = target.relation if branch.starts("WHEN NOT MATCHED BY SOURCE") else given
        scope.visible = unmatched if branch.starts("WHEN NOT") else both
        condition, action = branch.cut("THEN")
        filter_by(condition.cut("AND")[1], scope)
        action, *conditions = action[1:].sections("DELETE? WHERE") if not action.starts("THEN DELETE") else [action[1:]]
        _merge_action(action, conditions, target, given, scope)
    scope.visible = both
    scope.session.write(table, Relation(rows=_rows(scope, [target])))
    return returned(output, scope, target)


def assign(assignments: Tokens, scope: Scope, targets: Sequence[Source]) -> None:
    """Record ``a = x, (b, c) = (y, z)``, each under the target that has the column."""
    written: dict[Table, Columns] = defaultdict(list)
    changed: list[Source] = []
    for assignment in assignments.split():
        left, right = assignment.cut("=|:=")
        if left.starts("@"):  # T-SQL's ``@variable = column = value``
            left, right = right[1:].cut("=")
        elif left.words[-1:] == [")"] and not right:  # and its ``column.WRITE(value, ...)``
            left, right = left.cut("(")
            right = scope.session.grammar.joined("= method", right)
        if not right:
            continue
        tree = scope.session.grammar.expression(right[1:])
        names = [_assigned(name, scope, targets) for name in left.inside().split()]
        values = _tuple(tree, len(names), scope) if left.starts("(") else [expressions.value(tree, scope)]
        for (source, old, partial), value in zip(names, values, strict=False):
            changed.append(source)
            if partial or left.word(len(left) - 1) in ("+", "-", "*", "/", "%", "&", "|", "^"):
                value = either([value] if partial else [value, old]).through(TRANSFORMATION)
            for table, column, effect in old.origins:
                if effect == IDENTITY and table not in (DOUBT, PROGRAM):  # the column behind any CTE
                    written[table].append((column, value))
    for table, columns in written.items():
        scope.session.write(table, Relation(columns, _rows(scope, changed)))
    if not written:
        scope.session.write(table_behind(targets[0]), Relation(rows=_rows(scope, targets)))


def filter_by(clause: Tokens, scope: Scope, effect: Effect = FILTER) -> None:
    """Add a condition, given with the keyword before it."""
    if len(clause) > 1 and not clause.starts("WHERE CURRENT OF"):
        scope.rows |= expressions.origins([scope.session.grammar.expression(clause[1:])], scope, effect)


def returned(clause: Tokens, scope: Scope, target: Source) -> Relation | None:
    """The rows of RETURNING or OUTPUT. Those of T-SQL's OUTPUT INTO are written to a table."""
    if not clause:
        return None
    for name in ("inserted", "deleted", "old", "new"):
        scope.qualify(target, [name])
    items, into = clause[1:].cut(OUTPUT)[0].cut("BULK? COLLECT? INTO")
    select = scope.session.grammar.parse("SELECT", items)
    columns = [column for at, item in enumerate(select.expressions) for column in select_list.selected(item, at, scope)]
    own = any(origin[0] is target.table for _, value in columns for origin in value.origins)
    relation = Relation(columns, scope.all_rows() if own else _rows(scope, [target]))
    scope.session.need(relation.origins())
    if into and clause.starts("OUTPUT"):
        cursor = Cursor(into, 1)
        table = scope.session.table(cursor.name())
        rows = Relation(columns, _rows(scope, [target]))
        inserts.Target(table, inserts.column_list(cursor.take("()"), scope)).fill(rows, scope)
    elif into:
        state.receive(state.variable_names(into), Relation(columns), scope)
    return relation


def _clauses(tokens: Tokens) -> tuple[Tokens, dict[str, Tokens]]:
    """What names the target, and each later clause by its keyword."""
    cursor = Cursor(tokens, 1)
    cursor.take("TOP ()|0")
    cursor.skip(_MODIFIERS)
    cursor.take("FROM ONLY?")
    rest = cursor.rest().cut("LOG ERRORS", "ALL end")[0]

    def is_clause(at: int) -> bool:
        joining = rest.starts("USING ( word ,|)", at)
        return not joining and rest.word(at - 1) not in _BEFORE_OPERAND and rest.word(at + 1) not in ("", ".", "=")

    head, *clauses = rest.sections(_CLAUSES, is_clause)
    return head, {clause.word(0): clause for clause in reversed(clauses)}


def _add(items: Tokens, scope: Scope) -> exp.Expr | None:
    if not items:
        return None
    sources.add_all(select := scope.session.grammar.parse("SELECT 1 FROM", items), scope)
    return select


def _targets(head: Tokens, others: Tokens, scope: Scope) -> list[Source]:
    """Add a statement's tables, and return those that it may change. The head may only repeat names from the rest."""
    head = rewritten(head.cut("ON CLUSTER", "IN PARTITION")[0], {"WITH ()": ""}, scope.session.grammar)
    joined = _add(others, scope)
    names = [item.name() for item in head.split() if item.starts("name end")]
    found = [scope.own([text for text, _ in name]) or _same(name, scope) for name in names if others]
    if found and all(found):
        return [source for source in found if source]
    # The head is a table of its own, which the others may refer to.
    scope.sources, scope.qualifiers, scope.visible, scope.rows = [], {}, Relation(), set()
    parent = scope.parent
    scope.parent = None if scope.session.grammar.is_a("postgres", "sqlite", "duckdb") else parent  # no CTE is a target
    _add(head, scope)
    targets, scope.parent = list(scope.sources), parent
    if not targets:
        raise Unreadable("a name is missing")
    if joined:
        sources.add_all(joined, scope)
    return targets


def _same(name: Name, scope: Scope) -> Source | None:
    """T-SQL's ``UPDATE t ... FROM t AS x`` means x. Elsewhere it is a self-join."""
    if not scope.session.grammar.is_a("tsql"):
        return None
    table = scope.session.table(name)
    same = [source for source in scope.sources if source.table is table]
    return same[0] if len(same) == 1 else None


def _restrict(clauses: dict[str, Tokens], scope: Scope) -> None:
    filter_by(clauses.get("WHERE", EMPTY), scope)
    if order := clauses.get("ORDER"):
        scope.rows |= expressions.origins([scope.session.grammar.parse("SELECT 1", order).args["order"]], scope, SORT)


def _rows(scope: Scope, targets: Sequence[Source]) -> set[Origin]:
    """What decides which rows change. The targets themselves are left out, since they are not inputs."""
    return scope.all_rows(but=[target for target in targets if target.table])


def table_behind(target: Source) -> Table:
    """The table that is changed, also when the statement names a CTE or subquery over it."""
    if target.table:
        return target.table
    tables = {table for table, column, _ in target.relation.rows if column == ROWS}
    own = {o[0] for _, value in target.relation.columns for o in value.origins if o[2] == IDENTITY} & tables
    if len(own or tables) != 1:
        raise Unreadable("the table that it changes could not be told")
    return (own or tables).pop()


def _assigned(name: Tokens, scope: Scope, targets: Sequence[Source]) -> tuple[Source, Value, bool]:
    """The target and the column that an assignment's left side names, and whether it sets only a part of it."""
    parts = [scope.session.column_name(*part) for part in name.name()]
    for cut in range(len(parts) - 1, 0, -1):
        if (source := scope.source(parts[:cut])) in targets and source:
            parts = parts[cut:]
            break
    else:
        source = next((target for target in targets if target.relation.known(parts[0])), None)
        source = source or next((target for target in targets if target.relation.wildcards(STAR)), targets[0])
        if sum(bool(target.table) for target in targets) > 1 and not source.relation.known(parts[0]):
            scope.session.problem(f"Column {parts[0]} was taken to be in the first table of the UPDATE")
    return source, source.relation.column(parts[0]), len(parts) > 1 or "[" in name.words


def _tuple(tree: exp.Expr, count: int, scope: Scope) -> list[Value]:
    tree = tree.unnest()
    if isinstance(tree, exp.Query):
        return scope.consult(queries.query(tree, scope)).by_position([""] * count)
    items = tree.expressions if isinstance(tree, (exp.Tuple, exp.Struct, exp.Anonymous)) and count > 1 else [tree]
    return [expressions.value(item, scope) for item in items]


def _merge_action(action: Tokens, conditions: list[Tokens], target: Source, given: Relation, scope: Scope) -> None:
    table, grammar = table_behind(target), scope.session.grammar
    for condition in conditions:
        filter_by(condition.cut("WHERE")[1], scope)
    if action.starts("UPDATE SET word|(") and not action.starts("UPDATE SET ALL BY"):
        assign(action[2:], scope, [target])
    elif action.starts("UPDATE|INSERT") and not action.starts("INSERT DEFAULT"):
        into = inserts.Target(table, inserts.column_list(action[1:], scope) if action.starts("INSERT (") else [])
        if values := action.after("VALUES"):
            row = queries.values(values, scope)
        else:
            excluded = {name.lower() for name in inserts.column_list(action.after("EXCEPT"), scope)}
            row = Relation(without(given.columns, excluded), given.stale())
            into.by_name = action.words[-1] == "NAME" or ("*" in action.words[:3] and not grammar.is_a("duckdb"))
        # The rows are the source's, whatever placeholders stand among their values.
        into.fill(Relation(row.columns, (row.rows - BOUND.origins) | _rows(scope, [target])), scope)
