"""Which rules apply to each kind of string: a name, a path, prose, SQL or an error message."""

from collections.abc import Iterable, Set

from airflow_lineage_provider.redaction import known_secrets, patterns
from airflow_lineage_provider.redaction.known_secrets import Masker
from airflow_lineage_provider.redaction.sqltext import Scanner, Script, quoting_of


class Redactor:
    """Redacts the strings of one event, and remembers what it removed, since an error message may repeat that.

    :param masker: Airflow's secrets masker, or None when it knows nothing in this event.
    :param public_words: Words that the event has to show as names, and that are therefore no secret in it.
    :param removed_earlier: What was removed from the run's earlier events.
    """

    def __init__(
        self, masker: Masker | None = None, public_words: Set[str] = frozenset(), removed_earlier: Iterable[str] = ()
    ) -> None:
        self.masker, self._public_words, self._removed_earlier = masker, public_words, removed_earlier
        self.removed: list[str] = []
        self._prose_scanner = Scanner(Script(""), self.removed)

    def name(self, text: str) -> str:
        """A name that is not a path: of a table, a column, a job or a key. Any plain word in it is public."""
        text = _encodable(text)
        if self.masker:
            text = known_secrets.mask_except(self.masker, text)
        return patterns.redact_name(text, self.removed)

    def path(self, text: str) -> str:
        return patterns.redact_name(self._without_known(_encodable(text)), self.removed)

    def prose(self, text: str) -> str:
        text = _encodable(text)
        return self._prose_scanner.prose(self._without_known_or_escaped(text) if self.masker else text)

    def sql(self, text: str, dialect: str | None, script: Script | None = None) -> str:
        """``script`` is all the SQL of the session; by default, just this text."""
        text, quoting = _encodable(text), quoting_of(dialect)
        scanner = Scanner(script or Script(text), self.removed, self.masker and self._without_known_or_escaped)
        if self.masker:
            scanner.sql(text, quoting)  # notes whole values that hold known secrets, as an error may quote half of one
            text = self._without_known(text)
        return scanner.sql(text, quoting)

    def error(self, text: str) -> str:
        """A message that may quote any of the statements redacted before it."""
        secrets = {*self._removed_earlier, *self.removed}
        text = self.prose(text)
        return known_secrets.mask_fragments(text, secrets) if secrets else text

    def _without_known(self, text: str) -> str:
        return known_secrets.mask_except(self.masker, text, self._public_words) if self.masker else text

    def _without_known_or_escaped(self, text: str) -> str:
        text = self._without_known(text)
        if (plain := known_secrets.unescaped(text)) != text and (masked := self._without_known(plain)) != plain:
            return masked
        return text


def _encodable(text: str) -> str:
    """A plain ``str`` without lone surrogates, which neither JSON nor the outbox can hold."""
    return text if type(text) is str and text.isascii() else str(text).encode(errors="replace").decode()
