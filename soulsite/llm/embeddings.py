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
from soulsite.llm.endpoint import BaseUrlField, Endpoint, key_for
from soulsite.llm.errors import ModelError

Vectors = NDArray[np.float32]

OFF = "off"
API_KEY = "SOUL_EMBEDDING_API_KEY"
TEXTS_PER_REQUEST = 32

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


@dataclass(frozen=True)
class Embedder:
    name: str
    endpoint: Endpoint | None = None

    @property
    def key(self) -> str:
        """Stored with each vector, because those of two models must never be compared."""
        where = self.endpoint.base_url if self.endpoint else "fastembed" * self._is_known
        return sha256(f"{where} {self.name}".encode()).hexdigest()[:12]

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
        if self.endpoint is None:
            model = local_embeddings.load(self.name, self.folder)
            embed = model.query_embed if are_queries else model.passage_embed
            return unit(np.array([*embed(list(texts))], np.float32))
        rows: list[list[float]] = []
        try:
            with ModelClient(self.endpoint) as client:
                for start in range(0, len(texts), TEXTS_PER_REQUEST):
                    call = client.embed(texts[start : start + TEXTS_PER_REQUEST])
                    rows += client.run(call, seconds, abandon)
            vectors = np.array(rows, np.float32)
        except ModelError as error:
            raise Refusal(f"The embedding server failed. {error}") from None
        except (TypeError, ValueError):
            vectors = np.zeros(0, np.float32)
        if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
            raise Refusal("The embedding server's reply is not a vector for each text.")
        return unit(vectors)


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
