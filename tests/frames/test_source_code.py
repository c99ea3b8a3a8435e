"""Wherever the user's code is, and whatever has become of its file, a plain value is followed or noted."""

import ast
import linecache
import runpy
import warnings
import zipfile
import zipimport

import pytest

from airflow_lineage_provider.frames import recipe_of, track
from tests.support.idioms import SOURCES, compiled, inputs

TASK = """
def task(df):
    spread = df.b.max() - df.b.min()
    df["größe"] = df.a / spread
    df["y"] = df.c * 2
    return df
"""


def tracked():
    return track(inputs()[0], SOURCES[0])


def origins(df, column):
    recipe = recipe_of(df)
    return "noted" if column in recipe.notes else {origin.column for origin in recipe.origins[column]}


@pytest.mark.parametrize(
    "content",
    [
        TASK.encode(),
        TASK.replace("\n", "\r\n").encode("utf-8-sig"),
        f"# coding: latin-1\n\f{TASK}".encode("latin-1"),
        TASK.replace("    ", "\t").rstrip().encode(),
    ],
)
def test_a_file_however_it_was_saved(tmp_path, content):
    (path := tmp_path / "dag.py").write_bytes(content)
    df = runpy.run_path(str(path))["task"](tracked())
    assert (origins(df, "größe"), origins(df, "y")) == ({"a", "b"}, {"c"})


def test_reading_a_file_repeats_none_of_its_warnings(tmp_path):
    (path := tmp_path / "dag.py").write_text(TASK + 'PATTERN = "\\d"\n', encoding="utf-8")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        task = runpy.run_path(str(path))["task"]
        assert origins(task(tracked()), "größe") == {"a", "b"}
    assert len(caught) == 1


def test_a_module_in_a_zip_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "dags.zip", "w") as archive:
        archive.writestr("zipped.py", TASK)
    loader = zipimport.zipimporter(str(tmp_path / "dags.zip"))
    exec(loader.get_code("zipped"), scope := {"__name__": "zipped", "__loader__": loader})
    assert origins(scope["task"](tracked()), "größe") == {"a", "b"}


@pytest.mark.parametrize(
    "edited", ["", "def task(:", f"\n{TASK}", TASK.replace("spread", "other"), "\ndef task(df): 1"]
)
def test_a_file_that_was_edited_after_it_was_run(tmp_path, edited):
    (path := tmp_path / "dag.py").write_text(TASK, encoding="utf-8")
    task = runpy.run_path(str(path))["task"]
    path.write_text(edited, encoding="utf-8")
    assert origins(task(tracked()), "größe") == "noted"


def test_a_notebook_runs_each_statement_of_a_cell_as_code_of_its_own(monkeypatch):
    cell = 'spread = df.b.max() - df.b.min()\ndf["x"] = df.a / spread\ndf["y"] = df.a / df.c.sum()\n'
    monkeypatch.setitem(linecache.cache, "<cell>", (len(cell), None, cell.splitlines(keepends=True), "<cell>"))
    scope = {"df": tracked()}
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), "<cell>", "exec"), scope)
    assert (origins(scope["df"], "x"), origins(scope["df"], "y")) == ("noted", {"a", "c"})


def test_a_label_that_was_picked_at_an_earlier_prompt_is_noted():
    scope = {"df": tracked()}
    for line in ['label = df[["a", "b"]].std().idxmax()', 'df["x"] = df[label]']:
        exec(compile(line, "<stdin>", "single"), scope)
    assert list(recipe_of(scope["df"]).notes) == ["x"]


def test_a_function_that_runs_again_owes_nothing_to_its_earlier_runs():
    text = "def scaled(column):\n    spread = column.max() - column.min()\n    return (column / spread).rename('x')"
    exec(compiled(text), scope := {})
    df, scaled = tracked(), scope["scaled"]
    assert [origins(scaled(df[name]), "x") for name in "ab"] == [{"a"}, {"b"}]


def test_checking_a_frame_does_not_put_it_in_doubt():
    def checked(df):
        if not df.equals(inputs()[0]) or df.b.max() > 50:
            return None
        return df

    assert recipe_of(checked(tracked())).notes == {}


def test_a_name_that_the_data_chose_for_the_output_is_no_doubt_about_its_columns():
    df = tracked()
    name = "/data/large.csv" if df.b.max() > 5 else "/data/small.csv"
    assert recipe_of(df, name).notes == {}
