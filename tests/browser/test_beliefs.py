"""What the agent believes, on the demo."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import click, go
from tests.support.chromium import create_account


@pytest.fixture(autouse=True)
def _demo(site, page):
    site.start("--demo")
    create_account(page, site)


def test_three_clicks_correct_what_is_believed_about_somebody(site, page):
    click(page, "Lina (niece)")
    line = page.locator(".line", has_text="sesame")
    line.get_by_role("button", name="Edit").click()
    line.get_by_label("What is true").fill("Lina is allergic to walnuts.")
    line.get_by_role("button", name="Save").click()
    page.locator(".line", has_text="walnuts").get_by_role("button", name="Source").click()
    expect(page.locator(".history:visible")).to_contain_text("sesame")
    prompt = site.json("prompt", "What is Lina allergic to?", "--agent", "demo")["prompt"]
    assert ("walnuts" in prompt, "allergic to sesame" in prompt) == (True, False)


def test_the_news_is_worked_through_by_keyboard(page):
    rows = page.locator("#news .line")
    page.keyboard.type("j1")
    expect(page.get_by_text("May conflict")).to_be_hidden()
    for key, answer in (("y", "Confirmed."), ("x", "Forgotten")):
        expect(rows.first).to_be_focused()
        text = rows.first.locator("p").last.inner_text()
        page.keyboard.press(key)
        expect(page.locator(".toast")).to_contain_text(answer)
        expect(rows.filter(has_text=text)).to_have_count(0)
    expect(rows.first).to_be_focused()
    page.keyboard.press("f")
    expect(rows.first.get_by_label("What is true")).to_be_focused()


def test_the_map_is_drawn_follows_its_slider_and_leads_to_a_page(page):
    go(page, "Memory")
    click(page, "Map")
    drawn = page.locator(".map svg[viewBox]")
    expect(drawn).to_contain_text("Edith")
    page.get_by_role("slider").fill("20")
    expect(drawn).not_to_contain_text("Edith")
    drawn.locator("a", has_text="Priya").locator("circle").click()
    expect(page.locator(".values li")).to_have_count(3)


def test_a_wrong_line_is_forgotten_from_the_prompt_that_held_it(site, page):
    page.goto(f"{site.url}/agents/demo/brain/prompt/?message=retired+ferry+engineer")
    line = page.locator("#prompt > .list > li").first
    text = line.locator("p").first.inner_text()
    line.get_by_text("Wrong").click()
    line.get_by_role("button", name="Forget it").click()
    expect(page.locator(".toast")).to_contain_text("Forgotten")
    expect(page.locator("main .list > li > div > p", has_text=text)).to_have_count(0)
