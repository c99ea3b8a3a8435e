"""What each pandas operation does to lineage. An operation with no rule here gives an unknown result.

A rule is a function from a ``Call`` to the table of its result. It returns None for a use that it does not cover.
Any argument that it does not take is added to every column of the result.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from airflow_lineage_provider.frames.rules import (
    cells,
    expressions,
    groups,
    indexing,
    joins,
    labels,
    reshaping,
    rows,
    summaries,
)
from airflow_lineage_provider.frames.rules.call import Call, Helper
from airflow_lineage_provider.frames.rules.cells import numpy_targets
from airflow_lineage_provider.frames.rules.groups import subject_of
from airflow_lineage_provider.frames.rules.indexing import INDEXERS, iteration_keys, pop
from airflow_lineage_provider.frames.tables import Table

__all__ = ["INDEXERS", "iteration_keys", "numpy_targets", "pop", "subject_of"]

Rule = Callable[[Call], Table | Helper | None]


def _by_name(rules: Mapping[Rule, str]) -> dict[str, Rule]:
    return {name: rule for rule, names in rules.items() for name in names.split()}


OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
_IN_PLACE = " ".join(f"__i{name}__" for name in OPERATORS)
_ARITHMETIC = " ".join(f"{name} r{name} __{name}__ __r{name}__" for name in OPERATORS)
_COMPARISONS = " ".join(f"{name} __{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge"))

WRITES = {*f"__setitem__ __delitem__ columns= index= insert isetitem pop update {_IN_PLACE}".split()}
"""The methods that change their object without being told ``inplace=True``."""

_METHODS = _by_name(
    {
        cells.combine: f"{_ARITHMETIC} {_IN_PLACE} {_COMPARISONS} div rdiv divide multiply subtract combine_first",
        cells.transform: "__abs__ __invert__ __neg__ __pos__ __round__ abs between isna isnull notna notnull update",
        cells.spread: "clip",
        cells.convert: "astype fillna replace round",
        cells.choose: "where mask",
        cells.case_when: "case_when",
        cells.look_up: "map applymap isin",
        cells.carry: summaries.RUNNING,
        cells.apply: "apply transform combine",
        cells.ufunc: "__array_ufunc__",
        cells.array_function: "__array_function__",
        cells.accessor: "str dt cat",
        cells.export: "__array__ array to_list to_numpy tolist values to_dict to_records itertuples",
        expressions.evaluate: "eval",
        expressions.query: "query",
        groups.group_by: "groupby",
        groups.resample: "resample",
        groups.window: "rolling expanding ewm",
        indexing.read: "__getitem__ get",
        indexing.write: "__setitem__",
        indexing.insert: "insert",
        joins.merge: "merge",
        joins.join: "join",
        labels.keep: """__copy__ __deepcopy__ __delitem__ convert_dtypes copy infer_objects pop select_dtypes set_flags
            squeeze to_frame item""",
        labels.relabel: "add_prefix add_suffix rename rename_axis to_period to_timestamp tz_convert tz_localize",
        labels.set_axis: "set_axis columns= index=",
        labels.set_index: "set_index",
        labels.reset_index: "reset_index",
        labels.move_levels: "droplevel reorder_levels swaplevel",
        labels.index: "index",
        labels.header: "columns keys name __iter__ __contains__",
        reshaping.explode: "explode",
        reshaping.melt: "melt",
        reshaping.pivot: "pivot pivot_table",
        reshaping.stack: "stack",
        reshaping.transpose: "T transpose",
        reshaping.unstack: "unstack",
        rows.by_position: "head tail take repeat sample",
        rows.by_label: "asfreq at_time between_time drop filter first last reindex reindex_like truncate xs",
        rows.by_values: "drop_duplicates dropna nlargest nsmallest sort_values",
        rows.sort_index: "sort_index",
        rows.duplicated: "duplicated",
        rows.count: "__len__ empty shape size",
        summaries.summarise: f"""{summaries.SUMMARIES} __float__ __int__ argmax argmin autocorr hasnans
            is_monotonic_decreasing is_monotonic_increasing is_unique""",
        summaries.aggregate: "agg aggregate",
        summaries.describe: "describe mode",
        summaries.correlate: "corr cov",
        summaries.dot: "dot __matmul__",
        summaries.unique: "factorize unique",
        groups.value_counts: "value_counts",
    }
)
_GROUPED = _by_name(
    {
        groups.select: "__getitem__",
        groups.aggregate: f"{summaries.SUMMARIES} agg aggregate describe first last ohlc unique",
        groups.size: "size",
        groups.value_counts: "value_counts",
        groups.transform: f"{summaries.RUNNING} fillna transform",
        groups.number: "cumcount ngroup",
        groups.pick: "filter get_group head sample tail",
        groups.nth: "nth",
        groups.largest: "nlargest nsmallest",
        groups.apply: "apply",
        groups.window: "rolling expanding ewm",
        groups.resample: "resample",
    }
)
_RESAMPLED = _GROUPED | _by_name({groups.aggregate: "asfreq bfill ffill interpolate nearest"})
_WINDOWED = _by_name(
    {groups.select: "__getitem__", groups.slide: f"{summaries.SUMMARIES} agg aggregate apply corr cov rank"}
)
_INDEXED = _by_name({indexing.read: "__getitem__", indexing.write: "__setitem__"})
_HELPERS = {
    "nth": _by_name({groups.pick: "__call__ __getitem__"}),
    "groupby": _GROUPED,
    "resample": _RESAMPLED,
    "window": _WINDOWED,
    **dict.fromkeys(INDEXERS, _INDEXED),
}

FUNCTIONS = _by_name(
    {
        cells.transform: "Categorical cut factorize isna notna qcut to_datetime to_numeric to_timedelta unique",
        indexing.write: "__setitem__",
        joins.concat: "concat",
        joins.construct: "DataFrame",
        joins.join: "join",
        joins.merge: "merge merge_asof",
        reshaping.crosstab: "crosstab",
        reshaping.get_dummies: "get_dummies",
        reshaping.melt: "melt",
        reshaping.pivot: "pivot pivot_table",
    }
)
"""For pandas' functions, and for a plain frame that is being filled with tracked series."""

PLAIN_RESULTS = {"Categorical": np.ndarray, "factorize": np.ndarray, "get_dummies": pd.DataFrame, "unique": np.ndarray}
"""Given a series, these build a result that cannot be tracked, and is of this kind."""

ITERATORS: dict[tuple[str | None, str], Rule] = {
    (None, "items"): indexing.item,
    (None, "iterrows"): indexing.row,
    ("groupby", "__iter__"): groups.pick,
}
"""The rule for each frame or series that these yield."""


def find(call: Call) -> Rule | None:
    if call.helper is None:
        return _METHODS.get(call.name)
    return cells.access if call.helper.kind == "accessor" else _HELPERS[call.helper.kind].get(call.name)


def title(call: Call) -> str:
    """The name of the step, as a recipe shows it."""
    name = {"__getitem__": "select", "__setitem__": "set", "__delitem__": "drop"}
    plain = name.get(call.name) or call.name.strip("_")
    return f"{call.helper.kind}.{plain}" if call.helper and call.helper.kind != "accessor" else plain
