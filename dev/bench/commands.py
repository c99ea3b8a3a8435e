"""Each command's wall time, start-up included, on the demo's store and on two large ones.

python -m dev.bench.commands
"""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import requests

from airflow_lineage_provider.settings import Settings
from airflow_lineage_provider.store import Store
from dev.bench.warehouse import PROGRAM, grow, run_command, show

SIZES = (1_000, 10_000)
DEMO = {"first": "orders.csv", "last": "report.csv", "source": "amount", "result": "average_order"}
WAREHOUSE = {"first": "area7.table0", "last": "area7.table99", "source": "c0", "result": "c0"}

COMMANDS = (
    "--version",
    "sql {home}/query.sql",
    "datasets --format table",
    "datasets --format json",
    "show {last}",
    "show misspelt",
    "runs --format table",
    "upstream {last}",
    "upstream {last} --column {result}",
    "downstream {first} --format tree",
    "downstream {first}.{source} --format tree",
    "downstream {first} --format mermaid",
    "downstream {first} --format dot",
    "export {last} --format html",
    "export --format openlineage",
    "export --format html",
    "export --format prov",
    "export --format datahub -o {home}/out.yml",
    "import {home}/out.yml --dry-run",
    "prune --before 0d",
    "flush",
    "doctor",
)


def environment(home):
    return {"AIRFLOW_HOME": str(home), "PATH": os.defpath}


def best(command, home, names):
    """Of three, unless it is slow."""
    arguments = command.format(home=home, **names), environment(home), 3 if "misspelt" in command else 0
    first = run_command(*arguments)
    return first if first[0] > 1 else min(first, run_command(*arguments), run_command(*arguments))


def first_answer(home):
    began = time.perf_counter()
    with subprocess.Popen([PROGRAM, "serve", "--port", "0"], env=environment(home), stdout=subprocess.PIPE) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline().decode())[0]
            assert requests.get(f"{url}api/datasets").json()
            return time.perf_counter() - began
        finally:
            server.terminate()


def main(folder):
    show("seconds", ["demo", *(f"{size:,}" for size in SIZES)])
    show("demo", [run_command(f"demo --home {folder}/demo", os.environ)[0]], ".2f")
    homes = {folder / "demo": DEMO} | {folder / str(size): WAREHOUSE for size in SIZES}
    for size in SIZES:
        with Store(Settings(home=folder / str(size)).store) as store:
            grow(store, size)
    for home in homes:
        (home / "query.sql").write_text("INSERT INTO b (x) SELECT y FROM a")
    for command in COMMANDS:
        seconds, peaks = zip(*(best(command, home, names) for home, names in homes.items()), strict=True)
        show(re.sub(r"\{home}/|[{}]", "", command), seconds, ".2f")
        if command.startswith("export --format"):
            show("  peak MB", peaks, ".0f")
    show("serve, to its first answer", map(first_answer, homes), ".2f")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
