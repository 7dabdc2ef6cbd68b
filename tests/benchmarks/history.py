"""Pages over a long history, new commits, and how soon files and the dashboard follow each other.

Run with: python -m tests.benchmarks.history
"""

import json
import os
import random
import time

import django

from tests.benchmarks.common import milliseconds, scratch_site, spread
from tests.support.site import wait_for

COMMITS, REVISIONS, RUNS = 10_000, 1000, 100


def fill(agent):
    """Each revision rewrites one line of a 150-line soul, and each commit one of ten notes."""
    from brain.commits import log
    from brain.documents.revisions import Credit
    from brain.soul.starters import STARTERS
    from brain.soul.targets import Target

    chooser = random.Random(1)
    sentences = [line[:110] for one in STARTERS for line in one.text.split("\n") if len(line) > 40]
    soul, notes = chooser.choices(sentences, k=150), chooser.choices(sentences, k=10)
    for number in range(REVISIONS):
        soul[chooser.randrange(150)] = f"{chooser.choice(sentences)} ({number})"
        target = Target(agent, "SOUL.md")
        target.write("\n".join(soul), Credit("save", "benchmark"), base_id=target.current.pk)
    for number in range(COMMITS):
        notes[chooser.randrange(10)] = chooser.choice(sentences)
        if number % 4:
            log.set_frontal_lobe(agent, "\n".join(notes), by="benchmark")
        else:
            log.set_emotion(
                agent, chooser.choice(["calm", "glad", "wary"]), notes[0], by="benchmark"
            )


def main():
    with scratch_site() as site:
        site.json("status")
        os.environ.clear()
        os.environ.update(site.env, DJANGO_SETTINGS_MODULE="soulsite.settings")
        django.setup()
        from brain.commits import log
        from soulsite.core.agents import get_agent

        fill(agent := get_agent("default"))
        site.start()
        commit_file, notes = (
            agent.home / "data/brain" / n for n in ("commit.json", "frontal-lobe.md")
        )
        wait_for(notes.exists)
        print(f"commit.json: {commit_file.stat().st_size / 1e6:.1f} MB")

        with site.signed_in_client() as client:
            for page in (
                "brain/",
                "brain/log/",
                "brain/log/?page=400",
                "soul/history/",
                "soul/history/?blame",
            ):
                get = lambda page=page: client.get(f"/agents/default/{page}").raise_for_status()  # noqa: E731
                print(f"{page}: {spread([milliseconds(get) for _ in range(RUNS)])}")

        def commit():
            log.set_frontal_lobe(agent, json.dumps(time.time()), by="benchmark")

        stored = [time.sleep(0.1) or milliseconds(commit) for _ in range(RUNS)]
        print(f"a new commit is stored: {spread(stored)}")

        def commit_and_wait():
            text = log.set_frontal_lobe(agent, str(time.time()), by="benchmark").frontal_lobe
            wait_for(lambda: notes.read_text() == text)

        def edit_and_wait():
            (agent.home / "SOUL.md").write_text(text := str(time.time()))
            wait_for(
                lambda: (
                    site.query("SELECT text FROM brain_revision ORDER BY id DESC LIMIT 1")
                    == [(text,)]
                )
            )

        for name, action in (
            ("a commit reaches the files", commit_and_wait),
            ("an outside edit is stored", edit_and_wait),
        ):
            times = [time.sleep(random.random()) or milliseconds(action) for _ in range(20)]
            print(f"{name}: {spread(times)}")


if __name__ == "__main__":
    main()
