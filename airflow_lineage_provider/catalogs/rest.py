"""JSON over HTTP, to the server that an Airflow connection names."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import attrs
import msgspec
import requests

from airflow_lineage_provider import uris

Connection = Mapping[str, Any]
"""An Airflow connection's fields, with ``extra`` as a dict."""


class Server:
    """Raises ``requests`` exceptions. The extras have the names that DataHub's recipes and connections use."""

    def __init__(self, connection: Connection, path: str = "") -> None:
        extra = connection.get("extra") or {}
        self.url = _url(connection).removesuffix(path) + path
        self.session = requests.Session()
        self.session.headers.update({"Content-Type": "application/json", **(extra.get("extra_headers") or {})})
        unverified = attrs.converters.to_bool(extra.get("disable_ssl_verification") or False)
        certificate, key = extra.get("client_certificate_path"), extra.get("client_key_path")
        self._options: dict[str, Any] = {
            "timeout": float(extra.get("timeout_sec") or 30),
            "verify": False if unverified else extra.get("ca_certificate_path") or True,
            "cert": (certificate, key) if key else certificate,
            "allow_redirects": False,
        }

    def get(self, path: str, **query: str) -> Any:
        """The answer, or None if there is no such thing."""
        response = self.session.get(self.url + path, params=query, **self._options)
        return None if response.status_code == 404 else _answer(response)

    def post(self, path: str, body: object) -> Any:
        return _answer(self.session.post(self.url + path, msgspec.json.encode(body), **self._options))


def _url(connection: Connection) -> str:
    """The host may be a whole URL. Otherwise the scheme is in ``schema``, as in Airflow's HTTP connections."""
    host = (connection.get("host") or "").strip()
    if "://" not in host:
        secure = "https" in (connection.get("schema"), connection.get("conn_type"))
        host = f"{'https' if secure else 'http'}://{host}"
    uris.check_web_address(host)
    url = urlsplit(host)
    if not url.hostname:
        raise ValueError("the connection has no host")
    if connection.get("port") and not url.port:
        url = url._replace(netloc=f"{url.netloc}:{connection['port']}")
    return url.geturl().rstrip("/")


def _answer(response: requests.Response) -> Any:
    """A redirect is no success, and nor is a web page: both are how a proxy asks for a login."""
    if 200 <= response.status_code < 300:
        try:
            return response.json() if response.content else None
        except requests.JSONDecodeError:
            raise requests.HTTPError(f"HTTP {response.status_code}, but not JSON", response=response) from None
    raise requests.HTTPError(f"HTTP {response.status_code}{_cause(response)}", response=response)


def _cause(response: requests.Response) -> str:
    """What DataHub or Atlas said of the request's content. Other answers may repeat its credentials."""
    try:
        body = response.json()
        cause = str(body.get("errorMessage") or body["message"])
    except ValueError, AttributeError, KeyError:
        return ""
    return f": {cause[:300]}" if response.status_code in (400, 404, 409, 422) else ""
