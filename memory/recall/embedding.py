"""The job that gives new messages and memories their vectors."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import numpy as np
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from memory import counter
from memory.models import IndexState, Memory, Message
from soulsite.core.errors import Refusal
from soulsite.core.masking import mask
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text import count, file_size
from soulsite.engines.embeddings import Embedder, active_embedder, key_of, unit
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, JobKind, SetUpAgain, Work, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job

BATCH = 100
REQUEST_SECONDS = 120
RETRY_AFTER = timedelta(minutes=2)
# A long text's vector is the mean of its first pieces'. Words still find the rest.
PIECE_CHARS, MAX_PIECES = 1000, 6


def _waiting(agent: Agent, embedder: Embedder | None) -> list[QuerySet[Any]]:
    key = key_of(embedder)
    # Two ranges, because "not equal" cannot use the index.
    is_other = Q(embedded_with__lt=key) | Q(embedded_with__gt=key)
    return [model.objects.filter(is_other, agent=agent) for model in (Memory, Message)]


def unindexed(agent: Agent) -> int:
    """What is stored, but has no embedding yet."""
    return sum(rows.count() for rows in _waiting(agent, active_embedder(Snapshot(agent))))


def start(agent: Agent) -> Job:
    return control.start_routine(Embedding, agent, [0])


def start_where_needed() -> None:
    if not (embedder := active_embedder(Snapshot())):
        return
    behind = IndexState.objects.exclude(embedded_with=embedder.key, embedded_up_to=F("change"))
    for state in behind.select_related("agent"):
        job = control.latest(Embedding, state.agent)
        has_just_stopped = (
            job
            and job.state in {Job.State.FAILED, Job.State.CANCELLED}
            and job.progress.get("model") == embedder.key
            and timezone.now() - (job.finished_at or job.created_at) < RETRY_AFTER
        )
        if not has_just_stopped and (job is None or job.is_finished):
            start(state.agent)


@register
class Embedding(JobKind):
    name = "embedding"
    title = "Indexing by meaning"
    template = "jobs/_panel.html"
    is_all_or_nothing = True
    is_routine = True

    @contextmanager
    def worker(self, job: Job) -> Iterator[Work]:
        yield _work

    def counters(self, job: Job) -> dict[str, int]:
        return {name: job.progress.get(name, 0) for name in ("total", "inspected")}

    def status(self, job: Job, counters: dict[str, int]) -> str:
        done, total = counters["inspected"], counters["total"]
        if job.state == Job.State.FAILED:
            return "Until this works, recall goes by words."
        if job.progress.get("is_downloading"):
            return f"Downloading the embedding model: {file_size(done)} of {file_size(total)}."
        return f"{done:,} of {count(max(total, done), 'text')} indexed."


def _work(lease: Lease) -> Commit:
    agent, last_report = lease.job.agent, 0.0
    if not (embedder := active_embedder(Snapshot(agent))):
        raise Refusal("Embeddings are switched off.")

    def report(done: int, total: int, is_downloading: bool = True) -> None:
        nonlocal last_report
        lease.check()
        if not is_downloading or time.monotonic() - last_report > 0.3:
            last_report = time.monotonic()
            progress = {"inspected": done, "total": total, "is_downloading": is_downloading}
            with lease.transaction():
                Job.objects.filter(pk=lease.job.pk).update(
                    progress=progress | {"model": embedder.key}
                )

    done, total = 0, unindexed(agent)
    report(done, total, False)
    if total:
        embedder.prepare(report)
    for waiting in _waiting(agent, embedder):
        while rows := list(waiting.defer("vector")[:BATCH]):
            lease.check()
            if active_embedder(Snapshot(agent)) != embedder:
                raise SetUpAgain
            vectors = _vectors(embedder, rows, lease)
            with lease.transaction():
                done += _store(agent, embedder, rows, vectors)
                report(done, total, False)

    def commit() -> Result:
        change = counter.advance(agent.pk)
        if not any(rows.exists() for rows in _waiting(agent, embedder)):
            state = IndexState.objects.filter(pk=agent.pk)
            state.update(embedded_up_to=change, embedded_with=embedder.key, fault="")
        return Result("indexed")

    return commit


def _vectors(embedder: Embedder, rows: Sequence[Memory | Message], lease: Lease) -> list[bytes]:
    pieces: list[str] = []
    starts = []
    for row in rows:
        text = mask(row.text, 0, PIECE_CHARS * MAX_PIECES) or "."
        if isinstance(row, Message) and row.speaker:
            text = f"{row.speaker}: {text}"
        starts.append(len(pieces))
        pieces += [text[at : at + PIECE_CHARS] for at in range(0, len(text), PIECE_CHARS)]
    weights = np.array([len(piece) for piece in pieces], np.float32)[:, None]
    embedded = embedder.embed(pieces, REQUEST_SECONDS, lease.revoked) * weights
    return [
        vector.astype(np.float16).tobytes() for vector in unit(np.add.reduceat(embedded, starts))
    ]


def _store(
    agent: Agent, embedder: Embedder, rows: Sequence[Memory | Message], vectors: list[bytes]
) -> int:
    change, table = counter.advance(agent.pk), type(rows[0]).objects
    # A row that changed while it was being embedded waits for the next batch.
    return sum(
        table.filter(pk=row.pk, change=row.change).update(
            vector=vector, embedded_with=embedder.key, change=change
        )
        for row, vector in zip(rows, vectors, strict=True)
    )
