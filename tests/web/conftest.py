import shutil

import pytest

from tests.web import shop
from tests.web.harness import Tab, serving

OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=OFFLINE.split())


@pytest.fixture
def tab(browser):
    """Fails its test if the page's script raises, or breaks the security policy."""
    with browser.new_context(viewport={"width": 1600, "height": 900}, timezone_id="UTC", locale="en-GB") as context:
        tab = Tab(context.new_page())
        yield tab
        assert tab.faults == []


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("shop"), shop.shop()) as served:
        yield served
