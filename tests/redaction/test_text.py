import pytest

from airflow_lineage_provider import naming, redaction
from tests.redaction.cases import CREDENTIALS, leaked, masker, planted


@pytest.mark.parametrize(
    "template",
    [
        "cannot reach postgresql://app:«»@db:5432/shop",
        "LINE 1: postgresql://app:«»...",
        "s3a://«»:/«»@lake/a",
        "s3://«»:12/«»@lake/a",
        "host=db password=(«» user=app",
        "<Password>«»</Password>",
        "Command '['psql', '--password', '«»']' returned 1",
        "redis://:«»@cache/0 refused",
        "postgresql+psycopg2://app:«»/«»#«»?«»@db/shop",
        "amqp://app:«»@«»'«»@broker",
        "kafka://app:«»@one:9092,x-kafka://app:«»@two:9092",
        "https://«»@github.com/a/b.git",
        "wasbs://app:«»@lake.blob.core.windows.net/a",
        "403 for url: https://b.s3.amazonaws.com/k?X-Amz-Credential=«»&X-Amz-Signature=«»",
        "Max retries exceeded with url: /v1/things?appid=«» (Caused by timeout)",
        "https://example.com/callback#access_token=«»",
        "jdbc:oracle:thin:app/«»@far:1521",
        "app:«»@tcp(db:3306)/shop",
        "Driver={ODBC};Uid=app;Pwd={«»;«»};",
        "Server=db;Password=«» «»;Encrypt=yes",
        "host=db password='«» «»' port=5432",
        "DB_PASSWORD=«» ./load --api-key «» --token=«»",
        "{'user': 'app', 'password': '«»'}",
        '{"clientSecret": "«»\\"«»", "n": 1}',
        '"{\\"private_key\\": \\"«»\\"}"',
        "Authorization: Bearer «»",
        "headers={'Authorization': 'Basic «»=='}",
        "curl -u app:«» https://example.com",
        "sqlplus app/«»@far",
        "the password is «»",
        "The key «key» is not valid",
        "-----BEGIN RSA PRIVATE KEY-----\n«»\n«»\n-----END RSA PRIVATE KEY-----",
        "cut short: -----BEGIN PRIVATE KEY-----\\n«»\\n«»",
        "refused eyJhbGciOiJIUzI1NiJ9.«».«»",
        "Incorrect syntax near 'a1«»'.",
        "error near 'IDENTIFIED BY '«»' WITH x' at line 1",
        "LINE 1: ...m s3('https://b/k', '«»', '«»...",
        "Error(\"CREATE USER u PASSWORD \\'«»\\'\")",
    ],
)
def test_a_secret_goes(template):
    text, secrets = planted(template)
    assert not leaked(secrets, masked := redaction.text(text)), masked


def test_a_quoted_statement_loses_its_credentials_even_if_it_was_never_reported():
    for _, template in CREDENTIALS:
        text, secrets = planted(template)
        if "/*" not in template and "TRANSFORM" not in template:
            assert not leaked(secrets, masked := redaction.text(f"It didn't run: {text}")), masked


@pytest.mark.parametrize(
    "text",
    [
        'relation "sales.orders_2027" does not exist',
        'FATAL: password authentication failed for user "loader"',
        "Access denied for user 'app'@'db' (using password: YES)",
        "KeyError: 'region'",
        "Command '['sort', '-n']' returned non-zero exit status 1.",
        "401 for https://example.com/a?api_key=***&page=2",
        "OperationalError('connection refused')",
        "[Errno 2] No such file or directory: '/tmp/tmpa1b2c3d4/orders.csv'",
        "Couldn't create the task's 'daily' report (see 'notes')",
        'could not connect to server: Connection refused; duplicate key value violates "orders_pkey"',
        "Write to ann@example.com, or see https://example.com:8080/dags/etl?try_number=2",
        "abfss://data@lake.dfs.core.windows.net/a",
        "s3://lake/mail/ann@example.com/*.csv",
        "0b0e6c55-51a7-4c9a-9d0e-3f1f2a7b8c9d",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert redaction.text(text) == text


@pytest.mark.parametrize(
    "uri",
    [
        "s3://key:se/cret@lake/a.csv",
        "https://lake.example.com/a.csv?sig=abc&se=2027",
        "postgres://app:p@ss@db/shop/public/t",
        "sftp://app:12/pw@host/a.csv",
        "sftp://app:1234/pw@host:22/a.csv",
        "hdfs://user@nn:8020/token=5/part",
        "s3://lake/logs/2027-01-0?/a1b2c3d4.csv",
        '/data/it\'s "here"/secret.csv',
    ],
)
def test_a_masked_uri_names_the_same_dataset(uri):
    assert naming.from_uri(redaction.name(uri)) == naming.from_uri(uri)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sales.orders", "sales.orders"),
        ("postgres://sales:5432", "postgres://sales:5432"),
        ("s3://lake/sales/a.csv", "s3://lake/***/a.csv"),
        ("orders_hunter2", "orders_***"),
    ],
)
def test_a_name_loses_known_secrets_other_than_its_own_words(name, expected):
    assert redaction.name(name, masker("postgres", "sales", "hunter2")) == expected
