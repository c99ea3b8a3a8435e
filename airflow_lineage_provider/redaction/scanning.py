"""Walk through SQL or prose, and mask each string that has no reason to stay."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

import attrs

from airflow_lineage_provider.redaction import forms, judging, places, quoting, unquoted
from airflow_lineage_provider.redaction.forms import MASK
from airflow_lineage_provider.redaction.judging import Kind, Script
from airflow_lineage_provider.redaction.places import Place
from airflow_lineage_provider.redaction.quoting import Statement, Style, Token

Edit = tuple[int, int, str]

_QUOTED_MASK = f"'{MASK}'"
_DEEPEST = 6


@attrs.define
class Scanner:
    script: Script = attrs.field(factory=Script)
    mask: Callable[[str], str] = str
    """Applied to the data and comments that stay."""
    taken: list[str] = attrs.field(factory=list)
    """What has been masked so far."""
    _depth: int = 0

    def sql(self, text: str, style: Style | None) -> str:
        return forms.without_keys(self._scanned(text, quoting.statements(text, style)), self.taken)

    def prose(self, text: str) -> str:
        if forms.is_word(text):
            return text
        text = forms.without_assignments(forms.without_keys(text, self.taken), self.taken)
        quoted = "'" in text or '"' in text or "$" in text
        if quoted or (" " in text and (forms.mentions_credential(text) or unquoted.possible(text))):
            return self._scanned(text, [quoting.prose(text)])
        return text

    def name(self, text: str) -> str:
        if forms.is_word(text):
            return text
        text = forms.without_keys(text, self.taken)
        partitioned = "/" in text and "=" in text and re.fullmatch(r"[\w=./*-]+", text)  # as in token=5/part-0
        return text if partitioned else forms.without_assignments(text, self.taken)

    def _scanned(self, text: str, statements: list[Statement]) -> str:
        edits: set[Edit] = set()
        for statement in statements:
            edits.update(self._edits(text, statement))
        parts, done = list[str](), 0
        for start, end, new in sorted(edits):
            if start < done:  # two readings disagree on where a secret ends
                parts[-1] = _QUOTED_MASK
            else:
                parts += [text[done:start], new]
            done = max(done, end)
        return "".join(parts) + text[done:]

    def _edits(self, text: str, statement: Statement) -> Iterator[Edit]:
        source = text[statement.start : statement.end]
        wary, keyed = forms.mentions_credential(source), judging.mentions_key(source)
        if wary or unquoted.possible(source):
            for start, end in unquoted.secrets(text, statement, self.script.variables):
                self.taken.append(text[start:end].strip('"`[]'))
                yield start, end, f'"{MASK}"' if text[start] == '"' else _QUOTED_MASK
        after_string, declaration = statement.start, ""
        for token, place in places.walk(text, statement):
            start, end = token.span()
            if (mark := text[start]) in "-/#":
                yield from self._comment(token)
            elif mark == "*":  # Airflow's masker took a word of the code, which must still parse
                yield start - len(places.word_before(token).rpartition(".")[2]), end, _QUOTED_MASK
            elif mark in "`[" or (mark == '"' and judging.is_identifier(token, place, statement.style, wary)):
                place.word, place.sign = token[0][1:-1].lower(), ""
            else:
                if place.sets_variable and (place.sign in ("=", ":=") or place.word == "default"):
                    declaration = text[after_string:start][-200:]
                if edit := self._string(token, statement, place, declaration, wary=wary, keyed=keyed):
                    yield edit
                    if edit[1] > end:
                        return
                after_string = end

    def _string(
        self, token: Token, statement: Statement, place: Place, declaration: str, *, wary: bool, keyed: bool
    ) -> Edit | None:
        text, style, (start, end) = token.string, statement.style, token.span()
        opening, content, closing = quoting.parts(token, style)
        value = quoting.unescaped(content, opening, style)
        kind: Kind
        if not closing and style is quoting.PROSE and content.startswith(" "):
            return None  # a closing quote whose partner was taken for another's
        if not closing and not self._depth:  # cut short, perhaps before what would give it away
            kind = "secret"
        elif place.context != "query" and judging.is_option_name(value, place, text[end : end + 40].lstrip()):
            kind, place.word, place.sign = "name", value.lower(), ""
        elif place.sets_variable:
            kind = judging.kind_of_variable(value, place, declaration, self.script)
        else:
            kind = judging.kind_of(value, place, wary)
        if kind == "data" and keyed and judging.may_fill_key(value, place):
            kind = "secret"
        elif kind == "data" and keyed and judging.mentions_key(value):  # in a message, it may be a quoted column
            place.word, place.sign = value.lower(), ""
        if (new := self._value(value, kind, style)) == value:
            return None
        if kind == "secret" and statement.broken:
            self.taken.append(text[start : statement.end])
            # One that never closes stays open, so that the analysis does not take the statement for a sound one.
            return start, statement.end, _QUOTED_MASK if closing or opening in text[end:] else opening + MASK
        if kind == "secret" and places.word_before(token).lower() in ("x", "b"):  # these take only digits
            return start - 1, end, _QUOTED_MASK
        return start, end, opening + quoting.escaped(new, opening, style) + closing

    def _value(self, value: str, kind: Kind, style: Style) -> str:
        if value in ("", MASK):
            return value
        if kind == "secret" or self._depth == _DEEPEST:
            self.taken.append(value)
            return MASK
        if kind == "name":
            return self.name(value)
        self._depth += 1
        new = self.sql(value, style) if kind == "sql" and style is not quoting.PROSE else self._data(value)
        self._depth -= 1
        return new

    def _data(self, value: str) -> str:
        if (new := self.mask(value)) != value:
            self.taken.append(value)
        return self.prose(new)

    def _comment(self, token: Token) -> Iterator[Edit]:
        raw, block = token[0], token[0].startswith("/*")
        start = token.start() + (1 if raw[0] == "#" else 2)
        end = token.end() - (2 if block and raw[2:].endswith("*/") else raw.endswith("\r"))
        content = token.string[start:end]
        if forms.mentions_credential(content):
            self.taken.append(content.strip())
            yield start, end, f" {MASK}" + " " * block
        elif (new := self._data(content)) != content:
            yield start, end, new.replace(MASK + "/", MASK + " /")
