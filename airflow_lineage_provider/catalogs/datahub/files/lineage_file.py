"""DataHub's lineage file, version 1, checked whole."""

import contextlib
import functools

from airflow_lineage_provider.catalogs.datahub.files.values import Fault, Value
from airflow_lineage_provider.catalogs.datahub.model import (
    ENVS,
    PLATFORM_URN,
    Entity,
    Link,
    Node,
    Transform,
    merge_nodes,
    parse_urn,
)

MAX_LINKS = 2_000_000

_LINK_TYPES = {"upstreamType": ["FIELD_SET", "DATASET", "NONE"], "downstreamType": ["FIELD", "FIELD_SET"]}
_LINK_KEYS = ("upstreams", "downstreams", *_LINK_TYPES, "transformOperation", "confidenceScore")
_ENVS = sorted(ENVS)


def read_nodes(document: Value, faults: list[Fault]) -> dict[Entity, Node]:
    """The entities that the file lists: those at the top level, and nested ones that have lineage of their own.

    What is wrong goes to ``faults``, and reading goes on, so that one run reports it all.
    """
    try:
        top = document.mapping("a lineage file", ("version", "lineage"), required=["lineage"])
        if version := top.get("version"):
            version.choice("version", ["1"])
        listed = top["lineage"].items("lineage")
    except Fault as fault:
        faults.append(fault)
        return {}
    reader, nodes = _Reader(faults), []
    # Depth first, without recursion. An alias may repeat an entry any number of times, so each is read once.
    pending, seen = [(entry, True) for entry in reversed(listed)], set(listed)
    while pending:
        entry, at_top = pending.pop()
        try:
            keys = _keys(entry)
            upstreams = keys["upstream"].items("upstream") if "upstream" in keys else []
            pending += [(upstream, False) for upstream in reversed(upstreams) if upstream not in seen]
            seen.update(upstreams)
            if (node := reader.node(keys, upstreams)) or at_top:
                nodes.append(node)
        except Fault as fault:
            faults.append(fault)
    return merge_nodes(nodes)


class _Reader:
    def __init__(self, faults: list[Fault]) -> None:
        self._faults, self._link_count = faults, 0
        self._entity = functools.cache(_entity)  # an upstream is read for its downstream, and again for itself

    def node(self, keys: dict[str, Value], upstream_entries: list[Value]) -> Node:
        upstreams, links = set(), {}
        for entry in upstream_entries:
            with contextlib.suppress(Fault):  # reported when the entry's own turn comes
                upstreams.add(self._entity(_keys(entry)["entity"]))
        for item in keys["fineGrainedLineages"].items("fineGrainedLineages") if "fineGrainedLineages" in keys else ():
            try:
                links.update(self._fine_grained(item))
            except Fault as fault:
                self._faults.append(fault)
        return Node(self._entity(keys["entity"]), frozenset(upstreams), links)

    def _fine_grained(self, item: Value) -> dict[Link, Transform]:
        keys = item.mapping("a fine-grained lineage", _LINK_KEYS)
        for key, choices in _LINK_TYPES.items():
            if key in keys:
                keys[key].choice(key, choices)
        sources, targets = _urns(keys, "upstreams"), _urns(keys, "downstreams")
        total = self._link_count + len(sources) * len(targets)
        if self._link_count <= MAX_LINKS < total:
            self._faults.append(item.fault(f"the file has over {MAX_LINKS:,} column edges; split it"))
        self._link_count = total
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


def _urns(keys: dict[str, Value], key: str) -> list[str]:
    return [_urn(value, key) for value in keys[key].items(key)] if key in keys else []


def _urn(value: Value, key: str) -> str:
    """As DataHub spells it. Only an upstream may be a whole dataset."""
    with contextlib.suppress(ValueError):
        entity, field = parse_urn(value.text(f"each of {key}").strip())
        if entity.env in ENVS and (field or key == "upstreams"):
            return entity.field(field) if field else entity.urn
    example = Entity("<platform>", "<name>", "<env>").field("<column>")
    raise value.fault(f"{key} holds {value.literal(key)[:200]!r}, which is not of the form {example}")
