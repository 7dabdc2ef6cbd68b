"""Recognises the folders of the agents that people run, so that pages can point the way."""

from pathlib import Path

from soulsite.core.models import Agent


def workspace_in(folder: Path) -> Path | None:
    """People think of `~/.openclaw` as their agent's folder, though its files are one down."""
    inner = folder / "workspace"
    return inner if (inner / "SOUL.md").is_file() and not (folder / "SOUL.md").exists() else None


def usual_folder() -> str:
    """The one that the empty field suggests, if it is there."""
    folder = Path("~/.openclaw/workspace").expanduser()
    return str(folder) if folder.is_dir() else ""


def old_sessions(agent: Agent) -> Path | None:
    """OpenClaw's transcripts, which lie beside its workspace, until something is imported."""
    folder = agent.home.parent / "agents"
    stores = ("*/sessions/*.jsonl*", "*/agent/openclaw-agent.sqlite")
    has_any = agent.attached_home and any(any(folder.glob(store)) for store in stores)
    return folder if has_any and not agent.jobs.filter(kind__startswith="import").exists() else None


def client_of(agent: Agent) -> str:
    signs = {"hermes": ("memories", "config.yaml"), "openclaw": ("IDENTITY.md", "AGENTS.md")}
    found = (name for name, files in signs.items() if any((agent.home / n).exists() for n in files))
    return next(found, "") if agent.attached_home else ""
