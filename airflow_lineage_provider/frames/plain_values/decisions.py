"""What the data decided in the user's own code: whether a statement runs, and which frame or label it works on."""

from collections.abc import Iterable

import attrs

from airflow_lineage_provider.frames.plain_values import escapes, origins
from airflow_lineage_provider.frames.plain_values.caller import Caller, History
from airflow_lineage_provider.frames.plain_values.statements import Choice, Statement
from airflow_lineage_provider.frames.tables import frames_in, is_tracked
from airflow_lineage_provider.frames.traces import CONDITIONAL, NOTHING, Trace, union

_MOST_FRAMES = 64
"""A list of so many is taken to hold any frame, so that a loop over it stays linear."""


def conditions(caller: Caller, *, of_operand: bool = False) -> Trace:
    """What may have decided that the statement runs at all, and what its variables hold.

    The operands in ``df[label] = ...`` need none, as the write that they end in is given the same ones.
    """
    statement = caller.statement
    if not escapes.any_so_far() or (of_operand and caller.fills_columns()):
        return NOTHING
    search = _Search(caller, waiting=[statement])
    # What it collects may be picked from later, and then not be touched again.
    for later in caller.function.statements if statement.collects() else ():
        search.add_choices(later, [choice for choice in later.choices if choice.among in statement.assigns])
    outer = caller.outer() if statement.is_comprehension() else None  # which has what it runs over
    return search.finish() | (conditions(outer) if outer else NOTHING)


def picks(caller: Caller) -> Trace:
    """What may have decided which frame the statement works on, as in ``parts[n].to_csv(path)``."""
    statement, search = caller.statement, _Search(caller)
    names = {name for name in statement.reads if statement.node and frames_in(caller.value_of(name), 1)}
    search.add_choices(
        statement, [c for c in statement.choices if search.is_hidden(c) and names & {c.among, *c.between}]
    )
    search.add_writers(statement, names)
    return search.finish()


def label(caller: Caller, given: object) -> Trace:
    """What may have decided that the statement reads the column of this label, or the columns of these labels."""
    if not escapes.any_so_far():
        return NOTHING
    if origins.is_written_out(caller, given):
        return origins.lookalikes(caller, given).via(CONDITIONAL)
    names = caller.holding(given)
    if not names and isinstance(given, list | tuple) and all(origins.is_written_out(caller, one) for one in given):
        return union(label(caller, one) for one in given)
    own = union(escape.trace for escape in ([] if names else caller.unreturned(caller.statement)))
    return (own | caller.known_to_feed(caller.history(names or caller.statement.reads))).via(CONDITIONAL).doubted()


@attrs.define
class _Search:
    """Gathers what left pandas in the conditions and choices of some statements, and of those behind them."""

    caller: Caller
    found: list[Trace] = attrs.field(factory=list)
    waiting: list[Statement] = attrs.field(factory=list)

    def finish(self) -> Trace:
        seen: set[Statement] = set()
        guards: set[Statement] = set()
        while self.waiting:
            if (statement := self.waiting.pop()) not in seen:
                seen.add(statement)
                for guard in statement.guards - guards:
                    self.add_guard(guard)
                guards |= statement.guards
                self.add_choices(statement, filter(self.is_hidden, statement.choices))
                self.add_writers(statement, statement.reads)
        return union(self.found).via(CONDITIONAL).doubted() if self.found else NOTHING

    def is_hidden(self, choice: Choice) -> bool:
        """Whether pandas has no part in a choice, as it has in ``df[key]``."""
        return choice.among is None or self.caller.is_plain(choice.among)

    def add_guard(self, guard: Statement) -> None:
        caller = self.caller
        self.found += [escape.trace for escape in caller.left_at(guard, latest=guard in caller.statement.guards)]
        self.found += escapes.errors_on(caller.frame, guard.catches) if guard.catches else ()
        self.add_history(caller.history(guard.reads, guard))

    def add_choices(self, statement: Statement, choices: Iterable[Choice]) -> None:
        for choice in choices:
            self.found += [escape.trace for escape in self.caller.unreturned(statement) if choice.computes]
            self.add_history(self.caller.history(choice.reads, statement))

    def add_writers(self, statement: Statement, names: Iterable[str]) -> None:
        for name in names:
            writers, _ = self.caller.writers(name, statement)
            if writers and is_tracked(self.caller.value_of(name)):  # where it was made, it was given the conditions
                writers = [one for one in writers if one.aliases and (not one.calls() or self.was_picked(name, one))]
                self.found += [escape.trace for one in writers if one.calls() for escape in self.caller.unreturned(one)]
            self.waiting += writers

    def add_history(self, history: History) -> None:
        if history.statements or history.outside:
            self.found.append(self.caller.known_to_feed(history))
            self.waiting += history.statements

    def was_picked(self, name: str, writer: Statement) -> bool:
        """Whether a statement such as ``name = pick(a, b)`` gave back one of several frames that it had at hand."""
        value_of = self.caller.value_of
        given = [frame for other in writer.aliases - {name} for frame in frames_in(value_of(other), _MOST_FRAMES)]
        return len(given) >= _MOST_FRAMES or (len(given) > 1 and any(one is value_of(name) for one in given))
