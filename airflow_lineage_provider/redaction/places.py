"""Where in a statement a string stands, worked out from the few words before it and without parsing."""

from __future__ import annotations

import re
from typing import Literal

import attrs

from airflow_lineage_provider.redaction import vocabulary as known

Context = Literal["start", "query", "options", "copy", "variable", "dynamic", "names", "prose"]

_VERBS: dict[str, Context] = {
    **dict.fromkeys(known.QUERY_VERBS, "query"),
    **dict.fromkeys(known.OPTION_VERBS, "options"),
    **dict.fromkeys(known.NAMING_VERBS, "names"),
    **dict.fromkeys(["declare", "define", "let", "set"], "variable"),
    **dict.fromkeys(["exec", "execute", "immediate", "sp_executesql", "sys.sp_executesql"], "dynamic"),
    **dict.fromkeys(["copy", "export", "rename", "unload"], "copy"),
    "begin": "start",
}
_SIGNS = " \t\r\n=<>!:,[]{}|+-*/%~#&^"
_PREFIXES = frozenset(
    ["array", "n", "e", "r", "b", "x", "q", "nq", "u", "f", "rb", "br", "_utf8", "_utf8mb4", "_binary"]
)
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

    def advance(self, code: str, prose: bool) -> None:
        """Move past the code between two tokens."""
        lowered = code.lower().lstrip("\ufeff")
        words = lowered.split()
        if not _VERBS.keys().isdisjoint(words):
            self._follow(code.split() if prose else words, prose)
        if self.function:
            self.argument += code.count(",")
        head = lowered.rstrip(_SIGNS)
        word = last_word(head)
        if word in _PREFIXES and lowered.endswith((word, "u&", "array[")):
            lowered = head[: -len(word)]
            head = lowered.rstrip(_SIGNS)
            word = last_word(head)
        sign = "".join(lowered[len(head) :].split())
        if word == "to" and words[-3:-2] == ["set"]:
            word, sign = words[-2], "="
        if sign == ":=" and not self.verb:
            self.context = "variable"
        if head:
            self.word, self.sign = "" if "," in sign else word, sign
        elif sign:
            self.sign = sign

    def _follow(self, words: list[str], prose: bool) -> None:
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if prose:  # English is full of SQL's verbs, but not in capitals
                word = word.lower() if word.isupper() or word in ("exec", "pragma", "unload") else ""
            if not (context := _VERBS.get(word)):
                continue
            if word == "set" and self.context not in ("start", "prose") and not following.startswith("@"):
                continue
            if word in ("exec", "execute") and following.lower() not in ("", "n", "e", "format", "concat"):
                context = "options"  # a procedure, whose arguments may be anything
            self.verb = word if context in ("query", "names") else "" if context == "variable" else self.verb
            self.context = "prose" if prose and context == "query" else context

    def inside(self) -> Place:
        """The place after an opening parenthesis."""
        name = self.word.rpartition(".")[2]
        if self.sign or not name:
            return Place(self.context, self.verb, self.function, self.argument, self.word, self.sign)
        if name in known.ORDINARY_FUNCTIONS or name.endswith(("error", "exception")):
            return Place(self.context, self.verb, self.function, self.argument)
        if name in ("partition", "check"):
            return Place("query", name)
        if name in known.NAMING_FUNCTIONS or name.startswith("read_"):
            return Place("names", self.verb)
        return Place("options", self.verb, name)


def last_word(code: str) -> str:
    return _BOUNDARY.split(code[:-200:-1], 1)[0][::-1]
