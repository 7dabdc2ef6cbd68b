from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.extract.by_rules import condense
from memory.text import dates, transcript
from memory.text.speakers import Speakers
from memory.text.transcript import Line
from memory.text.usability import why_unusable
from tests.support.factories import SAID_AT

TUESDAY = date(2026, 3, 10)


@pytest.mark.parametrize(
    ("text", "resolved"),
    [
        ("I moved house yesterday", "2026-03-09"),
        ("I saw the vet on Monday", "2026-03-09"),
        ("I will see the vet on Monday", "2026-03-16"),
        ("It got moved, so see you this Friday", "2026-03-13"),
        ("It broke last Tuesday", "2026-03-03"),
        ("It began three weeks ago", "2026-02-17"),
        ("We fly in two days", "2026-03-12"),
        ("I retire next year", "2027"),
        ("I'm away next week", "week of 2026-03-16"),
        ("I'm in Porto until the 14th", "2026-03-14"),
        ("экзамен завтра", "2026-03-11"),
    ],
)
def test_a_relative_date_gets_its_day(text, resolved):
    assert dates.annotate(text, TUESDAY) == f"{text} ({resolved})"


@pytest.mark.parametrize(
    "text",
    [
        "I read Gardening Today",
        "Vet on Monday",
        "The meeting on Friday",
        "It was my last year of uni",
        "I can read a novel in a day",
        "I built it in two weeks",
        "I live on the 3rd floor",
    ],
)
def test_unsure_dates_keep_their_words(text):
    assert dates.annotate(text, TUESDAY) == text


@given(st.lists(st.sampled_from(["in", "999", "years", "ago", "İ", "last", "ſunday", "week"])))
def test_resolving_dates_twice_adds_nothing(words):
    once = dates.annotate(" ".join(words), TUESDAY)
    assert dates.annotate(once, TUESDAY) == once


@pytest.mark.parametrize(
    "text",
    [
        "User: I wrap up at five.",
        "User: *Flowers for Algernon*, *Notes from Underground*, *Lessons in Chemistry*.",
        "User: Magna cum laude, for a thrust chamber that the naked eye cannot see.",
        "User: I made a painting for the commission.",
        "User: That was *really* good, *very* good.",
        "User: *sighs* The invoice is late again, so remind me to chase it on Friday.",
        "User: I read *The Remains of the Day* and *Things fall apart* on holiday.",
        "Assistant: Try these:\n* apples and pears\n* *Great Expectations*\n**Notes for you**",
        "User: Why is `*args and *kwargs` slow? 2 * 3 * 4\n```\n*points at x* *calls y now*\n```",
        "User: The thrust bearing is visible to the naked eye, and it moans under load.",
        "User: The nightly build failed; [diary] is the module.",
    ],
)
def test_ordinary_talk_is_usable(text):
    assert why_unusable("web/nightly-builds", text) == ""


@pytest.mark.parametrize(
    ("chat", "text", "reason"),
    [
        (" Nightly", "User: hello", "housekeeping"),
        ("diary_merge:2026-03-01", "User: hello", "housekeeping"),
        ("a", "User: [Self-initiated  outreach] say hi", "housekeeping"),
        ("a", "Performed update_diary_entry action", "housekeeping"),
        ("a", 'User: *draws the sword* "Halt!"\nKit: *steps back slowly* "Easy."', "roleplay"),
        ("a", "User: *She leans on the bar and waits for the stranger to speak*", "roleplay"),
        (
            "a",
            "User: *walked in and sat down* Evening.\nKit: *poured a drink* Rough day?",
            "roleplay",
        ),
        ("a", "User: so horny, naked and moaning", "explicit"),
    ],
)
def test_unusable_text_is_named(chat, text, reason):
    assert why_unusable(chat, text) == reason


@given(st.lists(st.tuples(st.booleans(), st.text("ab .\n", min_size=1, max_size=700)), max_size=9))
def test_cutting_into_runs_loses_nothing_and_keeps_to_size(turns):
    lines = [
        Line("K" if own else "U", text, own, message_id=n) for n, (own, text) in enumerate(turns)
    ]
    runs = transcript.runs(lines, 200, by_occasion=True)
    parts = [part for run in runs for part in run]
    assert "".join(part.text for part in parts) == "".join(line.text for line in lines)
    assert all(part.text == lines[part.message_id].text[part.start : part.end] for part in parts)
    assert all(len(transcript.render(run)) <= 230 for run in runs)


def test_a_run_never_parts_a_question_from_its_answer():
    lines = [Line("U", "q" * 40), Line("K", "a" * 40, True)] * 3
    assert [len(run) for run in transcript.runs(lines, 230, by_occasion=True)] == [4, 2]


def test_declared_speakers_label_the_lines_of_a_bare_transcript():
    speakers = Speakers.parse("Ada - she/her, the human; Kit - they/them, the persona, me")
    lines = transcript.parse("user: Hi\nself: Hello\nand more\nOdo: Hey", speakers, None)
    assert list(map(str, lines)) == ["Ada: Hi", "Kit (the persona): Hello\nand more", "Odo: Hey"]


def test_the_rules_keep_what_informs_with_its_speaker_and_date():
    said = (
        "Hi there! My sister Heike visits tomorrow. I'm allergic to kiwi, so I am worried. Thanks!"
    )
    draft = condense([Line("Tamsin", said, said_at=SAID_AT), Line("Kit", "Okay, noted.", True)])
    assert draft.text == (
        "Tamsin said: “Hi there! My sister Heike visits tomorrow (2024-02-13). "
        "I'm allergic to kiwi, so I am worried. Thanks!”"
    )
    assert (draft.emotion, draft.claims[0].last_day) == ("fear", date(2024, 2, 13))


def test_parts_of_words_move_no_mood():
    assert condense([Line("Odo", "I made a painting for the commission in Sadova.")]).emotion == ""
