"""The manual's settings name the destinations that it says."""

import configparser
import shlex

import pytest

from airflow_lineage_provider import settings
from airflow_lineage_provider.cli import COMMANDS
from airflow_lineage_provider.delivery.routes import routes
from tests.support.manual import blocks


@pytest.mark.parametrize(
    ("page", "position", "expected"),
    [
        ("delivery.md", 0, ["store postgresql://db/lineage", "http://marquez:5000"]),
        ("delivery.md", 1, ["kafka lineage"]),
        ("deployment.md", 0, ["store postgresql://db/lineage"]),
    ],
)
def test_settings(page, position, expected, tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path), "AIRFLOW_HOME": str(tmp_path)})
    (tmp_path / "airflow.cfg").write_text(blocks(page, "ini")[position])
    connections = {"marquez": {"password": "a key", "extra": {}}}
    found = routes(settings.load(), settings.file_options(), connections.__getitem__)
    assert [route.name for route in found] == expected


def test_the_service_runs_one_of_our_commands():
    unit = configparser.ConfigParser()
    unit.read_string(blocks("deployment.md", "ini")[1])
    program, command = shlex.split(unit["Service"]["ExecStart"])
    assert (program.rpartition("/")[2], command in COMMANDS) == ("airflow-lineage", True)
