"""Which model server an agent uses, and the key that goes with it."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from django import forms
from django.core.exceptions import ValidationError

from soulsite.core.auth import encryption
from soulsite.core.models import Agent, StoredOption
from soulsite.core.options import Option, Origin, Snapshot, number

API_KEY = "SOUL_LLM_API_KEY"


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    model: str
    api_key: str = field(default="", repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def is_local(self) -> bool:
        return self.host in {"localhost", "127.0.0.1", "::1"}

    @property
    def is_anthropic(self) -> bool:
        return self.host == "api.anthropic.com"


@dataclass(frozen=True)
class Preset:
    name: str
    base_url: str

    @property
    def is_local(self) -> bool:
        return Endpoint(self.base_url, "").is_local


PRESETS = (
    Preset("Ollama", "http://localhost:11434/v1"),
    Preset("LM Studio", "http://localhost:1234/v1"),
    Preset("llama.cpp", "http://localhost:8080/v1"),
    Preset("vLLM", "http://localhost:8001/v1"),  # Its own default, 8000, is Soulsite's.
    Preset("OpenAI", "https://api.openai.com/v1"),
    Preset("Anthropic", "https://api.anthropic.com/v1"),
    Preset("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
    Preset("OpenRouter", "https://openrouter.ai/api/v1"),
)


class BaseUrlField(forms.CharField):
    def to_python(self, value: object) -> str:
        url = (super().to_python(value) or "").rstrip("/").removesuffix("/chat/completions")
        if not url:
            return url
        try:
            parts = urlsplit(url)
            is_web = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
        except ValueError:
            is_web = False
        if not is_web or not url.isprintable() or " " in url:
            raise ValidationError("Enter a whole address, such as http://localhost:11434/v1.")
        if parts.username or parts.query or parts.fragment:
            raise ValidationError("Leave any key, password or “?” part out of the address.")
        return url


BASE_URL = Option(
    key="SOUL_LLM_BASE_URL",
    section="model",
    label="Server address",
    help="Any OpenAI-compatible server. The address usually ends in /v1.",
    default="",
    field=BaseUrlField(required=False, max_length=500),
    per_agent=True,
)
MODEL = Option(
    key="SOUL_LLM_MODEL",
    section="model",
    label="Model",
    help="The model's name, as the server knows it.",
    default="",
    field=forms.CharField(required=False, max_length=200),
    per_agent=True,
)
DISTILLING_MODEL = Option(
    key="DSP_CORTEX",
    section="model",
    label="Model for distilling",
    help="Another model on the same server, for memory work. Empty means the one above.",
    default="",
    field=forms.CharField(required=False, max_length=200),
    per_agent=True,
)
INPUT_BUDGET = Option(
    key="SOUL_LLM_INPUT_CHARS",
    section="model",
    label="Most characters of conversation in one call",
    help="Longer text is sent in pieces. The default fits a window of 4,096 tokens in English.",
    default=8000,
    field=number(1000, 400_000),
    per_agent=True,
)


def chat_endpoint(agent: Agent) -> Endpoint | None:
    chosen = Snapshot(agent)
    return _endpoint(chosen, chosen[MODEL])


def distilling_endpoint(chosen: Snapshot) -> Endpoint | None:
    return _endpoint(chosen, chosen[DISTILLING_MODEL] or chosen[MODEL])


def _endpoint(chosen: Snapshot, model: str) -> Endpoint | None:
    base_url = chosen[BASE_URL]
    return Endpoint(base_url, model, key_for(base_url, chosen)) if base_url and model else None


def key_for(base_url: str, chosen: Snapshot) -> str:
    """The key that was given for this very address, or "". No other address ever receives it."""
    key = os.environ.get(API_KEY, "").strip()
    if key and chosen.resolve(BASE_URL) == (base_url, Origin.ENVIRONMENT):
        return key
    keys = (encryption.unseal(sealed, base_url) for sealed, _ in chosen.stored(API_KEY))
    return next(filter(None, keys), "")


def store_key(key: str, base_url: str, agent: Agent | None = None) -> None:
    # The address is part of the cipher's key, so the secret cannot be read for any other.
    sealed = encryption.seal(key, base_url)
    StoredOption.objects.update_or_create(agent=agent, key=API_KEY, defaults={"value": sealed})


def remove_key(agent: Agent | None = None) -> None:
    StoredOption.objects.filter(agent=agent, key=API_KEY).delete()
