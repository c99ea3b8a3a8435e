"""The exported file, which runs the same script as the served page."""

import random

import attrs
import pytest

from airflow_lineage_provider.cli import impact
from airflow_lineage_provider.model import WHOLE, DatasetId, Gap, Lineage
from airflow_lineage_provider.store import Store
from airflow_lineage_provider.web import export
from tests.support import events
from tests.web import shop
from tests.web.harness import fragment, serving
from tests.web.test_page import AMOUNT, AMOUNT_PATH


def exported(store, folder, name=None):
    with (path := folder / "lineage.html").open("w", encoding="utf-8") as out:
        export.write(store, name, out)
    return path.as_uri()


def test_the_file_works_with_no_request(tab, site, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_BATCH", 3)  # so that its slices overlap
    url, requested = exported(site.store, tmp_path), []
    served = tab.open(site.url, **AMOUNT).page.inner_text("#panel")
    tab.page.on("request", lambda request: requested.append(request.url))
    tab.open(url, **AMOUNT)
    assert (tab.lit("direct"), tab.page.inner_text("#panel")) == (AMOUNT_PATH, served)
    tab.page.fill("#search", "VALUE mart")
    tab.page.locator("[role=option]").click()
    assert tab.settled().page.get_attribute("[data-start]", "aria-label") == "shop.mart.customer_value"
    assert [address for address in requested if not address.startswith((url, "data:"))] == []


@pytest.mark.parametrize("served", [True, False])
def test_search_finds_columns_and_tasks(tab, site, tmp_path, served):
    tab.open(site.url if served else exported(site.store, tmp_path))
    tab.page.fill("#search", "core amount_E")
    tab.click("[aria-label=Columns] [role=option]")
    assert tab.lit("direct") == AMOUNT_PATH
    tab.page.fill("#search", "clean_cust")
    tab.click("[aria-label=Tasks] [role=option]")
    assert tab.page.inner_text("#panel h2") == "clean_customers"


def test_a_gap_may_hide_a_columns_edge(tab, tmp_path):
    a, b = events.table("a"), events.table("b")
    with Store(f"sqlite:///{tmp_path}/store.db") as store:
        store.add(events.task("d.t", 1, "a.x > b.x", lineage=Lineage(gaps=(Gap("SELECT *", b),))))
        url = exported(store, tmp_path)
    for dataset, other, section in (a, b, "May affect"), (b, a, "May come from"):
        for column, expected in ("x", []), ("y", [str(other)]):
            tab.open(url, traced=dataset, column=column)
            assert tab.listed(f"{section} (columns not traced)") == expected


@pytest.mark.parametrize("served", [True, False])
def test_each_reader_uses_a_column_or_does_not_or_may(tab, tmp_path, served):
    orders = events.table("orders")
    with serving(tmp_path, events.order_readers()) as site:
        tab.open(site.url if served else exported(site.store, tmp_path), traced=orders, column="discount")
        assert tab.listed("Affected tasks") == ["load.net", "bi.average", "ops.purge"]
        assert tab.listed("Tasks that may be affected") == ["bi.dump", "py.export", "py.zip", "model"]
        assert tab.listed("Tasks that write it") == ["load.orders"]
        assert tab.listed("Tasks that may write it") == ["ops.reset"]
        assert tab.listed("Tasks that read only other columns") == ["check.count", "check.status", "load.ids"]
        assert tab.listed("May affect (columns not traced)") == [str(events.table(name)) for name in ("csv", "zip")]
        lit = tab.page.locator("button.task[data-on-path]").evaluate_all("all => all.map(e => e.title)")
        assert set(lit) == {
            "load.net",
            "bi.average",
            "ops.purge",
            "bi.dump",
            "py.export",
            "py.zip",
            "load.orders",
            "ops.reset",
        }


def test_a_dataset_is_exported_with_what_it_touches(tab, site, tmp_path):
    tab.open(exported(site.store, tmp_path, "core.customers"))
    assert tab.cards() == {"shop.raw.customers", "shop.core.customers", "shop.mart.customer_value"}
    assert tab.page.get_attribute("[data-start]", "aria-label") == "shop.core.customers"
    assert tab.page.get_attribute(".more", "title") == "1 hidden upstream: not in this export"
    assert "daily_revenue" not in (tmp_path / "lineage.html").read_text()


def test_a_dag_is_exported_with_its_tasks(tab, site, tmp_path):
    assert tab.open(exported(site.store, tmp_path, "ingest")).tasks() == ["ingest.load_orders", "ingest.load_rates"]


@pytest.mark.parametrize("how", ["served", "exported"])
def test_markup_in_names_and_sql_stays_text(tab, tmp_path, how):
    text = "</script><!--<img src=x onerror=alert(1)> &amp; é #%+'"
    source, target = DatasetId(text, text), DatasetId("file", "__proto__")
    lineage = shop.copy(source, target, [text], [Gap(text)])
    stored = [
        *shop.task_run(text, text, lineage, sql=f"SELECT '{text}", log_url="javascript:alert(1)"),
        *shop.task_run(text, text, lineage, day=1, error=text, log_url="data:text/html,x"),
    ]
    with serving(tmp_path, stored) as site:
        tab.open(site.url if how == "served" else exported(site.store, tmp_path), dataset=source)
        assert tab.cards() == {text, "__proto__"}
        assert tab.click(tab.page.locator(".row").first).page.inner_text("#panel h2") == text
        tab.click(".task")
        assert tab.page.text_content("#panel .sql") == f"SELECT '{text}"
        assert tab.page.text_content(".error") == tab.page.text_content("#panel .warning") == text
        assert tab.page.locator("img, #panel a").count() == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_columns_path_is_the_one_that_the_store_traces(tab, tmp_path, seed):
    """On random graphs, with cycles, filters and tasks that write what they read."""
    rng = random.Random(seed)

    def column(*extra):
        return f"{rng.choice('abcdefg')}.{rng.choice(['x', 'y', *extra])}"

    def lineage(texts):
        """Columns read: not known, all of them, or some."""
        found = events.statements(*texts)
        read = {dataset: {rng.choice(["x", "y", WHOLE])} for dataset in sorted(found.inputs) if rng.random() < 0.7}
        for edge in found.edges:
            read.get(edge.source.dataset, set()).add(edge.source.name)
        return attrs.evolve(found, columns_read=read)

    statements = [[f"{column()} > {column(WHOLE)}" for _ in range(2)] for _ in range(5)]
    others = [[f"{rng.choice('abcdefg')} > {rng.choice(['', '', 'g', 'h'])}"] for _ in range(5)]
    with Store(f"sqlite:///{tmp_path}/store.db") as store:
        for n, texts in enumerate(statements + others):
            store.add(events.task(f"d.t{n}", n, lineage=lineage(texts)))
        tab.open(url := exported(store, tmp_path))
        for start in sorted({events.column(text.split()[0]) for texts in statements for text in texts}):
            tab.page.goto(url + fragment(traced=start.dataset, column=start.name))
            tab.card(start.dataset.name).locator(f"[aria-pressed=true][title={start.name}]").wait_for()
            expected = {f"{found.dataset.name}.{found.name}" for found in store.trace(start, "both").columns}
            assert tab.lit("direct") | tab.lit("indirect") == expected
            graph = store.trace(start, "downstream")
            certain = {job.name for job in graph.jobs if graph.is_certain(job)}
            unknown = {usage.job for usage in store.dataset(start.dataset).usage if usage.uses(start.name) is None}
            assert set(tab.listed("Affected tasks")) == certain
            writing = {job.id.name for job, writes in impact.users(store, start).writers.items() if writes} - certain
            assert set(tab.listed("Tasks that write it")) == writing
            possible = {job.name for job in {*graph.jobs, *unknown}} - certain - writing
            assert set(tab.listed("Tasks that may be affected")) == possible
