"""Which earlier statements a hook's child run carries along."""

import pytest

from airflow_lineage_provider.integration import hooks
from airflow_lineage_provider.integration.statements import Statement, session_gaps, with_sessions
from airflow_lineage_provider.model import DatasetId, Query

SET, TEMP = "SET search_path = raw", "CREATE TEMP TABLE t (a int)"
FILL, READ = "INSERT INTO t SELECT a FROM b", "SELECT a FROM t"


@pytest.mark.parametrize(
    ("earlier", "needed"),
    [
        ([FILL, READ], []),
        ([SET, FILL, READ], [SET]),
        ([f"/* raw */ {SET}", "SELECT 1 -- then; use it"], [f"/* raw */ {SET}"]),
        ([TEMP, f"-- check\n{READ}"], [TEMP]),
        ([FILL, TEMP, READ, FILL], [TEMP, FILL]),
        ([TEMP, "SELECT a INTO u FROM t"], [TEMP, "SELECT a INTO u FROM t"]),
        (["SELECT set_config('search_path', 'raw', false)"], ["SELECT set_config('search_path', 'raw', false)"]),
    ],
)
def test_only_those_that_can_change_its_meaning(earlier, needed):
    queries = [Query(TEMP, session="other"), *(Query(text, session="one") for text in [*earlier, READ])]
    *_, last = with_sessions(list(map(Statement, queries)))
    assert [(query.text, query.earlier) for query in last] == [*((text, True) for text in needed), (READ, False)]


@pytest.mark.parametrize("comment", ["", "-- it's raw\n", "/* raw */ ", "# raw\n"])
def test_a_comment_hides_neither_a_change_of_schema_nor_a_bulk_load(comment):
    statements = [Statement(Query(text, session="one"), hook=object()) for text in (comment + SET, FILL, READ)]
    assert ["default schema" in gap.reason for gap in session_gaps(statements)] == [True]
    loaded = hooks._bulk_file(f"{comment}COPY t FROM STDIN WITH DELIMITER ','", ("/in/t.csv",))
    assert loaded.inputs == {DatasetId("file", "/in/t.csv")}
