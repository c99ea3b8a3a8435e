from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from airflow.sdk import DAG
from hypothesis import given
from hypothesis import strategies as st

from airflow_lineage_provider import File
from airflow_lineage_provider.integration.declarations import Declarations
from airflow_lineage_provider.integration.templates import Templates

pytestmark = pytest.mark.airflow

CONTEXT = {
    "ds": "2027-01-01",
    "params": {"odd": "{{ ds }} \\1", "price": "1.50"},
    "dag_run": SimpleNamespace(logical_date=datetime(2027, 1, 1, tzinfo=UTC)),
}
PIECES = ["{{ ds }}", "{{params.odd}}", "{{ params.price }}", "{{ no }}", "{{- ds }}", "{# c #}", "{% raw %}"]
PIECES += ["{% endraw %}", "{", "}", " ", "\r\n", "a/"]


def outcome(render, text):
    try:
        return render(text)
    except Exception:
        return None


@given(st.lists(st.sampled_from(PIECES)).map(lambda pieces: "".join([*pieces, "{{ ds }}"])))
def test_rendering_variables_one_by_one_gives_what_jinja_gives(text):
    dag = DAG("d")
    templates = Templates(SimpleNamespace(task=SimpleNamespace(dag=dag), map_index=-1), CONTEXT)
    whole = outcome(lambda text: dag.get_template_env().from_string(text).render(CONTEXT), text)
    assert outcome(templates.render, text) == whole


@pytest.mark.parametrize(
    ("cwd", "name", "expected"),
    [
        ("/data/{{ ds }}", "out.csv", "/data/2027-01-01/out.csv"),
        ("/data", "/tmp/out.csv", "/tmp/out.csv"),
        ("/data", "s3://lake/out.csv", "s3://lake/out.csv"),
        (None, "out.csv", "/out.csv"),
    ],
)
def test_a_relative_path_is_in_the_folder_where_the_command_runs(cwd, name, expected, monkeypatch):
    monkeypatch.chdir("/")
    ti = SimpleNamespace(task=SimpleNamespace(dag=DAG("d"), cwd=cwd), map_index=-1)
    assert str(Declarations(ti, CONTEXT, None, None).settle(File(name)).id) == expected
