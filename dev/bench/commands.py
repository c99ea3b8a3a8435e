"""Wall time of each command, start-up included, on the demo's store: python dev/bench/commands.py"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("airflow-lineage")
COMMANDS = (
    "--version",
    "sql -",
    "datasets",
    "show revenue",
    "runs",
    "upstream report.csv --column average_order",
    "downstream orders.csv",
    "export --format openlineage",
    "export --format prov",
    "export --format datahub",
    "export --format html",
    "flush",
    "doctor",
)


def seconds(command, home):
    began, environment = time.perf_counter(), {"AIRFLOW_HOME": home, "PATH": os.defpath}
    sql = b"INSERT INTO b (x) SELECT y FROM a"
    subprocess.run([PROGRAM, *command.split()], env=environment, input=sql, capture_output=True, check=True)
    return time.perf_counter() - began


with tempfile.TemporaryDirectory() as home:
    subprocess.run([PROGRAM, "demo", "--home", home], capture_output=True, check=True)
    for command in COMMANDS:
        print(f"{command:48}{min(seconds(command, home) for _ in range(3)) * 1000:5.0f} ms", flush=True)
