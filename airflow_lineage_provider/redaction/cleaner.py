"""Every rule at once, for each kind of string that an observation holds."""

from __future__ import annotations

import re
from collections.abc import Iterable, Set

import attrs

from airflow_lineage_provider.redaction import known, quoting
from airflow_lineage_provider.redaction.forms import MASK
from airflow_lineage_provider.redaction.judging import Script
from airflow_lineage_provider.redaction.scanning import Scanner
from airflow_lineage_provider.redaction.vocabulary import NAME_OPTIONS


@attrs.define
class Cleaner:
    script: Script | None = None
    """By default, each text is a script of its own."""
    masker: known.Mask | None = None
    """Airflow's, or None when it has nothing to do."""
    public: Set[str] = frozenset()
    """Words that the event has to show as names, and that are therefore no secret in it."""
    earlier: Iterable[str] = ()
    """What was masked in the run's earlier observations."""
    scanner: Scanner = attrs.field(factory=Scanner, init=False)

    def label(self, text: str) -> str:
        """A name that is not a path: of a table, a column, a job or a key."""
        text = _encodable(text)
        return self.scanner.name(known.sparing(self.masker, text) if self.masker else text)

    def path(self, text: str) -> str:
        return self.scanner.name(self._masked(_encodable(text)))

    def prose(self, text: str) -> str:
        text = _encodable(text)
        return self.scanner.prose(self._masked_even_if_escaped(text) if self.masker else text)

    def sql(self, text: str, dialect: str | None) -> str:
        text, style = _encodable(text), quoting.style_of(dialect)
        scanner = Scanner(self.script or Script(text), taken=self.scanner.taken)
        if not self.masker:
            return scanner.sql(text, style)
        scanner.mask = self._masked_even_if_escaped
        scanner.sql(text, style)  # notes the values that hold known secrets, for an error may quote half of one
        return scanner.sql(self._masked(text), style)

    def error(self, text: str) -> str:
        """A message that may quote any of the statements cleaned before it."""
        secrets = {*self.earlier, *self.scanner.taken}
        text = self.prose(text)
        return known.without_echoes(text, secrets) if secrets else text

    def _masked(self, text: str) -> str:
        return known.sparing(self.masker, text, self.public) if self.masker else text

    def _masked_even_if_escaped(self, text: str) -> str:
        text = self._masked(text)
        if (plain := known.unescaped(text)) != text and (masked := self._masked(plain)) != plain:
            return masked
        return text


def code_of(text: str, dialect: str | None, script: Script, masker: known.Mask) -> str:
    """The keywords and names in SQL: without its strings, comments and paths, or a secret that stands as a value."""

    def without_value(pair: re.Match[str]) -> str:
        return pair[1] if masker(pair[2]) == MASK and pair[1].lower() not in NAME_OPTIONS else pair[0]

    code = Scanner(script, mask=lambda _: "").sql(text, quoting.style_of(dialect))
    code = re.sub(r"""(?<=['"`])[^\s'"`/]*/[^'"`\n]*""", "", code)
    return re.sub(r'\b(\w+)"?\s*=\s*"?(\w+)\b(?!"?[.(])', without_value, code)


def _encodable(text: str) -> str:
    return text if type(text) is str and text.isascii() else str(text).encode(errors="replace").decode()
