"""Django's settings for how the site is reached: on this machine, or at a public address."""

import os
from urllib.parse import urlsplit

from soulsite.core.errors import Refusal

_DEFAULT_PORTS = {"http": 80, "https": 443}


def public_url() -> str:
    """As a browser gives it in an Origin header."""
    if not (given := os.environ.get("SOUL_PUBLIC_URL", "").strip()):
        return ""
    try:
        parts = urlsplit(given.lower())
        is_plain = parts.scheme in _DEFAULT_PORTS and parts.hostname and parts.port != 0
        is_plain = is_plain and not (parts.path.strip("/") or parts.username or parts.query)
    except ValueError:
        is_plain = False
    if not is_plain:
        raise Refusal(
            "SOUL_PUBLIC_URL is a scheme and a host, such as https://soul.example.org. "
            "Soulsite cannot be served under a path."
        )
    return f"{parts.scheme}://{parts.netloc.removesuffix(f':{_DEFAULT_PORTS[parts.scheme]}')}"


def allowed_hosts(url: str) -> list[str]:
    host = urlsplit(url).hostname or ""
    more = os.environ.get("SOUL_ALLOWED_HOSTS", "").replace(",", " ").split()
    return [
        "localhost",
        "127.0.0.1",
        "[::1]",
        *more,
        *[f"[{host}]" if ":" in host else host] * bool(host),
    ]
