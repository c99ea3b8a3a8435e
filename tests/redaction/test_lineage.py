"""Masking costs no lineage."""

import attrs
import pytest

from airflow_lineage_provider import events, redaction
from airflow_lineage_provider.events.analysis import analysed
from airflow_lineage_provider.model import Query
from airflow_lineage_provider.settings import Settings
from airflow_lineage_provider.sql import analyze
from tests.redaction.cases import CREDENTIALS, leaked, masker, observation, planted
from tests.sql.casefile import CASES


def differences(case, text, masked):
    def lineage(sql):
        return analyze(sql, case.dialect, *case.defaults, case).lineage

    if masked == text:
        return {}
    before, after = (attrs.asdict(lineage(sql), recurse=False) for sql in (text, masked))
    return {field: (before[field], after[field]) for field in before if before[field] != after[field]}


@pytest.mark.parametrize("prefix", ["", "/* mentions a password */ "])
def test_the_analysers_cases_give_the_same_lineage(prefix):
    found = {}
    for case in CASES:
        text = prefix + case.sql
        if changed := differences(case, text, masked := redaction.sql(text, case.dialect)):
            found[case.title] = masked, changed
    assert not found


def test_they_do_so_when_their_names_are_also_passwords():
    found = {}
    for case in CASES:
        words = [table.rpartition(".")[2] for table in " ".join(case.tables).split() if "/" not in table]
        mask = masker("select", "SELECT", *(word for word in words if word.isalpha() and 5 <= len(word) <= 14))
        masked = redaction.redact(observation(queries=(Query(case.sql, dialect=case.dialect),)), mask).queries[0].text
        if changed := differences(case, case.sql, masked):
            found[case.title] = masked, changed
    assert not found


def test_a_statement_with_credentials_keeps_its_datasets_and_still_parses():
    for dialect, template in CREDENTIALS:
        text, secrets = planted(template)
        before, after = (analyze(sql, dialect).to_dict() for sql in (text, redaction.sql(text, dialect)))
        if not leaked(secrets, repr(before)):  # the analyser takes some of these secrets for names
            assert (after["inputs"], after["outputs"]) == (before["inputs"], before["outputs"]), text
            assert len(after["errors"]) <= len(before["errors"]), text


def test_sql_text_can_be_switched_off_without_losing_lineage():
    query = Query("COPY sales.orders FROM 's3://lake/orders' CREDENTIALS 'swordfish'", "redshift://dw:5439")
    seen = redaction.redact(observation(queries=(query,)), masker())
    shown, hidden = (analysed(seen, Settings(include_sql=wanted)) for wanted in (True, False))
    assert shown.job_facets["sql"]["query"].endswith("CREDENTIALS '***'")
    assert "COPY" not in repr(events.write_events(hidden))
    assert hidden.lineage == shown.lineage
    assert list(map(str, hidden.lineage.inputs)) == ["s3://lake/orders"]
