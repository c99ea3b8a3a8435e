"""S13: huge events."""

import copy
import json

import attrs
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_lineage_provider.delivery.shedding import shed
from airflow_lineage_provider.events import read_event, write_events
from airflow_lineage_provider.model import DatasetId, Lineage, merge
from tests.support.events import statements
from tests.support.host import new_run, seen
from tests.support.spec import validate_event


def event_of(sql=0, files=0, columns=0):
    outputs = frozenset(DatasetId("s3://lake", f"pièce-{n}.parquet") for n in range(files))
    lineage = merge(statements("a.x > b.x", *(f"a.c{n} > b.c{n}" for n in range(columns))), Lineage(outputs=outputs))
    facets = {"sql": {"query": "é" * sql}, "documentation": {"description": "Loads b"}}
    [event] = write_events(seen(new_run(), "COMPLETE", parent=new_run("dag"), lineage=lineage, job_facets=facets))
    return event


@settings(max_examples=25)
@given(st.integers(0, 50_000), st.integers(0, 300), st.integers(0, 200), st.integers(4000, 60_000))
def test_it_fits_and_keeps_its_identity_and_says_when_it_lost_anything(sql, files, columns, limit):
    event = event_of(sql, files, columns)
    original = copy.deepcopy(event)
    result = shed(event, limit)
    assert event == original
    assert len(json.dumps(result)) <= limit
    before, after = read_event(event), read_event(result)
    assert (after.run, after.state, after.time, after.parent) == (before.run, before.state, before.time, before.parent)
    assert after.lineage.inputs and after.lineage.outputs
    assert bool(after.lineage.gaps) == (result != event)


def test_megabytes_of_sql_cost_no_lineage():
    event = event_of(sql=3_000_000, columns=50)
    validate_event(result := shed(event, 950_000))
    assert attrs.evolve(read_event(result).lineage, gaps=()) == read_event(event).lineage
    assert result["job"]["facets"]["sql"]["query"].startswith("ééé")


def test_thousands_of_columns_cost_no_dataset_and_no_small_facet():
    result = shed(event_of(columns=6000), 950_000)
    assert [len(result["inputs"]), len(result["outputs"])] == [1, 1]
    assert "documentation" in result["job"]["facets"]
    assert "columnLineage facet" in read_event(result).lineage.gaps[0].reason


def test_too_many_files_are_counted():
    result = shed(event_of(files=20_000), 950_000)
    assert f"datasets ({20_001 - len(result['outputs'])})" in read_event(result).lineage.gaps[0].reason
