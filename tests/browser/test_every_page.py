import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import crowd, tour
from tests.support.chromium import create_account
from tests.support.site import PASSWORD, USERNAME

JARGON = re.compile(r"(?i)\b(?:cells?|tiers?|stamp(?:s|ed)?)\b")
PHONE, DESKTOP = {"width": 375, "height": 800}, {"width": 1280, "height": 900}
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


def faults_on_tour(page, start, *, with_axe=True):
    """Of one page of each kind, and how many kinds there were."""
    faults, axe, seen = [], Axe(), 0
    page.set_viewport_size(PHONE)
    for seen, kind in enumerate(tour.pages(page, start)):
        faults += [(kind, "overflows")] * page.evaluate(OVERFLOWS)
        if with_axe:
            page.set_viewport_size(DESKTOP)
            # The themes differ only in their colours, so they take turns.
            page.emulate_media(color_scheme=("light", "dark")[seen % 2])
            found = axe.run(page, options={"resultTypes": ["violations"]}).response["violations"]
            serious = (one for one in found if one["impact"] in {"serious", "critical"})
            faults += [(kind, one["id"], one["nodes"][0]["html"][:150]) for one in serious]
            faults += [(kind, word) for word in JARGON.findall(page.inner_text("main"))]
            page.set_viewport_size(PHONE)
    return faults, seen


@pytest.mark.slow
def test_no_page_has_a_serious_accessibility_fault_or_overflows_a_phone(site, page):
    site.start("--demo")
    site.json("redistil", "--agent", "demo", env={"SOUL_REDISTIL_LIMIT": "40"})
    site.json("prompt", "How is the garden?", "--agent", "demo")
    create_account(page, site)
    faults, seen = faults_on_tour(page, f"{site.url}/agents/demo/")
    assert (faults, seen > 30) == ([], True)


@pytest.mark.slow
def test_no_empty_or_very_full_page_fails_or_overflows_a_phone(site, page):
    site.env |= {"SOUL_COMPILE_IDLE_SECONDS": "1", "SOUL_SCHEDULER_INTERVAL_SECONDS": "1"}
    site.start()
    crowd.fill(site)
    create_account(page, site)
    for agent in ("default", crowd.AGENT):
        faults, seen = faults_on_tour(page, f"{site.url}/agents/{agent}/", with_axe=False)
        assert (faults, seen > 30) == ([], True)


def test_the_keyboard_reaches_help_search_and_any_page(site, page):
    site.start("--demo")
    create_account(page, site)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("noor")
    for heading in ("Soul and files", "Brain", "Memory"):
        expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()
    for key in ("Escape", "j", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/soul/")
    page.keyboard.type("gm")
    page.wait_for_url("**/memory/about/")


def test_an_outage_and_a_lapsed_login_are_said_and_the_text_can_still_be_saved(site, page):
    site.start("--demo")
    create_account(page, site)
    page.goto(f"{site.url}/agents/demo/brain/")
    (notes := page.locator("textarea")).fill("Typed before it all went wrong.")
    site.stop()
    expect(page.locator("#lapse")).to_contain_text("cannot be reached")
    site.query("DELETE FROM django_session")
    site.start(port=site.url.rsplit(":")[-1])
    expect(page.locator("#lapse")).to_contain_text("signed out")

    with page.expect_popup() as opened:
        page.get_by_role("link", name="Sign in in a new tab").click()
    opened.value.get_by_label("Username").fill(USERNAME)
    opened.value.get_by_label("Password").fill(PASSWORD)
    opened.value.keyboard.press("Enter")
    expect(page.locator("#lapse")).to_be_hidden()
    notes.press("Control+Enter")
    expect(page.get_by_text("Committed as")).to_be_visible()
    expect(notes).to_have_value("Typed before it all went wrong.")
