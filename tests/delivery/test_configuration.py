"""Which destinations get events, and what a change of them does to a backlog."""

import json
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from airflow_lineage_provider import settings
from airflow_lineage_provider.delivery import configuration, control, secrecy
from airflow_lineage_provider.delivery.outbox import Outbox, Record
from airflow_lineage_provider.delivery.routes import routes
from airflow_lineage_provider.model import Query
from airflow_lineage_provider.store import Store
from tests.support.collector import Collector, free_port, wait_for
from tests.support.events import NAMESPACE
from tests.support.host import histories, http, whole

WEB = json.dumps({"type": "http", "url": "http://user:pw@127.0.0.1:1/hook/abc?token=t"})
MOVED = {"AIRFLOW__LINEAGE_PROVIDER__TRANSPORT": WEB, "AIRFLOW__OPENLINEAGE__DISABLED": "True"}
CONNECTIONS = {"ol": {"password": "k", "extra": {"transport": json.loads(WEB)}}}


@pytest.mark.parametrize(
    ("variables", "file", "expected"),
    [
        ({}, None, ["own store"]),
        ({}, "tags: {job: {transport: rail}}", ["own store"]),
        ({}, f"\ufefftransport: {WEB}\r\n", ["borrowed http://127.0.0.1:1"]),
        ({}, "transport:\n\ttype: console", ["borrowed openlineage"]),
        ({"OPENLINEAGE_URL": "http://127.0.0.1:1"}, None, ["borrowed http://127.0.0.1:1"]),
        ({"OPENLINEAGE_URL": "http://127.0.0.1:1/in?token=ab@cd"}, None, ["borrowed http://127.0.0.1:1"]),
        ({"OPENLINEAGE_URL": "http://u:p@ss@127.0.0.1:1/in?token=ab@cd"}, None, ["borrowed http://127.0.0.1:1"]),
        ({"OPENLINEAGE__TRANSPORT__TYPE": "console"}, None, ["borrowed console"]),
        ({"AIRFLOW__OPENLINEAGE__TRANSPORT": WEB}, None, ["borrowed http://127.0.0.1:1"]),
        ({"AIRFLOW__OPENLINEAGE__TRANSPORT": "{}"}, None, ["own store"]),
        ({"AIRFLOW__OPENLINEAGE__CONFIG_CONN_ID": "ol"}, None, ["borrowed http://127.0.0.1:1"]),
        ({"AIRFLOW__OPENLINEAGE__CONFIG_CONN_ID": "missing"}, None, ["borrowed openlineage"]),
        ({"AIRFLOW__OPENLINEAGE__CONFIG_PATH": "missing.yml"}, None, ["borrowed openlineage"]),
        ({"AIRFLOW__OPENLINEAGE__TRANSPORT": WEB, "AIRFLOW__OPENLINEAGE__DISABLED": "True"}, None, ["own store"]),
        ({"OPENLINEAGE_URL": "http://127.0.0.1:1", "OPENLINEAGE_DISABLED": "true"}, None, ["own store"]),
        ({"AIRFLOW__LINEAGE_PROVIDER__TRANSPORT": WEB}, "transport: {type: console}", ["own http://127.0.0.1:1"]),
        ({**MOVED, "OPENLINEAGE_URL": "http://127.0.0.1:1/hook/abc/"}, None, ["borrowed http://127.0.0.1:1"]),
        ({**MOVED, "AIRFLOW__OPENLINEAGE__TRANSPORT": WEB}, None, ["borrowed http://127.0.0.1:1"]),
        ({**MOVED, "OPENLINEAGE_URL": "http://127.0.0.1:1/other"}, None, ["own http://127.0.0.1:1"]),
        ({"AIRFLOW__LINEAGE_PROVIDER__ATLAS_CONN_ID": "missing"}, None, ["own atlas"]),
        (
            {"AIRFLOW__OPENLINEAGE__TRANSPORT": WEB, "AIRFLOW__LINEAGE_PROVIDER__STORE_URL": "postgresql://u:p@db/x"},
            None,
            ["own store postgresql://db/x", "borrowed http://127.0.0.1:1"],
        ),
    ],
)
def test_destinations(variables, file, expected, tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path), **variables})
    monkeypatch.chdir(tmp_path)
    if file:
        (tmp_path / "openlineage.yml").write_text(file)
    option = settings.file_options()
    loaded = settings.load(option)
    assert [f"{r.audience} {r.name}" for r in routes(loaded, option, CONNECTIONS.__getitem__)] == expected
    borrowed = any("borrowed" in each for each in expected) and not loaded.transport
    assert configuration.borrows_transport(loaded, option) == borrowed
    assert configuration.store_is_written(loaded) == any("store" in each for each in expected)


def stored_jobs(url):
    with Store(url) as store:
        return {event["job"]["name"] for event in store.events()}


def backlog(host, name, count):
    wait_for(lambda: getattr(host.destination(name), "waiting", 0) == count, 30, f"{count} events for {name}")


def test_each_audience_gets_its_own(host, collector):
    host.configure({"OPENLINEAGE_URL": collector.url}, store_url=f"sqlite:///{host.home}/store.db")
    host.send(*(whole(audience, audience=audience) for audience in ("all", "own", "borrowed")))
    host.drained()
    assert {event["job"]["name"] for event in collector.events} == {"all", "borrowed"}
    assert stored_jobs(host.settings.store) == {"all", "own"}


def test_our_own_transport_takes_neither_credentials_nor_the_off_switch_from_openlineage(host, collector):
    tokens = []
    collector.answer = lambda _, headers: tokens.append(headers["Authorization"]) or 200
    theirs = {"OPENLINEAGE__TRANSPORT__AUTH": {"type": "api_key", "apiKey": "theirs"}, "OPENLINEAGE_DISABLED": "true"}
    host.configure(theirs, transport=http(collector))
    host.send(whole())
    host.drained()
    assert tokens == [None, None]


def test_a_backlog_follows_an_edit_of_airflow_cfg(host, collector):
    def edit(url):
        (host.home / "airflow.cfg").write_text(f'[lineage_provider]\ntransport = {{"type": "http", "url": "{url}"}}')

    edit(wrong := f"http://127.0.0.1:{free_port()}")
    host.send(whole(), whole())
    backlog(host, wrong, 4)
    edit(collector.url)
    wait_for(lambda: len(collector.events) == 4)
    assert list(histories(collector.events).values()) == [["START", "COMPLETE"]] * 2
    wait_for(lambda: host.status().size == 0)


def test_a_backlog_outlasts_settings_that_go_missing(host, collector):
    collector.answer = lambda *_: 503
    host.configure(transport=http(collector))
    host.send(whole("early"))
    backlog(host, collector.url, 2)

    host.kill_relay()
    host.configure()
    assert "still wait" in host.command("flush", "--timeout", "1").stderr  # a shell without Airflow's variables
    host.send(whole("meanwhile"))  # Airflow itself without them
    host.drained()
    assert stored_jobs(host.settings.store) == {"early", "meanwhile"}

    collector.answer = lambda *_: 200
    host.configure(transport=http(collector))
    assert host.command("flush").returncode == 0
    assert [event["job"]["name"] for event in collector.events] == ["early", "early"]


def test_a_scheduler_brings_its_own_relay_and_its_configuration_stands_while_it_lives(host, collector):
    scheduler = psutil.Process()
    host.send(whole())
    host.drained()
    former = host.relay().pid
    host.configure(transport=http(collector)).own(
        control.Owner(scheduler.pid, scheduler.create_time(), "sqlite://", "")
    )
    with Collector() as other:
        host.configure(transport=http(other))
        host.send(whole())
        host.drained()
    assert (len(collector.events), len(other.events)) == (2, 0)
    assert host.relay().pid != former


def test_connections_reach_the_relay_without_touching_the_disk(host, collector):
    def task(token):
        host.task(connections={"backend": {"password": token, "extra": {}}})
        host.send(whole())

    collector.answer = lambda _, headers: 200 if headers["Authorization"] == "Bearer new-t0ken" else 401
    host.configure(transport=http(collector, auth={"type": "airflow_connection_api_key", "conn_id": "backend"}))
    task("old-t0ken")
    wait_for(lambda: control.wants_connections(host.outbox))
    task("new-t0ken")
    host.drained()
    assert len(collector.events) == 4
    wait_for(lambda: not control.wants_connections(host.outbox))
    assert b"t0ken" not in host.on_disk()


def test_flush_brings_a_connection_that_was_corrected_in_the_environment(host, collector):
    def configure(token):
        connection = {"AIRFLOW_CONN_BACKEND": {"conn_type": "http", "password": token}}
        auth = {"type": "airflow_connection_api_key", "conn_id": "backend"}
        return host.configure(connection, transport=http(collector, auth=auth))

    collector.answer = lambda _, headers: 200 if headers["Authorization"] == "Bearer new-t0ken" else 401
    configure("old-t0ken")
    host.task(connections={"backend": {"password": "old-t0ken", "extra": {}}})
    host.send(whole())
    backlog(host, collector.url, 2)
    configure("new-t0ken")
    assert host.command("flush").returncode == 0
    assert len(collector.events) == 2


def test_errors_are_described_without_the_configurations_secrets():
    secrecy.protect(
        {"url": "https://ann:p%40ss-w0rd@host/x?sig=abc123", "custom_headers": {"X-Key": "Token k3y-value"}}
    )
    text = secrecy.describe(ValueError("host said:\n\x1b[31mno p@ss-w0rd, k3y-value or /x?sig=abc123"))
    assert text == "ValueError: host said: [31mno ***, *** or /x?***"


@pytest.mark.parametrize("stored", [True, False])
def test_the_next_record_is_analysed_with_the_columns_that_the_last_one_made(host, collector, stored):
    def run(job, sql):
        return whole(job, queries=(Query(sql, NAMESPACE, "shop", "public"),))

    def columns(job):
        [output] = collector.of(job, "COMPLETE")[0]["outputs"]
        return list(output["facets"].get("columnLineage", {}).get("fields", ()))

    host.configure(transport=http(collector), **({"store_url": f"sqlite:///{host.home}/s.db"} if stored else {}))
    host.send(
        run("make", "CREATE TABLE a AS SELECT x, y FROM source"),
        run("copy", "CREATE TABLE b AS SELECT * FROM a"),
        run("drop", "DROP TABLE a"),
        run("blind", "CREATE TABLE c AS SELECT * FROM a"),
    )
    host.drained()
    assert (columns("copy"), columns("blind")) == (["x", "y"], [])


def test_the_relay_is_detached_and_ends_with_its_outbox(host):
    host.send(whole())
    host.drained()
    relay = host.relay()
    assert relay.ppid() != psutil.Process().pid
    assert os.getsid(relay.pid) != os.getsid(0)
    shutil.rmtree(host.outbox.path)
    wait_for(lambda: not host.relays(), 20)


def test_the_relay_ends_when_idle_but_not_while_its_owner_lives(host):
    script = (
        "import sys, pathlib; from airflow_lineage_provider.delivery import relay; relay.IDLE = 0.2;"
        "relay.Relay(relay.Outbox(pathlib.Path(sys.argv[1]))).run()"
    )
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process, control.Pipe(host.outbox):
        owner = control.Owner(process.pid, psutil.Process(process.pid).create_time(), "sqlite://", "")
        control.tell(host.outbox, control.Briefing(owner=owner))
        relay = subprocess.Popen([sys.executable, "-c", script, host.outbox.path])
        host.relay()
        with pytest.raises(subprocess.TimeoutExpired):
            relay.wait(1.5)
    assert relay.wait(20) == 0


def test_a_relay_of_another_version_makes_way(host):
    host.send(whole())
    old = host.relay().pid
    control.tell(host.outbox, control.Briefing(version="99"))
    wait_for(lambda: host.relay().pid != old, 20)
    host.send(whole("after"))
    host.drained()
    assert "after" in stored_jobs(host.settings.store)


def test_an_outbox_left_under_a_former_host_name_is_emptied(host, collector):
    host.configure(transport=http(collector))
    former = Outbox(host.outbox.path.with_name(f"former-{host.outbox.path.name}"))
    former.create()
    former.append("0-w", Record(whole("left behind")).encode())
    try:
        host.send(whole())
        wait_for(lambda: collector.of("left behind", "COMPLETE"), 30)
    finally:
        shutil.rmtree(former.path)


def test_the_service_takes_over_and_keeps_its_own_settings(host, collector):
    tasks = host.writer
    host.send(whole("first"))
    host.drained()
    host.configure(transport=http(collector))
    with subprocess.Popen(host.line("relay"), env=host.environment(), stderr=subprocess.PIPE, text=True) as service:
        try:
            wait_for(lambda: control.relay_pid(host.outbox) == service.pid and not host.relays(), 30)
            tasks.wake_relay(brief=True)
            tasks.append(Record(whole("second")))
        finally:
            service.send_signal(signal.SIGTERM)
        assert collector.url in service.stderr.read()
    assert service.returncode == 0
    assert len(collector.of("second")) == 2


@pytest.mark.parametrize(
    "url",
    [
        "{scheme}:/me:Xk7q2@127.0.0.1:1/db",
        "{scheme}//me:Xk7q2@127.0.0.1:1/db",
        "me:Xk7q2@127.0.0.1:1",
        "{scheme}://me:Xk7q2127.0.0.1:1/db",
        "{scheme}://me:Xk7q2/p#w@127.0.0.1:1/db",
        "{scheme}://127.0.0.1:1/db;password=Xk7q2",
        "jdbc:{scheme}://127.0.0.1:1/db;password=Xk7q2",
        "host=127.0.0.1 password=Xk7q2",
    ],
)
def test_a_malformed_url_shows_no_password(url, host):
    transport = {"type": "http", "url": url.format(scheme="http")}
    host.configure(store_url=url.format(scheme="postgresql"), transport=transport)
    report = host.command("doctor")
    assert report.stdout.count("is failing") == 2
    assert "Xk7q2" not in report.stdout + report.stderr
