import contextlib
import sqlite3
from types import SimpleNamespace

import pytest
import sqlalchemy

from airflow_lineage_provider.integration import engines, running
from airflow_lineage_provider.integration.engines import EngineLog

pytestmark = pytest.mark.airflow


def test_a_repeated_statement_counts_once_and_reaching_the_limit_is_a_gap(tmp_path):
    log = EngineLog(lambda: 0)
    with sqlalchemy.create_engine(f"sqlite:///{tmp_path}/a.db").connect() as connection:
        for _ in range(300):
            log.add(connection, "SELECT 0")
        assert (len(log.among([])), list(log.gaps())) == (1, [])
        for number in range(300):
            log.add(connection, f"SELECT {number}")
    assert len(log.among([])) == 200
    assert "Only 200 statements" in next(log.gaps()).reason


@pytest.mark.parametrize(
    ("sql", "ending", "doubted"),
    [
        ("SELECT 1", "rollback", False),
        ("CREATE TABLE a (x)", "commit", False),
        ("CREATE TABLE a (x)", "rollback", True),
        ("-- the day's rows\n/* all */ CREATE TABLE a (x)", "rollback", True),
        ("WITH one AS (SELECT 1) INSERT INTO b SELECT * FROM one", "rollback", True),
        ("REPLACE INTO b VALUES (1)", "rollback", True),
        ("SELECT 'insert it', x AS \"update \" FROM b -- never delete from b", "rollback", False),
    ],
)
def test_a_write_that_is_rolled_back_is_no_fact(tmp_path, monkeypatch, sql, ending, doubted):
    log = EngineLog(lambda: 0)
    monkeypatch.setattr(running, "attempt", SimpleNamespace(recording=True, sources=SimpleNamespace(engine_log=log)))
    engines.watch()
    with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.execute("CREATE TABLE b (x)")
    with sqlalchemy.create_engine(f"sqlite:///{tmp_path}/a.db").connect() as connection:
        transaction = connection.begin()
        connection.exec_driver_sql(sql)
        getattr(transaction, ending)()
    assert ["rolled back" in gap.reason for gap in log.gaps()] == [True] * doubted
