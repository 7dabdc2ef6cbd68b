import shutil
from pathlib import Path

from tests.support.site import PASSWORD, USERNAME

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


def launch(playwright):
    """The machine's Chromium, else Playwright's own, else None."""
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    path = next(filter(None, found), playwright.chromium.executable_path)
    return (
        playwright.chromium.launch(executable_path=path, args=QUIET)
        if Path(path).exists()
        else None
    )


def create_account(page, site):
    page.goto(site.setup_link)
    page.get_by_label("Username").fill(USERNAME)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    page.wait_for_url("**/agents/**")
