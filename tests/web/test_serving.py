"""``airflow-lineage serve`` and the routes behind the page."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import requests

from airflow_lineage_provider.cli import main
from tests.support import events
from tests.web import shop
from tests.web.harness import serving


def test_the_command_serves_the_store_on_loopback(tmp_path):
    line = [Path(sys.executable).with_name("airflow-lineage"), "serve", "--port", "0", "--allow-host", "Lineage.test"]
    env = {**os.environ, "AIRFLOW_HOME": str(tmp_path), "AIRFLOW__LINEAGE_PROVIDER__INGEST_TOKEN": "token"}
    with subprocess.Popen(line, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            event, bearer = events.foreign("job", 1, "a > b"), {"Authorization": "Bearer token"}
            requests.post(f"{url}api/v1/lineage", json=event, headers=bearer).raise_for_status()
            found = requests.get(f"{url}api/datasets?text=public.b", headers={"Host": "lineage.test"})
            assert found.json() == [[events.NAMESPACE, "shop.public.b"]]
            assert {c.laddr.ip for c in psutil.Process(server.pid).net_connections()} == {"127.0.0.1"}
        finally:
            server.send_signal(signal.SIGINT)
        assert server.stderr.read() == ""


def test_a_port_in_use_is_explained(site, capsys):
    port = site.url.rstrip("/").rpartition(":")[2]
    assert main(["serve", "--port", port]) == 1
    assert f"cannot listen on 127.0.0.1, port {port}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8765", 200),
        ("127.0.0.1", 200),
        ("[::1]:8765", 200),
        ("rebound.example", 421),
        ("localhost.rebound.example", 421),
        ("127.0.0.1.rebound.example:8765", 421),
        ("under_score.example", 421),
        ("odd!name.example", 421),
        ("[", 421),
    ],
)
def test_only_known_host_names_are_answered(site, host, status):
    for route in ("", "api/datasets"):
        assert requests.get(site.url + route, headers={"Host": host}).status_code == status


def test_the_page_allows_only_its_own_script_and_is_not_cached(site):
    headers = requests.get(site.url).headers
    policy = dict(part.split(" ", 1) for part in headers["Content-Security-Policy"].split("; "))
    assert (policy["default-src"], policy["frame-ancestors"]) == ("'none'", "'self'")
    assert re.fullmatch(r"'sha256-\S+'", policy["script-src"])
    assert headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ([], 200),
        ([["", "\0"]], 200),
        ([["a"]], 422),
        ([["a", "\ud800"]], 422),
        ({"a": "b"}, 422),
        ([["a", "b"]] * 501, 422),
    ],
)
def test_odd_requests_for_a_slice_get_a_clear_answer(site, body, status):
    assert requests.post(f"{site.url}api/slice", json=body).status_code == status


def test_a_user_with_no_dags_sees_nothing(tmp_path):
    with serving(tmp_path, shop.shop(), access=lambda: set()) as site:
        assert requests.get(f"{site.url}api/datasets").json() == []
        part = requests.post(f"{site.url}api/slice", json=[[shop.WAREHOUSE, "shop.core.orders"]]).json()
        assert not any(part.values())


def test_a_restricted_user_learns_only_that_others_use_a_dataset(tmp_path):
    names = [[shop.WAREHOUSE, f"shop.{name}"] for name in ("core.orders", "mart.daily_revenue")]
    with serving(tmp_path, shop.shop(), access=lambda: {"reporting"}) as site:
        part = requests.post(f"{site.url}api/slice", json=names).json()
    assert [facts["restricted"] for facts in part["datasets"]] == [True, False]
    assert not re.search("raw|clean_orders|warehouse-team", json.dumps(part))


def test_a_store_that_cannot_be_read_is_reported_without_its_address(tmp_path):
    with serving(tmp_path) as site:
        site.store.close()
        (tmp_path / "lineage" / "store.db").write_text("not a database" * 100)
        answer = requests.get(f"{site.url}api/datasets")
    assert answer.status_code == 503
    assert "store.db" not in answer.text
