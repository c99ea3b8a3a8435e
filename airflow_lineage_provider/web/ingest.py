"""OpenLineage's HTTP API, through which Spark, dbt and other producers join the graph."""

import hmac
import logging
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from airflow_lineage_provider import naming, redaction
from airflow_lineage_provider.catalogs.datahub.imports import late_joins
from airflow_lineage_provider.events import Event
from airflow_lineage_provider.settings import Settings
from airflow_lineage_provider.store import InvalidEvent, Store, StoreError

MAX_BYTES = 16 * 2**20
"""Of a request's body, before and after decompression."""
MAX_EVENTS = 10_000

_NAMING_FACETS = ("columnLineage", "lifecycleStateChange", "lineage", "symlinks")

log = logging.getLogger(__name__)


def router(get_store: Callable[[], Store], settings: Settings) -> APIRouter:
    """Routes that check the ``ingest_token`` themselves, so that a producer needs no Airflow login."""
    routes = APIRouter(prefix="/api/v1/lineage")

    def keep(events: Sequence[Event]) -> dict[int, str]:
        """Store the good events, and say why each of the others is refused."""
        refused, good = {}, []
        for index, event in enumerate(events):
            try:
                Store.check(event)
                Store.check(cleaned := _cleaned(event, settings))
                good.append(cleaned)
            except (InvalidEvent, RecursionError) as error:
                refused[index] = redaction.text(str(error))
        try:
            late_joins.add_events(get_store(), good, settings)
        except StoreError as error:
            log.warning("Events were not stored: %s", error)
            raise HTTPException(503, "The lineage store is not available.", {"Retry-After": "5"}) from None
        return refused

    @routes.post("", status_code=201)
    async def post_event(request: Request) -> Response:
        event = await _read(request, settings, dict)
        if refused := await run_in_threadpool(keep, [event]):
            raise HTTPException(422, f"This is not an OpenLineage event: {refused[0]}")
        return Response(status_code=201)

    @routes.post("/batch", status_code=204)
    async def post_batch(request: Request) -> Response:
        events = await _read(request, settings, list)
        if len(events) > MAX_EVENTS:
            raise HTTPException(413, f"A batch may hold at most {MAX_EVENTS} events.")
        if not (refused := await run_in_threadpool(keep, events)):
            return Response(status_code=204)
        failed = len(refused)
        counts = {"received": len(events), "successful": len(events) - failed, "failed": failed}
        return JSONResponse(
            {
                "status": "partial_success",
                "summary": {**counts, "retriable": 0, "non_retriable": failed},
                "failed_events": [{"index": i, "reason": why, "retriable": False} for i, why in refused.items()],
            }
        )

    return routes


def _authorise(request: Request, token: str | None) -> None:
    if not token:
        raise HTTPException(403, "Events are not accepted until [lineage_provider] ingest_token is set.")
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode("latin-1"), token.encode()):
        raise HTTPException(401, "Send the ingest token as a bearer token.", {"WWW-Authenticate": "Bearer"})


async def _read(request: Request, settings: Settings, kind: type) -> Any:
    _authorise(request, settings.ingest_token)
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise HTTPException(415, "A body may be compressed with gzip only.")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        _limit(len(body))
    return await run_in_threadpool(_decode, body, encoding, kind)


def _decode(body: bytes | bytearray, encoding: str, kind: type) -> Any:
    try:
        if encoding == "gzip":
            body = zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES + 1)
            _limit(len(body))
        return msgspec.json.decode(body.decode("utf-8-sig"), type=kind)
    except msgspec.ValidationError as error:
        raise HTTPException(422, f"{error}. One event goes to /lineage, and an array to /lineage/batch.") from None
    except (ValueError, zlib.error, RecursionError) as error:
        raise HTTPException(400, f"The body cannot be read as JSON: {error}") from None


def _limit(size: int) -> None:
    if size > MAX_BYTES:
        raise HTTPException(413, f"A body may hold at most {MAX_BYTES // 2**20} MiB.")


def _cleaned(event: Event, settings: Settings) -> Event:
    """What the relay does to our own events: no secrets, no SQL unless it is wanted, and the rules' names."""
    event = redaction.event(event)
    job_facets = (event.get("job") or {}).get("facets") or {}
    if not settings.include_sql:
        job_facets.pop("sql", None)
    if settings.rewrite_rules:
        entries = [*(event.get("inputs") or ()), *(event.get("outputs") or ()), *filter(None, [event.get("dataset")])]
        facets = [(entry.get("facets") or {}).get(name) for entry in entries for name in _NAMING_FACETS]
        for entry in [*entries, *_references([job_facets.get("lineage"), facets])]:
            old = naming.dataset(entry["namespace"], entry["name"])
            if (new := naming.rewrite(settings.rewrite_rules, old)) != old:
                entry.update(namespace=new.namespace, name=new.name)
    return event


def _references(value: Any) -> Iterator[dict[str, Any]]:
    """Every mention of a dataset in a facet."""
    if isinstance(value, dict):
        if all(isinstance(value.get(key), str) for key in ("namespace", "name")) and value.get("type") != "JOB":
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _references(item)
