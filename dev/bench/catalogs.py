"""CPU time of import, export and the catalogue destinations, on small and large inputs.

    python dev/bench/catalogs.py [--datahub-python PATH]

Servers answer from another process and keep nothing, so the figures are ours alone. With a Python that has
acryl-datahub, DataHub's own reader is timed on the same files.
"""

import argparse
import contextlib
import json
import multiprocessing
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).parents[2]))

from airflow_lineage_provider import naming
from airflow_lineage_provider.catalogs import datahub
from airflow_lineage_provider.catalogs.atlas import Atlas
from airflow_lineage_provider.catalogs.datahub import recipe
from airflow_lineage_provider.catalogs.glue import Glue
from airflow_lineage_provider.integration.importing import import_file
from airflow_lineage_provider.settings import Settings
from airflow_lineage_provider.store import Store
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


class Sink(JsonServer):
    """Accepts anything, and plays a Glue catalogue of 10,000 tables."""

    def answer(self, url, headers, body):
        self.requests.clear()
        if not (call := headers["X-Amz-Target"]):
            return {"name": "known"}
        if call.endswith("GetDatabases"):
            return {"DatabaseList": [{"Name": f"db{n}"} for n in range(100)]}
        columns = [{"Name": f"c{n}", "Type": "int"} for n in range(20)]
        tables = [
            {"Name": name, "CatalogId": "1", "StorageDescriptor": {"Location": f"s3://{body['DatabaseName']}/{name}"}}
            for name in ([body["Name"]] if "Name" in body else [f"t{n}" for n in range(100)])
        ]
        for found in tables:
            found["StorageDescriptor"]["Columns"] = columns
        return {"Table": tables[0], "TableList": tables}


def serve(urls):
    urls.put(Sink().url)
    time.sleep(3600)


def show(what, seconds):
    print(f"  {what:<44}{seconds * 1000:>10.1f} ms", flush=True)


@contextlib.contextmanager
def timed(what):
    start = time.process_time()
    yield
    show(what, time.process_time() - start)


def files(folder, size, their_python):
    """Each entity has three upstreams and five column edges."""
    choose = random.Random(size).randrange
    entries = []
    for n in range(size):
        sources = [f"shop.s{choose(9)}.t{choose(size)}" for _ in range(3)]
        columns = [(sources[k % 3], f"in{k}", f"out{k}") for k in range(5)]
        entries.append(node(f"shop.s{n % 9}.t{n}", *sources, columns=columns))
    path, settings = folder / "lineage.yml", Settings(home=folder)
    path.write_text(yaml.dump({"version": 1, "lineage": entries}, Dumper=yaml.CSafeDumper))
    del entries
    print(f"Lineage file of {size:,} entities, {path.stat().st_size / 1e6:.2f} MB")
    with timed("read and check"):
        recipe.load(path)
    if their_python:
        show("read by acryl-datahub", float(subprocess.check_output([their_python, "-c", THEIR_READER, path])))
    with Store(settings.store) as store:
        for what in "import", "import again":
            with timed(what):
                list(import_file(path, settings, lambda section, key: None, {}.__getitem__))
        with timed("export"), (folder / "export.yml").open("w") as out:
            datahub.write(store, None, out, settings)


def destinations(url):
    a, b = table("shop.public.a"), table("shop.public.b")
    runs = {f"{n:,} columns": event([a], [b], [edge(a, f"c{k}", b, f"c{k}") for k in range(n)]) for n in (10, 5000)} | {
        "10,000 files": event([a], [naming.file(f"s3://lake/{n % 100}/{n}.csv") for n in range(10_000)])
    }
    for kind in datahub.DataHub, Atlas:
        print(kind.__name__)
        destination = kind({"host": url}, Settings())
        destination.send(event([a], [b]))
        for name, sent in runs.items():
            with timed(f"a run with {name}, {len(json.dumps(sent)) // 1000:,} kB"):
                destination.send(sent)


def glue(url):
    print("Glue, with 10,000 tables")
    extra = {"region_name": "eu-west-1", "endpoint_url": url, "glue_timeout": 600}
    catalog = Glue({"login": "dummy", "password": "dummy", "extra": extra})
    orders = table("db1.t1", "arn:aws:glue::")
    parts = [naming.file(f"s3://db1/t1/dt={n}/part.csv") for n in range(10_000)]
    for what, datasets in {
        "the first table": [orders],
        "a table, cached": [orders],
        "the first file, which lists every table": parts[:1],
        "a file, cached": parts[:1],
        "10,000 files, cached": parts,
    }.items():
        with timed(what):
            assert len(catalog.linked(lineage(datasets)).symlinks) == len(datasets)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datahub-python")
    parser.add_argument("--sizes", type=int, nargs="*", default=[10, 5000])
    args = parser.parse_args()
    urls = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(urls,), daemon=True).start()
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as folder:
            files(Path(folder), size, args.datahub_python)
    destinations(url := urls.get())
    glue(url)


if __name__ == "__main__":
    main()
