"""Parse YAML, JSON or TOML into values that know their line, within limits on depth and on aliases."""

import json
import re
import tomllib
from collections.abc import Iterator

import yaml

from airflow_lineage_provider.catalogs.datahub.files.values import Fault, Value

MAX_DEPTH = 810
"""Of lists and mappings: 400 levels of ``upstream``, and the last one's own. Recent libyaml stops at 1,000."""
MAX_VALUES = 10_000_000
"""With every alias expanded."""

_NULLS = {"", "~", "null", "Null", "NULL"}
_SURROGATE_PAIR = re.compile(rb"\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})", re.IGNORECASE)
_LIKE_A_SPACE = {"a tab": b"\t", "a no-break space": "\xa0".encode()}


def parse(content: bytes, suffix: str = ".yml") -> Value:
    toml = suffix.lower() == ".toml"
    try:
        if toml:  # its parser gives no positions
            content = json.dumps(tomllib.loads(content.decode("utf-8-sig")), default=str, ensure_ascii=False).encode()
        elif suffix.lower() == ".json":  # YAML reads all of JSON but the two-part escapes, as of an emoji
            content = _SURROGATE_PAIR.sub(
                lambda pair: json.loads(b'"%b"' % pair[1]).encode() if pair[1] else pair[0], content
            )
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
    # For each open collection: its first event, its parent's children, and the total before it.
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
