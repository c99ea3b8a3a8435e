"""The commands that read the store."""

import json
import os
import pty
import subprocess
import sys
from textwrap import dedent

import pytest

from airflow_lineage_provider.model import Column, ColumnEdge, DatasetId, Field, Gap, Lineage, Schema
from tests.support.events import foreign, moment, run_of, table, task
from tests.support.manual import blocks

SCRIPT = "from airflow_lineage_provider.cli import main; raise SystemExit(main())"


def owned(name):
    return {"ownership": {"owners": [{"name": name}]}}


@pytest.fixture
def shop(store):
    known = Lineage(schemas={table("clean"): Schema((Field("id", "int", "The key"), Field("net", "numeric")))})
    edges = ["raw.id > clean.id", "raw.amount > clean.net", "raw.status > clean.*"]
    store.add(task("etl.load", 1, "old > raw"))
    store.add(task("etl.load", 2, "api > raw", lineage=Lineage(gaps=(Gap("Not SQL", table("raw")),))))
    store.add(task("etl.clean", 3, *edges, lineage=known, **owned("ana")))
    store.add(task("bi.report", 4, "clean.net > report.total", "raw.id > report.id", **owned("bo")))
    store.add(task("bi.check", 5, "clean >"))
    store.add([foreign("spark", 6, "report > raw", parent=run_of("bi.report", "run_4", -1, 1))])
    store.add(task("bi.report", 7, "clean > report", state="FAIL", attempt=2))


def tree(command, *arguments):
    return command(*arguments, "--format", "tree").out.replace("shop.public.", "")


def test_a_tree_with_a_cycle(shop, command):
    assert tree(command, "downstream", "raw") == dedent("""\
        raw
        ├── report  bi.report
        │   └── raw  spark  (shown elsewhere)
        └── clean  etl.clean
            ├── (no known output)  bi.check
            └── report  bi.report  (shown elsewhere)

        Affects                 Owners  Gaps
        bi.check
        bi.report               bo
        etl.clean               ana
        spark (from bi.report)
        """)


def test_a_tree_goes_on_from_a_datasets_rows(shop, command):
    assert tree(command, "downstream", "raw.status", "--depth", 2).splitlines()[:4] == [
        "raw.status",
        "└── clean (all rows)  etl.clean  (indirect filter)",
        "    ├── (no known output)  bi.check  (reads it)",
        "    └── report.total  bi.report  (identity)",
    ]


def test_a_files_column_is_set_apart_from_its_name(store, command):
    edge = ColumnEdge(Column(DatasetId("s3://lake", "a.csv"), "x"), Column(table("b"), "y"))
    ends = {"inputs": frozenset([edge.source.dataset]), "outputs": frozenset([edge.target.dataset])}
    store.add(task("etl.load", 1, lineage=Lineage(edges=frozenset([edge]), **ends)))
    assert "└── s3://lake/a.csv » x  etl.load" in tree(command, "upstream", "b.y")


def test_export_names_what_it_cannot_find(shop, command, tmp_path):
    assert command("export", "etll", "--format", "html").err.endswith("\n  etl\n")
    assert f"write {tmp_path}/no/a.html:" in command("export", "--format", "html", "-o", tmp_path / "no/a.html").err


def test_the_manuals_python_example(store, capsys):
    ends = {"inputs": frozenset([table("raw")]), "outputs": frozenset([DatasetId("mysql://db:3306", "mart.report")])}
    store.add(task("bi.report", 1, lineage=Lineage(**ends), **owned("bo")))
    exec(blocks("store.md", "python")[1], {})
    assert capsys.readouterr().out == "{'bi.report': ('bo',)}\n"


def test_a_columns_tree(shop, command):
    assert tree(command, "upstream", "report", "--column", "TOTAL", "--at", "2026-03-01T00:05") == dedent("""\
        report.total
        └── clean.net  bi.report  (identity)
            ├── raw.amount  etl.clean  (identity)
            │   └── api  etl.load  (columns not known)
            └── raw.status  etl.clean  (indirect filter)
                └── api  etl.load  (columns not known)

        Comes through  Owners  Gaps
        bi.report      bo
        etl.clean      ana

        May come through  Owners  Gaps
        etl.load                  Not SQL (raw)
        """)


def test_depth_says_what_is_hidden(shop, command):
    assert tree(command, "downstream", "api", "--depth", 1).startswith("api\n└── raw  etl.load\n    └── 2 more\n")


def test_a_long_chain_is_cut_into_trees(store, command):
    store.add(task("d.t", 1, *(f"t{n} > t{n + 1}" for n in range(100))))
    lines = tree(command, "downstream", "t0").splitlines()
    assert max(map(len, lines)) < 80
    assert all(any(f"── t{n}  d.t" in line for line in lines) for n in range(1, 101))


def test_a_wide_job_is_not_listed_pair_by_pair(store, command):
    inputs, outputs = (" ".join(f"{side}{n}" for n in range(30)) for side in "io")
    store.add([*task("d.first", 1, f"a > {inputs}"), *task("d.wide", 2, f"{inputs} > {outputs}")])
    shown = tree(command, "downstream", "a")
    assert (shown.count("  d.wide"), shown.count("└── 30 shown elsewhere")) == (30, 29)


def test_a_pipe_gets_json(shop, command):
    found = command("downstream", "raw", "--column", "amount", "--depth", 2).json()
    assert [(d["name"], d["depth"]) for d in found["datasets"]] == [
        ("shop.public.raw", 0),
        ("shop.public.clean", 1),
        ("shop.public.report", 2),
    ]
    assert found["owners"] == ["ana", "bo"]
    assert {(e["job"]["name"], e["source"]["name"], e["target"]["name"]) for e in found["columns"]} == {
        ("etl.clean", "amount", "net"),
        ("bi.report", "net", "total"),
    }
    assert [flow["job"]["name"] for flow in found["untraced"]] == ["bi.check"]


def test_a_replaced_writer_is_not_taken_for_no_upstream(store, command):
    store.add([*task("d.t", 1, "a > monday"), *task("d.t", 2, "a > tuesday")])
    then = command("upstream", "monday").err.split("--at ")[1].strip()
    assert len(command("upstream", "monday", "--at", then).json()["flows"]) == 1


def test_show(shop, command):
    assert command("show", "clean", "--format", "table").out == dedent("""\
        postgres://db:5432/shop.public.clean
        Last written  2026-03-01 00:03:00 UTC
        Written by    etl.clean (ana)
        Read by       bi.check
                      bi.report (bo)

        Column  Type     Description
        id      int      The key
        net     numeric
        """)
    raw = command("show", "raw").json()
    assert (raw["all_columns"], raw["gaps"][0]["gap"]["reason"]) == (False, "Not SQL")


def test_datasets(shop, command):
    assert command("datasets", "PUBLIC", "rep").json() == [
        {"namespace": "postgres://db:5432", "name": "shop.public.report", "last_written": "2026-03-01T00:04:00Z"}
    ]
    cut = command("datasets", "--limit", 2, "--format", "table")
    assert (len(cut.out.splitlines()), "more than these 2" in cut.err) == (3, True)


@pytest.mark.parametrize(
    ("arguments", "jobs"),
    [
        (["--limit", 2], "bi.report spark"),
        (["etl"], "etl.clean etl.load etl.load"),
        (["bi/run_4"], "spark bi.report"),
        (["load"], "etl.load etl.load"),
        (["etl.clean"], "etl.clean"),
        (["report"], "bi.report spark bi.report"),
    ],
)
def test_runs(shop, command, arguments, jobs):
    assert [run["job"]["name"] for run in command("runs", *arguments).json()] == jobs.split()


def test_runs_as_a_table(shop, command):
    assert command("runs", "--limit", 1, "--format", "table").out == dedent("""\
        Time                     Job                State   Took     DAG run
        2026-03-01 00:07:00 UTC  bi.report (try 2)  failed  0:00:30  run_7
        """)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["show", "reprot"], 3, "shop.public.report"),
        (["upstream", "clean", "--column", "nett"], 3, "\n  net"),
        (["runs", "etl.laod"], 3, "etl.load"),
        (["runs", "etl/run_9"], 3, "etl/run_3"),
        (["datasets", "zzz"], 3, "no dataset matches"),
        (["prune", "--dag", "etll"], 3, "etl"),
        (["prune", "--job", "load"], 3, "etl.load"),
        (["show", "twin"], 4, "shop.public.twin\n  postgres://db:5432/shop.raw.twin"),
        (["runs", "twin"], 4, "shop.raw.twin"),
        (["upstream", "raw", "--at", "noon"], 2, "ISO 8601"),
        (["upstream", "raw", "--depth", "-1"], 2, "whole number"),
        (["prune"], 2, "--before"),
    ],
)
def test_failures_say_what_to_do(shop, store, command, arguments, status, words):
    twins = frozenset([table("twin"), DatasetId("postgres://db:5432", "shop.raw.twin")])
    store.add(task("d.t", 1, lineage=Lineage(inputs=twins)))
    result = command(*arguments)
    assert result.status == status
    assert words in result.err


def test_an_empty_store_says_so(command):
    assert (command("datasets").status, command("datasets").json(), command("runs").json()) == (0, [], [])
    assert "is empty" in command("show", "orders").err


def test_a_store_that_is_no_destination_says_so(command, monkeypatch):
    assert "store_url" not in command("datasets").err
    monkeypatch.setenv("AIRFLOW__LINEAGE_PROVIDER__TRANSPORT", '{"type": "console"}')
    assert "store_url" in command("datasets").err


def test_users_text_stays_text(store, command):
    odd = "[/bold]:smile:\x1b[2J\x9b\u202e\n"
    dataset = DatasetId("custom", f"x{odd}")
    lineage = Lineage(
        inputs=frozenset([dataset]),
        outputs=frozenset([table("out")]),
        edges=frozenset([ColumnEdge(Column(dataset, odd), Column(table("out"), "y"), "DIRECT", odd)]),
        schemas={dataset: Schema((Field(odd, odd, odd),))},
        gaps=(Gap(odd, dataset, odd),),
    )
    store.add(task(f"d.{odd}", 1, lineage=lineage, run=odd, **owned(odd)))
    for *arguments, form in [
        ["datasets", "table"],
        ["show", dataset.name, "table"],
        ["show", "smile", "table"],
        ["runs", "table"],
        ["upstream", "out", "tree"],
        ["upstream", "out", "--column", "y", "tree"],
    ]:
        result = command(*arguments, "--format", form)
        assert r"[/bold]:smile:\x1b[2J\x9b\u202e\n" in result.out + result.err
        assert not set(result.out + result.err) & set("\x1b\x9b\u202e")
    assert command("datasets", "smile").json()[0]["name"] == dataset.name
    assert command("show", dataset.name).out.isascii()


def exported(command, *arguments):
    return [json.loads(line) for line in command("export", "--format", "openlineage", *arguments).out.splitlines()]


def test_export(shop, store, command):
    assert exported(command) == list(store.events())
    assert {event["job"]["name"] for event in exported(command, "bi/run_4")} == {"bi.report", "spark"}
    assert {event["job"]["name"] for event in exported(command, "etl")} == {"etl.load", "etl.clean"}
    assert {e["job"]["name"] for e in exported(command, "raw", "--at", moment(5).isoformat())} == {"etl.load"}


@pytest.mark.parametrize("form", ["openlineage", "html", "prov", "datahub"])
def test_a_failed_export_leaves_the_last_one(shop, command, tmp_path, form):
    (folder := tmp_path / "exports").mkdir()
    assert command("export", "clean", "--format", form, "--output", folder / "out").status == 0
    text = (folder / "out").read_text()
    assert "shop.public.raw" in text
    assert command("export", "missing", "--format", form, "--output", folder / "out").status == 3
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"out": text}


def test_prune(shop, command):
    assert command("prune", "--before", "0d", "--dry-run").json() == {
        "runs": 2,
        "events": 4,
        "datasets": 1,
        "dry_run": True,
    }
    assert command("prune", "--before", "0d", "--format", "text").out == "Deleted 2 runs, 4 events and 1 dataset.\n"
    assert command("show", "old").status == 3


def test_a_terminal_gets_a_tree(shop):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen:
        arguments = [sys.executable, "-c", SCRIPT, "upstream", "raw", "--depth", "1"]
        subprocess.run(arguments, stdout=theirs, stderr=theirs, env={**os.environ, "TERM": "xterm"}, check=True)
        shown = screen.read(10_000).decode()
        os.close(theirs)
    assert "└── " in shown
    assert "Following the lineage" in shown


def test_reading_loads_nothing_heavy(shop):
    script = "import sys; from airflow_lineage_provider.cli import main; main(['show', 'raw']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1].split()
    assert "sqlalchemy" in loaded
    assert not {"airflow", "alembic", "sqlglot", "openlineage", "rich", "fastapi"} & set(loaded)
