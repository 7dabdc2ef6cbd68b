"""What the proxy or a hook adds to a request: the soul and memory, memory only, or nothing."""

from functools import lru_cache

from django import forms

from brain import prompt
from brain.documents import home
from brain.prompt import Part
from memory.text.words import words
from soulsite.connect.callers import Caller
from soulsite.core.models import Agent, ProxyMode
from soulsite.core.options import Option
from soulsite.transfer.storing.personas import has_character_card

AUTO = "auto"
PROXY_MODE = Option(
    key="SOUL_PROXY_MODE",
    section="connect",
    label="What the proxy adds",
    help="Left to decide, it adds memory only for an OpenClaw or Hermes folder or a character "
    "card, whose client sends the persona itself. A token can override it.",
    default=AUTO,
    field=forms.ChoiceField(choices=[(AUTO, "Decide by the home folder"), *ProxyMode.choices]),
    per_agent=True,
)
_SIGNS_OF_A_CLIENT = (
    "AGENTS.md",
    "IDENTITY.md",
    "BOOTSTRAP.md",
    ".openclaw",
    "memories",
    "config.yaml",
)
_PHRASE_WORDS = 4
# A client may cut a persona short, fill in names, or hold a slightly older copy.
_HELD_SHARE = 0.5


def of_agent(agent: Agent) -> ProxyMode:
    if (chosen := PROXY_MODE.get(agent)) != AUTO:
        return ProxyMode(chosen)
    has_client = agent.attached_home and any((agent.home / n).exists() for n in _SIGNS_OF_A_CLIENT)
    if not has_client and home.is_away(agent):
        has_client = (
            home.last_known_files(agent).filter(name__in=_SIGNS_OF_A_CLIENT).exists()
            or agent.notebook.filter(name__startswith="memories/").exists()
        )
    return ProxyMode.MEMORY if has_client or has_character_card(agent) else ProxyMode.FULL


def of_caller(caller: Caller) -> ProxyMode:
    return (
        ProxyMode(caller.token.mode)
        if caller.token and caller.token.mode
        else of_agent(caller.agent)
    )


def is_chosen(caller: Caller) -> bool:
    return bool(caller.token and caller.token.mode) or PROXY_MODE.get(caller.agent) != AUTO


def stable_parts(agent: Agent, instructions: str) -> list[Part]:
    """The soul and the brain, less whichever of them the client has sent itself."""
    if prompt.EMBODY in instructions:
        return []
    soul = prompt.guarded_soul(agent)
    return prompt.assemble(agent, subtask=_holds(instructions, soul.text), soul=soul)


def _holds(instructions: str, soul: str) -> bool:
    sample, sent = _sample_of(soul), f" {' '.join(words(instructions))} "
    return bool(sample) and sum(phrase in sent for phrase in sample) >= len(sample) * _HELD_SHARE


@lru_cache(maxsize=32)
def _sample_of(soul: str) -> list[str]:
    prose = words("\n".join(line for line in soul.split("\n") if not line.startswith("#")))
    starts = range(0, max(len(prose) - 2, bool(prose)), 3)
    phrases = {f" {' '.join(prose[n : n + _PHRASE_WORDS])} " for n in starts}
    return sorted(phrases)[:: len(phrases) // 60 + 1]
