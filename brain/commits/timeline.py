"""The emotion timeline: a row for each emotion, with a bar for each time that it was held."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from brain.models import Commit
from soulsite.core.models import Agent

CHANGES_SHOWN = 150
MAX_ROWS = 8
MIN_WIDTH = 0.6


@dataclass(frozen=True)
class Bar:
    commit: Commit
    left: float  # Both in per cent of the whole span.
    width: float


@dataclass(frozen=True)
class Timeline:
    start: datetime
    end: datetime
    rows: dict[str, list[Bar]]


def timeline(agent: Agent) -> Timeline | None:
    latest = agent.commits.filter(type=Commit.Type.EMOTION).order_by("-sequence")[:CHANGES_SHOWN]
    if not (changes := sorted(latest, key=lambda commit: (commit.at, commit.sequence))):
        return None
    start, end = changes[0].at, max(timezone.now(), changes[-1].at)
    span = max((end - start).total_seconds(), 0.001)
    # Newest first, so that of equally common emotions the recent ones get a row.
    felt = [commit.emotion.lower() for commit in reversed(changes)]
    usual = dict(Counter(felt).most_common(MAX_ROWS)).keys() | {felt[0]}
    rows: dict[str, list[Bar]] = {name: [] for name in felt if name in usual}
    for commit, until in zip(changes, [*(c.at for c in changes[1:]), end], strict=True):
        width = max((until - commit.at).total_seconds() / span * 100, MIN_WIDTH)
        left = min((commit.at - start).total_seconds() / span * 100, 100 - width)
        name = commit.emotion.lower()
        rows.setdefault(name if name in usual else "others", []).append(Bar(commit, left, width))
    return Timeline(start, end, rows)
