"""Rewrites the generated parts of the manual. Run with: make docs"""

import os
import re
import tempfile
from pathlib import Path
from threading import Semaphore

import django
from playwright.sync_api import expect, sync_playwright

from tests.support.chromium import create_account, launch
from tests.support.model_server import ModelServer, paraphrase
from tests.support.site import Site

DOCS = Path(__file__).parents[2] / "docs"
SETTINGS = DOCS / "reference" / "settings.md"


def settings_page():
    """The settings page, with its table as the registry has it now."""
    from soulsite.core.options import REGISTRY

    rows = ["| Setting | Default | Range | For | Meaning |", "|---|---|---|---|---|"]
    for option in sorted(REGISTRY.values(), key=lambda option: (option.section, option.key)):
        field, default = option.field, option.default
        default = ("off", "on")[default] if isinstance(default, bool) else default
        span = f"{field.min_value} to {field.max_value}" if hasattr(field, "min_value") else ""
        span = span or ", ".join(value for value, _ in getattr(field, "choices", ()))
        scope = "Agent" if option.per_agent else "Site"
        rows.append(
            f"| `{option.key}` | {default} | {span} | {scope} | {option.label}. {option.help} |"
        )
    table = "\n".join(["<!-- options -->", *rows, "<!-- /options -->"])
    page = SETTINGS.read_text("utf-8")
    return re.sub("<!-- options -->.*<!-- /options -->", lambda _: table, page, flags=re.DOTALL)


def take_screenshots(site, page):
    create_account(page, site)
    page.screenshot(path=DOCS / "images" / "overview.png")
    page.get_by_role("link", name="Proposed soul update").click()
    page.get_by_role("button", name="Apply").wait_for()
    page.screenshot(path=DOCS / "images" / "review.png")
    page.go_back()
    page.get_by_role("link", name="See all that it believes about you").click()
    page.get_by_role("heading", name="Standing instructions").wait_for()
    page.screenshot(path=DOCS / "images" / "about.png")
    page.go_back()
    page.get_by_role("link", name=re.compile(r"Re-distil \d+…")).click()
    page.get_by_role("button", name="Re-distil memories").click()
    expect(page.locator("[data-counter=rewritten]")).to_have_text(
        re.compile(r"^1[3-9]\d$"), timeout=60_000
    )
    page.screenshot(path=DOCS / "images" / "redistil.png")


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    SETTINGS.write_text(settings_page(), "utf-8")

    model, answers = ModelServer(), Semaphore(150)
    model.script = lambda request: answers.acquire() and paraphrase(request)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        site = Site(folder)
        try:
            site.use_model(model)
            site.start("--demo")
            take_screenshots(
                site, launch(playwright).new_page(viewport={"width": 1200, "height": 720})
            )
        finally:
            site.close()


if __name__ == "__main__":
    main()
