"""Split SQL into statements, and find their strings and comments, on whose limits dialects disagree."""

import itertools
import re

import msgspec

from airflow_lineage_provider.regexes import lazy

Token = re.Match[str]
"""A string, a quoted name, a comment, a parenthesis, a semicolon or a mask. Its first character tells which."""


# The classes in this package are Structs, which take microseconds to define where attrs takes half a millisecond.
class Quoting(msgspec.Struct, frozen=True):
    """How a dialect quotes."""

    backslash_escapes: bool = False
    double_quoted_strings: bool | None = False
    """Double quotes make a string and not a name. None where they may do either."""
    extras: tuple[str, ...] = ()
    """Patterns for the dialect's own kinds of token."""


class Statement(msgspec.Struct, frozen=True):
    start: int
    end: int
    tokens: list[Token]
    quoting: Quoting
    broken: bool = False
    """Its quotes do not pair up, so nothing tells where a string in it ends."""


# Every alternative starts with one literal character, which lets the regex engine skip to the next candidate.
# A group whose name starts with "fault" matches where quotes do not pair up.
_HASH_COMMENT = r"\#(?![>{])[^\n]*"
_SLASH_COMMENT = r"/(?<![:/]/)/[^\n]*"
_NESTED_COMMENT = r"/\*(?:[^*/]+|\*(?!/)|/(?!\*)|/\*[\s\S]*?(?:\*/|\Z))*(?:\*/|\Z)"
_BRACKETED_NAME = r"\[[^\[\]\n]*\]"
_TRIPLE_QUOTED = r"""'''(?:[^\\]|\\[\s\S])*?(?:'''|\\?\Z)|\"\"\"(?:[^\\]|\\[\s\S])*?(?:\"\"\"|\\?\Z)"""
_RAW_STRING = r"""'(?<=\b[rR]')(?!'')[^']*'|"(?<=\b[rR]")(?!"")[^"]*\""""
_Q_QUOTED = (
    r"'(?:(?<=\b[qQ]')|(?<=\b[nN][qQ]'))"
    r"(?:\[.*?(?:\]'|\Z)|\{.*?(?:\}'|\Z)|\(.*?(?:\)'|\Z)|<.*?(?:>'|\Z)|(?P<q>[^\w\s']).*?(?:(?P=q)'|\Z))"
)
_DOLLAR_QUOTED = r"\$(?<![\w$]\$)(?P<tag>(?:[^\W\d]\w*)?)\$(?:.*?\$(?P=tag)\$|(?P<fault_open_dollar>.*))"
_MASKED = r"\*\*\*[\w*]*"

PROSE = Quoting(True, True)
_STANDARD, _UNKNOWN = Quoting(), Quoting(double_quoted_strings=None)
_POSTGRES = Quoting(extras=(_NESTED_COMMENT,))
_MYSQL = Quoting(True, True, (_HASH_COMMENT,))
_SPARK = Quoting(True, True, (_RAW_STRING,))
_DIALECTS = {
    **dict.fromkeys(["oracle", "trino", "presto", "druid", "teradata", "exasol"], _STANDARD),
    **dict.fromkeys(["postgres", "duckdb", "materialize", "risingwave"], _POSTGRES),
    **dict.fromkeys(["mysql", "doris", "starrocks", "singlestore"], _MYSQL),
    **dict.fromkeys(["hive", "spark", "spark2", "databricks"], _SPARK),
    **dict.fromkeys(["tsql", "fabric"], Quoting(extras=(_NESTED_COMMENT, _BRACKETED_NAME))),
    "athena": _UNKNOWN,
    "bigquery": Quoting(True, True, (_HASH_COMMENT, _TRIPLE_QUOTED)),
    "clickhouse": Quoting(True, extras=(_HASH_COMMENT,)),
    "redshift": Quoting(True),
    "snowflake": Quoting(True, extras=(_SLASH_COMMENT,)),
    "sqlite": Quoting(double_quoted_strings=None, extras=(_BRACKETED_NAME,)),
}
_GUESSES = (
    _UNKNOWN,
    Quoting(False, None, (_NESTED_COMMENT, _BRACKETED_NAME)),
    Quoting(True, None, (_SLASH_COMMENT, _RAW_STRING)),
    Quoting(True, None, (_HASH_COMMENT, _TRIPLE_QUOTED)),
)
# What the guesses read differently.
_DISPUTED = lazy(r"""[\\#\[]|//|/\*|'''|\"\"\"""")

# For prose and broken SQL, where quotes need not pair up: each is judged by its neighbours, within its line.
_LOOSE = "|".join(
    rf"{q}(?:(?<!\w{q})|(?<=\b[nNeErRbBxXqQfu]{q})|(?<=(?i:password){q})(?!s\b))"
    rf"(?:[^{q}\n]|{q}{q}|(?<![\s(,=]){q}(?=\w))*(?:{q}(?!\w))?"
    for q in "'\""
)
_LOOSE += r"|\$(?<![\w$]\$)([A-Za-z_]*)\$(?:.*?\$\1\$|.*)|\(|\)"
_PROSE_TOKEN = lazy(_LOOSE)
_BROKEN_SQL_TOKEN = lazy(rf"{_LOOSE}|--.*|/\*[\s\S]*?(?:\*/|\Z)|{_MASKED}")
# A semicolon that ends a line or precedes a verb, and so is unlikely to be within a string.
_SURE_END = lazy(r"(?i);(?=[ \t\r]*(?:\n|\Z|(?:select|insert|update|delete|merge|create|alter|drop)\s))")
_MAX_REPAIRS = 20
# Within a string in each kind of quote, if backslashes escape.
_ESCAPED = {quote: lazy(rf"""\\(["'\\])|{quote}({quote})""") for quote in "'\""}
_TO_ESCAPE = {quote: lazy(rf"{quote}|\\(?![nrt])") for quote in "'\""}


def quoting_of(dialect: str | None) -> Quoting | None:
    return _DIALECTS.get((dialect or "").lower())


def statements(text: str, quoting: Quoting | None) -> list[Statement]:
    """The statements as the dialect reads them, if there is one and its quotes pair up.

    Otherwise those of every quoting in which they do pair up, so the result may cover the text several times over.
    """
    own = _read(text, quoting or _UNKNOWN, 0)
    if not own[-1].broken and (quoting or not _DISPUTED.search(text)):
        return own
    readings = (_read(text, guess, 0) for guess in _GUESSES)
    sound = (statement for reading in readings if not reading[-1].broken for statement in reading)
    distinct = {(statement.start, *map(re.Match.span, statement.tokens)): statement for statement in sound}
    return list(distinct.values()) or _repaired(text, own)


def prose(text: str) -> Statement:
    """Free text as one statement, since it may quote SQL."""
    return Statement(0, len(text), list(_PROSE_TOKEN.finditer(text)), PROSE)


def string_parts(token: Token, quoting: Quoting) -> tuple[str, str, str]:
    """A string's opening quote, content as written, and closing quote, which may be missing."""
    raw = token[0]
    opening = closing = raw[0]
    if opening == "$":
        opening = closing = raw[: raw.index("$", 1) + 1]
    elif _TRIPLE_QUOTED in quoting.extras and raw.startswith(opening * 3):
        opening = closing = opening * 3
    elif raw[1:2] and not raw[1].isalnum() and token.string[token.start() - 1 : token.start()] in ("q", "Q"):
        opening, closing = raw[:2], dict(zip("[{(<", "]})>", strict=True)).get(raw[1], raw[1]) + "'"
    content = raw[len(opening) :]
    return (opening, content[: -len(closing)], closing) if content.endswith(closing) else (opening, content, "")


def unescaped(content: str, quote: str, quoting: Quoting) -> str:
    if len(quote) > 1:
        return content
    if quoting.backslash_escapes and "\\" in content:
        return _ESCAPED[quote].sub(r"\1\2", content)
    return content.replace(quote * 2, quote)


def escaped(value: str, quote: str, quoting: Quoting) -> str:
    if len(quote) > 1:
        return value
    if quoting.backslash_escapes:
        return _TO_ESCAPE[quote].sub(r"\\\g<0>", value)
    return value.replace(quote, quote * 2)


def _read(text: str, quoting: Quoting, start: int) -> list[Statement]:
    """The statements from ``start``. Once quotes fail to pair up, the rest is one broken statement."""
    found, tokens = list[Statement](), list[Token]()
    for token in _LEXERS[quoting].finditer(text, start):
        if token[0] == ";":
            found.append(Statement(start, token.start(), tokens, quoting))
            start, tokens = token.end(), []
        elif (token.lastgroup or "").startswith("fault"):
            # The fault may lie further back, and any other semicolon may then be part of a string.
            while found and not _SURE_END.match(text, start - 1):
                start = found.pop().start
            return [*found, Statement(start, len(text), [], quoting, broken=True)]
        else:
            tokens.append(token)
    return [*found, Statement(start, len(text), tokens, quoting)]


def _repaired(text: str, found: list[Statement]) -> list[Statement]:
    """End each broken statement at the next semicolon that surely ends it, and read on from there."""
    for repairs in itertools.count():
        if not found[-1].broken:
            break
        start, end, quoting = found[-1].start, found[-1].end, found[-1].quoting
        if repairs < _MAX_REPAIRS and (semicolon := _SURE_END.search(text, start)):
            end = semicolon.start()
        found[-1] = Statement(start, end, list(_BROKEN_SQL_TOKEN.finditer(text, start, end)), quoting, broken=True)
        found += _read(text, quoting, min(end + 1, len(text)))
    return found


def _token_pattern(quoting: Quoting) -> str:
    def rest(quote: str, backslash: bool) -> str:
        plain = rf"[^{quote}\\]*" if backslash else f"[^{quote}]*"
        escape = rf"(?:\\.|{quote * 2})" if backslash else quote * 2
        return f"{plain}(?:{escape}{plain})*{quote}(?!{quote})"

    single, e_string = rest("'", quoting.backslash_escapes), rest("'", True)
    double = rest('"', quoting.backslash_escapes and quoting.double_quoted_strings is not False)
    # A word right after a closing quote, as in 'it's', means that the quote closed nothing. But 'x'AS y does occur.
    glued = r"(?=\w)(?!(?i:as|and|or|then|else|end|when|from|where)\b)"
    strings = [
        rf"'(?:(?<=\b[eE]'){e_string}|{single})(?P<fault_glued>{glued})?|'(?P<fault_open>.*)",
        rf'"{double}(?P<fault_glued_double>{glued})?|"(?P<fault_open_double>.*)',
    ]
    comments, others = r"--[^\n]*|/\*.*?(?:\*/|\Z)", r"`[^`]*`|\(|\)|;"
    return "(?s)" + "|".join([*quoting.extras, _Q_QUOTED, *strings, _DOLLAR_QUOTED, comments, others, _MASKED])


_LEXERS = {quoting: lazy(_token_pattern(quoting)) for quoting in {*_DIALECTS.values(), *_GUESSES}}
