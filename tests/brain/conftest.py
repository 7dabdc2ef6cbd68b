import pytest

from brain.documents import disk, names
from soulsite.core.agents import attach_home

SOUL = "# Wren\n\n## Voice\n\nI am calm.\n\n## Limits\n\nAsk before paying.\n"


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(disk, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(disk, "UNFINISHED_SECONDS", 0.05)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.fixture
def user_soul():
    return names.user_soul_path()


@pytest.fixture
def soul_file(agent, tmp_path):
    """SOUL.md in a workspace that is attached to the agent."""
    path = put(tmp_path / "workspace" / "SOUL.md", SOUL)
    attach_home(agent, str(path.parent))
    return path
