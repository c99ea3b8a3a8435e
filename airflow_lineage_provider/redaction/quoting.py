"""Where a text's strings and comments begin and end, on which dialects disagree."""

from __future__ import annotations

import functools
import itertools
import re
from typing import NamedTuple

import attrs

Token = re.Match[str]
"""A string, a quoted name, a comment, a parenthesis, a semicolon or a mask. Its first character tells which."""


@attrs.frozen(cache_hash=True)
class Style:
    backslash: bool = False
    """A backslash escapes a quote."""
    double: bool | None = False
    """Double quotes make a string and not a name. None where they may do either."""
    extras: tuple[str, ...] = ()


# Every alternative starts with one literal character, which lets the regex engine skip to the next candidate.
_HASH = r"\#(?![>{])[^\n]*"
_SLASHES = r"/(?<![:/]/)/[^\n]*"
_NESTED = r"/\*(?:[^*/]+|\*(?!/)|/(?!\*)|/\*[\s\S]*?(?:\*/|\Z))*(?:\*/|\Z)"
_BRACKETS = r"\[[^\[\]\n]*\]"
_TRIPLE = r"""'''(?:[^\\]|\\[\s\S])*?(?:'''|\\?\Z)|\"\"\"(?:[^\\]|\\[\s\S])*?(?:\"\"\"|\\?\Z)"""
_RAW = r"""'(?<=\b[rR]')(?!'')[^']*'|"(?<=\b[rR]")(?!"")[^"]*\""""
_Q = (
    r"'(?:(?<=\b[qQ]')|(?<=\b[nN][qQ]'))"
    r"(?:\[.*?(?:\]'|\Z)|\{.*?(?:\}'|\Z)|\(.*?(?:\)'|\Z)|<.*?(?:>'|\Z)|(?P<q>[^\w\s']).*?(?:(?P=q)'|\Z))"
)
_DOLLAR = r"\$(?<![\w$]\$)(?P<tag>(?:[^\W\d]\w*)?)\$(?:.*?\$(?P=tag)\$|(?P<fault_open_dollar>.*))"
_MASKED = r"\*\*\*[\w*]*"
_COMMON = rf"--[^\n]*|/\*.*?(?:\*/|\Z)|`[^`]*`|\(|\)|;|{_MASKED}"

PROSE = Style(True, True)
_STANDARD, _UNKNOWN = Style(), Style(double=None)
_POSTGRES = Style(extras=(_NESTED,))
_MYSQL = Style(True, True, (_HASH,))
_SPARK = Style(True, True, (_RAW,))
_STYLES = {
    **dict.fromkeys(["oracle", "trino", "presto", "druid", "teradata", "exasol"], _STANDARD),
    **dict.fromkeys(["postgres", "duckdb", "materialize", "risingwave"], _POSTGRES),
    **dict.fromkeys(["mysql", "doris", "starrocks", "singlestore"], _MYSQL),
    **dict.fromkeys(["hive", "spark", "spark2", "databricks"], _SPARK),
    **dict.fromkeys(["tsql", "fabric"], Style(extras=(_NESTED, _BRACKETS))),
    "athena": _UNKNOWN,
    "bigquery": Style(True, True, (_HASH, _TRIPLE)),
    "clickhouse": Style(True, extras=(_HASH,)),
    "redshift": Style(True),
    "snowflake": Style(True, extras=(_SLASHES,)),
    "sqlite": Style(double=None, extras=(_BRACKETS,)),
}
_GUESSES = (
    _UNKNOWN,
    Style(False, None, (_NESTED, _BRACKETS)),
    Style(True, None, (_SLASHES, _RAW)),
    Style(True, None, (_HASH, _TRIPLE)),
)
_DISPUTED = r"""[\\#\[]|//|/\*|'''|\"\"\""""

# For prose and broken SQL, where quotes need not pair up: each is judged by its neighbours, within its line.
_LOOSE = "|".join(
    rf"{q}(?:(?<!\w{q})|(?<=\b[nNeErRbBxXqQfu]{q})|(?<=(?i:password){q})(?!s\b))"
    rf"(?:[^{q}\n]|{q}{q}|(?<![\s(,=]){q}(?=\w))*(?:{q}(?!\w))?"
    for q in "'\""
)
_LOOSE += r"|\$(?<![\w$]\$)([A-Za-z_]*)\$(?:.*?\$\1\$|.*)|\(|\)"
_SURE_END = r"(?i);(?=[ \t\r]*(?:\n|\Z|(?:select|insert|update|delete|merge|create|alter|drop)\s))"
_MOST_REPAIRS = 20


class Statement(NamedTuple):
    start: int
    end: int
    tokens: list[Token]
    style: Style
    broken: bool = False
    """Its quotes do not pair up, so nothing tells where a string in it ends."""


def style_of(dialect: str | None) -> Style | None:
    return _STYLES.get((dialect or "").lower())


def statements(text: str, style: Style | None) -> list[Statement]:
    """As the dialect reads them if its quotes pair up, or else by every reading in which they do."""
    own = _read(text, style or _UNKNOWN, 0)
    if not own[-1].broken and (style or not re.search(_DISPUTED, text)):
        return own
    guesses = (_read(text, guess, 0) for guess in _GUESSES)
    sound = {
        (one.start, *map(re.Match.span, one.tokens)): one for guess in guesses if not guess[-1].broken for one in guess
    }
    return list(sound.values()) or _repaired(text, own)


def prose(text: str) -> Statement:
    return Statement(0, len(text), list(re.finditer(_LOOSE, text)), PROSE)


def parts(token: Token, style: Style) -> tuple[str, str, str]:
    """A string's opening quote, content as written, and closing quote, which may be missing."""
    raw = token[0]
    opening = closing = raw[0]
    if opening == "$":
        opening = closing = raw[: raw.index("$", 1) + 1]
    elif _TRIPLE in style.extras and raw.startswith(opening * 3):
        opening = closing = opening * 3
    elif raw[1:2] and not raw[1].isalnum() and token.string[token.start() - 1 : token.start()] in ("q", "Q"):
        opening, closing = raw[:2], dict(zip("[{(<", "]})>", strict=True)).get(raw[1], raw[1]) + "'"
    content = raw[len(opening) :]
    return (opening, content[: -len(closing)], closing) if content.endswith(closing) else (opening, content, "")


def unescaped(content: str, quote: str, style: Style) -> str:
    if len(quote) > 1:
        return content
    if style.backslash and "\\" in content:
        return re.sub(rf"""\\(["'\\])|{quote}({quote})""", r"\1\2", content)
    return content.replace(quote * 2, quote)


def escaped(value: str, quote: str, style: Style) -> str:
    if len(quote) > 1:
        return value
    if style.backslash:
        return re.sub(rf"{quote}|\\(?![nrt])", r"\\\g<0>", value)
    return value.replace(quote, quote * 2)


def _read(text: str, style: Style, start: int) -> list[Statement]:
    """The statements from ``start``. Once quotes fail to pair up, the rest is one broken statement."""
    found, tokens = list[Statement](), list[Token]()
    for token in _lexer(style).finditer(text, start):
        if token[0] == ";":
            found.append(Statement(start, token.start(), tokens, style))
            start, tokens = token.end(), []
        elif (token.lastgroup or "").startswith("fault"):
            # The fault may lie further back, and any other semicolon may then be part of a string.
            while found and not re.compile(_SURE_END).match(text, start - 1):
                start = found.pop().start
            return [*found, Statement(start, len(text), [], style, broken=True)]
        else:
            tokens.append(token)
    return [*found, Statement(start, len(text), tokens, style)]


def _repaired(text: str, found: list[Statement]) -> list[Statement]:
    """End each broken statement at a semicolon that ends a line or precedes a verb, and read on from there."""
    loose = re.compile(rf"{_LOOSE}|--.*|/\*[\s\S]*?(?:\*/|\Z)|{_MASKED}")
    for repairs in itertools.count():
        start, end, _, style, broken = found[-1]
        if not broken:
            break
        if repairs < _MOST_REPAIRS and (semicolon := re.compile(_SURE_END).search(text, start)):
            end = semicolon.start()
        found[-1] = Statement(start, end, list(loose.finditer(text, start, end)), style, broken)
        found += _read(text, style, min(end + 1, len(text)))
    return found


@functools.cache
def _lexer(style: Style) -> re.Pattern[str]:
    def rest(quote: str, backslash: bool) -> str:
        plain = rf"[^{quote}\\]*" if backslash else f"[^{quote}]*"
        escape = rf"(?:\\.|{quote * 2})" if backslash else quote * 2
        return f"{plain}(?:{escape}{plain})*{quote}(?!{quote})"

    single, e_string = rest("'", style.backslash), rest("'", True)
    double = rest('"', style.backslash and style.double is not False)
    # A word right after a closing quote, as in 'it's', means that the quote closed nothing. But 'x'AS y does occur.
    glued = r"(?=\w)(?!(?i:as|and|or|then|else|end|when|from|where)\b)"
    strings = [
        rf"'(?:(?<=\b[eE]'){e_string}|{single})(?P<fault_glued>{glued})?|'(?P<fault_open>.*)",
        rf'"{double}(?P<fault_glued_double>{glued})?|"(?P<fault_open_double>.*)',
    ]
    return re.compile("|".join([*style.extras, _Q, *strings, _DOLLAR, _COMMON]), re.DOTALL)
