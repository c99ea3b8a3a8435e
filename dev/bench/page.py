"""How long the page takes to answer in headless Chromium. Run it as ``python -m dev.bench.page``."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from airflow_lineage_provider.model import merge
from airflow_lineage_provider.web import export
from tests.web import shop
from tests.web.harness import Tab, chromium, serving

ROUNDS = 3


def tangled_dag(size):
    """One DAG in which each table is built from up to three of the twenty before it."""
    rng, columns = random.Random(1), [f"c{n}" for n in range(20)]
    for n in range(1, size):
        sources = {rng.randrange(max(0, n - 20), n) for _ in range(rng.randint(1, 3))}
        copies = (shop.copy(shop.table(f"t{source}"), shop.table(f"t{n}"), columns) for source in sources)
        yield from shop.task_run("tangled", f"build_{n}", merge(*copies))


def report(steps):
    """Take the steps in order, several times over, and print each one's median."""
    seconds = {name: [] for name in steps}
    for _ in range(ROUNDS):
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            seconds[name].append(time.perf_counter() - start)
    for name, found in seconds.items():
        print(f"{statistics.median(found):6.2f} s  {name}")


def main(home):
    hub, file = shop.table("hub.events"), home / "lineage.html"
    with chromium() as browser, serving(home, [*shop.hub(1000), *tangled_dag(150)]) as site:
        tab = Tab(browser.new_page(viewport={"width": 1600, "height": 900}))

        def write():
            with file.open("w", encoding="utf-8") as out:
                export.write(site.store, None, out)

        def press(locator):
            locator.dispatch_event("click")  # it may be out of sight
            tab.settled()

        report(
            {
                "open a hub with 1,000 neighbours": lambda: tab.open(site.url, dataset=hub),
                "draw more of them": lambda: press(tab.page.locator(".more")),
                "trace a column into all 1,000": lambda: press(tab.row("shop.hub.events.id")),
                "open a DAG of 150 datasets": lambda: tab.open(site.url, dag="tangled"),
                "select one of its tasks": lambda: press(tab.task("tangled.build_70")),
                "export both as HTML": write,
                "open the hub in that file": lambda: tab.open(file.as_uri(), dataset=hub),
            }
        )
        print(f"{file.stat().st_size / 1e6:6.2f} MB in the file")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
