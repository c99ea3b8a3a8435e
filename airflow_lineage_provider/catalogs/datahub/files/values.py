"""A value from a file, which knows its line, and the checks that turn it into what the format expects there."""

import difflib
import os
import re
from collections.abc import Collection

import attrs
import expandvars

_CONTROL = re.compile(r"[\x00-\x08]")


class Fault(Exception):
    """What is wrong at one place in a file."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}" if line else cause)
        self.line = line


@attrs.define(eq=False)
class Value:
    """Scalars stay text, so that a table called ``no`` or ``2024`` keeps its name.

    Each method raises a ``Fault`` if the value is of another kind. ``what`` is what its message calls the value.
    """

    line: int
    raw: str | list[Value] | dict[str, Value] | None
    size: int = 1
    """How many values it holds, itself included, with aliases expanded."""

    def fault(self, cause: str) -> Fault:
        return Fault(self.line, cause)

    def mapping(
        self, what: str, keys: Collection[str] | None = None, required: Collection[str] = ()
    ) -> dict[str, Value]:
        """Its entries that are not null. ``keys`` are those allowed; by default, any."""
        if not isinstance(self.raw, dict):
            raise self.fault(f"{what} must be a mapping{' with ' + ', '.join(required) if required else ''}")
        given = {}
        for key, value in self.raw.items():
            if keys is not None and key not in keys:
                close = difflib.get_close_matches(key.lower(), keys, 1)
                hint = f"did you mean {close[0]}?" if close else f"it takes {', '.join(keys)}"
                raise value.fault(f"{what} has an unknown key {key[:60]!r}; {hint}")
            if value.raw is not None:
                given[key] = value
        if missing := [key for key in required if key not in given]:
            raise self.fault(f"{what} needs {' and '.join(missing)}")
        return given

    def items(self, what: str) -> list[Value]:
        if not isinstance(self.raw, list):
            raise self.fault(f"{what} must be a list, with '- ' before each item")
        return self.raw

    def literal(self, what: str) -> str:
        """The text as written. A message quotes this, never what a variable holds."""
        if not isinstance(self.raw, str):
            raise self.fault(f"{what} must be text")
        return self.raw

    def text(self, what: str) -> str:
        """The text, with environment variables expanded by DataHub's rules."""
        text = self.literal(what)
        if _CONTROL.search(text):
            raise self.fault(f"{what} holds a control character")
        if not _expands(text):
            return text
        try:
            return str(expandvars.expand(text, nounset=True, environ=dict(os.environ)))
        except expandvars.UnboundVariable as error:
            if "${" not in text:
                return text
            raise self.fault(
                f"{what}: the environment variable {str(error.args[0]).split(':')[0]} is not set"
            ) from None
        except expandvars.ExpandvarsException:
            raise self.fault(f"{what}: a ${{...}} cannot be expanded") from None

    def choice(self, what: str, choices: Collection[str]) -> str:
        if isinstance(self.raw, str) and self.raw in choices:
            return self.raw
        text = self.text(what).strip().lower()
        if found := [choice for choice in choices if choice.lower() == text]:
            return found[0]
        raise self.fault(f"{what} is {self.literal(what)[:60]!r}, but must be {' or '.join(choices)}")

    def flag(self, what: str) -> bool:
        try:
            return attrs.converters.to_bool(self.text(what))
        except ValueError:
            raise self.fault(f"{what} must be true or false") from None

    def number(self, what: str, most: float) -> float:
        try:
            if 0 <= (number := float(self.text(what))) <= most:
                return number
        except ValueError:
            pass
        raise self.fault(f"{what} must be a number from 0 to {most}")


def escaped(text: str) -> str:
    """What to write in a file, so that it is read back as ``text``."""
    if not _expands(text):
        return text
    text = re.sub(r"[\\$]", r"\\\g<0>", text)
    return text if _expands(text) else "${_:+}" + text  # a backslash escapes only in text that has a reference


def _expands(text: str) -> bool:
    """Whether DataHub looks for variables in this text. It leaves ``a$b`` alone."""
    return text.startswith("$") or ("${" in text and text.rfind("}") > text.index("${") + 2)
