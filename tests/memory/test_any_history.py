"""The promises of Forget, Erase and Undo, after any history. Each fact has a word of its own."""

import json
import os
import re
from itertools import count, product

import pytest
from django.conf import settings as site
from django.utils import timezone
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from memory.beliefs import changes, decisions, erase, erase_scope
from memory.ingest import facts
from memory.ingest.conversations import Conversation, Turn
from memory.ingest.intake import Intake, get_person
from memory.models import Memory
from memory.recall import injection
from memory.recall.search import search
from memory.redistil import undo
from memory.redistil.job import press
from memory.redistil.plan import Plan
from soulsite.core.agents import create_agent
from soulsite.transfer.imports import undo as undo_import
from tests.memory.test_control import tables_holding
from tests.support import model_server as script
from tests.support.exports import MARCH_3, chatgpt, write_json
from tests.support.factories import OWNER, command
from tests.support.pipeline import work
from tests.transfer.test_export import exported

MARKER = re.compile(r"zq[a-z]{3}x")
MARKERS = (f"zq{''.join(letters)}x" for letters in product("bcdfghjklmnp", repeat=3))
NUMBERS = count()
picks = st.integers(0, 20)


def one_memory_for_each_marker(request):
    if request.pairs:
        return script.verdicts(*["both"] * len(request.pairs))
    if "<memories>" in request.prompt:
        return script.says(json.dumps({"sentences": re.findall(r"\n- (.*)", request.prompt)}))
    lines = re.findall(r"\[(\d+)\] User: .*?(zq[a-z]{3}x)", request.prompt)
    return script.memories(*({"text": f"User has {m} at home.", "lines": [n]} for n, m in lines))


class History(RuleBasedStateMachine):
    def __init__(self, talk, folder):
        super().__init__()
        self.talk, self.folder = talk, folder
        self.agent = create_agent(f"a{next(NUMBERS)}")
        self.held, self.taken_back, self.erased = set(), set(), set()
        self.files = []
        self.say(0)
        self.bring()

    def teardown(self):
        self.agent.delete()

    def exchange(self):
        self.held.add(marker := next(MARKERS))
        return f"I keep a {marker} at home.", f"A {marker} is a fine thing."

    def recalled(self, marker):
        return marker in str([hit.as_json() for hit in search(self.agent, marker)])

    def prompt(self, message):
        where = {"person": "me", "chat": "other", "is_group": False, "request": "", "turn": ""}
        return str(injection.choose(self.agent, message, **where).sections())

    def carrier(self, pick):
        """A memory or a message that tells of some facts, and their markers."""
        cells = self.agent.memories.visible().filter(tier="cell")
        messages = self.agent.messages.visible().filter(role="user")
        if rows := [*cells.order_by("pk"), *messages.order_by("pk")]:
            row = rows[pick % len(rows)]
            return row, set(MARKER.findall(row.text))
        return None, set()

    def visible(self):
        memories = self.agent.memories.visible().values_list("tier", "text")
        profile = self.agent.people.get().profiles.last()
        return (
            sorted(memories),
            sorted(self.agent.messages.visible().values_list("text")),
            sorted(line["text"] for line in profile.lines) if profile else [],
        )

    @rule(chat=st.integers(0, 1))
    def say(self, chat):
        now = timezone.now()
        turns = [
            Turn(role, text, f"id{next(NUMBERS)}", "", now)
            for role, text in zip(("user", "assistant"), self.exchange(), strict=True)
        ]
        Intake(get_person(self.agent, "me"), is_live=True).add(Conversation(f"c{chat}", turns))

    @rule()
    def remember(self):
        facts.remember(self.agent, [facts.Given(self.exchange()[0], "c0", "me")], OWNER)

    @rule()
    def bring(self):
        number = next(NUMBERS)
        chat = chatgpt(f"c{number}", *self.exchange(), *self.exchange(), at=MARCH_3 + number * 60)
        self.files.append(write_json(self.folder / f"{number}.json", [chat]))
        command("import", self.files[-1], "--agent", self.agent)

    @rule(pick=picks)
    def bring_again(self, pick):
        command("import", self.files[pick % len(self.files)], "--agent", self.agent)

    @rule()
    def bring_and_undo(self):
        before, held = self.visible(), set(self.held)
        self.bring()
        undo_import.start(self.agent.jobs.filter(kind="import").latest("pk"), by="owner")
        work()
        self.files.pop()
        self.erased |= self.held - held
        self.held = held
        assert self.visible()[:2] == before[:2]

    @rule(days=st.integers(0, 1))
    def compile_and_roll_up(self, days):
        self.talk.wait(301, days)

    @rule(is_undone=st.booleans())
    def redistil(self, is_undone):
        before = self.visible()
        if Plan(self.agent).distillable_count:
            job = press(self.agent, by="owner")
            work()
            if is_undone:
                undo.undo_pass(job, by="owner")
                work()
                assert self.visible()[:2] == before[:2]

    @rule(pick=picks, is_edit=st.booleans(), is_undone=st.booleans())
    def take_back(self, pick, is_edit, is_undone):
        row, markers = self.carrier(pick)
        before, held = self.visible(), set(self.held)
        if not row:
            return
        if is_edit and isinstance(row, Memory):
            decision = changes.edit(row, self.exchange()[0], OWNER)
        else:
            decision = changes.forget(row, OWNER)
        if is_undone:
            decisions.undo(decision, OWNER)
            self.held = held
            assert self.visible() == before
        else:
            self.held -= markers
            self.taken_back |= markers

    @rule(pick=picks, whole_chat=st.booleans())
    def erase(self, pick, whole_chat):
        row, markers = self.carrier(pick)
        if row and whole_chat:
            row = row.chat
            texts = (*row.messages.values_list("text"), *row.memories.values_list("text"))
            markers = set(MARKER.findall(str(texts)))
        if row:
            erase.erase(erase_scope.of(row), OWNER)
            work()
            self.held -= markers
            self.erased |= markers

    @rule()
    def move_house(self):
        path, parts = exported(self.agent, self.folder)
        assert not self.erased.intersection(MARKER.findall(str(parts)))
        before, copy = self.visible(), create_agent(f"a{next(NUMBERS)}")
        command("import", path, "--agent", copy)
        self.agent.delete()
        self.agent = copy
        assert self.visible() == before

    @invariant()
    def what_was_taken_back_is_in_no_prompt(self):
        gone = self.taken_back | self.erased
        assert not gone.intersection(MARKER.findall(self.prompt(f"At home: {' '.join(gone)}")))
        assert not any(map(self.recalled, self.taken_back))

    @invariant()
    def what_was_erased_is_nowhere(self):
        assert not self.erased or tables_holding("|".join(self.erased)) == []
        files = (path for path in site.DATA_DIR.rglob("*") if path.is_file())
        assert not self.erased.intersection(MARKER.findall(str([p.read_bytes() for p in files])))

    @invariant()
    def all_else_is_recalled(self):
        assert [marker for marker in self.held if not self.recalled(marker)] == []


@pytest.mark.parametrize("has_model", [False, True])
def test_forget_erase_and_undo_keep_their_promises(talk, tmp_path, request, has_model):
    if has_model:
        request.getfixturevalue("model").script = one_memory_for_each_marker
    chosen = settings(
        max_examples=int(os.environ.get("TEST_HISTORIES", 3)),
        stateful_step_count=14,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    run_state_machine_as_test(lambda: History(talk, tmp_path), settings=chosen)
