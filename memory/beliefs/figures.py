"""Statements that give one thing different figures. With no model, nothing else finds those."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from django.db import transaction
from django.utils import timezone

from memory import counter
from memory.beliefs import decisions
from memory.beliefs.state import Actor
from memory.models import Decision, Statement
from memory.text.words import STOP_WORDS, stem, words
from soulsite.core.errors import Refusal

WORDS_BEFORE, WORDS_AFTER = 6, 3
_NUMBER = r"\d+(?:[.,]\d+)*"
_AMOUNT = re.compile(
    rf"([$€£¥]) ?({_NUMBER})|({_NUMBER}) ?(%|[€£]|(?:euros?|dollars?|pounds?|m?g|kg|km|words)\b)"
)
_CLAUSE_END = re.compile(r"[.,;!?] |\d| (?:and|but|so|or) ")

Telling = tuple[Statement, str]  # With the figure, as it was written.


def _figures(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each figure, under its unit and each pair of telling words next to it: "snack budget"."""
    for found in _AMOUNT.finditer(text):
        before = words(_CLAUSE_END.split(text[: found.start()])[-1])[-WORDS_BEFORE:]
        after = words(_CLAUSE_END.split(text[found.end() :])[0])[:WORDS_AFTER]
        for pair in (*pairwise(before), *pairwise(after)):
            if STOP_WORDS.isdisjoint(pair):
                yield (stem(found[1] or found[4]), *map(stem, pair)), found[0].replace(" ", "\xa0")


def at_odds(statements: Sequence[Statement]) -> list[list[Telling]]:
    """Groups of one person's statements, the largest first. Each has its newest first."""
    groups = defaultdict[tuple[object, ...], dict[Statement, str]](dict)
    for statement in sorted(statements, key=lambda one: (one.valid_from, one.pk), reverse=True):
        for key, figure in _figures(statement.text):
            groups[statement.person_id, *key][statement] = figure
    found, taken = [], set[Statement]()
    for group in sorted(groups.values(), key=len, reverse=True):
        left = [(one, figure) for one, figure in group.items() if one not in taken]
        if len({figure for _, figure in left}) > 1:
            found.append(left)
            taken.update(group)
    return found


def are_let_stand(statements: Sequence[Statement]) -> set[int]:
    undone = Decision.objects.filter(action=Decision.Action.CONFLICT, undone_at__isnull=False)
    return set(undone.filter(statement__in=statements).values_list("statement", flat=True))


@transaction.atomic
def settle(holding: Statement, ended: Sequence[Statement], by: Actor) -> Decision:
    """Undoing the result brings the others back."""
    counter.advance(holding.person.agent_id)
    if not (holding.memory and Statement.objects.visible().filter(pk=holding.pk).exists()):
        raise Refusal("That no longer holds. Reload the page.")
    decision = decisions.record(Decision.Action.CONFIRM, holding, by)
    for other in ended:
        since = max(holding.valid_from, other.valid_from)
        decisions.record(
            Decision.Action.REPLACE, other, by, decision, successor=holding.memory, since=since
        )
    decisions.apply([decision], by)
    return decision


@transaction.atomic
def let_stand(statements: Sequence[Statement], by: Actor) -> None:
    """As a conflict that the owner has waved away, so that it is not raised again."""
    for one in statements:
        decisions.record(
            Decision.Action.CONFLICT, one, by, undone_at=timezone.now(), undone_by=by.name
        )
