"""Passwords that SQL takes without quotes, or in the quotes of a name."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set

from airflow_lineage_provider.redaction import forms, vocabulary
from airflow_lineage_provider.redaction.quoting import Statement

_HINTS = vocabulary.words("conn logon sp_add 0x key authenticated @ -p") | {"set "}
_BEFORE_PASSWORD = r"""(?xi)
    \b(?:identified|authenticated) \s+ (?:with\s+\w+\s+)? (?:by|as)\b \s* (?!\s|values\b|random\s+password)
  | \b(?:with\s+secret|decrypt\s+using)\s+ | [:\\]set(?:var)?\s+\w{0,40}(?:password|secret|token)\s+
  | \bconn(?:ect)?\s+ (?:\w+/ | \w+\s+password\s+ | to\s+\S+\s+user\s+\w+\s+using\s+ | jdbc:\S+\s+\w+\s+)
  | \bcopy\s+(?:from|to)\s+\w+/ | \.logon\s+[^\s,]{1,200}\s*,\s* | \s-U\s+\w+\s+-P\s+ | \bsp_password\s+
  | (?:password|pwd|secret|token)\s*=\s*(?=\d{4}) | \b(?=0x[0-9a-f]{32})
"""
_BEFORE_SECOND = r"(?i)\bidentified\s+by\s+\S+\s+(?:replace|set)\s+|\bsp_(?:password|addlogin)\s+\S+\s*,\s*"
# In a query, "a.token = b.token" compares columns, so assignments count only from one of these verbs to a query's.
_OPTIONS, _QUERY = "|".join(sorted(vocabulary.OPTION_VERBS)), "|".join(sorted(vocabulary.QUERY_VERBS))
_OUTSIDE_QUERIES = (
    rf"(?is)(?:\A(?!{_QUERY})|(?<![\w.])(?:{_OPTIONS})\s+(?=\w)(?!from|as\b)).*?(?=(?<![\w.=])(?:{_QUERY})\b|\Z)"
)
_ACCOUNT = r"""(?xi) \b(?:create|alter|modify|add)\s+(?:(?!table|view|function|proc)\w+\s+){0,4}?
    (?:user|role|login|secret|credential|server|connection|source|link|key|authorization|profile)\b"""
_NAME = r"(?<![\w.@-])([\w.@-]+)(\s*=(?!>)\s*|\s+)"
_SETTING = r"\w+\.[\w.-]+=([\w+=-]+)(?![\w./:])"
_VALUE = r""""[^"]*"?|`[^`]*`?|\[[^\]]*\]?|(?![('])(?:[^\s,()']|[,()'](?=[^\s,()']))+"""
_CALL = r"[\w.]+\([^()]*[()]"
# Placeholders, quoted strings, which are judged elsewhere, and keywords.
_NO_SECRET = r"""(?xis) [@:$&]\w\w? | \? | %\w | %\(\w+\)s | \$\{.* | \{\{.* | \{\w*\}
  | (?:\w{1,2}|_\w+|u&)'.* | \$\w*\$.* | \W?\*\*\*(?:\W?|&.*)
  | null|true|false|none|default|on|off|for|to|from|by|if|as|with|in|is|expire|expired|history|policy|type|identified"""


def possible(text: str) -> bool:
    """Whether a text that mentions no credential may hold one all the same."""
    return forms.has_any(_HINTS, text.lower())


def secrets(text: str, statement: Statement, variables: Set[str]) -> Iterator[tuple[int, int]]:
    """A word such as ``$name`` may be the password itself, unless it is one of the script's ``variables``."""
    code = _code(text, statement)
    starts = [found.end() for pattern in (_BEFORE_PASSWORD, _BEFORE_SECOND) for found in re.finditer(pattern, code)]
    for part in re.finditer(_OUTSIDE_QUERIES, code):
        starts += [part.start() + start for start in _after_names(part[0])]
    done = 0
    for start in sorted(statement.start + start for start in starts):
        if start >= done and (value := re.compile(_VALUE).match(text, start, statement.end)):
            done = value.end()
            variable = value[0][0] in "@:$&" and value[0][1:].lower() in variables
            if not (variable or re.fullmatch(_NO_SECRET, value[0]) or re.match(_CALL, text[start : start + 200])):
                yield value.span()


def _after_names(code: str) -> Iterator[int]:
    """Where the value starts in ``password = x``, and in ``PASSWORD x`` if the statement sets up an account."""
    account = re.search(_ACCOUNT, code)
    for name in re.finditer(_NAME, code):
        word = name[1].lower()
        if "=" in name[2]:
            setting = re.compile(_SETTING).match(code, name.start(), name.end() + 200)
            if (
                forms.names_credential(word)
                or word.endswith(("key", "key_id"))
                or (setting and forms.keylike(setting[1]))
            ):
                yield name.end()
        elif account and name.start() >= account.end() and word.endswith(("password", "secret", "token", "key_id")):
            yield name.end()


def _code(text: str, statement: Statement) -> str:
    """The statement with comments and whatever is quoted blanked out, at the same positions."""
    parts, done = [], statement.start
    for token in statement.tokens:
        if (mark := token[0][0]) not in "()`":
            parts += [text[done : token.start()], (" " if mark in "-/#" else "'") * len(token[0])]
            done = token.end()
    return ("".join(parts) + text[done : statement.end]).replace("`=", " =").replace("` =", "  =")
