"""Does compiling cost more in a large store, or more than linearly with a message?

Run with: python -m tests.benchmarks.compiling
"""

import os
import tempfile
import time

SIZES, CHATS = (0, 2000), 100
CRAFTS = ("pottery", "weaving", "carpentry", "calligraphy", "beekeeping", "glassblowing")


def seconds_to_compile(agent, texts):
    from memory.ingest.compiling import compile_now
    from memory.ingest.conversations import Conversation, Turn
    from memory.ingest.intake import Intake, get_person
    from soulsite.jobs.foreground import run_here

    intake, chats = Intake(get_person(agent, "me"), is_live=True), agent.chats.count()
    for number, text in enumerate(texts, chats):
        turns = [Turn("user", text, "a"), Turn("assistant", "I see.", "b")]
        intake.add(Conversation(f"chat {number}", turns))
    started = time.process_time()
    run_here(lambda: compile_now(agent, by="benchmark"))
    return time.process_time() - started


def facts(numbers):
    return [f"I took up {CRAFTS[n % 6]} with group {n}, and paid {n * 3} euros." for n in numbers]


def measure():
    from django.core.management import call_command

    from soulsite.core.agents import create_agent

    call_command("migrate", verbosity=0)
    for size in SIZES:
        seconds_to_compile(agent := create_agent(f"of{size}"), facts(range(size + 1)))
        seconds = seconds_to_compile(agent, facts(range(size + 1, size + 1 + CHATS)))
        print(f"With {size:,} cells: {seconds / CHATS * 1000:.0f} ms of CPU for each chat")
    for size in (100_000, 1_000_000):
        log = "".join(f"12:00:{n % 60} worker {n} timed out.\n" for n in range(size))[:size]
        seconds = seconds_to_compile(agent := create_agent(f"log{size}"), [log])
        print(f"A log of {size:,} characters: {seconds:.2f} s, {agent.memories.count()} memories")


if __name__ == "__main__":
    import django

    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {
            "DJANGO_SETTINGS_MODULE": "soulsite.settings",
            "SOUL_DATA_DIR": folder,
            "SOUL_USER_SOUL_PATH": f"{folder}/SOUL.md",
            "SOUL_EMBEDDING_MODEL": "off",
        }
        django.setup()
        measure()
