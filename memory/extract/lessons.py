"""Learnings as a conversation gives them: what a person says about how the agent should work."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memory.text.transcript import Line
from memory.text.words import sentences, terms

KINDS = ("preference", "heuristic", "anti_pattern")
MAX_CHARS = 200

_VERBS = (
    "use|give|answer|reply|respond|write|ask|explain|show|call|add|include|apologi[sz]e|say|keep"
    "|start|end|check|run|cite|suggest|tell|send|put|repeat|assume|guess|be|list|quote|mention"
    "|provide|format|make|remind|round|highlight|specify|break|present|avoid|greet|talk|offer"
    "|summari[sz]e|confirm|test|commit|push|delete|lecture|flatter|skip|lead|open|speak|address"
    "|verify|compare|convert|translate|warn|prioriti[sz]e|recommend|display|label|number|sort"
)
_POLITENESS = re.compile(
    r"^(?:(?:and|also|ok|okay|oh|but|so|again|please|remember|thanks)\b[,:]? )+|,? please\b",
    re.IGNORECASE,
)
_STANDING = re.compile(r"^(?:from now on|in (?:the )?future|going forward|next time),? ", re.I)
_RULES = {
    "anti_pattern": rf"(?:never|don['’]t|do not) (?:ever )?(?:{_VERBS})\b|stop [a-z]+ing\b",
    "heuristic": rf"always (?:{_VERBS})\b"
    rf"|(?:before|whenever) you \w+.*, (?:always )?(?:{_VERBS})\b",
    "preference": r"I(?:['’]d| would)? (?:prefer|rather|like it when) (?:that |it if )?you\b"
    r"|I (?:prefer|like) (?:\w+ ){1,3}(?:answers|replies|responses|explanations|summaries)\b"
    r"|keep (?:your )?(?:answers|replies|responses)\b",
}
# Each rule needs one of these, and they are far quicker to look for.
_CUES = re.compile(
    r"never|don['’]t|do not|stop|always|you|prefer|like|keep|now on|future|forward|next"
)
# These concern the piece of work in hand, or the listener's feelings.
_PASSING = re.compile(r"\b(?:this|that one|it['’]s|here|today|yet|be (?:so|a|too|afraid))\b", re.I)


@dataclass(frozen=True)
class Lesson:
    kind: str
    text: str
    line: Line | None = None

    @property
    def message_id(self) -> int | None:
        return self.line.message_id if self.line else None


def by_rules(lines: Iterable[Line]) -> list[Lesson]:
    return [
        Lesson(*found, line)
        for line in lines
        if not line.is_persona
        for sentence in sentences(line.text)
        if len(sentence) <= MAX_CHARS and (found := _instruction(sentence))
    ]


def _instruction(sentence: str) -> tuple[str, str] | None:
    if not _CUES.search(sentence.lower()):
        return None
    text, is_standing = _STANDING.subn("", _POLITENESS.sub("", sentence))
    text = _POLITENESS.sub("", text).rstrip(".! ")
    if text.endswith("?") or _PASSING.search(text) or len(terms(text)) < 2:
        return None
    kinds = [kind for kind, pattern in _RULES.items() if re.match(pattern, text, re.IGNORECASE)]
    if is_standing and re.match(rf"(?:{_VERBS})\b", text, re.IGNORECASE):
        kinds.append("preference")
    return (kinds[0], f"{text[0].upper()}{text[1:]}.") if kinds else None


def grounded(lessons: Sequence[Lesson], lines: Sequence[Line]) -> list[Lesson]:
    """Those of a model's lessons whose words a person said, each with the line that has them."""
    if not lessons:
        return []
    spoken = [(set(terms(line.text)), line) for line in lines if not line.is_persona]
    kept = []
    for lesson in lessons:
        claims = set(terms(lesson.text))
        shared, line = max(
            ((len(claims & said), line) for said, line in spoken),
            key=lambda pair: pair[0],
            default=(0, None),
        )
        is_well_formed = lesson.kind in KINDS and len(lesson.text) <= MAX_CHARS
        if is_well_formed and shared >= max(2, len(claims) / 2):
            kept.append(Lesson(lesson.kind, lesson.text, line))
    return kept
