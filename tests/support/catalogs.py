"""Loopback stand-ins for DataHub and Apache Atlas, neither of which can be installed as a package."""

import base64
import copy
import json
import threading
import uuid
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class Refusal(Exception):
    """Raised with a status, a body and optionally headers."""


class JsonServer(ThreadingHTTPServer):
    """Set ``fault`` to a ``Refusal`` to answer every request with it."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.fault = [], None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def posts(self):
        return [(path, body) for method, path, body in self.requests if method == "POST"]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        self.server.requests.append((self.command, self.path, body))
        try:
            if self.server.fault:
                raise self.server.fault
            status, answer, headers = 200, self.server.answer(urlsplit(self.path), self.headers, body), {}
        except Refusal as refusal:
            status, answer, headers = (*refusal.args, {})[:3]
        content = answer.encode() if isinstance(answer, str) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class DataHubServer(JsonServer):
    """Applies UPSERT and PATCH to ``upstreamLineage``, keyed as DataHub's patch template keys it."""

    token = "token-for-datahub"

    def __init__(self):
        super().__init__()
        self.connection = {"conn_type": "datahub-rest", "host": self.url, "password": self.token}
        self.entities = set()
        self.upstreams = defaultdict(dict)
        self.links = defaultdict(dict)

    def proposals(self):
        return [proposal for _, body in self.posts() if "proposals" in body for proposal in body["proposals"]]

    def answer(self, url, headers, body):
        if headers["Authorization"] != f"Bearer {self.token}":
            raise Refusal(401, {"message": f"Unauthorized: {headers['Authorization']}"})
        if headers["X-RestLi-Protocol-Version"] != "2.0.0":
            raise Refusal(400, {"message": "Rest.li 1.0 cannot read this request"})
        if url.path == "/openapi/v3/entity/dataset/batchGet":
            return [self._read(asked["urn"]) for asked in body if "upstreamLineage" in asked]
        if (url.path, url.query) != ("/aspects", "action=ingestProposalBatch"):
            raise Refusal(404, {})
        for proposal in body["proposals"]:
            self.entities.add(urn := proposal["entityUrn"])
            if proposal["aspectName"] == "upstreamLineage":
                change = self._patch if proposal["changeType"] == "PATCH" else self.replace
                change(urn, json.loads(proposal["aspect"]["value"]))
        return {"value": "success"}

    def replace(self, urn, aspect):
        self.upstreams[urn] = {upstream["dataset"]: upstream for upstream in aspect["upstreams"]}
        self.links[urn] = {
            (entry.get("transformOperation", "NONE"), target, source): entry["confidenceScore"]
            for entry in aspect.get("fineGrainedLineages", ())
            for target in entry["downstreams"]
            for source in entry["upstreams"]
        }

    def _patch(self, urn, operations):
        for operation in operations:
            match [part.replace("~1", "/").replace("~0", "~") for part in operation["path"].split("/")[1:]]:
                case ["upstreams", upstream]:
                    self.upstreams[urn][upstream] = operation["value"]
                case ["fineGrainedLineages", transform, target, "NONE", source]:
                    self.links[urn][transform, target, source] = operation["value"]["confidenceScore"]
                case _:
                    raise Refusal(422, {"message": f"bad path {operation['path']}"})

    def _read(self, urn):
        if urn not in self.upstreams:
            return {"urn": urn}
        links = [
            {"transformOperation": transform, "downstreams": [target], "upstreams": [source], "confidenceScore": score}
            for (transform, target, source), score in self.links[urn].items()
        ]
        aspect = {"upstreams": list(self.upstreams[urn].values()), "fineGrainedLineages": links}
        return {"urn": urn, "upstreamLineage": {"value": aspect}}


def _refuse(code, message):
    raise Refusal(int(code[:3]), {"errorCode": f"ATLAS-{code}", "errorMessage": message})


class AtlasServer(JsonServer):
    """Enforces the type models in ``models``. Stricter than Atlas in one way: it refuses unknown attributes."""

    def __init__(self, models):
        super().__init__()
        self.connection = {"host": "127.0.0.1", "port": self.server_port, "login": "admin", "password": "pässword-€"}
        self.models = models
        self.reset()

    def reset(self):
        self.types, self.relationships, self.entities = {}, {}, {}
        self._shapes = {}
        for path in self.models.glob("*/*.json"):
            model = json.loads(path.read_text())
            self.types.update((entity["name"], entity) for entity in model.get("entityDefs", ()))
            self.relationships.update((link["name"], link) for link in model.get("relationshipDefs", ()))
        for path in sorted(self.models.glob("*/patches/*.json")):
            for patch in json.loads(path.read_text())["patches"]:
                if patch["action"] in ("ADD_ATTRIBUTE", "UPDATE_ATTRIBUTE") and patch["typeName"] in self.types:
                    self.types[patch["typeName"]].setdefault("attributeDefs", []).extend(patch["attributeDefs"])

    def of(self, kind):
        """Entities by qualified name. Each has its attributes, and for each relationship the keys that it points to."""
        return {name: entity for (found, name), entity in self.entities.items() if found == kind}

    def answer(self, url, headers, body):
        credentials = f"{self.connection['login']}:{self.connection['password']}"
        if headers["Authorization"] != f"Basic {base64.b64encode(credentials.encode()).decode()}":
            raise Refusal(401, "")
        match url.path.split("/")[1:]:
            case ["api", "atlas", "v2", "types", "typedef", "name", name]:
                return self.types.get(name) or self.relationships.get(name) or _refuse("404-00-001", name)
            case ["api", "atlas", "v2", "types", "typedefs"]:
                return self._define(body)
            case ["api", "atlas", "v2", "entity", "bulk"]:
                return self.upsert(body["entities"])
            case ["api", "atlas", "v2", "entity", "uniqueAttribute", "type", kind]:
                return self._read((kind, parse_qs(url.query)["attr:qualifiedName"][0]))
        raise Refusal(404, "")

    def _define(self, body):
        for known, definitions in (
            (self.types, body.get("entityDefs")),
            (self.relationships, body.get("relationshipDefs")),
        ):
            for definition in definitions or ():
                if definition["name"] in known:
                    _refuse("409-00-001", f"Given type {definition['name']} already exists")
                ends = [definition[end]["type"] for end in ("endDef1", "endDef2") if end in definition]
                for name in definition.get("superTypes", []) + ends:
                    self._ancestry(name)
                known[definition["name"]] = definition
        self._shapes = {}
        return body

    def _ancestry(self, kind):
        if kind not in self.types:
            _refuse("404-00-001", f"Given typename {kind} was invalid")
        return {kind}.union(*map(self._ancestry, self.types[kind].get("superTypes") or ()))

    def _shape(self, kind):
        """A type's ancestry, attributes, and relationship ends as {attribute: {relationship: (own, other)}}."""
        if kind not in self._shapes:
            ancestry, ends = self._ancestry(kind), defaultdict(dict)
            for name, link in self.relationships.items():
                for own, other in (link["endDef1"], link["endDef2"]), (link["endDef2"], link["endDef1"]):
                    if own["type"] in ancestry:
                        ends[own["name"]][name] = own, other
            attributes = {a["name"]: a for name in ancestry for a in self.types[name].get("attributeDefs") or ()}
            self._shapes[kind] = ancestry, {k: a for k, a in attributes.items() if k not in ends}, dict(ends)
        return self._shapes[kind]

    def _owns(self, name, end):
        return self.relationships[name]["relationshipCategory"] == "COMPOSITION" and end.get("isContainer")

    def upsert(self, entities):
        keys = {entity["guid"]: (entity["typeName"], entity["attributes"].get("qualifiedName")) for entity in entities}
        checked = [(keys[entity["guid"]], self._checked(entity, keys)) for entity in entities]  # all or nothing
        for key, values in checked:
            self.entities.setdefault(key, {}).update(values)
        for key, values in checked:
            for attribute, links in self._shape(key[0])[2].items():
                for name, (own, other) in links.items():
                    if attribute in values and self._owns(name, own):
                        children = [k for k, child in self.entities.items() if child.get(other["name"]) == [key]]
                        for orphan in set(children) - set(values[attribute]):
                            del self.entities[orphan]
        return {"guidAssignments": {guid: str(uuid.uuid5(uuid.NAMESPACE_URL, str(key))) for guid, key in keys.items()}}

    def _checked(self, entity, keys):
        kind, values = entity["typeName"], dict(entity["attributes"])
        _, attributes, ends = self._shape(kind)
        for name, definition in attributes.items():
            if values.get(name) is None and not definition["isOptional"]:
                _refuse("404-00-007", f"{kind}.{name}: mandatory attribute value missing")
        for name, value in values.items():
            expected = {"string": str, "date": int, "int": int}.get(attributes.get(name, {}).get("typeName"))
            if not expected or not isinstance(value, expected):
                _refuse("404-00-007", f"{kind}.{name}: invalid value {value!r}")
        related = entity.get("relationshipAttributes", {})
        for attribute, links in ends.items():
            if attribute not in related and all(self._owns(name, other) for name, (_, other) in links.items()):
                _refuse("404-00-007", f"{kind}.{attribute}: mandatory attribute value missing")
        for attribute, given in related.items():
            links = ends.get(attribute) or _refuse("404-00-007", f"{kind}.{attribute}: no such relationship")
            values[attribute] = []
            for reference in given if isinstance(given, list) else [given]:
                name = reference.get("relationshipType") or (len(links) == 1 and next(iter(links)))
                own, other = links.get(name) or _refuse("404-00-007", f"{kind}.{attribute}: which relationship?")
                key = self._resolved(reference, keys)
                if other["type"] not in self._shape(key[0])[0] or isinstance(given, list) != (
                    own["cardinality"] == "SET"
                ):
                    _refuse("404-00-007", f"{kind}.{attribute}: invalid reference to {key}")
                values[attribute].append(key)
        return values

    def _resolved(self, reference, keys):
        if "guid" in reference:
            return keys.get(reference["guid"]) or _refuse("404-00-00A", f"Referenced entity {reference} is not found")
        key = reference["typeName"], reference["uniqueAttributes"]["qualifiedName"]
        return key if key in self.entities else _refuse("404-00-00A", f"Referenced entity {key} is not found")

    def _read(self, key):
        if key not in self.entities:
            _refuse("404-00-009", f"Instance {key} does not exist")
        children = [(k, child) for k, child in self.entities.items() if child.get("table") == [key]]
        referred = {str(k): {"typeName": k[0], "status": "ACTIVE", "attributes": child} for k, child in children}
        return copy.deepcopy({"entity": {"attributes": self.entities[key]}, "referredEntities": referred})
