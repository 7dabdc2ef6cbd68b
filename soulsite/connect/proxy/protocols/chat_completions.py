import json
from collections.abc import Iterator

from soulsite.connect.proxy.protocols.protocol import (
    Body,
    Entry,
    Protocol,
    before_task,
    headed_at,
    messages_in,
)


class ChatCompletions(Protocol):
    route = "chat/completions"

    def entries(self, body: Body) -> Iterator[Entry]:
        for place, message in enumerate(messages_in(body)):
            yield Entry.of(
                message["role"],
                message.get("content"),
                place,
                name=name if isinstance(name := message.get("name"), str) else "",
                calls_a_tool=bool(message.get("tool_calls")),
            )

    def with_soul(self, body: Body, text: str) -> Body:
        first = (messages := body["messages"])[0]
        if first["role"] not in {"system", "developer"}:
            return {**body, "messages": [{"role": "system", "content": text}, *messages]}
        return {**body, "messages": headed_at(messages, 0, before_task(text, first.get("content")))}

    def error_event(self, message: str) -> bytes:
        return f"\n\ndata: {json.dumps({'error': {'message': message}})}\n\n".encode()
