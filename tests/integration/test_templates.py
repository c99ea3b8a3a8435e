from datetime import datetime, timezone
from types import SimpleNamespace

import pytest
from airflow.sdk import DAG
from hypothesis import given
from hypothesis import strategies as st

from airflow_lineage_provider.integration.templates import Templates

pytestmark = pytest.mark.airflow

CONTEXT = {
    "ds": "2027-01-01",
    "params": {"odd": "{{ ds }} \\1", "price": "1.50"},
    "dag_run": SimpleNamespace(logical_date=datetime(2027, 1, 1, tzinfo=timezone.utc)),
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
