"""The examples in the manual run, and give what it says."""

import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from airflow_lineage_provider import frames
from airflow_lineage_provider.cli import main
from airflow_lineage_provider.settings import Settings
from airflow_lineage_provider.store import Store
from tests.support.events import task
from tests.support.idioms import compiled
from tests.support.manual import blocks
from tests.support.prov import read_prov

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples(tmp_path):
    (tmp_path / "orders.csv").write_text("region,spend,units\nnorth,10,1\nsouth,20,0\n")
    text = (DOCS / "dataframes.md").read_text()
    scope = {"model": SimpleNamespace(predict=lambda df: df["spend"].to_numpy() / 100)}
    for example in blocks("dataframes.md", "python") + blocks("prov.md", "python"):
        exec(compiled(example.replace("/data", str(tmp_path))), scope)

    assert scope["origins"]["total"] == {(str(tmp_path / "orders.csv"), "spend")}
    assert scope["notes"] == {}
    assert (tmp_path / "report.csv").read_text() == "region,total\nnorth,8.5\n"
    assert f"`{frames.recipe_of(scope['score'](scope['df'])).notes['risk']}`" in text
    assert "(units)" in frames.recipe_of(scope["df"]).notes["net"]
    assert {"orders.csv", "set"} <= {Path(str(record.label)).name for record in scope["document"].get_records()}


def test_the_command_that_scores_idioms():
    [command] = blocks("dataframes.md", "sh")
    done = subprocess.run([sys.executable, *shlex.split(command)[1:]], cwd=DOCS.parent, capture_output=True, text=True)
    assert done.stdout.endswith("70 idioms: {'right': 66, 'noted as expected': 4}\n"), done.stderr


def test_the_commands_that_export(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with Store(Settings().store) as store:
        store.add(task("shop.load", 1, "raw > orders", run="monday") + task("stock.load", 2, "a > b"))
    entities = []
    for line in blocks("prov.md", "sh")[0].splitlines():
        assert main(shlex.split(line, comments=True)[1:]) == 0
        entities.append(len(read_prov(capsys.readouterr().out or Path("all.json").read_text())["entity"]))
    assert entities == [4, 2, 2]
