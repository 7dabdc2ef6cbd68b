import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError
from django.db import connection

from memory import queries
from memory.beliefs import changes, decisions
from memory.extract import prompt
from memory.models import Author, Memory
from memory.options import LLM_ENABLED
from memory.redistil import undo
from memory.redistil.job import press
from memory.redistil.plan import Plan
from soulsite.core.errors import Refusal
from soulsite.jobs import control, states
from soulsite.jobs.foreground import run_here
from soulsite.jobs.models import Job
from tests.support.factories import HTMX, OWNER, SAID_AT, cell, cells, command, fresh
from tests.support.model_server import (
    HANG,
    ModelServer,
    error,
    in_turn,
    memories,
    paraphrase,
    says,
)
from tests.support.site import free_port, wait_for

pytestmark = pytest.mark.django_db(transaction=True)

OUTCOMES = ("rewritten", "skipped", "skipped_unusable", "timed_out", "failed")
ROLEPLAY = ('*draws the sword* "Halt!"', '*steps back slowly* "Easy, traveller."')
THREE = ("I keep bees, my dentist is Dr Okoro, and the boat is named Perpetua.", "Noted.")
THREE_MEMORIES = (
    "Tamsin keeps bees.",
    "Tamsin's dentist is Dr Okoro.",
    "Tamsin's boat is Perpetua.",
)


def redistil_jobs():
    return Job.objects.filter(kind="redistil")


def redistil():
    """The outcomes that occurred in a whole pass."""
    job = command("redistil")
    counters = job["counters"]
    assert job["state"] == "done"
    assert counters["total"] == counters["inspected"] == sum(counters[name] for name in OUTCOMES)
    return {name: counters[name] for name in OUTCOMES if counters[name]}


def closing_connection(action):
    """For work on another thread, whose connection nothing else would close."""
    try:
        return action()
    finally:
        connection.close()


def in_background(agent):
    run = lambda: run_here(lambda: press(agent, by="test"))  # noqa: E731
    return ThreadPoolExecutor(1).submit(closing_connection, run)


def active_texts(agent):
    return sorted(agent.memories.filter(state="active").values_list("text", flat=True))


def test_a_cell_is_rewritten_in_place_stamped_and_never_sent_again(agent, model):
    raw = cell(agent, "I moved house yesterday.", "How was it?")
    text = "Tamsin moved house on 2024-02-11."
    fact = {"subject": "Tamsin", "predicate": "moved", "object": "house"}
    model.always(memories({"text": text, "facts": [fact], "emotion": "Joy"}))

    assert redistil() == {"rewritten": 1}

    done = fresh(raw)
    assert (done.text, done.facts, done.emotion) == (text, ["Tamsin|moved|house"], "joy")
    assert (done.event_at, done.author_name, bool(done.distilled_at)) == (SAID_AT, "scripted", True)
    assert done.revisions.get().text == raw.text
    assert [source.message.role for source in done.sources.filter(is_cited=True)] == ["user"]
    assert model.requests[0].conversation.startswith(
        "Date: Monday 2024-02-12\nTamsin: I moved house yesterday (2024-02-11)."
    )
    assert redistil() == {}
    assert len(model.requests) == 1


def test_the_model_is_given_the_day_in_the_users_zone_and_who_is_who(agent, model, monkeypatch):
    monkeypatch.setenv("SOUL_TIME_ZONE", "Pacific/Auckland")
    monkeypatch.setenv(
        "SOUL_SPEAKER_IDENTITIES", who := "Robin - he, the human; Wren - the persona"
    )
    monkeypatch.setenv("DSP_CORTEX", "cheaper")
    cell(agent, "Exams start today.", "Luck!", at=datetime(2026, 6, 9, 19, 30, tzinfo=UTC), name="")
    redistil()
    (request,) = model.requests
    assert (
        "Robin: Exams start today (2026-06-10).\nWren (the persona): Luck!" in request.conversation
    )
    assert who in request.body["messages"][0]["content"]
    assert request.body["model"] == "cheaper"


def test_an_undated_cell_is_not_anchored_to_the_day_of_its_import(agent, model):
    cell(agent, "I moved house yesterday.", at=None)
    redistil()
    assert model.requests[0].conversation == "Tamsin: I moved house yesterday."


@pytest.mark.parametrize(
    ("reply", "outcome", "reason"),
    [
        (says("", "length"), "failed", "cut off"),
        (says('{"memories": [{"fact": "ink"}]}'), "failed", "text: field required"),
        (says("purple monkey dishwasher"), "failed", "valid JSON"),
        (error(500, "boom"), "failed", "HTTP 500: boom"),
        (memories("Tamsin's printer needs cyan ink and"), "failed", "mid-sentence"),
        (says(None, refusal="No."), "skipped", "refused"),
        (memories(), "skipped", "nothing worth keeping"),
        (memories("Tamsin: My printer needs cyan ink."), "skipped", "copied"),
        (memories(*prompt.EXAMPLE_ANSWER["memories"]), "skipped", "3 taken from the prompt"),
        (memories("..."), "skipped", "empty"),
        (HANG, "timed_out", "within 3 s"),
    ],
)
def test_a_bad_answer_leaves_the_cell_untouched_for_the_next_press(
    agent, model, monkeypatch, reply, outcome, reason
):
    monkeypatch.setenv("SOUL_REDISTIL_TIMEOUT_SEC", "3" if reply is HANG else "0")
    raw = cell(agent, "My printer needs cyan ink.")
    model.always(reply)

    assert redistil() == {outcome: 1}
    assert reason in redistil_jobs().get().items.get().reason
    assert fresh(raw).content() == raw.content()
    assert agent.memories.count() == 1

    model.script = paraphrase
    assert redistil() == {"rewritten": 1}


def test_a_hung_cell_holds_up_no_others_and_the_status_says_what_to_raise(
    agent, model, monkeypatch
):
    monkeypatch.setenv("SOUL_REDISTIL_TIMEOUT_SEC", "3")
    cells(agent, 5)
    model.script = lambda request: HANG if "bed 4" in request.conversation else paraphrase(request)
    job = command("redistil")
    assert (job["counters"]["rewritten"], job["counters"]["unstamped"]) == (4, 1)
    assert (
        "1 memory timed out and stayed untouched: raise SOUL_REDISTIL_TIMEOUT_SEC" in job["status"]
    )


def test_unusable_cells_never_reach_the_model_until_a_person_overrules(agent, model, owner):
    story = cell(agent, *ROLEPLAY)
    cell(agent, "Consolidate the diary.", path="nightly")
    log = cell(agent, "Rotate the journal files.", path="nightly")
    cell(agent, "I wrap up at five.")
    status = command("status")
    assert (status["unstamped"], status["distillable"]) == (4, 1)
    assert redistil() == {"rewritten": 1, "skipped_unusable": 3}
    assert len(model.requests) == 1
    page = owner.get(f"/agents/default/redistil/{redistil_jobs().get().pk}/?show=skipped_unusable")
    assert "In-character roleplay." in page.text

    owner.post(f"/agents/default/memory/{story.pk}/overrule/", {"choice": "cell"})
    assert redistil() == {"rewritten": 1, "skipped_unusable": 2}
    owner.post(f"/agents/default/memory/{log.pk}/overrule/", {"choice": "chat"})
    cell(agent, "Compact the archive.", path="nightly")
    assert redistil() == {"rewritten": 3}


def test_a_companion_keeps_roleplay_as_story_but_not_housekeeping(agent, model, monkeypatch):
    monkeypatch.setenv("SOUL_ROLEPLAY_IS_MEMORY", "on")
    story = cell(agent, *ROLEPLAY)
    cell(agent, "Consolidate the diary.", path="nightly")
    assert redistil() == {"rewritten": 1, "skipped_unusable": 1}
    assert fresh(story).is_story


def test_the_limit_takes_the_newest_first_and_stubborn_cells_last(agent, model, monkeypatch):
    monkeypatch.setenv("SOUL_REDISTIL_LIMIT", "2")
    monkeypatch.setenv("SOUL_REDISTIL_CONCURRENCY", "1")
    cells(agent, 3)
    model.always(memories())
    assert redistil() == redistil() == {"skipped": 2}
    assert [request.conversation[-2] for request in model.requests] == ["2", "1", "0", "2"]


def test_the_concurrency_holds_across_two_runners_of_one_pass(agent, model, monkeypatch):
    monkeypatch.setenv("SOUL_REDISTIL_CONCURRENCY", "3")
    cells(agent, 24)

    def slowly(request):
        wait_for(lambda: len(model.requests) >= 3)
        time.sleep(0.1)
        return paraphrase(request)

    model.script = slowly
    first, second = in_background(agent), in_background(agent)
    assert first.result(60).pk == second.result(60).pk
    assert (model.most_at_once, len(model.requests)) == (3, 24)


def test_several_memories_are_all_kept_and_undo_takes_them_all_back(agent, model):
    raw = cell(agent, *THREE)
    model.always(memories(*THREE_MEMORIES, "Tamsin adopted a greyhound."))
    assert redistil() == {"rewritten": 1}
    assert active_texts(agent) == sorted(THREE_MEMORIES)
    assert all(memory.distilled_at and memory.sources.exists() for memory in agent.memories.all())

    run_here(lambda: undo.undo_pass(redistil_jobs().get(), by="test"))
    assert active_texts(agent) == [raw.text]
    assert fresh(raw).content() == raw.content()

    assert redistil() == {"rewritten": 1}
    assert active_texts(agent) == sorted(THREE_MEMORIES)


def test_undo_leaves_later_edits_alone_and_revives_nothing_forgotten(agent, model):
    plain, edited = cell(agent, "I collect antique clocks."), *cells(agent, 1)
    split = cell(agent, *THREE)
    model.script = lambda r: memories(*THREE_MEMORIES) if "bees" in r.prompt else paraphrase(r)
    redistil()
    changes.edit(edited, "Tamsin planted daffodils.", OWNER)
    changes.forget(split.splits.get(text__contains="Okoro"), OWNER)

    job = run_here(lambda: undo.undo_pass(redistil_jobs().get(), by="test"))

    counters = control.describe(job)["counters"]
    assert (counters["restored"], counters["left_alone"]) == (1, 2)
    assert fresh(plain).text == plain.text
    assert fresh(edited).text == "Tamsin planted daffodils."
    assert "Okoro" not in " ".join(active_texts(agent))


def test_one_cell_can_be_undone_from_the_before_and_after_page(agent, model, owner):
    first, second = cells(agent, 2)
    redistil()
    url = f"/agents/default/redistil/{redistil_jobs().get().pk}/"
    owner.post(f"{url}undo/", {"revision": first.revisions.get().pk})
    assert (fresh(first).distilled_at, bool(fresh(second).distilled_at)) == (None, True)
    page = owner.get(url).text
    assert page.count("Tamsin talked about garden / tulips / planted.") == 2
    assert first.text in page


def test_an_edit_and_a_forgetting_made_during_the_call_both_win(agent, model):
    edited, forgotten = cells(agent, 2)

    def meddle(request):
        if "bed 0" in request.conversation:
            closing_connection(lambda: changes.edit(edited, "Roses, in fact.", OWNER))
        else:
            closing_connection(lambda: changes.forget(forgotten, OWNER))
        return paraphrase(request)

    model.script = meddle
    assert redistil() == {"skipped": 2}
    assert fresh(edited).text == "Roses, in fact."
    assert (fresh(forgotten).state, fresh(forgotten).text) == ("forgotten", forgotten.text)


def test_secrets_reach_neither_the_model_nor_a_memory(agent, model):
    token = "ghp_" + "k" * 36
    raw = cell(agent, f"Use token {token}, database postgres://app:tulip99@db/main.")
    model.always(memories(f"Tamsin's database uses the token {token}."))
    redistil()
    changes.edit(raw, f"By hand: {token}", OWNER)
    stored = str([*Memory.objects.values(), *raw.revisions.values()])
    for text in (model.requests[0].prompt, stored):
        assert token not in text
        assert "tulip99" not in text


def test_a_long_cell_reaches_the_model_whole_in_pieces(agent, model, monkeypatch):
    monkeypatch.setenv("SOUL_LLM_INPUT_CHARS", "1000")
    cell(agent, f"First comes saffron. {'Filler goes here. ' * 200}Last comes Perpetua.")
    assert redistil() == {"rewritten": 1}
    assert "saffron" in model.requests[0].conversation
    assert "Perpetua" in model.requests[-1].conversation
    assert max(len(request.conversation) for request in model.requests) < 1200


def test_a_server_that_reads_too_little_is_warned_about(agent, model):
    cell(agent, "I keep bees.")
    model.always(says('{"memories": []}', usage={"prompt_tokens": 40, "completion_tokens": 5}))
    assert "Raise its context length" in command("redistil")["status"]


def test_a_rate_limit_makes_the_run_wait_and_uses_up_no_cell(agent, model):
    cells(agent, 3)
    model.script = in_turn(*[error(429, "Slow down", {"Retry-After": "0.2"})] * 7)
    assert redistil() == {"rewritten": 3}


def test_a_dead_server_is_waited_for_with_the_cause_shown(agent, monkeypatch):
    monkeypatch.setenv("SOUL_LLM_BASE_URL", f"http://127.0.0.1:{(port := free_port())}/v1")
    monkeypatch.setenv("SOUL_LLM_MODEL", "scripted")
    cells(agent, 2)
    run = in_background(agent)
    waiting = wait_for(lambda: Job.objects.exclude(notice="").first())
    assert "will try again by itself. Cannot connect to" in control.describe(waiting)["status"]
    server = ModelServer(port)
    try:
        assert control.describe(run.result(60))["counters"]["rewritten"] == 2
    finally:
        server.close()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(error(401), "wants an API key"), (error(429, type="insufficient_quota"), "quota")],
)
def test_a_bad_key_or_quota_pauses_the_run_until_the_next_press(agent, model, reply, cause):
    cells(agent, 6)
    model.always(reply)
    with pytest.raises(CommandError, match=cause):
        command("redistil")
    paused = control.describe(redistil_jobs().get())
    assert (paused["state"], paused["counters"]["inspected"]) == ("paused", 0)

    model.script = paraphrase
    assert redistil() == {"rewritten": 6}
    assert redistil_jobs().count() == 1


@pytest.mark.parametrize(("stop", "passes"), [(states.pause, 1), (states.cancel, 2)])
def test_stopping_drops_the_calls_under_way_and_a_press_goes_on(agent, model, stop, passes):
    cells(agent, 6)
    model.always(HANG)
    run = in_background(agent)
    wait_for(lambda: len(model.requests) == 4)
    stop(redistil_jobs().get())
    assert control.describe(run.result(60))["counters"]["inspected"] == 0

    model.script = paraphrase
    assert redistil() == {"rewritten": 6}
    assert redistil_jobs().count() == passes


def test_with_no_model_the_rules_condense_and_a_model_later_reads_the_messages(
    agent, model_server, monkeypatch
):
    raw = cell(agent, "Hello there! I moved house yesterday.", "Okay.")
    cell(agent, "ok, sure")
    first = command("redistil")
    assert "built-in rules" in first["status"]
    assert (first["counters"]["rewritten"], first["counters"]["unstamped"]) == (2, 2)
    assert fresh(raw).text == "Tamsin said: “Hello there! I moved house yesterday (2024-02-11).”"
    assert fresh(raw).author == Author.RULES
    assert redistil() == {}

    monkeypatch.setenv("SOUL_LLM_BASE_URL", model_server.url)
    monkeypatch.setenv("SOUL_LLM_MODEL", "scripted")
    assert redistil() == {"rewritten": 2}
    assert any("Hello there!" in request.conversation for request in model_server.requests)


def test_switching_the_model_off_sends_it_nothing(agent, model, monkeypatch):
    monkeypatch.setenv("SOUL_MEMCELL_LLM_ENABLED", "False")
    cells(agent, 1)
    assert redistil() == {"rewritten": 1}
    assert model.requests == []


def test_preview_distils_five_cells_and_saves_nothing(agent, model, owner):
    made = cells(agent, 7)
    before = list(Memory.objects.order_by("pk").values())
    assert owner.post("/agents/default/redistil/preview/").context["cells"] == made[:1:-1]
    shown = owner.post(f"/agents/default/redistil/preview/{made[-1].pk}/")
    assert "Tamsin talked about garden" in shown.text
    assert list(Memory.objects.order_by("pk").values()) == before
    assert not Job.objects.exists()


def test_a_press_from_the_browser_takes_only_its_filter(agent, model, owner):
    cells(agent, 3)
    bees = cell(agent, "I keep bees.")
    assert owner.post("/agents/default/redistil/start/?since=soon", headers=HTMX).status_code == 409
    owner.post("/agents/default/redistil/start/?q=bees", headers=HTMX)
    assert [item.subject_id for item in redistil_jobs().get().items.all()] == [bees.pk]


def test_the_estimate_is_near_what_is_sent_and_learns_the_models_pace(agent, model):
    for _ in range(4):
        cell(agent, "I grow tomatoes on the balcony. " * 100)
    before = Plan(agent).estimate
    run_here(lambda: press(agent, by="test", within=queries.Filter(q="tomatoes")))
    sent = sum(len(request.prompt) for request in model.requests) / 4
    assert sent < before.tokens < sent * 1.5  # It allows for reconciling.
    cells(agent, 1)
    assert (before.is_measured, Plan(agent).estimate.is_measured) == (False, True)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("SOUL_REDISTIL_LIMIT", "0"),
        ("SOUL_REDISTIL_TIMEOUT_SEC", "-1"),
        ("SOUL_REDISTIL_CONCURRENCY", "many"),
    ],
)
def test_a_setting_out_of_range_is_refused_by_name(monkeypatch, key, value):
    monkeypatch.setenv(key, value)
    with pytest.raises(CommandError, match=f"{key} in the environment .* whole number from"):
        command("redistil")


def test_a_cell_is_not_stamped_for_the_smaller_part_of_an_answer(agent, model):
    cell(agent, *THREE)
    model.always(memories(THREE_MEMORIES[0], "Tamsin sees Dr Smith.", "Tamsin's boat is Argo."))
    assert redistil() == {"skipped": 1}


def test_text_is_not_put_back_if_that_would_lose_what_was_said_beside_a_forgotten_fact(
    agent, model
):
    raw = cell(agent, *THREE)
    model.always(memories(*THREE_MEMORIES))
    redistil()
    forgotten = changes.forget(raw.splits.get(text__contains="Okoro"), OWNER)
    with pytest.raises(Refusal, match="Undo that first"):
        changes.revert(raw.revisions.get(), OWNER)
    assert len(active_texts(agent)) == 2
    decisions.undo(forgotten, OWNER)
    changes.revert(raw.revisions.get(), OWNER)
    (transcript,) = active_texts(agent)
    assert THREE[0] in transcript


def test_forgetting_and_restoring_does_not_block_undo(agent, model):
    (raw,) = cells(agent, 1)
    redistil()
    changes.forget(raw, OWNER)
    changes.restore(fresh(raw), OWNER)
    run_here(lambda: undo.undo_pass(redistil_jobs().get(), by="test"))
    assert fresh(raw).text == raw.text


def test_a_press_on_a_filter_does_not_resume_a_wider_pass(agent, model):
    cells(agent, 3)
    cell(agent, "I keep bees.")
    states.pause(press(agent, by="test"))
    assert press(agent, by="test", within=queries.Filter(q="bees")).total == 1


def test_switching_the_model_off_in_mid_pass_sends_nothing_more(agent, model, monkeypatch):
    monkeypatch.setenv("SOUL_REDISTIL_CONCURRENCY", "1")
    cells(agent, 3)
    model.script = lambda r: (
        closing_connection(lambda: LLM_ENABLED.set(False, agent)) or paraphrase(r)
    )
    with pytest.raises(CommandError, match="needs a model"):
        command("redistil")
    assert len(model.requests) == 1


def test_one_forbidden_cell_does_not_block_the_others(agent, model, monkeypatch):
    monkeypatch.setenv("SOUL_REDISTIL_CONCURRENCY", "1")
    cells(agent, 3)
    model.script = lambda r: error(403) if "bed 2" in r.conversation else paraphrase(r)
    for _ in range(2):
        with pytest.raises(CommandError, match="forbade"):
            command("redistil")
    assert command("status")["unstamped"] == 1
