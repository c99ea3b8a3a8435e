"""The package as users get it."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.airflow import Airflow

ROOT = Path(__file__).parents[2]

PARSE_EXAMPLES = """
import airflow, json, os
from airflow.models.dagbag import DagBag
from airflow.providers.standard import example_dags
bags = [DagBag(folder) for folder in (os.path.join(airflow.__path__[0], "example_dags"), example_dags.__path__[0])]
print(json.dumps([sum(len(bag.dags) for bag in bags), [e for bag in bags for e in bag.import_errors.values()]]))
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installing_is_all_the_set_up(source, tmp_path):
    """The new environment borrows our dependencies, but not the editable install."""
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "airflow_lineage_provider" not in entry.name:
            (packages / entry.name).symlink_to(entry)
    uv = [sys.executable, "-m", "uv"]
    if source == "wheel":
        subprocess.run([*uv, "build", "--quiet", "--out-dir", tmp_path, ROOT], check=True)
    what = next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}")
    subprocess.run([*uv, "pip", "install", "--quiet", "--no-deps", "--python", python, what], check=True)
    assert (packages / "airflow_lineage_provider" / "py.typed").exists()

    with Airflow(tmp_path / "home", python=python) as airflow:

        def listed(*command):
            return json.loads(airflow.command("python", "-m", "airflow", *command, "-o", "json").splitlines()[-1])

        assert [plugin["listeners"] for plugin in listed("plugins") if plugin["name"] == "lineage_provider"] == [
            ["airflow_lineage_provider.integration.listener"]
        ]
        if source == "wheel":
            assert "airflow-lineage-provider" in [each["package_name"] for each in listed("providers", "list")]
            airflow.env["AIRFLOW__LINEAGE_PROVIDER__TRANSPORT"] = "the demo must not read this"
            printed = airflow.command("airflow-lineage", "demo", "--home", tmp_path / "demo")
            assert "orders.csv » unit_price" in printed
            assert "airflow-lineage serve" in printed


@pytest.mark.airflow
def test_airflows_example_dags_still_import(tmp_path):
    with Airflow(tmp_path, config={"CORE__LOAD_EXAMPLES": True, "CORE__DAGBAG_IMPORT_TIMEOUT": 200}) as airflow:
        count, errors = json.loads(airflow.command("python", "-c", PARSE_EXAMPLES).splitlines()[-1])
    assert count > 70
    assert [error for error in errors if "Listeners are not" in error or "airflow_lineage_provider" in error] == []
