import pytest

from memory.options import REDISTIL_CONCURRENCY, REDISTIL_LIMIT
from soulsite.core.agents import create_agent
from soulsite.core.models import StoredOption
from soulsite.llm.endpoint import chat_endpoint
from tests.support.model_server import error

PAGE = "/agents/default/settings/"
KEY = "plain-key-4711"
LIMITS = {"SOUL_REDISTIL_LIMIT": 9, "SOUL_REDISTIL_TIMEOUT_SEC": 0, "SOUL_REDISTIL_CONCURRENCY": 4}


def fields(url, **more):
    return {
        "SOUL_LLM_BASE_URL": url,
        "SOUL_LLM_MODEL": "scripted",
        "SOUL_LLM_INPUT_CHARS": 8000,
    } | more


def test_a_key_is_never_shown_again_nor_stored_in_the_clear(agent, owner, model_server):
    rejected = owner.post(PAGE, fields("not an address", api_key=KEY)).text
    owner.post(PAGE, fields(f"{model_server.url}/", api_key=KEY))
    owner.post(PAGE, fields(model_server.url))
    assert chat_endpoint(agent).api_key == KEY
    for text in (rejected, owner.get(PAGE).text, str(list(StoredOption.objects.values()))):
        assert KEY not in text
    assert KEY not in repr(chat_endpoint(agent))

    owner.post(PAGE, fields(model_server.url, remove_key="on"))
    assert chat_endpoint(agent).api_key == ""


def test_a_key_goes_only_to_the_server_it_was_saved_for(agent, owner, model_server, monkeypatch):
    other = model_server.url.replace("127.0.0.1", "localhost")
    owner.post(PAGE, fields(model_server.url, api_key=KEY))
    assert "It works" in owner.post(f"{PAGE}test/", fields(model_server.url)).text
    owner.post(f"{PAGE}test/", fields(other))
    assert [r.headers.get("authorization") for r in model_server.requests] == [
        f"Bearer {KEY}",
        None,
    ]

    monkeypatch.setenv("SOUL_LLM_BASE_URL", other)
    assert chat_endpoint(agent).api_key == ""


def test_the_environments_key_goes_only_to_the_environments_address(agent, owner, monkeypatch):
    monkeypatch.setenv("SOUL_LLM_API_KEY", KEY)
    owner.post(PAGE, fields("http://127.0.0.1:1/v1"))
    assert chat_endpoint(agent).api_key == ""
    monkeypatch.setenv("SOUL_LLM_BASE_URL", "http://127.0.0.1:2/v1/")
    assert chat_endpoint(agent).api_key == KEY


def test_the_model_list_and_the_test_explain_what_they_find(agent, owner, model_server):
    assert owner.post(f"{PAGE}models/", fields(model_server.url)).context["models"] == [
        "another",
        "scripted",
    ]
    model_server.always(error(401))
    assert (
        "rejected the API key"
        in owner.post(f"{PAGE}test/", fields(model_server.url, api_key=KEY)).text
    )
    assert "whole address" in owner.post(f"{PAGE}test/", fields("localhost:11434")).text
    assert not StoredOption.objects.exists()


def test_a_local_preset_sets_one_call_at_a_time(agent, owner):
    owner.post(PAGE, fields("http://localhost:11434/v1"))
    assert REDISTIL_CONCURRENCY.get() == 1
    owner.post(PAGE, fields("https://api.openai.com/v1"))
    assert REDISTIL_CONCURRENCY.get() == 4


def test_an_agent_can_have_a_model_of_its_own(agent, owner):
    finch = create_agent("finch")
    owner.post(PAGE, fields("http://127.0.0.1:1/v1", api_key=KEY))
    owner.post(PAGE, fields("http://127.0.0.1:2/v1", own="on"))
    assert (chat_endpoint(agent).base_url[-4], chat_endpoint(agent).api_key) == ("2", "")
    assert (chat_endpoint(finch).base_url[-4], chat_endpoint(finch).api_key) == ("1", KEY)


def test_the_environment_outranks_the_page_which_outranks_the_default(agent, owner, monkeypatch):
    assert REDISTIL_LIMIT.resolve() == (5000, "default")
    owner.post(f"{PAGE}redistil/", LIMITS)
    assert REDISTIL_LIMIT.resolve() == (9, "all agents")
    monkeypatch.setenv("SOUL_REDISTIL_LIMIT", "7")
    owner.post(f"{PAGE}redistil/", LIMITS | {"SOUL_REDISTIL_LIMIT": 8})
    assert REDISTIL_LIMIT.resolve() == (7, "environment")
    monkeypatch.setenv("SOUL_REDISTIL_LIMIT", "50000")
    assert REDISTIL_LIMIT.resolve() == (20_000, "environment")
    assert ">environment</span>" in owner.get(f"{PAGE}redistil/").text


@pytest.mark.parametrize("value", [0, 20_001, "lots", ""])
def test_a_value_out_of_range_is_refused_with_the_range(agent, owner, value):
    page = owner.post(f"{PAGE}redistil/", LIMITS | {"SOUL_REDISTIL_LIMIT": value})
    assert "Enter a whole number from 1 to 20,000." in page.text
    assert not StoredOption.objects.exists()


SHARED, OWN = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


def server_of(agent):
    return chat_endpoint(agent).base_url, chat_endpoint(agent).api_key


def test_unticking_returns_the_agent_to_the_shared_model_and_leaves_that_alone(agent, owner):
    finch = create_agent("finch")
    owner.post(PAGE, fields(SHARED, api_key=KEY))
    owner.post(PAGE, fields(OWN, own="on", api_key="own-key"))
    for _ in range(2):  # The second comes from a tab that still shows the agent's own.
        owner.post(PAGE, fields(OWN, **{"initial-own": "True"}))
        assert server_of(agent) == server_of(finch) == (SHARED, KEY)


def test_an_agents_own_key_outlasts_a_change_to_the_shared_one(agent, owner):
    create_agent("finch")
    owner.post(PAGE, fields(SHARED, api_key=KEY))
    owner.post(PAGE, fields(SHARED, own="on"))
    owner.post("/agents/finch/settings/", fields(OWN, remove_key="on"))
    assert server_of(agent) == (SHARED, KEY)


@pytest.mark.parametrize("own", [{}, {"own": "on"}])
def test_correcting_the_path_keeps_the_key(agent, owner, own):
    owner.post(PAGE, fields("http://127.0.0.1:1", api_key=KEY, **own))
    owner.post(PAGE, fields(SHARED, **own))
    assert server_of(agent) == (SHARED, KEY)


@pytest.mark.parametrize("url", [OWN, "https://127.0.0.1:1/v1", ""])
def test_another_server_is_not_saved_until_the_key_is_settled(agent, owner, url):
    owner.post(PAGE, fields(SHARED, api_key=KEY))
    assert "The saved key is for http://127.0.0.1:1" in owner.post(PAGE, fields(url)).text
    assert server_of(agent) == (SHARED, KEY)
    owner.post(PAGE, fields(OWN, remove_key="on"))
    assert server_of(agent) == (OWN, "")


def test_an_old_tab_saves_only_what_was_changed_in_it(agent, owner):
    shown = {f"initial-{key}": value for key, value in LIMITS.items()}
    owner.post(f"{PAGE}redistil/", LIMITS | {"SOUL_REDISTIL_LIMIT": 77})
    owner.post(f"{PAGE}redistil/", shown | LIMITS | {"SOUL_REDISTIL_CONCURRENCY": 2})
    assert (REDISTIL_LIMIT.get(), REDISTIL_CONCURRENCY.get()) == (77, 2)


def test_a_local_preset_leaves_a_chosen_concurrency_alone(agent, owner):
    REDISTIL_CONCURRENCY.set(3)
    owner.post(PAGE, fields("http://localhost:11434/v1"))
    assert REDISTIL_CONCURRENCY.get() == 3
