"""The page in a real API server, under a URL prefix, with an administrator and a restricted user."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from airflow_lineage_provider.store import Store
from tests.support import events
from tests.support.airflow import Airflow
from tests.web import shop

pytestmark = pytest.mark.airflow

PASSWORDS = {"admin": "admin-password", "analyst": "analyst-password"}
DAGS = """
from airflow.sdk import DAG, BaseOperator

for name in ("ingest", "warehouse", "reporting", "payroll"):
    with DAG(name) as globals()[name]:
        BaseOperator(task_id="clean_orders")
"""
SALARIES, VALUE = ([shop.WAREHOUSE, name] for name in ("shop.audit.salaries", "shop.mart.customer_value"))
ROUTES = [
    ("GET", "", None),
    ("GET", "api/datasets", None),
    ("GET", "api/parts?text=bonus&limit=5", None),
    ("GET", "api/dag?id=payroll", None),
    ("GET", "api/job?namespace=default&name=payroll.bonuses", None),
    ("POST", "api/slice", [SALARIES, VALUE]),
]


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")
    (home / "config").mkdir()
    shutil.copy(Path(__file__).with_name("per_dag.py"), home / "config")
    (home / "simple_auth_manager_passwords.json.generated").write_text(json.dumps(PASSWORDS))
    with Store(f"sqlite:///{home}/lineage/store.db") as store:
        store.add([*shop.shop(), *shop.payroll(), events.foreign("outside", 1, "a > b")])
    config = {
        "CORE__AUTH_MANAGER": "per_dag.PerDag",
        "CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": False,
        "CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,analyst:op",
        "LINEAGE_PROVIDER__INGEST_TOKEN": "ingest-token",
    }
    with Airflow(home, config=config) as server:
        server.url = server.env["AIRFLOW__API__BASE_URL"] = f"{server.url}/team/airflow"
        (home / "dags" / "shop.py").write_text(DAGS)
        yield server.start(["api-server"])


def token(airflow, user):
    login = {"username": user, "password": PASSWORDS[user]}
    return requests.post(f"{airflow.url}/auth/token", json=login).json()["access_token"]


def answers(airflow, bearer):
    headers = {"Authorization": f"Bearer {bearer}"} if bearer else {}
    return [
        requests.request(method, f"{airflow.url}/lineage/{route}", json=body, headers=headers)
        for method, route, body in ROUTES
    ]


def visit(tab, airflow, user, path):
    tab.page.context.add_cookies([{"name": "_token", "value": token(airflow, user), "url": f"{airflow.url}/"}])
    tab.page.goto(airflow.url + path)
    tab.view = tab.page.frame_locator("iframe[title=Lineage]")


def test_every_route_needs_a_login(airflow):
    assert {answer.status_code for answer in answers(airflow, None)} == {401}
    assert {answer.status_code for answer in answers(airflow, "ingest-token")} <= {401, 403}
    assert {answer.status_code for answer in answers(airflow, token(airflow, "admin"))} == {200}


def test_events_need_the_ingest_token_and_no_login(airflow):
    def post(bearer):
        event, headers = events.foreign("outside", 2, "a > b"), {"Authorization": f"Bearer {bearer}"}
        return requests.post(f"{airflow.url}/lineage/api/v1/lineage", json=event, headers=headers).status_code

    assert (post("ingest-token"), post(token(airflow, "admin"))) == (201, 401)


def test_a_restricted_user_gets_nothing_of_other_dags(airflow):
    private = ("bonuses", "payroll-team", "0.07", "salaries", "shop.public.a")
    everything = "".join(answer.text for answer in answers(airflow, token(airflow, "admin")))
    assert all(word in everything for word in private)

    _, datasets, found, dag, job, part = answers(airflow, token(airflow, "analyst"))
    assert (dag.json(), job.status_code) == ([], 404)
    assert VALUE in datasets.json()
    assert [word for word in private if word in datasets.text + found.text + part.text] == []


def test_the_navigation_entry_shows_the_page_and_shares_its_address(airflow, tab):
    visit(tab, airflow, "admin", "/")
    tab.page.get_by_role("link", name="Lineage").click()
    assert "payroll.bonuses" in tab.settled().tasks()

    lit = tab.click(tab.row("shop.core.orders.amount_eur")).lit("direct")
    assert "shop.audit.salaries.bonus" in lit
    tab.page.reload()
    assert tab.settled().lit("direct") == lit
    assert "column=amount_eur" in tab.page.url

    tab.page.evaluate("document.documentElement.classList.add('dark')")
    assert tab.view.locator("html").evaluate("root => root.style.colorScheme") == "dark"


def test_a_dags_tab_shows_its_tasks_and_opens_their_logs(airflow, tab):
    visit(tab, airflow, "analyst", "/dags/warehouse")
    tab.page.locator("a[href$='plugin/dag-lineage']").click()
    assert tab.settled().tasks() == ["warehouse.clean_customers", "warehouse.clean_orders"]

    tab.click(tab.task("warehouse.clean_orders"))
    with tab.page.context.expect_page() as opened:
        tab.section("Recent runs").get_by_role("link").first.click()
    address = urlsplit(opened.value.url)
    assert address.path == "/team/airflow/dags/warehouse/runs/scheduled__2026-03-11/tasks/clean_orders"
    assert address.query == "try_number=1"


def test_a_restricted_user_is_told_that_something_is_left_out(airflow, tab):
    visit(tab, airflow, "analyst", "/plugin/lineage")
    assert "payroll.bonuses" not in tab.settled().tasks()
    tab.click(tab.card("shop.mart.customer_value").locator(".head"))
    assert "Tasks that you may not see" in tab.view.locator("#panel").inner_text()


def test_tasks_load_the_plugins_page_without_the_server():
    script = """
import json, sys
from airflow.configuration import conf
before = set(sys.modules)
from airflow_lineage_provider.integration import page
page.fastapi_apps()
print(json.dumps([[view["href"] for view in page.external_views()], sorted(set(sys.modules) - before)]))
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    addresses, loaded = json.loads(printed.splitlines()[-1])
    assert addresses == ["/lineage/", "/lineage/?dag={DAG_ID}"]
    assert [name for name in loaded if name.startswith(("fastapi", "sqlalchemy")) or ".store" in name] == []
