"""Operations that put frames together."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any

from airflow_lineage_provider.frames.rules.call import Call, is_label
from airflow_lineage_provider.frames.tables import Table
from airflow_lineage_provider.frames.traces import JOIN, NOTHING, UNSEEN, Trace, union


def _several(keys: Any) -> list[Any]:
    return list(keys) if isinstance(keys, list | tuple) else [] if keys is None else [keys]


def _columns(call: Call, sides: list[Table], suffixes: Any, shared: dict[Hashable, Trace]) -> list[Trace]:
    """The result's columns, of which those that several sides have were given suffixes."""
    found: dict[Hashable, Trace] = defaultdict(lambda: NOTHING)
    for side, suffix in zip(sides, suffixes, strict=False):
        for label, trace in side.columns.items():
            clash = label not in shared and any(label in other.columns for other in sides if other is not side)
            found[f"{label}{suffix}" if clash and suffix else label] |= trace
    found.update(shared)
    return [found.get(label, UNSEEN) for label in call.labels]


def merge(call: Call) -> Table | None:
    left, right = call.subject, call.take("right")
    on, by = _several(call.take("on")), _several(call.take("by"))
    left_on, right_on = (_several(call.take(name)) or on for name in ("left_on", "right_on"))
    left_index, right_index = call.take("left_index", False), call.take("right_index", False)
    if not (left_on or right_on or left_index or right_index) and call.arguments.get("how") != "cross":
        left_on = right_on = [label for label in left.labels if label in right.columns]
    right = right.but(ndim=2)  # a series counts as a frame, and a frame that is merged with itself as another
    lefts = list(left.index) if left_index else [call.key(key) for key in left_on]
    rights = list(right.index) if right_index else [call.key(key, right) for key in right_on]
    left_by, right_by = (_several(call.take(name)) or by for name in ("left_by", "right_by"))
    names = left.names if left_index else left_on, right.names if right_index else right_on
    pairs = list(zip(*names, lefts, rights, strict=False))
    pairs += [(one, other, call.key(one), call.key(other, right)) for one, other in zip(left_by, right_by, strict=True)]
    how, suffixes, indicator = call.take("how", "inner"), call.take("suffixes", ("_x", "_y")), call.take("indicator")
    matched = (union(one | other for _, _, one, other in pairs) | call.rest()).via(JOIN)
    shared: dict[Hashable, Trace] = {}
    for position, (left_name, right_name, one, other) in enumerate(pairs):
        if left_index != right_index:
            name = left_name if right_index else right_name
            if name is not None and is_label(name) and how in ("outer", "right" if right_index else "left"):
                shared[name] = one | other  # where it has no match, it is filled from the other side's index
        elif not left_index and is_label(left_name) and is_label(right_name) and left_name == right_name:
            shared[left_name] = one | other
        shared[f"key_{position}"] = left.columns.get(f"key_{position}") or one | other
    if indicator:
        shared["_merge" if indicator is True else indicator] = matched
    kept = (left.keys if left_index or right_index else NOTHING) | (right.keys if left_index else NOTHING)
    index = [shared.get(name, kept) for name in call.names]
    if left_index and right_index and len(left.index) == len(right.index) == len(index):
        index = [one | other for one, other in zip(left.index, right.index, strict=True)]
    traces = _columns(call, [left, right], suffixes, shared)
    return call.table(traces, rows=right.rows | matched, index=index, header=left.header | right.header)


def join(call: Call) -> Table | None:
    other, on = call.take("other"), call.take("on")
    suffixes = call.take("lsuffix", ""), call.take("rsuffix", "")
    if isinstance(other, Table):
        call.arguments = {"how": "left", **call.arguments, "right": other, "suffixes": suffixes}
        call.arguments |= {"left_on": on, "left_index": on is None, "right_index": True}
        return merge(call)
    sides = [call.subject, *other]
    keys = union(side.keys for side in sides)
    rows = union(side.rows for side in sides) | (keys | call.rest()).via(JOIN)
    return call.table(_columns(call, sides, [""] * len(sides), {}), rows=rows, index=[keys] * len(call.names))


def _stacked(parts: list[Table], count: int) -> list[Trace]:
    """The levels of an index that is made of those of ``parts``."""
    if all(len(part.index) == count for part in parts):
        return [union(levels) for levels in zip(*(part.index for part in parts), strict=True)]
    return [union(part.keys for part in parts)] * count


def concat(call: Call) -> Table | None:
    given, keys = call.take("objs"), call.take("keys")
    if isinstance(given, Iterator):
        return None
    if isinstance(given, dict):
        keys = list(given) if keys is None else keys
        given = [given[key] for key in keys]
    parts = [part for part in given if part is not None]
    beside, renumber = call.take("axis") in (1, "columns"), call.take("ignore_index")
    inner = call.take("join") == "inner"
    outer = NOTHING if keys is None else call.trace(keys)
    call.take("names")
    rows, header = union(part.rows for part in parts), union(part.header for part in parts)
    if beside:
        index = _stacked(parts, len(call.names))
        lined_up = inner or len({part.index_id for part in parts}) > 1
        rows |= union(index).via(JOIN) if lined_up else NOTHING
        return call.table([t for part in parts for t in part.traces], rows=rows, index=index, header=header | outer)
    depth = min(len(part.index) for part in parts) if keys is not None else len(call.names)
    index = [NOTHING] if renumber else [*[outer] * (len(call.names) - depth), *_stacked(parts, depth)]
    rows |= union(index).via(JOIN) if call.take("sort") is True and call.ndim == 1 else NOTHING
    if call.ndim == 1:
        return call.table([union(part.values for part in parts)], rows=rows, index=index, header=header)
    if len({part.axis.nlevels if part.ndim == 2 else 0 for part in parts if part.labels}) > 1:
        return None
    traces = [union(part.columns.get(label, NOTHING) for part in parts) for label in call.labels]
    return call.table(traces, rows=rows, index=index, header=header)


def construct(call: Call) -> Table | None:
    """``pd.DataFrame({"a": series, ...})``."""
    data, given = call.take("data"), call.take("index")
    call.take("columns")
    series = [value for value in data.values() if isinstance(value, Table)]
    if not series:
        return None
    rows, index = union(one.rows for one in series), _stacked(series, len(call.names))
    if given is not None:
        index = [level | call.trace(given) for level in index]
    rows |= union(index).via(JOIN) if given is not None or len({one.index_id for one in series}) > 1 else NOTHING
    return call.table((call.trace(data[label]) - rows for label in call.labels), rows=rows, index=index)
