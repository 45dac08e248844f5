import os
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tonebox.console.server import Console
from tonebox.console.station import Station
from tonebox.console.words import read_words

expect.set_options(timeout=60_000)


@pytest.fixture
def console():
    with Console(Station("emulator://?listener=sloping&seed=1"), read_words()) as console:
        yield console
    assert console.station.virtual.emulator.hazards == []


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("NO CHROMIUM on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, console):
    faults = []
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    context.set_default_timeout(60_000)
    context.on("weberror", lambda error: faults.append(error.error))
    page = context.new_page()
    page.goto(console.address)
    expect(page.locator("#box-name")).to_have_text("Emulated box")
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def inspect():
    """Check a screen with axe-core. TONEBOX_SCREENSHOTS names a folder that also gets its picture."""

    def inspect(page, name):
        if folder := os.environ.get("TONEBOX_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"console-{name}.png"))
        results = Axe().run(page, options={"iframes": False})
        assert results.violations_count == 0, results.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    return inspect
