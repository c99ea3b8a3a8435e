"""Lineage in DataHub's terms: what a lineage file and the ``upstreamLineage`` aspect both hold."""

import functools
import operator
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import attrs

from airflow_lineage_provider.catalogs import TooLarge

Json = dict[str, Any]

ENVS = frozenset("CERT CORP DEV EI NON_PROD PRD PRE PROD QA RVW SANDBOX SBX SIT STG TEST TST UAT".split())  # noqa: SIM905
PLATFORM_URN = "urn:li:dataPlatform:"

MAX_PAIRS = 250_000

_RESERVED = re.compile("[,()\u241f]")
_ESCAPED = re.compile("%2C|%28|%29|%E2%90%9F")
_DATASET = re.compile(rf"urn:li:dataset:\({PLATFORM_URN}([^,()]+),([^,()]+),(\w+)\)")
_FIELD = re.compile(r"urn:li:schemaField:\((urn:li:dataset:\([^()]*\)),(.+)\)", re.DOTALL)


def _encode(text: str) -> str:
    return _RESERVED.sub(lambda match: quote(match[0]), text)


def _decode(text: str) -> str:
    return _ESCAPED.sub(lambda match: unquote(match[0]), text)


@attrs.frozen(cache_hash=True)
class Entity:
    """A dataset. Its URN alone identifies it, and does not show where an instance ends and a name begins."""

    platform: str = attrs.field(eq=False)
    name: str = attrs.field(eq=False)
    env: str = attrs.field(eq=False, default="PROD")
    instance: str | None = attrs.field(eq=False, default=None)
    urn: str = attrs.field(init=False)

    @urn.default
    def _urn(self) -> str:
        return f"urn:li:dataset:({PLATFORM_URN}{_encode(self.platform)},{_encode(self.full_name)},{self.env})"

    @property
    def full_name(self) -> str:
        return f"{self.instance}.{self.name}" if self.instance else self.name

    def field(self, path: str) -> str:
        return f"urn:li:schemaField:({self.urn},{_encode(path)})"

    def __str__(self) -> str:
        return f"{self.platform} {self.full_name} ({self.env})"


def by_urn(entities: Iterable[Entity]) -> list[Entity]:
    return sorted(entities, key=operator.attrgetter("urn"))


@functools.lru_cache(2**10)
def parse_urn(urn: str) -> tuple[Entity, str | None]:
    """The dataset of a dataset or field URN, and the field's path."""
    field = _FIELD.fullmatch(urn)
    return (_parse_dataset_urn(field[1]), _decode(field[2])) if field else (_parse_dataset_urn(urn), None)


@functools.lru_cache(2**14)
def _parse_dataset_urn(urn: str) -> Entity:
    if not (parts := _DATASET.fullmatch(urn)):
        raise ValueError("not a dataset or field URN")
    return Entity(_decode(parts[1]), _decode(parts[2]), parts[3].upper())


class Link(NamedTuple):
    """A column edge: the URN of a field, and that of the field or dataset it comes from. A constant has no source."""

    target: str
    source: str


class Transform(NamedTuple):
    operation: str | None = None
    confidence: float = 1.0


@attrs.frozen
class Node:
    """An entity and what lies directly upstream of it."""

    entity: Entity
    upstreams: frozenset[Entity] = frozenset()
    links: Mapping[Link, Transform] = attrs.field(factory=dict)

    def __bool__(self) -> bool:
        return bool(self.upstreams or self.links)

    def __sub__(self, other: Node) -> Node:
        links = {link: how for link, how in self.links.items() if link not in other.links}
        return Node(self.entity, self.upstreams - other.upstreams, links)


def check_pairs(count: int, job: str) -> None:
    """DataHub lists every input again under each output that it feeds, so a wide task's lineage grows as a square."""
    if count > MAX_PAIRS:
        raise TooLarge(f"{job} links over {MAX_PAIRS:,} pairs of input and output, which DataHub needs one by one")


def merge_nodes(nodes: Iterable[Node]) -> dict[Entity, Node]:
    """One node for each entity. Of two accounts of a link, the later stands."""
    upstreams: dict[Entity, set[Entity]] = defaultdict(set)
    links: dict[Entity, dict[Link, Transform]] = defaultdict(dict)
    for node in nodes:
        upstreams[node.entity].update(node.upstreams)
        links[node.entity].update(node.links)
    return {entity: Node(entity, frozenset(found), links[entity]) for entity, found in upstreams.items()}


def entities_of(nodes: Collection[Node]) -> list[Entity]:
    """Every entity that the nodes name. One that is listed, and so has its instance apart, wins over one in a URN."""
    listed = [entity for node in nodes for entity in (node.entity, *by_urn(node.upstreams))]
    in_urns = {parse_urn(urn)[0] for node in nodes for link in node.links for urn in link if urn}
    return list(dict.fromkeys(listed + by_urn(in_urns)))


def write_links(links: Mapping[Link, Transform]) -> list[Json]:
    """``fineGrainedLineages``, with every key present, as a lineage file must have them."""
    groups: dict[tuple[str, str, Transform], list[str]] = defaultdict(list)
    for link in sorted(links):
        kind = "FIELD_SET" if link.source.startswith("urn:li:schemaField:") else "DATASET" if link.source else "NONE"
        groups[link.target, kind, links[link]].extend(filter(None, [link.source]))
    return [
        {
            "upstreamType": kind,
            "upstreams": sources,
            "downstreamType": "FIELD",
            "downstreams": [target],
            "transformOperation": how.operation,
            "confidenceScore": how.confidence,
        }
        for (target, kind, how), sources in groups.items()
    ]


def read_links(entries: Iterable[Json]) -> Iterator[tuple[Link, Transform]]:
    for entry in entries:
        how = Transform(entry.get("transformOperation"), entry.get("confidenceScore", 1.0))
        for target in entry.get("downstreams") or ():
            for source in entry.get("upstreams") or [""]:
                yield Link(target, source), how


def write_node(node: Node) -> Json:
    """A lineage file's entry for the node."""
    entry = {
        "entity": write_entity(node.entity),
        "upstream": [{"entity": write_entity(upstream)} for upstream in by_urn(node.upstreams)],
        "fineGrainedLineages": write_links(node.links),
    }
    return {key: value for key, value in entry.items() if value}


def read_node(entry: Json) -> Node:
    """The reverse of ``write_node``. It checks nothing: ``files`` reads what users write."""
    upstreams = frozenset(read_entity(upstream["entity"]) for upstream in entry.get("upstream", ()))
    return Node(read_entity(entry["entity"]), upstreams, dict(read_links(entry.get("fineGrainedLineages", ()))))


def write_entity(entity: Entity) -> Json:
    instance = {"platform_instance": entity.instance} if entity.instance else {}
    return {"name": entity.name, "type": "dataset", "env": entity.env, "platform": entity.platform, **instance}


def read_entity(entry: Json) -> Entity:
    return Entity(entry["platform"], entry["name"], entry["env"], entry.get("platform_instance"))
