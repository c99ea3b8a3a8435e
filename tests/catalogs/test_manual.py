"""The shell and ini examples of the catalogues' pages. test_import.py runs the YAML and Python ones."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from airflow_lineage_provider.catalogs.datahub.names import Names
from airflow_lineage_provider.settings import load
from tests.catalogs.samples import table, urn
from tests.support.manual import blocks

LOOK_UP = """python -c '
from airflow_lineage_provider import GlueTable, settings
from airflow_lineage_provider.catalogs.glue import Glue
from airflow_lineage_provider.integration.connections import outside_task
connection = dict(outside_task(settings.load().glue_conn_id))
connection["extra"] = {**connection["extra"], "glue_timeout": 60}
print(*(field.name for field in Glue(connection).schema(GlueTable("lake.orders").id).fields))'
"""


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "lineage.yml").write_text(blocks("datahub.md", "yaml")[0])

    def run(script, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
        env = {"PATH": path, "HOME": str(tmp_path), "AIRFLOW_HOME": str(tmp_path), **variables}
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.airflow
def test_datahub(shell, datahub, tmp_path):
    script = "".join(blocks("datahub.md", "bash"))
    printed = shell(script.replace("http://localhost:8080", datahub.url).replace("<token>", datahub.token))
    assert "datahub: would add 2 upstreams and 1 column edge" in printed
    assert list(datahub.upstreams[urn("finance.revenue", "looker")]) == [urn("shop.mart.totals")]
    assert len(yaml.safe_load((tmp_path / "exported.yml").read_text())["lineage"]) == 2


@pytest.mark.airflow
def test_atlas(shell, atlas):
    [script] = blocks("atlas.md", "bash")
    script = script.replace("http://localhost:21000", atlas.url).replace("<password>", atlas.connection["password"])
    shell(script + "airflow-lineage import lineage.yml")
    assert len(atlas.of("airflow_task")) == 2


@pytest.mark.airflow
def test_glue(shell, moto):
    install, _, script = blocks("glue.md", "bash")[0].partition("\n")
    assert install == "pip install 'airflow-lineage-provider[glue]'"
    assert "glue" in metadata.metadata("airflow-lineage-provider").get_all("Provides-Extra")
    aws = {"ENDPOINT_URL": moto, "ACCESS_KEY_ID": "x", "SECRET_ACCESS_KEY": "x", "EC2_METADATA_DISABLED": "true"}
    assert shell(script + LOOK_UP, **{f"AWS_{key}": value for key, value in aws.items()}).endswith("id total dt\n")


def test_the_platform_mapping(tmp_path, monkeypatch):
    (tmp_path / "airflow.cfg").write_text(blocks("datahub.md", "ini")[0])
    monkeypatch.setenv("AIRFLOW_CONFIG", str(tmp_path / "airflow.cfg"))
    assert Names(load()).entity(table("shop.s.t", "postgres://eu-db")).urn == urn("eu.shop.s.t", env="DEV")
