"""PROV for stored lineage."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_lineage_provider.export import prov
from airflow_lineage_provider.model import DatasetFacet, DatasetId, Lineage
from airflow_lineage_provider.store import Store
from tests.support.events import declared, foreign, moment, table, task
from tests.support.prov import read_prov

A, B, C, D = (str(table(name)) for name in "abcd")
OWNERS = {"owners": [{"name": "team:data"}]}


@pytest.fixture
def export(tmp_path):
    def export(events, name=None):
        store = Store(f"sqlite:///{tmp_path}/store.db")
        store.add(events)
        prov.write(store, name, out := io.StringIO())
        return out.getvalue()

    return export


def test_datasets_are_entities_runs_are_activities_with_times_and_owners_are_agents(export):
    text = export(task("shop.load", 1, "a > b", "c > d", ownership=OWNERS))
    found = read_prov(text)
    assert sorted(found["entity"]) == [A, B, C, D]
    assert sorted(found["wasDerivedFrom"]) == [(B, A), (D, C)]
    assert sorted(found["wasGeneratedBy"]) == [(B, "shop.load"), (D, "shop.load")]
    assert found["wasAssociatedWith"] == [("shop.load", "team:data")]
    assert found["wasStartedBy"] == [("shop.load", "shop")]
    [run] = [one for one in json.loads(text)["activity"].values() if one["prov:label"] == "shop.load"]
    assert (run["prov:startTime"], run["prov:endTime"]) == (moment(0.5).isoformat(), moment(1).isoformat())


@pytest.mark.parametrize(("name", "entities"), [("shop.public.b", [A, B]), ("stock/monday", [C, D])])
def test_a_dataset_or_a_dag_run_alone(export, name, entities):
    events = task("shop.load", 1, "a > b") + task("stock.load", 2, "c > d", run="monday")
    assert sorted(read_prov(export(events, name))["entity"]) == entities


def test_a_failed_run_generated_nothing(export):
    found = read_prov(export(task("shop.load", 1, "a > b", state="FAIL")))
    assert (found["used"], found["wasGeneratedBy"]) == ([("shop.load", A)], [])


def test_declared_lineage_has_no_activity_and_a_dataset_may_have_an_owner(export):
    owned = Lineage(facets=(DatasetFacet(table("b"), "facets", "ownership", OWNERS),))
    found = read_prov(export([declared("catalogue", 1, "a b > b", lineage=owned)]))
    assert (found["activity"], found["wasDerivedFrom"]) == ([], [(B, A)])
    assert found["wasAttributedTo"] == [(B, "team:data")]


def test_many_inputs_reach_many_outputs_through_a_collection(export):
    inputs, outputs = (" ".join(f"{side}{n}" for n in range(50)) for side in "io")
    text = export(task("shop.load", 1, f"{inputs} > {outputs}"))
    found = read_prov(text)
    assert sorted(found["wasDerivedFrom"]) == sorted((str(table(name)), "50 inputs") for name in outputs.split())
    assert sorted(found["hadMember"]) == sorted(("50 inputs", str(table(name))) for name in inputs.split())
    assert (len(found["used"]), len(found["wasGeneratedBy"])) == (50, 50)


def test_an_empty_store(export):
    assert read_prov(export([])) == {}


@given(st.sets(st.builds(DatasetId, st.text(min_size=1), st.text(min_size=1)), max_size=4))
def test_any_names_can_be_read_and_stay_apart(datasets):
    event = foreign(
        "job", 1, lineage=Lineage(outputs=frozenset(datasets)), producer="pkg:pypi/airflow-lineage-provider"
    )
    assert len(read_prov(json.dumps(prov.from_events([event]).to_json()))["entity"]) == len(datasets)
