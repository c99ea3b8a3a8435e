"""How long the page takes to answer in headless Chromium. Run it as ``python -m dev.bench.page``."""

import random
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from airflow_lineage_provider.model import merge
from airflow_lineage_provider.web import export
from dev.bench.warehouse import show
from tests.web import shop
from tests.web.harness import Tab, chromium, serving

ROUNDS = 3
SIZES = ((100, 15), (1_000, 150), (10_000, 1_500))


def tangled_dag(size):
    """One DAG in which each table is built from up to three of the twenty before it."""
    rng, columns = random.Random(1), [f"c{n}" for n in range(20)]
    for n in range(1, size):
        sources = {rng.randrange(max(0, n - 20), n) for _ in range(rng.randint(1, 3))}
        copies = (shop.copy(shop.table(f"t{source}"), shop.table(f"t{n}"), columns) for source in sources)
        yield from shop.task_run("tangled", f"build_{n}", merge(*copies))


def steps(tab, site, file):
    hub = shop.table("hub.events")

    def press(locator):
        locator.dispatch_event("click")  # it may be out of sight
        tab.settled()

    def search():
        tab.page.fill("#search", "copy_0042")
        tab.page.locator("[role=option]", has_text="copy_0042").first.wait_for()

    return {
        "open the hub": lambda: tab.open(site.url, dataset=hub),
        "draw more of its neighbours": lambda: press(tab.page.locator(".more")),
        "trace a column into all of them": lambda: press(tab.row("shop.hub.events.id")),
        "search": search,
        "open the DAG (past 150 datasets, a list)": lambda: tab.open(site.url, dag="tangled"),
        "open one of its tables": lambda: tab.open(site.url, dataset=shop.table("t7")),
        "trace a column through the DAG": lambda: press(tab.row("shop.t7.c0")),
        "select a task": lambda: press(tab.task("tangled.build_7")),
        "open the hub in an export of both": lambda: tab.open(file.as_uri(), dataset=hub),
        "trace its column there": lambda: press(tab.row("shop.hub.events.id")),
    }


def medians(tab, home, neighbours, tables):
    """Take the steps in order, several times over."""
    seconds, file = defaultdict(list), home / "lineage.html"
    with serving(home, [*shop.hub(neighbours), *tangled_dag(tables)]) as site:
        with file.open("w", encoding="utf-8") as out:
            export.write(site.store, None, out)
        for _ in range(ROUNDS):
            for name, step in steps(tab, site, file).items():
                start = time.perf_counter()
                step()
                seconds[f"{name}, s"].append(time.perf_counter() - start)
    return {name: statistics.median(found) for name, found in seconds.items()} | {
        "the export, MB": file.stat().st_size / 1e6
    }


def main(folder):
    with chromium() as browser:
        tab = Tab(browser.new_page(viewport={"width": 1600, "height": 900}))
        columns = [medians(tab, folder / str(size[0]), *size) for size in SIZES]
    show("neighbours of a hub", [neighbours for neighbours, _ in SIZES], ",")
    show("tables of 20 columns in a DAG", [tables for _, tables in SIZES], ",")
    for name in columns[0]:
        show(name, [column[name] for column in columns], ".2f")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
