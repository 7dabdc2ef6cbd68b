from datetime import date

import pytest

from memory.distil import prompt
from memory.distil.by_model import with_dates
from memory.distil.checks import Evidence, Flaw
from memory.distil.draft import Draft
from memory.text.transcript import Line
from tests.support.factories import SAID_AT

SAID = "My printer ran out of cyan ink yesterday, and I'm allergic to kiwi. The fair is tomorrow."
LINES = [
    with_dates(Line("Tamsin", SAID, said_at=SAID_AT)),
    Line("Wren (the persona)", "Two refills cost 1,200 yen. Mango is my favourite fruit.", True),
]


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        ("Tamsin's printer had no cyan ink left on 2024-02-11.", None),
        ("Tamsin has a kiwi allergy.", None),
        ("Wren said that 2 refills cost 1200 yen.", None),
        ("Wren's favourite fruit is mango.", None),
        ("...", Flaw.EMPTY),
        ("Tamsin's printer ran out of cyan ink and", Flaw.CUT_OFF),
        (f"Tamsin: {SAID}", Flaw.COPIED),
        ("I'm allergic to kiwi, and my printer has no ink.", Flaw.COPIED),
        ("Two refills cost 1,200 yen.", Flaw.COPIED),
        ("Tamsin said something to the assistant.", Flaw.UNGROUNDED),
        ("Tamsin adopted a greyhound.", Flaw.UNGROUNDED),
        ("Tamsin's Epson printer ran out of cyan ink.", Flaw.UNGROUNDED),
        ("Ysolde's printer ran out of cyan ink.", Flaw.UNGROUNDED),
        ("Tamsin's printer refills cost 900 yen.", Flaw.UNGROUNDED),
        ("Tamsin's printer ran out of ink on 2021-09-15.", Flaw.UNGROUNDED),
        ("Tamsin's favourite fruit is mango.", Flaw.WRONG_SPEAKER),
        ("Wren is allergic to kiwi.", Flaw.WRONG_SPEAKER),
        *((example["text"], Flaw.UNGROUNDED) for example in prompt.EXAMPLE_ANSWER["memories"]),
    ],
)
def test_only_a_true_distillation_passes(text, flaw):
    assert Evidence(LINES).flaw_in(text) is flaw


@pytest.mark.parametrize(
    ("said", "memory"),
    [
        ("Meine Schwester Heike wohnt in Bremen.", "Der Wohnort von Schwester Heike ist Bremen."),
        ("妹は金沢で陶芸を習っている", "妹は陶芸を金沢で習っている。"),
    ],
)
def test_a_paraphrase_in_another_language_passes(said, memory):
    assert Evidence([Line("User", said)]).flaw_in(memory) is None


def test_a_memory_keeps_only_sound_facts_and_points_at_its_line():
    facts = ["Tamsin|attends|fair", "subject|predicate|object", "Tamsin|owns|yacht"]
    draft = Evidence(LINES).complete(Draft("Tamsin goes to a fair on 2024-02-13.", facts))
    assert draft.facts == ["Tamsin|attends|fair"]
    assert draft.cites == LINES[:1]
    assert draft.upcoming_until == date(2024, 2, 13)


def test_a_sentence_without_the_stop_that_the_others_have_was_cut_off():
    evidence, text = Evidence(LINES), "Tamsin's printer needs cyan"
    assert evidence.flaw_in(text, ["Tamsin has a kiwi allergy."]) is Flaw.CUT_OFF
    assert evidence.flaw_in(text, ["Tamsin has a kiwi allergy"]) is None
