"""OpenAI's Responses."""

from collections.abc import Iterator
from typing import Any

from soulsite.connect.callers import Denied
from soulsite.connect.proxy.protocols.protocol import (
    ASSISTANT,
    SYSTEM,
    TOOL,
    USER,
    Body,
    Entry,
    Protocol,
    before_task,
    headed,
    headed_at,
)
from soulsite.llm.relay import Answer
from soulsite.llm.replies import json_objects, text_of


class Response(Answer):
    def _take(self, payload: Any, key: str) -> None:
        if not isinstance(payload, dict):
            return
        if (kind := payload.get("type")) == "response.output_text.delta":
            self.content += text_of(payload.get("delta"))
        elif kind == "error":
            self.error = payload
        for response in json_objects([payload.get("response") if kind else payload]):
            self.error = response.get("error") or self.error
            if kind == "response.completed" or response.get("status") in (
                "completed",
                "incomplete",
            ):
                self._take_whole(response)

    def _take_whole(self, response: Body) -> None:
        self.id, self.has_finished, self.has_ended = text_of(response.get("id")), True, True
        items = json_objects(response.get("output"))
        said = (Entry.of(ASSISTANT, item.get("content")).text for item in items)
        self.content = "\n\n".join(filter(None, said)) or self.content
        self.calls = [item for item in items if "call_id" in item]
        for usage in json_objects([response.get("usage")]):
            read, written = usage.get("input_tokens"), usage.get("output_tokens")
            self.usage = {"prompt_tokens": read, "completion_tokens": written}


class Responses(Protocol):
    route, answer = "responses", Response

    def entries(self, body: Body) -> Iterator[Entry]:
        if not isinstance(items := body.get("input", []), str | list):
            raise Denied(400, "input: use a string or a list of items.")
        if body.get("instructions"):
            yield Entry.of(SYSTEM, body["instructions"])
        if isinstance(items, str):
            yield Entry.of(USER, items)
            return
        for place, item in enumerate(items):
            if not isinstance(item, dict):
                raise Denied(400, f"input.{place}: an object is required.")
            if isinstance(role := item.get("role"), str):
                yield Entry.of(role, item.get("content"), place)
            elif (kind := str(item.get("type"))).endswith(("_output", "_response")):
                yield Entry.of(TOOL, item.get("output"), place)
            elif kind != "reasoning":
                yield Entry(ASSISTANT, place=place, calls_a_tool=True)

    def with_soul(self, body: Body, text: str) -> Body:
        task = body.get("instructions")
        return {**body, "instructions": headed(task, before_task(text, task))}

    def with_memory(self, body: Body, place: int, text: str) -> Body:
        if isinstance(items := body["input"], str):
            return {**body, "input": text + items}
        return {**body, "input": headed_at(items, place, text, kind="input_text")}

    def conversation(self, body: Body) -> str:
        named = body.get("conversation")
        return text_of(named.get("id") if isinstance(named, dict) else named)

    def follows(self, body: Body) -> str:
        return text_of(body.get("previous_response_id"))
