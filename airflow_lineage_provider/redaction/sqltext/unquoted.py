"""Passwords that SQL takes without quotes, or in the quotes of a name."""

from collections.abc import Iterator

from airflow_lineage_provider.redaction import patterns
from airflow_lineage_provider.redaction.patterns import words
from airflow_lineage_provider.redaction.sqltext import keywords
from airflow_lineage_provider.redaction.sqltext.lexer import Statement
from airflow_lineage_provider.redaction.sqltext.script import Script
from airflow_lineage_provider.regexes import lazy

_HINTS = words("conn logon sp_add 0x key authenticated @ -p") | {"set "}
# The two patterns below can match only code that holds one of these.
_LOGIN_HINTS = words("identified authenticated secret decrypt password pwd token conn copy logon sp_add -p 0x")
_BEFORE_PASSWORD = lazy(r"""(?xi)
    \b(?:identified|authenticated) \s+ (?:with\s+\w+\s+)? (?:by|as)\b \s* (?!\s|values\b|random\s+password)
  | \b(?:with\s+secret|decrypt\s+using)\s+ | [:\\]set(?:var)?\s+\w{0,40}(?:password|secret|token)\s+
  | \bconn(?:ect)?\s+ (?:\w+/ | \w+\s+password\s+ | to\s+\S+\s+user\s+\w+\s+using\s+ | jdbc:\S+\s+\w+\s+)
  | \bcopy\s+(?:from|to)\s+\w+/ | \.logon\s+[^\s,]{1,200}\s*,\s* | \s-U\s+\w+\s+-P\s+ | \bsp_password\s+
  | (?:password|pwd|secret|token)\s*=\s*(?=\d{4}) | \b(?=0x[0-9a-f]{32})
""")
# The other password of a statement that takes two.
_BEFORE_SECOND = lazy(r"(?i)\bidentified\s+by\s+\S+\s+(?:replace|set)\s+|\bsp_(?:password|addlogin)\s+\S+\s*,\s*")
# In a query, "a.token = b.token" compares columns, so assignments count only from one of these verbs to a query's.
_OPTIONS, _QUERY = "|".join(sorted(keywords.OPTION_VERBS)), "|".join(sorted(keywords.QUERY_VERBS))
_OUTSIDE_QUERIES = lazy(
    rf"(?is)(?:\A(?!{_QUERY})|(?<![\w.])(?:{_OPTIONS})\s+(?=\w)(?!from|as\b)).*?(?=(?<![\w.=])(?:{_QUERY})\b|\Z)"
)
_CREATES_ACCOUNT = lazy(r"""(?xi) \b(?:create|alter|modify|add)\s+(?:(?!table|view|function|proc)\w+\s+){0,4}?
    (?:user|role|login|secret|credential|server|connection|source|link|key|authorization|profile)\b""")
_NAME_AND_SEPARATOR = lazy(r"(?<![\w.@-])([\w.@-]+)(\s*=(?!>)\s*|\s+)")
# A dotted setting, such as fs.s3a.id=value.
_SETTING = lazy(r"\w+\.[\w.-]+=([\w+=-]+)(?![\w./:])")
_VALUE = lazy(r""""[^"]*"?|`[^`]*`?|\[[^\]]*\]?|(?![('])(?:[^\s,()']|[,()'](?=[^\s,()']))+""")
_CALL = lazy(r"[\w.]+\([^()]*[()]")
# Placeholders, quoted strings, which are judged elsewhere, and keywords.
_NO_SECRET = lazy(r"""(?xis) [@:$&]\w\w? | \? | %\w | %\(\w+\)s | \$\{.* | \{\{.* | \{\w*\}
  | (?:\w{1,2}|_\w+|u&)'.* | \$\w*\$.* | \W?\*\*\*(?:\W?|&.*)
  | null|true|false|none|default|on|off|for|to|from|by|if|as|with|in|is|expire|expired|history|policy|type|identified
""")


def may_hold_password(text: str) -> bool:
    """Whether a text that mentions no credential may hold one all the same."""
    return patterns.contains_any(text.lower(), _HINTS)


def passwords(text: str, statement: Statement, script: Script) -> Iterator[tuple[int, int]]:
    """Where each starts and ends. A word such as ``$name`` counts as one, unless the script declares that variable."""
    code, starts = _code(text, statement), []
    if patterns.contains_any(code.casefold(), _LOGIN_HINTS):
        starts = [found.end() for before in (_BEFORE_PASSWORD, _BEFORE_SECOND) for found in before.finditer(code)]
    for part in _OUTSIDE_QUERIES.finditer(code):
        starts += [part.start() + start for start in _after_names(part[0])]
    done = 0
    for start in sorted(statement.start + start for start in starts):
        if start >= done and (value := _VALUE.match(text, start, statement.end)):
            done = value.end()
            variable = value[0][0] in "@:$&" and value[0][1:].lower() in script.variables
            if not (variable or _NO_SECRET.fullmatch(value[0]) or _CALL.match(text[start : start + 200])):
                yield value.span()


def _after_names(code: str) -> Iterator[int]:
    """Where the value starts in ``password = x``, and in ``PASSWORD x`` if the statement sets up an account."""
    account = _CREATES_ACCOUNT.search(code)
    for name in _NAME_AND_SEPARATOR.finditer(code):
        word = name[1].lower()
        if "=" in name[2]:
            setting = _SETTING.match(code, name.start(), name.end() + 200)
            if (
                patterns.names_credential(word)
                or word.endswith(("key", "key_id"))
                or (setting and patterns.looks_generated(setting[1]))
            ):
                yield name.end()
        elif account and name.start() >= account.end() and word.endswith(("password", "secret", "token", "key_id")):
            yield name.end()


def _code(text: str, statement: Statement) -> str:
    """The statement with comments and whatever is quoted blanked out, at the same offsets."""
    parts, done = [], statement.start
    for token in statement.tokens:
        if (mark := token[0][0]) not in "()`":
            parts += [text[done : token.start()], (" " if mark in "-/#" else "'") * len(token[0])]
            done = token.end()
    return ("".join(parts) + text[done : statement.end]).replace("`=", " =").replace("` =", "  =")
