"""Writes a client's files and settings, and puts them back."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Any

import httpx2

from soulsite.connect.installing.setups import Setup
from soulsite.core.errors import Refusal, cause
from soulsite.core.storage.private_files import written_whole
from soulsite.core.text.encoding import decode
from soulsite.core.text.masking import mask
from soulsite.llm.failures import find_failure, parse_body

COPY_SUFFIX = ".before-soulsite"


@dataclass(frozen=True)
class Change:
    """To the client's settings."""

    path: Path
    old: str
    new: str

    @property
    def diff(self) -> str:
        """With no lines around the change, which may hold keys."""
        lines = unified_diff(self.old.splitlines(), self.new.splitlines(), n=0, lineterm="")
        return mask("\n".join(line for line in list(lines)[2:] if not line.startswith("@@")))


def _read(path: Path) -> str:
    try:
        return decode(path.read_bytes()) if path.exists() else ""
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {cause(error)}.") from None


def _write(path: Path, data: bytes) -> None:
    """Through any link, and with the permissions that the file has."""
    mode = path.stat().st_mode if path.exists() else 0o600
    with written_whole(path.resolve()) as file:
        file.write(data)
    path.chmod(mode)


def _copy_of(setup: Setup) -> Path:
    return setup.settings.with_name(setup.settings.name + COPY_SUFFIX)


def _change(setup: Setup, rewrite: Callable[[str], str]) -> Change:
    old = _read(setup.settings)
    try:
        return Change(setup.settings, old, rewrite(old if old.strip() else setup.empty_settings))
    except ValueError as error:
        raise Refusal(
            f"{setup.settings} cannot be read, so nothing has changed: {mask(str(error))}"
        ) from None


def saved_link(setup: Setup) -> dict[str, Any]:
    link = parse_body(_read(setup.folder / "link.json").encode())
    return link if isinstance(link, dict) else {}


def plan(setup: Setup) -> Change:
    if not setup.home.is_dir():
        raise Refusal(
            f"There is no {setup.home}. "
            f"Run {setup.title} once, or set {setup.home_variable} to its folder."
        )
    return _change(setup, setup.connected)


def announce(link: dict[str, Any]) -> None:
    """Tells the server to expect the client, which also tests the address and the token."""
    headers = {"Authorization": f"Bearer {link['token']}", "X-Soulsite-Client": link["client"]}
    site = link["url"].partition("/api/v1/")[0]
    try:
        # As the hooks do, it goes straight to the server.
        reply = httpx2.post(
            f"{link['url']}/turns/after", json={"turns": []}, headers=headers, trust_env=False
        )
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise Refusal(f"Cannot reach Soulsite at {site} ({type(error).__name__}).") from None
    payload = parse_body(reply.content)
    if payload != {"messages": 0}:
        failure = find_failure(reply.status_code, reply.headers, payload)
        said = failure.message if failure else ""
        raise Refusal(
            f"{site} answered {reply.status_code}. {said or 'It does not seem to be Soulsite.'}"
        )


def install(setup: Setup, change: Change, link: dict[str, Any]) -> None:
    if _read(change.path) != change.old:
        raise Refusal(f"{change.path} has changed meanwhile. Run the command again.")
    is_first = not saved_link(setup)
    try:
        setup.folder.mkdir(0o700, parents=True, exist_ok=True)
        if change.old and change.new != change.old and (is_first or not _copy_of(setup).exists()):
            _write(_copy_of(setup), change.path.read_bytes())
        for name, data in (setup.files() | {"link.json": json.dumps(link).encode()}).items():
            _write(setup.folder / name, data)
        if change.new != change.old:
            _write(change.path, change.new.encode())
    except OSError as error:
        raise Refusal(f"Cannot write in {setup.home}: {cause(error)}.") from None


def uninstall(setup: Setup) -> Change:
    """Settings that are as Soulsite left them get their very bytes back."""
    original = _read(copy := _copy_of(setup))
    change = _change(setup, lambda text: setup.disconnected(text, original))
    if original.strip() and change.old == setup.connected(original) != original:
        _write(change.path, copy.read_bytes())
        change = Change(change.path, change.old, original)
    elif change.old and change.new != change.old:
        _write(change.path, change.new.encode())
    shutil.rmtree(setup.folder, ignore_errors=True)
    return change
