import gc
import logging
import random
import sys

import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_lineage_provider.model import WHOLE
from airflow_lineage_provider.sql import analyze
from airflow_lineage_provider.sql.statements.script import MAX_LENGTH
from tests.sql.casefile import CASES

PLAIN = "INSERT INTO kept (a) SELECT x FROM source"
PLAIN_EDGE = {"target": "kept.a", "source": "source.x", "type": "DIRECT", "subtype": "IDENTITY"}


def chain(count, select):
    links = "".join(f", c{n + 1} AS ({select.format(f'c{n}')})" for n in range(count))
    return f"CREATE TABLE t AS WITH c0 AS (SELECT k, x FROM s){links} SELECT x FROM c{count}"


def direct(found):
    return {(edge["target"], edge["source"]) for edge in found["columns"] if edge["type"] == "DIRECT"}


def test_statements_that_defeat_the_parser_cost_only_themselves():
    statements = [
        f"INSERT INTO deep (a) SELECT {'(' * 5000}x{')' * 5000} FROM d",
        chain(500, "SELECT a.k, a.x + b.x AS x FROM {0} a JOIN {0} b ON a.k = b.k"),
        "FROBNICATE THE WIDGETS",
        PLAIN,
    ]
    found = analyze(";".join(statements), "postgres").to_dict()
    assert (found["inputs"], found["outputs"]) == (["d", "s", "source"], ["deep", "kept", "t"])
    assert direct(found) == {("t.x", "s.x"), ("kept.a", "source.x")}
    assert found["errors"] == [
        "Statement 1, deep: Only tables could be looked for, because it is nested more than 200 deep",
        "Statement 3: Only tables could be looked for, because its syntax is not understood",
    ]


LARGE = {
    "columns": ("CREATE TABLE t AS SELECT " + ", ".join(f"c{n}" for n in range(3000)) + " FROM s", 3000),
    "statements": (";".join(f"INSERT INTO t{n} (a) SELECT x FROM s" for n in range(1000)), 1000),
    "branches": ("CREATE TABLE t AS " + " UNION ".join(f"SELECT x FROM s{n}" for n in range(1500)), 1500),
    "terms": ("CREATE TABLE t AS SELECT " + " + ".join(f"c{n}" for n in range(3000)) + " AS a FROM s", 3000),
    "values": ("INSERT INTO t (a, b) VALUES " + f"(1, '{'x' * 92}'), " * 10_000 + "(1, (SELECT x FROM s))", 1),
    "subqueries": ("CREATE TABLE t AS " + "SELECT x FROM (" * 190 + "SELECT x FROM s" + ") q" * 190, 1),
    "calls": ("CREATE TABLE t AS SELECT " + "date(ARRAY[" * 90 + "x" + "])" * 90 + " AS a FROM s", 1),
    "joins": ("CREATE TABLE t AS SELECT s.x FROM s" + "".join(f" JOIN s{n}" for n in range(300)), 1),
    "stars": (chain(500, "SELECT a.* FROM {0} a JOIN {0} b USING (k)"), 1),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_input_is_analysed_in_full(name):
    sql, edges = LARGE[name]
    found = analyze(sql, "postgres").to_dict()
    assert (len(direct(found)), found["errors"]) == (edges, [])


REFUSED = {
    "longer than": " " * (MAX_LENGTH + 1),
    "nested more than 200": "SELECT " + "NOT " * 10_000 + "x",
    "nested more than 200 deep": "SELECT f(" + "x -> " * 10_000 + "1)",
    "too long to parse": "SELECT " + "(SELECT 1 OFFSET " * 40 + "1" + ")" * 40,
    "more than 100,000 columns": chain(40, "SELECT * FROM {0} a, {0} b"),
    "calls are nested": "CREATE PROCEDURE p() AS $$ BEGIN CALL p(); END $$; CALL p()",
    "too much work": "CREATE PROCEDURE p() AS $$ BEGIN " + "CALL p();" * 50 + " END $$; CALL p()",
}


@pytest.mark.parametrize("reason", REFUSED)
def test_input_past_a_limit_is_refused(reason):
    found = analyze([REFUSED[reason], PLAIN], "duckdb" if "deep" in reason else "postgres").to_dict()
    assert any(reason in error for error in found["errors"])
    assert PLAIN_EDGE in found["columns"]


def test_nothing_is_logged_or_quoted_and_the_process_is_left_as_it_was(caplog):
    caplog.set_level(logging.DEBUG)
    limit, dialects = sys.getrecursionlimit(), dict(sqlglot.Dialect.classes)
    script = """CREATE TABLE t AS SELECT json_extract(j, '$[hunter2'), x || 'hunter2' FROM s;
        ALTER USER u PASSWORD 'hunter2'; SELECT 'hunter2' FROM FROM; EXECUTE 'hunter2'; hunter2; SELECT 'hunter2"""
    found = analyze(script, "mysql").to_dict()
    assert len(found["errors"]) == 4
    assert "hunter2" not in str(found) + caplog.text
    assert (sys.getrecursionlimit(), dict(sqlglot.Dialect.classes)) == (limit, dialects)
    assert gc.isenabled()
    sqlglot.parse("CALL others()")
    assert "others" in caplog.text


def check_sound(lineage):
    assert "\0" not in repr(lineage).replace("\\x00", "\0")
    for edge in lineage.edges:
        assert edge.source.name not in (WHOLE, "")
        assert edge.source.dataset in lineage.inputs
        assert edge.target.dataset in lineage.outputs


def mutated(sql, rng):
    words = sql.replace("(", " ( ").replace(")", " ) ").replace(",", " , ").split(" ")
    for _ in range(rng.randint(1, 3)):
        at, donor = rng.randrange(len(words) + 1), rng.choice(CASES).sql.split()
        words[at : at + rng.choice([0, 1, 1, 3])] = rng.choice([[], [rng.choice(donor)]])
    return " ".join(words)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_statements_give_sound_results_and_spare_the_next_text(seed):
    rng = random.Random(seed)
    for case in CASES:
        damaged = mutated(case.sql, rng)
        lineage = analyze([damaged, "DELETE FROM x.y.last"], case.dialect, *case.defaults, case).lineage
        check_sound(lineage)
        assert "x.y.last" in {output.name.lower() for output in lineage.outputs}, damaged


@settings(max_examples=150)
@given(st.text(st.sampled_from([*"'\"`$-/*;()[]{}#@%:?\\\n a1.", "é"]), max_size=30), st.sampled_from(CASES))
def test_any_text_is_survived(text, case):
    check_sound(analyze(text, case.dialect).lineage)


@settings(max_examples=50)
@given(st.lists(st.sampled_from([case for case in CASES if case.title.startswith("inserts: postgres")]), max_size=4))
def test_the_splitter_finds_every_statement_among_comments(cases):
    script = "".join(f"/* ; ' */ {case.sql} -- ; '\n;;" for case in cases)
    assert analyze(script, "postgres") == analyze([case.sql for case in cases], "postgres")
