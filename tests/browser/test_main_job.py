from threading import Semaphore

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import click, expect_counters, go
from tests.support.chromium import create_account
from tests.support.exports import chatgpt, many_chats, write_json
from tests.support.model_server import HANG, paraphrase

SOUL = "# Wren\n\n## Voice\n\nI am calm.\n\n## Limits\n\nAsk before paying.\n"
STAMPED = "SELECT count(*) FROM memory_memory WHERE distilled_at IS NOT NULL"


@pytest.mark.slow
def test_a_newcomer_imports_redistils_undoes_and_approves_one_hunk(site, page, model_server):
    stuck = chatgpt("stuck", "I bought a narrowboat called Perpetua.", at=1700000000)
    story = chatgpt("story", '*draws the sword* "Halt!"', '*steps back slowly* "Easy."')
    export = write_json(site.folder / "conversations.json", [*many_chats(6), stuck, story])
    site.start()
    create_account(page, site)

    click(page, "Import my chats")
    page.get_by_label("Choose files").set_input_files(export)
    expect(page.get_by_text("Nothing is stored yet")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Imported 15 messages")).to_be_visible()
    click(page, "Re-distil them")

    click(page, "Choose a model")
    page.get_by_label("Server address").fill(model_server.url)
    click(page, "List models")
    click(page, "scripted")
    click(page, "Test")
    expect(page.get_by_text("It works.")).to_be_visible()
    click(page, "Save")
    expect(page.get_by_text("Settings saved.")).to_be_visible()
    click(page, "Memory Re-Distillation")
    page.get_by_label("Seconds for one memory").fill("10")
    click(page, "Save settings")
    expect(page.get_by_text("Settings saved.")).to_be_visible()
    expect(page.locator("#unstamped")).to_have_text("8")
    expect(page.locator("#distillable")).to_have_text("7")
    expect(page.locator("#tokens")).to_contain_text("≈")

    # The model answers only as often as the test lets it, and never about the narrowboat.
    def answer(request):
        if request.pairs:  # Reconciling follows each pass, in its own time.
            return paraphrase(request)
        return HANG if "Perpetua" in request.prompt else answers.acquire() and paraphrase(request)

    answers, model_server.script = Semaphore(2), answer
    click(page, "Re-distil memories")
    expect_counters(page, total=8, rewritten=2, skipped_unusable=1, inspected=3, unstamped=6)
    page.reload()
    expect_counters(page, rewritten=2)
    typing = page.get_by_label("Memories per press")
    typing.fill("12")
    answers.release(4)
    expect_counters(page, rewritten=6, unstamped=2)
    page.keyboard.type("3")
    expect(typing).to_have_value("123")

    expect(page.locator("#job-panel")).to_have_attribute("data-state", "done")
    expect_counters(page, inspected=8, timed_out=1, failed=0)
    expect(page.locator(".status")).to_contain_text("raise SOUL_REDISTIL_TIMEOUT_SEC")
    expect(page.locator("#distillable")).to_have_text("1")
    assert site.query(
        "SELECT text, distilled_at FROM memory_memory WHERE text LIKE 'User:%Perpetua%'"
    ) == [("User: I bought a narrowboat called Perpetua.", None)]

    model_server.requests.clear()
    model_server.script = paraphrase
    click(page, "Re-distil memories")
    expect_counters(page, total=2, rewritten=1, timed_out=0, unstamped=1)
    assert ["Perpetua" in one.prompt for one in model_server.requests if not one.pairs] == [True]
    click(page, "Before and after")
    expect(page.locator(".before-after")).to_contain_text("User talked about perpetua")
    assert site.query(STAMPED) == [(7,)]
    click(page, "Undo this pass")
    expect(page.locator(".status")).to_have_text("Undone: 1 of 1 memory restored.")
    assert site.query(STAMPED) == [(6,)]

    go(page, "Soul")
    page.get_by_label("Markdown").fill(SOUL)
    expect(page.locator("#rendered h1")).to_have_text("Wren")
    expect(page.locator("output")).to_contain_text(f"{len(SOUL)} characters")
    click(page, "Save")
    expect(page.get_by_text("Saved to")).to_be_visible()
    page.get_by_label("Markdown").fill(SOUL.replace("calm", "brisk").replace("paying", "flying"))
    click(page, "Propose")
    expect(page.locator("ins")).to_have_text(["brisk", "flying"])
    assert (site.data / "agents/default/SOUL.md").read_text() == SOUL
    page.get_by_label("Limits").uncheck()
    page.keyboard.press("a")
    expect(page.get_by_text("Applied to")).to_be_visible()
    assert (site.data / "agents/default/SOUL.md").read_text() == SOUL.replace("calm", "brisk")


def test_the_demo_can_be_previewed_paused_searched_and_corrected(site, page, model_server):
    site.use_model(model_server)
    site.start()
    create_account(page, site)
    click(page, "Load a demo")
    click(page, "Re-distil 268…")
    assert site.query(STAMPED) == [(21,)]  # The demo comes with these.
    click(page, "Preview")
    expect(page.get_by_text("Noor talked about")).to_have_count(5)
    assert site.query(STAMPED) == [(21,)]

    model_server.always(HANG)
    click(page, "Re-distil memories")
    click(page, "Pause")
    click(page, "Resume")
    expect(page.locator("#job-panel")).to_have_attribute("data-state", "running")
    click(page, "Cancel")
    expect(page.locator(".status")).to_have_text("Cancelled: 32 of 300 memories inspected.")

    go(page, "Memory")
    click(page, "Memories")
    (stamp := page.get_by_role("combobox", name="Distilled")).select_option("unusable")
    expect(page.get_by_text("32 memories")).to_be_visible()
    stamp.select_option("")
    page.get_by_label("Search memories").fill("wrap five")
    expect(page.locator(".memories > li")).to_have_count(1)
    assert page.url.endswith("?q=wrap%20five&state=active")
    click(page, "Pin")
    click(page, "Pinned")
    expect(page.get_by_role("button", name="Pin", exact=True)).to_be_visible()
    click(page, "Forget")
    expect(page.locator(".memories > li")).to_have_count(0)
    click(page, "Undo")
    page.locator(".memories a.text").click()
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("The memory's text").fill("Noor stops work at six.")
    click(page, "Save")
    expect(page.locator(".lead")).to_have_text("Noor stops work at six.")


def test_the_editor_runs_no_script_and_keeps_its_text_when_signed_out(site, page):
    site.start()
    create_account(page, site)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    go(page, "Soul")
    text = "<img src=/tracker onerror=\"document.title='hit'\"> ![x](/tracker) **bold**"
    page.get_by_label("Markdown").fill(text)
    expect(page.locator("#rendered strong")).to_have_text("bold")
    assert not any("tracker" in url for url in requested)

    page.context.clear_cookies(name="soulsite_session")
    click(page, "Save")
    expect(page.locator("#toasts").get_by_text("You are signed out.")).to_be_visible()
    expect(page.get_by_label("Markdown")).to_have_value(text)
