import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

pytest_plugins = ["pytester"]
sys.path.insert(0, str(Path(__file__).parent.parent / "clients"))
from pages import CHROMIUM, WIDE, client


@pytest.fixture
def small_journal(monkeypatch):
    """Lets a test fill the fixture's journal quickly. It must come before `emr_sim`."""
    monkeypatch.setattr("emr_sim._simulator._JOURNAL_MIB", 1)


@pytest.fixture
def emr(emr_sim):
    return client()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_page(browser):
    """Opens an address, and fails the test if the page's script does."""
    pages = []
    errors = []

    def open_address(address, viewport=WIDE, **settings):
        page = browser.new_page(viewport=viewport, **settings)
        page.on("pageerror", lambda error: errors.append(error))
        pages.append(page)
        page.goto(address)
        return page

    yield open_address
    for page in pages:
        page.close()
    assert errors == []
