"""Where in a statement a string stands, worked out from the few words before it and without parsing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

import attrs

from airflow_lineage_provider.redaction import vocabulary
from airflow_lineage_provider.redaction.quoting import PROSE, Statement, Token

Context = Literal["start", "query", "options", "copy", "variable", "dynamic", "names", "prose"]
"""The kind of clause. Strings are data in "query" and "prose", pieces of SQL in "dynamic", and names in "names"."""

_VERBS: dict[str, Context] = {
    **dict.fromkeys(vocabulary.QUERY_VERBS, "query"),
    **dict.fromkeys(vocabulary.OPTION_VERBS, "options"),
    **dict.fromkeys(vocabulary.NAMING_VERBS, "names"),
    **dict.fromkeys(["declare", "define", "let", "set"], "variable"),
    **dict.fromkeys(["exec", "execute", "immediate", "sp_executesql", "sys.sp_executesql"], "dynamic"),
    **dict.fromkeys(["copy", "export", "rename", "unload"], "copy"),
    **dict.fromkeys(["begin", "go"], "start"),
    "using": "options",
}
# Pairs of words that mean what one word does. "* LIKE" picks columns by name.
_PHRASES = {("identified", "by"): "password", ("distinct", "from"): "is", ("*", "like"): "as", ("*", "ilike"): "as"}
_AFTER_COLUMN = vocabulary.words("= < > <= >= <> != + - * / , as from in is like between")
_SIGNS = " \t\r\n=<>!:,[]{}|+-*/%~#&^"
_PREFIXES = vocabulary.words("array n e r b x q nq u f rb br _utf8 _utf8mb4 _binary")
_LONGEST_WORD = 128
_BOUNDARY = re.compile(r"[^\w.@$]")


@attrs.define
class Place:
    """What is known at one point, within one pair of parentheses."""

    context: Context
    verb: str = ""
    """The last verb of a query, here or further out."""
    function: str = ""
    """The function being called, unless it is one of the ordinary ones."""
    argument: int = 0
    word: str = ""
    """The last word. In a list of strings, the word before the list."""
    sign: str = ""
    """What came after that word, such as ``=``."""
    listed: bool = False
    """Within a list or an ordinary call, whose commas do not end the value."""

    @property
    def sets_variable(self) -> bool:
        return self.context == "variable" or (self.verb == "select" and self.word[:1] == "@" and self.sign == "=")

    def advance(self, code: str, prose: bool) -> None:
        """Move past the code between two tokens."""
        lowered = code.lower().lstrip("\ufeff")
        words = lowered.split()
        if not _VERBS.keys().isdisjoint(words):
            self._follow(code.split() if prose else words, prose)
        if commas := self._commas(code):
            self.argument += commas
            self.word = self.word if self.word in ("from", "search_path") else ""
            self.context = "options" if self.context == "dynamic" else self.context
        word, sign = _ending(lowered)
        if word and word in _PREFIXES and lowered.endswith((word, "u&", "array[")):
            word, sign = _ending(lowered[: lowered.rindex(word)])
        elif word == "concat" and (option := _ending(lowered[: lowered.rindex(word)]))[0] in vocabulary.NAME_OPTIONS:
            word, sign = option
        if word == "to" and words[-3:-2] == ["set"]:
            word, sign = words[-2], "="
        elif word and len(words) > 1:
            word = _PHRASES.get((words[-2], word), word)
        if sign == ":=" and not self.verb and not self.function:
            self.context = "variable"
        if word is not None:
            self.word, self.sign = "" if "," in sign else word, sign
        elif sign:
            self.sign = sign

    def _commas(self, code: str) -> int:
        """How many of them end an argument. Those within square brackets do not."""
        count = 0 if self.listed else code.partition("[")[0].count(",")
        if "[" in code or "]" in code:
            self.listed = code.rfind("[") > code.rfind("]")
        return count + (code.rpartition("]")[2].partition("[")[0].count(",") if "]" in code else 0)

    def _follow(self, words: list[str], prose: bool) -> None:
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if prose:  # English is full of SQL's verbs, but not in capitals
                word = word.lower() if word.isupper() or word in ("exec", "pragma", "unload") else ""
            if not (context := _VERBS.get(word)):
                continue
            if (word == "using" and self.context != "dynamic") or (word == "case" and self.function):
                continue
            if self.context == "query" and following in _AFTER_COLUMN and context != "query":
                continue  # as in "WHERE open > 0"
            if word == "set" and self.context not in ("start", "prose") and not following.startswith("@"):
                continue
            if word in ("exec", "execute") and following.lower() not in ("", "n", "e", "format", "concat"):
                context = "options"  # a procedure, whose arguments may be anything
            if word == "select" and self.context == "variable" and self.listed:
                self.function = "set"  # a variable may be passed anywhere
            if context in ("query", "names", "variable"):
                self.verb = "" if context == "variable" else word
            self.context = "prose" if prose and context == "query" else context

    def inside(self) -> Place:
        """The place after an opening parenthesis."""
        name = self.word.rpartition(".")[2]
        if self.sign or not name:
            return Place(self.context, self.verb, self.function, self.argument, self.word, self.sign, listed=True)
        ordinary = name in vocabulary.ORDINARY_FUNCTIONS or name.startswith(vocabulary.ORDINARY_PREFIXES)
        if ordinary or name.endswith(("error", "exception")):
            return Place(self.context, self.verb, self.function, self.argument, listed=True)
        if name in ("partition", "check", "enum"):
            return Place("query", name)
        if name in vocabulary.NAMING_FUNCTIONS:
            return Place("names", self.verb)
        return Place("options", self.verb, "read_" if name.startswith("read_") else name)


def walk(text: str, statement: Statement) -> Iterator[tuple[Token, Place]]:
    """Each token other than a parenthesis, with its place."""
    prose = statement.style is PROSE
    place, outer, done = Place("prose" if prose else "start"), list[Place](), statement.start
    for token in statement.tokens:
        code, done, raw = text[done : token.start()], token.end(), token[0]
        if raw == ")" and outer:
            place = outer.pop()
            place.word = place.sign = ""
            continue
        if code:
            place.advance(code, prose)
        if raw == "(":
            outer.append(place)
            aside = prose and code.endswith(" ") and not (place.function or place.sets_variable)
            place = Place(place.context, place.verb) if aside else place.inside()
        elif raw == ")":
            place.word = place.sign = ""
        else:
            yield token, place


def word_before(token: Token) -> str:
    """The word that touches it, if any."""
    return _last_word(token.string[max(token.start() - _LONGEST_WORD, 0) : token.start()])


def _ending(code: str) -> tuple[str | None, str]:
    """The last word, or None if there are only signs, and the signs after it."""
    head = code.rstrip(_SIGNS)
    return _last_word(head) if head else None, "".join(code[len(head) :].split())


def _last_word(code: str) -> str:
    return _BOUNDARY.split(code[:-_LONGEST_WORD:-1], 1)[0][::-1]
