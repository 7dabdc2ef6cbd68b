"""Loads the index and the embedding model at the start, so that no chat has to wait for them."""

from contextlib import suppress
from threading import Thread

from django.db import DatabaseError, connection

from memory.models import Memory, Receipt
from memory.recall import cache
from memory.recall.search import search
from soulsite.core.options import Snapshot
from soulsite.llm.embeddings import active_embedder


def start() -> None:
    Thread(target=_warm, name="warm-up", daemon=True).start()


def _warm() -> None:
    with suppress(DatabaseError):
        latest = Receipt.objects.only("agent").last() or Memory.objects.only("agent").last()
        embedder = active_embedder(Snapshot())
        # A server is not called unasked.
        if latest and embedder and embedder.endpoint:
            with cache.current(latest.agent, Snapshot(latest.agent)):
                pass
        elif latest:
            search(latest.agent, "warm-up")
    connection.close()
