"""CPU time that lineage takes in a task's own process, for 10, 1,000 and 10,000 datasets, calls or statements.

python -m dev.bench.declaring [SIZE ...]

The DAG in declaring_dag.py runs under `airflow dags test`. The relay's work is not counted. Only 200 statements of
hooks and of engines are kept, and those rows are of the listener alone.
"""

import collections
import json
import sys
import tempfile
from pathlib import Path

from tests.support.airflow import Airflow


def measure(sizes):
    with tempfile.TemporaryDirectory() as home:
        env = {"SIZES": sizes, "AIRFLOW_CONN_LOCAL": {"conn_type": "sqlite", "host": f"{home}/local.db"}}
        config = {
            "CORE__DAGBAG_IMPORT_TIMEOUT": 200,
            "LINEAGE_PROVIDER__FLUSH_TIMEOUT": 0,
            "LINEAGE_PROVIDER__TRANSPORT": {"type": "noop"},
        }
        with Airflow(home, [Path(__file__).with_name("declaring_dag.py")], config, env) as airflow:
            airflow.migrate().command("airflow", "dags", "test", "declaring", "2027-01-01")
        spent = collections.defaultdict(collections.Counter)
        for row, size, seconds in map(json.loads, Path(home, "timings.jsonl").read_text().splitlines()):
            spent[row][size] += seconds
        return spent


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [10, 1_000, 10_000]
    print(f"{'CPU ms in the task':<30}" + "".join(f"{size:>10,}" for size in sizes))
    for row, seconds in measure(sizes).items():
        print(f"{row.replace('_', ' '):<30}" + "".join(f"{seconds[size] * 1000:>10,.1f}" for size in sizes))
