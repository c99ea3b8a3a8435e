"""The examples in the manual run, and give what it says."""

from pathlib import Path
from types import SimpleNamespace

from airflow_lineage_provider import frames
from tests.support.idioms import compiled
from tests.support.manual import blocks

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
    assert {"orders.csv", "set"} <= {Path(str(record.label)).name for record in scope["document"].get_records()}
