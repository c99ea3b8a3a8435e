"""Classify a string literal. It is a secret unless its position or shape shows it to be a name, SQL or plain data."""

from typing import Literal

import msgspec

from airflow_lineage_provider.redaction import patterns
from airflow_lineage_provider.redaction.sqltext import keywords
from airflow_lineage_provider.redaction.sqltext.lexer import Quoting, Token
from airflow_lineage_provider.redaction.sqltext.position import Position, word_before
from airflow_lineage_provider.redaction.sqltext.script import Script
from airflow_lineage_provider.regexes import lazy

Kind = Literal["secret", "name", "sql", "data"]

# Dates, times, punctuation, escapes, intervals, JSON paths, date formats and time zones.
_HARMLESS = lazy(r"""(?x)
    \d{4}-\d\d(?:-\d\d(?:[T\ ]\d\d:[\d:.]+(?:Z|\ ?[+-][\d:]+|\ UTC)?)?)? | \d\d:\d\d(?::\d\d)? | [\W_]{1,4} | \\\w{1,3}
  | -?\d{1,4}\ (?i:second|minute|hour|day|week|month|year)(?i:s)? | \$(?:\.[A-Za-z_]+\d?|\[[\d*]+\])+
  | (?i:(?:(?:yyyy|yy|mm|mon|dd|hh24|hh|mi|ss|%[a-z])[-/:.\ t]?){1,8})
  | (?:Africa|America|Asia|Australia|Europe|Pacific)/[A-Za-z_]+
""")
_LOCATION = lazy(r"(?i)(?:s3[an]?|gc?s|abfss?|wasbs?|azure|hdfs|dbfs|file|oss|r2):/.*")
# Names that say "credential" only at times: stripe_key does, and customer_key does not.
_MAYBE_KEY = lazy(r"(?i)(?:(?<!primary )(?<!foreign )(?<!duplicate )key|salt|pepper)\b")
_STATEMENT_START = lazy(r"""(?xi) (?:[\s(]|\\[nrt]|--[^\n]*\n|/\*[^*]*\*/|<<\w+>>)*
    (?: select|insert|update|delete|merge|with|create|alter|drop|truncate|copy|unload|begin|declare|call|exec|execute
      | use|set|grant|refresh|replace|rename|load|export ) (?:[\s(*]|\\[nrt])
""")
# A piece of dynamic SQL that no password looks like.
_SQL_FRAGMENT = lazy(
    r"(?i)(?:^|[\s)])(?:select|from|join|where|into|values|set|group by|order by|union|as|on|and)(?:\s|\(|$)"
)
# A word of six or more characters with both letters and digits.
_LETTERS_AND_DIGITS = lazy(r"(?<![^\W_])(?=[^\W_]{6})(?:[^\W\d_]+\d|\d+[a-z])")
_OPTION_NAME = lazy(r"[A-Za-z_][\w.\- ]*")
_WORD = lazy(r"\w+")
_QUALIFIED_NAME = lazy(r"(?:[a-z_]+\d{0,4}\.)+(?:[a-z_]+\d{0,4})?|(?:[A-Z_]+\d{0,4}\.)+(?:[A-Z_]+\d{0,4})?")


def kind_of(value: str, position: Position, sensitive: bool) -> Kind:
    """``sensitive`` says that the statement mentions a credential, so that only harmless values pass as data."""
    if sensitive and follows_credential(position):
        return "secret"
    if len(value) > 6 and not value[0].isdigit() and not value.isidentifier() and _STATEMENT_START.match(value):
        return "sql"
    if _holds_name(position):
        return "name"
    if not sensitive and _holds_data(value, position) and not patterns.looks_generated(value):
        return "data"
    if position.clause == "dynamic" and _SQL_FRAGMENT.search(value):
        return "sql"
    if _LOCATION.fullmatch(value):
        return "name"
    return (
        "data"
        if _is_harmless(value) or (_holds_plain_option(position) and not patterns.looks_generated(value))
        else "secret"
    )


def kind_of_variable(value: str, position: Position, declaration: str, script: Script) -> Kind:
    """A variable may be passed anywhere, so its value stays only if the script makes a name or SQL of it."""
    names = set(_WORD.findall(declaration.lower())[-8:]) - {"set", "declare", "n"}
    if not script.used_as_names.isdisjoint(names) and not follows_credential(position):
        return "name"
    if script.used_to_build_sql.isdisjoint(names):
        return kind_of(value, msgspec.structs.replace(position, clause="variable"), script.mentions_credential)
    qualified_name = (
        _QUALIFIED_NAME.fullmatch(value) and not script.builds_credential and not follows_credential(position)
    )
    return (
        "name"
        if qualified_name
        else kind_of(value, msgspec.structs.replace(position, clause="dynamic"), script.mentions_credential)
    )


def mentions_key(text: str) -> bool:
    return patterns.contains_any(text.lower(), ("key", "salt", "pepper")) and bool(_MAYBE_KEY.search(text))


def may_fill_key(value: str, position: Position) -> bool:
    """Whether data, in a statement that mentions a key, is compared with one or stands as a column's value."""
    listed = position.verb != "where" and position.word in ("", "select")
    return bool(position.verb) and (listed or mentions_key(position.word)) and not _is_harmless(value)


def follows_credential(position: Position) -> bool:
    return position.operator in ("", "=", "=>", ":=", ":") and patterns.names_credential(position.word)


def is_option_name(value: str, position: Position, after: str) -> bool:
    """Whether this is the first string in ``'a' = 'b'``, ``'a': 'b'`` or ``OPTIONS ('a' 'b')``."""
    operators = ("=", ":", "'", '"') if position.function else (":",) if position.clause == "prose" else ("=", ":")
    paired = after.startswith(operators) and not after.startswith("::")
    if not paired or follows_credential(position):
        return value == "search_path"
    return bool(_OPTION_NAME.fullmatch(value)) and not _LETTERS_AND_DIGITS.search(value)


def is_identifier(token: Token, position: Position, quoting: Quoting, sensitive: bool) -> bool:
    """Whether these double quotes make a name. Even where they should, some statements take a value in them."""
    if quoting.double_quoted_strings:
        return False
    text, (start, end) = token.string, token.span()
    if "." in (text[start - 1 : start], text[end : end + 1]):
        return True
    bigquery_string = token[0].startswith('"""') or word_before(token).lower() in ("b", "r")
    return not (bigquery_string or _takes_value(token[0], position, quoting.double_quoted_strings is None, sensitive))


def _takes_value(quoted: str, position: Position, may_be_string: bool, sensitive: bool) -> bool:
    """Whether this position takes a value where a name would make no sense, as in ``OPTIONS (key "x")``."""
    if position.function in keywords.NAME_ARGUMENTS:
        return True
    credential, generated = (
        sensitive and follows_credential(position),
        bool(position.function) and patterns.looks_generated(quoted),
    )
    if not position.verb:
        after_option = position.word == "default" or position.function == "options" or generated
        return position.operator == "=" or credential or (may_be_string and after_option)
    if credential and position.operator == "=":
        return may_be_string or bool(position.function)
    in_credential_call = position.argument > 0 and patterns.mentions_credential(position.function)
    return may_be_string and (in_credential_call or (sensitive and position.verb == "values") or generated)


def _holds_name(position: Position) -> bool:
    word, operator = position.word, position.operator
    if position.verb and operator.endswith(("->", "->>", "#>", "#>>", "[")):  # a JSON field or a map's key
        return True
    if position.clause == "query":
        return position.verb == "partition" or (not operator and (word in keywords.BEFORE_NAME or word == "as"))
    if word == "url" and position.verb and position.function and position.function not in keywords.NAME_ARGUMENTS:
        return False  # it may be a webhook's
    if word in keywords.NAME_OPTIONS or word in keywords.BEFORE_NAME or (word == "to" and position.clause == "copy"):
        return True
    if operator.startswith("=") and not word.startswith("@"):
        return False
    if position.function in keywords.STRUCT_FUNCTIONS:
        return position.argument % 2 == 0
    return position.clause == "names" or position.argument in keywords.NAME_ARGUMENTS.get(position.function, ())


def _holds_data(value: str, position: Position) -> bool:
    if position.function and position.verb in ("select", "values"):  # a subquery hands its values to the function
        return False
    if position.clause == "query":
        return bool(position.operator) or not position.word or position.word in keywords.BEFORE_DATA
    if position.clause == "prose":
        return position.operator != "=>" and not _LETTERS_AND_DIGITS.search(value)
    return position.clause == "dynamic" or (position.word in ("default", "is") and position.clause != "variable")


def _holds_plain_option(position: Position) -> bool:
    last = position.word.replace(".", "_").rpartition("_")[2]
    return (
        position.clause != "query"
        and position.operator != ","
        and not keywords.PLAIN_OPTIONS.isdisjoint([position.word, last])
    )


def _is_harmless(value: str) -> bool:
    if len(value) < 3 or value.lower() in keywords.HARMLESS_VALUES:
        return True
    return len(value) < 60 and bool(_HARMLESS.fullmatch(value))
