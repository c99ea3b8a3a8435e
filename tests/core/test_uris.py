"""The rule for passwords in URIs, through both of its users."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_lineage_provider import naming, redaction

SCHEMES = ["postgresql", "mysql+pymysql", "redis", "amqp", "sftp", "https", "hdfs", "s3a", "unheard-of"]


def assert_user_goes(uri, expected):
    assert redaction.text(f"cannot reach '{uri}' now") == f"cannot reach '{expected}' now"
    assert redaction.sql(f"SELECT * FROM '{uri}'", "duckdb") == f"SELECT * FROM '{expected}'"
    assert redaction.name(uri) == expected
    assert naming.from_uri(uri) == naming.from_uri(expected)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    "password", ["1234/pw", "12/pw", "5432/pw", "65000/a/b", "20270102/pw", "1234;pw", "1234?pw", "p@/w", "p@ss/w0rd"]
)
def test_a_password_that_starts_like_a_port_or_holds_a_host(scheme, password):
    assert_user_goes(f"{scheme}://app:{password}@host/a", f"{scheme}://host/a")


@pytest.mark.parametrize(
    ("uri", "expected"),
    [
        ("postgres://ann.lee:1234/pw@db/shop", "postgres://db/shop"),
        ("postgres://app:8080/pw@db/shop", "postgres://db/shop"),
        ("sftp://ann.lee:22/pw@host:22/a", "sftp://host:22/a"),
        ("s3a://key://se/cret@lake/a", "s3a://lake/a"),
        ("postgres://app@server:pw@db/shop", "postgres://db/shop"),
        ("s3://key:se/cret@lake/mail/ann@example.com/a", "s3://lake/mail/ann@example.com/a"),
        ("sftp://app:pw@files.example.com/ann@example.com", "sftp://files.example.com/ann@example.com"),
        ("sftp://app:pw@files:2222/ann@example.com", "sftp://files:2222/ann@example.com"),
        ("sftp://app@files:22/ann@example.com", "sftp://files:22/ann@example.com"),
    ],
)
def test_only_the_user_and_the_password_go(uri, expected):
    assert_user_goes(uri, expected)


@pytest.mark.parametrize(
    ("uri", "namespace"),
    [
        ("http://airflow:8080/users/ann@example.com", "http://airflow:8080"),
        ("http://localhost:49152/@ann", "http://localhost:49152"),
        ("https://api.example.com:7443/ann@example.com", "https://api.example.com:7443"),
        ("hdfs://nn:8020/user/ann@EXAMPLE.COM/a", "hdfs://nn:8020"),
        ("sftp://files:2222/in/logo@2x.png", "sftp://files:2222"),
        ("sftp://[::1]:1234/ann@example.com", "sftp://[::1]:1234"),
        ("alluxio://master.example.com:19998/mail/ann@example.com", "alluxio://master.example.com:19998"),
        ("abfss://data@lake.dfs.core.windows.net/ann@example.com", "abfss://data@lake.dfs.core.windows.net"),
    ],
)
def test_an_at_sign_in_a_path_is_no_password(uri, namespace):
    assert redaction.text(uri) == uri
    assert naming.file(uri).namespace == namespace


@pytest.mark.parametrize(
    ("uri", "namespace"),
    [
        ("mysql://db:3307/shop?user=app@server&password=qwzx@kvjh", "mysql://db:3307"),
        ("postgres://app:qwzx@db/shop?password=kv@kvjh", "postgres://db:5432"),
        ("jdbc:sqlserver://db;password=qwzx@kvjh", "mssql://db:1433"),
        ("jdbc:sqlserver://db:1433;password=qwzx@kvjh", "mssql://db:1433"),
    ],
)
def test_an_at_sign_in_a_parameter_is_not_taken_for_the_start_of_the_host(uri, namespace):
    assert naming.namespace(uri) == naming.namespace(masked := redaction.text(uri)) == namespace
    assert "qwzx" not in masked and "kvjh" not in masked


@given(st.sampled_from(SCHEMES), st.text("XYZ17/@:#?+%;", min_size=1).filter(lambda password: "://" not in password))
def test_any_password_goes(scheme, password):
    assert_user_goes(f"{scheme}://user:{password}@host/path", f"{scheme}://host/path")
