"""Statements that give one thing different figures. With no model, nothing else finds those."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from django.db import transaction
from django.utils import timezone

from memory import counter
from memory.beliefs import decisions, statements
from memory.beliefs.state import Actor
from memory.extract.draft import Claim
from memory.models import Decision, Statement
from memory.text.small_talk import is_small_talk
from memory.text.words import STOP_WORDS, sentences, stem, words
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
                yield (stem(found[1] or found[4]), *map(stem, pair)), _plain(found[0])


def _plain(figure: str) -> str:
    return re.sub(r",(?=\d{3})", "", figure).replace(" ", "\xa0")


def at_odds(among: Sequence[Statement]) -> list[list[Telling]]:
    """Groups of one person's statements, the largest first. Each has its newest first.

    The statements come annotated with their `project`.
    """
    groups = defaultdict[tuple[object, ...], dict[Statement, str]](dict)
    for statement in sorted(among, key=lambda one: (one.valid_from, one.pk), reverse=True):
        # Only a quote can lose one of its sentences.
        if (keyed := list(_figures(statement.text))) and (
            statement.is_quote or not sentences(statement.text)[1:]
        ):
            for key, figure in keyed:
                groups[statement.person_id, statement.__dict__["project"], *key][statement] = figure
    found, taken = [], set[Statement]()
    for group in sorted(groups.values(), key=len, reverse=True):
        left = [(one, figure) for one, figure in group.items() if one not in taken]
        if len({figure for _, figure in left}) > 1:
            found.append(left)
            taken.update(group)
    return found


def are_let_stand(among: Sequence[Statement]) -> set[int]:
    undone = Decision.objects.filter(
        action=Decision.Action.CONFLICT, undone_at__isnull=False, successor=None
    )
    return set(undone.filter(statement__in=among).values_list("statement", flat=True))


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
        _keep_the_rest(other, decision)
    decisions.apply([decision], by)
    return decision


def _keep_the_rest(quote: Statement, decision: Decision) -> None:
    """Its sentences that give no figure still hold."""
    rest = " ".join(one for one in sentences(quote.text) if not _AMOUNT.search(one))
    if quote.memory and quote.is_quote and not is_small_talk(rest):
        claim = Claim(rest, quote.speaker, true_from=quote.valid_from)
        (kept,) = statements.store([(quote.memory, claim)], made_by=decision)
        for row in quote.evidence.filter(is_repeat=False).values("message_id", "start", "end"):
            kept.evidence.create(**row)


@transaction.atomic
def let_stand(among: Sequence[Statement], by: Actor) -> None:
    """As a conflict that the owner has waved away, so that it is not raised again."""
    for one in among:
        decisions.record(
            Decision.Action.CONFLICT, one, by, undone_at=timezone.now(), undone_by=by.name
        )
