"""One module for each format that can be imported."""

from collections.abc import Iterator
from typing import Protocol

from soulsite.transfer.formats import (
    character_card,
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    hermes,
    hermes_sessions,
    letta,
    mem0,
    notes,
    open_webui,
    openai_messages,
    openalice,
    openclaw,
    openclaw_sessions,
    openclaw_transcript,
    openkoi,
    sillytavern,
    soulsite_export,
    synth,
    table,
    toolnexus,
)
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.parsed import Found


class Format(Protocol):
    NAME: str
    TITLE: str

    def recognises(self, file: File) -> bool:
        """Is this file one of ours?"""

    def read(self, file: File) -> Iterator[Found]:
        """Everything in it. A bad record gives a Skip, and the rest go on."""


# The first that recognises a file reads it.
FORMATS: tuple[Format, ...] = (
    *(soulsite_export, openclaw_sessions, hermes_sessions, openkoi, synth),
    *(chatgpt, claude_ai, claude_code, codex, open_webui, letta),
    *(openclaw_transcript, sillytavern, character_card, mem0, openai_messages),
    *(openalice, hermes, openclaw, toolnexus, table, notes),
)
# Nearly any file could pass for these, so they are left out beside another tool's files.
CATCH_ALLS: tuple[Format, ...] = (table, notes)
