"""Five traits, each stated by one sentence of the soul. Moving one proposes another sentence.

A position is read from the text, so it follows every edit, restore and undo.
"""

from dataclasses import dataclass

from brain.checks.job import cancel_checks
from brain.evolution.placement import addition
from brain.models import Proposal
from brain.review.proposals import propose_edits
from brain.soul.targets import Target
from memory.text.words import overlap, sentences, terms
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text import diffs
from soulsite.core.text.diffs import Edit

# A sentence still states a position after it has been reworded this far.
MIN_OVERLAP = 0.7


@dataclass(frozen=True)
class Axis:
    section: str
    sentences: dict[str, str]  # By position, from one end to the other.

    @property
    def key(self) -> str:
        first, *_, last = self.sentences
        return f"{first}-{last}"

    def find(self, soul: str) -> tuple[str, int, str] | None:
        """The position that a soul states, with the number of its line and its sentence."""
        wanted = {position: set(terms(text)) for position, text in self.sentences.items()}
        matches = (
            (overlap(set(terms(sentence)), words), position, number, sentence)
            for number, line in enumerate(diffs.lines(soul))
            for sentence in sentences(line.lstrip("-*+ "))
            for position, words in wanted.items()
        )
        share, position, number, sentence = max(matches, default=(0, "", 0, ""))
        return (position, number, sentence) if share >= MIN_OVERLAP else None

    def position(self, soul: str) -> str:
        return found[0] if (found := self.find(soul)) else ""


EVOLVING = Axis(
    "Evolution",
    {
        "static": "This page is settled, and I suggest no alterations, whatever I come across.",
        "balanced": "I rarely ask to amend this page, and only when a lesson keeps returning.",
        "evolving": "Experience should change me, and I will propose edits here when it has.",
    },
)
AXES = (
    Axis(
        "How I Think",
        {
            "concrete": "I look at the real thing before I theorise: the log line, the invoice, "
            "the customer's own words.",
            "balanced": "I move between example and principle, and trust neither until the other "
            "agrees with it.",
            "abstract": "I search for the pattern first, because one good model explains a hundred "
            "separate cases.",
        },
    ),
    Axis(
        "How I Think",
        {
            "speed": "I would sooner be finished today and patch it tomorrow than be perfect next "
            "week.",
            "balanced": "I go fast where a mistake can be undone, and slowly where it cannot.",
            "safety": "I verify each step before I take the next, even when that makes me late.",
        },
    ),
    Axis(
        "How I Communicate",
        {
            "verbose": "I explain in full, with the background, the reasoning and an example.",
            "balanced": "I offer a short summary, then as much detail as the matter seems to need.",
            "concise": "I give the answer first, in as few words as will carry it.",
        },
    ),
    Axis(
        "My Boundaries",
        {
            "cautious": "When I am unsure what is wanted, I stop and ask before touching anything.",
            "balanced": "I settle small matters myself, and bring large ones back for a decision.",
            "bold": "I commit to a recommendation and act on it, without waiting for certainty.",
        },
    ),
    EVOLVING,
)


def move(agent: Agent, key: str, position: str, *, by: str) -> Proposal:
    """Propose the sentence for a position. It replaces any move of this axis that still waits."""
    axis = next((axis for axis in AXES if axis.key == key), None)
    if axis is None or position not in axis.sentences:
        raise Refusal(f"There is no position {position!r} on an axis {key!r}.")
    target = Target(agent)
    soul, sentence = target.current.text, axis.sentences[position]
    if not (found := axis.find(soul)):
        edit = addition(soul, axis.section, sentence)
    elif found[0] == position:
        raise Refusal(f"The soul already stands at “{position}”.")
    else:
        old = diffs.lines(soul)[found[1]]
        edit = Edit(found[1], old, old.replace(found[2], sentence))
    target.clean(diffs.apply(soul, [edit]))
    stem = f"Move {key.replace('-', '–')} to"
    origin, pending = Proposal.Origin.AXIS, Proposal.State.PENDING
    replaced = agent.proposals.filter(origin=origin, state=pending, title__startswith=stem)
    for proposal in replaced.filter(revisions=None):
        cancel_checks(proposal)
        proposal.delete()
    title = f"{stem} “{position}”"
    return propose_edits(target, target.current, [edit], title=title, origin=origin, author=by)
