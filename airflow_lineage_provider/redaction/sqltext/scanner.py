"""Walk through SQL or prose, and mask each string that has no reason to stay."""

from collections.abc import Iterator

from airflow_lineage_provider.redaction import patterns
from airflow_lineage_provider.redaction.known_secrets import Masker
from airflow_lineage_provider.redaction.patterns import MASK
from airflow_lineage_provider.redaction.sqltext import lexer, literals, unquoted
from airflow_lineage_provider.redaction.sqltext.lexer import PROSE, Quoting, Statement, Token
from airflow_lineage_provider.redaction.sqltext.literals import Kind
from airflow_lineage_provider.redaction.sqltext.position import Position, walk, word_before
from airflow_lineage_provider.redaction.sqltext.script import Script

Edit = tuple[int, int, str]
"""The start and end of a piece of text, and its replacement."""

_QUOTED_MASK = f"'{MASK}'"
_MAX_DEPTH = 6
"""Of strings within strings."""


class Scanner:
    """Appends what it masks to ``removed``. The ``masker`` is applied to the data and comments that would stay."""

    def __init__(self, script: Script, removed: list[str], masker: Masker | None = None) -> None:
        self._script, self._removed, self._masker = script, removed, masker
        self._depth = 0

    def sql(self, text: str, quoting: Quoting | None) -> str:
        return patterns.mask_uris_and_tokens(self._edited(text, lexer.statements(text, quoting)), self._removed)

    def prose(self, text: str) -> str:
        if patterns.is_short_word(text):
            return text
        text = patterns.mask_assignments(patterns.mask_uris_and_tokens(text, self._removed), self._removed)
        has_quotes = "'" in text or '"' in text or "$" in text
        if has_quotes or (" " in text and (patterns.mentions_credential(text) or unquoted.may_hold_password(text))):
            return self._edited(text, [lexer.prose(text)])
        return text

    def _edited(self, text: str, statements: list[Statement]) -> str:
        edits = {edit for statement in statements for edit in self._edits(text, statement)}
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
        sensitive = patterns.mentions_credential(source)
        if sensitive or unquoted.may_hold_password(source):
            for start, end in unquoted.passwords(text, statement, self._script):
                self._removed.append(text[start:end].strip('"`[]'))
                yield start, end, f'"{MASK}"' if text[start] == '"' else _QUOTED_MASK
        if all(token[0] in "()" for token in statement.tokens):
            return
        mentions_key = literals.mentions_key(source)
        last_string_end, declaration = statement.start, ""
        for token, position in walk(text, statement):
            start, end = token.span()
            if (mark := text[start]) in "-/#":
                yield from self._comment_edits(token)
            elif mark == "*":  # Airflow's masker took a word of the code, which must still parse
                yield start - len(word_before(token).rpartition(".")[2]), end, _QUOTED_MASK
            elif mark in "`[" or (
                mark == '"' and literals.is_identifier(token, position, statement.quoting, sensitive)
            ):
                position.after_word(token[0][1:-1])
            else:
                if position.sets_variable and (position.operator in ("=", ":=") or position.word == "default"):
                    declaration = text[last_string_end:start][-200:]
                if edit := self._string_edit(token, statement, position, declaration, sensitive, mentions_key):
                    yield edit
                    if edit[1] > end:  # the rest of a broken statement went with it
                        return
                last_string_end = end

    def _string_edit(
        self,
        token: Token,
        statement: Statement,
        position: Position,
        declaration: str,
        sensitive: bool,
        mentions_key: bool,
    ) -> Edit | None:
        """``declaration`` is the code that names the variable being set. The flags say what the statement mentions."""
        text, quoting, (start, end) = token.string, statement.quoting, token.span()
        opening, content, closing = lexer.string_parts(token, quoting)
        value = lexer.unescaped(content, opening, quoting)
        if not closing and quoting is PROSE and content.startswith(" "):
            return None  # a closing quote whose partner was taken for another's

        kind: Kind
        if not closing and not self._depth:  # cut short, perhaps before what would give it away
            kind = "secret"
        elif position.clause != "query" and literals.is_option_name(value, position, text[end : end + 40].lstrip()):
            kind = "name"
            position.after_word(value)
        elif position.sets_variable:
            kind = literals.kind_of_variable(value, position, declaration, self._script)
        else:
            kind = literals.kind_of(value, position, sensitive)
        if kind == "data" and mentions_key:
            if literals.may_fill_key(value, position):
                kind = "secret"
            elif literals.mentions_key(value):  # in a message, it may be a quoted column
                position.after_word(value)

        if (new := self._redacted(value, kind, quoting)) == value:
            return None
        if kind == "secret" and statement.broken:
            self._removed.append(text[start : statement.end])
            # One that never closes stays open, so that the analysis does not take the statement for a sound one.
            return start, statement.end, _QUOTED_MASK if closing or opening in text[end:] else opening + MASK
        if kind == "secret" and word_before(token).lower() in ("x", "b"):  # x'***' would not parse
            return start - 1, end, _QUOTED_MASK
        return start, end, opening + lexer.escaped(new, opening, quoting) + closing

    def _redacted(self, value: str, kind: Kind, quoting: Quoting) -> str:
        if value in ("", MASK):
            return value
        if kind == "secret" or self._depth == _MAX_DEPTH:
            self._removed.append(value)
            return MASK
        if kind == "name":
            return patterns.redact_name(value, self._removed)
        self._depth += 1
        new = self.sql(value, quoting) if kind == "sql" and quoting is not PROSE else self._redacted_data(value)
        self._depth -= 1
        return new

    def _redacted_data(self, value: str) -> str:
        if self._masker and (masked := self._masker(value)) != value:
            self._removed.append(value)
            value = masked
        return self.prose(value)

    def _comment_edits(self, token: Token) -> Iterator[Edit]:
        raw, block = token[0], token[0].startswith("/*")
        start = token.start() + (1 if raw[0] == "#" else 2)
        end = token.end() - (2 if block and raw[2:].endswith("*/") else raw.endswith("\r"))
        content = token.string[start:end]
        if patterns.mentions_credential(content):
            self._removed.append(content.strip())
            yield start, end, f" {MASK}" + " " * block
        elif (new := self._redacted_data(content)) != content:
            yield start, end, new.replace(MASK + "/", MASK + " /")  # "*/" would end the comment
