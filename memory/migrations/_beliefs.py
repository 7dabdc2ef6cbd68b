"""Gives statements and decisions to memories that were stored without them.

Migration 0008 runs it on a whole database, and an import on the rows of a format 1 export. It takes
its models from `apps`, so it works at either one's schema.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from datetime import date
from typing import Any

from memory.markers import of_wording, wordings

BATCH = 1000
WITHDRAWN = "Nothing is left of what this rested on."
LATER_VERSION = "a later version of the chat"
_ONE_QUOTE = re.compile(r"([^“\n]{1,200}) said: “([^“”]+)”(?: This corrects an earlier memory\.)?")
_REWRITES = {"distil": "rewrite", "import": "rewrite", "edit": "edit"}
_STATES = {"forgotten": "forget", "archived": "archive", "superseded": "replace"}


def convert(apps: Any, memories: Any, report: Callable[[int], None] = lambda done: None) -> None:
    ids = list(memories.order_by("pk").values_list("pk", flat=True))
    converter = _Converter(apps)
    for start in range(0, len(ids), BATCH):
        converter.convert(ids[start : start + BATCH])
        report(min(start + BATCH, len(ids)))


class _Converter:
    def __init__(self, apps: Any) -> None:
        self.model: Callable[[str], Any] = lambda name: apps.get_model("memory", name)
        self.passes: dict[int, int] = {}  # For each cell, the decision of its last re-distilling.
        self.entities: dict[tuple[int, str], int] = {}

    def convert(self, ids: list[int]) -> None:
        self.decisions: list[tuple[Any, Any]] = []  # Each with its cause.
        self.statements: list[tuple[Any, Any, list[Any]]] = []  # With its maker and evidence.
        revisions, sources = defaultdict[int, list[Any]](list), defaultdict[int, list[Any]](list)
        for revision in self.model("Revision").objects.filter(memory__in=ids).order_by("version"):
            revisions[revision.memory_id].append(revision)
        spans = self.model("Source").objects.filter(memory__in=ids).order_by("pk")
        columns = ("memory", "message", "start", "end", "is_cited", "restates")
        for span in spans.values_list(*columns, "message__chat", "message__withheld", named=True):
            sources[span.memory] += [span] * (span.is_cited or span.restates)
        memories = self.model("Memory").objects.filter(pk__in=ids).defer("vector", "search_text")
        for memory in memories.order_by("pk"):
            self._convert(memory, revisions[memory.pk], sources[memory.pk])
        self._save()

    def _convert(self, memory: Any, revisions: list[Any], sources: list[Any]) -> None:
        steps: list[Any] = []  # The rewrites and edits that still stand.
        for revision in revisions:
            steps = [] if revision.action in {"undo", "revert"} else steps
            steps += [revision] * (revision.action in _REWRITES)
        is_undone = memory.state == "superseded" and not memory.superseded_by_id
        made_by = None if is_undone else self.passes.get(memory.split_from_id)
        hiding = None
        for step in steps:
            earlier = self._statement(memory, step, made_by, sources)
            made_by = self._decision(
                memory, _REWRITES[step.action], step, memory=memory, version=step.version
            )
            action = "edit" if step.action == "edit" else "replace"
            if earlier:
                earlier.state = "edited" if step.action == "edit" else "withdrawn"
                self._decision(memory, action, step, made_by, statement=earlier)
            if step.action == "edit":
                made_by.digest, hiding = "" if earlier else of_wording(step.text), hiding or made_by
            if step.action == "distil":
                self.passes[memory.pk] = made_by
        statement = self._statement(memory, memory, made_by, sources)
        if statement:
            statement.weight = _weight(memory, statement, sources)
        if memory.state != "active" and memory.text != WITHDRAWN:
            hiding = self._put_away(memory, statement, revisions) or hiding
        if hiding or memory.author == "person":
            self._withhold(
                memory, hiding, [s.message for s in sources if s.message__withheld == "always"]
            )

    def _put_away(self, memory: Any, statement: Any, revisions: list[Any]) -> Any:
        """The decision that withholds its messages, if there is one."""
        last = next((one for one in reversed(revisions) if one.state != memory.state), None)
        if statement and memory.state == "superseded" and memory.superseded_by_id:
            statement.state, statement.successor_id = "ended", memory.superseded_by_id
            more = {"successor_id": memory.superseded_by_id, "needs_review": True}
            return self._decision(memory, "replace", last, statement=statement, **more)
        if memory.author == "raw" and last and last.changed_by == LATER_VERSION:
            return None  # That follows from its messages.
        decision = self._decision(memory, _STATES[memory.state], last, memory=memory)
        if memory.state != "forgotten":
            return None
        decision.digest = of_wording(wordings(memory.text, memory.origin_key)[-1])
        if statement:
            statement.state = "forgotten"
            self._decision(memory, "forget", last, decision, statement=statement)
        return decision

    def _withhold(self, memory: Any, cause: Any, messages: list[int]) -> None:
        action = cause.action if cause else "edit"
        table = self.model("Message").objects
        # The reply to what was taken back may say it again.
        asked = table.filter(pk__in=messages if action != "replace" else [], role="user")
        for chat, position in asked.values_list("chat", "position"):
            replies = table.filter(chat=chat, position=position + 1, role="assistant")
            messages += replies.values_list("pk", flat=True)
            replies.update(withheld="always")
        for pk in dict.fromkeys(messages):
            decision = self._decision(memory, action, None, cause, message_id=pk)
            decision.at = cause.at if cause else decision.at

    def _decision(
        self, of: Any, action: str, revision: Any, cause: Any = None, **fields: Any
    ) -> Any:
        by = revision.changed_by if revision else "the upgrade"
        kind = "account" if action in {"forget", "edit"} else "job"
        decision = self.model("Decision")(
            person_id=of.person_id,
            action=action,
            actor=by,
            actor_kind="token" if by.startswith("token “") else kind,
            job_id=revision and revision.job_id,
            at=revision.changed_at if revision else of.stored_at,
            **fields,
        )
        if "statement" in fields and action in {"forget", "edit"}:
            decision.digest = fields["statement"].digest
        self.decisions.append((decision, cause))
        return decision

    def _statement(self, memory: Any, content: Any, made_by: Any, sources: list[Any]) -> Any:
        """For the memory's text now, or at a revision. A transcript or a roll-up has none."""
        if content.author == "raw" or (
            memory.tier != "cell" and content.author in {"rules", "model"}
        ):
            return None
        quote = content.author == "rules" and _ONE_QUOTE.fullmatch(content.text)
        speaker, text = quote.groups() if quote else ("", content.text)
        last_day = max(
            (date.fromisoformat(plan["until"]) for plan in content.foresight), default=None
        )
        is_owners = content.author == "person" and content.distilled_at
        statement = self.model("Statement")(
            person_id=memory.person_id,
            memory_id=memory.pk,
            kind="plan" if last_day else "event" if memory.tier == "diary" else "fact",
            text=text,
            speaker=speaker,
            digest=of_wording(text),
            facts=content.facts,
            valid_from=is_owners or min(content.event_at, memory.stored_at),
            last_day=last_day,
            author=content.author,
            author_name=content.author_name,
            created_at=memory.stored_at,
        )
        evidence = [
            self.model("Evidence")(
                statement=statement,
                message_id=span.message,
                start=span.start,
                end=span.end,
                is_repeat=span.restates or span.message__chat != memory.chat_id,
                is_inferred=span.restates
                or span.message__chat != memory.chat_id
                or content.author == "model",
            )
            for span in sources
        ]
        self.statements.append((statement, made_by, evidence))
        return statement

    def _save(self) -> None:
        """In the order in which the rows refer to each other."""
        create = {
            name: self.model(name).objects.bulk_create
            for name in ("Decision", "Statement", "Evidence")
        }
        create["Decision"]([one for one, _ in self.decisions if one.version])
        for statement, made_by, _ in self.statements:
            statement.made_by_id = getattr(made_by, "pk", made_by)
        create["Statement"]([statement for statement, _, _ in self.statements])
        create["Evidence"]([span for _, _, evidence in self.statements for span in evidence])
        create["Decision"]([one for one, cause in self.decisions if not one.version and not cause])
        for decision, cause in self.decisions:
            decision.cause = cause
        create["Decision"]([one for one, cause in self.decisions if cause])
        self.passes = {pk: getattr(made, "pk", made) for pk, made in self.passes.items()}
        links = self.model("Statement").entities.through
        links.objects.bulk_create(
            links(statement_id=statement.pk, entity_id=self._entity(statement.person_id, name))
            for statement, _, _ in self.statements
            if statement.author != "rules"
            for name in sorted(
                {fact.partition("|")[0][:200] for fact in statement.facts if "|" in fact} - {""}
            )
        )

    def _entity(self, person_id: int, name: str) -> int:
        if (person_id, name) not in self.entities:
            table = self.model("Entity").objects
            known = table.filter(person=person_id, name=name).first()
            self.entities[person_id, name] = (
                known or table.create(person_id=person_id, name=name)
            ).pk
        return self.entities[person_id, name]


def _weight(memory: Any, statement: Any, sources: list[Any]) -> int:
    if memory.state not in {"active", "archived"} or (memory.unusable and not memory.overruled):
        return 0
    if memory.pinned or statement.kind != "fact":
        return 4 if memory.pinned else 0
    if memory.author == "person":
        return 3
    return 2 if len({span.message__chat for span in sources}) > 1 else int(memory.author != "rules")
