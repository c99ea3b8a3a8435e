from tests.support.airflow import Airflow
from tests.support.reading import names

DAG = """
from airflow.sdk import DAG, task
from airflow_lineage_provider import File

with DAG("edited"):
    task(task_id="write", outlets=[File("/{}")])(lambda: None)()
"""


def test_testing_a_dag_again_on_one_date_is_reported_although_its_run_ids_repeat(tmp_path, collector):
    with Airflow(tmp_path, config={"LINEAGE_PROVIDER__TRANSPORT": {"type": "http", "url": collector.url}}) as airflow:
        airflow.migrate()
        for name in ("old", "newer"):
            (tmp_path / "dags" / "edited.py").write_text(DAG.format(name))
            airflow.command("airflow", "dags", "test", "edited", "2026-01-01")
        airflow.command("airflow-lineage", "flush")
    for job in ("edited", "edited.write"):
        assert [event["eventType"] for event in collector.of(job)] == ["START", "COMPLETE"] * 2, job
    assert [names(event, "outputs") for event in collector.of("edited.write", "COMPLETE")] == [["/old"], ["/newer"]]
