"""Turns text into vectors, with a model on this machine or an OpenAI-compatible server."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from threading import Event

import numpy as np
from django import forms
from django.conf import settings
from numpy.typing import NDArray

from soulsite.core.errors import Refusal
from soulsite.core.options import Option, Origin, Snapshot
from soulsite.llm import local_embeddings
from soulsite.llm.client import ModelClient
from soulsite.llm.embedding_families import family_of
from soulsite.llm.endpoint import BaseUrlField, Endpoint, key_for
from soulsite.llm.errors import Fault, ModelError

Vectors = NDArray[np.float32]

OFF = "off"
API_KEY = "SOUL_EMBEDDING_API_KEY"
TEXTS_PER_REQUEST = 32
MIN_PIECE_CHARS = 100

EMBEDDING_MODEL = Option(
    key="SOUL_EMBEDDING_MODEL",
    section="recall",
    label="Embedding model",
    help="An ONNX model's name on Hugging Face, a folder that holds one, or a model of the server "
    "below. “off” recalls by words alone. Changing it indexes everything again.",
    default=local_embeddings.DEFAULT_MODEL,
    field=forms.CharField(max_length=300),
)
EMBEDDING_URL = Option(
    key="SOUL_EMBEDDING_BASE_URL",
    section="recall",
    label="Embedding server",
    help="An OpenAI-compatible server, which then receives every message and memory. Empty runs "
    "the model on this machine.",
    default="",
    field=BaseUrlField(required=False, max_length=500),
)


class Busy(Refusal):
    """The server has said when to try again."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


@dataclass(frozen=True)
class Embedder:
    name: str
    endpoint: Endpoint | None = None

    @property
    def key(self) -> str:
        """Stored with each vector, because those of two models must never be compared."""
        where = self.endpoint.base_url if self.endpoint else "fastembed" * self._is_known
        how = family_of(self.name).passage_prefix
        if not where:  # The key must not change when a download arrives.
            folder = None if self._is_on_hub else self.folder
            how += local_embeddings.pooling_of(self.name, folder).replace("MEAN", "")
        return sha256(f"{where} {self.name}{how}".encode()).hexdigest()[:12]

    @property
    def _is_known(self) -> bool:
        return bool(local_embeddings.known_model(self.name))

    @property
    def _is_on_hub(self) -> bool:
        return (
            bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.name)) and not Path(self.name).is_dir()
        )

    @property
    def folder(self) -> Path:
        if self._is_on_hub:
            return (
                Path(settings.DATA_DIR)
                / "models"
                / f"{self.name.replace('/', '--')}{'--fastembed' * self._is_known}"
            )
        return Path(os.path.expanduser(self.name))  # noqa: PTH111 (Path's own can raise.)

    @property
    def is_ready(self) -> bool:
        return bool(self.endpoint or local_embeddings.weights_in(self.name, self.folder))

    def check_obtainable(self) -> None:
        if not (self.is_ready or self._is_on_hub):
            raise Refusal(f"{self.folder} is not a folder with a tokenizer.json and a model.onnx.")

    def prepare(self, report: Callable[[int, int], None]) -> None:
        self.check_obtainable()
        if not self.is_ready:
            local_embeddings.download(self.name, self.folder, report)

    def embed(
        self,
        texts: Sequence[str],
        seconds: float,
        abandon: Event | None = None,
        *,
        are_queries: bool = False,
    ) -> Vectors:
        """Vectors of length 1. `seconds` limits each request to a server."""
        family = family_of(self.name)
        prefix = family.query_prefix if are_queries else family.passage_prefix
        if self.endpoint is None:
            model = local_embeddings.load(self.name, self.folder)
            embed = model.query_embed if are_queries else model.passage_embed
            return unit(np.array([*embed([prefix + text for text in texts])], np.float32))

        def ask(some: Sequence[str]) -> list[list[float]]:
            return client.run(client.embed([prefix + text for text in some]), seconds, abandon)

        rows: list[list[float]] = []
        try:
            with ModelClient(self.endpoint) as client:
                for start in range(0, len(texts), TEXTS_PER_REQUEST):
                    rows += _in_parts(ask, texts[start : start + TEXTS_PER_REQUEST])
            vectors = np.array(rows, np.float32)
        except ModelError as error:
            message = f"The embedding server failed. {error}"
            raise (
                Busy(message, error.retry_after) if error.retry_after else Refusal(message)
            ) from None
        except (TypeError, ValueError):
            vectors = np.zeros(0, np.float32)
        if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
            raise Refusal("The embedding server's reply is not a vector for each text.")
        return unit(vectors)


def _in_parts(
    ask: Callable[[Sequence[str]], list[list[float]]], texts: Sequence[str]
) -> list[list[float]]:
    """Halves what the server will not take, so that no one text can stop the indexing."""
    try:
        return ask(texts)
    except ModelError as error:
        if error.retry_after or error.fault not in {
            Fault.REJECTED,
            Fault.REFUSED,
            Fault.SERVER_ERROR,
        }:
            raise
    blank = ask(["."])  # If this fails too, the texts are not the cause.
    if half := len(texts) // 2:
        return _in_parts(ask, texts[:half]) + _in_parts(ask, texts[half:])
    if (half := len(text := texts[0]) // 2) < MIN_PIECE_CHARS:
        return blank  # Words still find it.
    halves = _in_parts(ask, [text[:half], text[half:]])
    return [unit(np.array(halves, np.float32)).mean(axis=0).tolist()]


def key_of(embedder: Embedder | None) -> str:
    """With embeddings off, a key that no stored vector has."""
    return embedder.key if embedder else OFF


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)


def active_embedder(chosen: Snapshot) -> Embedder | None:
    name, (url, origin) = chosen[EMBEDDING_MODEL], chosen.resolve(EMBEDDING_URL)
    if name.lower() == OFF:
        return None
    if not url:
        return Embedder(name)
    own_key = os.environ.get(API_KEY, "").strip() if origin is Origin.ENVIRONMENT else ""
    return Embedder(name, Endpoint(url, name, own_key or key_for(url, chosen)))
