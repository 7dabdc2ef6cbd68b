"""Encrypts stored secrets with the site's key, so that a copy of the database lacks them."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def seal(secret: str, purpose: str) -> str:
    return _cipher(purpose).encrypt(secret.encode()).decode()


def unseal(sealed: str, purpose: str) -> str:
    """The secret, or "" if it was sealed for another purpose or by another site."""
    try:
        return _cipher(purpose).decrypt(sealed).decode()
    except InvalidToken:
        return ""


def _cipher(purpose: str) -> Fernet:
    key = salted_hmac("soulsite.vault", purpose, algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(key))
