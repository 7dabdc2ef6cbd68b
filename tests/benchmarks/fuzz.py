"""Imports damaged files for a while, and lists each way in which one crashed the import.

Run with: python -m tests.benchmarks.fuzz SECONDS [FILE...]
"""

import os
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import django


def try_import(agent, path):
    from django.db import transaction

    from soulsite.core.errors import Refusal
    from soulsite.transfer.imports import job, sources
    from soulsite.transfer.imports.survey import survey
    from soulsite.transfer.parsing.parsed import Skip
    from soulsite.transfer.storing.ledger import Ledger
    from soulsite.transfer.storing.speaker_map import SpeakerMap
    from soulsite.transfer.storing.store import Store

    source = sources.at(str(path))
    try:
        survey(source.read(), source.name, lambda read: None)
    except Refusal:
        return "refused"
    with transaction.atomic():
        store = Store(Ledger(job.start(agent, source, SpeakerMap(), by="fuzz")), SpeakerMap())
        for _, item in source.read():
            if not isinstance(item, Skip):
                store.keep(item)
        transaction.set_rollback(True)
    return "read"


def main(seconds, *more):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
        django.setup()
        from soulsite.core.agents import get_agent
        from soulsite.core.storage.database import migrate_if_needed
        from tests.support import mutations

        migrate_if_needed()
        seeds = [*mutations.seeds().items(), *((Path(p).name, Path(p).read_bytes()) for p in more)]
        chooser, outcomes, deadline = random.Random(), Counter(), time.monotonic() + float(seconds)
        while time.monotonic() < deadline:
            name, data = chooser.choice(seeds)
            (path := Path(folder, name)).write_bytes(mutations.damaged(data, chooser))
            try:
                outcomes[try_import(get_agent("default"), path)] += 1
            except Exception as error:
                frames = [
                    f
                    for f in traceback.extract_tb(error.__traceback__)
                    if "site-packages" not in f.filename
                ]
                outcomes[
                    f"{name}: {type(error).__name__} at {frames[-1].filename}:{frames[-1].lineno}"
                ] += 1
        for outcome, times in outcomes.most_common():
            print(times, outcome)


if __name__ == "__main__":
    main(*sys.argv[1:])
