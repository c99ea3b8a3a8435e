"""One real deployment, on PostgreSQL, runs every DAG in ``dags`` side by side; the tests read what it reported."""

import re
from pathlib import Path

import pytest

from tests.support.airflow import Airflow
from tests.support.collector import Collector, wait_for

DAGS = Path(__file__).with_name("dags")
AT_ONCE = [
    "elt",
    "states",
    "inherit",
    "classic",
    "templates",
    "native",
    "producer",
    "sources",
    "partly_off",
    "off",
    "loops",
    "oddities",
]
PARENT = {"parentRunId": "0195f0a4-0000-7000-8000-000000000001", "parentJobNamespace": "ci", "parentJobName": "release"}


def examples():
    """The DAGs that the manual shows, by id."""
    root = DAGS.parents[2]
    pages = "".join((root / page).read_text() for page in ("README.md", "docs/declaring.md", "docs/automatic.md"))
    return {re.search(r'DAG\("(\w+)', code)[1]: code for code in re.findall(r"```python\n(.*?)```", pages, re.DOTALL)}


class Deployment:
    def __init__(self, airflow, collector):
        self.airflow, self.collector = airflow, collector
        self.runs = {}

    def trigger(self, dag, **body):
        self.runs[dag] = self.airflow.trigger(dag, **{"logical_date": "2027-01-01T00:00:00Z", **body})
        return self.runs[dag]

    def finish(self, dag):
        """Wait until the DAG run has ended and every run in it that opened has closed."""
        states = self.airflow.finish(self.runs[dag])
        started = {task.partition("[")[0] for task, state in states.items() if state == "failed"}
        wait_for(lambda: self.settled(dag, started), what=f"the events of {dag}")
        return states

    def wait_until_delivered(self):
        self.airflow.command("airflow-lineage", "flush")

    def settled(self, dag, tasks):
        ends = [story[-1] for story in self.stories(dag, children=True).values()]
        names = {event["job"]["name"] for event in ends}
        expected = {dag, *(f"{dag}.{task}" for task in tasks)}
        return expected <= names and not any(event["eventType"] in ("START", "RUNNING") for event in ends)

    def stories(self, job, children=False):
        """Each run's events in order of arrival, by run id."""
        runs = {}
        for event in list(self.collector.events):
            if event["job"]["name"] == job or (children and event["job"]["name"].startswith(f"{job}.")):
                runs.setdefault(event["run"]["runId"], []).append(event)
        return runs

    def states(self, job):
        return [[event["eventType"] for event in story] for story in self.stories(job).values()]

    def closing(self, job):
        (story,) = self.stories(job).values()
        return story[-1]

    def xcom(self, dag, task, key="return_value", map_index=-1):
        path = f"{self.runs[dag]}/taskInstances/{task}/xcomEntries/{key}?map_index={map_index}"
        return self.airflow.api("GET", path + "&deserialize=true&stringify=false")["value"]


@pytest.fixture(scope="package")
def deployment(postgres, tmp_path_factory):
    home = tmp_path_factory.mktemp("deployment")
    with Collector() as collector:
        config = {
            "DATABASE__SQL_ALCHEMY_CONN": postgres.new_database().replace("://", "+psycopg2://"),
            "LINEAGE_PROVIDER__TRANSPORT": {"type": "http", "url": collector.url},
            "LINEAGE_PROVIDER__STORE_URL": f"sqlite:///{home}/store.db",
            "LINEAGE_PROVIDER__DISABLED_FOR_OPERATORS": "Secretive",
            "LINEAGE_PROVIDER__REWRITE_RULES": [{"namespace": "mysql://db:3306", "to_namespace": "mysql://primary"}],
            "CORE__DAGBAG_IMPORT_TIMEOUT": 200,
        }
        env = {
            "AIRFLOW_CONN_WAREHOUSE": postgres.new_database("warehouse").replace("postgresql", "postgres"),
            "AIRFLOW_VAR_API_TOKEN": "tok-93f1c7aa",
            "AIRFLOW_CONN_NAMED": "postgres://127.0.0.1/shop",
            "AIRFLOW_CONN_LOCAL": {"conn_type": "sqlite", "host": f"{home}/local.db"},
            "AIRFLOW_CONN_FILES": {"conn_type": "fs", "host": str(home)},
        }
        with Airflow(home, [path for path in DAGS.iterdir() if path.is_file()], config, env) as airflow:
            for name, example in examples().items():
                (home / "dags" / f"{name}_example.py").write_text(example)
            postgres.execute("CREATE TABLE sales (region text, amount int)", "warehouse")
            deployment = Deployment(airflow.start(("api-server", "scheduler", "triggerer")), collector)
            deployment.trigger("emitting", conf={"openlineage": PARENT})
            for dag in [*AT_ONCE, *examples()]:
                deployment.trigger(dag)
            yield deployment
