"""Secrets that give themselves away by their form, wherever they stand.

Patterns in this package stay strings until their first use, so that a task compiles only those it needs.
"""

from __future__ import annotations

import functools
import re

from airflow_lineage_provider.redaction.vocabulary import words

MASK = "***"

# Looking for these first is several times faster than the patterns are, and usually spares compiling them.
_STEMS = words("pass pw secret cred identified crypt token key auth bearer conn dsn hook sqlplus -u sas sig access :'")
_TOKEN_STARTS = words("-----BEGIN AKIA ASIA eyJ AIza ya29. ghp_ ghs_ github_pat_ xox sk_live sk_test sk- dapi hooks")

_CREDENTIAL = r"""(?x)
    pass_?(?:w(?:or)?d|phrase|code) | pwd | secret(?!ar|ion) | credential | token(?!s\b|s_|i[sz])
  | crypt(?!o) | identified(?<![a-z_]identified)\s | authorization | bearer | webhook | sqlplus | -u\ \w+:
  | (?:api|access|private|account|master|shared|storage|license|signing|service|app|auth|ssh|sas|hmac)[\s._-]?key
  | key_?(?:file|tab) | conn(?:ection)?_?str | (?<![a-z])dsn(?![a-z]) | access_?id | ://\w+:' | \.sas\.
  | (?<![a-z])(?:pass|pw|auth|sig)["']?\s*[=:] | (?<![a-z'])(?:user)?(?:pass|pw)\s*[=,)]
"""

_TOKEN = r"""(?x)
    -----BEGIN[A-Z ]{0,20}PRIVATE\ KEY[A-Z ]{0,9}----- (?:[\w\s+/=\\:,]|-(?!-))* (?:-----END[A-Z ]{0,40}-----)?
  | (?:(?<=hooks\.slack\.com/services/)|(?<=/api/webhooks/)) [\w/-]+
  | (?<![\w-]) (?: A[KS]IA[A-Z0-9]{16}\b | eyJ[\w-]{8,}\.[\w.-]+ | dapi[0-9a-f]{32}
                 | (?:AIza|ya29\.|gh[ps]_|github_pat_|xox[a-z]-|sk_(?:live|test)_|sk-(?=[\w-]{32}))[\w-]{16,} )
"""

# A password may hold "/" and "@", so after a colon that starts no port it runs to the "@" before the host.
# A bucket has no port, and a number is one only if it is a likely one or follows a dotted host, and no other follows.
_USER = r"""(?xi)
    (?<=://) (?![a-z]:/) (?: (?:(?<=s3://)|(?<=s3[an]://)) \w+: | [^\s/:\["']*:(?!\d+(?:[/?;,\s"')]|$))
      | [\w-]+:(?!(?:2[12]|80|443|\d{4,5})\b)(?=\d+[/?;,)]) | [\w.-]+:(?=\d+/[^\s@?=:]*@[\w.-]+:\d+(?![^/\s"'])) )
    (?:(?!://)[^\s"'@]|'(?![\s,;)]))* @ (?:(?:[^\s/"'@]|'(?=\w))*@)*
  | (?<=://)(?<!abfs://)(?<!abfss://)(?<!wasb://)(?<!wasbs://) (?:[^\s/?"'@,]*@)+
  | (?:(?<=:thin:)|(?<=:oci:)) [^\s@]{1,200}(?=@) | (?<![^\s"'=(])\w+:[^\s]{1,200}@(?=tcp\()
"""
# What is left of a password when a message shortens the URI.
_CUT_USER = r"://\w+:([^\s\d/@][^\s/@]*?)(?=\.\.\.)"
# A URI or path, and then its query string.
_QUERY = r"""(://[^\s?"'`]*|(?<![^\s"'`])(?:/[^\s?"'`]*|(?=\?[\w-]+=)))([^\s"'`]*)"""
_PARAMETER = r"(?<==)(?!(?:-?\d{1,3}|true|false)(?:&|$))[^&]*[^&,;)]"

# Any name that is given a value, and then that value: quoted, in ODBC's braces, or up to the next pair.
_ASSIGNED = r"""(?<![\w./-])(-{0,2}[\w.][\w.-]*)(?:\\*["'])?(?:[ \t]*(?:=>|:=|=|>|:(?!:|//))[ \t]*|(?P<flag>[ \t]+))"""
_VALUE = r"""(?xis) (?:(?:bearer|basic|token)\ +)?
    (?: (?P<quote>\\{0,8}["']) (?P<quoted>(?:(?!(?P=quote))(?:\\.|.)|(?P=quote){2}|(?P=quote)(?=\w))*)
      | \{ (?P<braced>(?:[^{}"'\n]|\}\})+) \}
      | (?P<bare>(?![(\[{]+[\s"'\\)\]}]|\{\{) [^\s;"']
                 (?:[^\s;&"']|["'](?=\w)|\ (?=[^\s;="']{1,40}(?:\ [^\s;="']{1,40}){0,4};)
                  | [;&](?![\w ]{1,40}=)(?=\w))*) )
"""
_ANNOUNCED = r"""(?xi)
    (?: \bbearer\ + | \s-u\ \w+: | \bsqlplus\ +\w+/ | \bpassword\ +(?=[a-z]*[\d@!\#$%^&+])
    | \bpassword\ (?-i:is|was)\ +(?!(?:not|too|in(?:valid|correct)|wrong|missing|empty|\w+ed)\b) ) (?P<secret>[^\s;"']+)
"""

_KEYLIKE = r"""(?x) (?<![^\W_]) (?=[^\W_]{8})
    (?: (?=[^\W_]{16}) (?:[A-Za-z]+\d|\d+[A-Za-z])
      | (?=[\dA-Z]*[a-z]) (?:[A-Za-z]+\d+[A-Za-z]+\d|\d+[A-Za-z]+\d+[A-Za-z]) )
"""


def mentions_credential(text: str) -> bool:
    text = text.lower()
    return has_any(_STEMS, text) and bool(re.search(_CREDENTIAL, text))


@functools.lru_cache(1024)
def names_credential(name: str) -> bool:
    return mentions_credential(name + "=")


def keylike(text: str) -> bool:
    """Whether a word in it mixes letters and digits as generated keys do and names do not."""
    return len(text) >= 8 and bool(re.search(_KEYLIKE, text))


def may_hold_keys(text: str) -> bool:
    """False if the two functions below have nothing to find in the names that this text is made of."""
    return "@" in text or "=" in text or has_any(_TOKEN_STARTS, text)


def is_word(text: str) -> bool:
    """Whether it is one word, too short for any of these forms. Most keys and many values are."""
    return len(text) < 20 and text.isidentifier()


def without_keys(text: str, taken: list[str]) -> str:
    """The text without URIs' user information and query values, and without keys of a well-known make."""
    if "@" in text:
        text = _masked(_USER, text, taken, "")  # in SQL, "//***" would open a comment
    if "..." in text:
        text = _masked(_CUT_USER, text, taken)
    if "?" in text and "=" in text:
        text = re.sub(_QUERY, lambda uri: uri[1] + _masked(_PARAMETER, uri[2], taken), text)
    return _masked(_TOKEN, text, taken) if len(text) >= 20 and has_any(_TOKEN_STARTS, text) else text


def without_assignments(text: str, taken: list[str]) -> str:
    """The text without the value in ``password=x``, ``"token": "x"``, ``--secret x`` and their like."""
    if not mentions_credential(text):
        return text
    parts, done = [], 0
    for name in re.finditer(_ASSIGNED, text):
        if name.start() < done or (name["flag"] and name[1][0] != "-") or not names_credential(name[1]):
            continue
        if (value := re.compile(_VALUE).match(text, name.end())) and value.lastgroup:
            secret = value[value.lastgroup]
            if value["bare"]:
                secret = secret.rstrip(",)]}") or secret
            if secret.lower() not in ("", MASK, "true", "false", "yes", "no", "none", "null"):
                taken.append(secret)
                parts += [text[done : value.start(value.lastgroup)], MASK]
                done = value.start(value.lastgroup) + len(secret)
    return _masked(_ANNOUNCED, "".join(parts) + text[done:], taken)


def has_any(parts: frozenset[str], text: str) -> bool:
    for part in parts:  # noqa: SIM110 (twice as fast as any())
        if part in text:
            return True
    return False


def _masked(pattern: str, text: str, taken: list[str], mask: str = MASK) -> str:
    """Replace the pattern's matches, or the group that ends them."""

    def take(found: re.Match[str]) -> str:
        taken.append(secret := found[found.lastindex or 0])
        return found[0].removesuffix(secret) + mask

    return re.sub(pattern, take, text)
