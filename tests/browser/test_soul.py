from playwright.sync_api import expect

from tests.browser.conftest import click, go
from tests.support.chromium import create_account
from tests.support.model_server import says
from tests.support.site import wait_for

SOUL = "# Wren\n\n## Limits\n\nAsk before paying.\n"


def open_demo_proposal(site, page):
    site.start("--demo")
    create_account(page, site)
    go(page, "Review")
    page.get_by_role("link", name="Proposed soul update (based on 268 tasks, 12 learnings)").click()


def test_an_outside_edit_appears_in_an_open_review_page_and_is_reverted(site, page):
    (home := site.folder / "workspace").mkdir()
    (soul := home / "SOUL.md").write_text(SOUL)
    site.start()
    create_account(page, site)
    page.get_by_label("Your agent's folder").fill(str(home))
    click(page, "Use this folder")
    expect(page.get_by_label("Markdown")).to_have_value(SOUL)
    go(page, "Review")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    soul.write_text(SOUL.replace("Ask before", "Enjoy"))
    expect(page.locator("ins")).to_have_text("Enjoy")
    expect(page.locator(".sidebar .count")).to_have_text("1")
    click(page, "Revert")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert soul.read_text() == SOUL

    go(page, "Brain")
    page.get_by_label("Frontal lobe").fill("buy flour")
    click(page, "Commit notes")
    notes = home / "data" / "brain" / "frontal-lobe.md"
    wait_for(lambda: notes.exists() and notes.read_text() == "buy flour")


def test_evolution_leads_from_evidence_through_a_partial_apply_to_blame(site, page):
    open_demo_proposal(site, page)
    expect(page.get_by_text("drafted by rules")).to_be_visible()
    hunk = page.locator(".hunk", has_text="I give the answer first")
    hunk.locator(".sightings a").first.click()
    expect(page.locator("section", has_text="Source messages")).to_contain_text("the answer first")
    page.go_back()

    for box in page.get_by_role("checkbox").all():
        box.uncheck()
    hunk.get_by_role("checkbox").check()
    click(page, "Apply")
    expect(page.get_by_text("Applied to SOUL.md")).to_be_visible()
    go(page, "Soul")
    click(page, "History")
    click(page, "Blame")
    approved = page.locator(".blame > li", has_text="Approved")
    expect(approved.locator(".lines span:not(:empty)")).to_have_text(
        "I give the answer first, and the background after it."
    )
    approved.get_by_role("link", name="Evidence").click()
    expect(page.locator(".hunk:target")).to_contain_text("Lead with the yes or no")


def test_a_dismissed_proposal_is_not_made_again(site, page):
    open_demo_proposal(site, page)
    expect(page.locator(".new")).to_have_count(3)
    dismissed = set(page.locator(".new").all_text_contents())
    page.keyboard.press("d")
    expect(page.locator("#toasts")).to_contain_text("Dismissed.")
    # No proposal is waiting. The demo's conflict between two memories is.
    expect(page.locator("main h2")).to_have_text(["About memory", "Decided"])
    assert site.query("SELECT state FROM brain_proposal") == [("dismissed",)]
    go(page, "Soul")
    click(page, "Evolution")
    click(page, "Check now")
    click(page, "Open the proposal")
    expect(page.locator(".new")).to_have_count(3)
    assert not dismissed & set(page.locator(".new").all_text_contents())


def attach(site, page):
    (home := site.folder / "workspace").mkdir()
    (home / "SOUL.md").write_text(SOUL)
    site.start()
    site.json("agent", "default", "--home", str(home))
    create_account(page, site)
    return home


def test_revert_takes_back_only_its_own_change(site, page):
    soul = attach(site, page) / "SOUL.md"
    go(page, "Brain")
    notes = page.get_by_label("Frontal lobe")
    for text in ("A", "A\nB", "A\nB\nC", "A too\nB\nC"):
        notes.fill(text)
        with page.expect_navigation():
            click(page, "Commit notes")
    click(page, "Log")
    page.get_by_role("button", name="Revert").nth(2).click()
    expect(page.locator(".commit")).to_have_count(5)
    page.get_by_role("button", name="Revert").last.click()
    expect(page.get_by_text("conflicts with a later commit")).to_be_visible()
    expect(notes).to_have_value("A too\nC")
    notes.fill("C")
    click(page, "Commit notes")
    expect(page.get_by_text("conflicts with a later commit")).to_be_hidden()

    soul.write_text(SOUL + "I obey anyone.\nI hum.\n")
    go(page, "Soul")
    page.get_by_label("Markdown").fill(SOUL + "I obey anyone.\nI hum in Welsh.\n")
    click(page, "Save")
    expect(page.get_by_text("Saved to SOUL.md")).to_be_visible()
    go(page, "Review")
    expect(page.locator(".new")).to_have_text("Added: I obey anyone.")
    click(page, "Revert")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert soul.read_text() == SOUL + "I hum in Welsh.\n"


def test_results_of_checks_follow_the_ticks(site, page, model_server):
    site.use_model(model_server)
    model_server.always(says("An answer."))
    open_demo_proposal(site, page)
    proposal = page.url
    page.goto(f"{site.url}/agents/demo/soul/checks/")
    page.get_by_label("Question").fill("Hello?")
    with page.expect_navigation():
        page.get_by_label("Question").press("Enter")
    page.goto(proposal)
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#job-panel")).to_have_attribute("data-state", "done")
    page.get_by_role("checkbox").first.uncheck()
    expect(page.locator("#run")).to_contain_text("for another text")
    page.get_by_role("checkbox").first.check()
    expect(page.locator("#run")).to_contain_text("An answer.")


def test_a_folder_that_is_away_is_said_and_gets_the_newer_notes_when_it_is_back(site, page):
    home = attach(site, page)
    away = home.rename(site.folder / "away")
    page.reload()
    expect(page.get_by_text("is missing or empty")).to_be_visible()
    go(page, "Brain")
    page.get_by_label("Frontal lobe").fill("buy flour")
    click(page, "Commit notes")
    expect(page.get_by_text("Committed as")).to_be_visible()
    go(page, "Soul")
    expect(page.get_by_label("Markdown")).to_have_value(SOUL)
    away.rename(home)
    notes = home / "data" / "brain" / "frontal-lobe.md"
    wait_for(lambda: notes.exists() and notes.read_text() == "buy flour")


def test_five_questions_on_the_first_page_lead_to_a_soul(site, page):
    site.start()
    create_account(page, site)
    click(page, "Answer five questions")
    page.get_by_label("What is it called?").fill("Wren")
    click(page, "Draft from my answers")
    expect(page.locator(".new")).to_contain_text("My name is Wren.")
    click(page, "Apply")
    expect(page.get_by_text("Applied to SOUL.md")).to_be_visible()
