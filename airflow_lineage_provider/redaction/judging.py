"""What a string is. It is a secret unless its place or its shape shows it to be a name, SQL or plain data."""

from __future__ import annotations

import functools
import re
from typing import Literal

import attrs

from airflow_lineage_provider.redaction import forms, vocabulary
from airflow_lineage_provider.redaction.places import Place, word_before
from airflow_lineage_provider.redaction.quoting import Style, Token

Kind = Literal["secret", "name", "sql", "data"]

_HARMLESS = r"""(?x)
    \d{4}-\d\d(?:-\d\d(?:[T\ ]\d\d:[\d:.]+(?:Z|\ ?[+-][\d:]+|\ UTC)?)?)? | \d\d:\d\d(?::\d\d)? | [\W_]{1,4} | \\\w{1,3}
  | -?\d{1,4}\ (?i:second|minute|hour|day|week|month|year)(?i:s)? | \$(?:\.[A-Za-z_]+\d?|\[[\d*]+\])+
  | (?i:(?:(?:yyyy|yy|mm|mon|dd|hh24|hh|mi|ss|%[a-z])[-/:.\ t]?){1,8})
  | (?:Africa|America|Asia|Australia|Europe|Pacific)/[A-Za-z_]+
"""
_LOCATION = r"(?i)(?:s3[an]?|gc?s|abfss?|wasbs?|azure|hdfs|dbfs|file|oss|r2):/.*"
# Names that say "credential" only at times: stripe_key does, and customer_key does not.
_KEY = r"(?i)(?:(?<!primary )(?<!foreign )(?<!duplicate )key|salt|pepper)\b"
_KEY_WORDS = vocabulary.words("key salt pepper")
_STATEMENT = r"""(?xi) (?:[\s(]|\\[nrt]|--[^\n]*\n|/\*[^*]*\*/|<<\w+>>)*
    (?: select|insert|update|delete|merge|with|create|alter|drop|truncate|copy|unload|begin|declare|call|exec|execute
      | use|set|grant|refresh|replace|rename|load|export ) (?:[\s(*]|\\[nrt])
"""
# A piece of dynamic SQL that no password looks like.
_CLAUSE = r"(?i)(?:^|[\s)])(?:select|from|join|where|into|values|set|group by|order by|union|as|on|and)(?:\s|\(|$)"
# A word of six or more characters with both letters and digits.
_MIXED = r"(?<![^\W_])(?=[^\W_]{6})(?:[^\W\d_]+\d|\d+[a-z])"

_QUALIFIED = r"(?:[a-z_]+\d{0,4}\.)+(?:[a-z_]+\d{0,4})?|(?:[A-Z_]+\d{0,4}\.)+(?:[A-Z_]+\d{0,4})?"
_BEFORE_HOLE = r"""\b(\w+(?: by)?)[\s='"\\]+(?:\+|\|\||%|\{)"""
_BUILDS_SQL = r"\b(?:identifier|execute|prepare|sp_executesql)\b|\bexec\s*\(|\btable\s*\(\s*[$:]"
# The variable in IDENTIFIER($t), 'FROM ' + @t or FROM ${t}.
_USED_AS_NAME = r"""(?x)
    (?: \b(?:identifier|table|read_\w{1,20})\s*\(\s*(?:getvariable\(')?
      | (?:\b(?:from|into|join|table|update)\ |\.) (?: '\s*(?:\+|\|\||,)\s*(?:\w+\()? | \$\{(?:\w+:)? )
    ) [$:@]?(\w+)
"""
# The variables that are concatenated, formatted or executed.
_USED_IN_TEXT = r"""(?x)
    (?: (?:\+|\|\||['"$]\s*,)\s*(?:\w+\()?
      | \b(?:exec|execute|immediate|sp_executesql)\b[\s(]+(?!immediate|sp_executesql) )
    [$:@]?(\w+(?:\)?\s*,\s*[$:@]?\w+)*) | \b(\w+)\s*(?=\+|\|\|)
"""


@attrs.frozen
class Script:
    """All the SQL that may use the variables which a text sets."""

    text: str = ""

    @functools.cached_property
    def wary(self) -> bool:
        return forms.mentions_credential(self.text)

    @functools.cached_property
    def builds_credential(self) -> bool:
        return any(map(forms.names_credential, re.findall(_BEFORE_HOLE, self.text.lower())))

    @functools.cached_property
    def variables(self) -> frozenset[str]:
        return frozenset(re.findall(r"\b(?:declare|define|let|set)\s+@?(\w+)", self.text.lower()))

    @functools.cached_property
    def used_as_names(self) -> frozenset[str]:
        return frozenset(re.findall(_USED_AS_NAME, self.text.lower()))

    @functools.cached_property
    def used_to_build_sql(self) -> frozenset[str]:
        text = self.text.lower()
        uses = re.findall(_USED_IN_TEXT, text) if re.search(_BUILDS_SQL, text) else ()
        return frozenset(re.findall(r"\w+", " ".join(map(" ".join, uses))))


def kind_of(value: str, place: Place, wary: bool) -> Kind:
    """``wary`` says that the statement mentions a credential, so that none of its values passes as plain data."""
    if wary and follows_credential(place):
        return "secret"
    if len(value) > 6 and re.match(_STATEMENT, value):
        return "sql"
    if _holds_name(place):
        return "name"
    if not wary and _holds_data(value, place) and not forms.keylike(value):
        return "data"
    if place.context == "dynamic" and re.search(_CLAUSE, value):
        return "sql"
    if re.fullmatch(_LOCATION, value):
        return "name"
    return "data" if _harmless(value) or (_holds_plain_option(place) and not forms.keylike(value)) else "secret"


def kind_of_variable(value: str, place: Place, declaration: str, script: Script) -> Kind:
    """A variable may be passed anywhere, so its value stays only if the script makes a name or SQL of it."""
    names = set(re.findall(r"\w+", declaration.lower())[-8:]) - {"set", "declare", "n"}
    if not script.used_as_names.isdisjoint(names) and not follows_credential(place):
        return "name"
    if script.used_to_build_sql.isdisjoint(names):
        return kind_of(value, attrs.evolve(place, context="variable"), script.wary)
    qualified_name = re.fullmatch(_QUALIFIED, value) and not script.builds_credential and not follows_credential(place)
    return "name" if qualified_name else kind_of(value, attrs.evolve(place, context="dynamic"), script.wary)


def mentions_key(text: str) -> bool:
    return forms.has_any(_KEY_WORDS, text.lower()) and bool(re.search(_KEY, text))


def may_fill_key(value: str, place: Place) -> bool:
    """Whether data, in a statement that mentions a key, is compared with one or stands as a column's value."""
    listed = place.verb != "where" and place.word in ("", "select")
    return bool(place.verb) and (listed or mentions_key(place.word)) and not _harmless(value)


def follows_credential(place: Place) -> bool:
    return place.sign in ("", "=", "=>", ":=", ":") and forms.names_credential(place.word)


def is_option_name(value: str, place: Place, after: str) -> bool:
    """Whether this is the first string in ``'a' = 'b'``, ``'a': 'b'`` or ``OPTIONS ('a' 'b')``."""
    signs = ("=", ":", "'", '"') if place.function else (":",) if place.context == "prose" else ("=", ":")
    paired = after.startswith(signs) and not after.startswith("::")
    if not paired or follows_credential(place):
        return value == "search_path"
    return bool(re.fullmatch(r"[A-Za-z_][\w.\- ]*", value)) and not re.search(_MIXED, value)


def is_identifier(token: Token, place: Place, style: Style, wary: bool) -> bool:
    """Whether these double quotes make a name. Even where they should, some statements take a value in them."""
    if style.double:
        return False
    text, (start, end) = token.string, token.span()
    if "." in (text[start - 1 : start], text[end : end + 1]):
        return True
    bigquery_string = token[0].startswith('"""') or word_before(token).lower() in ("b", "r")
    return not (bigquery_string or _takes_value(token[0], place, style.double is None, wary))


def _takes_value(quoted: str, place: Place, doubtful: bool, wary: bool) -> bool:
    if place.function in vocabulary.NAME_ARGUMENTS:
        return True
    credential, generated = wary and follows_credential(place), bool(place.function) and forms.keylike(quoted)
    if not place.verb:
        valued = place.word == "default" or place.function == "options" or generated
        return place.sign == "=" or credential or (doubtful and valued)
    if credential and place.sign == "=":
        return doubtful or bool(place.function)
    keyed = place.argument > 0 and forms.mentions_credential(place.function)
    return doubtful and (keyed or (wary and place.verb == "values") or generated)


def _holds_name(place: Place) -> bool:
    word, sign = place.word, place.sign
    if place.verb and sign.endswith(("->", "->>", "#>", "#>>", "[")):
        return True
    if place.context == "query":
        return place.verb == "partition" or (not sign and (word in vocabulary.BEFORE_NAME or word == "as"))
    if word == "url" and place.verb and place.function and place.function not in vocabulary.NAME_ARGUMENTS:
        return False  # it may be a webhook's
    if word in vocabulary.NAME_OPTIONS or word in vocabulary.BEFORE_NAME or (word == "to" and place.context == "copy"):
        return True
    if sign.startswith("=") and not word.startswith("@"):
        return False
    if place.function in vocabulary.STRUCT_FUNCTIONS:
        return place.argument % 2 == 0
    return place.context == "names" or place.argument in vocabulary.NAME_ARGUMENTS.get(place.function, ())


def _holds_data(value: str, place: Place) -> bool:
    if place.function and place.verb in ("select", "values"):  # a subquery hands its values to the function
        return False
    if place.context == "query":
        return bool(place.sign) or not place.word or place.word in vocabulary.BEFORE_DATA
    if place.context == "prose":
        return place.sign != "=>" and not re.search(_MIXED, value)
    return place.context == "dynamic" or (place.word in ("default", "is") and place.context != "variable")


def _holds_plain_option(place: Place) -> bool:
    last = re.split(r"[._]", place.word)[-1]
    return (
        place.context != "query" and place.sign != "," and not vocabulary.PLAIN_OPTIONS.isdisjoint([place.word, last])
    )


def _harmless(value: str) -> bool:
    if len(value) < 3 or value.lower() in vocabulary.HARMLESS:
        return True
    return len(value) < 60 and bool(re.fullmatch(_HARMLESS, value))
