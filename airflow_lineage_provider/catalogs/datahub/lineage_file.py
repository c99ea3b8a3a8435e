"""DataHub's lineage file, version 1, checked whole."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator

import attrs

from airflow_lineage_provider.catalogs.datahub.document import Fault, Value
from airflow_lineage_provider.catalogs.datahub.graph import (
    ENVS,
    PLATFORM_URN,
    Entity,
    Link,
    Node,
    Transform,
    parse_urn,
    united,
)

MAX_LINKS = 2_000_000

_LINK_KEYS = ("upstreams", "downstreams", "upstreamType", "downstreamType", "transformOperation", "confidenceScore")
_ENVS = sorted(ENVS)


def read_nodes(document: Value, faults: list[Fault]) -> dict[Entity, Node]:
    """The entities that the file lists: those at the top level, and nested ones that have lineage of their own.

    What is wrong goes to ``faults``, and reading goes on, so that one run reports it all.
    """
    reader, nodes = _Reader(faults), []
    with reader.checking():
        top = document.mapping("a lineage file", ("version", "lineage"), required=["lineage"])
        if version := top.get("version"):
            version.choice("version", ["1"])
        listed = top["lineage"].items("lineage")
        pending, seen = [(entry, True) for entry in reversed(listed)], set(listed)
        while pending:
            entry, at_top = pending.pop()
            with reader.checking():
                upstreams = reader.upstreams(entry)
                pending += [(upstream, False) for upstream in reversed(upstreams) if upstream not in seen]
                seen.update(upstreams)
                if (node := reader.node(entry)) or at_top:
                    nodes.append(node)
    return united(nodes)


@attrs.define(slots=False)
class _Reader:
    faults: list[Fault]
    _links: int = 0

    def __attrs_post_init__(self) -> None:
        self._entity = functools.cache(_entity)  # an upstream is read for its downstream, and again for itself

    @contextlib.contextmanager
    def checking(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            self.faults.append(fault)

    def upstreams(self, entry: Value) -> list[Value]:
        upstream = _keys(entry).get("upstream")
        return upstream.items("upstream") if upstream else []

    def node(self, entry: Value) -> Node:
        keys = _keys(entry)
        upstreams, links = set(), {}
        for upstream in self.upstreams(entry):
            with contextlib.suppress(Fault):  # reported in its own turn
                upstreams.add(self._entity(_keys(upstream)["entity"]))
        if fine := keys.get("fineGrainedLineages"):
            for item in fine.items("fineGrainedLineages"):
                with self.checking():
                    links.update(self._fine_grained(item))
        return Node(self._entity(keys["entity"]), frozenset(upstreams), links)

    def _fine_grained(self, item: Value) -> dict[Link, Transform]:
        keys = item.mapping("a fine-grained lineage", _LINK_KEYS)
        for key, choices in (
            ("upstreamType", ["FIELD_SET", "DATASET", "NONE"]),
            ("downstreamType", ["FIELD", "FIELD_SET"]),
        ):
            if key in keys:
                keys[key].choice(key, choices)
        sources, targets = (
            [_urn(value, key) for value in keys[key].items(key)] if key in keys else []
            for key in ("upstreams", "downstreams")
        )
        total = self._links + len(sources) * len(targets)
        if self._links <= MAX_LINKS < total:
            self.faults.append(item.fault(f"the file has over {MAX_LINKS:,} column edges; split it"))
        self._links = total
        operation, confidence = keys.get("transformOperation"), keys.get("confidenceScore")
        how = Transform(
            operation.literal("transformOperation") if operation else None,  # free text that is stored: no variables
            confidence.number("confidenceScore", 1) if confidence else 1.0,
        )
        return {} if total > MAX_LINKS else {Link(t, source): how for t in targets for source in sources or [""]}


def _keys(entry: Value) -> dict[str, Value]:
    return entry.mapping("a lineage entry", ("entity", "upstream", "fineGrainedLineages"), required=["entity"])


def _entity(value: Value) -> Entity:
    keys = value.mapping(
        "entity", ("name", "type", "platform", "env", "platform_instance"), ("name", "type", "platform")
    )
    keys["type"].choice("type", ["dataset"])
    name, platform = keys["name"].text("name"), keys["platform"].text("platform").removeprefix(PLATFORM_URN)
    for key, text in ("name", name), ("platform", platform):
        if not text.strip():
            raise keys[key].fault(f"{key} is empty")
        if text.startswith("urn:li:"):
            raise keys[key].fault(f"{key} must be a plain name, not a URN")
    env = keys["env"].choice("env", _ENVS) if "env" in keys else "PROD"
    instance = keys["platform_instance"].text("platform_instance") if "platform_instance" in keys else None
    return Entity(platform, name, env, instance or None)


def _urn(value: Value, key: str) -> str:
    """As DataHub spells it. Only an upstream may be a whole dataset."""
    with contextlib.suppress(ValueError):
        entity, field = parse_urn(value.text(f"each of {key}").strip())
        if entity.env in ENVS and (field or key == "upstreams"):
            return entity.field(field) if field else entity.urn
    example = Entity("<platform>", "<name>", "<env>").field("<column>")
    raise value.fault(f"{key} holds {value.literal(key)[:200]!r}, which is not of the form {example}")
