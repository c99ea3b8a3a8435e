"""What users told the official provider holds for the transport in its options."""

import json

import pytest
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

from airflow_lineage_provider import enable_lineage
from airflow_lineage_provider.integration import opt_outs

pytestmark = pytest.mark.airflow

BASH = "airflow.providers.standard.operators.bash.BashOperator"


def rule(emit, key="emit", **scope):
    return {"scope": scope, "controls": {key: emit}}


@pytest.mark.parametrize(
    ("options", "params", "silenced"),
    [
        ({}, {}, (False, False)),
        ({"disabled_for_operators": f"a.B; {BASH}"}, {}, (False, True)),
        ({"selective_enable": "True"}, {}, (True, True)),
        ({"selective_enable": "True"}, {"_selective_enable_ol": True}, (False, False)),
        ({"emission_policy": [rule(False, dag_id="d")]}, {}, (True, True)),
        ({"emission_policy": [rule(False, "emit_dag_events")]}, {}, (True, False)),
        ({"emission_policy": [rule(True, dag_id="d", task_id="t"), rule(False, dag_id="d")]}, {}, (True, False)),
        ({"emission_policy": [{**rule(False, operator=".*Bash.*"), "match_mode": "regex"}]}, {}, (False, True)),
        ({}, {"_openlineage_emission_policy": {"emit": False}}, (False, True)),
        (
            {"emission_policy": [{**rule(False), "locked": True}]},
            {"_openlineage_emission_policy": {"emit": True}},
            (True, True),
        ),
    ],
)
def test_silence(options, params, silenced, monkeypatch, request):
    for key, value in options.items():
        monkeypatch.setenv(
            f"AIRFLOW__OPENLINEAGE__{key.upper()}", value if isinstance(value, str) else json.dumps(value)
        )
    opt_outs._policy.cache_clear()
    request.addfinalizer(opt_outs._policy.cache_clear)
    with DAG("d") as dag:
        task = BashOperator(task_id="t", bash_command="true", params=params)
    assert (opt_outs.is_opted_out("d", dag), opt_outs.is_opted_out("d", dag, task)) == silenced


def test_enable_lineage_chooses_a_dag_or_a_task(monkeypatch):
    monkeypatch.setattr(opt_outs, "_policy", lambda: (True, []))

    def opted_out(choose):
        with DAG("d") as dag:
            tasks = [BashOperator(task_id=name, bash_command="true") for name in "ab"]
        enable_lineage(choose(dag))
        return [opt_outs.is_opted_out("d", dag, task) for task in (None, *tasks)]

    assert opted_out(lambda dag: dag) == [False, False, False]
    assert opted_out(lambda dag: dag.get_task("a")) == [False, False, True]
    assert opted_out(lambda _: DAG("other")) == [True, True, True]
