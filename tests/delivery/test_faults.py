"""Backends that fail, in each way, and a host whose relay, disk or outbox does."""

import contextlib
import itertools
import os
import random
import resource
import signal
import sys
import threading
import time
from collections import deque

import psutil
import pytest

from airflow_lineage_provider.delivery import control, intake
from airflow_lineage_provider.delivery.analyst import Analyst, Sources
from airflow_lineage_provider.delivery.outbox import Record, new_name
from airflow_lineage_provider.delivery.queue import Queue
from airflow_lineage_provider.model import Query
from tests.support.collector import Collector, free_port, wait_for
from tests.support.events import NAMESPACE, statements
from tests.support.host import histories, http, new_run, seen, whole

WHOLE = ["START", "COMPLETE"]


def failing(host, name):
    return wait_for(lambda: getattr(host.destination(name), "error", None), 30, f"{name} to fail", pause=0.02)


def jobs(collector):
    return [event["job"]["name"] for event in collector.events if event["eventType"] == "COMPLETE"]


def test_outages_lose_nothing_and_keep_the_order(host, collector):
    """S6. The redirect leads to a page that answers 200, which openlineage-python takes for a delivery."""
    host.configure(transport=http(collector))
    login = {"Location": collector.url + "/login"}
    collector.RequestHandlerClass = type("Login", (collector.RequestHandlerClass,), {"do_GET": _login_page})
    for answer in (503, 500, 404, 403, (302, login), (303, login), (304, {})):
        collector.events.clear()
        collector.answer = lambda *_, answer=answer: answer
        host.send(whole("a"), whole("b"))
        assert str(answer if isinstance(answer, int) else answer[0]) in failing(host, collector.url)
        assert host.destination(collector.url).refused == 0
        collector.answer = lambda *_: 200
        host.drained()
        assert list(histories(collector.events).values()) == [WHOLE, WHOLE]
        assert jobs(collector) == ["a", "b"]


def _login_page(handler):
    handler.send_response(200)
    handler.send_header("Content-Length", "0")
    handler.end_headers()


def test_a_redirect_that_keeps_the_event_is_followed_unless_it_ends_at_a_page(host, collector):
    with Collector() as moved:
        collector.answer = lambda *_: (307, {"Location": moved.url})
        moved.answer = lambda *_: (200, {"Content-Type": "text/html"})
        host.configure(transport=http(collector))
        host.send(whole())
        assert "login page" in failing(host, collector.url)
        moved.answer = lambda *_: 200
        host.drained()
        assert list(histories(moved.events).values()) == [WHOLE]


def test_retry_after_is_honoured(host, collector):
    times = []

    def answer(*_):
        times.append(time.monotonic())
        return (429, {"Retry-After": "1"}) if len(times) == 1 else 200

    collector.answer = answer
    host.configure(transport=http(collector))
    host.send(whole())
    host.drained()
    assert len(collector.events) == 2
    assert times[1] - times[0] >= 1


def test_a_hung_or_dead_destination_holds_up_no_other(host, collector):
    port, release = free_port(), threading.Event()
    with Collector() as hung:
        hung.answer = lambda *_: release.wait() and 200
        children = [{"type": "http", "url": f"http://127.0.0.1:{port}"}, http(hung), http(collector)]
        host.configure(transport={"type": "composite", "transports": children})
        host.send(whole(), whole())
        wait_for(lambda: len(collector.events) == 4)
        assert "refused" in failing(host, f"http://127.0.0.1:{port}")
        release.set()
        with Collector(port) as revived:
            host.drained()
    assert revived.events == hung.events == collector.events


def test_a_corrected_token_delivers_the_backlog_and_neither_token_is_written(host, collector):
    def transport(token):
        return http(collector, auth={"type": "api_key", "apiKey": token})

    collector.answer = lambda _, headers: 200 if headers["Authorization"] == "Bearer right-t0ken" else 401
    host.configure(transport=transport("wrong-t0ken"))
    host.send(whole())
    assert "401" in failing(host, collector.url)
    host.configure(transport=transport("right-t0ken"))
    assert host.command("flush").returncode == 0
    assert list(histories(collector.events).values()) == [WHOLE]
    assert b"t0ken" not in host.on_disk()


@pytest.mark.parametrize("status", [400, 413])
def test_a_refused_event_is_kept_aside_and_can_be_sent_again(host, collector, status):
    collector.answer = lambda event, _: status if (event["job"]["name"], event["eventType"]) == ("b", "START") else 200
    host.configure(transport=http(collector))
    host.send(whole("a"), bad := whole("b"), whole("c"))
    host.drained()
    assert jobs(collector) == ["a", "b", "c"]
    assert host.destination(collector.url).refused == 1
    assert host.command("flush", "--refused").returncode == 1

    collector.answer = lambda *_: 200
    assert host.command("flush", "--refused").returncode == 0
    # The close follows again, since a late START alone would reopen the run.
    assert histories(collector.events)[bad.run.id][-2:] == WHOLE
    assert host.status().size == 0


def test_an_event_that_always_breaks_the_server_holds_up_only_its_own_run(host, collector):
    collector.answer = lambda event, _: 500 if event["job"]["name"] == "poison" else 200
    host.configure(transport=http(collector))
    host.send(whole("poison"), whole("poison"), *(whole(f"good{n}") for n in range(10)))
    wait_for(lambda: len(collector.events) == 20)
    assert list(histories(collector.events).values()) == [WHOLE] * 10
    collector.answer = lambda *_: 200
    assert host.command("flush").returncode == 0
    assert list(histories(collector.events).values()) == [WHOLE] * 12


def test_a_killed_relay_comes_back_by_itself_with_its_credentials(host, collector):
    collector.answer = lambda *_: 503
    host.configure(transport=http(collector, auth={"type": "api_key", "apiKey": "a\\b %s t0ken"}))
    host.send(whole("before"))
    failing(host, collector.url)
    host.relay().kill()
    collector.answer = lambda _, headers: 200 if headers["Authorization"] == "Bearer a\\b %s t0ken" else 401
    host.drained()
    assert jobs(collector) == ["before"]
    assert host.outbox.log.read_text().count(" started, ") == 2


def test_a_record_stays_in_the_inbox_until_its_events_are_on_the_disk(host, monkeypatch):
    with contextlib.closing(Queue(host.outbox.database)) as queue:
        queue.route({"store": "own"}, heirs=(), move=False)
        for _ in range(2):
            host.outbox.append(new_name("w"), Record(whole()).encode())
        synced, analyst = [], Analyst(Sources(host.settings, queue.path, None, None))
        monkeypatch.setattr(intake, "_SLICE", 60)
        monkeypatch.setattr(
            os, "fsync", lambda _: synced.append((host.status().unread, len(queue.waiting("store", 9))))
        )
        intake.take_in(host.outbox, deque(host.outbox.names()), queue, analyst, wake=lambda: None)
    assert (synced, host.outbox.names()) == ([(2, 4)], [])


def test_a_relay_killed_with_its_standby_is_replaced_by_the_next_record(host, collector):
    """S4."""
    collector.answer = lambda *_: 503
    host.configure(transport=http(collector))
    host.send(whole("before"))
    failing(host, collector.url)
    host.kill_relay()
    collector.answer = lambda *_: 200
    host.send(whole("after"))
    host.drained()
    assert jobs(collector) == ["before", "after"]


@pytest.mark.parametrize(("blow", "cause"), [(signal.SIGSEGV, "crashed"), (signal.SIGALRM, "took too long")])
def test_a_record_that_ends_the_analysis_goes_out_with_a_gap(host, collector, blow, cause):
    def query(table):
        return (Query(f"INSERT INTO {table} SELECT x FROM source", NAMESPACE, "shop", "public"),)

    host.configure(transport=http(collector))
    host.send(whole("first", queries=query("a")))
    host.drained()
    [analyst] = host.relay().children()
    analyst.send_signal(blow)
    host.send(whole("fatal", queries=query("b"), lineage=statements("c > d")), whole("next", queries=query("e")))
    host.drained()
    [fatal], [following] = collector.of("fatal", "COMPLETE"), collector.of("next", "COMPLETE")
    assert cause in fatal["run"]["facets"]["extractionError"]["errors"][0]["errorMessage"]
    assert [each["name"] for each in fatal["outputs"]] == ["shop.public.d"]
    assert "INSERT INTO b" in fatal["job"]["facets"]["sql"]["query"]
    assert [each["name"] for each in following["outputs"]] == ["shop.public.e"]


def test_damaged_records_are_set_aside_and_the_rest_go_on(host, collector):
    host.configure(transport=http(collector))
    good = Record(whole("good")).encode()
    for data in (b"", good[:40], os.urandom(300), b"ALP9" + good[4:], good):
        host.outbox.append(new_name("w"), data)
    host.send(whole("later"))
    host.drained()
    assert jobs(collector) == ["good", "later"]
    assert host.status().damaged == 4


@pytest.mark.parametrize("whole_file", [True, False])
def test_a_damaged_queue_is_rebuilt_from_what_can_be_read(host, collector, whole_file):
    collector.answer = lambda *_: 503
    host.configure(transport=http(collector))
    host.send(*(whole(f"job{n}") for n in range(100)))
    wait_for(lambda: getattr(host.destination(collector.url), "waiting", 0) == 200)
    host.kill_relay()
    host.status()  # the last reader to close folds the write-ahead log into the file
    data = bytearray(host.outbox.database.read_bytes())
    # A page of events is one that holds zlib's header many times.
    pages = [at for at in range(0, len(data), 4096) if data.count(b"\x78\x01", at, at + 4096) > 3]
    start, size = (0, len(data)) if whole_file else (pages[len(pages) // 2], 4096)
    data[start : start + size] = random.Random(1).randbytes(size)
    host.outbox.database.write_bytes(data)

    collector.answer = lambda *_: 200
    host.send(whole("later"))
    wait_for(lambda: "later" in jobs(collector))
    host.drained()
    assert host.status().damaged
    assert len(set(jobs(collector))) >= (1 if whole_file else 90)


def test_a_relay_whose_disk_is_full_goes_on_when_there_is_room(host, collector):
    host.configure(transport=http(collector))
    host.send(whole("before"))
    host.drained()
    relay = host.relay()
    relay.rlimit(psutil.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    host.send(whole("during"))
    wait_for(lambda: "stay in the inbox" in host.outbox.log.read_text())
    relay.rlimit(psutil.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    host.drained()
    assert jobs(collector) == ["before", "during"]


def test_at_its_limit_the_outbox_drops_its_oldest_runs_and_says_so(host, collector):
    collector.answer = lambda *_: 503
    host.configure(transport=http(collector), outbox_max_mb=1)
    large = [whole(str(n), run_facets={"x": {"v": os.urandom(20_000).hex()}}) for n in range(40)]
    host.send(*large[:15])
    wait_for(lambda: "over half of its limit" in host.outbox.log.read_text())
    assert host.status().dropped == 0
    host.send(*large[15:])
    wait_for(lambda: not host.outbox.names() and host.status().size <= 1_000_000)
    collector.answer = lambda *_: 200
    assert host.command("flush").returncode == 0
    dropped = host.status().dropped
    assert dropped > 0
    assert jobs(collector) == [str(n) for n in range(dropped // 2, 40)]
    assert f"{dropped} events were dropped" in host.command("doctor").stdout


def test_a_burst_against_a_slow_backend_adds_no_threads_to_the_writer(host, collector):
    """S3: all is appended while the backend has not answered once."""
    release = threading.Event()
    collector.answer = lambda *_: release.wait() and 200
    host.configure(transport=http(collector))
    runs = [new_run(f"dag{n}") for n in range(300)]
    before = set(threading.enumerate())
    host.send(*(seen(run, state) for state, run in itertools.product(WHOLE, runs)))
    assert len(set(threading.enumerate()) - before) <= 1  # the backend's own
    assert collector.events == []
    release.set()
    host.drained()
    assert histories(collector.events) == {run.id: WHOLE for run in runs}


def test_a_long_backlog_goes_in_parallel_but_never_past_a_related_event(host, collector):
    release, busy, overlaps = threading.Event(), set(), []

    def answer(event, _):
        release.wait()
        busy.add(key := object())
        time.sleep(random.uniform(0, 0.004))
        overlaps.append(len(busy))
        busy.remove(key)
        return 200

    collector.answer = answer
    host.configure(transport=http(collector))
    families = []
    for _ in range(12):
        dag, task = new_run("dag"), new_run("dag.task")
        queries = [whole(f"dag.task.query.{n}", parent=task, root=dag) for n in range(12)]
        host.send(seen(dag, "START"), seen(task, "START", parent=dag), *queries)
        host.send(seen(task, "COMPLETE", parent=dag), seen(dag, "COMPLETE"))
        families.append((dag.id, task.id, {query.run.id for query in queries}))
    wait_for(lambda: not host.outbox.names())
    release.set()
    host.drained()
    assert max(overlaps) > 1
    assert list(histories(collector.events).values()) == [WHOLE] * 12 * 14
    arrived = [event["run"]["runId"] for event in collector.events]
    for number, (dag, task, queries) in enumerate(families):
        part = arrived[number * 28 : (number + 1) * 28]
        assert (part[:2], set(part[2:-2]), part[-2:]) == ([dag, task], queries, [task, dag])


def test_the_analyst_ends_itself_when_its_time_is_up(host, monkeypatch):
    program = "from airflow_lineage_provider.delivery import analyst as a; a._BUDGET = 0.01; a._serve(a.Connection(0))"
    monkeypatch.setattr(control, "python", lambda _: [sys.executable, "-c", program])
    sql = "INSERT INTO a SELECT " + ", ".join(f"x{n} + 1" for n in range(20_000)) + " FROM b"
    analyst = Analyst(Sources(host.settings, host.outbox.database, None, None))
    [gap] = analyst.analyse(whole(queries=(Query(sql, NAMESPACE),)), lambda: None).lineage.gaps
    assert gap.reason == "The SQL analysis took too long"
