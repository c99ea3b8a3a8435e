import json
import subprocess
import sys

import pytest

from airflow_lineage_provider.cli import main

SQL = 'CREATE TABLE "[b]t" AS SELECT count(x) AS n, u.* FROM s JOIN u ON u.k = s.x'


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "load.sql"
    path.write_text(SQL, encoding="utf-8-sig")
    return str(path)


def test_a_table_with_its_gaps_beside_it(script, capsys):
    assert main(["sql", script, "--format", "table", "--dialect", "postgres", "--schema", "d"]) == 0
    out, err = capsys.readouterr()
    assert "d.[b]t.n d.s.x DIRECT AGGREGATION (masking)" in " ".join(out.split())
    assert "The columns of d.u are not known" in err


def test_json_with_schemas(script, tmp_path, capsys):
    (tmp_path / "schemas.json").write_text('{"u": ["k"], "s": {"x": "int"}}')
    assert main(["sql", script, "--schemas", str(tmp_path / "schemas.json")]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["inputs"], found["errors"]) == (["s", "u"], [])
    assert "[b]t.k" in {edge["target"] for edge in found["columns"]}


def test_mermaid_from_standard_input_without_airflow():
    code = "import sys; from airflow_lineage_provider.cli import main; main(); assert 'airflow' not in sys.modules"
    command = [sys.executable, "-c", code, "sql", "-", "--format", "mermaid"]
    done = subprocess.run(command, input=SQL, text=True, capture_output=True, check=True)
    assert done.stdout.startswith("flowchart")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (SQL.encode("utf-16"), [], "is not UTF-8"),
        (b"", ["--dialect", "snowflak"], "Did you mean snowflake"),
        (b'{"t": 1}', ["--schemas", "in"], "does not list columns by table"),
        (b"", ["--schemas", "missing"], "No such file"),
    ],
)
def test_what_cannot_be_read_is_named(content, options, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").write_bytes(content)
    assert main(["sql", "in", *options]) != 0
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_line_ending_separates_batches(newline, tmp_path, capsys):
    (tmp_path / "a.sql").write_text("USE d\nGO\nINSERT o (a) SELECT x FROM t\nGO\n", newline=newline)
    assert main(["sql", str(tmp_path / "a.sql")]) == 0
    assert json.loads(capsys.readouterr().out)["inputs"] == ["d.t"]
