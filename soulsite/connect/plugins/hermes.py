"""Soulsite as Hermes's memory provider."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from agent.memory_provider import MemoryProvider

from .link import Link

FOLDER = Path(__file__).parent


class Soulsite(MemoryProvider):  # type: ignore[misc]
    name = "soulsite"

    def is_available(self) -> bool:
        return (FOLDER / "link.json").exists()

    def initialize(self, session_id: str, **given: Any) -> None:
        self.link, self.session, self.ids = Link(FOLDER), session_id, dict[str, str]()
        self.is_talk = (
            given.get("agent_context", "primary") == "primary" and given.get("platform") != "cron"
        )
        sender = f"{given.get('platform')}:{given['user_id']}" if given.get("user_id") else ""
        is_group = given.get("chat_type") not in {None, "", "dm"}
        self.who = {"person": self.link.person(sender), "group": is_group}

    def _turn(self, session_id: str = "", **more: str) -> dict[str, Any]:
        return {"chat": f"hermes/{session_id or self.session}", **self.who, **more}

    def on_session_switch(self, new_session_id: str, **given: Any) -> None:
        self.session = new_session_id

    def system_prompt_block(self) -> str:
        own = ""
        with suppress(OSError):
            own = (FOLDER.parents[1] / "SOUL.md").read_text("utf-8", "replace")
        return self.link.soul(self._turn(), instructions=own)

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        if not self.is_talk:
            return ""
        self.ids[query] = uuid4().hex
        turn = self._turn(session_id, id=self.ids[query], user=query)
        return self.link.before(turn, soul=False)["memory"]

    def sync_turn(self, user_content: str, assistant_content: str, *, session_id: str = "") -> None:
        if self.is_talk:
            key = self.ids.pop(user_content, None) or uuid4().hex
            self.link.after(
                self._turn(session_id, id=key, user=user_content, assistant=assistant_content)
            )

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return []


def register(context: Any) -> None:
    context.register_memory_provider(Soulsite())
