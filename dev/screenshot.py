"""Take the README's picture of the page. Run it as ``python -m dev.screenshot``."""

import tempfile
from pathlib import Path

from tests.web import shop
from tests.web.harness import Tab, chromium, serving

ORDERS = shop.table("core.orders")

with tempfile.TemporaryDirectory() as home, chromium() as browser, serving(Path(home), shop.shop()) as site:
    tab = Tab(browser.new_page(viewport={"width": 1700, "height": 600}, timezone_id="UTC", reduced_motion="reduce"))
    tab.open(site.url, dataset=ORDERS, upstream=1, traced=ORDERS, column="amount_eur")
    tab.click(tab.card("shop.mart.customer_value").locator(".more")).click(tab.task("warehouse.clean_orders"))
    tab.press("0")
    tab.page.evaluate("document.activeElement.blur()")
    tab.page.screenshot(path=Path(__file__).parents[1] / "docs" / "images" / "graph.png")
