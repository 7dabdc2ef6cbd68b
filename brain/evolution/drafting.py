"""Turns learnings into at most three small edits, by a model or by rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from brain.evolution.placement import addition
from memory.learnings import Rated
from memory.models import Learning
from memory.text.words import terms
from soulsite.core.text import diffs
from soulsite.core.text.diffs import Edit
from soulsite.core.text.formatting import shorten
from soulsite.core.text.masking import mask
from soulsite.llm.dialect import Question, Turn
from soulsite.llm.replies import OptionalText, Reply, Shape, Text

MAX_EDITS = 3
TEMPERATURE = 0.4
MAX_ANSWER_TOKENS = 3000
DISMISSALS_SHOWN = 20


@dataclass(frozen=True)
class Drafted:
    edit: Edit
    learnings: list[Learning]


def _numbers_in(value: Any) -> list[str]:
    return re.findall(r"[0-9]{1,4}", str(value))


class Suggestion(Shape):
    learnings: Annotated[list[int], BeforeValidator(_numbers_in), Field(default_factory=list)]
    section: OptionalText
    replace: OptionalText
    text: Text


class Suggestions(Reply):
    edits: list[Suggestion]


INSTRUCTIONS = """\
You edit an AI agent's soul: its first-person account of who it is. You are given the soul, and \
numbered lessons from the agent's work. Suggest at most 3 small edits that bring the main \
lessons into it.

- Each edit is one or two sentences, in the first person and in the soul's own voice and language.
- Keep the structure. Add no headings, and leave alone whatever no lesson bears on.
- If the soul says something that a lesson contradicts, copy that sentence exactly into "replace". \
Otherwise leave "replace" empty, and the text is added at the end of "section".
- Skip a lesson that the soul already states, and anything that was turned down before.

Answer with JSON only, in this shape:
{"edits": [{"learnings": [the lessons' numbers], "section": "a heading of the soul", \
"replace": "", "text": "the new sentence"}]}
If the soul needs no change, answer {"edits": []}."""


def question(soul: str, best: Sequence[Rated], dismissed: Sequence[Edit]) -> Question:
    lessons = "\n".join(
        f"{number}. ({one.learning.get_kind_display().lower()}) {one.learning.text}"
        for number, one in enumerate(best, 1)
    )
    request = f"<soul>\n{mask(soul).strip()}\n</soul>\n\n<lessons>\n{lessons}\n</lessons>"
    if refused := [f"- {shorten(mask(e.new), 200)}" for e in dismissed if e.new.strip()]:
        request += "\n\nTurned down before:\n" + "\n".join(refused[:DISMISSALS_SHOWN])
    turns = [Turn(role="system", content=INSTRUCTIONS), Turn(role="user", content=request)]
    return Question(turns, MAX_ANSWER_TOKENS, TEMPERATURE, may_grow=False)


def from_suggestions(
    soul: str, given: Sequence[Suggestion], best: Sequence[Rated]
) -> list[Drafted]:
    """The suggestions that fit the soul, change it, and rest on a learning that was offered."""
    drafts: list[Drafted] = []
    for suggestion in given:
        edit, evidence = _placed(soul, suggestion), _evidence(suggestion, best)
        others = [draft.edit for draft in drafts]
        if edit and evidence and isinstance(diffs.carry(edit, others), Edit):
            drafts.append(Drafted(edit, evidence))
    return drafts


def _placed(soul: str, suggestion: Suggestion) -> Edit | None:
    old, new = suggestion.replace, suggestion.text
    if new and new in soul:
        return None
    if not old or old.startswith("#") or soul.count(old) != 1:
        return addition(soul, suggestion.section, new) if new else None
    first = soul.count("\n", 0, soul.index(old))
    whole_lines = "".join(diffs.lines(soul)[first : first + old.count("\n") + 1])
    return Edit(first, whole_lines, whole_lines.replace(old, new))


def _evidence(suggestion: Suggestion, best: Sequence[Rated]) -> list[Learning]:
    """The cited learnings that share a word with the edit. A model can cite at random."""
    words = set(terms(f"{suggestion.text} {suggestion.replace}"))
    shared = {n: len(words.intersection(terms(one.learning.text))) for n, one in enumerate(best, 1)}
    cited = [number for number in dict.fromkeys(suggestion.learnings) if shared.get(number)]
    closest = max(shared, key=shared.__getitem__)
    numbers = cited or ([closest] if shared[closest] >= 2 else [])
    return [best[number - 1].learning for number in numbers]


_SECTIONS = {
    Learning.Kind.HEURISTIC.value: "How I Think",
    Learning.Kind.PREFERENCE.value: "How I Communicate",
    Learning.Kind.ANTI_PATTERN.value: "My Boundaries",
}
PROHIBITION = re.compile(r"(?:never|do not|don['’]t|avoid)\b", re.IGNORECASE)
_INSTRUCTION = re.compile(
    r"(?:always|answer|ask|check|confirm|correct|draft|explain|give|keep|lead|offer|prefer|put"
    r"|quote|reply|run|say|send|show|start|state|use|write)\b(?! (?:is|are)\b)",
    re.IGNORECASE,
)


def by_rules(soul: str, best: Sequence[Rated]) -> list[Drafted]:
    """An added line for each learning that the soul does not already state."""
    stated = [set(terms(line)) for line in diffs.lines(soul)]
    # The best of each kind comes first, so that the lines do not all land in one section.
    firsts = {one.learning.kind: one for one in reversed(best)}.values()
    best = sorted(best, key=lambda one: one not in firsts)
    return [
        Drafted(
            addition(soul, _SECTIONS[one.learning.kind], _in_first_person(one.learning)),
            [one.learning],
        )
        for one in best
        if not any(set(terms(one.learning.text)) <= line for line in stated)
    ]


def _in_first_person(learning: Learning) -> str:
    text = learning.text if learning.text.endswith((".", "!", "?", "。")) else f"{learning.text}."
    is_warning = learning.kind == Learning.Kind.ANTI_PATTERN
    if re.match(r"I\b", text):
        return text
    if PROHIBITION.match(text) or (_INSTRUCTION.match(text) and not is_warning):
        return f"I {text[0].lower()}{text[1:]}"
    return f"I have learnt to avoid this: {text}" if is_warning else f"I keep this in mind: {text}"
