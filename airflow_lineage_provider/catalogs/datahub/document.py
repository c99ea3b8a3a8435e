"""A YAML, JSON or TOML file as values that know their line, read within limits."""

from __future__ import annotations

import difflib
import json
import os
import re
import sys
from collections.abc import Collection, Iterator

import attrs
import expandvars
import yaml

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 810
"""Of lists and mappings: 400 levels of ``upstream``, and the last one's own. Recent libyaml stops at 1,000."""
MAX_VALUES = 10_000_000
"""With every alias expanded."""

_NULLS = {"", "~", "null", "Null", "NULL"}
_PAIR = re.compile(rb"\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})", re.IGNORECASE)
_LIKE_A_SPACE = {"a tab": b"\t", "a no-break space": "\xa0".encode()}
_CONTROL = re.compile(r"[\x00-\x08]")


class Fault(Exception):
    """What is wrong at one place in a file."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}" if line else cause)
        self.line = line


@attrs.define(eq=False)
class Value:
    """Scalars stay text, so that a table called ``no`` or ``2024`` keeps its name."""

    line: int
    raw: str | list[Value] | dict[str, Value] | None
    size: int = 1

    def fault(self, cause: str) -> Fault:
        return Fault(self.line, cause)

    def mapping(
        self, what: str, keys: Collection[str] | None = None, required: Collection[str] = ()
    ) -> dict[str, Value]:
        if not isinstance(self.raw, dict):
            raise self.fault(f"{what} must be a mapping{' with ' + ', '.join(required) if required else ''}")
        for key, value in self.raw.items():
            if keys is not None and key not in keys:
                close = difflib.get_close_matches(key.lower(), keys, 1)
                hint = f"did you mean {close[0]}?" if close else f"it takes {', '.join(keys)}"
                raise value.fault(f"{what} has an unknown key {key[:60]!r}; {hint}")
        given = {key: value for key, value in self.raw.items() if value.raw is not None}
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
    return text.startswith("$") or ("${" in text and text.rfind("}") > text.index("${") + 2)


def parse(content: bytes, suffix: str = ".yml") -> Value:
    toml = suffix.lower() == ".toml"
    if len(content) > MAX_BYTES:
        raise Fault(0, f"the file is over {MAX_BYTES >> 20} MB; split it")
    try:
        if toml:  # its parser gives no positions
            content = json.dumps(tomllib.loads(content.decode("utf-8-sig")), default=str, ensure_ascii=False).encode()
        elif suffix.lower() == ".json":  # YAML reads all of JSON but the two-part escapes, as of an emoji
            content = _PAIR.sub(lambda pair: json.loads(b'"%b"' % pair[1]).encode() if pair[1] else pair[0], content)
        return _compose(yaml.parse(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), numbered=not toml)
    except yaml.MarkedYAMLError as error:  # str(error) may quote the line, token and all
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        context = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        near = b"".join(content.split(b"\n", line)[max(line - 2, 0) : line])
        hint = "".join(f" (there is {name} here)" for name, mark in _LIKE_A_SPACE.items() if mark in near)
        raise Fault(line, f"not valid YAML{hint}: {error.problem}{context}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise Fault(line, f"not UTF-8 text: {error.reason}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Fault(0, f"not valid TOML: {error}") from None


def _compose(events: Iterator[yaml.Event], numbered: bool) -> Value:
    """From events, since PyYAML's own composer recurses, in C, and so crashes on a deep file."""
    anchors: dict[str, Value] = {}
    documents: list[Value] = []
    children, total = documents, 0
    stack: list[tuple[yaml.CollectionStartEvent, list[Value], int]] = []

    def line(event: yaml.Event) -> int:
        return event.start_mark.line + 1 if numbered and event.start_mark else 0

    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            total += 1
            value = Value(line(event), None if event.implicit[0] and event.value in _NULLS else event.value)
            anchor = event.anchor
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(stack) == MAX_DEPTH:
                raise Fault(line(event), "nested over 400 upstreams deep; list some entities at the top level")
            stack.append((event, children, total))
            children, total = [], total + 1
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            start, siblings, before = stack.pop()
            raw = _mapping(children) if isinstance(event, yaml.MappingEndEvent) else children
            value, anchor, children = Value(line(start), raw, total - before), start.anchor, siblings
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise Fault(line(event), "an alias needs an anchor that ends before it")
            value, anchor = anchors[event.anchor], None
            total += value.size
        else:
            continue
        if total > MAX_VALUES:
            raise Fault(line(event), f"over {MAX_VALUES:,} values once aliases are expanded")
        if anchor:
            anchors[anchor] = value
        children.append(value)
    first, *others = [document for document in documents if document.raw is not None] or [Value(0, None)]
    if others:
        raise others[0].fault("a second YAML document starts here; a file holds one")
    if first.raw is None:
        raise Fault(0, "the file is empty")
    return first


def _mapping(children: list[Value]) -> dict[str, Value]:
    """A key given twice is an error, as the first would otherwise be dropped unseen."""
    own: dict[str, Value] = {}
    merged: dict[str, Value] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if (name := key.literal("a key")) == "<<":
            for other in reversed(value.raw) if isinstance(value.raw, list) else [value]:
                merged.update(other.mapping("what << merges"))
        elif name in own:
            raise key.fault(f"{name[:60]!r} is given twice")
        else:
            own[name] = value if value.line == key.line else Value(key.line, value.raw)
    return merged | own if merged else own
