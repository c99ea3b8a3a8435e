import json

import attrs
import pytest

from airflow_lineage_provider.cli import main
from airflow_lineage_provider.settings import Settings
from airflow_lineage_provider.store import Store


@attrs.frozen
class Result:
    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


@pytest.fixture
def store(tmp_path, monkeypatch):
    """The default store of a new Airflow home."""
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    with Store(Settings().store) as store:
        yield store


@pytest.fixture
def command(store, capsys):
    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as error:
            status = error.code
        out, err = capsys.readouterr()
        return Result(status, out, err)

    return run
