"""Soulsite as an Open WebUI Filter. The Connect page puts link.py in front of this."""

import asyncio
import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from .link import Link


def text_of(message: dict[str, Any]) -> str:
    content = message.get("content") or [
        part
        for item in message.get("output") or ()
        if item.get("type") == "message"
        for part in item["content"]
    ]
    return (
        content
        if isinstance(content, str)
        else "\n".join(p["text"] for p in content if "text" in p)
    )


class Filter:
    class Valves(BaseModel):
        url: str = "AGENT_URL"
        token: str = Field(default="YOUR_TOKEN", json_schema_extra={"input": {"type": "password"}})
        me: str = Field(
            default="", description="Your email address. Every other user is a person apart."
        )

    def __init__(self) -> None:
        self.valves = self.Valves()

    def _link(self, user: dict[str, Any], chat_id: str | None) -> tuple[Link, dict[str, Any]]:
        (folder := Path(os.environ.get("DATA_DIR", "data"), "soulsite")).mkdir(0o700, True, True)
        link = Link(
            folder, {**self.valves.model_dump(), "client": "open-webui", "me": [self.valves.me]}
        )
        link.is_temporary = (chat_id or "local:").startswith("local:")
        person = link.person(user.get("email") or user["id"])
        return link, {"chat": chat_id or "local:", "person": person}

    async def inlet(
        self, body: dict[str, Any], __user__: dict[str, Any], __metadata__: dict[str, Any]
    ) -> dict[str, Any]:
        messages = body["messages"]
        if __metadata__.get("task") or messages[-1]["role"] != "user":
            return body
        link, turn = self._link(__user__, __metadata__.get("chat_id"))
        own = text_of(messages[0]) if messages[0]["role"] == "system" else ""
        told = await asyncio.to_thread(
            link.before, {**turn, "user": text_of(messages[-1])}, instructions=own
        )
        if memory := told["memory"]:
            said = messages[-1]["content"]
            is_text = isinstance(said, str)
            messages[-1]["content"] = (
                f"{memory}\n\n{said}" if is_text else [{"type": "text", "text": memory}, *said]
            )
        if told["soul"]:
            messages[: bool(own)] = [
                {"role": "system", "content": f"{told['soul']}\n\n{own}".strip()}
            ]
        return body

    async def outlet(self, body: dict[str, Any], __user__: dict[str, Any]) -> dict[str, Any]:
        if [message["role"] for message in body["messages"][-2:]] == ["user", "assistant"]:
            (asked, reply), (link, turn) = (
                body["messages"][-2:],
                self._link(__user__, body.get("chat_id")),
            )
            turn |= {
                "id": asked.get("id") or body["id"],
                "user": text_of(asked),
                "assistant": text_of(reply),
            }
            await asyncio.to_thread(link.after, turn)
        return body
