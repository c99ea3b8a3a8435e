"""The destinations that a configuration names, and how to open each."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, Protocol

import attrs

from airflow_lineage_provider import redaction, uris
from airflow_lineage_provider.catalogs import TooLarge
from airflow_lineage_provider.delivery import configuration, secrecy
from airflow_lineage_provider.delivery.configuration import Connect
from airflow_lineage_provider.delivery.failures import Refused, status_of
from airflow_lineage_provider.events import Event
from airflow_lineage_provider.settings import Option, Settings

DEFAULT_STORE = "store"


class Sender(Protocol):
    def send(self, events: Sequence[Event]) -> None:
        """Return only once the destination has the events."""

    def close(self) -> None: ...


@attrs.frozen(repr=False)
class Route:
    name: str
    """Made from the address, so that it outlasts a change of credentials and is the same on every host."""
    open: Callable[[], Sender] = attrs.field(eq=False)
    basis: object
    """What ``open`` depends on. The route is opened anew when this changes."""
    audience: Literal["own", "borrowed"] = "own"
    batch: int = 1
    lanes: int = 1
    """How many senders may work at once."""
    url: str | None = None
    """A web server's address, to see whether it answers."""
    unresolved: bool = False
    """It holds the place of a transport whose configuration cannot be read, and collects its events."""


class _Store:
    def __init__(self, settings: Settings) -> None:
        from airflow_lineage_provider.store import Store

        self._store, self._settings = Store(settings.store), settings

    def send(self, events: Sequence[Event]) -> None:
        from airflow_lineage_provider.catalogs.datahub.imports import late_joins
        from airflow_lineage_provider.store import InvalidEvent

        try:
            late_joins.add_events(self._store, events, self._settings)
        except InvalidEvent as error:
            raise Refused(str(error)) from None

    def close(self) -> None:
        self._store.close()


class _Catalog:
    def __init__(self, name: str, connection: Mapping[str, Any], settings: Settings) -> None:
        from airflow_lineage_provider.catalogs.atlas import Atlas
        from airflow_lineage_provider.catalogs.datahub.destination import DataHub

        self._catalog = DataHub(connection, settings) if name == "datahub" else Atlas(connection, settings)

    def send(self, events: Sequence[Event]) -> None:
        for event in events:
            try:
                self._catalog.send(event)
            except TooLarge as error:
                raise Refused(str(error)) from None
            except OSError as error:
                # Atlas answers 404 to an entity that it rejects, where a wrong address gives no code of its own.
                if status_of(error) == 404 and "ATLAS-404" in (reason := secrecy.describe(error)):
                    raise Refused(reason) from None
                raise

    def close(self) -> None: ...


def routes(settings: Settings, option: Option, connect: Connect) -> list[Route]:
    """A destination that is misconfigured gets a route that fails to open, so the others go on."""
    found = [*_store(settings, option), *_transports(settings, option, connect), *_catalogs(settings, connect)]
    seen: Counter[str] = Counter()
    for position, route in enumerate(found):
        seen[route.name] += 1
        if seen[route.name] > 1:
            found[position] = attrs.evolve(route, name=f"{route.name} #{seen[route.name]}")
    return found


def _store(settings: Settings, option: Option) -> Iterator[Route]:
    if configuration.store_is_written(settings, option):
        secrecy.protect({"url": settings.store})
        name = f"store {_address(settings.store_url, path=True)}" if settings.store_url else DEFAULT_STORE
        yield Route(name, functools.partial(_Store, settings), settings, batch=200)


def _transports(settings: Settings, option: Option, connect: Connect) -> list[Route]:
    audience: Literal["own", "borrowed"] = "own" if settings.transport else "borrowed"
    try:
        if (config := configuration.client_config(settings, option, connect)) is None:
            return []
        from airflow_lineage_provider.delivery import transports

        secrecy.protect(config.get("transport"))
        # The client would merge the user's other transport, and its credentials, into one of our own.
        whole = config["transport"] if settings.transport else transports.borrowed_transport(config)
        secrecy.protect(whole)
        theirs = _openlineage_backends(option, connect) if settings.transport else []
        found, limit = [], settings.max_event_kb * 1000
        for part in transports.separated(whole):
            client = transports.client(config)
            opener = functools.partial(transports.Sender, client, part, limit)
            name = _name(part)
            url = name if name.startswith(("http://", "https://")) else None
            route = Route(name, opener, (part, client.config, limit), audience, lanes=8 if url else 1, url=url)
            found.append(attrs.evolve(route, audience="borrowed") if _backend(part) in theirs else route)
        if not found:
            raise ValueError("the composite transport lists no transports")
        return found
    except Exception as error:
        return [attrs.evolve(_failing("openlineage", error), audience=audience, unresolved=True)]


def _openlineage_backends(option: Option, connect: Connect) -> list[object]:
    """Where the user's OpenLineage settings point. Their opt-outs hold there even if our own option names it too."""
    from airflow_lineage_provider.delivery import transports

    try:
        theirs = transports.borrowed_transport(configuration.openlineage_config(option, connect))
        return list(map(_backend, transports.separated(theirs)))
    except LookupError, OSError, TypeError, ValueError:
        return []


def _backend(transport: Mapping[str, Any]) -> object:
    if transport["type"] == "transform":
        return _backend(transport["transport"])
    url, endpoint = str(transport.get("url", "")), str(transport.get("endpoint", "api/v1/lineage"))
    return _name(transport), _address(url, path=True).rstrip("/"), endpoint.strip("/")


def _catalogs(settings: Settings, connect: Connect) -> Iterator[Route]:
    for name, conn_id in (("datahub", settings.datahub_conn_id), ("atlas", settings.atlas_conn_id)):
        if conn_id:
            try:
                connection = connect(conn_id)
            except LookupError as error:
                yield _failing(name, error)
            else:
                yield Route(name, functools.partial(_Catalog, name, connection, settings), (connection, settings))


def _failing(name: str, error: Exception) -> Route:
    reason = secrecy.describe(error)

    def fail() -> Sender:
        raise ConnectionError(reason)

    return Route(name, fail, reason)


def _name(transport: Mapping[str, Any]) -> str:
    if transport["type"] == "transform":
        return _name(transport["transport"])
    if isinstance(url := transport.get("url"), str):
        return _address(url)
    detail = transport.get("topic") or redaction.name(str(transport.get("log_file_path", ""))).partition("?")[0]
    return f"{transport['type']} {detail}".strip()


def _address(url: str, *, path: bool = False) -> str:
    address = uris.address(url) or "(a malformed URL)"
    return address if path else "/".join(address.split("/")[:3])
