"""What a token may reach."""

from django.http import Http404, HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer

from soulsite.core.models import Agent, Token
from soulsite.core.text import storable
from soulsite.core.tokens import find_token


class ApiRequest(HttpRequest):
    auth: Token


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        return find_token(token)


def agent_for(request: ApiRequest, name: str, *, writes: bool = False) -> Agent:
    agent = Agent.objects.filter(name=storable(name)).first()
    if agent is None or request.auth.agent_id not in {None, agent.pk}:
        raise Http404
    if writes and request.auth.read_only:
        raise HttpError(403, "This token is read-only.")
    return agent


def person_for(request: ApiRequest, asked: str) -> str:
    """A token's person overrides the request's."""
    return request.auth.person or asked


def require_everyone(request: ApiRequest) -> None:
    if request.auth.person:
        raise HttpError(403, "This token is for one person, and this route covers everyone.")
