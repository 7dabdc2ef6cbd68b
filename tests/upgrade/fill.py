"""Fills a small store with a release's own code, and keeps it under releases/COMMIT.

    python tests/upgrade/fill.py CHECKOUT

CHECKOUT is a Git checkout of the release, with its .venv. Nothing is written to it. Run this once
for each release, and never again for an older one: its fixtures stand for what its users have.

Every text is made up, and each fact has a marker word that no other has.
"""

import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

HERE = Path(__file__).resolve().parent
# The store records where its imports came from, so the name says nothing about the machine.
WORK = Path("/tmp/soulsite-upgrade")
USERNAME, PASSWORD = "keeper", "lantern moss ferry"
MODEL_URL, MODEL_KEY = "http://model.test/v1", "made-up-model-key"

# For each imported chat: its exchanges, and what the model makes of them.
IMPORTED = {
    "Boats": (
        [
            ("I built a cedar canoe and named it Velmorin.", "That is a fine project."),
            ("My paddling club meets at Drusket harbour.", "Enjoy the water."),
        ],
        [
            "Noor built a cedar canoe and named it Velmorin.",
            "The paddling club of Noor meets at Drusket harbour.",
        ],
    ),
    "Clinic": (
        [("I take the medicine Quorvatil for migraines.", "I hope that it helps.")],
        ["Noor takes the medicine Quorvatil for migraines."],
    ),
    "Piano": (
        [("I study piano with a teacher called Brindlow.", "Practice pays off.")],
        ["Noor studies piano with a teacher called Brindlow."],
    ),
    "Garage": (
        [("I hide the garage key under the Plimsary statue.", "Understood.")],
        ["Noor hides the garage key under the Plimsary statue."],
    ),
    "Debts": (
        [("I owe money to a lender called Grathmoor.", "Ask Grathmoor for a payment plan.")],
        ["Noor owes money to a lender called Grathmoor."],
    ),
    "Allotment": ([("I grow Tesselby beans on my allotment.", "They like full sun.")], []),
    "Market": (
        [
            ("I buy cheese at the Ombrelle stall.", "A good habit."),
            ("I quarrelled with a neighbour called Snerrick.", "That sounds tiring."),
        ],
        [],
    ),
}
IMPORTED_FACTS = [
    "Noor collects Jaspreen stamps.",
    "Noor once failed the Hullivar exam.",
    "Noor has a safe deposit box at Wexmarl bank.",
    "Noor drives a green Fennowick van.",
]
LIVE_BY_MODEL = {"Yarrowen": ["Noor adopted a greyhound called Yarrowen."]}

SOUL = "# Wren\n\nI grew up beside a canal.\n\n## Habits\n\nI check things twice.\n"
OWNERS_LINE = "Noor signs letters as Mirefold."

# What recall must find: the marker, whose it is, and the tier that must hold it, if any one must.
LIVE = [
    ("Velmorin", "me", "cell"),  # By the model, in the pass.
    ("Drusket", "me", "cell"),  # Split from that one.
    ("Yarrowen", "me", "cell"),  # By the model, from a live chat.
    ("Tesselby", "me", None),  # Still raw.
    ("Ombrelle", "me", None),  # Beside a forgotten message.
    ("Jaspreen", "me", None),  # Imported as a finished fact.
    ("Caldrith", "me", "cell"),  # The owner's edits.
    ("Orlavane", "me", None),
    ("Pellucor", "me", "cell"),  # Pinned.
    ("Zandrift", "me", "cell"),  # Shared.
    ("Zandrift", "Odo", "cell"),
    ("Nimbrook", "me", "cell"),  # Forgotten, and restored.
    ("Ketterly", "me", "long_term"),
    ("Pellucor", "me", "diary"),
    ("Lorvenna", "me", None),  # The successor of a superseded memory.
    ("Thessaline", "me", None),  # By the rules, with a plan and a note.
    ("Bramwick", "me", None),  # The regenerated reply.
    ("Ulverane", "Odo", "cell"),
    ("Skarnley", "Odo", None),  # Said in a group chat.
]
STORY = {
    "live": LIVE,
    "forgotten": ["Quorvatil", "Hullivar", "Snerrick", "Morquand"],
    "edited_away": ["Brindlow", "Fennowick"],
    "regenerated": ["Askerith"],
    "erased": ["Plimsary", "Grathmoor", "Wexmarl"],
    "archived": ["Dovrelle"],
    "superseded": ["Harnsby"],
    "shared": "Zandrift",
    "private": {"me": "Pellucor", "Odo": "Ulverane"},
    "group_chat": {"person": "Odo", "chat": "club/lounge"},
    "note": "Thessaline",
    "owners_line": OWNERS_LINE,
}


def on(day, hour=9):
    return datetime(2025, 3, day, hour, tzinfo=UTC)


class Filler:
    """Runs in the release's interpreter. It goes through pages, routes and commands if it can."""

    def __init__(self, clock, model):
        from django.contrib.auth.models import User
        from django.test import Client

        from soulsite.core.models import Agent

        self.clock, self.model = clock, model
        self.token = self.command("token", "old-script")
        self.agent = Agent.objects.get(name="default")
        self.client = Client(headers={"Host": "localhost"})
        self.client.force_login(User.objects.create_user(USERNAME, password=PASSWORD))

    def command(self, *arguments):
        from django.core.management import call_command

        call_command(*map(str, arguments), "--json", stdout=(out := io.StringIO()))
        return json.loads(out.getvalue())

    def api(self, route, body=None, method=None):
        response = self.client.generic(
            method or ("GET" if body is None else "POST"),
            f"/api/v1/agents/default/{route}",
            "" if body is None else json.dumps(body),
            "application/json",
            headers={"Authorization": f"Bearer {self.token}"},
        )
        assert response.status_code == 200, response.text
        return response.json()

    def press(self, page, **fields):
        """Post a form, and do the jobs that it starts."""
        from soulsite.jobs.foreground import run_here
        from soulsite.jobs.models import Job

        response = self.client.post(f"/agents/default/{page}/", fields)
        assert response.status_code in {200, 204, 302}, (page, response.status_code)
        while job := Job.objects.filter(state__in=Job.LIVE).first():
            assert run_here(lambda: job).state == Job.State.DONE

    def cell(self, marker):
        return self.agent.memories.exclude(tier="diary").get(text__contains=marker).pk

    def remember(self, text, **more):
        return self.api("memories", {"memories": [{"text": text, **more}]})["ids"][0]

    def say(self, chat, said, reply, *, key="1", name="Noor", machine=False, **where):
        messages = [
            {"id": f"q{key}", "role": "user", "name": name, "text": said, "machine": machine},
            {"id": f"a{key}", "role": "assistant", "text": reply},
        ]
        self.api("messages", {"chat": chat, "messages": messages, **where})

    def use_model(self, is_used):
        os.environ["SOUL_LLM_BASE_URL"] = self.model.url if is_used else ""
        os.environ["SOUL_LLM_MODEL"] = "scripted" if is_used else ""

    def settings(self):
        from soulsite.engines.endpoint import store_key

        from soulsite.core.models import Agent
        from soulsite.core.options import REGISTRY

        REGISTRY["SOUL_TIME_ZONE"].set("Asia/Tokyo")
        REGISTRY["SOUL_RECALL_LIMIT"].set(3, self.agent)
        identities = "Noor - she/her, the human; Wren - the persona, me"
        REGISTRY["SOUL_SPEAKER_IDENTITIES"].set(identities, self.agent)
        self.command("agent", "kit")
        kit = Agent.objects.get(name="kit")
        REGISTRY["SOUL_LLM_BASE_URL"].set(MODEL_URL, kit)
        REGISTRY["SOUL_LLM_MODEL"].set("kept-model", kit)
        store_key(MODEL_KEY, MODEL_URL, kit)

    def import_and_pass(self, folder):
        with (folder / "chats.jsonl").open("w") as out:
            for day, (title, (exchanges, _)) in enumerate(IMPORTED.items(), 10):
                messages = [
                    {"role": role, "content": text, "name": name}
                    for exchange in exchanges
                    for role, name, text in zip(
                        ("user", "assistant"), ("Noor", "Wren"), exchange, strict=True
                    )
                ]
                chat = {"title": title, "at": f"2025-02-{day}T03:00:00Z", "messages": messages}
                print(json.dumps(chat), file=out)
        rows = (f"{fact},2025-01-{day}T03:00:00Z\n" for day, fact in enumerate(IMPORTED_FACTS, 20))
        (folder / "facts.csv").write_text("".join(["text,date\n", *rows]))
        for name in ("chats.jsonl", "facts.csv"):
            self.command("import", shutil.copy(folder / name, WORK))
        self.use_model(True)
        assert self.command("redistil")["counters"]["rewritten"] == 5
        self.say("web/pets", "I adopted a greyhound called Yarrowen.", "Congratulations!")
        self.press("memory/upkeep/compile")
        self.use_model(False)

    def live_chats(self):
        self.press(f"memory/{self.remember('Noor is allergic to Pellucor nuts.')}/pin", on="1")
        self.remember("The office printer is called Zandrift.", shared=True)
        self.remember("Odo plays the Ulverane flute.", person="Odo")
        self.remember("Noor rented a cabin at Dovrelle lake.")
        self.remember("Noor volunteers at the Nimbrook library.")
        self.say("web/home", "I live in Harnsby.", "Noted.")
        self.say("web/style", "Never use emoji in your replies.", "Understood.")
        self.say("web/books", "Which novel should I read next?", "Try the novel Askerith.")
        self.say("web/books", "Which novel should I read next?", "Try the novel Bramwick.")
        self.say("cron", "Check the inbox.", "Nothing new.", machine=True)
        self.say(
            "club/lounge",
            "I coach the Skarnley rowing team.",
            "Good luck this season.",
            name="Odo",
            person="Odo",
            group=True,
        )
        for day in (3, 4, 5):
            self.clock.move_to(on(day, 10))
            self.say(f"web/tea{day}", "I drink Ketterly tea every morning.", "A calm start.")
            self.press("memory/upkeep/compile")
        self.say("web/move", "I moved to Lorvenna.", "I hope that you settle in well.")
        self.say("web/plans", "I have an interview at Thessaline on 2025-03-20.", "Good luck!")
        # Nothing links this message to the memory. Forgetting that withholds it for its words.
        self.say("web/aside", "Noor lost a bet to Morquand.", "Bad luck.", name="Ines")
        self.api("tasks", {})
        for chat in ("web/home", "web/books"):
            self.api("learnings", {"kind": "heuristic", "text": "Quote sources.", "chat": chat})
        rejected = self.api("learnings", {"kind": "anti_pattern", "text": "Guessing at prices."})
        self.press(f"soul/learnings/{rejected['id']}/reject")
        self.press(f"memory/{self.remember('Noor lost a bet to Morquand.')}/forget")
        self.press("memory/upkeep/compile")

    def soul_and_brain(self):
        from brain.documents.revisions import Credit
        from brain.models import Proposal, Revision
        from brain.review.proposals import Review, dismiss
        from brain.soul.targets import Target

        for name, text in [
            ("SOUL.md", SOUL),
            ("SOUL.md", SOUL.replace("canal", "quiet canal")),
            ("USER.md", "Noor prefers mornings.\n"),
        ]:
            file, credit = Target(self.agent, name), Credit(Revision.Kind.SAVE, USERNAME, "A draft")
            file.write(text, credit, base_id=file.current.pk)

        def propose(reason, old, new):
            made = self.api("proposals", {"reason": reason, "old": old, "new": new})
            return Proposal.objects.get(pk=made["id"])

        review = Review(propose("Be honest", "twice.", "twice, and say when I am unsure."))
        review.apply(list(review.fitting), seen_id=review.against.pk, by=USERNAME)
        dismiss(propose("Be grand", "quiet canal", "marble palace"), by=USERNAME)
        propose("Add a surname", "# Wren", "# Wren Lockkeeper")
        self.agent.checks.create(question="Where did you grow up?", required="canal")
        self.api("brain/frontal-lobe", {"content": "Ask about the regatta."}, "PUT")
        self.api("brain/emotion", {"emotion": "curious", "reason": "A new project"}, "PUT")
        self.api("brain/frontal-lobe", {"content": "The regatta is settled."}, "PUT")

    def taking_back(self):
        for marker in ("Quorvatil", "Hullivar", "Nimbrook"):
            self.press(f"memory/{self.cell(marker)}/forget")
        self.press(f"memory/{self.cell('Nimbrook')}/restore")
        message = self.agent.messages.get(text__contains="Snerrick")
        self.press(f"memory/messages/{message.pk}/forget")
        for marker, text in {
            "Brindlow": "Noor studies piano with a teacher called Caldrith.",
            "Fennowick": "Noor drives a green Orlavane van.",
        }.items():
            self.api(f"memories/{self.cell(marker)}", {"text": text}, "PATCH")
        self.press("memory/bulk", action="archive", tick=self.cell("Dovrelle"))
        for marker in ("Plimsary", "Wexmarl"):
            self.press(f"memory/{self.cell(marker)}/erase", word="erase")
        self.press(f"memory/chats/{self.agent.chats.get(title='Debts').pk}/erase", word="erase")
        me = self.agent.people.get(name="me")
        text = f"{self.api('profile')['profile']} {OWNERS_LINE}"
        self.press(f"memory/people/{me.pk}/profile", text=text)

    def unsettled_messages(self):
        """Those in a chat with a memory that is superseded, forgotten or edited, bar the facts.

        A later release may hide or show these: a reply to a forgotten message, for instance.
        """
        from django.db.models import Q

        changed = Q(state__in=["superseded", "forgotten"]) | Q(author="person")
        memories = self.agent.memories.filter(changed)
        chats = self.agent.chats.filter(messages__uses__memory__in=memories)
        facts = [*STORY["forgotten"], *STORY["edited_away"], *(marker for marker, *_ in LIVE)]
        return sorted(
            f"{one.chat.person.name} {one.chat.path} {one.source_id}"
            for one in self.agent.messages.filter(chat__in=chats)
            if not any(marker in one.text for marker in facts)
        )

    def check_that_all_is_there(self):
        def values(rows, field):
            return set(rows.values_list(field, flat=True))

        memories = self.agent.memories
        assert values(memories, "tier") == {"cell", "diary", "long_term"}
        assert values(memories, "state") == {"active", "superseded", "archived", "forgotten"}
        assert values(memories, "author") == {"raw", "rules", "model", "person", "outside"}
        assert values(memories, "pinned") == values(memories, "is_shared") == {True, False}
        assert values(self.agent.proposals, "state") == {"pending", "applied", "dismissed"}
        assert values(self.agent.messages, "is_current") == {True, False}
        assert memories.exclude(foresight=[]).exists()
        assert memories.exclude(split_from=None).exists()
        assert self.api("profile")["notes"]
        assert self.api("status")["uncompiled"] == 0


def distil(request):
    from tests.support.model_server import memories

    answers = {exchanges[0][0]: texts for exchanges, texts in IMPORTED.values()} | LIVE_BY_MODEL
    texts = next(texts for said, texts in answers.items() if said in request.conversation)
    fact = {"subject": "Noor", "predicate": "built", "object": "cedar canoe"}
    return memories(
        *({"text": t, "facts": [fact], "emotion": "joy"} if "canoe" in t else t for t in texts)
    )


def pack_data_folder(path):
    with closing(sqlite3.connect(WORK / "data" / "soulsite.sqlite3")) as database:
        assert database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=9) as archive:
        for file in sorted((WORK / "data").rglob("*")):
            if file.is_file() and not file.name.endswith(("-wal", "-shm", ".lock")):
                archive.write(file, file.relative_to(WORK / "data"))


def fill(folder):
    import django
    import time_machine
    from reading import read_api

    from tests.support.model_server import ModelServer

    clock = time_machine.travel(on(3)).start()
    django.setup()
    from brain.commits.files import synchronise

    (folder / "imports").mkdir(parents=True)
    with closing(ModelServer()) as model:
        model.script = distil
        filler = Filler(clock, model)
        filler.settings()
        filler.import_and_pass(folder / "imports")
        filler.live_chats()
    filler.soul_and_brain()
    clock.move_to(on(6, 1))
    filler.press("memory/upkeep/roll-up")
    filler.taking_back()
    filler.press("memory/upkeep/roll-up")
    # The day is not over, so its diary entry is still to be written.
    filler.remember("Noor repaired the Estravel clock.")
    receipt = filler.api("prompt", {"message": "Pellucor"})["receipt"]["id"]
    narrow_token = filler.command("token", "old-reader", "--person", "Odo", "--read-only")
    filler.check_that_all_is_there()
    synchronise(filler.agent)

    for kind in ("export", "backup"):
        filler.command(kind, WORK / f"{kind}.zip")
        shutil.copyfile(WORK / f"{kind}.zip", folder / f"{kind}.zip")
    proposals = filler.agent.proposals.order_by("pk").values_list("pk", flat=True)
    expected = {
        **STORY,
        "awaits_diary": "Estravel",
        "closed_at": on(6, 2).isoformat(),
        "account": {"username": USERNAME, "password": PASSWORD},
        "token": filler.token,
        "narrow_token": narrow_token,
        "model": {"agent": "kit", "url": MODEL_URL, "key": MODEL_KEY},
        "recall_limit": 3,
        "time_zone": "Asia/Tokyo",
        "receipt": {"id": receipt, "holds": "Pellucor"},
        "proposals": [filler.api(f"proposals/{pk}") for pk in proposals],
        "unsettled_messages": filler.unsettled_messages(),
        "api": read_api(filler.api),
    }
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    pack_data_folder(folder / "data.zip")


def main(checkout):
    git = ["git", "-C", checkout, "rev-parse", "--short=7", "HEAD"]
    folder = HERE / "releases" / subprocess.check_output(git, text=True).strip()
    if folder.exists():
        sys.exit(f"{folder} is already filled.")
    env = {
        "HOME": str(WORK),
        "TZ": "UTC",
        "PYTHONPATH": str(checkout),
        "PYTHONDONTWRITEBYTECODE": "1",
        "DJANGO_SETTINGS_MODULE": "soulsite.settings",
        "SOUL_DATA_DIR": str(WORK / "data"),
        "SOUL_EMBEDDING_MODEL": "off",
    }
    WORK.mkdir()
    try:
        inner = [checkout / ".venv/bin/python", HERE / "fill.py", "--into", WORK / "result"]
        subprocess.run(inner, env=env, cwd=WORK, check=True)
        shutil.copytree(WORK / "result", folder)
    finally:
        shutil.rmtree(WORK)
    print(f"Filled {folder}.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--into", folder]:
            fill(Path(folder))
        case [checkout]:
            main(Path(checkout).resolve())
        case _:
            sys.exit(__doc__)
