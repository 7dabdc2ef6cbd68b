"""What one run of lines gives, by the model or else by the rules, and storing that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Event

from django.utils import timezone

from memory import counter, instructions, learnings, queries
from memory.beliefs import state
from memory.beliefs.state import Actor
from memory.extract import by_rules, lessons
from memory.extract.attempt import Distiller, Outcome
from memory.extract.draft import Draft
from memory.extract.lessons import Lesson
from memory.ingest import backlog, cells, gate, notes
from memory.models import Author, Chat, Decision, Memory, Source
from memory.text import transcript
from memory.text.transcript import Line
from memory.text.usability import why_unusable
from soulsite.jobs.kinds import Pause, Wait
from soulsite.jobs.models import Job


@dataclass
class Extraction:
    chat: Chat
    run: Sequence[Line]
    unusable: str = ""
    has_model: bool = False
    is_left_out: bool = False
    model: str = ""  # Blank if the rules wrote it.
    drafts: list[Draft] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    tokens: int = 0
    fault: str = ""  # Why the model did not write it.
    awaits_model: bool = False


def extract(
    chat: Chat, run: Sequence[Line], model: str, distil: Distiller, abandon: Event
) -> Extraction:
    result = Extraction(chat, run, why_unusable(chat.path, transcript.render(run)), bool(model))
    result.is_left_out = result.unusable in queries.exclusions(chat.agent) and not chat.overruled
    lines = backlog.without_echoes(run)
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
        draft = by_rules.condense(lines)
        drafts, result.lessons = [draft] if draft else [], lessons.by_rules(lines)
    result.drafts = drafts
    return result


def store(result: Extraction, job: Job) -> bool:
    """In the caller's transaction. False if the lines changed meanwhile, and nothing is stored."""
    chat, now = result.chat, timezone.now()
    counter.advance(chat.agent_id)
    # The rules quote only how a long message begins.
    is_by_rules = not (result.has_model or result.is_left_out)
    if not backlog.take(result.run, with_the_rest=is_by_rules):
        return False
    if result.is_left_out:
        # Kept as it was said, so that a person can see why it is left out, and overrule that.
        text, said_at = transcript.render(result.run), result.run[0].said_at or now
        _new_cell(result, result.run, text=text, event_at=said_at, author=Author.RAW)
        return True
    by = Actor(result.model or "rules", Decision.By.JOB, job)
    drafts = gate.sift(
        chat.person, result.drafts, by, joins_repeats=not result.unusable, project=chat.project
    )
    memories = []
    if drafts:
        content = cells.content_of(drafts[0], result.model, now, now)
        memories = cells.store_with(_new_cell(result, drafts[0].cites, **content), drafts)
    if not result.unusable:  # A story teaches nothing.
        _store_lessons(result, drafts, memories)
        standing = chat.messages.visible().filter(pk__in=[n.message_id or 0 for n in result.run])
        ids = set(standing.values_list("pk", flat=True))
        notes.record(chat.person, [line for line in result.run if line.message_id in ids])
        told = [lesson for lesson in result.lessons if lesson.message_id in ids]
        instructions.record(chat, told, is_imported=False)
    return True


def _store_lessons(result: Extraction, drafts: list[Draft], memories: list[Memory]) -> None:
    if memories:
        cells.note_lessons(result.lessons, drafts, memories, is_imported=False)
        return
    # With no memory from this chat, the chat itself is the witness.
    agent, source = result.chat.agent, learnings.witness(result.chat.pk)
    for lesson in result.lessons:
        learnings.report(
            agent, lesson.kind, lesson.text, source=source, message_id=lesson.message_id
        )


def _new_cell(result: Extraction, cites: Sequence[Line], **content: object) -> Memory:
    chat, cited = result.chat, {line.message_id for line in cites}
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
        state.refresh_messages(chat.agent_id, [line.message_id or 0 for line in result.run])
    return cell
