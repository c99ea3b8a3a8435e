"""One call into pandas, as the rules see it: tables in place of frames, and the shape of what came back."""

import enum
import functools
import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any

import attrs
import numpy as np
import pandas as pd

from airflow_lineage_provider.frames.plain_values import decisions, escapes, origins
from airflow_lineage_provider.frames.plain_values.caller import Caller
from airflow_lineage_provider.frames.tables import CONSTANT, PANDAS, Table, axes, is_tracked, table_of, uniform
from airflow_lineage_provider.frames.traces import IDENTITY, JOIN, NOTHING, UNSEEN, Trace, union, unknown

FUNCTION = unknown("its values passed through a Python function")
_LIBRARIES = {"builtins", "math", "numpy", "operator", "_operator", "pandas", "statistics"}
_LONGEST = 200
"""A longer list is taken as one value, unless it holds frames."""


@attrs.frozen
class Helper:
    """What is kept on one of pandas' helper objects, such as ``df.loc`` or a group-by, in place of a table."""

    kind: str
    owner: Any = None
    keys: tuple[Trace, ...] = ()
    names: tuple[Hashable, ...] = ()
    as_index: bool = True
    """The keys become the index of a result, and not its first columns."""
    group_keys: bool = True
    """The keys go in front of whatever index a function gives to ``apply``."""
    selection: tuple[Hashable, ...] | None = None
    on: Hashable = None
    extent: Trace = NOTHING
    """What else decides which rows are taken together."""
    used: tuple[Table, ...] = ()


@attrs.define
class Call:
    """A rule takes the arguments that it understands, and builds its answer with ``table``."""

    name: str
    caller: Caller
    helper: Helper | None = None
    owner: Any = None
    """The frame or series whose method or helper was called."""
    subject: Table = CONSTANT
    arguments: dict[str, Any] = attrs.field(factory=dict)
    """Those that no rule has taken yet. Keywords that the signature does not name are under "kwargs"."""
    used: list[Table] = attrs.field(factory=list)
    conditions: Trace | None = None
    """What may have decided that the call was made at all. None until it is needed."""
    result: Any = None
    blank: Table = CONSTANT
    ndim: int = 0
    labels: tuple[Hashable, ...] = (None,)
    names: tuple[Hashable, ...] = ()
    """The result, a table of its shape with no lineage, and its dimensions, columns and index levels."""
    index: Any = None
    """The subject's index before the call."""
    recalled: dict[int, tuple[object, Table]] = attrs.field(factory=dict)
    """The plain values among the arguments, by id."""
    in_place: bool = False
    """Set by the rule if ``df[key] = value`` wrote into the columns that were there."""

    def resolve(self, value: Any) -> Any:
        """``value``, with tables in place of the frames and series in it."""
        if isinstance(value, PANDAS):
            self.used.append(table_of(value) if is_tracked(value) else self._untracked(value))
            return self.used[-1]
        if type(value) not in (list, tuple, dict) or _long(value):
            return value
        items = list(value.values()) if type(value) is dict else value
        seen = [self.resolve(item) for item in items]
        if all(new is old for new, old in zip(seen, items, strict=True)):
            return value
        return dict(zip(value, seen, strict=True)) if type(value) is dict else type(value)(seen)

    def _untracked(self, data: Any) -> Table:
        found, table = self.recall(data), table_of(data)
        if not found.values.edges:
            return table
        index = axes(data)[0]
        levels = (escape.table.values,) * index.nlevels if (escape := escapes.find(index)) else table.index
        known = {"rows": found.rows, "nodes": found.nodes, "sources": found.sources}
        return table.but(traces=(found.values,) * len(table.traces), index=levels, **known)

    def recall(self, value: object) -> Table:
        """The lineage of a plain value among the arguments."""
        if id(value) not in self.recalled:
            self.recalled[id(value)] = (value, origins.identify(self.caller, value))
        return self.recalled[id(value)][1]

    def release(self) -> None:
        """Let go of the user's variables. Only values that were recalled already can be from now on."""
        if self.conditions is None:
            self.conditions = decisions.conditions(self.caller)
        del self.caller.frame

    def copy_for(self, result: Any) -> Call:
        """This call once more, for a rule to work out the table of ``result``."""
        return attrs.evolve(self, arguments=dict(self.arguments), used=list(self.used)).set_result(result)

    def set_result(self, result: Any) -> Call:
        self.result, self.blank = result, uniform(result, NOTHING, self.subject)
        self.ndim, self.labels, self.names = self.blank.ndim, self.blank.labels, self.blank.names
        return self

    def take(self, name: str, default: Any = None) -> Any:
        """An argument that the rule deals with itself."""
        value = self.arguments.pop(name, None)
        if name in (unnamed := self.arguments.get("kwargs", ())) and value is None:
            value, self.arguments["kwargs"] = unnamed[name], {key: unnamed[key] for key in unnamed if key != name}
        return default if value is None or value is pd.api.extensions.no_default else value

    def take_labels(self, name: str) -> list[Any]:
        """An argument that names one or several of the subject's columns."""
        given = self.take(name)
        return list(given) if isinstance(given, tuple) and given not in self.subject.columns else listed(given)

    def rest(self) -> Trace:
        """The trace of every argument not taken, so that no rule can overlook one."""
        found = union(self.trace(value) for value in self.arguments.values() if not _is_unset(value))
        if self.conditions is None:  # only now, when it is known which values came straight back
            self.conditions = decisions.conditions(self.caller)
        found, self.arguments, self.conditions = found | self.conditions, {}, NOTHING
        return found

    def trace(self, value: Any) -> Trace:
        """What any value depends on, as one ingredient of a column of the subject's."""
        if value is None:
            return NOTHING
        if isinstance(value, Table):
            return value.values | (value.rows - self.subject.rows)
        if isinstance(value, slice):
            return union(self.trace(bound) for bound in (value.start, value.stop, value.step))
        if isinstance(value, list | tuple | set | frozenset | dict) and value and not _long(value):
            inside = [*value, *value.values()] if isinstance(value, dict) else value
            made = FUNCTION if hasattr(value, "__missing__") else NOTHING
            return union(map(self.trace, inside)) | made
        if callable(value):
            return self._function(value)
        if isinstance(value, np.dtype | enum.Enum | ModuleType):
            return NOTHING
        self.used.append(self.recall(value))
        return self.trace(self.used[-1])

    def key(self, value: Any, side: Table | None = None) -> Trace:
        """An argument that is either the label of a column or level, of the subject's by default, or its values."""
        return (side or self.subject).named(value) if value is not None and is_label(value) else self.trace(value)

    def _function(self, function: Any) -> Trace:
        if isinstance(function, functools.partial):
            return self.trace(self.resolve([function.func, *function.args, *function.keywords.values()]))
        if not isinstance(owner := getattr(function, "__self__", None), type | ModuleType | None):
            return self.trace(self.resolve(owner)) if isinstance(owner, dict | str) else FUNCTION
        module = getattr(getattr(function, "__objclass__", function), "__module__", None)
        return NOTHING if isinstance(function, np.ufunc) or str(module).partition(".")[0] in _LIBRARIES else FUNCTION

    def aligned(self, value: Any, label: Hashable, *, across: bool = False) -> Trace:
        """What a value gives to the subject's column ``label``, once pandas has lined the two up."""
        if not isinstance(value, Table):
            return self.trace(value)
        rows = value.rows - self.subject.rows
        if across and value.parts is not None:
            return value.parts.get(label, NOTHING) | rows
        if value.ndim == 2 and self.ndim == 2 and label not in value.columns:
            return NOTHING if value.axis.nlevels == axes(self.result)[1].nlevels else value.values | rows
        trace = value.columns[label] if value.ndim == 2 and self.ndim == 2 else value.values
        return trace | rows | (value.keys.via(JOIN) if across else self.matching(value))

    def matching(self, other: Table) -> Trace:
        """What lining another object's index up with the subject's depends on."""
        if not other.ndim or other.index_id is self.subject.index_id:
            return NOTHING
        if other.index == self.subject.index and all(effect == IDENTITY for _, effect in other.keys.edges):
            return NOTHING  # each row meets itself
        return (other.keys | self.subject.keys).via(JOIN)

    def along_columns(self) -> bool:
        return self.take("axis") in (1, "columns") and self.subject.ndim == 2

    def summed(self) -> Mapping[Hashable, Trace]:
        """The subject's columns, but for those that ``numeric_only`` or ``bool_only`` leaves out."""
        numeric, boolean, columns = self.take("numeric_only"), self.take("bool_only"), self.subject.columns
        if self.subject.ndim < 2 or not (numeric or boolean):
            return columns
        data = self.owner._get_numeric_data() if numeric else self.owner._get_bool_data()
        return {label: columns[label] for label in data.columns}

    def kept(self, new: Trace = UNSEEN) -> Sequence[Trace]:
        """For each of the result's columns, the trace of the subject's column of that name, or else ``new``."""
        if self.subject.ndim < 2 or self.ndim < 2:
            return [self.subject.values] * len(self.labels)
        if self.labels == self.subject.labels:
            return self.subject.traces
        return [self.subject.columns.get(label, new) for label in self.labels]

    def table(
        self,
        traces: Iterable[Trace],
        *,
        rows: Trace = NOTHING,
        index: Sequence[Trace] | None = None,
        header: Trace | None = None,
        parts: Mapping[Hashable, Trace] | None = None,
    ) -> Table:
        """The result's table. ``rows`` adds to the subject's; the index and header are the subject's unless given."""
        traces, names, subject = tuple(traces), self.names, self.subject
        if len(traces) != len(self.labels):
            raise ValueError(f"{len(traces)} traces for {len(self.labels)} columns")
        index = subject.index if index is None else index
        if len(index) != len(names):
            index = [subject.named(name) if name is not None else union(index) for name in names]
        header = subject.header if header is None else header
        return self.blank.but(traces=traces, index=tuple(index), rows=subject.rows | rows, header=header, parts=parts)

    def unknown(self, why: str) -> Table:
        """The result's table when nothing is known of it. A plain value is at least made of what went in."""
        note = unknown(why)
        if self.ndim:
            return self.blank.but(traces=(note,) * len(self.labels), index=(note,) * len(self.names))
        traces = [trace | note for table in self.used for trace in (*table.traces, table.keys | table.header) if trace]
        return Table(labels=(None,) * len(traces), traces=tuple(traces), rows=union(t.rows for t in self.used))


def _long(values: Any) -> bool:
    first = next(iter(values.values() if isinstance(values, dict) else values), None)
    return len(values) > _LONGEST and not isinstance(first, (*PANDAS, Table))


def _is_unset(value: object) -> bool:
    return value is None or value is pd.api.extensions.no_default or (type(value) in (tuple, dict) and not value)


def is_label(value: Any) -> bool:
    """Whether an argument names one column, and does not hold values or several names."""
    return not isinstance(value, Table) and (isinstance(value, str | tuple) or not hasattr(value, "__iter__"))


def listed(value: Any) -> list[Any]:
    """An argument that may be one label or several, as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | set | range | pd.Index | np.ndarray) else [value]


def each(value: Any) -> list[Any]:
    """An argument that may be one key or a list of them, as a list. A key may be an array or a tuple."""
    return value if type(value) is list else [value]


@functools.cache
def _signature(function: Callable[..., Any]) -> tuple[tuple[str, ...], frozenset[str]]:
    try:
        parameters = list(inspect.signature(function).parameters.values())[1:]
    except ValueError:  # compiled, as the setter of ``index`` is
        return (), frozenset()
    positional = tuple(p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD))
    return positional, frozenset(p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))


def by_name(method: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """A method's arguments by name. The surplus goes under "args" and "kwargs"."""
    positional, known = _signature(method)
    found = dict(zip(positional, args, strict=False))
    if len(args) > len(positional):
        found["args"] = tuple(args[len(positional) :])
    for name, value in kwargs.items():
        (found if name in known else found.setdefault("kwargs", {}))[name] = value
    return found
