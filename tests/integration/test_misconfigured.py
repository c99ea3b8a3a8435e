from pathlib import Path

from tests.support.airflow import Airflow
from tests.support.reading import names


def test_a_mistyped_option_costs_neither_a_task_nor_an_event(tmp_path, collector):
    config = {
        "LINEAGE_PROVIDER__TRANSPORT": {"type": "http", "url": collector.url},
        "LINEAGE_PROVIDER__REWRITE_RULES": "[{",
        "LINEAGE_PROVIDER__FLUSH_TIMEOUT": 0,
    }
    with Airflow(tmp_path, [Path(__file__).with_name("dags") / "declared.py"], config) as airflow:
        printed = airflow.migrate().command("airflow", "dags", "test", "classic", "2027-01-01", errors=True)
        assert "echo /tmp/cat1/2027-01-01" in printed
        assert "[lineage_provider] rewrite_rules" in printed
        assert not collector.events
        del airflow.env["AIRFLOW__LINEAGE_PROVIDER__REWRITE_RULES"]
        airflow.command("airflow-lineage", "flush")
    assert [names(event, "outputs") for event in collector.of("classic.last")] == [["/tmp/final"]] * 2
