import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_lineage_provider import redaction
from airflow_lineage_provider.model import Query
from tests.redaction.cases import CREDENTIALS, ORDINARY, leaked, masker, observation, planted
from tests.support.manual import blocks

DIALECTS = [None, "postgres", "mysql", "snowflake", "bigquery", "tsql", "oracle", "spark", "clickhouse", "sqlite"]


@pytest.mark.parametrize(("dialect", "template"), CREDENTIALS)
def test_a_credential_goes_whether_or_not_the_dialect_is_known(dialect, template):
    text, secrets = planted(template)
    assert secrets
    for told in (dialect, None):
        assert not leaked(secrets, masked := redaction.sql(text, told)), masked
    assert redaction.sql(masked := redaction.sql(text, dialect), dialect) == masked


@pytest.mark.parametrize(
    "wrapping",
    [
        "SELECT FROM WHERE (((;\n{}",
        "SELECT 'it's' FROM t;\n{}",
        "SELECT 'unclosed FROM t;\n{}",
        'SELECT "unclosed FROM t;\n{}',
        "{};\nSELECT 'unclosed",
        "/* don't */ -- won't\n{}",
        "\ufeff{}\r\n",
    ],
)
def test_credentials_go_among_broken_statements(wrapping):
    for dialect, template in CREDENTIALS:
        text, secrets = planted(wrapping.replace("{}", template))
        assert not leaked(secrets, masked := redaction.sql(text, dialect)), masked


def test_a_credential_goes_from_a_string_that_is_cut_short():
    for dialect, template in CREDENTIALS:
        text, secrets = planted(template)
        for secret in secrets:
            cut = text[: text.index(secret) + 8]
            if cut.count("'") % 2:
                assert not leaked([secret], masked := redaction.sql(cut, dialect)), masked


@pytest.mark.parametrize(
    "quoting",
    [
        lambda text, secret: f"(Error) failed\n[SQL: {text}]",
        lambda text, secret: f"could not run {text!r}",
        lambda text, secret: f"LINE 1: ...{text[text.index(secret) + 2 :][:60]}...",
        lambda text, secret: f"near '{text[: text.index(secret) + 7][-40:]}' at line 1",
        lambda text, secret: f"{secret} was refused",
        lambda text, secret: f"ORA-00904: {secret.upper()}: invalid identifier".lower(),
    ],
)
def test_an_error_cannot_repeat_what_the_statement_lost(quoting):
    for dialect, template in CREDENTIALS:
        text, secrets = planted(template)
        for secret in secrets:
            seen = observation(quoting(text, secret), queries=(Query(text, dialect=dialect),))
            assert not leaked(secrets, result := repr(redaction.redact(seen, masker()).run_facets)), result


@pytest.mark.parametrize(("dialect", "text"), ORDINARY)
def test_ordinary_sql_is_untouched(dialect, text):
    assert redaction.sql(text, dialect) == text


@pytest.mark.parametrize(
    ("dialect", "text", "expected"),
    [
        (None, "CALL anything('words', '2027-01-02', 5)", "CALL anything('***', '2027-01-02', 5)"),
        (None, "SELECT novel(a, 'words') FROM t", "SELECT novel(a, '***') FROM t"),
        (None, "SELECT a FROM t NOVEL 'words'", "SELECT a FROM t NOVEL '***'"),
        (None, "SELECT a FROM t WHERE b = 'x9Kq2mZ7'", "SELECT a FROM t WHERE b = '***'"),
        (None, "SELECT token WHERE a = 'one'; SELECT 'two'", "SELECT token WHERE a = '***'; SELECT 'two'"),
        (None, "SELECT novel('one\\', two) -- ')\n", "SELECT novel('***'\n"),
        ("mysql", "CREATE USER u IDENTIFIED BY '2027-01-02'", "CREATE USER u IDENTIFIED BY '***'"),
        ("oracle", "CREATE USER u IDENTIFIED BY pw PROFILE p", "CREATE USER u IDENTIFIED BY '***' PROFILE p"),
        ("postgres", "ALTER ROLE r PASSWORD 'it's a pw';\nSELECT 'a'", "ALTER ROLE r PASSWORD '***';\nSELECT 'a'"),
        ("postgres", "SELECT 1 /* token */ + 2 -- secret\r\n", "SELECT 1 /* *** */ + 2 -- ***\r\n"),
    ],
)
def test_what_takes_a_secrets_place(dialect, text, expected):
    assert redaction.sql(text, dialect) == expected


@pytest.mark.parametrize("masked", "".join(blocks("secrets.md", "sql")).splitlines())
def test_the_manuals_examples(masked):
    assert redaction.sql(masked.replace("***", "swordfish")) == masked


def test_a_variable_stays_if_a_later_query_makes_a_name_of_it():
    texts = ["SET t = 'orders'", "SELECT * FROM IDENTIFIER($t)"]
    result = redaction.redact(observation(queries=tuple(map(Query, texts))), masker())
    assert [query.text for query in result.queries] == texts
    assert redaction.sql(texts[0]) == "SET t = '***'"


QUOTINGS = {
    "postgres": lambda s: "'" + s.replace("'", "''") + "'",
    "mysql": lambda s: "'" + s.replace("\\", "\\\\").replace("'", "\\'") + "'",
    "spark": lambda s: '"' + s.replace("\\", "\\\\").replace('"', '\\"') + '"',
    "duckdb": lambda s: f"$tag${s}$tag$",
    "oracle": lambda s: f"q'[{s}]'",
    "bigquery": lambda s: "'''" + s.replace("\\", "\\\\").replace("'", "\\'") + "'''",
}
NOISE = st.lists(st.sampled_from([*"'\"\\;(),#$ \n`@=", "--", "/*", "*/", "$$", "//"]), max_size=5).map("".join)


@settings(max_examples=600)
@given(
    dialect=st.sampled_from(sorted(QUOTINGS)),
    told=st.booleans(),
    noise=st.tuples(NOISE, NOISE, NOISE, NOISE),
    template=st.sampled_from(
        [
            "SELECT {0}; CREATE USER u PASSWORD {1}",
            "SELECT * FROM s3('s3://b/k', {0}, {1}) WHERE a = {0}",
            "CALL p({1})",
        ]
    ),
)
def test_a_secret_goes_whatever_it_and_its_neighbours_hold(dialect, told, noise, template):
    quote = QUOTINGS[dialect]
    if dialect == "spark" and not told:
        template = "SELECT {0}; CREATE USER u PASSWORD {1}"  # elsewhere, double quotes may be a column
    text = template.format(quote(f"a{noise[0]}"), quote(f"{noise[1]}qwzxkv{noise[2]}jhgfdb{noise[3]}"))
    assert not leaked(["qwzxkv", "jhgfdb"], masked := redaction.sql(text, dialect if told else None)), masked


PIECES = [*"'\"\\;(),#$ \n`@=[]*?:/&", "--", "/*", "*/", "$$", "q'", "'''", "***", "://", "\ud800", "\0", "İ", "x"]
WORDS = ["select ", "password ", "identified by ", "set ", "exec ", "create user ", "from ", "s3", "token="]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES + WORDS), max_size=25).map("".join), st.sampled_from(DIALECTS))
def test_any_text_comes_out_encodable_and_without_the_known_secret(text, dialect):
    seen = observation(f"{text}Zq7!Zq7!{text}", queries=(Query(f"{text}Zq7!Zq7!{text}", dialect=dialect),))
    result = redaction.redact(seen, masker("Zq7!Zq7!"))
    assert b"Zq7" not in (result.queries[0].text + result.run_facets["errorMessage"]["message"]).encode()


def test_strings_nested_past_the_limit_are_masked_whole():
    text = "SELECT 'innermost'"
    for depth in range(2000):
        text = f"DO $t{depth}$ BEGIN {text} $t{depth}$"
    assert "innermost" not in redaction.sql(text, "postgres")


@pytest.mark.parametrize("symbol", "@/+=#$%:;,.( -[{")
def test_a_quoted_credential_goes_whatever_symbol_it_holds(symbol):
    for dialect, template in CREDENTIALS:
        text, _ = planted(template.replace("'«»'", f"'qwzxkv{symbol}jhgfdb'"))
        assert not leaked(["qwzxkv", "jhgfdb"], masked := redaction.sql(text, dialect)), masked
