"""Runs of sqlglot's tokens, and patterns to read them with.

A pattern is a list of elements, such as ``"DROP TABLE|VIEW IF? EXISTS? name"``. An element is a choice of words,
optional if it ends in ``?``. Matching never goes back to try another choice. Besides keywords and punctuation:

    '  "  0    any string, quoted name or number
    ()         brackets, with all that they hold
    word       one keyword or name
    name       a dotted name
    any        one token, or brackets
    query      nothing, at the start of a query
    end        nothing, at the end of the statement
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator

import attrs
from sqlglot.tokenizer_core import Token, TokenType

Name = list[tuple[str, bool]]
"""The parts of a dotted name, each with whether it was quoted."""

UNKNOWN = "__unknown__"
"""Stands for text that is known only at run time."""
REDACTED = "***"
"""What redaction leaves in place of a secret."""

PADDING, _HINT = TokenType.SPACE, TokenType.HINT
OPENERS, CLOSERS = frozenset("([{"), frozenset(")]}")
_NESTING = OPENERS | CLOSERS | {"CASE", "END"}
_CLASSES = {kind: "'" for kind in TokenType if kind.name.endswith("STRING")}
_CLASSES |= {TokenType.IDENTIFIER: '"', TokenType.NUMBER: "0"}


class Unreadable(Exception):
    """Why a statement was not analysed, in words that quote none of it."""


@attrs.define  # not frozen, which would double the cost of each of the many slices
class Tokens:
    items: list[Token] = attrs.field(factory=list)
    words: list[str] = attrs.field(factory=list)
    """What patterns see of each token."""
    script: str = ""
    """The text that the tokens' positions refer to. Keywords that were put in later have positions of no meaning."""
    _vocabulary: frozenset[str] | None = attrs.field(default=None, init=False, eq=False)

    @classmethod
    def of(cls, items: list[Token], script: str = "") -> Tokens:
        """A keyword of several words, which varies with the dialect, is padded so that each word has a position."""
        items = [token for token in items if token.token_type is not _HINT]
        words = [_CLASSES.get(token.token_type) or token.text.upper() for token in items]
        tokens, done = cls(script=script), 0
        for end in [at + 1 for at, word in enumerate(words) if " " in word]:
            token, parts = items[end - 1], words[end - 1].split()
            padding = Token(PADDING, "", token.line, token.col, token.end + 1, token.end)
            tokens.items.extend(items[done:end] + [padding] * (len(parts) - 1))
            tokens.words.extend(words[done : end - 1] + (parts or [" "]))
            done = end
        return cls(tokens.items + items[done:], tokens.words + words[done:], script)

    @classmethod
    def joined(cls, runs: Iterable[Tokens]) -> Tokens:
        runs = list(runs)
        if len(runs) == 1:
            return runs[0]
        items, words, script = [], [], ""
        for run in runs:
            items += run.items
            words += run.words
            script = max(script, run.script, key=len)
        return cls(items, words, script)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, span: slice) -> Tokens:
        return Tokens(self.items[span], self.words[span], self.script)

    def __add__(self, other: Tokens) -> Tokens:
        return Tokens.joined([self, other])

    @property  # for a cached_property, attrs adds a __getattr__, which slows the use of every other attribute
    def vocabulary(self) -> frozenset[str]:
        if self._vocabulary is None:
            self._vocabulary = frozenset(self.words)
        return self._vocabulary

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def touches(self, at: int) -> bool:
        """Whether this token follows the one before it without a space."""
        return 0 < at < len(self.items) and self.items[at - 1].end + 1 == self.items[at].start

    def follows_operand(self, at: int) -> bool:
        """Whether this token is attached to a name or value, as the ``%`` of ``a%s`` is."""
        before = self.word(at - 1)
        return self.touches(at) and (is_word(before) or before in CLOSERS or before in ("0", "'"))

    def match(self, pattern: str, at: int = 0) -> int | None:
        """Where the pattern ends, if it starts here."""
        own = self.words
        for words, readers, optional in _compiled(pattern):
            if 0 <= at < len(own) and own[at] in words:
                at += 1
                continue
            for reader in readers:
                if (end := reader(self, at)) is not None:
                    at = end
                    break
            else:
                if not optional:
                    return None
        return at

    def starts(self, pattern: str, at: int = 0) -> bool:
        return self.match(pattern, at) is not None

    def outer(self, start: int = 0) -> Iterator[int]:
        """The positions outside brackets and CASE expressions. Those that open one are included."""
        words, depth, cases = self.words, 0, 0
        for at in range(start, len(words)):
            if not (depth or cases):
                yield at
            if (word := words[at]) not in _NESTING:
                continue
            if word in OPENERS or word in CLOSERS:
                depth = depth + 1 if word in OPENERS else max(depth - 1, 0)
            elif not depth and self.word(at - 1) not in (".", "AS"):
                cases = cases + 1 if word == "CASE" else max(cases - 1, 0)

    def find_all(self, *patterns: str) -> Iterator[int]:
        """Each outer position at which one of the patterns starts."""
        starters = _starters(patterns)
        if starters and starters.isdisjoint(self.words):
            return
        done = 0
        for at in self.outer():
            if (not starters or self.words[at] in starters) and at >= done and self.word(at - 1) not in (".", "@"):
                for pattern in patterns:
                    if (end := self.match(pattern, at)) is not None:
                        done = end
                        yield at
                        break

    def cut(self, *patterns: str) -> tuple[Tokens, Tokens]:
        """What comes before the first of the patterns, and the rest."""
        at = next(self.find_all(*patterns), None) if self.words else None
        return (self, Tokens()) if at is None else (self[:at], self[at:])

    def until(self, pattern: str, start: int) -> int:
        """Where the pattern next starts at this depth, or else where the brackets around this place close."""
        ends = (at for at in self.outer(start) if self.words[at] in CLOSERS or self.starts(pattern, at))
        return next(ends, len(self))

    def after(self, pattern: str) -> Tokens:
        """What follows the pattern's first appearance, if it has one."""
        rest = self.cut(pattern)[1]
        return rest[rest.match(pattern) :] if rest else rest

    def sections(self, pattern: str, wanted: Callable[[int], bool] = lambda at: True) -> list[Tokens]:
        """The runs that start with the pattern, after the one that comes before them all."""
        starts = [0, *filter(wanted, self.find_all(pattern))]
        return [self[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]

    def split(self) -> list[Tokens]:
        """The items of a list."""
        first, *others = self.sections(",")
        return [item for item in (first, *(other[1:] for other in others)) if item]

    def inside(self) -> Tokens:
        """What the first brackets hold, or everything if it starts with none."""
        end = self.match("()")
        return self[1 : end - 1] if end else self

    def strings(self) -> list[str]:
        return [token.text for token, word in zip(self.items, self.words, strict=True) if word == "'"]

    def text(self) -> str:
        """The tokens as they were spaced, without their quotes."""
        return "".join(" " * (at > 0 and not self.touches(at)) + token.text for at, token in enumerate(self.items))

    def source(self) -> str:
        return self.script[self.items[0].start : self.items[-1].end + 1] if self.items else ""

    def name(self) -> Name:
        """The name that these tokens start with."""
        if not (end := self.match("name|'")):
            raise Unreadable("a name is missing")
        parts = [("", False)]
        for token, word in zip(self.items[:end], self.words, strict=False):
            quoted = word in ('"', "'")
            first, *others = [token.text] if quoted else token.text.split(".")
            parts[-1] = (parts[-1][0] + first, quoted or parts[-1][1])
            parts += [(other, False) for other in others]
        return parts


def listed(items: Iterable[Tokens]) -> list[str | Tokens]:
    """The items with commas between them."""
    pieces: list[str | Tokens] = []
    for item in items:
        pieces += ",", item
    return pieces[1:]


def is_word(word: str) -> bool:
    return word == '"' or word[:1] == "_" or (word != "0" and word.lstrip("#")[:1].isalnum())


def _brackets(tokens: Tokens, start: int) -> int | None:
    depth = 0
    for at in range(start, len(tokens) if tokens.word(start) == "(" else 0):
        word = tokens.words[at]
        depth += (word == "(") - (word == ")")
        if not depth:
            return at + 1
        if word == ";":
            break
    return None


def _name(tokens: Tokens, at: int) -> int | None:
    """A dotted name, which may hold more than words: ``#temp``, ``my-project-1.d.t``, ``db..t``, ``t@link``."""
    at += tokens.word(at) in ("#", "@")
    at += tokens.word(at) == "#"
    if not is_word(word := tokens.word(at)):
        return None
    while True:
        at += 1
        before, word = word, tokens.word(at)
        if word == "." or (before == "." and (is_word(word) or word in ("#", "0"))):
            continue
        if not (tokens.touches(at) and '"' not in (before, word) and (is_word(word) or word in "-0#$@")):
            return at


def _query(tokens: Tokens, start: int) -> int | None:
    """Nothing, at a place where a query starts."""
    at = start
    while tokens.word(at) == "(":
        at += 1
    if tokens.word(at) == "WITH":
        # After AS or a bracket it can be nothing else. Elsewhere it may begin an option, such as WITH (TABLOCK).
        found = (
            at > start
            or tokens.word(at - 1) in ("", "AS")
            or tokens.starts("WITH FUNCTION word (", at)
            or tokens.starts("WITH RECURSIVE? any ()? AS NOT|MATERIALIZED|(", at)
        )
        end = at if found else tokens.until("SELECT|WITH", at + 1)
        found = found or tokens.starts("AS word SELECT", end - 2)  # ClickHouse's ``WITH expression AS name``
        found = found and not tokens.starts("WITH ( word ,|)", at)
    else:
        found = tokens.starts("SELECT|SEL|VALUES|FROM|PIVOT|UNPIVOT", at) or tokens.starts("TABLE name", at)
    return start if found else None


_Reader = Callable[[Tokens, int], "int | None"]
_READERS: dict[str, _Reader] = {
    "()": _brackets,
    "any": lambda tokens, at: _brackets(tokens, at) or (at + 1 if at < len(tokens) else None),
    "end": lambda tokens, at: at if tokens.word(at) in ("", ";") else None,
    "name": _name,
    "query": _query,
    "word": lambda tokens, at: at + 1 if is_word(tokens.word(at)) else None,
}


@functools.cache
def _compiled(pattern: str) -> list[tuple[frozenset[str], list[_Reader], bool]]:
    elements = []
    for element in pattern.split():
        choices = [element] if element == "|>" else element.removesuffix("?").split("|")
        words = frozenset(choice for choice in choices if choice not in _READERS)
        elements.append((words, [_READERS[c] for c in choices if c in _READERS], element.endswith("?")))
    return elements


@functools.cache
def first_words(pattern: str) -> frozenset[str]:
    """The words with which a pattern can start. None are given if it starts with a reader."""
    first: frozenset[str] = frozenset()
    for words, readers, optional in _compiled(pattern):
        first |= words
        if readers or not optional:
            return frozenset() if readers else first
    return first


@functools.cache
def _starters(patterns: tuple[str, ...]) -> frozenset[str]:
    """The words with which any of the patterns can start, if all of them are known."""
    firsts = list(map(first_words, patterns))
    return frozenset().union(*firsts) if all(firsts) else frozenset()
