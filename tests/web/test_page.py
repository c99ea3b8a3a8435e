"""The page, as a user meets it in Chromium."""

import itertools

import pytest

from airflow_lineage_provider.model import DatasetId, JobId, Lineage, Symlink
from tests.support import events
from tests.web import shop
from tests.web.harness import serving

ORDERS = shop.table("core.orders")
AMOUNT = {"dataset": ORDERS, "traced": ORDERS, "column": "amount_eur"}
AMOUNT_PATH = {
    "shop.raw.orders.amount",
    "shop.raw.rates.rate",
    "shop.core.orders.amount_eur",
    "shop.mart.daily_revenue.revenue",
    "shop.mart.customer_value.lifetime_value",
    "finance/revenue.csv.revenue",
}


def test_a_small_graph_is_drawn_whole_and_nothing_overlaps(tab, site):
    tab.open(site.url)
    assert (len(tab.cards()), len(tab.tasks())) == (10, 7)
    assert tab.card("shop.raw.rates").locator(".row").all_inner_texts() == ["currency\ntext", "rate\nnumeric"]
    boxes = tab.page.locator(".node").evaluate_all("all => all.map(e => e.getBoundingClientRect().toJSON())")
    assert all(box["left"] >= 0 and box["right"] <= 1600 and box["bottom"] <= 900 for box in boxes)
    for a, b in itertools.combinations(boxes, 2):
        assert a["right"] < b["left"] or b["right"] < a["left"] or a["bottom"] < b["top"] or b["bottom"] < a["top"]


def test_a_column_lights_its_whole_path_beyond_the_depth(tab, site):
    tab.open(site.url, dataset=ORDERS, upstream=0, downstream=0).click(tab.row("shop.core.orders.amount_eur"))
    assert tab.lit("direct") == AMOUNT_PATH
    assert tab.lit("indirect") == {"shop.raw.orders.currency", "shop.raw.rates.currency", "shop.raw.orders.status"}
    dashes = "line => getComputedStyle(line).strokeDasharray"
    assert tab.page.locator("#lines [data-lit=direct]").first.evaluate(dashes) == "none"
    assert tab.page.locator("#lines [data-lit=indirect]").first.evaluate(dashes) != "none"
    assert tab.listed("Affected tasks") == ["reporting.customer_value", "reporting.daily_revenue", "reporting.publish"]
    assert "o.amount * r.rate" in tab.section("SQL of clean_orders").inner_text()

    tab.click("#indirect")
    assert (tab.lit("direct"), tab.lit("indirect")) == (AMOUNT_PATH, set())
    tab.page.mouse.click(20, 80)
    assert tab.settled().cards() == {"shop.core.orders"}


def test_what_a_filter_reaches_is_indirect_all_the_way(tab, site):
    tab.open(site.url, traced=shop.table("raw.orders"), column="status")
    assert tab.lit("direct") == {"shop.raw.orders.status"}
    assert {"shop.core.orders.*", "finance/revenue.csv.revenue"} <= tab.lit("indirect")


def test_a_task_with_no_column_lineage_is_not_shown_as_the_end_of_the_path(tab, site):
    tab.open(site.url, **AMOUNT)
    assert tab.listed("May come from (columns not traced)") == [
        "kafka://broker:9092/shop.orders",
        "s3://landing/fx/rates.csv",
    ]
    assert tab.page.locator("#lines [data-lit=untraced]").count() == 4
    assert "shop.raw.rates: The script's columns are not declared" in tab.section("Gaps on the path").inner_text()


def test_a_tasks_panel_has_its_sql_runs_and_logs(tab, site):
    tab.open(site.url).click(tab.task("warehouse.clean_orders"))
    assert tab.section("SQL").locator("pre").text_content() == shop.QUERIES["warehouse", "clean_orders"]
    runs = tab.section("Recent runs").locator("li")
    assert runs.locator("small").all_inner_texts() == ["Succeeded · 47 s", "Failed · 44 s", "Succeeded · 41 s"]
    assert "deadlock detected" in runs.nth(1).inner_text()
    log = "https://airflow.example.com/dags/warehouse/runs/scheduled__2026-03-11/tasks/clean_orders"
    assert runs.first.get_by_role("link").get_attribute("href") == log


def test_a_datasets_panel_has_its_gaps_and_tasks(tab, site):
    tab.open(site.url).click(tab.card("shop.raw.rates").locator(".head"))
    assert "The script's columns are not declared" in tab.section("Gaps").inner_text()
    assert (tab.listed("Written by"), tab.listed("Read by")) == (["ingest.load_rates"], ["warehouse.clean_orders"])
    assert "9 Mar 2026, 02:00" in tab.page.inner_text("#panel dl")
    assert tab.page.locator(".card:has(.gap)").count() == 1

    tab.card("shop.raw.rates").locator(".head").dblclick()
    assert tab.settled().page.get_attribute("[data-start]", "aria-label") == "shop.raw.rates"


def test_depth_hides_neighbours_and_counts_them(tab, site):
    tab.open(site.url, dataset=ORDERS, upstream=0, downstream=1)
    assert tab.cards() == {"shop.core.orders", "shop.mart.daily_revenue", "shop.mart.customer_value"}
    assert tab.card("shop.core.orders").locator(".more").all_inner_texts() == ["+2"]

    assert len(tab.click("#upstream-more").cards()) == 5
    assert tab.card("shop.core.orders").locator(".more").count() == 0
    assert "shop.core.customers" in tab.click(tab.card("shop.mart.customer_value").locator(".more.upstream")).cards()


def test_an_address_brings_back_the_view_and_back_undoes_a_step(tab, site):
    tab.open(site.url, dataset=ORDERS, upstream=0, downstream=0).click(".more.downstream")
    before = tab.cards()
    tab.click(tab.row("shop.core.orders.amount_eur")).click(tab.task("reporting.publish"))
    view = tab.cards(), tab.lit("direct"), tab.page.inner_text("#panel")
    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.click("#share").page.get_by_text("Link copied").wait_for()
    link = tab.page.evaluate("navigator.clipboard.readText()")

    tab.page.go_back()
    tab.page.go_back()
    tab.page.locator("#panel").wait_for(state="hidden")
    assert tab.cards() == before
    tab.page.goto("about:blank")
    tab.page.goto(link)
    assert (tab.settled().cards(), tab.lit("direct"), tab.page.inner_text("#panel")) == view


def test_the_keyboard_alone_searches_traces_and_clears(tab, site):
    tab.open(site.url).press("/")
    tab.page.keyboard.type("CORE orders")
    tab.press("Enter")
    tab.page.locator("[data-start]").wait_for()
    tab.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "Enter")
    assert tab.lit("direct") == AMOUNT_PATH
    tab.press("ArrowLeft", "Enter")
    assert tab.page.inner_text("#panel h2") == "clean_orders"
    tab.press("Escape")
    assert (tab.lit("direct"), tab.page.is_visible("#panel")) == (set(), False)
    tab.press("ArrowRight", "ArrowRight", "ArrowRight", "c")
    assert "dataset=shop.mart." in tab.page.url
    tab.press("?")
    assert tab.page.is_visible("dialog")


def test_dragging_pans_and_the_wheel_zooms_about_the_pointer(tab, site):
    head = tab.open(site.url).card("shop.core.orders").locator(".head")
    start, mouse = head.bounding_box(), tab.page.mouse
    mouse.move(start["x"] + 10, start["y"] + 10)
    mouse.down()
    mouse.move(start["x"] + 110, start["y"] + 60, steps=4)
    mouse.up()
    moved = head.bounding_box()
    assert (moved["x"] - start["x"], moved["y"] - start["y"]) == pytest.approx((100, 50), abs=1)
    assert not tab.settled().page.is_visible("#panel")

    scale = tab.page.inner_text("#scale")
    mouse.move(moved["x"], moved["y"])
    mouse.wheel(0, -100)
    tab.page.locator("#scale", has_not_text=scale).wait_for()
    zoomed = head.bounding_box()
    assert zoomed["width"] > 1.1 * moved["width"]
    assert (zoomed["x"], zoomed["y"]) == pytest.approx((moved["x"], moved["y"]), abs=1)


def test_the_theme_follows_the_system_until_it_is_switched(tab, site):
    def is_dark():
        return tab.page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128")

    tab.open(site.url)
    assert not is_dark()
    tab.page.emulate_media(color_scheme="dark")
    assert is_dark()
    tab.click("#theme").open(site.url)
    assert not is_dark()


def test_a_hub_draws_a_few_neighbours_and_lists_them_all(tab, tmp_path):
    with serving(tmp_path, shop.hub(1000)) as site:
        assert tab.open(site.url).page.locator("#catalogue .entry").count() == 60
        tab.open(site.url, dataset=shop.table("hub.events"))
        assert (len(tab.cards()), tab.page.inner_text(".more")) == (13, "+988")
        assert (len(tab.click(".more").cards()), tab.page.inner_text(".more")) == (25, "+976")

        affected = tab.click(tab.row("shop.hub.events.id")).section("Affects")
        assert affected.locator(".count").inner_text() == "1,000"
        affected.locator("input").fill("0987")
        assert tab.click(affected.locator(".entry")).lit("direct") == {"shop.hub.events.id", "shop.hub.copy_0987.id"}


def test_a_wide_table_folds_its_columns_but_never_a_lit_one(tab, tmp_path):
    names = [f"c{n:02}" for n in range(40)]
    with serving(tmp_path, shop.task_run("d", "t", shop.copy(shop.table("a"), shop.table("b"), names))) as site:
        fold = tab.open(site.url).card("shop.a").locator(".fold")
        assert fold.inner_text() == "32 more columns"
        assert tab.click(fold).click(tab.row("shop.a.c17")).lit("direct") == {"shop.a.c17", "shop.b.c17"}
        assert tab.card("shop.b").locator(".fold").inner_text() == "31 more columns"


def test_independent_statements_of_one_task_are_not_joined(tab, tmp_path):
    with serving(tmp_path, events.task("d.t", 1, "a > b", "c > d")) as site:
        tab.open(site.url, dataset=events.table("a"), task=JobId("default", "d.t"))
        assert tab.cards() == {"shop.public.a", "shop.public.b"}
        assert tab.listed("Writes") == [str(events.table("b")), str(events.table("d"))]


def test_a_path_crosses_from_a_file_to_its_table_but_not_to_other_files(tab, tmp_path):
    first, second = (DatasetId("s3://lake", f"orders/{n}.csv") for n in (1, 2))
    stored = list(events.task("d.read", 3, "orders.id > totals.id"))
    for source, file in (("a", first), ("b", second)):
        written = shop.copy(events.table(source), file, ["id"])
        link = Symlink(file, events.table("orders"))
        lineage = Lineage(inputs=written.inputs, outputs=written.outputs, edges=written.edges, symlinks={link})
        stored += events.task(f"d.write_{source}", 1, lineage=lineage)
    with serving(tmp_path, stored) as site:
        tab.open(site.url, traced=events.table("a"), column="id")
        assert tab.lit("direct") == {f"shop.public.{name}.id" for name in ("a", "orders", "totals")} | {
            "orders/1.csv.id"
        }
        assert tab.page.locator(".same").count() == 2
        lefts = [tab.card(name).bounding_box()["x"] for name in ("orders/1.csv", "orders/2.csv", "shop.public.orders")]
        assert lefts[0] == lefts[1] < lefts[2]


@pytest.mark.parametrize(
    ("query", "state", "heading"),
    [
        ("", {}, "No lineage to show yet"),
        ("?dag=new", {}, "No lineage for this DAG yet"),
        ("", {"dataset": ORDERS}, "No such dataset"),
    ],
)
def test_an_empty_page_says_why(tab, tmp_path, query, state, heading):
    with serving(tmp_path) as site:
        assert tab.open(site.url + query, **state).page.inner_text(".message:visible h2") == heading
        assert not tab.page.is_visible("#notice")


def test_the_page_says_when_the_store_is_no_destination(tab, tmp_path):
    with serving(tmp_path, transport={"type": "console"}) as site:
        assert "set [lineage_provider] store_url" in tab.open(site.url).page.inner_text("#notice")


def test_a_garbled_address_still_draws(tab, site):
    tab.open(site.url, dataset=ORDERS, upstream="x", downstream=-4, more="up[", selected="?", traced="%", column="c")
    assert len(tab.cards()) == 8


def test_a_failed_request_is_reported(tab, site):
    tab.open(site.url).page.route("**/api/job?*", lambda route: route.fulfill(status=401))
    assert "session has ended" in tab.click(tab.task("reporting.publish")).page.inner_text("#problem")
