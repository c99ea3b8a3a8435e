"""The page inside Airflow: its routes, its places in the UI, and who may see what."""

import functools
from typing import Any
from urllib.parse import urlsplit

from airflow_lineage_provider.integration.configuration import option, settings
from airflow_lineage_provider.web.document import icon

PREFIX = "/lineage"


def fastapi_apps() -> list[dict[str, Any]]:
    return [{"name": "Lineage", "url_prefix": PREFIX, "app": LazyApp()}]


def external_views() -> list[dict[str, Any]]:
    # A path and no host, because the frame must have the origin that the user came by.
    page = urlsplit(option("api", "base_url") or "").path.rstrip("/") + f"{PREFIX}/"
    view = {"name": "Lineage", "icon": icon()}
    return [
        {**view, "destination": "nav", "url_route": "lineage", "href": page, "nav_top_level": True},
        {**view, "destination": "dag", "url_route": "dag-lineage", "href": page + "?dag={DAG_ID}"},
    ]


class LazyApp:
    """Every task and scheduler loads the plugin, so the app is built only when the API server first calls it."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await _app()(scope, receive, send)


@functools.cache
def _app() -> Any:
    from airflow.api_fastapi.core_api.security import get_user
    from fastapi import Depends

    from airflow_lineage_provider.web.app import create_app

    def access(user: Any = Depends(get_user)) -> frozenset[str] | None:  # noqa: B008
        return _readable_dags(user)

    return create_app(settings(), access, option=option, in_airflow=True)


def _readable_dags(user: Any) -> frozenset[str] | None:
    """The DAGs that a user may read, or None if that is any DAG at all."""
    from airflow.api_fastapi.app import get_auth_manager
    from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
    from airflow.models import DagModel
    from airflow.utils.session import create_session
    from sqlalchemy import select

    manager = get_auth_manager()
    with create_session() as session:
        existing = set(session.scalars(select(DagModel.dag_id)))
    readable = manager.get_authorized_dag_ids(user=user)
    # Asked with no id, FAB says yes to a user who may read just one DAG. No DAG can have this id.
    any_dag = manager.is_authorized_dag(method="GET", user=user, details=DagDetails(id="*"))
    return None if any_dag and existing <= readable else frozenset(readable)
