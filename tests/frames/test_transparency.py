"""A tracked frame behaves as a plain one does."""

import gc
import inspect
import pickle
import subprocess
import sys
import threading
import tracemalloc
import warnings
import weakref

import numpy as np
import pandas as pd
import pytest

from airflow_lineage_provider.frames import column_origins, recipe_of, rules, track
from tests.support.idioms import inputs

SOURCE = "/data/df.csv"
VIEWS = {
    "frame": lambda df: df[["a", "b", "c"]],
    "series": lambda df: df["a"],
    "text": lambda df: df["s"].str,
    "dates": lambda df: df["d"].dt,
    "groups": lambda df: df.groupby("k")[["a", "b"]],
    "window": lambda df: df[["a", "b"]].rolling(2),
    "resampled": lambda df: df.set_index("d")["a"].resample("MS"),
}
UNCOMPARABLE = {"boxplot", "hist", "plot", "sample", "style", "to_clipboard", "to_xarray", "to_latex"}


def outcome(subject, name, arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = getattr(subject, name)
            found = found(*arguments) if inspect.ismethod(found) else found
            shown = repr(found) if " at 0x" not in repr(found) else "an iterator or a helper"
        except Exception as error:
            shown = (type(error), str(error))
    return shown, [(warning.category, str(warning.message)) for warning in caught]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("arguments", [(), (1,)])
def test_every_attribute_gives_the_same_result_error_and_warnings(view, arguments):
    plain = inputs()[0].head(6)
    names = [name for name in dir(VIEWS[view](plain)) if not name.startswith("_") and name not in UNCOMPARABLE]
    for name in names:
        if not (arguments and name.startswith("to_")):  # 1 would be standard output
            expected = outcome(VIEWS[view](plain.copy()), name, arguments)
            found = outcome(VIEWS[view](track(plain.copy(), SOURCE)), name, arguments)
            assert found == expected, name


def test_it_is_a_real_frame_that_shares_the_data_and_leaves_the_original_alone():
    plain = inputs()[0]
    df = track(plain, SOURCE)
    assert isinstance(df, pd.DataFrame)
    assert np.shares_memory(df["a"].to_numpy(), plain["a"].to_numpy())
    df["x"] = 1
    assert type(plain) is pd.DataFrame
    assert "x" not in plain


def test_scalars_and_arrays_are_of_their_usual_types():
    df = track(inputs()[0], SOURCE)
    found = [df.a.sum(), df.n.max(), df.d.min(), np.where(df.a > 1, 1, 0), df.k.nunique()]
    assert list(map(type, found)) == [np.float64, np.int64, pd.Timestamp, np.ndarray, int]


def test_pandas_is_not_patched():
    script = """
import pandas as pd
owners = [pd, *pd.DataFrame.__mro__, *pd.Series.__mro__]
before = [dict(vars(owner)) for owner in owners]
from airflow_lineage_provider.frames import track
import sys
df = track(pd.DataFrame({"a": [1]}), "/data/df.csv")
pd.concat([df, df.assign(b=df.a)]).groupby("a").sum()
assert all(vars(owner)[name] is value for owner, old in zip(owners, before) for name, value in old.items())
assert not {"airflow", "sqlglot", "sqlalchemy", "openlineage"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("view", ["frame", "series"])
def test_it_pickles_as_the_plain_object(view):
    plain, tracked = VIEWS[view](inputs()[0]), VIEWS[view](track(inputs()[0], SOURCE))
    data = pickle.dumps(tracked)
    assert b"airflow_lineage_provider" not in data
    assert type(pickle.loads(data)) is type(plain)
    assert pickle.loads(data).equals(plain)


def test_a_group_by_pickles():
    groups = pickle.loads(pickle.dumps(track(inputs()[0], SOURCE).groupby("k")))
    assert groups.a.sum().equals(inputs()[0].groupby("k").a.sum())


def test_a_subclass_keeps_its_class_and_methods():
    class Prices(pd.DataFrame):
        _constructor = property(lambda self: Prices)

        def doubled(self):
            return self * 2

    df = track(Prices({"a": [1]}), SOURCE).assign(b=lambda d: d.a)
    assert isinstance(df, Prices)
    assert df.doubled().to_dict("list") == {"a": [2], "b": [2]}
    assert column_origins(recipe_of(df))[0]["b"] == {(SOURCE, "a")}


def test_a_fault_in_a_rule_gives_an_unknown_result_and_no_error(monkeypatch):
    df = track(inputs()[0], SOURCE)
    monkeypatch.setattr(rules, "find", lambda call: lambda call: 1 / 0)
    df.loc[:, "a"] = df["b"]
    assert df["a"].tolist() == inputs()[0]["b"].tolist()
    assert column_origins(recipe_of(df))[1].keys() == set(df.columns)


def test_a_value_that_left_in_another_thread_is_noted():
    df, found = track(inputs()[0], "/data/threaded.csv"), []
    script = "def measure(): found.append(float(df.b.max()))"
    exec(script, scope := {"df": df, "found": found})
    thread = threading.Thread(target=scope["measure"])
    thread.start()
    thread.join()
    df["x"] = df.a * found[0]
    assert "x" in column_origins(recipe_of(df))[1]


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collector")
def test_old_frames_are_freed_at_once():
    df, old = track(inputs()[0], SOURCE), []
    for change in range(3):
        old.append(weakref.ref(df))
        df = df.loc[lambda d: d.a > 0].assign(x=df.a / float(df.b.sum()) + change)
        df = pd.concat([df.head(20), df.tail(1)], ignore_index=True)
    assert [ref() for ref in old] == [None] * 3


def test_a_long_loop_over_a_wide_frame_keeps_little_for_each_step():
    df = track(pd.DataFrame(np.ones((2, 300))).add_prefix("c"), SOURCE)
    tracemalloc.start()
    for _ in range(1200):
        df["c0"] = df["c1"]
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 1200 * 500
    assert len(recipe_of(df).steps) == 1200  # deeper than Python would recurse


def test_a_warning_points_at_the_callers_line():
    df = track(inputs()[0], SOURCE)
    mask = df.a > 10
    with pytest.warns(UserWarning, match="reindexed") as caught:
        df.head(5)[mask], (line := inspect.currentframe().f_lineno)
    assert (caught[0].filename, caught[0].lineno) == (__file__, line)


def test_a_profiler_is_left_in_place():
    plain, df = inputs()[0], track(inputs()[0], SOURCE)
    pd.concat([plain, df])
    with pytest.raises(KeyError):
        plain.merge(df, on="absent")
    assert sys.getprofile() is None
    sys.setprofile(profiler := lambda *event: None)
    try:
        pd.concat([plain, df])
        assert sys.getprofile() is profiler
    finally:
        sys.setprofile(None)
