import pytest
import sqlalchemy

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
