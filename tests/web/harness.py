"""The page on a loopback server, and a browser tab as a user sees it."""

import contextlib
import shutil
import socket
import threading
from types import SimpleNamespace
from urllib.parse import urlencode

import uvicorn

from airflow_lineage_provider.settings import Settings
from airflow_lineage_provider.store import Store
from airflow_lineage_provider.web.app import create_app, known_hosts

OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE.split())


@contextlib.contextmanager
def serving(home, events=(), access=None, **options):
    settings = Settings(home=home, **options)
    app = create_app(settings, access or known_hosts([]))
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with Store(settings.store) as store, socket.create_server(("127.0.0.1", 0)) as listener:
        store.add(events)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}/", store=store)
        finally:
            server.should_exit = True
            thread.join()


def fragment(**state):
    """The end of an address. Datasets and jobs are given as ids."""
    pairs = {}
    for key, value in state.items():
        pairs |= {key: value.name, f"{key}.ns": value.namespace} if hasattr(value, "namespace") else {key: value}
    return "#" + urlencode(pairs)


class Tab:
    """``view`` is the page itself, or Airflow's frame around it."""

    def __init__(self, page):
        self.page = self.view = page
        self.faults = []
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", lambda message: "Security Policy" in message.text and self.faults.append(message.text))

    def open(self, url, **state):
        self.page.goto("about:blank")
        self.page.goto(url + fragment(**state))
        return self.settled()

    def settled(self):
        self.view.locator("body[aria-busy=false]").wait_for()
        return self

    def click(self, target):
        (self.view.locator(target) if isinstance(target, str) else target).click()
        return self.settled()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settled()

    def card(self, name):
        return self.view.locator(f'.card[aria-label="{name}"]')

    def row(self, dotted):
        name, _, column = dotted.rpartition(".")
        return self.card(name).locator(f'.row[title="{column}"]')

    def task(self, name):
        return self.view.locator(f'.task[title="{name}"]')

    def section(self, title):
        return self.view.locator(f'#panel section[aria-label="{title}"]')

    def listed(self, title):
        return self._attributes(self.section(title).locator(".entry"), "title")

    def cards(self):
        return set(self._attributes(self.view.locator("#board:visible .card"), "aria-label"))

    def tasks(self):
        return sorted(self._attributes(self.view.locator("#board:visible button.task"), "title"))

    def lit(self, kind):
        """The lit columns, as ``dataset.column``. A lit header is ``dataset.*``."""
        name = "e => `${e.closest('.card').ariaLabel}.${e.matches('.head') ? '*' : e.title}`"
        return set(self.view.locator(f".card [data-lit={kind}]").evaluate_all(f"all => all.map({name})"))

    @staticmethod
    def _attributes(locator, name):
        return locator.evaluate_all("(all, name) => all.map(e => e.getAttribute(name))", name)
