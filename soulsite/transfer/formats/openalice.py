"""OpenAlice's `data/brain/`: the persona, the watch list and the brain's commits."""

from collections.abc import Iterator

from brain.commits.format import read_commit_file
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.parsed import Brain, Found, PersonaFile

NAME = "openalice"
TITLE = "OpenAlice brain folder"


def recognises(file: File) -> bool:
    # The other tools write HEARTBEAT.md in capitals.
    is_watch_list = file.name.endswith("heartbeat.md") and not file.beside("SOUL.md")
    is_named = file.path.name in {"persona.md", "frontal-lobe.md", "emotion-log.md"}
    return is_named or is_watch_list or file.has_record("commits", "head")


def read(file: File) -> Iterator[Found]:
    match file.path.name:
        case "persona.md":
            yield PersonaFile(file.name, file.text())
        case "heartbeat.md":
            yield PersonaFile(file.name, file.text(), "data/brain/heartbeat.md")
        case "frontal-lobe.md" | "emotion-log.md" if file.beside("commit.json"):
            return
        case "frontal-lobe.md":
            yield Brain(file.name, [], frontal_lobe=file.text())
        case "emotion-log.md":
            yield Brain(file.name, [], emotion_log=file.text())
        case _:
            try:
                commits, state = read_commit_file(file.text())
            except ValueError as problem:
                raise ValueError(f"It cannot be read as a brain: {problem}.") from None
            log = file.beside("emotion-log.md")
            yield Brain(file.name, commits, state.get("frontalLobe", ""), log.text() if log else "")
