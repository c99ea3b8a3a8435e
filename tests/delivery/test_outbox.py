import enum
import os
import stat
import tempfile
import threading
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_lineage_provider.delivery.outbox import Outbox, Record, new_name
from airflow_lineage_provider.model import DatasetId, Lineage, Query
from airflow_lineage_provider.settings import Settings
from tests.support.collector import wait_for
from tests.support.events import statements
from tests.support.host import Host, histories, http, new_run, seen, whole

values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63) + 1, 2**63 - 1) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(values, st.text())
def test_a_record_comes_back_as_it_was_written(value, sql):
    fields = {"run_facets": {"x": {"v": value}}, "queries": (Query(sql),), "lineage": statements("a.x > b.y")}
    record = Record(whole(**fields), awaited=True, delivered=("store",))
    assert Record.decode(record.encode()) == record


@given(st.data())
def test_any_damage_to_a_record_is_noticed(data):
    damaged = bytearray(Record(whole()).encode())
    position = data.draw(st.integers(0, len(damaged) - 1))
    if data.draw(st.booleans()):
        del damaged[position:]
    else:
        damaged[position] ^= data.draw(st.integers(1, 255))
    with pytest.raises(ValueError, match="checksum"):
        Record.decode(bytes(damaged))


def test_odd_values_cost_no_event(host, collector):
    """S4: an object that cannot be pickled, and what msgpack or JSON have no form for."""

    class Markup(str):
        pass

    odd = {
        "lock": threading.Lock(),
        "huge": 2**80,
        "nan": float("nan"),
        "when": datetime(2026, 1, 2),
        "marked": Markup("text"),
        "kind": enum.Enum("Kind", {"A": "a"}).A,
    }
    file = DatasetId("file", os.fsdecode(b"/data/caf\xe9.csv"))
    host.configure(transport=http(collector))
    host.send(
        seen(new_run(), "START", run_facets={"odd": odd}, lineage=Lineage(inputs=frozenset([file]))),
        seen(new_run(), "START", run_facets={"keys": {"inner": {None: 1, (1, 2): 2}}}),
    )
    host.drained()
    first, second = collector.events
    facet = {key: value for key, value in first["run"]["facets"]["odd"].items() if key[0] != "_"}
    assert facet == {"lock": "<lock>", "huge": str(2**80), "when": "2026-01-02T00:00:00", "marked": "text", "kind": "a"}
    assert first["inputs"][0]["name"] == "/data/caf\\udce9.csv"
    assert "Facets were left out" in second["run"]["facets"]["extractionError"]["errors"][0]["errorMessage"]


def test_names_keep_their_order_when_the_clock_steps_back(monkeypatch):
    first = new_name("w")
    monkeypatch.setattr("time.time_ns", lambda: 1)
    assert first < new_name("w") < new_name("w")


def test_nothing_is_readable_by_another_user(host):
    previous = os.umask(0)
    try:
        with Host(host.home / "open") as opened:
            opened.send(whole())
            opened.drained()
    finally:
        os.umask(previous)
    private = [opened.home / "lineage", opened.outbox.path, *opened.outbox.path.rglob("*")]
    assert (opened.home / "lineage" / "store.db").exists()
    assert [path for path in private if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_a_folder_that_cannot_be_written_gives_way_to_a_temporary_one(host, collector, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "file").touch()
    host.configure(outbox_dir=tmp_path / "file" / "outbox", transport=http(collector))
    host.send(whole())
    host.drained()
    assert list(histories(collector.events).values()) == [["START", "COMPLETE"]]
    assert Outbox.of(host.settings).path.parent == tmp_path


def test_a_guest_creates_nothing_in_another_users_home(tmp_path):
    outbox = Outbox.for_writing(Settings(home=tmp_path), guest=True)
    assert tmp_path not in outbox.path.parents
    assert list(tmp_path.iterdir()) == []


def test_many_writers_with_threads_and_forks_share_one_relay(host, collector):
    writer = host.configure(transport=http(collector))

    def work():
        for _ in range(3):
            run = new_run()
            writer.append(Record(seen(run, "START")))
            writer.append(Record(seen(run, "COMPLETE")))

    children = []
    for _ in range(32):
        if not (child := os.fork()):
            thread = threading.Thread(target=work)
            thread.start()
            work()
            thread.join()
            os._exit(0)
        children.append(child)
    for child in children:
        os.waitpid(child, 0)
    host.drained()
    assert len(collector.events) == 32 * 12
    assert list(histories(collector.events).values()) == [["START", "COMPLETE"]] * 32 * 6
    wait_for(lambda: len(host.relays()) == 1, 20)
