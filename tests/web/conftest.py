import shutil

import pytest

from tests.web import shop
from tests.web.harness import Tab, chromium, serving


@pytest.fixture(scope="package")
def browser():
    pytest.importorskip("playwright")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with chromium() as launched:
        yield launched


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
