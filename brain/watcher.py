"""Notices changes to agents' files, and writes their brains out, twice a second.

It compares file statuses. Unlike notifications, that also works for links, folders that do not
exist yet, and network and container mounts, and there are only a dozen files for each agent.
"""

import logging
from threading import Event, Thread

from django.db import Error, connection
from django.dispatch import Signal

from brain.commits import files
from brain.documents import disk, names
from brain.review.outside_edits import check_files
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent

INTERVAL_SECONDS = 0.5

logger = logging.getLogger(__name__)

# Sent with `agent` at each look, for other apps that follow files in its home.
looking = Signal()


class Watcher:
    def __init__(self) -> None:
        self._seen: dict[int, str] = {}
        self._stop = Event()
        self._thread = Thread(target=self._run, name="watcher", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join(10)

    def look(self) -> None:
        behind = files.agents_with_unwritten_commits()
        for agent in Agent.objects.all():
            paths = [agent.home / name for name in (*names.TRACKED_FILES, *files.NAMES)]
            seen = disk.signature(*paths, names.user_soul_path())
            has_changed, self._seen[agent.pk] = seen != self._seen.get(agent.pk), seen
            try:
                if has_changed:
                    check_files(agent)
                if has_changed or agent.pk in behind:
                    files.synchronise(agent)
                looking.send(Agent, agent=agent)
            except Error:
                del self._seen[agent.pk]
                raise
            except (Refusal, OSError) as error:
                logger.warning("Cannot check the files of %s: %s", agent, error)

    def _run(self) -> None:
        while True:
            is_last = self._stop.is_set()  # One more look writes out the last commits.
            try:
                self.look()
            except Exception as error:
                logger.error("Checking agents' files failed: %s", error)
                connection.close()
            if is_last:
                connection.close()
                return
            self._stop.wait(INTERVAL_SECONDS)
