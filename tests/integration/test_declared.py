import pytest

from airflow_lineage_provider.events import read_event
from tests.support.collector import wait_for
from tests.support.reading import gaps, ids, names

pytestmark = pytest.mark.airflow


def test_the_dict_form_renders_and_is_inherited_by_an_empty_operator(deployment):
    assert deployment.finish("classic") == {"first": "success", "last": "success"}
    written = [f"/tmp/{category}/2027-01-01 00:00:00+00:00" for category in ("cat1", "cat2")]
    assert deployment.xcom("classic", "first") == written[0]
    for event in deployment.collector.of("classic.first"):
        assert ids(event, "inputs") == [("file", "/tmp/whole_directory")]
        assert names(event, "outputs") == written
    last = deployment.closing("classic.last")
    assert (names(last, "inputs"), names(last, "outputs")) == (written, ["/tmp/final"])


def test_runs_describe_themselves(deployment):
    deployment.finish("classic")
    assert deployment.states("classic") == deployment.states("classic.first") == [["START", "COMPLETE"]]
    dag, task = deployment.closing("classic"), deployment.closing("classic.first")
    assert read_event(task).parent == read_event(task).root == read_event(dag).run
    for event, kind, text in ((dag, "DAG", "The classic example."), (task, "TASK", "Splits the directory.")):
        run, job = event["run"]["facets"], event["job"]["facets"]
        assert run["nominalTime"]["nominalStartTime"] == "2027-01-01T00:00:00+00:00" < event["eventTime"]
        assert run["processing_engine"]["name"] == "Airflow"
        assert job["jobType"]["jobType"] == kind
        assert job["ownership"]["owners"] == [{"name": "ada"}, {"name": "data-team"}]
        assert [tag["key"] for tag in job["tags"]["tags"]] == ["finance"]
        assert job["documentation"]["description"] == text


def test_templates_render_for_each_task_on_a_copy(deployment):
    deployment.finish("templates")
    untouched = "s3://lake/{{ params.area }}/{{ task.task_id }}.csv"
    assert deployment.xcom("templates", "use") == [untouched, "s3://lake/raw/use.csv", "gs://b/eu"]
    assert ids(deployment.closing("templates.pick"), "outputs") == [("s3://lake", "raw/pick.csv")]
    use = deployment.closing("templates.use")
    assert names(use, "inputs") == ["/in/2027-01-01"]
    assert ids(use, "outputs") == [("gs://b", "eu"), ("s3://lake", "raw/use.csv")]
    subset = use["outputs"][0]["outputFacets"]["subset"]["outputCondition"]
    assert subset["partitions"] == [{"dimensions": {"dt": "2027-01-01"}}]


def test_a_broken_template_costs_only_its_dataset(deployment):
    assert deployment.finish("templates")["broken"] == "success"
    assert deployment.xcom("templates", "broken") == "/out/good"
    event = deployment.closing("templates.broken")
    assert names(event, "outputs") == ["/out/good"]
    assert gaps(event) == ["A declared File was dropped: UndefinedError: 'nonsense' is undefined"]
    assert deployment.airflow.log("templates", "broken").count("File(name='/out/{{ nonsense }}') was dropped") == 1


def test_failures_keep_their_datasets_and_parent(deployment):
    deployment.finish("templates")
    assert deployment.states("templates.fails") == [["START", "FAIL"]]
    assert deployment.states("templates.unrenderable") == [["FAIL"]]
    assert deployment.states("templates") == [["START", "FAIL"]]
    for task, output, cause in (
        ("fails", "/out/never", "exit code 3"),
        ("unrenderable", "/out/2027-01-01", "nonsense"),
    ):
        event = deployment.closing(f"templates.{task}")
        assert (names(event, "inputs"), names(event, "outputs")) == (["/in/2027-01-01"], [output])
        assert cause in event["run"]["facets"]["errorMessage"]["message"]
        assert event["run"]["facets"]["parent"]["job"]["name"] == "templates"


def test_mapped_tasks_are_runs_of_one_job(deployment):
    deployment.finish("templates")
    assert deployment.states("templates.mapped") == [["START", "COMPLETE"]] * 3
    events = deployment.collector.of("templates.mapped", "COMPLETE")
    assert sorted(ids(event, "inputs") + ids(event, "outputs") for event in events) == [
        [("kafka://broker:9092", f"t{n}"), ("hdfs://nn:8020", f"/part/{n}")] for n in range(3)
    ]
    assert not deployment.collector.of("templates.nothing")


def test_one_table_has_one_name_however_it_is_spelt(deployment):
    deployment.finish("templates")
    event, users = deployment.closing("templates.spellings"), ("postgres://127.0.0.1:5432", "shop.public.users")
    assert ids(event, "inputs") == [users]
    assert ids(event, "outputs") == [users, ("s3://lake", "ready")]
    assert "object is not a kind of dataset" in deployment.airflow.log("templates", "spellings")


def test_a_dags_own_jinja_settings_still_apply(deployment):
    assert deployment.finish("native") == {"names": "success"}
    assert deployment.xcom("native", "names") == ["/n/2", "42"]


def test_auto_inherits_what_upstream_runs_really_wrote(deployment):
    deployment.finish("inherit")
    written = ["2027-01-01", "appended/2027-01-01", "branch", "branch-appended", "part0", "part1"]
    assert sorted(deployment.xcom("inherit", "heir")) == [f"/up/{name}" for name in written]
    assert names(deployment.closing("inherit.heir"), "inputs") == [f"/up/{name}" for name in written]
    assert [deployment.xcom("inherit", "each.heir", map_index=n) for n in (0, 1)] == [["/group/0"], ["/group/1"]]


def test_outlets_of_reaches_any_ancestor(deployment):
    deployment.finish("inherit")
    assert deployment.xcom("inherit", "by_name") == "/up/2027-01-01,/up/appended/2027-01-01,/own"
    assert gaps(deployment.closing("inherit.by_name")) == [
        "outlets_of names nobody, which is no task upstream of by_name"
    ]


def test_a_task_without_heirs_pushes_nothing(deployment):
    deployment.finish("inherit")
    entries = deployment.airflow.api("GET", deployment.runs["inherit"] + "/taskInstances/no_heirs/xcomEntries")
    assert [entry["key"] for entry in entries["xcom_entries"]] == ["return_value"]


def test_an_outlet_triggers_a_dag_through_its_alias(deployment):
    deployment.finish("producer")
    assert names(deployment.closing("producer.produce"), "outputs") == ["daily/2027-01-01", "resolved"]
    (event,) = wait_for(lambda: deployment.collector.of("consumer", "COMPLETE"))
    assert event["run"]["facets"]["airflowRun"]["runId"].startswith("asset_triggered")
