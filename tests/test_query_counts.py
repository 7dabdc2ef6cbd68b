"""No list makes more queries as it gets more rows. The rows come in as a user's would."""

import re
from datetime import UTC, datetime

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.test.utils import CaptureQueriesContext

from soulsite.core.models import Agent
from tests.support import model_server as script
from tests.support.exports import CRAFTS, TOWNS, chatgpt, write_json
from tests.support.factories import command
from tests.support.pipeline import Talk, work
from tests.support.site import PASSWORD

pytestmark = pytest.mark.slow

START = datetime(2026, 5, 1, 10, tzinfo=UTC)
PAGES, API = "/agents/default/", "/api/v1/agents/default/"
FEW, MORE = range(2), range(2, 5)  # Within the first page of every list.
ROW = re.compile(r"<(?:a|li|tr|article|section)\b")
CHAT_KEY = "0123abcd"


def fact(n):
    return f"I started {CRAFTS[n]} lessons in {TOWNS[n]}."


class Rows:
    """Each public method adds the nth row of one kind."""

    def __init__(self, request):
        self.get = request.getfixturevalue
        self.api, self.owner, self.home = self.get("api"), self.get("owner"), self.get("agent").home
        self.talk = Talk(self.api, self.get("time_machine"))
        self.home.mkdir(parents=True, exist_ok=True)

    def _post(self, page, **fields):
        response = self.owner.post(PAGES + page, fields)
        assert response.status_code in {200, 302}, response.text
        return response

    def _field(self, page, name):
        return re.findall(rf'name="{name}" value="(\d+)"', self.owner.get(PAGES + page).text)

    def _remember(self, text, **fields):
        return self.api("memories", {"memories": [{"text": text, **fields}]})["ids"][0]

    def _soul(self):
        return self.api("soul")["text"]

    def _say_on_the_chat_page(self, key, text):
        self._follow_reply(self._post("chat/send/", chat=key, text=text))

    def _follow_reply(self, response):
        events = re.search('sse-connect="(.*?)"', response.text)

        async def read(response):
            return [chunk async for chunk in response.streaming_content]

        async_to_sync(read)(self.owner.get(events[1]))

    def agent(self, n):
        self.api("/agents", {"name": f"agent{n}"})

    def token(self, n):
        self.agent(n)
        command("token", f"token {n}", "--agent", f"agent{n}")

    def memory(self, n):
        self._remember(fact(n), chat=f"chat/{n}", at=f"2026-04-1{n}T12:00")

    def person(self, n):
        self.talk.settle(fact(n), "Good.", person=f"person {n}", chat=f"chat/{n}")

    def chat(self, n):
        self.talk.settle(fact(n), "Good.", chat=f"chat/{n}")

    def message(self, n):
        self.talk.settle(fact(n), "Good.")

    def note(self, n):
        self.talk.settle(f"I am flying to {TOWNS[n]} next week.", chat=f"chat/{n}")

    def drawn_fact(self, n):
        triple = {"subject": "Tamsin", "predicate": "started", "object": f"{CRAFTS[n]} lessons"}
        drawn = {"text": f"Tamsin started {CRAFTS[n]} lessons in {TOWNS[n]}.", "facts": [triple]}
        self.get("model").always(script.memories(drawn))
        self.chat(n)

    def edit_of_a_memory(self, n):
        self.first = getattr(self, "first", None) or self._remember("Tamsin keeps bees.")
        self.api(f"memories/{self.first}", {"text": fact(n)}, method="PATCH")

    def imported_file(self, n):
        chats = [chatgpt(f"c{n}", fact(n), "Good.")]
        command("import", write_json(self.get("tmp_path") / f"{n}.json", chats))

    def pass_over_more_cells(self, n):
        self.get("model")
        for cell in range(n + 1):
            self._remember(f"User: {fact(cell)} It is group {n}.", raw=True, chat=f"{n}/{cell}")
        self.job = self.api("redistil", {})["id"]
        work()

    def backup(self, n):
        self.talk.clock.shift(60)
        command("backup")

    def commit(self, n):
        self.api("brain/frontal-lobe", {"content": fact(n)}, method="PUT")
        self.api("brain/emotion", {"emotion": f"mood {n}", "reason": fact(n)}, method="PUT")

    def receipt(self, n):
        self.memory(n)
        self.talk.prompt(f"Where are my {CRAFTS[n]} lessons?", chat=f"asking/{n}")

    def learning(self, n):
        self._post("soul/learnings/", kind="preference", text=f"Mention {TOWNS[n]} first.")
        self.talk.settle(f"Please never talk about {CRAFTS[n]}.", "Noted.", chat=f"chat/{n}")

    def check(self, n):
        self._post("soul/checks/", question=f"What is {CRAFTS[n]}?")

    def proposal(self, n):
        content = f"{self._soul()}\n## {TOWNS[n]}\n\n{fact(n)}\n"
        return self.api("proposals", {"reason": TOWNS[n], "content": content})["id"]

    def approval(self, n):
        page = f"review/{self.proposal(n)}/"
        self._post(f"{page}apply/", base=self._field(page, "base"), hunk=self._field(page, "hunk"))

    def proposal_with_more_hunks(self, n):
        sections = [f"## {town}\n\nI know the way.\n\nI like it there.\n\n" for town in TOWNS]
        (self.home / "SOUL.md").write_text("".join(sections))
        content = self._soul().replace("the way", "every street", n + 1)
        self.proposed = self.api("proposals", {"reason": "Streets", "content": content})["id"]

    def file(self, n):
        self.owner.get(f"{PAGES}review/")  # What is there at the first look is no edit.
        name = ("SOUL.md", "IDENTITY.md", "AGENTS.md", "persona.md", "data/brain/persona.md")[n]
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(fact(n))

    def edit_that_guard_puts_back(self, n):
        self.get("monkeypatch").setenv("SOUL_GUARD", "on")
        self.owner.get(f"{PAGES}review/")
        (self.home / "AGENTS.md").write_text(fact(n))

    def exchange(self, n):
        self.get("model").script = script.chats()
        self._say_on_the_chat_page(CHAT_KEY, fact(n))

    def chat_on_the_chat_page(self, n):
        self._say_on_the_chat_page(f"0000000{n}", fact(n))

    def shell_command(self, n):
        self._post("settings/access/evolution-mode/", password=PASSWORD)
        asks = script.streams(calls=[("runShell", {"command": f"echo {n}"})])
        self.get("model").script = script.chats(asks)
        self._say_on_the_chat_page(key := f"0000000{n}", fact(n))
        page = self.owner.get(f"{PAGES}chat/?chat={key}").text
        self._follow_reply(self._post(re.search(r"chat/\d+/act/", page)[0], action="run", step=1))

    def link(self, page, pattern):
        return re.search(pattern, self.owner.get(PAGES + page).text)[0]


LISTS = {
    "agents": (Rows.agent, "settings/general/"),
    "overview": (Rows.approval, ""),
    "search": (Rows.chat, "search/?q=lessons"),
    "review: waiting": (Rows.proposal, "review/"),
    "review: decided": (Rows.approval, "review/"),
    "review: outside edits": (Rows.file, "review/"),
    "review: put back": (Rows.edit_that_guard_puts_back, "review/"),
    "proposal": (Rows.proposal_with_more_hunks, lambda rows: f"review/{rows.proposed}/"),
    "history": (Rows.approval, "soul/history/"),
    "blame": (Rows.approval, "soul/history/?blame"),
    "files": (Rows.file, "soul/files/"),
    "learnings": (Rows.learning, "soul/evolution/"),
    "checks": (Rows.check, "soul/checks/"),
    "commits": (Rows.commit, "brain/log/"),
    "receipts": (Rows.receipt, "brain/prompt/"),
    "memories": (Rows.chat, "memory/"),
    "memories: found": (Rows.chat, "memory/?q=lessons"),
    "memory": (Rows.edit_of_a_memory, lambda rows: f"memory/{rows.first}/"),
    "about you": (Rows.drawn_fact, "memory/about/"),
    "about you: notes": (Rows.note, "memory/about/"),
    "entity": (
        Rows.drawn_fact,
        lambda rows: rows.link("memory/about/", r"memory/people/\d+/entity/\?id=\d+"),
    ),
    "news": (Rows.drawn_fact, ""),
    "chats": (Rows.person, "memory/chats/"),
    "messages": (Rows.message, lambda rows: rows.link("memory/chats/", r"memory/chats/\d+/")),
    "cells of a pass": (Rows.pass_over_more_cells, lambda rows: f"redistil/{rows.job}/"),
    "imports": (Rows.imported_file, "import/"),
    "backups": (Rows.backup, "settings/data/"),
    "jobs: imports": (Rows.imported_file, "jobs/"),
    "jobs: routine": (Rows.chat, "jobs/?show=all"),
    "chat": (Rows.exchange, f"chat/?chat={CHAT_KEY}"),
    "chat: earlier": (Rows.chat_on_the_chat_page, "chat/"),
    "shell commands": (Rows.shell_command, "settings/access/"),
    "tokens": (Rows.token, "settings/tokens/"),
}
ROUTES = {
    "/agents": Rows.agent,
    "people": Rows.person,
    "chats": Rows.chat,
    "messages?chat=kitchen": Rows.message,
    "memories": Rows.chat,
    "learnings": Rows.learning,
    "brain/commits": Rows.commit,
}


@pytest.fixture
def rows(transactional_db, time_machine, request):
    time_machine.move_to(START, tick=False)
    Agent.objects.update(created_at=START)
    return Rows(request)


def assert_no_more_queries(rows, add, count_shown):
    shown, queries = [], []
    for numbers in (FEW, MORE):
        for n in numbers:
            add(rows, n)
        rows.owner.force_login(rows.owner.user)  # The clock may have moved past the login's end.
        count_shown()  # A first look may store a file's revision, or fill a cache.
        with CaptureQueriesContext(connection) as made:
            shown.append(count_shown())
        queries.append([query["sql"] for query in made])
    assert shown[1] > shown[0], "The new rows are not shown."
    assert len(queries[1]) <= len(queries[0]), "\n".join(queries[1])


@pytest.mark.parametrize("name", LISTS)
def test_a_page_makes_no_more_queries_for_more_rows(rows, name):
    add, page = LISTS[name]

    def count_shown():
        response = rows.owner.get(PAGES + (page(rows) if callable(page) else page))
        assert response.status_code == 200
        return len(ROW.findall(response.text))

    assert_no_more_queries(rows, add, count_shown)


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_makes_no_more_queries_for_more_rows(rows, route):
    assert_no_more_queries(rows, ROUTES[route], lambda: len(rows.api(route)["results"]))
