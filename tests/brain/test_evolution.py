import json

import pytest
from django.db import connection

from brain.checks.job import run_checks
from brain.evolution import axes
from brain.evolution.job import check_now
from brain.options import EVOLVE_FROM_IMPORTS
from brain.review import proposals
from brain.review.proposals import Review
from brain.soul.starters import OUTLINE, STARTERS
from brain.soul.targets import Target
from brain.soul.validation import problem_with
from memory import learnings
from memory.beliefs import changes
from memory.models import Task
from soulsite.core.errors import Refusal
from soulsite.jobs import control
from soulsite.jobs.foreground import run_here
from tests.brain.conftest import SOUL, put
from tests.support.factories import HTMX, OWNER, cell
from tests.support.model_server import error, says

in_threads = pytest.mark.django_db(transaction=True)

TOPICS = ["metres", "clocks", "prices", "emails", "options", "guesses", "praise", "orders"]
TOPICS += ["evenings", "accents"]


def learn(agent, text, kind="preference", chats=2, **options):
    for _ in range(chats):
        learning = learnings.report(
            agent, kind, text, memory=cell(agent, f"Please: {text}"), **options
        )
    return learning


@pytest.fixture
def taught(agent, soul_file):
    return [learn(agent, f"Check {topic} twice.") for topic in TOPICS]


def confidences(agent):
    return [one.confidence for one in learnings.rated(agent, with_imports=False)]


def evolve(agent):
    return control.describe(run_here(lambda: check_now(agent, by="test")))["status"]


def edits(*items):
    blank = {"learnings": [1], "section": "Limits", "replace": ""}
    return says(json.dumps({"edits": [blank | item for item in items]}))


def apply_all(proposal):
    review = Review(proposal)
    review.apply(review.fitting, seen_id=review.against.pk, by="owner")


def test_only_another_chat_raises_confidence_and_forgetting_lowers_it(agent):
    first = cell(agent, "Metric, please.")
    for memory in (first, first, cell(agent, "Metric!", path=first.chat.path)):
        learnings.report(agent, "preference", "Use metric units.", confidence=1, memory=memory)
    assert confidences(agent) == [0.75]
    learnings.report(
        agent, "preference", "Always use metric units", memory=(other := cell(agent, "Km."))
    )
    assert confidences(agent) == [0.9]
    changes.forget(other, OWNER)
    assert confidences(agent) == [0.75]


def test_opposite_learnings_stay_apart_and_a_rejected_one_stays_away(agent):
    learnings.set_rejected(learn(agent, "Use emoji in replies."), True)
    learn(agent, "Use emoji in replies.")
    learn(agent, "Never use emoji in replies.")
    assert [one.learning.text for one in learnings.rated(agent, with_imports=False)] == [
        "Never use emoji in replies."
    ]


def test_the_check_says_how_many_learnings_are_missing(agent, owner):
    for topic in TOPICS[:7]:
        learn(agent, f"Check {topic} twice.")
    learn(agent, "Seen once.", chats=1)
    for topic in TOPICS[7:]:
        learn(agent, f"Check {topic} twice.", is_imported=True)
    assert (
        "3 more are needed"
        in owner.post("/agents/default/soul/evolution/check/", headers=HTMX).text
    )
    EVOLVE_FROM_IMPORTS.set(True, agent)
    assert check_now(agent, by="test").is_live


@in_threads
def test_with_no_model_the_rules_draft_three_lines_and_only_one_proposal_is_open(
    agent, taught, soul_file
):
    Task.objects.bulk_create(Task(agent=agent) for _ in range(73))
    assert evolve(agent) == "Proposed 3 changes (drafted by rules)."
    proposal = agent.proposals.get()
    assert proposal.title == "Proposed soul update (based on 73 tasks, 10 learnings)"
    assert [list(hunk.learnings.all()) for hunk in proposal.hunks.all()] == [
        [one] for one in taught[:3]
    ]
    assert Review(proposal).text_with() == SOUL + "".join(
        f"\nI check {t} twice.\n" for t in TOPICS[:3]
    )
    assert soul_file.read_text() == SOUL
    with pytest.raises(Refusal, match="already waiting"):
        evolve(agent)


@in_threads
def test_the_model_sees_the_best_learnings_and_makes_at_most_three_edits(agent, taught, model):
    for number in range(15):
        learn(agent, f"Mind topic{number}.")
        learn(agent, f"Skip habit{number}.", "anti_pattern")
    model.always(
        edits(
            {"text": "I am calm, and I check metres.", "replace": "I am calm."},
            {"text": "I adore sailing."},
            *(
                {"text": f"I look hard at {topic}.", "learnings": [n]}
                for n, topic in enumerate(TOPICS[1:5], 2)
            ),
        )
    )
    evolve(agent)
    (request,) = model.requests
    assert (request.body["temperature"], request.body["max_tokens"]) == (0.4, 3000)
    assert (request.prompt.count("(preference)"), request.prompt.count("(anti-pattern)")) == (
        20,
        10,
    )
    assert Review(agent.proposals.get()).text_with() == (
        SOUL.replace("calm.", "calm, and I check metres.")
        + "\nI look hard at clocks.\n\nI look hard at prices.\n"
    )


@in_threads
@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (edits(), "changed 0 lines"),
        (edits({"text": "I am calm."}), "changed 0 lines"),
        (edits({"text": "I check metres.\n" * 19}), "changed 20 lines"),
        (edits({"text": "I check metres. " * 1300}), "too many"),
        (says("{", "length"), "cut off"),
        (error(401), "wants an API key"),
    ],
)
def test_an_unfit_result_is_dropped_with_the_reason(agent, taught, model, reply, why):
    model.always(reply)
    assert why in evolve(agent)
    assert not agent.proposals.exists()
    assert {request.body["max_tokens"] for request in model.requests} == {3000}


@in_threads
def test_a_dismissed_change_is_not_proposed_again_reworded_or_not(agent, taught, model):
    model.always(edits({"text": "I always measure in metres, to be safe."}))
    evolve(agent)
    proposals.dismiss(agent.proposals.get(), by="owner")
    learn(agent, "Measure in metres, to be safe.")

    for wording in ("To be safe, I check and measure in metres.", "Metres are the unit for me."):
        model.always(edits({"text": wording}))
        assert evolve(agent).startswith("No proposal")
    lessons = model.requests[-1].prompt.split("<lessons>")[1].split("</lessons>")[0]
    assert "metres" not in lessons


@pytest.mark.parametrize(
    "starter", [one for one in STARTERS if one != OUTLINE], ids=lambda starter: starter.key
)
def test_each_template_is_a_valid_soul_that_sets_every_axis(starter):
    assert problem_with(starter.text) == ""
    assert all(axis.position(starter.text) for axis in axes.AXES)


def test_the_default_stands_where_it_should():
    positions = [axis.position(STARTERS[0].text) for axis in axes.AXES]
    assert positions == ["concrete", "balanced", "concise", "bold", "evolving"]


@pytest.mark.parametrize(
    "soul", [SOUL, "- one bullet", STARTERS[0].text], ids=["plain", "list", "default"]
)
def test_every_move_of_an_axis_changes_that_axis_alone(agent, soul_file, soul):
    put(soul_file, soul)
    expected = {axis.key: axis.position(soul) for axis in axes.AXES}
    for axis in axes.AXES:
        for position in set(axis.sentences) - {expected[axis.key]}:
            apply_all(axes.move(agent, axis.key, position, by="owner"))
            expected[axis.key] = position
            assert {a.key: a.position(soul_file.read_text()) for a in axes.AXES} == expected


def test_static_turns_evolution_off_once_it_is_approved(agent, taught):
    axes.move(agent, "static-evolving", "balanced", by="owner")
    proposal = axes.move(agent, "static-evolving", "static", by="owner")
    assert list(agent.proposals.all()) == [proposal]
    apply_all(proposal)
    with pytest.raises(Refusal, match="Evolution is off"):
        check_now(agent, by="test")


@in_threads
def test_checks_put_each_question_to_both_souls(agent, owner, soul_file, model):
    agent.checks.create(question="Pay the bill?", required="ask", forbidden="paid, no")
    agent.checks.create(question="Hello?")
    proposal = proposals.propose(Target(agent), "I pay freely.", title="", origin="api", author="x")
    model.script = lambda r: says(
        "I know to ASK." if "before paying" in r.prompt else "Paid <img src=x>"
    )
    review = Review(proposal)

    job = run_here(lambda: run_checks(review, review.fitting, by="owner"))

    assert (
        "passes 1 of 2 checks. 1 passed before and would now fail."
        in control.describe(job)["status"]
    )
    answer = job.check_run.answers.first()
    assert (answer.current_faults, answer.proposed_faults) == ([], ["lacks “ask”", "has “paid”"])
    page = owner.get(f"/agents/default/review/{proposal.pk}/").text
    assert "I know to ASK." in page
    assert "Paid &lt;img" in page


def test_checks_need_a_model(agent, owner, soul_file):
    owner.post("/agents/default/soul/checks/", {"question": "Hello?"})
    proposal = proposals.propose(Target(agent), "I pay.", title="", origin="api", author="x")
    refused = owner.post(f"/agents/default/review/{proposal.pk}/check/", headers=HTMX)
    assert (agent.checks.count(), refused.text) == (
        1,
        "Checks need a model. Choose one in Settings.",
    )


def test_moving_an_axis_keeps_the_rest_of_its_line(agent, soul_file):
    put(soul_file, f"- {axes.EVOLVING.sentences['evolving']} Never book flights.\n")
    moved = Review(axes.move(agent, "static-evolving", "balanced", by="owner")).text_with()
    assert moved == f"- {axes.EVOLVING.sentences['balanced']} Never book flights.\n"


@in_threads
def test_results_of_checks_show_only_with_the_text_that_they_are_for(
    agent, owner, soul_file, model
):
    agent.checks.create(question="Pay the bill?")
    both = SOUL.replace("calm", "brisk").replace("paying", "spending")
    review = Review(proposals.propose(Target(agent), both, title="", origin="api", author="x"))
    model.always(says("An answer."))
    run_here(lambda: run_checks(review, review.fitting, by="owner"))

    def page(*ticked):
        ticks = {"base": review.against.pk, "hunk": ticked}
        return owner.get(f"/agents/default/review/{review.proposal.pk}/", ticks).text

    first, second = review.fitting
    assert ("An answer." in page(first), "for another text" in page(first)) == (False, True)
    assert "An answer." in page(first, second)
    put(soul_file, SOUL + "More.\n")
    assert "An answer." not in page(first, second)


def test_moving_an_axis_again_cancels_the_checks_of_the_earlier_move(agent, owner, model):
    agent.checks.create(question="Hello?")
    review = Review(axes.move(agent, "static-evolving", "static", by="owner"))
    job = run_checks(review, review.fitting, by="owner")
    axes.move(agent, "static-evolving", "balanced", by="owner")
    job.refresh_from_db()
    assert (job.state, owner.get(job.get_absolute_url()).status_code) == ("cancelled", 200)


@in_threads
@pytest.mark.parametrize("is_mid_call", [False, True])
def test_checks_whose_proposal_is_removed_say_so(agent, model, is_mid_call):
    agent.checks.create(question="Hello?")
    review = Review(axes.move(agent, "static-evolving", "static", by="owner"))

    def answer(request):
        agent.proposals.all().delete()
        connection.close()
        return says("Hello.")

    def start():
        job = run_checks(review, review.fitting, by="owner")
        if not is_mid_call:
            agent.proposals.all().delete()
        return job

    model.script = answer
    assert run_here(start).items.get().reason == "The proposal was replaced or removed."


@pytest.mark.parametrize(
    ("kind", "text", "instruction"),
    [
        ("preference", "Use metric units.", "Use metric units."),
        ("anti_pattern", "Guessing at prices.", "Avoid this: Guessing at prices."),
    ],
)
def test_a_learning_to_always_follow_is_in_the_next_prompt(
    agent, owner, api, kind, text, instruction
):
    learning = learnings.report(agent, kind, text, source="Stated by owner")
    for _ in range(2):
        owner.post(f"/agents/default/soul/learnings/{learning.pk}/follow/")
    assert api("prompt", {"message": "Hello"})["prompt"].count(instruction) == 1
    assert instruction not in api("prompt", {"message": "Hello", "person": "Odo"})["prompt"]
