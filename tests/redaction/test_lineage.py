"""Masking costs no lineage."""

import re

import attrs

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


def test_the_analysers_cases_give_the_same_lineage():
    found = {}
    for case in CASES:
        if changed := differences(case, case.sql, masked := redaction.sql(case.sql, case.dialect)):
            found[case.title] = masked, changed
    assert not found


def test_if_they_mention_a_password_a_few_get_a_gap_and_none_a_wrong_fact():
    changed = {}
    for case in CASES:
        text = "/* mentions a password */ " + case.sql
        if found := differences(case, text, redaction.sql(text, case.dialect)):
            changed[case.title] = found
    assert len(changed) < len(CASES) / 100, changed
    for title, found in changed.items():
        assert "gaps" in found, title
        for before, after in (found[field] for field in ("inputs", "outputs", "edges") if field in found):
            assert after <= before, title


def test_they_give_the_same_lineage_when_their_names_are_also_passwords():
    found = {}
    for case in CASES:
        words = [table.rpartition(".")[2] for table in " ".join(case.tables).split() if "/" not in table]
        in_paths = " ".join(re.findall(r"'\S*/\S*'", case.sql))  # a file's name keeps only whole words of the SQL
        words = [word for word in words if word.isalpha() and 5 <= len(word) <= 14 and f"_{word}" not in in_paths]
        mask = masker("select", "SELECT", *words)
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
            unparsed = [error for error in after["errors"] if "not in the text" not in error]  # as a masked body is
            assert len(unparsed) <= len(before["errors"]), text


def test_sql_text_can_be_switched_off_without_losing_lineage():
    query = Query("COPY sales.orders FROM 's3://lake/orders' CREDENTIALS 'swordfish'", "redshift://dw:5439")
    seen = redaction.redact(observation(queries=(query,)), masker())
    shown, hidden = (analysed(seen, Settings(include_sql=wanted)) for wanted in (True, False))
    assert shown.job_facets["sql"]["query"].endswith("CREDENTIALS '***'")
    assert "COPY" not in repr(events.write_events(hidden))
    assert hidden.lineage == shown.lineage
    assert list(map(str, hidden.lineage.inputs)) == ["s3://lake/orders"]
