"""CPU time of import, export and the catalogue destinations, at three sizes.

    python dev/bench/catalogs.py [--datahub-python PATH]

Servers answer from another process and keep nothing, so the figures are ours alone. With a Python that has
acryl-datahub, DataHub's own reader is timed on the two smaller files.
"""

import argparse
import contextlib
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).parents[2]))

from airflow_lineage_provider import naming
from airflow_lineage_provider.catalogs.atlas import Atlas
from airflow_lineage_provider.catalogs.datahub.destination import DataHub
from airflow_lineage_provider.catalogs.glue import Glue
from airflow_lineage_provider.settings import Settings
from tests.catalogs.samples import edge, event, lineage, node, table
from tests.support.catalogs import JsonServer

THEIR_READER = """
import os, sys, time
os.environ["DATAHUB_TELEMETRY_ENABLED"] = "false"
from datahub.ingestion.api.common import PipelineContext
from datahub.ingestion.source.metadata.lineage import LineageFileSource
source = LineageFileSource.create({"file": sys.argv[1], "preserve_upstream": False}, PipelineContext("bench"))
start = time.process_time()
list(source.get_workunits_internal())
print(time.process_time() - start)
"""
READER = """
import sys, time
from airflow_lineage_provider.catalogs.datahub.files import load
start = time.process_time()
load(sys.argv[1])
print(time.process_time() - start)
"""
OPERATOR = """
import sys, time
from airflow_lineage_provider import ImportLineageOperator
operator = ImportLineageOperator(task_id="load", file=sys.argv[1])
start = time.process_time()
operator.execute({})
print(time.process_time() - start)
"""

results = defaultdict(list)


class Sink(JsonServer):
    """Accepts anything, and plays a Glue catalogue with as many tables as the URL's path says."""

    def answer(self, url, headers, body):
        self.requests.clear()
        if not (call := headers["X-Amz-Target"]):
            return [] if url.path.endswith("batchGet") else {"name": "known"}
        size = int(url.path.strip("/"))
        if call.endswith("GetDatabases"):
            return {"DatabaseList": [{"Name": f"db{n}"} for n in range(max(size // 100, 1))]}
        columns = [{"Name": f"c{n}", "Type": "int"} for n in range(20)]
        tables = [
            {
                "Name": name,
                "CatalogId": "1",
                "StorageDescriptor": {"Location": f"s3://{body['DatabaseName']}/{name}", "Columns": columns},
            }
            for name in ([body["Name"]] if "Name" in body else [f"t{n}" for n in range(min(size, 100))])
        ]
        return {"Table": tables[0], "TableList": tables}


def serve(urls):
    urls.put(Sink().url)
    time.sleep(3600)


def record(what, seconds):
    results[what].append(f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms")


@contextlib.contextmanager
def timed(what):
    start = time.process_time()
    yield
    record(what, time.process_time() - start)


def command(what, home, *arguments):
    """Time ``airflow-lineage``, start-up included, and return its peak memory in MB."""
    program = Path(sys.executable).with_name("airflow-lineage")
    environment = {**os.environ, "AIRFLOW_HOME": str(home)}
    with subprocess.Popen([program, *arguments], env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, what
    record(what, usage.ru_utime + usage.ru_stime)
    return usage.ru_maxrss // 1024


def script(what, python, code, path):
    environment = {**os.environ, "AIRFLOW_HOME": str(path.with_name("script"))}
    record(what, float(subprocess.check_output([python, "-c", code, path], env=environment).split()[-1]))


def write_lineage_file(path, size):
    """Each entity has three upstreams and five column edges."""
    choose = random.Random(size).randrange
    with path.open("w") as out:
        out.write("version: 1\nlineage:\n")
        for n in range(size):
            sources = [f"shop.s{(other := choose(size)) % 9}.t{other}" for _ in range(3)]
            columns = [(sources[k % 3], f"in{k}", f"out{k}") for k in range(5)]
            yaml.dump([node(f"shop.s{n % 9}.t{n}", *sources, columns=columns)], out, yaml.CSafeDumper)


def files(folder, size, url, their_python):
    write_lineage_file(path := folder / "lineage.yml", size)
    write_lineage_file(small := folder / "small.yml", 10)
    sink = {"type": "datahub-rest", "config": {"server": url}}
    source = {"type": "datahub-lineage-file", "config": {"file": str(path)}}
    (recipe := folder / "recipe.yml").write_text(yaml.safe_dump({"source": source, "sink": sink}))
    script("Read and check a file of N entities", sys.executable, READER, path)
    if their_python:
        script("  the same, by acryl-datahub", their_python, THEIR_READER, path)
    script("Import it: the operator", sys.executable, OPERATOR, path)
    peak = command("Import it: the command", folder, "import", path)
    results["  its peak memory"].append(f"{peak:,} MB")
    command("Import it again, and send it to DataHub", folder, "import", recipe)
    command("Export it", folder, "export", "--format", "datahub", "--output", folder / "export.yml")
    command("Import 10 entities more", folder, "import", small)


def destinations(size, url):
    a, b = table("shop.public.a"), table("shop.public.b")
    pairs = {table(f"shop.mart.t{n}"): frozenset([table(f"shop.raw.t{n}")]) for n in range(size)}
    runs = {
        "N column edges": event([a], [b], [edge(a, f"c{n}", b, f"c{n}") for n in range(size)]),
        "N files": event([a], [naming.file(f"s3://lake/{n % 100}/{n}.csv") for n in range(size)]),
        "N unrelated tables": event(frozenset().union(*pairs.values()), pairs, sources=pairs),
    }
    for kind in DataHub, Atlas:
        destination = kind({"host": url}, Settings())
        destination.send(event([a], [b]))
        for name, sent in runs.items():
            with timed(f"{kind.__name__}: a run with {name}"):
                destination.send(sent)


def glue(size, url):
    extra = {"region_name": "eu-west-1", "endpoint_url": f"{url}/{size}", "glue_timeout": 600}
    catalog = Glue({"login": "dummy", "password": "dummy", "extra": extra})
    orders = table("db0.t1", "arn:aws:glue::")
    catalog.linked(lineage([orders]))
    parts = [naming.file(f"s3://db0/t1/dt={n}/part.csv") for n in range(size)]
    for what, datasets in {
        "a table, cached": [orders],
        "the first file, which lists N tables": parts[:1],
        "N files, cached": parts,
    }.items():
        with timed(f"Glue: {what}"):
            assert len(catalog.linked(lineage(datasets)).symlinks) == len(datasets)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datahub-python")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 2000, 20_000])
    args = parser.parse_args()
    urls = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(urls,), daemon=True).start()
    url = urls.get()
    for size in args.sizes:  # first, since a child's peak memory starts from this process's
        with tempfile.TemporaryDirectory() as folder:
            files(Path(folder), size, url, size in args.sizes[:2] and args.datahub_python)
    for size in args.sizes:
        destinations(size, url)
        glue(size, url)
    print(f"{'N':44}" + "".join(f"{size:>10,}" for size in args.sizes))
    for what, cells in results.items():
        print(f"{what:44}" + "".join(f"{cell:>10}" for cell in cells))


if __name__ == "__main__":
    main()
