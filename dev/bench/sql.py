"""CPU time of SQL analysis beside its peers, and of analysis and events as the input grows.

    python dev/bench/sql.py CASES.jsonl... --datahub VENV/bin/python --openlineage VENV/bin/python

Each peer is dev/score.py in a new process of its own interpreter. They take turns, and the fastest round counts.
Without case files, only the growth is measured.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from airflow_lineage_provider.events import read_event, write_events
from airflow_lineage_provider.model import JobId, Observation, Run
from airflow_lineage_provider.sql import analyze

ROOT = Path(__file__).resolve().parents[2]
NAMESPACE = "postgres://db:5432"
RUN = Run(JobId("bench", "dag.task"), "0195f0a4-0000-7000-8000-000000000001")


def wide_select(columns):
    items = ", ".join(f"coalesce(a.c{n}, b.c{n}) AS c{n}" for n in range(columns))
    return f"CREATE TABLE wide AS SELECT {items} FROM a JOIN b ON a.k = b.k"


def cte_chain(ctes):
    links = ", ".join(f"c{n + 1} AS (SELECT k, v + {n} AS v FROM c{n} WHERE k > {n})" for n in range(ctes))
    return f"CREATE TABLE deep AS WITH {links} SELECT k, v FROM c{ctes}"


def long_script(statements):
    return ";\n".join(
        f"INSERT INTO out{n} (k, v) SELECT k, sum(v) FROM in{n} WHERE day = '2027-01-01' GROUP BY k"
        for n in range(statements)
    )


def temp_table_chain(tables):
    steps = (f"CREATE TEMP TABLE t{n + 1} AS SELECT k, v + 1 AS v FROM t{n} WHERE k > {n};\n" for n in range(tables))
    return f"{''.join(steps)}INSERT INTO result (k, v) SELECT k, v FROM t{tables}"


def unions(branches):
    return "CREATE TABLE everything AS " + " UNION ALL ".join(f"SELECT k, v, w FROM part{n}" for n in range(branches))


def values(rows):
    listed = ", ".join(f"({n}, 'name {n}', {n}.5, NULL, DATE '2027-01-01', now())" for n in range(rows))
    return f"INSERT INTO loaded (a, b, c, d, e, f) VALUES {listed}"


SHAPES = {
    wide_select: (20, 1000, 10_000),
    cte_chain: (5, 300, 3000),
    long_script: (5, 500, 5000),
    temp_table_chain: (5, 300, 3000),
    unions: (5, 500, 5000),
    values: (10, 5000, 50_000),
}


def cpu_ms(work):
    """The least of up to five runs, or of as many as fit in a second, and the result."""
    times = []
    while len(times) < 5 and sum(times) < 1:
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times) * 1000, result


def analysis_ms(sql):
    taken, result = cpu_ms(lambda: analyze(sql, "postgres").to_dict())
    assert result["outputs"] and not result["errors"], result["errors"]
    return [taken]


def command_ms(sql, output="json"):
    with tempfile.NamedTemporaryFile("w", suffix=".sql") as file:
        print(sql, file=file, flush=True)
        command = [sys.executable, "-m", "airflow_lineage_provider.cli", "sql", file.name, "--dialect", "postgres"]
        before = os.times()
        subprocess.run([*command, "--format", output], stdout=subprocess.DEVNULL, check=True)
        after = os.times()
    return [(after.children_user + after.children_system - before.children_user - before.children_system) * 1000]


def events_ms(sql):
    lineage = analyze(sql, namespace=NAMESPACE).lineage
    observation = Observation(run=RUN, state="COMPLETE", time=datetime.now(UTC), lineage=lineage)
    writing, (event,) = cpu_ms(lambda: write_events(observation))
    reading, read = cpu_ms(lambda: read_event(event))
    assert read.lineage.edges == lineage.edges
    return [writing, reading]


def growth():
    measures = [
        (["analyze"], analysis_ms, SHAPES),
        (["sql command"], command_ms, SHAPES),
        (["sql --format table"], lambda sql: command_ms(sql, "table"), [wide_select]),
        (["write event", "read event"], events_ms, [wide_select, long_script]),
    ]
    print(f"{'CPU ms':38}{'sizes':20}{'small':>8}{'large':>8}{'10x':>8}")
    for names, measure, shapes in measures:
        for shape in shapes:
            sizes = SHAPES[shape]
            by_size = [measure(shape(size)) for size in sizes]
            for name, *times in zip(names, *by_size, strict=True):
                cells = "".join(f"{taken:8.1f}" if taken < 10 else f"{taken:8.0f}" for taken in times)
                print(
                    f"{name:20}{shape.__name__.replace('_', ' '):18}{'/'.join(map(str, sizes)):20}{cells}", flush=True
                )


def score(python, engine, cases):
    command = [python, ROOT / "dev" / "score.py", "--engine", engine, "--json", cases]
    return json.loads(subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(ROOT)}))


def peers(cases, arms, rounds):
    reports = [{name: score(*arm, cases) for name, arm in arms.items() if arm[0]} for _ in range(rounds)]
    best = {name: min(report[name]["total_cpu_ms"] for report in reports) for name in reports[0]}
    baseline = next(iter(best.values()))
    print(f"{cases.name:18}{'CPU ms':>8}{'speed':>8}{'tables %':>10}{'columns %':>11}")
    for name, report in reports[0].items():
        speed = baseline / best[name]
        print(f"{name:18}{best[name]:8}{speed:7.1f}x{report['tables_exact']:10}{report['columns_exact']:11}")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", type=Path)
    parser.add_argument("--datahub", help="an interpreter with acryl-datahub")
    parser.add_argument("--openlineage", help="an interpreter with openlineage-sql")
    parser.add_argument("--fast", help="an interpreter with attrs and sqlglot[c]")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-growth", action="store_true", help="only compare with the peers")
    args = parser.parse_args()
    arms = {
        "DataHub": (args.datahub, "datahub"),
        "ours": (sys.executable, "ours"),
        "ours, fast": (args.fast, "ours"),
        "openlineage-sql": (args.openlineage, "openlineage-sql"),
    }
    for cases in args.cases:
        peers(cases, arms, args.rounds)
    if not args.no_growth:
        growth()


if __name__ == "__main__":
    main()
