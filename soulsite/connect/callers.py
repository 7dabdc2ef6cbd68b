"""Who is calling an agent, and what they may reach. The API, the proxy and MCP share this."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from django.db.models import QuerySet

from memory.beliefs.state import Actor
from memory.ingest.conversations import Conversation
from memory.ingest.intake import Intake, Tally, check_person_name, get_person, present_name
from memory.models import Decision, Person
from soulsite.clients.open_webui import TEMPORARY_CHATS
from soulsite.connect import contacts
from soulsite.connect.models import Contact
from soulsite.core.auth.tokens import find_token
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent, Token
from soulsite.core.text.encoding import storable

PERSON_HEADER = "x-soulsite-person"


class Denied(Refusal):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def not_found() -> Denied:
    """One answer for what does not exist and for what is another's, so that neither shows."""
    return Denied(404, "There is no such agent, memory or job, or this token does not reach it.")


def no_token(authorization: str) -> Denied:
    fault = (
        "This site does not know that token. It may be mistyped, revoked or another site's."
        if _secret_in(authorization)
        else "Send a token as “Authorization: Bearer TOKEN”."
    )
    return Denied(401, f"{fault} `soulsite token NAME` makes one.")


def _secret_in(authorization: str) -> str:
    scheme, _, secret = authorization.partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def is_yes(value: str) -> bool:
    """Of a header. Open WebUI leaves a placeholder in one that it has nothing to fill with."""
    return value.strip().lower() not in {"", "0", "false", "no", "none", "{{task}}"}


def header_text(value: str) -> str:
    """Headers are Latin-1 on the wire, so other scripts come percent-encoded or as UTF-8."""
    return storable(unquote(value.strip().encode("latin-1").decode(errors="replace")))


@dataclass(frozen=True)
class Caller:
    agent: Agent
    name: str  # As histories credit it.
    only_person: str = ""
    read_only: bool = False
    token: Token | None = None
    usual_person: str = Person.DEFAULT_NAME
    client: str = ""  # The program's name, if it is a known one.
    is_temporary: bool = False  # It has asked that nothing be stored.

    @property
    def records(self) -> bool:
        return not (self.read_only or self.is_temporary)

    @property
    def actor(self) -> Actor:
        """The agent has a token's rights, by whichever way it comes."""
        return Actor(self.name, Decision.By.TOKEN)

    @property
    def people(self) -> QuerySet[Person]:
        """Those whose records it may reach."""
        people = self.agent.people.all()
        return people.filter(name=self.only_person) if self.only_person else people

    @classmethod
    def holding(cls, token: Token, agent_name: str) -> "Caller":
        agent = Agent.objects.filter(name=storable(agent_name)).first()
        if agent is None or token.agent_id not in {None, agent.pk}:
            raise not_found()
        person = token.person and present_name(agent, token.person)
        return cls(agent, f"token “{token.name}”", person, token.read_only, token)

    @classmethod
    def from_header(cls, authorization: str, agent_name: str) -> "Caller":
        if not (secret := _secret_in(authorization)) or not (token := find_token(secret)):
            raise no_token(authorization)
        return cls.holding(token, agent_name)

    def speaking_for(self, query: Mapping[str, Any], headers: Mapping[str, str]) -> "Caller":
        """With the person who is meant wherever the request's body names none."""
        in_header = header_text(headers.get(PERSON_HEADER, ""))
        name = query.get("person") or query.get("user_id") or in_header
        return replace(
            self,
            usual_person=check_person_name(name),
            client=contacts.client_named_in(headers),
            is_temporary=is_yes(headers.get("x-soulsite-temporary", "")),
        )

    def person(self, asked: str = "") -> str:
        """A token's person overrides the request's."""
        if self.only_person:
            return self.only_person
        name = check_person_name(asked)
        return present_name(self.agent, self.usual_person if name == Person.DEFAULT_NAME else name)

    def must_write(self) -> None:
        if self.read_only:
            raise Denied(403, "This token is read-only.")

    def must_store(self, *chats: str) -> None:
        self.must_write()
        if self.is_temporary or any(chat.startswith(TEMPORARY_CHATS) for chat in chats):
            raise Denied(403, "Nothing is stored from a temporary chat.")

    def record(self, person: str, conversation: Conversation) -> Tally:
        """Store what has just been said, unless the chat is a temporary one."""
        if not self.records or conversation.path.startswith(TEMPORARY_CHATS):
            return Tally()
        (intake := Intake(get_person(self.agent, self.person(person)), is_live=True)).add(
            conversation
        )
        return intake.tally

    def must_cover_everyone(self) -> None:
        if self.only_person:
            raise Denied(403, "This token is for one person, and this concerns everyone.")

    def note_contact(self, channel: Contact.Channel) -> None:
        contacts.note_call(self.agent, channel, self.client, self.name)

    def note_fault(self, channel: Contact.Channel, fault: str) -> None:
        contacts.note_fault(self.agent, channel, self.client, fault)
