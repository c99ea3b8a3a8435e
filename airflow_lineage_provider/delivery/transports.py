"""openlineage-python's transports, made to return only once an event has really been delivered."""

import contextlib
import copy
import importlib.metadata
import logging
import os
import sys
import threading
import types
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import requests
from openlineage.client import OpenLineageClient, event_v2
from openlineage.client.facet_v2 import parent_run
from openlineage.client.transport import (
    HttpTransport,
    KafkaTransport,
    NoopTransport,
    Transport,
    get_default_factory,
)
from openlineage.client.transport.noop import NoopConfig

from airflow_lineage_provider import uris
from airflow_lineage_provider.delivery.failures import Refused, status_of
from airflow_lineage_provider.delivery.shedding import shed
from airflow_lineage_provider.events import Event

Config = Mapping[str, Any]

_creating = threading.Lock()
_TIMEOUT = 10
_NO_RETRY = {"total": 0, "connect": 0, "read": False, "status_forcelist": [], "respect_retry_after_header": False}


def client(config: Config) -> OpenLineageClient:
    """A client for its filters, tags and merged configuration. It opens no transport yet."""
    return OpenLineageClient(transport=NoopTransport(NoopConfig()), config=copy.deepcopy(dict(config)))


def borrowed_transport(config: Config) -> Config:
    """The transport that the client would choose, given this configuration, its files and its variables."""
    if (merged := client(config).config.transport) and merged.get("type"):
        return merged
    if not (url := os.environ.get("OPENLINEAGE_URL")):
        raise ValueError("the OpenLineage configuration names no transport type")
    key, endpoint = os.environ.get("OPENLINEAGE_API_KEY"), os.environ.get("OPENLINEAGE_ENDPOINT", "api/v1/lineage")
    auth = {"auth": {"type": "api_key", "apiKey": key}} if key else {}
    return {"type": "http", "url": url, "endpoint": endpoint, **auth}


def separated(config: Config) -> Iterator[Config]:
    """One transport for each that a composite sends to, since a composite succeeds when any child does.

    A composite that stops at its first success is a fail-over, and stays whole.
    """
    if config.get("type") == "composite" and config.get("continue_on_success", True):
        for child in _children(config):
            yield from separated(child)
    elif config.get("type") == "transform":
        for inner in separated(config["transport"]):
            yield {**config, "transport": inner}
    else:
        yield config


def _children(composite: Config) -> list[Config]:
    children = composite["transports"]
    return list(filter(None, children.values() if isinstance(children, Mapping) else children))


def _synchronous(config: Config) -> dict[str, Any]:
    """The same transport, sending each event once, at once. Waiting and retrying are the courier's."""
    match config.get("type"):
        case "http" | "async_http":
            uris.check_web_address(str(config["url"]))
            return {"timeout": _TIMEOUT, **config, "type": "http", "retry": _NO_RETRY}
        case "datadog":
            return {**config, "retry": _NO_RETRY, "async_transport_rules": {}}
        case "kafka" | "msk_iam":
            given = {"delivery.timeout.ms", "message.timeout.ms"} & config["config"].keys()
            patience = {} if given else {"message.timeout.ms": _TIMEOUT * 1000}
            return {**config, "config": {"logger": logging.getLogger("kafka"), **patience, **config["config"]}}
        case "composite":
            return {**config, "transports": [_synchronous(child) for child in _children(config)]}
        case "transform":
            return {**config, "transport": _synchronous(config["transport"])}
    return dict(config)


def _create(config: dict[str, Any]) -> Transport:
    with _creating, contextlib.ExitStack() as undo:
        # The factory obeys this switch, which is not meant for a transport of our own.
        if disabled := os.environ.pop("OPENLINEAGE_DISABLED", None):
            undo.callback(os.environ.update, OPENLINEAGE_DISABLED=disabled)
        # These transports import Airflow just for its version, which would take a second and 100 MB.
        if config["type"] in ("kafka", "msk_iam") and "airflow" not in sys.modules:
            sys.modules["airflow.version"] = stub = types.ModuleType("airflow.version")
            vars(stub)["version"] = importlib.metadata.version("apache-airflow-core")
            undo.callback(sys.modules.pop, "airflow.version")
        try:
            return get_default_factory().create(config)
        except ImportError as error:
            if isinstance(error.__cause__, ValueError):  # which says only that there are too few values to unpack
                raise ValueError(f"{error}: a type must be a known one, or the dotted path of a class") from None
            raise


def _harden(transport: object) -> None:
    if isinstance(transport, HttpTransport):
        transport.session.hooks["response"].append(_LoginPageCheck())
    elif isinstance(transport, KafkaTransport):
        transport.producer = cast(Any, _ConfirmingProducer(transport.producer))
    for inner in (getattr(transport, "transport", None), getattr(transport, "http", None)):
        if isinstance(inner, Transport):
            _harden(inner)
    for inner in getattr(transport, "transports", ()):
        _harden(inner)


class _LoginPageCheck:
    """Only 307 and 308 send the event on. Any other redirect ends in a GET, whose 200 would pass for success."""

    def __init__(self) -> None:
        self._redirected = False

    def __call__(self, response: requests.Response, **_: object) -> None:
        status = response.status_code
        was_redirected, self._redirected = self._redirected, status in (307, 308) and response.is_redirect
        if status >= 400:
            _content = response.content  # read now: the transport closes the response, and the error should quote it
        elif not self._redirected and (status >= 300 or (was_redirected and "html" in _kind(response))):
            raise ConnectionError(f"HTTP {status}: the event was redirected, perhaps to a login page")


def _kind(response: requests.Response) -> str:
    return response.headers.get("Content-Type", "")


class _ConfirmingProducer:
    """The Kafka transport only logs a failed delivery."""

    def __init__(self, producer: Any) -> None:
        self._producer = producer
        self.flush = producer.flush

    def produce(self, *, on_delivery: object, **message: Any) -> None:
        from confluent_kafka import KafkaError, KafkaException

        reports = []
        try:
            self._producer.produce(**message, on_delivery=lambda error, _: reports.append(error))
        except KafkaException as error:
            reports.append(error.args[0])
        self._producer.flush()
        if (report := reports[0]) is not None:
            if report.code() == KafkaError.MSG_SIZE_TOO_LARGE:
                raise Refused(report.str(), status=413)
            raise ConnectionError(report.str())


class Sender:
    def __init__(self, client: OpenLineageClient, config: Config, limit: int) -> None:
        self._client, self._limit = copy.copy(client), limit
        self._client.transport = _create(_synchronous(config))
        _harden(self._client.transport)

    def send(self, events: Sequence[Event]) -> None:
        for event in events:
            self._send(event)

    def _send(self, event: Event) -> None:
        """A backend's own limit may be below ours, so an event that it finds too large is offered smaller."""
        offer = shed(event, self._limit)
        for smaller in (250_000, 60_000, 15_000, 4_000, None):
            try:
                self._client.emit(_typed(offer))
                return
            except Exception as error:
                if status_of(error) != 413 or not smaller:
                    raise
                offer = shed(event, smaller)

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._client.close(1)


class _Facet(dict[str, Any]):
    """A facet that the client and users' transformers can read and change by attribute, whatever its schema."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def _facets(value: Any) -> Any:
    if isinstance(value, dict):
        return _Facet({key: _facets(item) for key, item in value.items()})
    return [_facets(item) for item in value] if isinstance(value, list) else value


def _typed(event: Event) -> event_v2.RunEvent | event_v2.JobEvent:
    """Filters, Kafka's keys and several transports pass over anything but the client's own classes."""
    plain = _facets(event)
    common = {
        "eventTime": plain.eventTime,
        "producer": plain.producer,
        "job": event_v2.Job(**plain.job),
        "inputs": [event_v2.InputDataset(**dataset) for dataset in plain.inputs],
        "outputs": [event_v2.OutputDataset(**dataset) for dataset in plain.outputs],
    }
    if not plain.run:
        return event_v2.JobEvent(**common)
    if parent := plain.run.facets.parent:
        root = parent.root and parent_run.Root(
            parent_run.RootRun(**parent.root.run), parent_run.RootJob(**parent.root.job)
        )
        plain.run.facets.parent = parent_run.ParentRunFacet(
            parent_run.Run(**parent.run), parent_run.Job(**parent.job), root, producer=parent._producer
        )
        plain.run.facets.parent._schemaURL = parent._schemaURL
    return event_v2.RunEvent(eventType=event_v2.RunState(plain.eventType), run=event_v2.Run(**plain.run), **common)
