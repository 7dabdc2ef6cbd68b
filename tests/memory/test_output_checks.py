import pytest

from memory.extract import prompt
from memory.extract.by_model import with_dates
from memory.extract.checks import Checker, Flaw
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
        ("Odo's printer ran out of cyan ink.", Flaw.UNGROUNDED),
        ("Ysolde makes printer ink.", Flaw.EXAMPLE),
        ("No memorable facts about printer ink.", Flaw.NOT_A_MEMORY),
        ("Sorry, cannot assist with printer ink.", Flaw.NOT_A_MEMORY),
        ("<name> asked about printer ink.", Flaw.NOT_A_MEMORY),
        ("Tamsin|needs|cyan ink", Flaw.NOT_A_MEMORY),
        ("printer ink " * 4, Flaw.NOT_A_MEMORY),
        ("Tamsin has no cyan ink for the pri", Flaw.CUT_OFF),
        ("Tamsin's printer ran out of ink on 2023-11-20.", Flaw.UNGROUNDED),
        ("Wren priced five refills in yen.", Flaw.UNGROUNDED),
        ("Wren priced 12 refills in yen.", Flaw.UNGROUNDED),
        ("Tamsin is not allergic to kiwi.", Flaw.UNGROUNDED),
        ("Tamsin's printer ran dry of ink on February 11, 2024.", None),
        ("Tamsin's printer refills cost 900 yen.", Flaw.UNGROUNDED),
        ("Tamsin's printer ran out of ink on 2021-09-15.", Flaw.UNGROUNDED),
        ("Tamsin's favourite fruit is mango.", Flaw.WRONG_SPEAKER),
        ("Tamsin thanked Wren for the price of the refills.", Flaw.SMALL_TALK),
        ("Tamsin heard of Wren's kiwi allergic reaction.", Flaw.WRONG_SPEAKER),
        ("Tamsin's printer needs ink, and Wren is allergic to kiwi.", Flaw.WRONG_SPEAKER),
        ("Wren is allergic to kiwi.", Flaw.WRONG_SPEAKER),
        *((example["text"], Flaw.EXAMPLE) for example in prompt.EXAMPLE_ANSWER["memories"]),
    ],
)
def test_only_a_true_distillation_passes(text, flaw):
    assert Checker(LINES).flaw_in(text) is flaw


@pytest.mark.parametrize(
    ("said", "memory"),
    [
        ("Meine Schwester Heike wohnt in Bremen.", "Der Wohnort von Schwester Heike ist Bremen."),
        ("我昨天搬到了上海，在一家银行工作。", "用户在上海的银行工作。"),
        ("I got promoted, salary is now 85k.", "User was promoted, with a salary of 85,000."),
        ("Gran turns eighty, party at 3pm.", "User's gran turns 80, with a party at 15:00."),
        ("I moved to NYC to write js.", "User moved to New York to write JavaScript."),
        ("My wife is from France.", "User's wife is French."),
        ("I'm 34", "User is 34 years old."),
        ("I got laid off from Google", "User lost their job at Google."),
        ("My kid has Type I diabetes.", "User's child has Type I diabetes."),
        ("We saw My Neighbor Totoro.", "User watched My Neighbor Totoro."),
        ("I don't eat pork.", "User does not eat pork."),
        ("妹は金沢で陶芸を習っている", "妹は陶芸を金沢で習っている。"),
    ],
)
def test_a_free_paraphrase_passes_in_any_language(said, memory):
    assert Checker([Line("User", said)]).flaw_in(memory) is None


def test_a_memory_keeps_only_sound_facts_and_points_at_its_line():
    facts = ["Tamsin|attends|fair", "subject|predicate|object", "Tamsin|owns|yacht"]
    checker, text = Checker(LINES), "Tamsin goes to a fair on 2024-02-13."
    assert [fact for fact in facts if checker.supports_fact(fact, text)] == facts[:1]
    assert checker.lines_behind(text) == LINES[:1]


def test_a_sentence_without_the_stop_that_the_others_have_was_cut_off():
    evidence, text = Checker(LINES), "Tamsin's printer needs cyan"
    assert evidence.flaw_in(text, (), ["Tamsin has a kiwi allergy."]) is Flaw.CUT_OFF
    assert evidence.flaw_in(text, (), ["Tamsin has a kiwi allergy"]) is None


def test_advice_belongs_to_the_person_who_got_it():
    lines = [Line("User", "How to start?"), Line("Kit", "I suggest we begin with intervals.", True)]
    assert Checker(lines).flaw_in("User's plan begins with intervals.") is None


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        ("Odo asked about the pottery studio's kiln.", Flaw.WRONG_SPEAKER),
        ("Ines asked about the pottery studio's kiln.", None),
        ("Ines expressed her wish for a gas kiln in the studio.", Flaw.WRONG_SPEAKER),
        ("Odo's vase was selected for the spring fair.", Flaw.UNGROUNDED),
        ("Odo entered a vase for the spring fair.", None),
    ],
)
def test_two_people_on_one_topic_are_kept_apart(text, flaw):
    lines = [
        Line("Ines", "Does your pottery studio have a kiln yet?"),
        Line(
            "Odo",
            "I want a gas kiln for my pottery studio. I sent a vase to the spring fair.",
            True,
        ),
    ]
    assert Checker(lines).flaw_in(text) is flaw
