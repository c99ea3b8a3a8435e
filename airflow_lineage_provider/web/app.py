"""The page and its data over HTTP."""

import functools
import ipaddress
import logging
import re
from collections.abc import Awaitable, Callable, Collection, Iterable
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from airflow_lineage_provider import delivery
from airflow_lineage_provider.model import DatasetId, JobId
from airflow_lineage_provider.settings import Option, Settings
from airflow_lineage_provider.store import Graph, Store, StoreError, UnknownName
from airflow_lineage_provider.web import document, ingest, slices

Access = Callable[..., Collection[str] | None]
"""A FastAPI dependency. It refuses a request, or gives the DAGs that its user may read, with None for no limit."""

log = logging.getLogger(__name__)

MAX_SLICE = 500
NOT_WRITTEN = (
    "New lineage goes to another destination, not to the store that this page reads. "
    "To have both, set [lineage_provider] store_url."
)

Text = Annotated[str, Query(max_length=500)]
Limit = Annotated[int, Query(ge=1, le=MAX_SLICE)]


def create_app(
    settings: Settings, access: Access, *, option: Option | None = None, in_airflow: bool = False
) -> FastAPI:
    """Every route asks ``access``, but for those that take events, which have their own token."""

    @functools.cache
    def whole_store() -> Store:
        return Store(settings.store)

    def visible_store(dags: Annotated[Collection[str] | None, Depends(access)]) -> Store:
        return whole_store().only(dags)

    Visible = Annotated[Store, Depends(visible_store)]
    pages = APIRouter(dependencies=[Depends(access)])

    @pages.get("/")
    def page() -> Response:
        notice = None if delivery.store_is_written(settings, option) else NOT_WRITTEN
        config = {"inAirflow": in_airflow, "namespace": settings.namespace, "notice": notice}
        policy = f"{document.security_policy()}; frame-ancestors 'self'"
        return HTMLResponse("".join(document.render(config)), headers={"Content-Security-Policy": policy})

    @pages.get("/api/datasets")
    def search(store: Visible, text: Text = "", limit: Limit = 30) -> Response:
        return JSONResponse([slices.pair(found.id) for found in store.search(text, limit)])

    @pages.get("/api/parts")
    def search_parts(store: Visible, text: Text, limit: Limit) -> Response:
        columns = [(slices.pair(column.dataset), column.name) for column in store.search_columns(text, limit)]
        tasks = [(slices.pair(used), slices.write_job(job)) for job, used in store.search_jobs(text, limit).items()]
        return JSONResponse({"columns": columns, "tasks": tasks})

    @pages.get("/api/dag")
    def datasets_of_dag(store: Visible, id: str) -> Response:
        return JSONResponse(sorted(map(slices.pair, store.dag(id).datasets)))

    @pages.get("/api/job")
    def job(store: Visible, namespace: str, name: str) -> Response:
        return JSONResponse(slices.write_details(store.job(JobId(namespace, name))))

    @pages.post("/api/slice")
    def graph_slice(
        dags: Annotated[Collection[str] | None, Depends(access)],
        wanted: Annotated[list[DatasetId], Depends(_datasets_in_body)],
    ) -> Response:
        with whole_store().only(dags).snapshot() as store:
            graph, details = store.around(wanted), list(store.datasets(wanted))
        restricted = set() if dags is None else _used_by_others(graph, whole_store().around(wanted, columns=False))
        datasets = [slices.write_dataset(detail) | {"restricted": detail.id in restricted} for detail in details]
        return JSONResponse(slices.write_graph(graph, set(wanted).__contains__) | {"datasets": datasets})

    app = FastAPI(openapi_url=None, exception_handlers={UnknownName: _not_found, StoreError: _unavailable})
    app.middleware("http")(_keep_private)
    app.include_router(pages)
    app.include_router(ingest.router(whole_store, settings))
    return app


def known_hosts(names: Iterable[str]) -> Access:
    """Access without a login. A site that points its own name at this server (DNS rebinding) is refused."""
    allowed = {"localhost", *(name.lower() for name in names)}

    def access(request: Request) -> None:
        # Not request.url, in which the server's own address replaces a name that Starlette finds odd.
        host = re.sub(r":\d*$", "", request.headers.get("host", "")).strip("[]").lower()
        try:
            if host not in allowed:
                ipaddress.ip_address(host)
        except ValueError:
            raise HTTPException(421, "Unknown host name. To allow it, start the server with --allow-host.") from None

    return access


async def _datasets_in_body(request: Request) -> list[DatasetId]:
    """A dependency, because FastAPI would read a declared body before it asks who sent it."""
    names = Annotated[list[tuple[str, str]], msgspec.Meta(max_length=MAX_SLICE)]
    try:
        return [DatasetId(*name) for name in msgspec.json.decode(await request.body(), type=names)]
    except (msgspec.DecodeError, UnicodeError) as error:
        raise HTTPException(422, str(error)) from None


def _used_by_others(visible: Graph, whole: Graph) -> set[DatasetId]:
    """The page marks these, or a dataset that another team writes would seem to have no source."""

    def uses(graph: Graph) -> set[tuple[JobId, DatasetId]]:
        return {(job, d) for job, flows in graph.flows.items() for flow in flows for d in flow.inputs | flow.outputs}

    return {dataset for _, dataset in uses(whole) - uses(visible)}


async def _keep_private(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await call_next(request)
    response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
    return response


async def _not_found(request: Request, error: UnknownName) -> Response:
    return JSONResponse({"detail": str(error)}, 404)


async def _unavailable(request: Request, error: StoreError) -> Response:
    log.error("%s", error)  # it names the database's host and user, which are not for every reader of the page
    return JSONResponse({"detail": "The lineage store cannot be read. The server's log says why."}, 503)
