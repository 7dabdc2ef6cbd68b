"""About you, an entity's page, the map, and what is new since the last visit."""

import re

import pytest
from django.utils.html import strip_tags

from memory import news
from memory.ingest.intake import get_chat, get_person
from memory.models import Chat, Decision, Entity, Memory, Person, Statement
from memory.redistil.plan import Plan
from soulsite.dashboard.demo import load_demo
from tests.memory.test_control import erase, tables_holding
from tests.support import model_server as script
from tests.support.factories import cell, cells, command

HOME, DEMO = "/agents/default/", "/agents/demo/"


def statement(words):
    return Statement.objects.exclude(memory=None).get(text__contains=words)


def act(owner, words, action, home=HOME, **fields):
    url = f"{home}memory/statements/{statement(words).pk}/{action}/"
    assert owner.post(url, fields).status_code == 302


def entity_page(owner, name, action="", /, **fields):
    url = f"{HOME}memory/people/{Person.objects.get().pk}/entity/{action}?name={name}"
    return owner.post(url, fields) if action else owner.get(url)


def lines_of(owner, name):
    return sorted(one.text for one in entity_page(owner, name).context["page"])


def whats_new(owner, home=HOME):
    return owner.get(home).context["news"]


@pytest.fixture
def odile(talk):
    said = ("I had lunch with Odile in Ghent.", "My sister Odile keeps bees.", "I play the oboe.")
    for n, text in enumerate(said):
        talk.settle(text, "I see.", chat=f"chat {n}")


def test_with_no_model_lines_are_grouped_by_the_names_that_recur(odile, owner):
    shown = owner.get(f"{HOME}memory/about/").context
    assert [(one.entity.name, len(lines)) for one, lines in shown["groups"]] == [("Odile", 2)]
    assert [one.text for one in shown["own"]] == ["I play the oboe."]
    assert not Entity.objects.exists()


def test_an_added_memory_is_in_the_profile_of_an_agent_that_knew_nobody(talk, owner):
    assert owner.get(f"{HOME}memory/about/").status_code == 200
    owner.post(f"{HOME}memory/about/add/", {"text": "I am allergic to hazelnuts."})
    assert "hazelnuts" in talk.prompt("hello")


@pytest.mark.parametrize("rows", ["memory", "memory/statements"])
def test_adding_what_was_forgotten_brings_it_back(talk, owner, rows):
    for _ in range(2):
        owner.post(f"{HOME}memory/about/add/", {"text": "I am allergic to hazelnuts."})
        assert "hazelnuts" in talk.prompt("hello")
        added = Statement.objects.visible().get()
        owner.post(f"{HOME}{rows}/{added.memory_id if rows == 'memory' else added.pk}/forget/")
        assert "hazelnuts" not in talk.prompt("hello")


def test_a_line_corrected_in_place_is_in_the_next_prompt_and_can_be_undone(odile, talk, owner):
    act(owner, "keeps bees", "correct", text="My sister Odile keeps hens.")
    prompt = talk.prompt("What does Odile keep?", chat="other")
    assert ("hens" in prompt, "bees" in prompt) == (True, False)
    history = owner.get(f"{HOME}memory/statements/{statement('hens').pk}/history/").text
    assert "Before it was corrected: My sister Odile keeps bees." in history

    edit = Decision.objects.get(action="edit", cause=None)
    owner.post(f"{HOME}memory/decisions/{edit.pk}/undo/")
    prompt = talk.prompt("What does Odile keep?", chat="another")
    assert ("hens" in prompt, "bees" in prompt) == (False, True)


def test_what_used_to_be_true_stays_in_the_entitys_timeline(odile, owner):
    act(owner, "keeps bees", "correct", text="My sister Odile keeps hens.", changed="on")
    ((latest, earlier),) = entity_page(owner, "Odile").context["histories"]
    assert (latest.text[-5:], [one.text[-5:] for one in earlier]) == ("hens.", ["bees."])


def test_a_line_opens_what_was_said(odile, owner):
    page = owner.get(f"{HOME}memory/statements/{statement('oboe').pk}/history/").text
    assert all(words in page for words in ("I play the oboe.", "Tamsin", "memory/messages/"))


def test_a_renamed_entity_keeps_its_lines_and_gets_new_ones_by_either_name(odile, talk, owner):
    entity_page(owner, "Odile", "rename/", name="Odile Marsh", role="sister")
    talk.settle("I lent Odile my ladder.", chat="later")
    assert len(lines_of(owner, "Odile Marsh")) == 3


def test_merged_entities_share_a_page_until_they_are_split(odile, talk, owner):
    talk.settle("I sang with Didi.", chat="later")
    before = lines_of(owner, "Odile")
    entity_page(owner, "Didi", "merge/", into="Odile")
    assert lines_of(owner, "Odile") == sorted([*before, "I sang with Didi."])
    entity_page(owner, "Odile", "split/", tick=statement("Didi").pk, name="Didi")
    assert (lines_of(owner, "Odile"), lines_of(owner, "Didi")) == (before, ["I sang with Didi."])


@pytest.mark.parametrize(("name", "role"), [("Odile", "colleague"), ("Odette", "")])
def test_what_is_split_off_leaves_the_page(odile, owner, name, role):
    entity_page(owner, "Odile", "split/", tick=statement("lunch").pk, name=name, role=role)
    old, new = Entity.objects.order_by("pk")
    assert lines_of(owner, str(old)) == ["My sister Odile keeps bees."]
    assert lines_of(owner, str(new)) == ["I had lunch with Odile in Ghent."]


def test_the_map_shows_what_was_known_on_a_day(talk, owner):
    load_demo()

    def names(**query):
        nodes = owner.get(f"{DEMO}memory/map/", query).context["nodes"]
        return {one.entity.name for one, _ in nodes}

    assert {"Yusuf", "Edith"} & names(day=20) == {"Yusuf"}
    assert {"Yusuf", "Edith"} <= names()
    assert names(q="cat") == {"Bodkin", "Gull Street", "Noor"}


def test_the_map_draws_no_more_than_can_be_read(talk, owner):
    talk.api("memories", {"memories": [{"text": f"Fact {n}."} for n in range(200)]})
    for one in Statement.objects.all():
        one.entities.create(person_id=one.person_id, name=f"Name {one.pk}")
    shown = owner.get(f"{HOME}memory/map/").context
    assert (len(shown["nodes"]), shown["total"]) == (50, 200)


def test_news_is_what_came_after_the_last_visit_and_survives_a_reload(odile, talk, owner):
    assert len(whats_new(owner).learned) == len(whats_new(owner).learned) == 3
    talk.wait(7200)
    talk.settle("I bought a red canoe.", chat="later")
    assert [one.text for one in whats_new(owner).learned] == ["I bought a red canoe."]
    act(owner, "canoe", "confirm")
    assert not whats_new(owner)


def test_after_a_large_import_the_news_is_bounded(talk, owner):
    talk.api("memories", {"memories": [{"text": f"Tamsin hummed tune {n}."} for n in range(300)]})
    shown = whats_new(owner)
    assert (len(shown.learned), shown.has_more) == (news.SHOWN, True)


@pytest.fixture
def budgets(talk, owner):
    for n, amount in enumerate((50, 65, 65, 70)):
        talk.settle(f"For evening {n}, my snack budget is ${amount}.", chat=f"chat {n}")
    talk.settle("The decoration budget is $40.", chat="other")
    return re.findall(r'name="among" value="(.*?)"', owner.get(HOME).text)


def test_differing_figures_are_settled_by_picking_one_and_that_can_be_undone(budgets, owner):
    def holding():
        return re.findall(
            r"\$\d+", " ".join(s.text for s in Statement.objects.visible().order_by("pk"))
        )

    assert [one.split()[1] for one in budgets] == ["$70", "$65", "$65", "$50"]
    owner.post(
        f"{HOME}memory/statements/settle/", {"among": budgets, "holds": budgets[1].split()[0]}
    )
    assert (holding(), whats_new(owner).at_odds) == (["$65", "$65", "$40"], [])
    owner.post(f"{HOME}memory/decisions/{Decision.objects.get(action='confirm').pk}/undo/")
    assert len(holding()) == 5


def test_the_figure_that_was_picked_is_the_last_word_in_a_prompt(budgets, talk, owner):
    owner.post(
        f"{HOME}memory/statements/settle/", {"among": budgets, "holds": budgets[1].split()[0]}
    )
    lines = talk.prompt("What is my snack budget?", chat="new").split("\n")
    assert any("$65" in line for line in lines)
    assert [line for line in lines if re.search(r"\$(50|70)", line) and "until" not in line] == []


def test_figures_of_different_things_are_not_raised_again(budgets, owner):
    owner.post(f"{HOME}memory/statements/settle/", {"among": budgets})
    assert (whats_new(owner).at_odds, Statement.objects.visible().count()) == ([], 5)


@pytest.mark.parametrize(("action", "holds"), [("accept", "Tuesday"), ("keep-earlier", "Monday")])
def test_a_conflict_is_settled_by_picking_either_side(talk, owner, action, holds):
    load_demo()
    (conflict,) = whats_new(owner, DEMO).conflicts
    owner.post(f"{DEMO}memory/decisions/{conflict.pk}/{action}/")
    (left,) = Statement.objects.visible().filter(text__regex="Teo.* works")
    assert (holds in left.text, whats_new(owner, DEMO).conflicts) == (True, [])


def test_a_recalled_line_has_its_reason_and_its_chats_title(talk, owner):
    talk.say("I keep bees on the roof.", "Lovely.")
    Chat.objects.update(title="Rooftop plans")
    receipt = talk.api("prompt", {"message": "bees", "chat": "other"})["receipt"]["id"]
    page = strip_tags(owner.get(f"{HOME}brain/receipts/{receipt}/").text)
    assert re.search(r"Because it shares words with the message\.\s+Rooftop plans", page)


def test_a_chat_renders_the_agents_markdown_and_no_html(agent, owner):
    chat = cell(agent, "**Mine** <b>too</b>", "**Bold** <script>x</script>").chat
    page = owner.get(f"{HOME}memory/chats/{chat.pk}/").text
    assert all(words in page for words in ("<strong>Bold</strong>", "**Mine** &lt;b&gt;"))
    assert "<script>x" not in page


def test_the_cost_of_a_pass_follows_the_price(agent, monkeypatch):
    cells(agent, 20)
    monkeypatch.setenv("SOUL_LLM_MODEL", "gpt-4o-mini")
    monkeypatch.setenv("SOUL_LLM_BASE_URL", "https://models.example/v1")
    assert Plan(agent).estimate.dollars is None
    monkeypatch.setenv("SOUL_LLM_BASE_URL", "https://api.openai.com/v1")
    listed = Plan(agent).estimate.dollars
    for side in ("INPUT", "OUTPUT"):
        monkeypatch.setenv(f"SOUL_LLM_PRICE_{side}", "2.5")
    entered = Plan(agent).estimate
    assert 0 < listed < entered.dollars == pytest.approx(entered.tokens * 2.5e-6, rel=0.05)


def test_a_finished_pass_says_what_it_learned_and_changed(talk, agent, owner, model):
    def answer(request):
        return script.verdicts("replaces") if request.pairs else script.paraphrase(request)

    model.script = answer
    cell(agent, "I planted tulips in the garden.")
    cell(agent, "I planted roses in the garden instead.")
    command("redistil")
    talk.wait(60)
    (said,) = re.findall("It learned[^.]*", owner.get(f"{HOME}settings/redistil/").text)
    assert said == "It learned 2 things, changed 1 and found 0 conflicts"


def test_what_is_told_on_the_way_to_a_question_is_believed(talk):
    talk.settle("I can't eat nuts, so what can I order?", "Rice.", "What is a good wine?")
    assert [one.text for one in Statement.objects.all()] == [
        "I can't eat nuts, so what can I order?"
    ]


def test_figures_in_two_projects_or_two_spellings_are_no_conflict(talk, agent, owner):
    for project, amount in {"A": "$50", "B": "$65"}.items():
        get_chat(get_person(agent, ""), project, project=project)
        talk.settle(f"The hosting budget is {amount}.", chat=project)
    talk.settle("My travel budget is $1,000.", "Good.", "Yes, a travel budget of $1000 will do.")
    assert whats_new(owner).at_odds == []


def test_settling_a_figure_spares_what_else_was_said_with_it(talk, owner):
    talk.settle("My snack budget is $50. Ada is allergic to peanuts.", chat="one")
    talk.settle("My snack budget is $65.", chat="two")
    among = re.findall(r'name="among" value="(.*?)"', owner.get(HOME).text)
    owner.post(f"{HOME}memory/statements/settle/", {"among": among, "holds": among[0].split()[0]})
    holding = {one.text for one in Statement.objects.visible()}
    assert holding == {"Ada is allergic to peanuts.", "My snack budget is $65."}
    lines = talk.prompt("What is Ada allergic to?", chat="new").split("\n")
    assert any("peanuts" in line and "until" not in line for line in lines), lines[-6:]


def test_adding_a_forgotten_line_brings_it_back_and_its_undo_spares_its_neighbours(talk, owner):
    talk.settle("I keep bees on the roof.", "Good.", "I play the oboe.")
    act(owner, "oboe", "forget")
    page = owner.post(f"{HOME}memory/about/add/", {"text": "I play the oboe."}, follow=True).text
    assert "oboe" in talk.recalled("oboe")
    owner.post(re.search(r"/agents/default/memory/statements/\d+/withdraw/", page)[0])
    assert [one.text for one in Statement.objects.visible()] == ["I keep bees on the roof."]


def test_the_owner_can_correct_a_line_back_to_what_it_was(odile, talk, owner):
    act(owner, "oboe", "correct", text="I play the viola.")
    act(owner, "viola", "correct", text="I play the oboe.")
    prompt = talk.prompt("What do I play?", chat="other")
    assert ("oboe" in prompt, "viola" in prompt) == (True, False)


def test_a_correction_keeps_the_pin_and_may_be_of_spelling_alone(odile, owner):
    Memory.objects.update(pinned=True)
    act(owner, "oboe", "correct", text="I play the viola.")
    act(owner, "viola", "correct", text="I play the Viola.")
    assert Memory.objects.get(text="I play the Viola.").pinned


def test_erase_takes_a_merged_name_and_spares_a_typed_role(odile, talk, owner):
    talk.settle("I sang with Didizog.", chat="later")
    entity_page(owner, "Odile", "rename/", name="Odile", role="twin")
    entity_page(owner, "Didizog", "merge/", into="Odile")
    erase(owner, f"{HOME}memory/chats/{Chat.objects.get(path='later').pk}/erase/")
    assert (tables_holding("didizog"), Entity.objects.get().role) == ([], "twin")


def test_correcting_a_value_does_not_bring_back_the_one_before_it(talk, owner):
    load_demo()
    act(owner, "once a month", "correct", DEMO, text="Noor runs with Priya twice a month.")
    (left,) = Statement.objects.visible().filter(text__contains="runs with Priya")
    assert left.text == "Noor runs with Priya twice a month."


def test_a_profile_that_changed_under_its_editor_is_not_saved(talk, owner):
    owner.post(f"{HOME}memory/about/add/", {"text": "I am allergic to hazelnuts."})
    (seen,) = re.findall(r'name="seen" value="(.*?)"', owner.get(f"{HOME}memory/about/").text)
    url = f"{HOME}memory/people/{Person.objects.get().pk}/profile/"
    act(owner, "hazelnuts", "forget")
    page = owner.post(url, {"seen": seen, "text": f"{seen} Call me Tam."}, follow=True).text
    assert ("changed while you were editing" in page, "hazelnuts" in talk.prompt("hi")) == (
        True,
        False,
    )
    owner.post(url, {"seen": "", "text": "Call me Tam."})
    assert "Call me Tam." in talk.prompt("hi")


def test_what_used_to_be_true_ends_in_each_of_its_copies(talk, owner):
    talk.api("memories", {"memories": [{"text": "I drive an Opel.", "chat": n} for n in "ab"]})
    url = f"{HOME}memory/statements/{Statement.objects.first().pk}/correct/"
    owner.post(url, {"text": "I drive a Kia.", "changed": "on"})
    assert [one.text for one in Statement.objects.visible()] == ["I drive a Kia."]


def test_undoing_an_added_line_leaves_its_earlier_telling_as_it_was(talk, owner):
    talk.settle("I live in Ghent.", "Nice.")
    earlier = statement("Ghent")
    act(owner, "Ghent", "correct", text="I live in Turin.", changed="on")
    page = owner.post(f"{HOME}memory/about/add/", {"text": "I live in Ghent."}, follow=True).text
    owner.post(re.search(r"/agents/default/memory/statements/\d+/withdraw/", page)[0])
    assert [one.text for one in Statement.objects.visible()] == ["I live in Turin."]
    assert Statement.objects.get(pk=earlier.pk).state == "ended"


def test_a_line_that_was_struck_from_the_profile_returns_when_it_is_added_again(talk, owner):
    owner.post(f"{HOME}memory/about/add/", {"text": "I have gout."})
    owner.post(f"{HOME}memory/people/{Person.objects.get().pk}/profile/", {"text": ""})
    act(owner, "gout", "forget")
    owner.post(f"{HOME}memory/about/add/", {"text": "I have gout."})
    assert "gout" in talk.prompt("hello")


def test_forget_says_when_the_owners_own_profile_line_still_has_it(talk, owner):
    owner.post(f"{HOME}memory/about/add/", {"text": "I have gout."})
    owner.post(f"{HOME}memory/people/{Person.objects.get().pk}/profile/", {"text": "I have gout!"})
    url = f"{HOME}memory/statements/{statement('gout').pk}/forget/"
    assert "May still say it: The profile." in owner.post(url, follow=True).text
