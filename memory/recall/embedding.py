"""The job that gives new messages and memories their vectors."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from memory import counter
from memory.models import IndexState, Memory, Message
from memory.recall import database_vectors, scales
from memory.text import passages
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text.formatting import count, file_size
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, Plain, SetUpAgain, Wait, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job
from soulsite.llm.embeddings import Busy, Embedder, Vectors, active_embedder, key_of

BATCH, AT_ONCE = 100, 32
# Then another agent gets a turn, and so does what has been said meanwhile.
TURN_SECONDS = 10
REQUEST_SECONDS = 120
RETRY_AFTER = timedelta(minutes=2)


def _waiting(agent: Agent, embedder: Embedder | None) -> list[QuerySet[Any]]:
    key = key_of(embedder)
    # Two queries, because neither "not equal" nor "or" uses all of the index.
    ranges = (Q(embedded_with__lt=key), Q(embedded_with__gt=key))
    return [model.objects.filter(one, agent=agent) for model in (Memory, Message) for one in ranges]


def unindexed(agent: Agent) -> int:
    """What is stored, but has no embedding yet."""
    if not (embedder := active_embedder(Snapshot(agent))):
        return 0
    return sum(rows.count() for rows in (*_waiting(agent, embedder), *_uncopied(agent, embedder)))


def _uncopied(agent: Agent, embedder: Embedder | None) -> list[QuerySet[Any]]:
    """What pgvector's table lacks, after a restore or once the extension has been installed."""
    if not (embedder and database_vectors.are_in_use()):
        return []
    if counter.state(agent.pk).embedded_with == database_vectors.mark_of(embedder.key):
        return []
    return [
        database_vectors.not_copied(rows.all(), embedder.key)
        for rows in (agent.memories, agent.messages)
    ]


def is_behind(agent: Agent) -> bool:
    """Are there texts that will have a vector soon? After a failure, nobody waits for them."""
    job = control.latest(Embedding, agent)
    has_failed = job and job.state in {Job.State.FAILED, Job.State.CANCELLED}
    embedder = active_embedder(Snapshot(agent))
    return bool(embedder and not has_failed and any(r.exists() for r in _waiting(agent, embedder)))


def start(agent: Agent) -> Job:
    return control.start_routine(Embedding, agent, [0])


def start_where_needed() -> None:
    if not (embedder := active_embedder(Snapshot())):
        return
    mark = database_vectors.mark_of(embedder.key)
    behind = IndexState.objects.exclude(embedded_with=mark, embedded_up_to=F("change"))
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


def fetch_for_queries() -> None:
    """A worker on another machine has fetched the model for itself only."""
    embedder = active_embedder(Snapshot())
    if embedder and not embedder.is_ready and IndexState.objects.exists():
        try:
            embedder.prepare(lambda done, total: None)
        except Refusal as fault:
            IndexState.objects.update(fault=str(fault))
        else:
            IndexState.objects.update(fault="")


@register
class Embedding(Plain):
    name = "embedding"
    title = "Indexing by meaning"
    is_all_or_nothing = True
    is_routine = True

    def spends(self, job: Job) -> bool:
        embedder = active_embedder(Snapshot(job.agent))
        return bool(embedder and embedder.endpoint)

    def work(self, lease: Lease) -> Commit:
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

        mark = database_vectors.mark_of(embedder.key)
        lease.job.refresh_from_db(fields=["progress"])
        earlier, turn_ends = lease.job.progress, time.monotonic() + TURN_SECONDS
        done = 0 if earlier.get("is_downloading") else earlier.get("inspected", 0)
        total = done + unindexed(agent)
        report(done, total, False)
        if total > done:
            embedder.prepare(report)
        if embedder.is_ready and counter.state(agent.pk).scaled_for != embedder.key:
            scale = scales.measure(partial(_embed, embedder, lease))
            with lease.transaction():
                counter.advance(agent.pk)
                IndexState.objects.filter(pk=agent.pk).update(
                    scaled_for=embedder.key, **asdict(scale)
                )
        for rows in _batches(agent, embedder):
            lease.check()
            if active_embedder(Snapshot(agent)) != embedder:
                raise SetUpAgain
            is_embedded = rows[0].embedded_with == embedder.key
            vectors = (
                [row.vector for row in rows] if is_embedded else _vectors(embedder, rows, lease)
            )
            with lease.transaction():
                done += _store(agent, embedder, rows, vectors)
                report(done, total, False)
            if time.monotonic() > turn_ends:
                raise SetUpAgain

        def commit() -> Result:
            change = counter.advance(agent.pk)
            if not any(rows.exists() for rows in _waiting(agent, embedder)):
                state = IndexState.objects.filter(pk=agent.pk)
                state.update(embedded_up_to=change, embedded_with=mark, fault="")
            return Result("indexed")

        return commit

    def counters(self, job: Job) -> dict[str, int]:
        return {name: job.progress.get(name, 0) for name in ("total", "inspected")}

    def status(self, job: Job, counters: dict[str, int]) -> str:
        done, total = counters["inspected"], counters["total"]
        if job.state == Job.State.FAILED:
            return "Until this works, recall goes by words."
        if job.progress.get("is_downloading"):
            return f"Downloading the embedding model: {file_size(done)} of {file_size(total)}."
        return f"{done:,} of {count(max(total, done), 'text')} indexed."


def _batches(agent: Agent, embedder: Embedder) -> Iterator[list[Any]]:
    """What was said just now comes before an import's backlog."""
    waiting = _waiting(agent, embedder)
    for rows in (*(rows.filter(job=None) for rows in waiting), *waiting):
        while batch := list(rows[:BATCH]):
            yield batch
    for rows in _uncopied(agent, embedder):
        ids = list(rows.values_list("pk", flat=True))
        batches = (
            rows.model.objects.filter(pk__in=ids[n : n + BATCH * 5], embedded_with=embedder.key)
            for n in range(0, len(ids), BATCH * 5)
        )
        yield from filter(None, map(list, batches))


def _embed(embedder: Embedder, lease: Lease, texts: Sequence[str]) -> Vectors:
    try:
        return embedder.embed(texts, REQUEST_SECONDS, lease.revoked)
    except Busy as busy:
        raise Wait(str(busy), busy.seconds) from None


def _vectors(embedder: Embedder, rows: Sequence[Memory | Message], lease: Lease) -> list[bytes]:
    """For each row, those of its passages, one after the other."""
    texts: list[str] = []
    ends = []
    for row in rows:
        lead = f"{row.speaker}: " if isinstance(row, Message) and row.speaker else ""
        texts += (lead + passage for passage in passages.embedded(row.text))
        ends.append(len(texts))
    # A batch is padded to its longest text, so those of a length go together.
    order = sorted(range(len(texts)), key=lambda place: len(texts[place]))
    batches = (order[at : at + AT_ONCE] for at in range(0, len(order), AT_ONCE))
    made = np.concatenate([_embed(embedder, lease, [texts[n] for n in some]) for some in batches])
    return [
        own.astype(np.float16).tobytes() for own in np.split(made[np.argsort(order)], ends[:-1])
    ]


def _store(
    agent: Agent, embedder: Embedder, rows: Sequence[Memory | Message], vectors: list[bytes]
) -> int:
    change, table, stored = counter.advance(agent.pk), type(rows[0]).objects, []
    for row, vector in zip(rows, vectors, strict=True):
        # A row that changed while it was being embedded waits for the next batch.
        same = table.filter(pk=row.pk, change=row.change)
        values = {"vector": vector, "embedded_with": embedder.key, "change": change}
        if row.embedded_with == embedder.key or same.update(**values):
            stored.append(((isinstance(row, Message), row.pk), vector, row.text))
    if database_vectors.are_in_use():
        counted = ((key, data, len(passages.embedded(text))) for key, data, text in stored)
        database_vectors.store(agent.pk, embedder.key, counted)
    return len(stored)
