"""Where in a statement a string stands, worked out from the few words before it and without parsing."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from airflow_lineage_provider.redaction.patterns import words
from airflow_lineage_provider.redaction.sqltext import keywords
from airflow_lineage_provider.redaction.sqltext.lexer import PROSE, Statement, Token
from airflow_lineage_provider.regexes import lazy

Clause = Literal["start", "query", "options", "copy", "variable", "dynamic", "names", "prose"]
"""Strings are data in "query" and "prose", pieces of SQL in "dynamic" and names in "names". Others are suspect."""

_VERBS: dict[str, Clause] = {
    **dict.fromkeys(keywords.QUERY_VERBS, "query"),
    **dict.fromkeys(keywords.OPTION_VERBS, "options"),
    **dict.fromkeys(keywords.NAMING_VERBS, "names"),
    **dict.fromkeys(["declare", "define", "let", "set"], "variable"),
    **dict.fromkeys(["exec", "execute", "immediate", "sp_executesql", "sys.sp_executesql"], "dynamic"),
    **dict.fromkeys(["copy", "export", "rename", "unload"], "copy"),
    **dict.fromkeys(["begin", "go"], "start"),
    "using": "options",
}
# Pairs of words that mean what one word does. "* LIKE" picks columns by name.
_PHRASES = {("identified", "by"): "password", ("distinct", "from"): "is", ("*", "like"): "as", ("*", "ilike"): "as"}
_AFTER_COLUMN = words("= < > <= >= <> != + - * / , as from in is like between")
_OPERATORS = " \t\r\n=<>!:,[]{}|+-*/%~#&^"
_TAKE_LISTS = ("from", "search_path")
_STRING_PREFIXES = words("array n e r b x q nq u f rb br _utf8 _utf8mb4 _binary")
_LONGEST_WORD = 128
_NOT_IN_WORD = lazy(r"[^\w.@$]")


class Position(msgspec.Struct):
    """What is known at one point of a statement. Each pair of parentheses has its own."""

    clause: Clause
    verb: str = ""
    """The last verb of a query, here or further out."""
    function: str = ""
    """The function being called, unless it is one of the ordinary ones."""
    argument: int = 0
    """Which of its arguments this is, from 0."""
    word: str = ""
    """The last word. In a list of strings, the word before the list."""
    operator: str = ""
    """What came after that word, such as ``=``."""
    in_list: bool = False
    """Within a list or an ordinary call, whose commas do not end the value."""

    @property
    def sets_variable(self) -> bool:
        return self.clause == "variable" or (self.verb == "select" and self.word[:1] == "@" and self.operator == "=")

    def after_word(self, word: str) -> None:
        """Move past a quoted name, which counts as a word."""
        self.word, self.operator = word.lower(), ""

    def advance(self, code: str, prose: bool) -> None:
        """Move past the code between two tokens."""
        if code.strip() == "," and self.clause != "dynamic":  # the commonest case, by a shorter way
            self.argument += not self.in_list
            self.word = self.word if self.in_list or self.word in _TAKE_LISTS else ""
            self.operator = ","
            return
        has_verb, word, operator = _read_code(code)
        if has_verb:
            self._follow_verbs(code.split() if prose else code.lower().lstrip("\ufeff").split(), prose)
        if commas := self._commas(code):
            self.argument += commas
            self.word = self.word if self.word in _TAKE_LISTS else ""
            self.clause = "options" if self.clause == "dynamic" else self.clause
        if operator == ":=" and not self.verb and not self.function:
            self.clause = "variable"
        if word is not None:
            self.word, self.operator = "" if "," in operator else word, operator
        elif operator:
            self.operator = operator

    def _commas(self, code: str) -> int:
        """How many of them end an argument. Those within square brackets do not."""
        count = 0 if self.in_list else code.partition("[")[0].count(",")
        if "[" in code or "]" in code:
            self.in_list = code.rfind("[") > code.rfind("]")
        return count + (code.rpartition("]")[2].partition("[")[0].count(",") if "]" in code else 0)

    def _follow_verbs(self, code: list[str], prose: bool) -> None:
        """Each verb starts a clause, unless its neighbours show it to be something else."""
        for word, following in zip(code, [*code[1:], ""], strict=False):
            if prose:  # English is full of SQL's verbs, but not in capitals
                word = word.lower() if word.isupper() or word in ("exec", "pragma", "unload") else ""
            if not (clause := _VERBS.get(word)):
                continue
            if (word == "using" and self.clause != "dynamic") or (word == "case" and self.function):
                continue
            if self.clause == "query" and following in _AFTER_COLUMN and clause != "query":
                continue  # as in "WHERE open > 0"
            if word == "set" and self.clause not in ("start", "prose") and not following.startswith("@"):
                continue
            if word in ("exec", "execute") and following.lower() not in ("", "n", "e", "format", "concat"):
                clause = "options"  # a procedure, whose arguments may be anything
            if word == "select" and self.clause == "variable" and self.in_list:
                self.function = "set"  # a variable may be passed anywhere
            if clause in ("query", "names", "variable"):
                self.verb = "" if clause == "variable" else word
            self.clause = "prose" if prose and clause == "query" else clause

    def inside(self) -> Position:
        """The position after an opening parenthesis."""
        name = self.word.rpartition(".")[2]
        if self.operator or not name:
            return Position(
                self.clause, self.verb, self.function, self.argument, self.word, self.operator, in_list=True
            )
        ordinary = name in keywords.ORDINARY_FUNCTIONS or name.startswith(keywords.ORDINARY_PREFIXES)
        if ordinary or name.endswith(("error", "exception")):
            return Position(self.clause, self.verb, self.function, self.argument, in_list=True)
        if name in ("partition", "check", "enum"):
            return Position("query", name)
        if name in keywords.NAMING_FUNCTIONS:
            return Position("names", self.verb)
        return Position("options", self.verb, "read_" if name.startswith("read_") else name)


def walk(text: str, statement: Statement) -> Iterator[tuple[Token, Position]]:
    """Each token other than a parenthesis, with its position."""
    prose = statement.quoting is PROSE
    position, outer, done = Position("prose" if prose else "start"), list[Position](), statement.start
    for token in statement.tokens:
        code, done, raw = text[done : token.start()], token.end(), token[0]
        if raw == ")" and outer:
            position = outer.pop()
            position.word = position.operator = ""
            continue
        if code:
            position.advance(code, prose)
        if raw == "(":
            outer.append(position)
            is_remark = prose and code.endswith(" ") and not (position.function or position.sets_variable)
            position = Position(position.clause, position.verb) if is_remark else position.inside()
        elif raw == ")":
            position.word = position.operator = ""
        else:
            yield token, position


def word_before(token: Token) -> str:
    """The word that touches the token, if any, such as the ``x`` of ``x'ff'``."""
    return _last_word(token.string[max(token.start() - _LONGEST_WORD, 0) : token.start()])


def _read_code(code: str) -> tuple[bool, str | None, str]:
    """Whether the code holds a verb, and the word and operator that count for a string after it."""
    code = code.lower().lstrip("\ufeff")
    parts = code.split()
    word, operator = _ending(code)
    if word and word in _STRING_PREFIXES and code.endswith((word, "u&", "array[")):
        word, operator = _ending(code[: code.rindex(word)])
    elif word == "concat" and (option := _ending(code[: code.rindex(word)]))[0] in keywords.NAME_OPTIONS:
        word, operator = option
    if word == "to" and parts[-3:-2] == ["set"]:  # SET name TO 'value'
        word, operator = parts[-2], "="
    elif word and len(parts) > 1:
        word = _PHRASES.get((parts[-2], word), word)
    return not _VERBS.keys().isdisjoint(parts), word, operator


def _ending(code: str) -> tuple[str | None, str]:
    """The last word, or None if there are only operators, and the operators after it."""
    head = code.rstrip(_OPERATORS)
    return _last_word(head) if head else None, "".join(code[len(head) :].split())


def _last_word(code: str) -> str:
    return _NOT_IN_WORD.split(code[:-_LONGEST_WORD:-1], 1)[0][::-1]  # from the end, so as not to read all the code
