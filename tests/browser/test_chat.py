import re
import signal
from threading import Event
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.browser.conftest import click, go
from tests.support import model_server as script
from tests.support.chromium import create_account
from tests.support.site import PASSWORD, wait_for


def say(page, text):
    page.get_by_label("Your message").fill(text)
    page.get_by_label("Your message").press("Enter")


def test_the_connect_page_gives_a_snippet_that_works_and_says_so(site, page, model_server):
    site.use_model(model_server)
    site.start()
    create_account(page, site)
    go(page, "Connect")
    click(page, "SDKs")
    click(page, "Make a token for SDKs")
    expect(page.locator("pre")).to_contain_text("soul_")
    expect(page.locator("#last-seen")).to_contain_text("Waiting for the first call")
    exec(page.locator("pre").inner_text(), {})
    assert "# Identity" in model_server.requests[0].prompt
    expect(page.locator("#last-seen")).to_contain_text(
        re.compile("Proxy: last seen .* token “SDKs”")
    )


def test_a_chat_streams_commits_and_runs_a_command_only_once_it_is_confirmed(
    site, page, model_server
):
    site.use_model(model_server)
    site.start()
    create_account(page, site)
    go(page, "Settings")
    click(page, "Access")
    page.get_by_label("Your password").fill(PASSWORD)
    click(page, "Turn on evolution mode")
    expect(page.get_by_role("button", name="Turn it off")).to_be_visible()
    made = site.data / "agents" / "default" / "made.txt"
    model_server.script = script.chats(
        script.streams(calls=[("updateEmotion", {"emotion": "curious", "reason": "Bees"})]),
        script.streams("Half a <b>thought", end=False, manner="hang"),
        "Bees are **splendid**.",
        script.streams(
            calls=[
                ("runShell", {"command": "echo no > made.txt"}),
                ("runShell", {"command": "echo yes >> made.txt"}),
            ]
        ),
        "It is made.",
    )

    go(page, "Chat")
    say(page, "I keep bees.")
    expect(page.locator(".reply")).to_contain_text("Emotion: curious: Bees")
    expect(page.locator(".reply")).to_contain_text("Half a <b>thought")
    page.reload()
    expect(page.locator(".reply")).to_contain_text("Half a <b>thought")
    click(page, "Stop")
    expect(page.locator(".reply")).to_contain_text(re.compile("Half a.*Unfinished", re.DOTALL))
    wait_for(lambda: model_server.callers_gone)
    click(page, "Try again")
    expect(page.locator(".reply strong")).to_have_text("splendid")
    expect(page.locator(".receipt")).to_contain_text("Why it said that")

    say(page, "Make a file.")
    expect(page.locator("form .command")).to_have_text("echo no > made.txt")
    click(page, "Decline")
    expect(page.locator("form .command")).to_have_text("echo yes >> made.txt")
    assert not made.exists()
    click(page, "Run it")
    expect(page.locator(".reply").last).to_contain_text("It is made.")
    assert made.read_text() == "yes\n"
    page.reload()
    expect(page.locator(".exchange")).to_have_count(2)


def test_a_reply_goes_on_while_the_page_is_closed(site, page, model_server):
    site.use_model(model_server)
    site.start()
    create_account(page, site)
    has_left = Event()
    model_server.script = lambda request: has_left.wait(60) and script.streams("All of it.")
    go(page, "Chat")
    say(page, "Tell me everything.")
    expect(page.locator(".reply")).to_contain_text("Thinking")
    address = page.url
    go(page, "Settings")
    has_left.set()
    wait_for(lambda: site.query("SELECT id FROM memory_message WHERE role = 'assistant'"))
    page.goto(address)
    expect(page.locator(".reply")).to_contain_text("All of it.")


def test_after_a_crash_the_text_is_kept_and_the_chat_goes_on(site, page, model_server):
    site.use_model(model_server)
    site.start()
    create_account(page, site)
    model_server.script = script.chats(script.streams("Half a", end=False, manner="hang"), "Back.")
    go(page, "Chat")
    say(page, "I keep bees.")
    expect(page.locator(".reply")).to_contain_text("Half a")
    address = page.url
    page.goto("about:blank")
    site.stop(signal.SIGKILL)
    site.start(port=urlsplit(site.url).port)
    page.goto(address)
    expect(page.locator(".reply")).to_contain_text("Unfinished", timeout=30_000)
    say(page, "Are you there?")
    expect(page.locator(".reply .prose")).to_have_text(["Half a", "Back."])
