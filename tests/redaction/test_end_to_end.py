import json
import re
from pathlib import Path

import pytest

from tests.support.airflow import Airflow

pytestmark = pytest.mark.airflow

DAG = Path(__file__).with_name("dags") / "leaky.py"
SECRET = r"(?i)zq(?:bash|uri|operator|facet|copy|unparsed|warning|positional|connection|extra|variable)"


def contents(folder):
    return "".join(path.read_bytes().decode(errors="replace") for path in folder.rglob("*") if path.is_file())


def test_no_secret_reaches_an_event_the_outbox_the_store_or_our_logs(tmp_path, collector):
    ours = tmp_path / "lineage"
    config = {
        "LINEAGE_PROVIDER__TRANSPORT": {"type": "http", "url": collector.url},
        "LINEAGE_PROVIDER__STORE_URL": f"sqlite:///{ours}/store.db",
        "LINEAGE_PROVIDER__FLUSH_TIMEOUT": 0.2,
    }
    env = {
        "AIRFLOW_VAR_API_TOKEN": "ZqVariableValue",
        "AIRFLOW_CONN_WAREHOUSE": "postgres://app:ZqConnectionPassword@db/shop?api_key=ZqExtraKey",
        "AIRFLOW_CONN_PLAYGROUND": "postgres://postgres:postgres@db/postgres",
        "AIRFLOW_CONN_LOCAL": {"conn_type": "sqlite", "host": f"{tmp_path}/local.db"},
    }
    collector.answer = lambda event, headers: 503  # so that everything stays in the outbox
    with Airflow(tmp_path, [DAG], config, env) as airflow:
        airflow.migrate().spawn("dags", "test", "leaky")
        airflow.processes["dags"].wait()
        waiting = contents(ours / "outbox")
        collector.answer = lambda event, headers: 200
        printed_by_us = airflow.command("airflow-lineage", "flush") + airflow.command("airflow-lineage", "datasets")
    warnings = "".join(re.findall(r".*airflow_lineage_provider.*", (tmp_path / "dags.log").read_text()))

    assert "leaky.emitted" in waiting
    assert "s3://lake/unrendered" in warnings
    for text in (waiting, contents(ours), json.dumps(collector.events), warnings, printed_by_us):
        assert not re.findall(SECRET, text)

    def closing(job):
        return collector.of(f"leaky.{job}")[-1]

    def names(job, side):
        return [f"{dataset['namespace']} {dataset['name']}" for dataset in closing(job)[side]]

    assert names("declared", "inputs") == ["https://files.example.com /in.csv"]
    assert names("declared", "outputs") == ["file /out/***/a.csv"]
    assert names("emitted.manual_query.1", "outputs") == ["postgres://db:5432 postgres.public.users"]
    assert "s3://lake orders" in names("emitted.manual_query.2", "inputs")
    assert closing("emitted.manual_query.2")["job"]["facets"]["sql"]["query"].endswith("CREDENTIALS '***'")
    assert "ALTER USER u '***'" in closing("operator")["job"]["facets"]["sql"]["query"]
    assert "*** was refused, and so was ***" in closing("emitted")["run"]["facets"]["errorMessage"]["message"]
    assert "postgres.public.users" in printed_by_us
