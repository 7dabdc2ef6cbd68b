"""Each real program, by its hook or plugin and by the proxy, against a scripted model."""

import json
import re
from contextlib import closing

import httpx2
import pytest

from tests.clients import programs
from tests.support import model_server as script
from tests.support.site import wait_for

SOUL = "# Soul\n\nI am Wren, a lighthouse keeper who answers in few words and asks before paying.\n"
FACT, QUESTION = "My dentist is Dr Okoro.", "Which dentist do I go to?"


def conversation(model, text):
    """All that the model was sent for the turn in which the person said that."""
    with_tools = [one.body for one in model.requests if one.body.get("tools")]
    return json.dumps(next(body for body in reversed(with_tools) if text in json.dumps(body)))


def reply_to_each(request):
    asked = re.findall(
        r"\((\d)\) (?:My dentist|I also|Which dentist|Who looks)", json.dumps(request.body)
    )
    is_talk = request.body.get("tools") and asked
    return script.answers(request, f"Answer {max(asked)}." if is_talk else "A title")


@pytest.mark.parametrize("way", ["hook", "proxy"])
@pytest.mark.parametrize("kind", programs.ALL, ids=lambda kind: kind.name)
def test_a_real_program_remembers_and_forgets(kind, way, tmp_path, migrated_site, model_server):
    program, model_server.script = kind(tmp_path), reply_to_each
    with closing(migrated_site(tmp_path / "site")) as site:
        site.use_model(model_server)
        site.env |= {"SOUL_MEMCELL_LLM_ENABLED": "false", "HOME": str(program.home)}
        site.start()
        token = site.json("token", "test")
        program.use(
            *(
                (model_server.url, "made-up")
                if way == "hook"
                else (f"{site.url}/agents/default/v1", token)
            )
        )
        soul = program.own_soul or site.user_soul
        soul.parent.mkdir(parents=True, exist_ok=True)
        soul.write_text(SOUL)
        if way == "hook":
            assert site.run("connect", kind.name).returncode == 0
            program.after_connecting()
        elif program.own_soul:
            site.json("agent", "default", "--home", soul.parent)
        headers = {"Authorization": f"Bearer {token}"}
        api = httpx2.Client(base_url=f"{site.url}/api/v1/agents/default/", headers=headers)

        def stored():
            chats = reversed(api.get("chats").json()["results"])
            pages = (api.get("messages", params={"chat": one["chat"]}).json() for one in chats)
            return [texts for page in pages if (texts := [m["text"] for m in page["results"]])]

        program.say(f"(1) {FACT}")
        program.say("(2) I also keep bees.", goes_on=True)
        program.say(f"(3) {QUESTION}")
        assert conversation(model_server, "(3) ").count("Dr Okoro") == 1
        for turn in ("(1) ", "(2) ", "(3) "):
            assert conversation(model_server, turn).count("lighthouse keeper") == 1
        expected = [
            [f"(1) {FACT}", "Answer 1.", "(2) I also keep bees.", "Answer 2."],
            [f"(3) {QUESTION}", "Answer 3."],
        ]
        assert stored() == expected

        if way == "hook":  # The program's own record of those sessions adds nothing.
            said = site.run("connect", kind.name, "--import").stdout
            assert ("duplicates: 6" in said, stored()) == (True, expected), said

        found = api.post("recall", json={"query": "Okoro"}).json()["results"]
        api.delete(
            f"memories/{next(one['id'] for one in found if 'Okoro' in one['text'])}"
        ).raise_for_status()
        program.say("(4) Who looks after my teeth, which dentist?")
        assert "Okoro" not in conversation(model_server, "(4) ")
        wait_for(lambda: len(stored()) == 3)
        assert "Traceback" not in site.log
