import json
import os
from pathlib import Path

import pytest

from airflow_lineage_provider.sql import analyze
from tests.sql.casefile import CASES

WAREHOUSE = Path(__file__).with_name("cases") / "warehouse.jsonl"


def labelled(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def check(case):
    options = {key: case.get(key) for key in ("dialect", "default_database", "default_schema", "schemas")}
    found = analyze(case["sql"], **options).to_dict()
    assert found["errors"] == [], case["id"]
    for side in ("inputs", "outputs"):
        assert sorted(map(str.lower, found[side])) == sorted(case[side]), case["id"]
    if "columns" in case:
        direct = {(e["target"].lower(), e["source"].lower()) for e in found["columns"] if e["type"] == "DIRECT"}
        assert direct == {(target.lower(), source) for target, source in case["columns"]}, case["id"]
    if "reads" in case:
        reads = {edge["source"] for edge in found["columns"]}
        assert set(case["reads"]) <= reads <= {*case["reads"], *case["optional_reads"]}, case["id"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.title)
def test_case(case):
    assert case.differences() == {}


@pytest.mark.parametrize("case", labelled(WAREHOUSE), ids=lambda case: case["id"])
def test_warehouse_case(case):
    check(case)


def test_tpcds_agrees_with_postgresql():
    if "LINEAGE_SHARED_DIR" not in os.environ:
        pytest.skip("LINEAGE_SHARED_DIR is not set")
    cases = labelled(Path(os.environ["LINEAGE_SHARED_DIR"], "sql", "tpcds.jsonl"))
    assert len(cases) == 99
    for case in cases:
        check(case)
