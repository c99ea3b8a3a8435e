"""What each kind of expression does to its operands, in OpenLineage's terms."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlglot import exp

from airflow_lineage_provider.model.composition import Effect
from airflow_lineage_provider.sql.query.scope import Scope
from airflow_lineage_provider.sql.relations import (
    AGGREGATION,
    CONDITIONAL,
    GROUP_BY,
    IDENTITY,
    SORT,
    TRANSFORMATION,
    WINDOW,
)
from airflow_lineage_provider.sql.text.repairs import DATE_FUNCTIONS

_HASHED: Effect = ("DIRECT", "TRANSFORMATION", True)
COUNTED: Effect = ("DIRECT", "AGGREGATION", True)

# Functions by sqlglot's class or, where it has none, by their own name: in lower case, without underscores.
_EFFECTS: dict[str, Effect] = {
    **dict.fromkeys(("alias", "paren", "distinct", "ordered", "order", "ignorenulls", "respectnulls"), IDENTITY),
    **dict.fromkeys(("where", "filter", "window", "withingroup", "limit", "havingmax"), IDENTITY),
    **dict.fromkeys(("grouping", "groupingid"), GROUP_BY),
    **dict.fromkeys(("lag", "lead", "firstvalue", "lastvalue", "nthvalue"), TRANSFORMATION),
    **dict.fromkeys(("count", "countif", "approxdistinct", "hll", "uniqexact", "countdistinct"), COUNTED),
    **dict.fromkeys(("md5", "md5digest", "sha", "sha1digest", "sha2", "sha2digest", "sha256", "sha512"), _HASHED),
    **dict.fromkeys(("hash", "hashbytes", "standardhash", "orahash", "farmfingerprint", "digest", "crc32"), _HASHED),
    **dict.fromkeys(("xxhash64", "cityhash64", "siphash64", "hmac", "crypt", "mask", "encrypt", "aesencrypt"), _HASHED),
    **dict.fromkeys(
        ("grouparray", "groupuniqarray", "every", "product", "total", "mode", "histogram", "groupconcat"), AGGREGATION
    ),
}
_ARGUMENTS: dict[str, dict[str, Effect]] = {
    "case": {"this": CONDITIONAL},
    "if": {"this": CONDITIONAL},
    "nvl2": {"this": CONDITIONAL},
    "filter": {"expression": CONDITIONAL},
    "order": {"expressions": SORT},
    "havingmax": {"expression": SORT},
    "argmax": {"expression": SORT},
    "argmin": {"expression": SORT},
    "window": {"partition_by": WINDOW, "order": WINDOW, "spec": WINDOW},
}
KEEPS_FIELDS = {
    *("case", "if", "coalesce", "nvl2", "greatest", "least", "try", "window", "filter", "withingroup"),
    *("order", "limit", "distinct", "ignorenulls", "respectnulls", "havingmax"),
    *("anyvalue", "argmax", "argmin", "max", "min", "first", "last", "lag", "lead", "firstvalue", "lastvalue"),
    *("nthvalue", "arrayagg", "arrayuniqueagg", "arrayconcatagg", "arrayconcat", "arraydistinct", "arrayfilter"),
    *("arraycompact", "arrayreverse", "reverse", "arraysort", "sortarray", "arrayslice", "slice", "flatten"),
    *("arrayfirst", "arraylast", "arraymax", "arraymin", "inline", "explode", "explodeouter", "posexplode"),
    "posexplodeouter",
}
"""These choose, collect or unnest their operands, and look no further into them."""
_ORDERED_SETS = ("percentile", "mode", "median")
_DATE_FUNCTIONS = frozenset(DATE_FUNCTIONS.lower().replace("_", "").split("|"))
_UNITS = {"year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond", "epoch"}
_UNITS |= {f"{unit}s" for unit in _UNITS} | {"yy", "yyyy", "qq", "mm", "wk", "dd", "hh", "mi", "ss", "ms", "dow", "doy"}
_UNITS |= {"weekday", "dayofweek", "dayofyear", "isoweek", "isoyear", "nanosecond"}
_SHORT_UNITS = {*"dhmnqswy", "yr", "yrs", "qtr", "mon", "ww", "dw", "dy", "hr", "hrs", "min", "mins", "sec", "secs"}
"""These are also likely names of columns, so they count only where nothing else can be the unit."""


def function_name(node: exp.Expr) -> str:
    name = node.name if isinstance(node, (exp.Anonymous, exp.AnonymousAggFunc)) else node.key
    return name.lower().replace("_", "")


def effect_of(node: exp.Expr, name: str) -> Effect:
    return _EFFECTS.get(name) or (AGGREGATION if isinstance(node, exp.AggFunc) else TRANSFORMATION)


def operands(node: exp.Expr, scope: Scope) -> Iterator[tuple[exp.Expr, Effect]]:
    """Each child, with what the node does to it."""
    name = function_name(node)
    usual = effect_of(node, name)
    special = _ARGUMENTS.get(node.key, {})
    if isinstance(node, exp.WithinGroup):
        measured = function_name(node.this).startswith(_ORDERED_SETS)
        yield node.this, IDENTITY
        yield from ((key, AGGREGATION if measured else SORT) for key in node.expression.expressions)
        return
    if isinstance(node, exp.Extract) and node.this.name.lower() in _UNITS | _SHORT_UNITS:
        yield node.expression, usual
        return
    if isinstance(node, exp.Window):
        yield from ((window, WINDOW) for window in _named_windows(node, scope))
    for key, argument in node.args.items():
        if isinstance(argument, exp.Expr) and key not in ("return_type", "returning", "form"):
            yield argument, special.get(key, usual)
        elif isinstance(argument, list):
            conditions, unit = _conditions(node, name, len(argument)), _unit(name, argument)
            for at, child in enumerate(argument):
                if isinstance(child, exp.Expr) and child is not unit:
                    yield child, CONDITIONAL if at in conditions else special.get(key, usual)


def _conditions(node: exp.Expr, name: str, count: int) -> Iterable[int]:
    """Which of a function's arguments only choose among the others."""
    if name in ("decodecase", "decode") and count > 2:
        return {0, *range(1, count - 1, 2)}
    if name == "multiif":
        return range(0, count - 1, 2)
    if name in ("iif", "iff", "choose", "elt"):
        return [0]
    if isinstance(node, exp.CombinedAggFunc) and name.endswith("if") and count > 1:
        return [count - 1]
    return []


def _unit(name: str, arguments: list[Any]) -> Any:
    """The DAY of ``DATEADD(DAY, 1, d)``, which is no column."""
    if name in ("getformat", "pgdatepart"):
        return next(iter(arguments), None)
    if name not in _DATE_FUNCTIONS or not arguments or arguments[0].is_string:
        return None
    first, last = arguments[0], arguments[-1]
    if isinstance(last, exp.Week) and last.this.name.lower().endswith("day"):  # BigQuery's WEEK(MONDAY)
        return last
    unit_first = len(arguments) == 3 or name in ("datepart", "datename")
    choices = [(first, _UNITS), (last, _UNITS), (first, _SHORT_UNITS if unit_first else ())]
    bare = ((node, names) for node, names in choices if isinstance(node, exp.Column) and not node.table)
    return next((node for node, names in bare if node.name.lower() in names), None)


def _named_windows(node: exp.Expr, scope: Scope) -> Iterator[exp.Expr]:
    """The keys of the WINDOW clause's definitions that a window builds on."""
    seen = set()
    while (name := node.alias.lower()) in scope.windows and name not in seen:
        seen.add(name)
        node = scope.windows[name]
        yield from filter(None, [*node.args.get("partition_by", []), node.args.get("order")])
