"""Secrets that their form gives away wherever they stand: in URIs, in assignments, and well-known kinds of token.

The functions that mask append what they take out to ``removed``.
"""

import functools
import re
from collections.abc import Iterable

from airflow_lineage_provider import uris
from airflow_lineage_provider.regexes import lazy

MASK = "***"


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The pattern after each set of hints can match only a text that holds one of them.
_CREDENTIAL_HINTS = words(
    "pass pw secret cred identified crypt token auth bearer conn dsn hook sqlplus -u sas sig access :' keyfile keytab"
    " key_file key_tab"
)
_CREDENTIAL = lazy(r"""(?x)
    pass_?(?:w(?:or)?d|phrase|code) | pwd | secret(?!ar|ion) | credential | token(?!s\b|s_|i[sz])
  | crypt(?!o) | identified(?<![a-z_]identified)\s | authorization | bearer | webhook | sqlplus | -u\ \w+:
  | key_?(?:file|tab) | conn(?:ection)?_?str | (?<![a-z])dsn(?![a-z]) | access_?id | ://\w+:' | \.sas\.
  | (?<![a-z])(?:pass|pw|auth|sig)["']?\s*[=:] | (?<![a-z'])(?:user)?(?:pass|pw)\s*[=,)]
""")
_SECRET_KEY = lazy(
    r"(?:api|access|private|account|master|shared|storage|license|signing|service|app|auth|ssh|sas|hmac)[\s._-]?key"
)

_TOKEN_HINTS = words("-----BEGIN AKIA ASIA eyJ AIza ya29. ghp_ ghs_ github_pat_ xox sk_live sk_test sk- dapi hooks")
_TOKEN = lazy(r"""(?x)
    -----BEGIN[A-Z ]{0,20}PRIVATE\ KEY[A-Z ]{0,9}----- (?:[\w\s+/=\\:,]|-(?!-))* (?:-----END[A-Z ]{0,40}-----)?
  | (?:(?<=hooks\.slack\.com/services/)|(?<=/api/webhooks/)) [\w/-]+
  | (?<![\w-]) (?: A[KS]IA[A-Z0-9]{16}\b | eyJ[\w-]{8,}\.[\w.-]+ | dapi[0-9a-f]{32}
                 | (?:AIza|ya29\.|gh[ps]_|github_pat_|xox[a-z]-|sk_(?:live|test)_|sk-(?=[\w-]{32}))[\w-]{16,} )
""")

# What follows a URI's scheme, up to the next URI, if it holds an "@". A password may start with "//" or hold a "'".
_URI_WITH_AT = lazy(r"""://((?:[\w.-]+://)?(?:(?!://)[^\s"'@]|'(?![\s,;)]))*@(?:(?!://)[^\s"']|'(?=\w))*)""")
_SCHEME_AT_END = lazy(r"[\w+]*\Z")
# The logins of Oracle's JDBC driver and of Go's MySQL driver, whose addresses are not URIs.
_DRIVER_LOGIN = lazy(r"""(?i)(?:(?<=:thin:)|(?<=:oci:))[^\s@]{1,200}(?=@)|(?<![^\s"'=(])\w+:[^\s]{1,200}@(?=tcp\()""")
# What is left of a password when a message shortens the URI.
_SHORTENED_PASSWORD = lazy(r"://\w+:([^\s\d/@][^\s/@]*?)(?=\.\.\.)")
# A URI or path, and then its query string.
_URI_AND_QUERY = lazy(r"""(://[^\s?"'`]*|(?<![^\s"'`])(?:/[^\s?"'`]*|(?=\?[\w-]+=)))([^\s"'`]*)""")
_QUERY_VALUE = lazy(r"(?<==)(?!(?:-?\d{1,3}|true|false)(?:&|$))[^&]*[^&,;)]")
# A path such as token=5/part-0, whose assignments are no credentials.
_PARTITION_PATH = lazy(r"[\w=./*-]+")

# Any name that is given a value, and then that value: quoted, in ODBC's braces, or up to the next pair.
_ASSIGNED = lazy(
    r"""(?<![\w./-])(-{0,2}[\w.][\w.-]*)(?:\\*["'])?(?:[ \t]*(?:=>|:=|=|>|:(?!:|//))[ \t]*|(?P<flag>[ \t]+))"""
)
_VALUE = lazy(r"""(?xis) (?:(?:bearer|basic|token)\ +)?
    (?: (?P<quote>\\{0,8}["']) (?P<quoted>(?:(?!(?P=quote))(?:\\.|.)|(?P=quote){2}|(?P=quote)(?=\w))*)
      | \{ (?P<braced>(?:[^{}"'\n]|\}\})+) \}
      | (?P<bare>(?![(\[{]+[\s"'\\)\]}]|\{\{) [^\s;"']
                 (?:[^\s;&"']|["'](?=\w)|\ (?=[^\s;="']{1,40}(?:\ [^\s;="']{1,40}){0,4};)
                  | [;&](?![\w ]{1,40}=)(?=\w))*) )
""")
# Values that follow a telling word with no "=" between.
_AFTER_KEYWORD = lazy(r"""(?xi)
    (?: \bbearer\ + | \s-u\ \w+: | \bsqlplus\ +\w+/ | \bpassword\ +(?=[a-z]*[\d@!\#$%^&+])
    | \bpassword\ (?-i:is|was)\ +(?!(?:not|too|in(?:valid|correct)|wrong|missing|empty|\w+ed)\b) ) (?P<secret>[^\s;"']+)
""")

_GENERATED = lazy(r"""(?x) (?<![^\W_]) (?=[^\W_]{8})
    (?: (?=[^\W_]{16}) (?:[A-Za-z]+\d|\d+[A-Za-z])
      | (?=[\dA-Z]*[a-z]) (?:[A-Za-z]+\d+[A-Za-z]+\d|\d+[A-Za-z]+\d+[A-Za-z]) )
""")


def mentions_credential(text: str) -> bool:
    text = text.lower()
    if "key" in text and _SECRET_KEY.search(text):
        return True
    return contains_any(text, _CREDENTIAL_HINTS) and bool(_CREDENTIAL.search(text))


@functools.lru_cache(1024)
def names_credential(name: str) -> bool:
    """Whether a value that is given this name is a credential."""
    return mentions_credential(name + "=")


def looks_generated(text: str) -> bool:
    """Whether a word in it mixes letters and digits as generated keys do and names do not."""
    return len(text) >= 8 and bool(_GENERATED.search(text))


def is_short_word(text: str) -> bool:
    """Whether it is one word, too short for any of these patterns. Most keys and many values are."""
    return len(text) < 20 and text.isidentifier()


def may_be_in_names(names: str) -> bool:
    """False if ``redact_name`` would change none of the names that this text is made of."""
    if "@" in names or "..." in names or ("?" in names and "=" in names) or contains_any(names, _TOKEN_HINTS):
        return True
    return mentions_credential(names) or ("=" in names and contains_any(names.lower(), _CREDENTIAL_HINTS))


def redact_name(text: str, removed: list[str]) -> str:
    """The name of a dataset, column or job, without what any of these patterns finds."""
    if is_short_word(text):
        return text
    text = mask_uris_and_tokens(text, removed)
    is_partition_path = "/" in text and "=" in text and _PARTITION_PATH.fullmatch(text)
    return text if is_partition_path else mask_assignments(text, removed)


def mask_uris_and_tokens(text: str, removed: list[str]) -> str:
    """The text without URIs' user information and query values, and without well-known kinds of token."""

    def without_user(uri: re.Match[str]) -> str:
        scheme = _SCHEME_AT_END.findall(uri.string[max(uri.start() - 40, 0) : uri.start()])[0]
        if user_info := uris.user_info(uris.scheme(scheme), uri[1]):
            removed.append(user_info)
        return "://" + uri[1].removeprefix(user_info)  # no mask: in SQL, "//***" would open a comment

    if "@" in text:
        if "://" in text:
            text = _URI_WITH_AT.sub(without_user, text)
        if contains_any(text.lower(), (":thin:", ":oci:", "@tcp(")):
            text = _mask(_DRIVER_LOGIN, text, removed, mask="")
    if "..." in text:
        text = _mask(_SHORTENED_PASSWORD, text, removed)
    if "?" in text and "=" in text:
        text = _URI_AND_QUERY.sub(lambda uri: uri[1] + _mask(_QUERY_VALUE, uri[2], removed), text)
    return _mask(_TOKEN, text, removed) if len(text) >= 20 and contains_any(text, _TOKEN_HINTS) else text


def mask_assignments(text: str, removed: list[str]) -> str:
    """The text without the value in ``password=x``, ``"token": "x"``, ``--secret x`` and their like."""
    if not mentions_credential(text):
        return text
    parts, done = [], 0
    for name in _ASSIGNED.finditer(text):
        if name.start() < done or (name["flag"] and name[1][0] != "-") or not names_credential(name[1]):
            continue
        if (value := _VALUE.match(text, name.end())) and value.lastgroup:
            secret = value[value.lastgroup]
            if value["bare"]:
                secret = secret.rstrip(",)]}") or secret
            if secret.lower() not in ("", MASK, "true", "false", "yes", "no", "none", "null"):
                removed.append(secret)
                parts += [text[done : value.start(value.lastgroup)], MASK]
                done = value.start(value.lastgroup) + len(secret)
    return _mask(_AFTER_KEYWORD, "".join(parts) + text[done:], removed)


def contains_any(text: str, parts: Iterable[str]) -> bool:
    for part in parts:  # noqa: SIM110 (twice as fast as any())
        if part in text:
            return True
    return False


def _mask(pattern: re.Pattern[str], text: str, removed: list[str], mask: str = MASK) -> str:
    """Replace the pattern's matches, or the group that ends them."""

    def replace(found: re.Match[str]) -> str:
        removed.append(secret := found[found.lastindex or 0])
        return found[0].removesuffix(secret) + mask

    return pattern.sub(replace, text)
