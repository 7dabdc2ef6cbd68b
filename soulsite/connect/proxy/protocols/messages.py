"""Anthropic's Messages."""

from collections.abc import Iterator
from typing import Any

from soulsite.connect.proxy.protocols.protocol import (
    SYSTEM,
    TOOL,
    Body,
    Entry,
    Protocol,
    before_task,
    headed,
    headed_at,
    messages_in,
)
from soulsite.llm.relay import Answer
from soulsite.llm.replies import json_objects, text_of

_READ = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Message(Answer):
    def _take(self, payload: Any, key: str) -> None:
        if not isinstance(payload, dict):
            return
        kind = payload.get("type")
        self.error = payload.get("error") or self.error
        self.has_ended |= kind in ("message", "message_stop")
        self.has_finished |= kind == "message"
        blocks = json_objects(payload.get("content") or [payload.get("content_block")])
        self.content += text_of(blocks, "")
        self.calls += (block for block in blocks if block.get("type") == "tool_use")
        for delta in json_objects([payload.get("delta")]):
            self.content += text_of(delta.get("text"))
        for holder in json_objects([payload, payload.get("message")]):
            for usage in json_objects([holder.get("usage")]):
                read = sum(n for n in map(usage.get, _READ) if isinstance(n, int))
                read = read or (self.usage or {}).get("prompt_tokens", 0)
                self.usage = {
                    "prompt_tokens": read,
                    "completion_tokens": usage.get("output_tokens"),
                }


def _of_type(kind: str, content: Any) -> list[Body]:
    return [block for block in json_objects(content) if block.get("type") == kind]


class Messages(Protocol):
    route, answer = "messages", Message

    def entries(self, body: Body) -> Iterator[Entry]:
        messages = messages_in(body)
        if body.get("system"):
            yield Entry.of(SYSTEM, body["system"])
        for place, message in enumerate(messages):
            content = message.get("content")
            # Results of tools come in the user's role, and the person's words may follow them.
            results = _of_type("tool_result", content)
            yield from (Entry.of(TOOL, result.get("content"), place) for result in results)
            if (
                rest := [b for b in json_objects(content) if b not in results]
                if results
                else content
            ):
                calls = bool(_of_type("tool_use", rest))
                yield Entry.of(message["role"], rest, place, calls_a_tool=calls)

    def with_soul(self, body: Body, text: str) -> Body:
        system = body.get("system")
        # Anthropic reads this block only where it is the first.
        is_billed = text_of(json_objects(system)[:1]).startswith("x-anthropic-billing-header")
        return {**body, "system": headed(system, before_task(text, system), skip=is_billed)}

    def with_memory(self, body: Body, place: int, text: str) -> Body:
        results = _of_type("tool_result", body["messages"][place].get("content"))
        return {**body, "messages": headed_at(body["messages"], place, text, skip=len(results))}
