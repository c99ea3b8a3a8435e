"""``airflow-lineage demo``: the sample pipeline under real Airflow, apart from any that the user has."""

import argparse
import importlib.metadata
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

from airflow_lineage_provider.cli import CommandError

_SAMPLE = Path(__file__).parents[1] / "demo"
_NEEDED = ("pandas", "apache-airflow-providers-sqlite")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--home", type=Path, help="a new or empty folder for the Airflow home (default: a temporary one)"
    )


def run(args: argparse.Namespace) -> int:
    if missing := [name for name in _NEEDED if not list(importlib.metadata.distributions(name=name))]:
        raise CommandError(f"the demo needs more packages: pip install {' '.join(missing)}")
    home = (args.home or Path(tempfile.mkdtemp(prefix="lineage-demo-"))).absolute()
    if home.exists() and any(home.iterdir()):
        raise CommandError(f"{home} is not empty")
    environment = _prepare(home)

    print(f"Setting up Airflow in {home}", flush=True)
    _airflow(home, environment, "db", "migrate")
    print("Running the DAG: CSV files, SQLite, SQL, a report", flush=True)
    _airflow(home, environment, "dags", "test", "shop", date.today().isoformat())
    questions = ("downstream orders.csv", "upstream report.csv --column average_order")
    for question in questions:
        print(f"\n$ airflow-lineage {question}", flush=True)
        subprocess.run(
            [sys.executable, "-m", "airflow_lineage_provider.cli", *question.split(), "--format=tree"],
            env=environment,
            check=True,
        )
    print("\nTo see it as a graph, run this and open the address that it prints:\n")
    print(f"  AIRFLOW_HOME={shlex.quote(str(home))} {shlex.quote(os.path.abspath(sys.argv[0]))} serve")
    return 0


def _prepare(home: Path) -> dict[str, str]:
    shutil.copytree(_SAMPLE, home / "data", ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    (home / "dags").mkdir()
    shutil.copy(_SAMPLE / "pipeline.py", home / "dags")
    # None of the user's settings may apply, or sample events would reach their real backend.
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "OPENLINEAGE"))}
    return kept | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW_CONN_SHOP": json.dumps({"conn_type": "sqlite", "host": str(home / "data" / "shop.db")}),
        "OPENLINEAGE_DISABLED": "true",
    }


def _airflow(home: Path, environment: dict[str, str], *arguments: str) -> None:
    with (home / "airflow.log").open("a") as log:
        command = [sys.executable, "-m", "airflow", *arguments]
        if subprocess.run(command, env=environment, cwd=home, stdout=log, stderr=log, check=False).returncode:
            raise CommandError(f"`airflow {' '.join(arguments)}` failed; see {log.name}")
