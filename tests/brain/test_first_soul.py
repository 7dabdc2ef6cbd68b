import pytest

from brain.evolution import first_soul
from brain.review.proposals import Review
from brain.soul.sources import active_soul
from brain.soul.starters import OUTLINE, PLAIN
from soulsite.jobs.foreground import run_here
from tests.brain.test_evolution import edits, learn
from tests.support.factories import HTMX

PAGE = "/agents/default/soul/"


@pytest.mark.parametrize("starter", [PLAIN, OUTLINE], ids=lambda starter: starter.key)
def test_the_first_page_offers_other_souls_than_the_sample(owner, agent, starter):
    link = f"{PAGE}?starter={starter.key}"
    assert link in owner.get("/agents/default/").text
    assert owner.get(link).context["text"] == starter.text


def test_answers_draft_one_proposal_and_change_nothing_yet(owner, agent):
    for _ in range(2):
        owner.post(f"{PAGE}draft/answers/", {"name": " <Wren>\n", "limit": "I never swear!"})
    text = Review(agent.proposals.get()).text_with()
    added = set(text.splitlines()) - set(PLAIN.text.splitlines())
    assert (added, active_soul(agent).source) == (
        {"My name is <Wren>.", "I never swear!"},
        "built-in",
    )


@pytest.mark.parametrize(
    ("source", "why"), [("answers", "at least one"), ("chats", "needs a model")]
)
def test_a_draft_from_nothing_is_refused(owner, agent, source, why):
    assert why in owner.post(f"{PAGE}draft/{source}/", headers=HTMX).text


@pytest.mark.django_db(transaction=True)
def test_a_model_drafts_from_imported_chats_with_evidence(owner, agent, model):
    assert "Nothing has been learnt" in first_soul.obstacle_to_chats(agent)
    learning = learn(agent, "Use metric units.", chats=1, is_imported=True)
    model.always(edits({"section": "How I Communicate", "text": "I use metric units."}))
    run_here(lambda: first_soul.draft_from_chats(agent, by="owner"))
    proposal = agent.proposals.get()
    assert Review(proposal).text_with().replace("\nI use metric units.\n", "") == PLAIN.text
    assert list(proposal.hunks.get().learnings.all()) == [learning]
    assert f"/review/{proposal.pk}/" in owner.get(f"{PAGE}shape/").text
