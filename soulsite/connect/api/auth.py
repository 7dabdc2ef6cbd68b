"""A request's token, as a Caller."""

from django.http import HttpRequest
from ninja.security import HttpBearer

from soulsite.connect.callers import Caller
from soulsite.connect.models import Contact
from soulsite.core.auth.tokens import find_token
from soulsite.core.models import Token


class ApiRequest(HttpRequest):
    auth: Token


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        return find_token(token)


def caller_of(request: ApiRequest, agent: str, *, writes: bool = False) -> Caller:
    caller = Caller.holding(request.auth, agent).speaking_for(request.GET, request.headers)
    caller.note_contact(Contact.Channel.API)
    if writes:
        caller.must_store()
    return caller
