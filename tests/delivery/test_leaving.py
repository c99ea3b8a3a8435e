"""A task's end: waiting, parking, and the scheduler's side collecting."""

import contextlib
import os
import resource
import threading
import time

import psutil
import pytest
import sqlalchemy as sa
from cryptography.fernet import Fernet

from airflow_lineage_provider import settings
from airflow_lineage_provider.delivery import configuration, control, parking, stay
from airflow_lineage_provider.delivery.stay import DeliveryError, Plan
from airflow_lineage_provider.model import Query
from tests.support.collector import Collector, wait_for
from tests.support.events import NAMESPACE
from tests.support.host import Host, histories, http, new_run, seen, whole

WHOLE = ["START", "COMPLETE"]


class Variables:
    """The columns of Airflow's table that the relay reads. Tests under real Airflow cover the table itself."""

    def __init__(self, path):
        self.url, self.key = f"sqlite:///{path}", Fernet.generate_key().decode()
        self.engine = sa.create_engine(self.url)
        self._run("CREATE TABLE variable (key TEXT UNIQUE, val TEXT, is_encrypted BOOLEAN)")

    def _run(self, sql, *values):
        with self.engine.begin() as connection:
            result = connection.exec_driver_sql(sql, values)
            return result.scalars().all() if result.returns_rows else None

    def set(self, key, value):
        self._run("INSERT INTO variable VALUES (?, ?, 1)", key, Fernet(self.key).encrypt(value.encode()).decode())

    def get(self, key):
        return Fernet(self.key).decrypt(self._run("SELECT val FROM variable WHERE key = ?", key)[0].encode()).decode()

    def names(self):
        return self._run("SELECT key FROM variable ORDER BY key")

    def collect(self, host):
        with self.engine.begin() as connection:
            parking.collect(connection, f"{Fernet.generate_key().decode()},{self.key}", host.outbox)
        host.writer.start_relay()
        host.drained()


@pytest.fixture
def variables(tmp_path):
    return Variables(tmp_path / "airflow.db")


@pytest.fixture
def slow(monkeypatch):
    """However busy the machine, the task is over before its relay starts."""
    monkeypatch.setitem(stay._RELAY_DELAYS, Plan.PARK_IF_QUICK, 90)


@contextlib.contextmanager
def full_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


def test_a_task_that_started_the_relay_waits_for_its_records_and_its_forks(host, collector, variables):
    host.configure(transport=http(collector), flush_timeout=60)
    task = host.task(variables.set)
    task.send(whole())
    if not (child := os.fork()):
        task.send(whole())
        os._exit(0)
    os.waitpid(child, 0)
    assert task.leave() is None
    assert (len(collector.events), variables.names()) == (4, [])


def test_a_quick_task_parks_at_once_and_its_host_only_learns_the_columns(host, collector, variables, tmp_path, slow):
    host.configure(transport=http(collector), flush_timeout=3600)
    task = host.task(variables.set, Plan.PARK_IF_QUICK)
    task.send(whole("first", queries=(Query("CREATE TABLE a (x int, y int)", NAMESPACE, "d", "s"),)))
    assert task.leave() is None
    assert (len(variables.names()), control.is_locked(host.outbox)) == (1, False)

    host.writer.start_relay()
    host.send(whole("second", queries=(Query("CREATE TABLE b AS SELECT * FROM a", NAMESPACE, "d", "s"),)))
    host.drained()
    assert [event["job"]["name"] for event in collector.events] == ["second", "second"]
    assert list(collector.events[-1]["outputs"][0]["facets"]["columnLineage"]["fields"]) == ["x", "y"]
    with Host(tmp_path / "scheduler") as scheduler:
        scheduler.configure(transport=http(collector))
        scheduler.outbox.create()
        variables.collect(scheduler)
    assert [event["eventType"] for event in collector.of("first")] == WHOLE


def test_a_task_that_outlasts_the_delay_has_its_own_relay_deliver(host, collector, variables):
    host.configure(transport=http(collector), flush_timeout=60)
    task, run = host.task(variables.set, Plan.PARK_IF_QUICK), new_run()
    task.send(seen(run, "START"))
    wait_for(lambda: collector.events)
    task.send(seen(run, "COMPLETE"))
    assert task.leave() is None
    assert (histories(collector.events), variables.names()) == ({run.id: WHOLE}, [])


def test_a_quick_task_waits_after_all_if_airflow_will_not_take_its_records(host, collector, slow):
    def refuse(*_):
        raise PermissionError

    host.configure(transport=http(collector), flush_timeout=60)
    task = host.task(refuse, Plan.PARK_IF_QUICK)
    task.send(whole())
    assert task.leave() is None
    assert len(collector.events) == 2


def test_confirming_does_not_wait_for_the_delay(host, collector, variables, slow):
    host.configure(transport=http(collector), flush_timeout=60)
    task = host.task(variables.set, Plan.PARK_IF_QUICK)
    task.send(whole())
    task.confirm()
    assert (len(collector.events), task.leave(), variables.names()) == (2, None, [])


def test_the_scheduler_answers_a_task_that_asks_whether_it_collects(host, variables):
    scheduler = psutil.Process()
    host.writer.own(control.Owner(scheduler.pid, scheduler.create_time(), variables.url, variables.key, "ours"))
    variables.set(parking.OFFER, "asked")
    wait_for(lambda: parking.is_offered(variables.get(parking.OFFER), "ours"))
    assert not parking.is_offered(variables.get(parking.OFFER), "theirs")
    assert not parking.is_offered(f"ours {int(time.time()) - 600}", "ours")


def test_a_scheduler_with_another_fernet_key_does_not_offer_to_collect(host, variables):
    scheduler, key = psutil.Process(), Fernet.generate_key().decode()
    variables.set(parking.OFFER, "asked")
    host.writer.own(control.Owner(scheduler.pid, scheduler.create_time(), variables.url, key, "ours"))
    wait_for(lambda: "InvalidToken" in host.outbox.log.read_text())
    assert variables.get(parking.OFFER) == "asked"


@pytest.fixture
def pod(tmp_path, host, collector):
    """With ``host`` as the scheduler's."""
    host.configure(transport=http(collector))
    with Host(tmp_path / "pod") as pod:
        pod.configure(transport=http(collector), flush_timeout=60)
        yield pod


def run_task(host, park, plan, *observations):
    host.kill_relay()
    task = host.task(park, plan)
    for observation in observations:
        task.send(observation)
    assert task.leave() is None


def superseded(run):
    return seen(run, "ABORT", from_outside=True, only_if_open=True)


def test_a_long_task_that_parks_its_close_is_not_closed_again_by_its_retry(host, pod, collector, variables, slow):
    """Nor is its close dropped because a run of the same id has been through the scheduler."""
    run = new_run()
    host.send(seen(run, "START"), seen(run, "COMPLETE"))
    host.drained()
    task = pod.task(variables.set, Plan.PARK_IF_QUICK)
    task.send(seen(run, "START"))
    pod.writer.start_relay()
    pod.drained()
    pod.kill_relay()  # as after an idle minute
    task.send(seen(run, "FAIL"))
    task.leave()
    assert variables.names()
    variables.collect(host)
    run_task(pod, variables.set, Plan.WAIT_THEN_PARK, superseded(run))
    assert histories(collector.events) == {run.id: [*WHOLE, "START", "FAIL"]}


def test_a_resumed_task_that_delivers_its_close_is_not_closed_again_by_its_retry(host, pod, collector, variables, slow):
    run = new_run()
    run_task(pod, variables.set, Plan.PARK_IF_QUICK, seen(run, "START"))
    variables.collect(host)
    run_task(pod, variables.set, Plan.WAIT_THEN_PARK, seen(run, "FAIL"))
    run_task(pod, variables.set, Plan.PARK_IF_QUICK, superseded(run))
    variables.collect(host)
    assert [event["eventType"] for event in collector.events] == ["START", "FAIL"]


def test_a_relay_that_loads_while_a_task_parks_sends_nothing_twice(host, pod, collector, variables, slow):
    def park(key, value):
        pod.writer.start_relay()
        time.sleep(1.5)
        variables.set(key, value)

    run_task(pod, park, Plan.PARK_IF_QUICK, whole())
    variables.collect(host)
    assert [event["eventType"] for event in collector.events] == WHOLE


@pytest.mark.parametrize(
    ("name", "value", "alike"),
    [
        ("AIRFLOW_HOME", "/elsewhere", True),
        ("AIRFLOW__LINEAGE_PROVIDER__OUTBOX_DIR", "/elsewhere", True),
        ("AIRFLOW__LINEAGE_PROVIDER__STORE_URL", "postgresql://db/other", False),
        ("AIRFLOW__LINEAGE_PROVIDER__INCLUDE_SQL", "false", False),
        ("AIRFLOW__OPENLINEAGE__TRANSPORT", '{"type": "console"}', False),
        ("OPENLINEAGE_URL", "http://127.0.0.1:1", False),
        ("OPENLINEAGE_CONFIG", __file__, False),
        ("AIRFLOW_CONN_HUB", "http://127.0.0.1:1", False),
        ("AIRFLOW_CONN_UNRELATED", "http://127.0.0.1:1", True),
    ],
)
def test_hosts_count_as_alike_only_if_their_events_would_be(monkeypatch, name, value, alike):
    def fingerprint():
        return configuration.fingerprint(settings.load(), settings.file_options())

    monkeypatch.setenv("AIRFLOW__LINEAGE_PROVIDER__DATAHUB_CONN_ID", "hub")
    before = fingerprint()
    monkeypatch.setenv(name, value)
    assert (fingerprint() == before) == alike


def test_a_paused_task_parks_rather_than_waits(host, collector, variables):
    collector.answer = lambda *_: 503
    host.configure(transport=http(collector), flush_timeout=3600)
    task = host.task(variables.set)
    task.send(whole())
    assert "It is parked" in task.leave(hurried=True)
    assert len(variables.names()) == 1


def test_a_task_on_a_lasting_host_leaves_while_the_backend_hangs(host, collector, variables):
    """S1."""
    release = threading.Event()
    collector.answer = lambda *_: release.wait() and 200
    host.configure(transport=http(collector)).wake_relay()
    host.configure(transport=http(collector), flush_timeout=3600)
    task = host.task(variables.set)
    task.send(whole())
    assert task.leave() is None
    assert (collector.events, variables.names()) == ([], [])
    release.set()
    host.drained()
    assert len(collector.events) == 2


def test_a_vanishing_worker_parks_only_what_each_destination_lacks(host, collector, variables, tmp_path):
    with Collector() as down, Host(tmp_path / "pod") as pod:
        down.answer = lambda *_: 503
        both = {"type": "composite", "transports": [http(collector), http(down)]}
        pod.configure(transport=both, flush_timeout=0.2)
        task, run = pod.task(variables.set), new_run()
        for observation in (seen(run, "START"), whole(), seen(run, "COMPLETE")):
            task.send(observation)
        wait_for(lambda: getattr(pod.destination(collector.url), "delivered", 0) == 4)
        wait_for(lambda: pod.destination(down.url).error and not pod.outbox.names())
        assert f"by {down.url}: HTTP 503" in task.leave()
        assert pod.status().waiting == 0

        down.answer = lambda *_: 200
        scheduler = psutil.Process()
        owner = control.Owner(scheduler.pid, scheduler.create_time(), variables.url, variables.key)
        host.configure(transport=both).own(owner)
        wait_for(lambda: len(down.events) == 4)
        host.drained()
    assert down.events == collector.events
    assert variables.names() == []


def test_parked_records_that_come_back_to_their_own_host_are_no_repeats(host, collector, variables):
    collector.answer = lambda *_: 503
    host.configure(transport=http(collector), flush_timeout=0.1)
    task = host.task(variables.set)
    task.send(whole())
    wait_for(lambda: getattr(host.destination(collector.url), "error", None))
    task.leave()
    collector.answer = lambda *_: 200
    variables.collect(host)
    assert list(histories(collector.events).values()) == [WHOLE]


def test_a_task_whose_disk_is_full_parks_its_records(host, collector, variables):
    host.configure(transport=http(collector)).wake_relay()
    parked = {}
    task = host.task(parked.__setitem__)
    with full_disk():
        task.send(whole())
        problem = task.leave()
    assert "could not be written" in problem
    assert os.listdir(host.outbox.inbox) == []
    for key, value in parked.items():
        variables.set(key, value)
    variables.collect(host)
    assert list(histories(collector.events).values()) == [WHOLE]


def test_a_retry_does_not_close_a_run_whose_own_close_is_parked(host, collector, variables):
    host.configure(transport=http(collector)).wake_relay()
    run, parked = new_run(), {}
    task = host.task(parked.__setitem__)
    task.send(seen(run, "START"))
    host.drained()
    with full_disk():
        task.send(seen(run, "FAIL"))
        task.leave()
    host.send(seen(run, "ABORT", from_outside=True, only_if_open=True))
    variables.set(*parked.popitem())
    variables.collect(host)
    assert histories(collector.events) == {run.id: ["START", "FAIL"]}


def test_a_server_whose_disk_was_full_writes_its_records_later_and_in_order(host, collector):
    host.configure(transport=http(collector)).wake_relay()
    with full_disk():
        host.send(seen(run := new_run(), "START"))
    host.send(seen(run, "COMPLETE"))
    host.drained()
    assert histories(collector.events) == {run.id: WHOLE}


def test_where_the_store_is_out_of_reach_all_is_parked_and_no_relay_starts(host, variables):
    task = host.task(variables.set, Plan.PARK)
    for size in (0, 600_000, 600_000, 600_000):
        task.send(whole(run_facets={"x": {"v": os.urandom(size).hex()}}))
    assert task.leave() is None
    assert (len(variables.names()), host.outbox.names(), host.relays()) == (2, [], [])
    variables.collect(host)
    assert host.destination("store").delivered == 8


def test_an_unreadable_variable_is_put_out_of_the_way_and_others_are_not_touched(host, variables):
    variables.set(f"{parking.PREFIX}0", "not a parcel")
    variables.set(parking.OFFER, "no longer true")
    variables.set("lineage-provider.parked-secret.0", "a user's own")
    variables.collect(host)
    assert variables.names() == ["lineage-provider.parked-secret.0", f"unreadable.{parking.PREFIX}0"]


def test_confirming_raises_for_what_failed_since_it_was_last_asked(host, collector, variables):
    collector.answer = lambda event, _: {"refused": 400, "late": 503}.get(event["job"]["name"], 200)
    host.configure(transport=http(collector), flush_timeout=60)
    task = host.task(variables.set)
    task.send(whole("refused"))
    with pytest.raises(DeliveryError, match=r"refused by .* HTTP 400"):
        task.confirm()
    task.send(whole("fine"))
    task.confirm()
    assert len(collector.of("fine")) == 2

    host.configure(transport=http(collector), flush_timeout=0.2)
    task = host.task(variables.set)
    task.send(whole("late"))
    with pytest.raises(DeliveryError, match="not acknowledged in time"):
        task.confirm()
