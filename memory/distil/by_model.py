"""Distils lines with a language model, and keeps only what passes the checks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from memory.distil import prompt
from memory.distil.checks import Evidence, Flaw
from memory.distil.draft import Draft
from memory.distil.lessons import Lesson, grounded
from memory.text import dates, transcript
from memory.text.speakers import Speakers
from memory.text.transcript import Line
from memory.text.words import terms
from soulsite.core.text.masking import mask
from soulsite.llm.client import ModelClient


@dataclass
class Distillation:
    """With no drafts and none rejected, the model found nothing worth keeping."""

    drafts: list[Draft] = field(default_factory=list)
    rejected: list[tuple[str, Flaw]] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)


async def distil(
    client: ModelClient, lines: Sequence[Line], speakers: Speakers, budget: int
) -> Distillation:
    result = Distillation()
    seen = set()
    for run in transcript.runs(lines, budget, by_occasion=False):
        piece = [with_dates(line) for line in run]
        reply = await client.ask_json(prompt.question(piece, speakers), prompt.Extraction)
        answer = [memory.as_draft() for memory in reply.memories]
        learnt = [Lesson(one.kind, mask(one.text)) for one in reply.learnings]
        result.lessons += grounded(learnt, piece)
        evidence = Evidence(piece, speakers.declaration)
        for draft in answer:
            if (wording := frozenset(terms(draft.text, keep_negation=True))) in seen:
                continue
            seen.add(wording)
            others = [other.text for other in answer if other.text != draft.text]
            if flaw := evidence.flaw_in(draft.text, others):
                result.rejected.append((draft.text, flaw))
            else:
                result.drafts.append(evidence.complete(draft))
    return result


def with_dates(line: Line) -> Line:
    text = dates.annotate(line.text, line.said_at.date()) if line.said_at else line.text
    return line if text == line.text else replace(line, text=text)
