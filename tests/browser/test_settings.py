from playwright.sync_api import expect

from tests.browser.conftest import click, go
from tests.support.chromium import create_account
from tests.support.exports import folder_of, openai, write_json


def begin(site, page, tab=""):
    site.start()
    create_account(page, site)
    go(page, "Settings")
    if tab:
        click(page, tab)


def save(page, name="Save"):
    with page.expect_navigation():
        click(page, name)


def test_an_agent_is_renamed_detached_and_removed(site, page):
    home = folder_of(site.folder / "work", {"SOUL.md": "I am Wren.\n"})
    site.json("agent", "wren", "--home", home)
    begin(site, page, "General")
    page.get_by_label("This agent's name").fill("finch")
    click(page, "Rename")
    page.wait_for_url("**/agents/finch/settings/general/")
    click(page, "Detach the folder")
    expect(page.get_by_text("No file in it was changed")).to_be_visible()
    click(page, "Remove this agent…")
    with page.expect_download():
        click(page, "Download an export")
    page.get_by_label("Type “finch”").fill("wren")
    click(page, "Remove for good")
    expect(page.get_by_text("Nothing was removed")).to_be_visible()
    page.get_by_label("Type “finch”").fill("finch")
    click(page, "Remove for good")
    expect(page.get_by_text("Removed finch.")).to_be_visible()
    assert site.query("SELECT name FROM core_agent") == [("default",)]
    assert (home / "SOUL.md").read_text() == "I am Wren.\n"


def test_two_spellings_of_a_name_are_pointed_out_merged_and_renamed(site, page):
    for name, text in (("Alice", "I keep bees."), ("alice", "I row on the canal.")):
        site.json("import", write_json(site.folder / "chat.json", openai(text)), "--person", name)
    begin(site, page)
    go(page, "Memory")
    click(page, "Merge…")
    click(page, "Merge")
    expect(page.get_by_text("Merged alice into Alice.")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("Alice Moor")
    click(page, "Rename")
    expect(page.get_by_text("Earlier: alice, Alice")).to_be_visible()


def test_a_key_outlasts_a_corrected_address_an_error_and_an_agents_own_model(site, page):
    begin(site, page)
    address, key = page.get_by_label("Server address"), page.get_by_label("API key")
    address.fill("127.0.0.1:1")
    key.fill("shared-key")
    click(page, "Save")
    expect(page.get_by_text("Enter a whole address")).to_be_visible()
    for url in ("http://127.0.0.1:1", "http://127.0.0.1:1/v1"):
        address.fill(url)
        save(page)
        expect(key).to_have_attribute("placeholder", "Saved. Leave empty to keep it.")

    address.fill("http://127.0.0.1:2/v1")
    click(page, "Save")
    expect(page.get_by_text("The saved key is for http://127.0.0.1:1")).to_be_visible()
    page.get_by_label("For this agent only").check()
    save(page)
    expect(address).to_have_value("http://127.0.0.1:2/v1")
    page.get_by_label("For this agent only").uncheck()
    save(page)
    expect(address).to_have_value("http://127.0.0.1:1/v1")
    expect(key).to_have_attribute("placeholder", "Saved. Leave empty to keep it.")


def test_saving_one_form_keeps_what_was_typed_in_another(site, page):
    begin(site, page, "General")
    page.get_by_label("Days to keep receipts").fill("12")
    page.get_by_label("Your agent's folder").fill("/not/yet")
    save(page, "Save settings")
    expect(page.get_by_label("Your agent's folder")).to_have_value("/not/yet")

    go(page, "Brain")
    page.get_by_label("Frontal lobe").fill("buy flour")
    page.get_by_label("New emotion").fill("calm")
    page.get_by_label("Reason").fill("a quiet day")
    click(page, "Commit emotion")
    expect(page.locator("#emotion")).to_have_text("calm")
    expect(page.get_by_label("Frontal lobe")).to_have_value("buy flour")
    expect(page.get_by_label("New emotion")).to_have_value("")
    save(page, "Commit notes")
    assert site.query("SELECT type FROM brain_commit ORDER BY id") == [
        ("emotion",),
        ("frontal_lobe",),
    ]


def test_a_double_click_or_a_second_enter_acts_once(site, page):
    begin(site, page, "Tokens")
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    page.get_by_label("What will use it?").fill("laptop")
    page.get_by_role("button", name="Create token").dblclick()
    expect(page.get_by_text("Copy it now")).to_be_visible()

    go(page, "Brain")
    page.get_by_label("New emotion").fill("calm")
    page.get_by_label("Reason").fill("a quiet day")
    page.get_by_label("Reason").evaluate("({form}) => [form.requestSubmit(), form.requestSubmit()]")
    expect(page.locator("#emotion")).to_have_text("calm")

    go(page, "Settings")
    click(page, "Export and backup")  # Here the page is loaded again between the two clicks.
    page.get_by_role("button", name="Back up now").hover()
    with page.expect_navigation():
        page.mouse.down(), page.mouse.up()
    page.get_by_role("button", name="Back up now").hover()
    page.mouse.down(click_count=2), page.mouse.up(click_count=2)
    go(page, "Overview")
    assert (len(sent), site.query("SELECT count(*) FROM core_token")) == (3, [(1,)])


def test_erase_deletes_the_backup_that_is_ticked(site, page):
    site.json("import", write_json(site.folder / "chat.json", openai("I owe Odo money.")))
    site.json("backup", path := site.folder / "site.zip")
    begin(site, page)
    page.goto(f"{site.url}/agents/default/memory/chats/1/erase/")
    page.get_by_label("Type “erase”").fill("erase")
    click(page, "Erase for good")
    expect(page.get_by_text("the space that it took in the database is cleared")).to_be_visible()
    page.get_by_label(str(path)).check()
    click(page, "Delete the ticked backups")
    expect(page.get_by_text("No backup made by Soulsite holds it")).to_be_visible()
    assert not path.exists()
