"""Checks of all that the site depends on."""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from django.conf import settings
from django.db import connection

from brain.documents.home import is_away
from memory.recall import database_vectors
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot, check_environment
from soulsite.core.storage.database import migrate_if_needed
from soulsite.core.text.formatting import count, file_size
from soulsite.jobs import broker, heartbeats
from soulsite.llm import probe
from soulsite.llm.embeddings import active_embedder
from soulsite.llm.endpoint import Endpoint, chat_endpoint, distilling_endpoint
from soulsite.llm.errors import ModelError

LOW_SPACE = 1024**3


class Verdict(StrEnum):
    OK = "ok"
    NOTE = "note"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Verdict
    detail: str


Results = Iterator[tuple[Verdict, str]]


def examine() -> Iterator[Finding]:
    checks: dict[str, Callable[[], Results]] = {
        "database": _database,
        "settings": _settings,
        "vectors": _vectors,
        "broker": _broker,
        "model": _models,
        "embeddings": _embeddings,
        "folders": _folders,
    }
    for subject, check in checks.items():
        try:
            yield from (Finding(subject, *result) for result in check())
        except Refusal as refusal:
            yield Finding(subject, Verdict.PROBLEM, str(refusal))
            if check in (_database, _settings):  # All the others read them.
                return


def _database() -> Results:
    migrate_if_needed()
    version = ".".join(map(str, connection.get_database_version()))
    yield Verdict.OK, f"{connection.display_name} {version}, {connection.settings_dict['NAME']}"
    if settings.REPOSITORY_BACKEND == "memory":
        yield Verdict.NOTE, "The memory backend keeps nothing: its data is gone at exit."


def _settings() -> Results:
    check_environment()
    yield (
        Verdict.OK,
        f"Served at {settings.PUBLIC_URL}." if settings.PUBLIC_URL else "No public URL.",
    )


def _vectors() -> Results:
    if database_vectors.are_in_use():
        yield Verdict.OK, "Searched in the database, with pgvector."
    elif connection.vendor == "postgresql":
        advice = "Install pgvector 0.8 or newer, and as a superuser run: CREATE EXTENSION vector"
        yield Verdict.NOTE, f"There is no pgvector, so the in-process index serves. {advice}"
    else:
        yield Verdict.OK, "Searched by the in-process index."


def _broker() -> Results:
    if not broker.has_separate_workers():
        yield Verdict.OK, "In memory. The server runs its own worker."
        return
    if fault := broker.fault():
        raise Refusal(fault)
    if not (workers := heartbeats.workers()):
        raise Refusal(heartbeats.NO_WORKER)
    yield Verdict.OK, f"Redis answers, with {count(len(workers), 'worker')}."
    if len({process.key_mark for process in heartbeats.alive()}) > 1:
        yield Verdict.NOTE, "Not all processes have one SOUL_SECRET_KEY, as stored model keys need."


def _models() -> Results:
    chosen = (
        (chat_endpoint(one), distilling_endpoint(Snapshot(one))) for one in Agent.objects.all()
    )
    endpoints = dict.fromkeys(endpoint for pair in chosen for endpoint in pair if endpoint)
    if not endpoints:
        yield Verdict.NOTE, "None is set, so the built-in rules write the memories."
    yield from map(_model, endpoints)


def _model(endpoint: Endpoint) -> tuple[Verdict, str]:
    try:
        names = probe.list_models(endpoint)
    except ModelError as error:
        return Verdict.PROBLEM, str(error)
    if endpoint.model not in names:
        return Verdict.NOTE, f"{endpoint.base_url} answers, but does not list {endpoint.model}."
    return Verdict.OK, f"{endpoint.model} at {endpoint.base_url}"


def _embeddings() -> Results:
    if not (embedder := active_embedder(Snapshot())):
        yield Verdict.NOTE, "They are off, so recall goes by words alone."
    elif not embedder.is_ready:
        embedder.check_obtainable()
        yield Verdict.NOTE, f"{embedder.name} is fetched when there is something to index."
    else:
        yield Verdict.OK, f"{embedder.name}, {embedder.embed(['A test.'], 15).shape[1]} dimensions"


def _folders() -> Results:
    free = shutil.disk_usage(settings.DATA_DIR).free
    yield (
        Verdict.OK if free > LOW_SPACE else Verdict.NOTE,
        f"{settings.DATA_DIR} has {file_size(free)} free.",
    )
    for agent in Agent.objects.all():
        if is_away(agent):
            yield Verdict.PROBLEM, f"The home of {agent}, {agent.home}, is not there."
        elif agent.attached_home and not os.access(agent.home, os.W_OK):
            yield Verdict.PROBLEM, f"The home of {agent}, {agent.home}, cannot be written to."
