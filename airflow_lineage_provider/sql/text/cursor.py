"""Read a statement from left to right, pattern by pattern."""

import attrs

from airflow_lineage_provider.sql.text.tokens import EMPTY, Name, Tokens


@attrs.define
class Cursor:
    tokens: Tokens
    at: int = 0

    def __bool__(self) -> bool:
        return self.at < len(self.tokens.words)

    def sees(self, pattern: str) -> bool:
        return self.tokens.match(pattern, self.at) is not None

    def take(self, pattern: str) -> Tokens:
        """Move past the pattern, and return it. The result is empty if the pattern is not next."""
        start, self.at = self.at, self.tokens.match(pattern, self.at) or self.at
        return self.tokens[start : self.at] if self.at > start else EMPTY

    def skip(self, *patterns: str) -> list[str]:
        """Move past every repeat of the patterns, and return the words passed."""
        start = self.at
        while end := self.tokens.match_any(patterns, self.at):
            self.at = end
        return self.tokens.words[start : self.at]

    def name(self) -> Name:
        return self.take("name|'").name()

    def rest(self) -> Tokens:
        return self.tokens[self.at :]
