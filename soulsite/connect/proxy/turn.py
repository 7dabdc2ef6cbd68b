"""One request's way through memory. Nothing that goes wrong here may stop the chat."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from django.db import DatabaseError

from brain import inject, prompt
from brain.prompt import Part
from memory.ingest.intake import check_person_name
from memory.models import Receipt
from memory.recall import cache
from soulsite.connect import hooks, modes, side_calls
from soulsite.connect.callers import Caller
from soulsite.connect.models import Contact
from soulsite.connect.proxy import recording
from soulsite.connect.proxy.recording import Place
from soulsite.connect.proxy.request import ChatRequest
from soulsite.connect.threads import Threads, in_thread
from soulsite.core.errors import Refusal, log_without_text
from soulsite.core.models import ProxyMode
from soulsite.jobs import usage
from soulsite.llm.relay import Answer
from soulsite.llm.replies import without_reasoning

RECALL_SECONDS = 4
LOADING_SECONDS = 60  # After an upgrade or an Erase, a large index is built again.
SENDING_SECONDS = 0.05
MAX_HELD_CHARS = 200_000

logger = logging.getLogger(__name__)

# Apart from the others, so that stalled recalls cannot hold up recording.
_recalling = Threads("recall", 8)


@dataclass
class ProxiedTurn:
    caller: Caller
    request: ChatRequest
    place: Place | None = None
    mode: ProxyMode = ProxyMode.RECORD
    stable: list[Part] = field(default_factory=list)
    receipt: Receipt | None = None
    faults: list[str] = field(default_factory=list)
    _recording: "asyncio.Future[None] | None" = None
    _is_over: asyncio.Event = field(default_factory=asyncio.Event)

    async def begin(self) -> bytes:
        """The body to send on. The person's message is stored while the model reads it."""
        if not self.request.is_machinery:
            # Not guarded: a name that is too long is the caller's fault.
            if not self.caller.only_person:
                check_person_name(self.request.person)
            await in_thread(self._guarded, "Reading the soul", self._prepare)
        if self.place and self.request.said and self.mode != ProxyMode.RECORD:
            try:
                recall = _recalling(self._recall, self.place)
                await asyncio.wait([recall], timeout=RECALL_SECONDS)
                is_loading = cache.is_loading(self.caller.agent)
                self.receipt = await asyncio.wait_for(recall, LOADING_SECONDS * is_loading)
            except TimeoutError:
                self.faults.append(
                    f"Recall took over {RECALL_SECONDS} s, so a chat went on without it."
                )
            except Exception as error:
                self._note("Recall", error)
        recalled = self.receipt.recalled_text if self.receipt else ""
        body = self.request.with_additions(prompt.as_text(self.stable), recalled)
        self._recording = asyncio.ensure_future(self._record_once_sent())
        return body

    async def _record_once_sent(self) -> None:
        """Writing at once would compete with sending the request for the interpreter."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_over.wait(), SENDING_SECONDS)
        await in_thread(self._guarded, "Recording a message", self._record_message)

    async def end(self, answer: Answer | None = None) -> None:
        """Shielded, so that a caller who leaves at the last word still has the reply stored."""
        if recording_message := self._recording:
            self._recording = None
            self._is_over.set()
            await asyncio.shield(self._end(recording_message, answer))

    async def _end(self, recording_message: "asyncio.Future[None]", answer: Answer | None) -> None:
        await recording_message
        await in_thread(self._record_reply, answer)

    def _prepare(self) -> None:
        caller, request = self.caller, self.request
        text = request.said[-1].text if request.said else ""
        if side_calls.is_marked(caller.agent, text, request.task):
            return
        place = recording.locate(caller, request)
        if place and request.client.name in hooks.CLIENTS and recording.is_hooked(place, text):
            return
        self.mode, self.place = modes.of_caller(caller), place
        if self.mode == ProxyMode.FULL:
            self.stable = modes.stable_parts(caller.agent, request.instructions)

    def _turn(self, place: Place) -> inject.Turn:
        request = self.request
        return inject.Turn(
            request.said[-1].text,
            place.person,
            place.chat,
            is_group=request.is_marked("x-soulsite-group"),
            held="\n".join(request.texts)[-MAX_HELD_CHARS:],
            key=place.source_id,
            project=place.project,
            recent=[(one.role, one.text) for one in request.said[:-1]] or None,
        )

    def _shown(self) -> list[Part]:
        """The system message as the model gets it."""
        has_task = self.stable and self.request.task.strip()
        return [*self.stable, *([prompt.task_part(self.request.task)] if has_task else [])]

    def _recall(self, place: Place) -> Receipt:
        agent, turn = self.caller.agent, self._turn(place)
        earlier = self.request.continues_a_turn and inject.earlier_receipt(agent, turn)
        return earlier or inject.preview(agent, turn, self._shown())

    def _record_message(self) -> None:
        self.caller.note_contact(Contact.Channel.PROXY)
        if self.place and self.request.said and self.caller.records:
            recording.record_message(self.place, self.request)
            if self.receipt is None and not self.request.continues_a_turn:
                self.receipt = inject.receipt_of(
                    self.caller.agent, self._turn(self.place), self._shown()
                )
            if self.receipt and not self.receipt.pk:
                inject.keep(self.receipt)

    def _record_reply(self, answer: Answer | None) -> None:
        if self.place and answer and answer.is_whole and self.caller.records:
            text = answer.text and self.request.whole_reply(without_reasoning(answer.content))
            self._guarded(
                "Recording a reply", partial(recording.record_reply, self.place, text, answer.id)
            )
        with suppress(DatabaseError):
            if answer:
                added = [self.receipt.prompt] if self.receipt else []
                cost = answer.cost([*self.request.texts, *added])
                usage.record(self.caller.agent.pk, usage.PROXY, cost)
            if self.faults:
                self.caller.note_fault(Contact.Channel.PROXY, " ".join(self.faults))

    def _guarded(self, what: str, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as error:
            self._note(what, error)

    def _note(self, what: str, error: Exception) -> None:
        cause = (
            str(error)
            if isinstance(error, Refusal)
            else log_without_text(logger, error, "the proxy")
        )
        self.faults.append(f"{what} failed, and the chat went on. {cause}")
