"""API tokens. Only a hash is stored, so a token is shown once."""

import secrets
from datetime import timedelta
from hashlib import sha256

from django.utils import timezone

from soulsite.core.errors import Refusal
from soulsite.core.models import Agent, ProxyMode, Token
from soulsite.core.text.encoding import storable

PREFIX = "soul_"
# Noting every use would make every read a write.
LAST_USE_STEP = timedelta(minutes=1)


def create_token(
    name: str,
    *,
    agent: Agent | None = None,
    person: str = "",
    read_only: bool = False,
    mode: str = "",
) -> str:
    if not 0 < len(name := storable(name).strip()) <= 100:
        raise Refusal("A token's name has 1 to 100 characters.")
    if mode not in {"", *ProxyMode.values}:
        raise Refusal(f"A token's mode is one of: {', '.join(ProxyMode.values)}.")
    secret = PREFIX + secrets.token_urlsafe(32)
    Token.objects.create(
        name=name,
        digest=_digest(secret),
        agent=agent,
        person=person,
        read_only=read_only,
        mode=mode,
    )
    return secret


def find_token(secret: str) -> Token | None:
    token, now = Token.objects.filter(digest=_digest(secret)).first(), timezone.now()
    if token and (token.used_at is None or now - token.used_at > LAST_USE_STEP):
        Token.objects.filter(pk=token.pk).update(used_at=now)
    return token


def _digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
