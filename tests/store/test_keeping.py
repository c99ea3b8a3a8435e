"""What goes in comes out; what is wrong is refused; nothing goes except by pruning."""

import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from airflow_lineage_provider.model import Change, Field, Gap, JobId, Lineage, Schema, merge
from airflow_lineage_provider.store import InvalidEvent, Pruned, Store, StoreError
from airflow_lineage_provider.store.database import Database
from airflow_lineage_provider.store.tables import VERSION_TABLE, metadata
from tests.support.collector import free_port
from tests.support.events import column, declared, foreign, moment, pairs, short, table, task


def rich_event():
    lineage = Lineage(gaps=(Gap("why", table("b"), "y", 1),), schemas={table("b"): Schema((Field("y", "int"),))})
    read = Lineage(columns_read={table("a"): frozenset("xz"), table("b"): frozenset("y")})
    event = foreign("j", 1, "a.x > b.y", "c > e", lineage=merge(lineage, read))
    odd = {"acme": {"nested": [1, 2.5, None, {"nul": "\0", "big": 2**63, "text": "é😀"}]}}
    event["run"]["facets"].update(odd)
    event["job"]["facets"].update(odd, sql={"query": "SELECT 1"}, ownership={"owners": [{"name": "ana"}]})
    event["inputs"][0]["inputFacets"].update(odd)
    event["inputs"][1].update(inputFacets=odd, extra=1)
    event["outputs"][0]["facets"].update(odd)
    return {**event, "unknown": odd}


def test_events_come_back_as_they_were(store):
    bare = {"eventTime": "2026-03-01T02:00:00+01:00", "producer": "p", "job": {"namespace": "n", "name": "j"}}
    events = [
        rich_event(),
        declared("j", 2, "a > b"),
        bare,
        {**bare, "eventTime": "2026-03-02T00:00:00", "run": {"runId": "1", "facets": None}, "inputs": None},
        {"eventTime": "2026-03-03T00:00:00.123456789z", "producer": "p", "dataset": {"namespace": "n", "name": "d"}},
    ]
    sent = copy.deepcopy(events)
    assert (store.add(sent[::-1]).events, store.add(sent).events) == (5, 0)
    assert list(store.events()) == events == sent


def damaged(value):
    """The value with one part, at any depth, left out or replaced by something else."""
    yield from (None, 7, "x\0", [], [7], {"name": 7})
    if isinstance(value, dict):
        for key, item in value.items():
            if not key.startswith("_"):
                yield {other: value[other] for other in value if other != key}
                yield from ({**value, key: bad} for bad in damaged(item))
    elif isinstance(value, list) and value:
        yield from ([bad, *value[1:]] for bad in damaged(value[0]))


def test_a_damaged_event_is_refused_or_can_be_read(emptied):
    accepted = []
    for number, event in enumerate(damaged(rich_event())):
        try:
            Store.check(event)
        except InvalidEvent:
            continue
        accepted.append({**event, "producer": f"source {number}"})
    store = emptied()
    assert 100 < store.add(accepted).events < number - 100
    assert len(list(store.events())) == len(accepted)
    assert "a>b" in pairs(store.around(None))
    assert store.trace(column("b.y"), "upstream").edges
    assert store.dataset(table("b")).gaps
    assert store.job(JobId("default", "j"), runs=1000).runs
    assert list(store.outputs())


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"eventTime": "yesterday"}, "eventTime"),
        ({"eventType": "DONE"}, "eventType"),
        ({"job": None}, "`job`"),
        ({"inputs": [{"name": "a"}]}, r"`namespace`.*inputs\[0\]"),
        ({"outputs": [{"namespace": "n", "name": "a", "facets": {"schema": {"fields": [{}]}}}]}, "lacks its 'name'"),
    ],
)
def test_a_refusal_says_why_and_stores_nothing(store, change, reason):
    with pytest.raises(InvalidEvent, match=reason) as caught:
        store.add([*task("d.t", 1, "a > b"), {**foreign("j", 1), **change}])
    assert caught.value.index == 2
    assert list(store.events()) == []


def test_a_repeated_run_takes_little_space(tmp_path):
    def size_after(minutes):
        wide = [f"a.c{n} > b.c{n}" for n in range(60)]
        with Store(f"sqlite:///{tmp_path}/store.db") as store:
            store.add(event for minute in minutes for event in task("d.t", minute, *wide, sql={"query": str(wide)}))
        return (tmp_path / "store.db").stat().st_size

    first = size_after([0])
    assert (size_after(range(1, 201)) - first) / 200 < 2000  # its two events are 30 kB of JSON


def test_pruning_deletes_only_history(store):
    for day in range(1, 6):
        store.add(task("d.daily", day, f"file{day} > totals"))
    store.add([*task("d.rare", 1, "totals > report"), *task("d.rare", 2, state="FAIL"), declared("j", 1, "a > b")])
    expected = Pruned(runs=4, events=8, datasets=3)
    assert store.prune(moment(4), dry_run=True) == expected
    assert len(store.runs()) == 7
    assert store.prune(moment(4)) == expected
    assert set(map(short, store.dataset_ids())) == {"file4", "file5", "totals", "report", "a", "b"}
    assert store.prune(moment(4)) == Pruned(0, 0, 0)
    store.prune(job=JobId("default", "d.rare"))
    assert pairs(store.around(None)) == {"file5>totals", "a>b"}
    store.prune(dag_id="d")
    assert pairs(store.around(None)) == {"a>b"}


def test_pruning_neither_forgets_a_schema_nor_brings_one_back(store):
    def ddl(name, minute, kind, target):
        schemas = {table(target): Schema((Field("x"),))} if kind == "CREATE" else {}
        lineage = Lineage(outputs=frozenset([table(target)]), changes={table(target): Change(kind)}, schemas=schemas)
        return task(name, minute, lineage=lineage)

    store.add(ddl("d.a", 1, "CREATE", "gone") + ddl("d.b", 2, "DROP", "gone") + ddl("d.b", 3, "CREATE", "kept"))
    store.add(task("d.b", 4, "kept > out"))
    store.prune(moment(9))
    assert (store.schema(table("gone")), store.schema(table("kept")).fields) == (None, (Field("x"),))


def test_the_migrations_make_the_tables_that_the_code_expects(new_url):
    database = Database(new_url())
    with database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
    database.close()


def test_a_store_from_a_newer_release_is_left_alone(new_url):
    database = Database(url := new_url())
    with database.transaction(write=True) as connection:
        connection.execute(sa.text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    database.close()
    with pytest.raises(StoreError, match="newer release"):
        Store(url)


WRITER = """
import sys
from airflow_lineage_provider.store import Store
from tests.support.events import task
print(flush=True)
input()
store = Store(sys.argv[1])
for n in range(10):
    store.add(task(f"d.t{n}", 1, f"a > b{n}") + task("d.mapped", 1, f"a > c{sys.argv[2]}", index=int(sys.argv[2])))
    store.search()
"""


def test_processes_race_to_create_and_fill_a_store(new_url, request):
    url, pipes = new_url(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": request.config.rootpath}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, url, str(n)], **pipes) for n in range(3)]
    for writer in writers:
        writer.stdout.readline()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda writer: writer.communicate(b"\n"), writers))
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    with Store(url) as store:
        assert len(pairs(store.around(None))) == len(list(store.events())) / 2 == 13


def test_a_long_read_sees_one_moment_and_holds_up_no_writer(store):
    store.add(event for minute in range(110) for event in task("d.t", minute))
    stream = store.events()
    next(stream)
    store.add(task("d.t", 200))
    assert len(list(stream)) == 219


def test_a_snapshot_sees_one_moment_and_can_still_be_limited(store):
    store.add(task("d.t", 1, "a > b"))
    with store.snapshot() as view:
        assert pairs(view.around(None)) == {"a>b"}
        store.add(task("d.u", 2, "b > c"))
        assert pairs(view.trace(table("a"), "downstream")) == {"a>b"}
        assert pairs(view.only(["other"]).around(None)) == pairs(view.at(moment(0)).around(None)) == set()


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("postgres://me:hunter2@127.0.0.1:{port}/db?sslpassword=hunter2", "cannot be used"),
        ("postgres://me:x@hunter2@127.0.0.1:{port}/db", "write it as %40"),
        ("postgres://me:x@127.0.0.1/hunter2@127.0.0.1:{port}/db", "write it as %40"),
        ("postgres://me@server:x%40hunter2@127.0.0.1:{port}/db", "cannot be used"),
        ("mysql://me:hunter2@127.0.0.1:{port}/db", "SQLite or PostgreSQL"),
        ("me:hunter2", "not a SQLAlchemy URL"),
        ("sqlite://", "needs a file"),
        ("sqlite:///{folder}/notes.txt", "not a database"),
    ],
)
def test_a_store_that_cannot_be_opened_says_why(tmp_path, url, reason):
    (tmp_path / "notes.txt").write_text("words " * 100)
    with pytest.raises(StoreError, match=reason) as caught:
        Store(url.format(port=free_port(), folder=tmp_path))
    assert "hunter2" not in str(caught.value)
