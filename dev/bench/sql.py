"""Compare the CPU time of SQL analysis with DataHub's, side by side and uncached.

    python dev/bench/sql.py CASES.jsonl --datahub VENV/bin/python [--fast VENV/bin/python] [--rounds 3]

Each arm is dev/score.py in a new process of its own interpreter. Arms take turns, and the fastest round counts.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def score(python, engine, cases):
    command = [python, ROOT / "dev" / "score.py", "--engine", engine, "--json", cases]
    return json.loads(subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(ROOT)}))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases")
    parser.add_argument("--datahub", required=True, help="an interpreter with acryl-datahub")
    parser.add_argument("--fast", help="an interpreter with attrs and sqlglot[c]")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    arms = {"DataHub": (args.datahub, "datahub"), "ours": (sys.executable, "ours"), "ours, fast": (args.fast, "ours")}
    rounds = [{name: score(*arm, args.cases) for name, arm in arms.items() if arm[0]} for _ in range(args.rounds)]
    best = {name: min(reports[name]["total_cpu_ms"] for reports in rounds) for name in rounds[0]}
    print(f"{'':12}{'CPU ms':>8}{'speed':>8}{'tables %':>10}{'columns %':>11}")
    for name, report in rounds[0].items():
        speed = best["DataHub"] / best[name]
        print(f"{name:12}{best[name]:8}{speed:7.1f}x{report['tables_exact']:10}{report['columns_exact']:11}")


if __name__ == "__main__":
    main()
