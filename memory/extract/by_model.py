"""Distils lines with a language model, and keeps only what passes the checks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from memory import markers
from memory.extract import prompt
from memory.extract.checks import Checker, Flaw
from memory.extract.draft import INTENSITY, Claim, Draft, day_ahead
from memory.extract.lessons import Lesson, grounded
from memory.models import Statement
from memory.text import dates, transcript
from memory.text.speakers import Speakers
from memory.text.transcript import Line
from soulsite.core.text.masking import mask
from soulsite.llm.client import ModelClient

Kind = Statement.Kind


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
        learnt = [Lesson(one.kind, mask(one.text)) for one in reply.learnings]
        result.lessons += grounded(learnt, piece)
        checker = Checker(piece, speakers.declaration)
        for memory in reply.memories:
            if (wording := markers.of_wording(text := mask(memory.text))) in seen:
                continue
            seen.add(wording)
            cited = [line for number, line in enumerate(piece, 1) if number in memory.lines]
            others = [other.text for other in reply.memories if other is not memory]
            if flaw := checker.flaw_in(text, cited, others):
                result.rejected.append((text, flaw))
            else:
                result.drafts.append(_draft(memory, text, cited, checker))
    return result


def _draft(memory: prompt.Extracted, text: str, cited: list[Line], checker: Checker) -> Draft:
    cites = cited or checker.lines_behind(text)
    # A weak model keeps "yesterday", and drops its date.
    text = dates.annotate_like(text, transcript.render(cites))
    last_day, days = day_ahead(text, cites), dates.mentioned(text)
    kind = memory.kind.lower()
    if last_day:
        kind = Kind.PLAN
    elif all(line.is_persona for line in cites):  # The agent's word is no fact about the person.
        kind = Kind.EVENT
    elif kind not in Kind.values:
        kind = Kind.EVENT if days else Kind.FACT
    true_from = None
    if memory.kind == Kind.EVENT and days and not last_day and (said_at := cites[-1].said_at):
        true_from = said_at - (said_at.date() - max(days))
    triples = ([mask(part) for part in fact.model_dump().values()] for fact in memory.facts)
    facts = ("|".join(parts) for parts in triples if all(parts) and "|" not in "".join(parts))
    claim = Claim(
        text,
        kind=kind,
        facts=[fact for fact in dict.fromkeys(facts) if checker.supports_fact(fact, text)],
        cites=cites,
        is_inferred=not cited,
        about=[
            (one.name, one.who * checker.has_words(one.who))
            for one in memory.about
            if one.name in text and one.name not in checker.speakers
        ],
        true_from=true_from,
        last_day=last_day,
    )
    emotion = memory.emotion.lower() * (memory.emotion.lower() in INTENSITY)
    return Draft([claim], emotion, memory.general)


def with_dates(line: Line) -> Line:
    text = dates.annotate(line.text, line.said_at.date()) if line.said_at else line.text
    return line if text == line.text else replace(line, text=text)
