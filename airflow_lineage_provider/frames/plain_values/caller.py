"""The user's function that a pandas call was made from: its variables, and the statements that they were set in."""

import ast
import datetime
import numbers
from collections.abc import Iterable, Iterator, Sequence
from types import FrameType, ModuleType
from typing import Any

import attrs

from airflow_lineage_provider.frames.call_stack import user_frame
from airflow_lineage_provider.frames.plain_values import escapes
from airflow_lineage_provider.frames.plain_values.escapes import Escape, Site
from airflow_lineage_provider.frames.plain_values.source_code import function_of
from airflow_lineage_provider.frames.plain_values.statements import Statement
from airflow_lineage_provider.frames.tables import is_tracked
from airflow_lineage_provider.frames.traces import Trace, union

IMMUTABLE = (str, int, float, bytes, datetime.date, datetime.timedelta, range, type(None), numbers.Number)
_LIBRARIES = {"builtins", "datetime", "decimal", "math", "numpy", "pandas", "airflow_lineage_provider"}
_UNBOUND = ModuleType("unbound")
"""For a name that is built in or not set. Like any module, it is taken to hold no data."""


@attrs.define
class History:
    """How some plain variables came by their values. It may hold too many statements, but not too few."""

    statements: dict[Statement, bool] = attrs.field(factory=dict)
    """Each with whether it surely counts, and only its latest run. That is not so when a loop adds up."""
    values: dict[str, object] = attrs.field(factory=dict)
    """The plain variables on the way."""
    outside: dict[str, object] = attrs.field(factory=dict)
    """The parameters, globals and variables of enclosing functions among them."""


class Caller:
    def __init__(self, frame: FrameType) -> None:
        self.frame = frame
        self.function = function_of(frame.f_code, frame.f_globals)
        self.statement = self.function.at(frame.f_lineno)

    def outer(self) -> Caller | None:
        """The function that called this one. None for a script, or for a statement at a prompt."""
        called = self.frame.f_back and self.frame.f_code.co_name != "<module>"
        return Caller(user_frame(self.frame.f_back)) if called and self.frame.f_back else None

    def value_of(self, name: str) -> Any:
        scope = self.frame.f_locals
        return scope[name] if name in scope else self.frame.f_globals.get(name, _UNBOUND)

    def holding(self, value: object) -> list[str]:
        """The variables of the running statement that hold this very object."""
        return [name for name in self.statement.reads if self.value_of(name) is value]

    def is_plain(self, name: str) -> bool:
        """Whether a variable may hold data whose lineage is not on the object."""
        value = self.value_of(name)
        if is_tracked(value) or isinstance(value, ModuleType):
            return False
        return not callable(value) or str(getattr(value, "__module__", None)).partition(".")[0] not in _LIBRARIES

    def fills_columns(self) -> bool:
        """Whether the running statement works out one value, and stores it under a key of a tracked object."""
        statement = self.statement
        keyed = statement.simple and isinstance(statement.target, ast.Subscript)
        return keyed and is_tracked(self.value_of(statement.stores_in() or ""))

    def writers(self, name: str, reader: Statement) -> tuple[Sequence[Statement], bool]:
        """The statements whose work ``reader`` may find in a variable, and whether the first is sure to have run."""
        if name not in self.function.writers:
            return (), False
        changeable = self.is_plain(name) and not isinstance(self.value_of(name), IMMUTABLE)
        return self.function.reaching(name, reader, changeable)

    def history(self, names: Iterable[str], reader: Statement | None = None) -> History:
        """Follow the plain variables among these back from ``reader``, by default the running statement."""
        found, seen = History(), set()
        waiting = [(name, reader or self.statement, True) for name in names]
        while waiting:
            name, reader, latest = step = waiting.pop()
            if step in seen or not (self.is_plain(name) or self._was_replaced(name, reader)):
                continue
            seen.add(step)
            writers, sure = self.writers(name, reader)
            if self.is_plain(name):
                found.values[name] = self.value_of(name)
                if not sure and name not in self.function.own_variables:
                    found.outside[name] = self.value_of(name)
            latest &= sure and len(writers) == 1 and not writers[0].repeats
            for writer in writers:
                found.statements[writer] = latest and found.statements.get(writer, True)
                waiting += [(other, writer, latest and writer.simple) for other in writer.reads]
        return found

    def _was_replaced(self, name: str, reader: Statement) -> bool:
        """Whether a variable was given something unrelated after ``reader`` ran, and so may have been plain then."""
        since = range(reader.lines.start, self.statement.lines.start)
        writers = self.function.writers.get(name, ()) if since else ()
        return any(one.lines.start in since and one.sets(name) and name not in one.reads for one in writers)

    def sites(self, statement: Statement) -> list[Site]:
        """The positions in a statement at which values have left pandas."""
        return escapes.sites_on(self.frame, statement.lines)

    def left_at(self, statement: Statement, *, latest: bool) -> Iterator[Escape]:
        """What has left pandas in a statement: on its latest run if that is asked for and known, or else ever."""
        for site in self.sites(statement):
            if not (latest and site.last) or statement.repeats:
                yield from (escape for escape in list(site.ever.values()) if escape.kind != "error")
            elif site.last and not self.is_ahead(site, statement):
                yield site.last

    def is_ahead(self, site: Site, statement: Statement) -> bool:
        """Whether the running statement has yet to get to a site."""
        return statement is self.statement and site.position > self.frame.f_lasti

    def left_in(self, history: History) -> Trace:
        return union(e.trace for one, latest in history.statements.items() for e in self.left_at(one, latest=latest))

    def known_to_feed(self, history: History) -> Trace:
        """What left pandas in a history, and in the callers that passed in its variables from outside."""
        trace = self.left_in(history)
        outer = self.outer() if history.outside else None
        for name, value in history.outside.items():
            if (escape := escapes.find(value)) and (outer is None or escapes.has_own_identity(value)):
                trace |= escape.trace
            elif outer and (names := outer.holding(value)):
                trace |= outer.known_to_feed(outer.history(names))
            elif outer and name in self.frame.f_code.co_varnames:  # an argument that was worked out in the call
                left = (site.last for site in outer.sites(outer.statement) if not outer.is_ahead(site, outer.statement))
                trace |= union(one.trace for one in left if one and not one.returned)
        return trace

    def unreturned(self, statement: Statement) -> list[Escape]:
        """What left pandas in a statement, but for values that went straight back as they were."""
        return [escape for escape in self.left_at(statement, latest=statement is self.statement) if not escape.returned]
