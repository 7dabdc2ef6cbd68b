from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.chromium import launch

expect.set_options(timeout=30_000)


@pytest.fixture
def site(tmp_path, migrated_site):
    with closing(migrated_site(tmp_path / "site")) as site:
        yield site


@pytest.fixture(scope="package")  # Not the session: Django refuses queries beside its event loop.
def browser():
    with sync_playwright() as playwright:
        if not (browser := launch(playwright)):
            pytest.skip("Chromium is not installed.")
        with closing(browser):
            yield browser


@pytest.fixture
def page(site, browser):
    """A Chromium page. A script error, a blocked resource or a server traceback fails the test."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        yield page
    assert faults == []
    assert "Traceback" not in site.log


def click(page, name):
    """Click the button or link of this name."""
    named = {"name": name, "exact": True}
    page.get_by_role("button", **named).or_(page.get_by_role("link", **named)).first.click()


def go(page, name):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name).click()


def expect_counters(page, **values):
    for name, value in values.items():
        expect(page.locator(f"[data-counter={name}]")).to_have_text(str(value))
