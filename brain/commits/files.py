"""Keeps `data/brain/` in step with the chain, in both directions. Nothing is overwritten unread."""

import json
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.dispatch import receiver
from filelock import FileLock

from brain.commits import chain, format
from brain.documents import disk, home
from brain.documents.disk import Snapshot
from brain.models import BrainFolder, Commit
from soulsite.core.agents import home_changed
from soulsite.core.errors import Refusal, cause
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable

NAMES = COMMITS, FRONTAL_LOBE = ("data/brain/commit.json", "data/brain/frontal-lobe.md")
EMOTION_LOG = "data/brain/emotion-log.md"
MAX_FILE_BYTES = 512 * 1024**2
OUTSIDE = "another program"


def agents_with_unwritten_commits() -> set[int]:
    newer = Commit.objects.filter(agent=OuterRef("agent"), sequence__gt=OuterRef("written_up_to"))
    return set(BrainFolder.objects.filter(Exists(newer)).values_list("agent", flat=True))


def take_in(agent: Agent) -> None:
    """Adopt what another program has written since the last look. This writes no file."""
    if not BrainFolder.objects.filter(agent=agent, signature=_signature(agent)).exists():
        with _lock(agent):
            _take_in(agent)


def synchronise(agent: Agent) -> None:
    with _lock(agent):
        folder = _take_in(agent)
        unwritten = list(
            agent.commits.filter(sequence__gt=folder.written_up_to).order_by("sequence")
        )
        if not unwritten or home.is_away(agent):
            return
        try:
            is_intact = folder.commits_digest and not folder.problem
            if not (is_intact and all(commit.is_adopted for commit in unwritten)):
                _write(agent, folder, unwritten[-1], unwritten)
            folder.written_up_to, folder.write_error = unwritten[-1].sequence, ""
        except Refusal as refusal:
            if folder.write_error == str(refusal):
                return
            folder.write_error = str(refusal)
        folder.save()


def take_back(agent: Agent, commits: QuerySet[Commit]) -> bool:
    """Remove commits from the end of the chain, and from the files. False if others follow them."""
    with _lock(agent), transaction.atomic():
        folder, first = _take_in(agent), commits.earliest("sequence").sequence
        agent.lock()
        if agent.commits.filter(sequence__gt=first).exclude(pk__in=commits).exists():
            return False
        agent.commits.filter(sequence__gte=first).delete()
        _write(agent, folder, chain.last(agent), [])
        folder.written_up_to = first - 1
        folder.save()
    return True


@receiver(home_changed)
def _refuse_a_second_brain(agent: Agent, **kwargs: Any) -> None:
    """Two unrelated chains would be mixed, and the mix written into the user's folder."""
    try:
        entries, _ = format.read_commit_file(
            disk.read(agent.home / COMMITS, MAX_FILE_BYTES).text or ""
        )
    except ValueError:
        return
    ours = set(agent.commits.values_list("hash", flat=True))
    if entries and ours and not ours.intersection(entry["hash"] for entry in entries):
        raise Refusal(
            f"{agent.home} has a brain of its own, and so has {agent}. Add a new agent for it."
        )


def _lock(agent: Agent) -> FileLock:
    # Not the database's lock, which would hold up commits while a long file is written.
    return FileLock(settings.DATA_DIR / f"brain-{agent.pk}.lock")


def _signature(agent: Agent) -> str:
    return disk.signature(*(agent.home / name for name in NAMES))


def _read_whole(path: Path, known_digest: str) -> Snapshot:
    snapshot = disk.read(path, MAX_FILE_BYTES)
    if snapshot.data is None or snapshot.digest == known_digest:
        return snapshot
    disk.wait_until_still(snapshot, MAX_FILE_BYTES)
    return disk.read(path, MAX_FILE_BYTES)


def _take_in(agent: Agent) -> BrainFolder:
    folder, _ = BrainFolder.objects.get_or_create(agent=agent)
    if (signature := _signature(agent)) == folder.signature or home.is_away(agent):
        return folder
    latest = chain.last(agent)
    is_new_home = folder.home != str(agent.home)
    commits = _read_whole(agent.home / COMMITS, folder.commits_digest)
    logged = None
    if commits.digest != folder.commits_digest:
        folder.commits_digest = commits.digest
        logged, folder.problem = _take_in_commits(agent, commits)
        is_behind = (
            latest and latest == chain.last(agent) and latest.hash not in (commits.text or "")
        )
        if (folder.problem or is_behind) and not is_new_home:
            folder.written_up_to = max(folder.written_up_to - 1, 0)  # Write ours in its place.
    notes = _read_whole(agent.home / FRONTAL_LOBE, folder.frontal_lobe_digest)
    # A missing file keeps its digest, so that it is no edit if it comes back as it was.
    if notes.digest and notes.digest != folder.frontal_lobe_digest:
        folder.frontal_lobe_digest = notes.digest
        if notes.text != logged:
            _take_in_frontal_lobe(agent, notes.text, "Found in frontal-lobe.md")
    if is_new_home:
        # Attaching changes no file, so nothing is written before the next commit.
        head = chain.last(agent)
        folder.home, folder.written_up_to = str(agent.home), head.sequence if head else 0
    folder.signature = signature
    folder.save()
    return folder


def _take_in_commits(agent: Agent, snapshot: Snapshot) -> tuple[str | None, str]:
    """Adopt the file's new commits. Returns its last notes, and what could not be taken in."""
    if snapshot.text is None:
        return None, snapshot.problem
    try:
        entries, state = format.read_commit_file(snapshot.text)
    except ValueError as problem:
        return None, str(problem)
    stored = map(json.loads, agent.commits.values_list("entry_text", flat=True))
    known = {(entry["hash"], entry["timestamp"]): entry for entry in stored}
    new, altered = [], ""
    for entry in entries:
        if (key := (entry["hash"], entry["timestamp"])) not in known:
            new.append(known.setdefault(key, entry))
        elif known[key] != entry:
            altered = f"commit {entry['hash']} in it differs from the one in the log"
    chain.adopt(agent, new, by=OUTSIDE)
    # The state can be edited by hand, without a commit.
    committed = entries[-1]["stateAfter"] if entries else chain.State().as_entry()
    if state.get("frontalLobe") != committed["frontalLobe"]:
        _take_in_frontal_lobe(agent, state.get("frontalLobe"), "Found in commit.json")
    emotion, current = state.get("emotion"), chain.state_after(chain.last(agent)).emotion
    if emotion and emotion not in {committed.get("emotion"), current}:
        reason = "Found in commit.json"
        chain.append(agent, Commit.Type.EMOTION, storable(emotion), reason, by=OUTSIDE)
    return committed["frontalLobe"] if entries else None, altered


def _take_in_frontal_lobe(agent: Agent, text: str | None, note: str) -> None:
    current = chain.state_after(chain.last(agent)).frontal_lobe
    if text is not None and storable(text).split() != current.split():
        chain.append(agent, Commit.Type.FRONTAL_LOBE, storable(text), note, by=OUTSIDE)


def _write(agent: Agent, folder: BrainFolder, head: Commit | None, unwritten: list[Commit]) -> None:
    home.check_present(agent)
    commits, notes = (disk.read(agent.home / name, MAX_FILE_BYTES) for name in NAMES)
    if commits.digest != folder.commits_digest or notes.digest not in {
        "",
        folder.frontal_lobe_digest,
    }:
        folder.signature = ""
        raise disk.FileChanged("Another program is writing to data/brain. It is read first.")
    try:
        if folder.problem:
            kept = disk.set_aside(commits.path)
            folder.set_aside = f"commit.json was set aside as {kept.name}: {folder.problem}."
            commits, folder.problem, folder.commits_digest = Snapshot(commits.path), "", ""
        rows = agent.commits.filter(sequence__lte=head.sequence if head else 0).order_by("sequence")
        state, texts = chain.state_after(head), rows.values_list("entry_text", flat=True)
        text = format.commit_file(texts, head.hash if head else None, state.as_entry())
        written = disk.write_bytes(commits, text.encode())
        folder.commits_digest = written.digest
        folder.frontal_lobe_digest = disk.write_bytes(notes, state.frontal_lobe.encode()).digest
        if unwritten:
            _append_emotions(agent, unwritten)
    except OSError as error:
        raise Refusal(f"Cannot write to {commits.path.parent}: {cause(error)}.") from error
    # Left stale on purpose: the next look compares digests, so a write just now is not missed.
    folder.signature = ""


def _append_emotions(agent: Agent, unwritten: list[Commit]) -> None:
    before = agent.commits.filter(sequence=unwritten[0].sequence - 1).first()
    olds = [before.emotion if before else "unknown", *(commit.emotion for commit in unwritten)]
    entries = [
        format.emotion_log_entry(commit.entry, old).encode()
        for commit, old in zip(unwritten, olds, strict=False)
        if commit.type == Commit.Type.EMOTION and not commit.is_adopted
    ]
    with (agent.home / EMOTION_LOG).open("ab+") as file:
        # After a crash, some of these may already be at the end.
        file.seek(max(0, file.seek(0, 2) - sum(map(len, entries))))
        tail = file.read()
        file.write(b"".join(entry for entry in entries if entry not in tail))
