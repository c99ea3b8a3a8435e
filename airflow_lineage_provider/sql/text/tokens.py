"""Runs of sqlglot's tokens, which are searched and cut with ``patterns``."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import attrs
from sqlglot.tokenizer_core import Token, TokenType

from airflow_lineage_provider.sql.text.patterns import compiled, first_words, is_word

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
    def joined(cls, runs: Sequence[Tokens]) -> Tokens:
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
        for words, readers, optional in compiled(pattern):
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

    def outer(self, start: int = 0, stop: int | None = None) -> Iterator[int]:
        """The positions outside brackets and CASE expressions. Those that open one are included."""
        words, depth, cases = self.words, 0, 0
        for at in range(start, len(words) if stop is None else stop):
            if not (depth or cases):
                yield at
            if (word := words[at]) not in _NESTING:
                continue
            if word in OPENERS or word in CLOSERS:
                depth = depth + 1 if word in OPENERS else max(depth - 1, 0)
            elif not depth and self.word(at - 1) not in (".", "AS"):
                cases = cases + 1 if word == "CASE" else max(cases - 1, 0)

    def match_any(self, patterns: Sequence[str], at: int = 0) -> int | None:
        """Where the first of the patterns that starts here ends."""
        for pattern in patterns:
            if (end := self.match(pattern, at)) is not None:
                return end
        return None

    def find_all(self, *patterns: str) -> Iterator[int]:
        """Each outer position at which one of the patterns starts."""
        words, starters, done = self.words, first_words(*patterns), 0
        if starters and starters.isdisjoint(words):
            return
        for at in self.outer():
            possible = (not starters or words[at] in starters) and at >= done and self.word(at - 1) not in (".", "@")
            if possible and (end := self.match_any(patterns, at)) is not None:
                done = end
                yield at

    def cut(self, *patterns: str) -> tuple[Tokens, Tokens]:
        """What comes before the first of the patterns, and the rest."""
        for at in self.find_all(*patterns):
            return self[:at], self[at:]
        return self, EMPTY

    def until(self, pattern: str, start: int) -> int:
        """Where the pattern next starts at this depth, or else where the brackets around this place close."""
        ends = (at for at in self.outer(start) if self.words[at] in CLOSERS or self.starts(pattern, at))
        return next(ends, len(self))

    def after(self, pattern: str) -> Tokens:
        """What follows the pattern's first appearance, if it has one."""
        for at in self.find_all(pattern):
            return self[self.match(pattern, at) :]
        return EMPTY

    def sections(self, pattern: str, wanted: Callable[[int], bool] = lambda at: True) -> list[Tokens]:
        """The runs that start with the pattern, after the one that comes before them all."""
        starts = [0, *filter(wanted, self.find_all(pattern)), len(self.words)]
        return [self[start:end] for start, end in itertools.pairwise(starts)]

    def split(self) -> list[Tokens]:
        """The items of a list."""
        commas = [-1, *self.find_all(","), len(self.words)]
        return [self[start + 1 : end] for start, end in itertools.pairwise(commas) if end > start + 1]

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


EMPTY = Tokens()


def listed(items: Iterable[Tokens]) -> list[str | Tokens]:
    """The items with commas between them."""
    pieces: list[str | Tokens] = []
    for item in items:
        pieces += ",", item
    return pieces[1:]
