"""Which earlier statements a hook's child run carries along."""

import pytest

from airflow_lineage_provider.integration.statements import Statement, with_sessions
from airflow_lineage_provider.model import Query

SET, TEMP = "SET search_path = raw", "CREATE TEMP TABLE t (a int)"
FILL, READ = "INSERT INTO t SELECT a FROM b", "SELECT a FROM t"


@pytest.mark.parametrize(
    ("earlier", "needed"),
    [
        ([FILL, READ], []),
        ([SET, FILL, READ], [SET]),
        ([FILL, TEMP, READ, FILL], [TEMP, FILL]),
        ([TEMP, "SELECT a INTO u FROM t"], [TEMP, "SELECT a INTO u FROM t"]),
        (["SELECT set_config('search_path', 'raw', false)"], ["SELECT set_config('search_path', 'raw', false)"]),
    ],
)
def test_only_those_that_can_change_its_meaning(earlier, needed):
    queries = [Query(TEMP, session="other"), *(Query(text, session="one") for text in [*earlier, READ])]
    *_, last = with_sessions(list(map(Statement, queries)))
    assert [(query.text, query.earlier) for query in last] == [*((text, True) for text in needed), (READ, False)]
