"""Secrets are masked before they are stored, and those from before can be removed."""

import pytest

from memory import markers, tasks
from memory.models import Message, Person, SystemText, Upkeep
from soulsite.core.text.masking import blank_out, mask
from tests.memory.test_control import BASE, erase, tables_holding
from tests.support.factories import cell, said
from tests.support.pipeline import work

GERMAN = "Mein Passwort ist Sommer2024!"
KEY = "sk-" + "zorblax1" * 4


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (GERMAN, "Mein Passwort ist [secret]"),
        (
            "Das Passwort für Server01 lautet Sommer2024, danke.",
            "Das Passwort für [secret] lautet [secret], danke.",
        ),
        ("Mon mot de passe est soleil99.", "Mon mot de passe est [secret]."),
        ("Mi contraseña: Verano#24", "Mi contraseña: [secret]"),
        ("Мой пароль Leto2024x", "Мой пароль [secret]"),
        ("我的密码是abc12345。", "我的密码是[secret]。"),
        ("Mein Passwort: Grüße2024", "Mein Passwort: [secret]"),
        ("Mein Passwort ist 84629175.", "Mein Passwort ist [secret]."),
        ("Das Passwort lautet:\n!Sommer2024", "Das Passwort lautet:\n[secret]"),
        ("Our autoclave is a Tuttnauer 2540EA.", None),
        ("La clave del proyecto es migrar a Python3.", None),
        ("It starts with -----BEGIN RSA PRIVATE KEY----- and ssh rejects it.", None),
        ("def login(user, password=None):", None),
        ("token = get_token_v2(request)\npassword: string\npwd: /home/ann/app", None),
        ("SORT_KEY = created_at", None),
        ("Ich habe mein Passwort 2024 vergessen.", None),
        ("Je passe par la route A86bis.", None),
    ],
)
def test_a_password_is_masked_in_other_languages_and_code_is_not(text, masked):
    assert (mask(text), mask(mask(text)), mask(blank_out(text))) == (masked or text,) * 3


def test_no_table_holds_a_secret_that_was_said_or_sent_as_system_text(talk):
    talk.settle(GERMAN, f"Use {KEY}.")
    answer = talk.api("prompt", {"message": GERMAN, "task": f"Call it with {KEY}."})
    assert KEY in answer["prompt"]
    assert not any(map(tables_holding, ("sommer2024", "zorblax")))
    assert "Call it with •••" in talk.api(f"receipts/{answer['receipt']['id']}")["prompt"]


def test_an_unchanged_system_text_is_stored_once(talk, agent):
    answers = [talk.api("prompt", {"message": "Hello", "chat": chat}) for chat in "ab"]
    assert (SystemText.objects.count(), {one.rest for one in agent.receipts.all()}) == (1, {""})
    assert talk.api(f"receipts/{answers[1]['receipt']['id']}") == answers[1]


def as_stored_before(agent):
    memory = cell(agent, GERMAN, path="old")
    Message.objects.update(text=GERMAN)
    memory.text = f"Tamsin: {GERMAN}"
    memory.save()


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("is_erased", [False, True])
def test_importing_again_knows_a_message_that_held_a_secret(talk, agent, owner, is_old, is_erased):
    kept = cell(agent, "I keep bees.")
    as_stored_before(agent) if is_old else cell(agent, GERMAN, path="old")
    if is_erased:
        erase(owner, f"{BASE}/chats/{agent.chats.get(path='old').pk}/erase/")
    before = said()
    assert (cell(agent, GERMAN, path="old") == kept, said()) == (is_erased, before)


def test_a_short_message_that_was_erased_before_its_secret_was_recognised_stays_out(talk, agent):
    markers.leave(
        agent.pk,
        markers.of_message(Person(agent=agent, name="me"), "7", text := "Passwort: abc12345"),
    )
    talk.api("messages", {"messages": [{"id": "7", "role": "user", "text": text}]})
    assert said() == []


def test_review_offers_to_remove_the_secrets_from_before(talk, agent, owner):
    as_stored_before(agent)
    Upkeep.objects.update_or_create(agent=agent, defaults={"stored_secrets": None})
    tasks.count_stored_secrets()
    assert "Sommer" not in talk.prompt("Wie ist mein Passwort?")
    assert "stored in 2 older records" in owner.get("/agents/default/review/").text
    owner.post("/agents/default/review/secrets/", {"remove": "1"})
    work()
    assert (not tables_holding("sommer2024"), said()) == (True, ["Mein Passwort ist •••••••••••"])
    assert "older records" not in owner.get("/agents/default/review/").text


def test_an_entitys_names_are_masked(talk):
    talk.api("entities", {"name": f"Server {KEY}", "other_names": [KEY]})
    assert tables_holding("zorblax") == []
