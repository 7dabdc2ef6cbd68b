"""What one run of lines gives, by the model or else by the rules, and storing that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Event

from django.utils import timezone

from memory import cells, counter, learnings, notes, queries, withholding
from memory.compiling import backlog, reconciling
from memory.compiling.reconciling import Finding
from memory.distil import by_rules, lessons
from memory.distil.attempt import Distiller, Outcome
from memory.distil.lessons import Lesson
from memory.models import Author, Chat, Memory, Source
from memory.text import transcript
from memory.text.transcript import Line
from memory.text.usability import why_unusable
from soulsite.jobs.kinds import Pause, Wait


@dataclass
class Extraction:
    chat: Chat
    run: Sequence[Line]
    unusable: str = ""
    is_left_out: bool = False
    model: str = ""  # Blank if the rules wrote it.
    findings: list[Finding] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    tokens: int = 0
    fault: str = ""  # Why the model did not write it.
    awaits_model: bool = False


def extract(
    chat: Chat, run: Sequence[Line], model: str, distil: Distiller, abandon: Event
) -> Extraction:
    result = Extraction(chat, run, why_unusable(chat.path, transcript.render(run)))
    result.is_left_out = result.unusable in queries.exclusions(chat.agent) and not chat.overruled
    lines = backlog.without_echoes(chat, run)
    if result.is_left_out or by_rules.is_small_talk(lines):
        return result
    drafts = None
    if model:
        try:
            attempt = distil(lines, abandon)
        except (Wait, Pause) as outage:
            result.fault, result.awaits_model = str(outage), True
        else:
            result.tokens = attempt.tokens
            if attempt.outcome == Outcome.REWRITTEN or attempt.found_nothing:
                drafts, result.lessons, result.model = attempt.drafts, attempt.lessons, model
            else:
                result.fault = attempt.reason
    if drafts is None:
        draft = by_rules.condense(lines) if by_rules.tells_something(lines) else None
        drafts, result.lessons = [draft] if draft else [], lessons.by_rules(lines)
    if result.unusable:  # A story corrects and teaches nothing.
        result.findings, result.lessons = [Finding(draft) for draft in drafts], []
    else:
        is_stamped = bool(model)
        result.findings = [
            reconciling.examine(chat.person, d, is_stamped=is_stamped) for d in drafts
        ]
    return result


def store(result: Extraction) -> bool:
    """In the caller's transaction. False if the lines changed meanwhile, and nothing is stored."""
    chat = result.chat
    counter.advance(chat.agent_id)
    if not backlog.take(result.run):
        return False
    if result.is_left_out:
        # Kept as it was said, so that a person can see why it is left out, and overrule that.
        text, said_at = transcript.render(result.run), result.run[0].said_at or timezone.now()
        _new_cell(
            result,
            {line.message_id for line in result.run},
            text=text,
            event_at=said_at,
            author=Author.RAW,
        )
        return True
    memories: list[Memory] = []
    first = None
    for finding in result.findings:
        draft, memory = finding.draft, finding.repeats
        if not (memory and reconciling.strengthen(memory, draft)):
            if first is None:
                now = timezone.now()
                content = cells.content_of(draft, result.model, now, now)
                memory = first = _new_cell(result, {n.message_id for n in draft.cites}, **content)
            else:
                memory = cells.add_beside(first, draft)
        for outdated in finding.corrects:
            reconciling.supersede(outdated, memory)
        memories.append(memory)
    _store_lessons(result, memories)
    if not result.unusable:
        notes.record(chat.person, result.run)
    return True


def _store_lessons(result: Extraction, memories: list[Memory]) -> None:
    chat = result.chat
    if memories and all(memory.chat_id == chat.pk for memory in memories):
        drafts = [finding.draft for finding in result.findings]
        cells.note_lessons(result.lessons, drafts, memories, is_imported=False)
        return
    # With no memory from this chat, the chat itself is the witness.
    for lesson in result.lessons:
        learnings.report(chat.agent, lesson.kind, lesson.text, source=learnings.witness(chat.pk))


def _new_cell(result: Extraction, cited: set[int | None], **content: object) -> Memory:
    chat = result.chat
    cell = Memory.objects.create(
        agent_id=chat.agent_id,
        person_id=chat.person_id,
        chat=chat,
        unusable=result.unusable,
        overruled=chat.overruled,
        awaits_model=result.awaits_model,
        change=counter.advance(chat.agent_id),
        **content,
    )
    Source.objects.bulk_create(
        Source(
            memory=cell,
            message_id=line.message_id or 0,
            start=line.start,
            end=line.end,
            is_cited=line.message_id in cited,
        )
        for line in result.run
    )
    if cell.unusable:
        withholding.refresh(chat.agent_id, Memory.objects.filter(pk=cell.pk))
    return cell
