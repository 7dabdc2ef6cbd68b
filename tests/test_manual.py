import re

from django.core.management import get_commands

from tests.support.manual import DOCS, settings_page


def test_the_settings_table_is_current():
    assert (DOCS / "settings.md").read_text("utf-8") == settings_page(), "Run: make docs"


def test_the_manual_lists_exactly_our_commands():
    ours = {name for name, app in get_commands().items() if not app.startswith("django")}
    page = (DOCS / "getting-started.md").read_text("utf-8")
    assert set(re.findall(r"^\| `soulsite (\w+)", page, re.MULTILINE)) == ours
