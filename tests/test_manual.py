import re

from django.core.management import get_commands
from django.utils.text import slugify

from tests.support.manual import DOCS, SETTINGS, settings_page


def test_the_settings_table_is_current():
    assert SETTINGS.read_text("utf-8") == settings_page(), "Run: make docs"


def test_the_manual_lists_exactly_our_commands():
    ours = {name for name, app in get_commands().items() if not app.startswith(("django", "ninja"))}
    page = (DOCS / "reference" / "commands.md").read_text("utf-8")
    assert set(re.findall(r"^\| `soulsite (\w+)", page, re.MULTILINE)) == ours


def test_the_help_begins_with_our_commands_and_makes_no_data_folder(site):
    listed = re.findall(r"^  (\w+)", site.run("--help").stdout, re.MULTILINE)
    assert (listed[0], "migrate" in listed, site.data.exists()) == ("start", False, False)


def test_every_link_in_the_manual_leads_somewhere():
    for page in (DOCS.parent / "README.md", DOCS.parent / "CHANGELOG.md", *DOCS.rglob("*.md")):
        for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in map(slugify, headings), f"{page.name}: {name}#{anchor}"


def test_commands_do_not_crash_on_a_console_that_lacks_a_character(site):
    (site.folder / "SOUL.md").write_text("私は落ち着いた助手です。", "utf-8")
    assert site.run("compose", site.folder, env={"PYTHONIOENCODING": "cp1252"}).returncode == 0
