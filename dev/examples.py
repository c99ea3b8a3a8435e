"""Run Airflow's bundled example DAGs with and without this package, and compare every task's outcome.

    python dev/examples.py WITHOUT_VENV WITH_VENV

Examples that wait for a person, a clock or another DAG, or that call outside the machine, are left out.
One that takes over a minute is stopped, and listed apart. Use a quiet machine.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LEFT_OUT = re.compile(
    r"HITL|Sensor|\.sensor|TriggerDagRun|requests|httpx|urllib|irtualenv|ObjectStoragePath|kubernetes|Smtp"
)
ENDS = {"success", "failed", "skipped", "upstream_failed", "removed"}
RUN_EACH = """
import os, signal, sys
import airflow.cli.commands.dag_command, airflow.api_fastapi.execution_api.app, airflow.api_fastapi.execution_api.routes
from airflow.__main__ import main

for dag_id, file in zip(sys.argv[1::2], sys.argv[2::2]):
    if not (child := os.fork()):  # so that Airflow is imported only once
        sys.argv = ["airflow", "dags", "test", dag_id, "2027-01-01", "--dagfile-path", file]
        try:
            main()
        finally:
            os._exit(0)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.alarm(60)
    os.waitpid(child, 0)
    signal.alarm(0)
"""
OUTCOMES = """
import json, sqlite3, sys
rows = sqlite3.connect(sys.argv[1]).execute("SELECT dag_id, task_id, state FROM task_instance ORDER BY 1, 2, 3")
print(json.dumps(rows.fetchall()))
"""


def outcomes(venv: Path) -> dict[str, list[list[str]]]:
    with tempfile.TemporaryDirectory() as home:
        environment = {"PATH": f"{venv / 'bin'}:{os.defpath}", "HOME": home, "AIRFLOW_HOME": home}
        environment["AWS_EC2_METADATA_DISABLED"] = "true"

        def run(*command: str) -> str:
            return subprocess.run(command, env=environment, cwd=home, capture_output=True, text=True).stdout

        run("airflow", "db", "migrate")
        run("airflow", "dags", "reserialize")
        dags = json.loads(run("airflow", "dags", "list", "-o", "json").splitlines()[-1])
        found: dict[str, list[list[str]]] = {dag["dag_id"]: [] for dag in dags}
        chosen = {d["dag_id"]: d["fileloc"] for d in dags if not LEFT_OUT.search(Path(d["fileloc"]).read_text())}
        run("python", "-c", RUN_EACH, *(word for pair in chosen.items() for word in pair))
        for dag_id, *outcome in json.loads(run("python", "-c", OUTCOMES, f"{home}/airflow.db")):
            found[dag_id].append(outcome)
        return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venvs", nargs=2, type=lambda text: Path(text).absolute())
    with ThreadPoolExecutor() as pool:
        before, after = pool.map(outcomes, parser.parse_args().venvs)
    stopped = {dag for side in (before, after) for dag, tasks in side.items() if any(s not in ENDS for _, s in tasks)}
    different = sorted(dag for dag in (before.keys() | after.keys()) - stopped if before.get(dag) != after.get(dag))
    for dag in different:
        print(f"{dag}\n  without: {before.get(dag)}\n  with:    {after.get(dag)}")
    print("Stopped:", ", ".join(sorted(stopped)) or "none")
    ran = [tasks for dag, tasks in before.items() if tasks and dag not in stopped]
    print(f"{len(before)} DAGs import; {len(ran)} ran {sum(map(len, ran))} tasks; {len(different)} differ")
    return bool(different)


if __name__ == "__main__":
    sys.exit(main())
