"""A task's end: waiting, parking, and the scheduler's side collecting."""

import contextlib
import os
import resource
import threading

import psutil
import pytest
import sqlalchemy as sa
from cryptography.fernet import Fernet

from airflow_lineage_provider.delivery import control, parking
from airflow_lineage_provider.delivery.writer import DeliveryError
from tests.support.collector import Collector, wait_for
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

    def names(self):
        return self._run("SELECT key FROM variable ORDER BY key")

    def collect(self, host):
        with self.engine.begin() as connection:
            parking.collect(connection, f"{Fernet.generate_key().decode()},{self.key}", host.outbox)
        host.writer.attend()
        host.drained()


@pytest.fixture
def variables(tmp_path):
    return Variables(tmp_path / "airflow.db")


@contextlib.contextmanager
def full_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


def test_a_task_that_started_the_relay_waits_for_its_records_and_its_forks(host, collector, variables):
    task = host.configure(transport=http(collector), flush_timeout=60)
    task.begin(dict, "park")
    task.append(whole())
    if not (child := os.fork()):
        task.append(whole())
        os._exit(0)
    os.waitpid(child, 0)
    assert task.leave(variables.set) is None
    assert (len(collector.events), variables.names()) == (4, [])


def test_a_paused_task_parks_rather_than_waits(host, collector, variables):
    collector.answer = lambda *_: 503
    task = host.configure(transport=http(collector), flush_timeout=3600)
    task.begin(dict, "park")
    task.append(whole())
    assert "It is parked" in task.leave(variables.set, hurried=True)
    assert len(variables.names()) == 1


def test_a_task_on_a_lasting_host_leaves_while_the_backend_hangs(host, collector, variables):
    """S1."""
    release = threading.Event()
    collector.answer = lambda *_: release.wait() and 200
    host.configure(transport=http(collector)).attend()
    task = host.configure(transport=http(collector), flush_timeout=3600)
    task.begin(dict, "park")
    task.append(whole())
    assert task.leave(variables.set) is None
    assert (collector.events, variables.names()) == ([], [])
    release.set()
    host.drained()
    assert len(collector.events) == 2


def test_a_vanishing_worker_parks_only_what_each_destination_lacks(host, collector, variables, tmp_path):
    with Collector() as down, Host(tmp_path / "pod") as pod:
        down.answer = lambda *_: 503
        both = {"type": "composite", "transports": [http(collector), http(down)]}
        task, run = pod.configure(transport=both, flush_timeout=0.2), new_run()
        task.begin(dict, "park")
        pod.send(seen(run, "START"), whole(), seen(run, "COMPLETE"))
        wait_for(lambda: getattr(pod.destination(collector.url), "delivered", 0) == 4)
        wait_for(lambda: pod.destination(down.url).error and not pod.outbox.names())
        assert f"by {down.url}: HTTP 503" in task.leave(variables.set)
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
    task = host.configure(transport=http(collector), flush_timeout=0.1)
    task.begin(dict, "park")
    task.append(whole())
    wait_for(lambda: getattr(host.destination(collector.url), "error", None))
    task.leave(variables.set)
    collector.answer = lambda *_: 200
    variables.collect(host)
    assert list(histories(collector.events).values()) == [WHOLE]


def test_a_task_whose_disk_is_full_parks_its_records(host, collector, variables):
    task = host.configure(transport=http(collector))
    task.attend()
    task.begin(dict, "park")
    parked = {}
    with full_disk():
        task.append(whole())
        problem = task.leave(parked.__setitem__)
    assert "could not be written" in problem
    assert os.listdir(host.outbox.inbox) == []
    for key, value in parked.items():
        variables.set(key, value)
    variables.collect(host)
    assert list(histories(collector.events).values()) == [WHOLE]


def test_a_retry_does_not_close_a_run_whose_own_close_is_parked(host, collector, variables):
    task, run, parked = host.configure(transport=http(collector)), new_run(), {}
    task.attend()
    task.begin(dict, "park")
    task.append(seen(run, "START"))
    host.drained()
    with full_disk():
        task.append(seen(run, "FAIL"))
        task.leave(parked.__setitem__)
    host.send(seen(run, "ABORT", from_outside=True, only_if_open=True))
    variables.set(*parked.popitem())
    variables.collect(host)
    assert histories(collector.events) == {run.id: ["START", "FAIL"]}


def test_a_server_whose_disk_was_full_writes_its_records_later_and_in_order(host, collector):
    host.configure(transport=http(collector)).attend()
    with full_disk():
        host.send(seen(run := new_run(), "START"))
    host.send(seen(run, "COMPLETE"))
    host.drained()
    assert histories(collector.events) == {run.id: WHOLE}


def test_where_the_store_is_out_of_reach_all_is_parked_and_no_relay_starts(host, variables):
    host.writer.begin(dict, "park all")
    host.send(whole(), *(whole(run_facets={"x": {"v": os.urandom(600_000).hex()}}) for _ in range(3)))
    assert host.writer.leave(variables.set) is None
    assert (len(variables.names()), host.outbox.names(), host.relays()) == (2, [], [])
    variables.collect(host)
    assert host.destination("store").delivered == 8


def test_an_unreadable_variable_is_put_out_of_the_way_and_others_are_not_touched(host, variables):
    variables.set(f"{parking.PREFIX}0", "not a parcel")
    variables.set("lineage-provider.parked-secret.0", "a user's own")
    variables.collect(host)
    assert variables.names() == ["lineage-provider.parked-secret.0", f"unreadable.{parking.PREFIX}0"]


def test_confirming_raises_for_what_failed_since_it_was_last_asked(host, collector, variables):
    collector.answer = lambda event, _: {"refused": 400, "late": 503}.get(event["job"]["name"], 200)
    task = host.configure(transport=http(collector), flush_timeout=60)
    task.append(whole("refused"))
    with pytest.raises(DeliveryError, match=r"refused by .* HTTP 400"):
        task.confirm(variables.set)
    task.append(whole("fine"))
    task.confirm(variables.set)
    assert len(collector.of("fine")) == 2

    task = host.configure(transport=http(collector), flush_timeout=0.2)
    task.append(whole("late"))
    with pytest.raises(DeliveryError, match="not acknowledged in time"):
        task.confirm(variables.set)
