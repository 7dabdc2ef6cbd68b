import shutil
from pathlib import Path

from tests.support.site import PASSWORD, USERNAME

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
# The shell is the same engine, with no browser window to keep up.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


def launch(playwright):
    """The machine's Chromium, else Playwright's own, else None."""
    found = map(shutil.which, PROGRAMS)
    path = next(filter(None, found), playwright.chromium.executable_path)
    return (
        playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-gpu"])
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
