"""Secrets that Airflow's own masker knows."""

import pytest

from airflow_lineage_provider import naming, redaction
from airflow_lineage_provider.model import Lineage, Query
from tests.redaction.cases import observation

pytestmark = pytest.mark.airflow


@pytest.fixture
def redact():
    from airflow.sdk._shared.secrets_masker import SecretsMasker

    def redact(secrets, seen):
        masker = SecretsMasker()
        masker.add_mask(secrets)
        return redaction.redact(seen, masker.redact)

    return redact


@pytest.mark.parametrize(
    ("secret", "text", "expected"),
    [
        ("swordfish", "SELECT a FROM t WHERE b = 'swordfish'", "SELECT a FROM t WHERE b = '***'"),
        ("swordfish", "SELECT 1 -- swordfish", "SELECT 1 -- ***"),
        ("swordfish", "COPY t FROM '/in/swordfish/a.csv'", "COPY t FROM '/in/***/a.csv'"),
        ("swordfish", "CREATE USER u IDENTIFIED BY swordfish", "CREATE USER u IDENTIFIED BY '***'"),
        ("swordfish", "SET mode=swordfish", "SET mode='***'"),
        ("swordfish", 'SELECT 1 WHERE a = "swordfish"', 'SELECT 1 WHERE a = "***"'),
        ("sales", "SET search_path = sales", "SET search_path = sales"),
        ("482913", "SELECT a FROM t WHERE pin = 482913", "SELECT a FROM t WHERE pin = '***'"),
        ("hunter2", "SELECT a FROM s.x_hunter2_y", "SELECT a FROM s.'***'"),
        ("it's mine", "SELECT 'it's mine' FROM t", "SELECT '***' FROM t"),
        ("it's mine", "SELECT 'it''s mine' FROM t", "SELECT '***' FROM t"),
        ("back\\slash", "SELECT 'back\\\\slash' FROM t", "SELECT '***' FROM t"),
        ("a b&c/d", "SELECT 'a%20b%26c%2Fd' FROM t", "SELECT '***' FROM t"),
        ("password", "ALTER ROLE r password 'other'", "ALTER ROLE r password '***'"),
        ("sales", "SELECT sales FROM sales.sales_2027", "SELECT sales FROM sales.sales_2027"),
        ("sales", "COPY sales FROM '/in/sales/a.csv'", "COPY sales FROM '/in/sales/a.csv'"),
        ("sales", "DO $$ BEGIN DELETE FROM sales; END $$", "DO $$ BEGIN DELETE FROM sales; END $$"),
        ("sales", "ALTER ROLE sales PASSWORD 'sales'", "ALTER ROLE sales PASSWORD '***'"),
    ],
)
def test_in_sql(redact, secret, text, expected):
    assert redact([secret], observation(queries=(Query(text, "postgres://db:5432"),))).queries[0].text == expected


def test_a_password_that_is_also_the_scheme_and_the_database_costs_no_name(redact):
    datasets = [naming.table("postgres://postgres:5432", "postgres.public.t"), naming.file("/var/postgres/a.csv")]
    seen = observation(
        queries=(Query("INSERT INTO postgres.public.t SELECT 1", "postgres://postgres:5432", "postgres"),),
        lineage=Lineage(inputs=frozenset(datasets)),
        run_facets={"externalQuery": {"source": "postgres://postgres:5432"}},
    )
    assert redact(["postgres"], seen) == seen


def test_a_spared_word_does_not_shield_a_longer_secret(redact):
    seen = observation("sales-Xy12 was refused", queries=(Query("SELECT 1 FROM sales"),))
    result = redact(["sales-Xy12"], seen)
    assert result.run_facets["errorMessage"]["message"] == "*** was refused"
    assert result.queries == seen.queries


def test_a_word_that_names_nothing_is_masked_in_paths_and_messages(redact):
    seen = observation("swordfish was refused", lineage=Lineage(outputs=frozenset([naming.file("/in/swordfish")])))
    assert "swordfish" not in repr(redact(["swordfish"], seen))


def test_an_error_cannot_quote_half_of_a_known_secret(redact):
    query = Query("SELECT a FROM t WHERE b = 'correct horse battery'")
    result = redact(["correct horse battery"], observation("LINE 1: ...orse battery", queries=(query,)))
    assert result.run_facets["errorMessage"]["message"] == "LINE 1: ...***"
