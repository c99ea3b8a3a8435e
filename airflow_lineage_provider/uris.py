"""Take a URI apart. ``urlsplit`` cannot, as people leave "/", "#" and "@" unescaped in passwords and object keys."""

from airflow_lineage_provider.regexes import lazy

BUCKETS = frozenset(["s3", "gs", "wasbs"])
AZURE = frozenset(["abfss", "wasbs"])
FILE_SYSTEMS = BUCKETS | AZURE | {"file", "hdfs"}
FILE_DATABASES = frozenset(["sqlite", "duckdb"])

_ALIASES = {
    "postgresql": "postgres",
    "sqlserver": "mssql",
    "mariadb": "mysql",
    "athena": "awsathena",
    "s3a": "s3",
    "s3n": "s3",
    "gcs": "gs",
    "abfs": "abfss",
    "wasb": "wasbs",
}
# The schemes whose paths may well hold an "@", and the ports on which their servers are usually found.
_USUAL_PORTS = {
    **dict.fromkeys(["http", "https"], (80, 443, 3000, 4566, 5000, 8000, 8080, 8081, 8443, 8888, 9000, 9200, 9870)),
    **dict.fromkeys(["ftp", "ftps", "sftp", "ssh", "smb"], (21, 22, 445, 990, 2022, 2121, 2222)),
    **dict.fromkeys(["hdfs", "webhdfs"], (8020, 9000, 9820, 9870, 14000, 50070)),
    "abfss": (443,),
}

_URI = lazy(r"(?s)(?:(?i:jdbc):)?([A-Za-z][A-Za-z0-9.-]*)(?:\+\w+)?://(.*)")
_PARAMETER = lazy(r"[?;#][^?;#=/]*=")
_FILE_PARAMETER = lazy(r"\?[^?=/]*=")  # a file's name may hold ";" and "#"
_NAME_AND_COLON = lazy(r"([^/:\[=]*):(\d+(?=[/?;,)]|$))?")
_HOST_AND_PORT = lazy(r"[\w.-]+:\d+(?:/|$)")
_AT_EVIDENT_HOST = lazy(
    r"@(?=(?:(?:[a-z\d-]+\.)+[a-z\d]+(?::\d+)?|[\w-]+:\d{4,5})(?:/|[?;]\w+=)|[\w-]+/\w+\?[a-z_]{4,}=)"
)
_WELL_FORMED = lazy(r"[A-Za-z][\w.+-]*://(?:[\w.%-]*|\[[\w:.%]+\])(?::\d+)?(?:/.*)?")
_AFTER_PATH = lazy(r"[?;#]")
_AT_BUCKET = lazy(r"@(?=[a-z\d][a-z\d.-]{2,}/)")


def scheme(text: str) -> str:
    """The one spelling of a scheme: ``postgres`` for ``PostgreSQL+psycopg2``."""
    text = text.lower().partition("+")[0]
    return _ALIASES.get(text, text)


def split(uri: str) -> tuple[str, str, str]:
    """Scheme, host and path, without user information or query. What is not a URI is all path."""
    if "://" not in uri or not (match := _URI.fullmatch(uri)):
        return "", "", uri
    kind, rest = scheme(match[1]), match[2]
    rest = rest.removeprefix(user_info(kind, rest))
    parameter = _FILE_PARAMETER if kind in FILE_SYSTEMS else _PARAMETER
    if "=" in rest and (query := parameter.search(rest)):
        rest = rest[: query.start()]
    host, slash, path = rest.partition("/")
    return kind, host, slash + path


def address(url: str) -> str | None:
    """A URL without the parts that may hold a credential. None if it is so malformed that any part may."""
    bare = _AFTER_PATH.split(url.strip().replace(credentials(url), "", 1), 1)[0]
    return bare if _WELL_FORMED.fullmatch(bare) else None


def check_web_address(url: str) -> None:
    """HTTP libraries quote the part of a URL that they stumble on, which is often a password."""
    if not address(url) or not {"/", "?", "#"}.isdisjoint(credentials(url)):
        raise ValueError("the URL is not like https://user:password@host:port/path, with %XX for / ? # in the password")


def credentials(uri: str) -> str:
    """The user information of a whole URI."""
    kind, _, rest = uri.partition("://")
    return user_info(scheme(kind), rest)


def user_info(kind: str, rest: str) -> str:
    """The ``user@`` or ``user:password@`` at the start of ``rest``, which is what follows ``<kind>://``."""
    if "@" not in rest:
        return ""
    if _has_password(kind, rest):
        # The password may hold "@" and "/" itself, so it runs to the last "@" unless a host clearly comes earlier.
        at = (_AT_BUCKET if kind in BUCKETS else _AT_EVIDENT_HOST).search(rest)
        return rest[: at.end() if at else rest.rindex("@") + 1]
    if kind in AZURE:  # "container@account" names no user
        return ""
    authority = _PARAMETER.split(rest.partition("/")[0], 1)[0]
    return authority[: authority.rfind("@") + 1]


def _has_password(kind: str, rest: str) -> bool:
    """Whether a colon before the first slash starts a password. It does, unless there is a sign that it is a port."""
    if not (start := _NAME_AND_COLON.match(rest)) or "@" not in rest[start.end() :]:
        return False
    name, number = start.groups()
    if kind in FILE_DATABASES or kind == "file":
        return len(name) != 1  # a Windows drive
    if not number or kind in BUCKETS or len(number) > 5:
        return True
    # What is left reads both ways: "user:1234/pw@host", and "host:8080/mail/ann@example.com".
    path, _, after = rest[start.end() :].partition("@")
    named_like_host = "." in name or name == "localhost"
    usual_port = int(number) in _USUAL_PORTS.get(kind, ())
    if _PARAMETER.search(path):  # as in "db:5432/shop?user=ann@example.com"
        return not (named_like_host or usual_port or len(number) >= 4)
    if _HOST_AND_PORT.match(after):  # the real host and port follow
        return True
    if kind in _USUAL_PORTS:
        return not (named_like_host or usual_port)
    return not (named_like_host and path.count("/") > 1)
