import shutil
from contextlib import closing
from itertools import count

import httpx2
import pytest

from tests.support import model_server as script
from tests.support.model_server import ModelServer

_numbers = count(1)


@pytest.fixture
def site(tmp_path, migrated_site):
    with closing(migrated_site(tmp_path / "site")) as site:
        yield site


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory, migrated_site):
    """One running server for a whole module, with a model. Each test gets an agent of its own."""
    site, model = migrated_site(tmp_path_factory.mktemp("site")), ModelServer()
    site.use_model(model)
    site.env["SOUL_LLM_API_KEY"] = "upstream-key"
    site.model, site.token = model, site.json("token", "test")
    site.start()
    yield site
    log = site.log
    site.close()
    model.close()
    assert "Traceback" not in log
    assert "ERROR" not in log


class Connected:
    def __init__(self, site):
        self.site, self.model, self.name = site, site.model, f"agent{next(_numbers)}"
        self.model.requests.clear()
        self.model.script = script.chats()
        self.http = httpx2.Client(
            base_url=site.url,
            headers={"Authorization": f"Bearer {site.token}"},
            timeout=60,
            trust_env=False,
        )
        self.http.post("/api/v1/agents", json={"name": self.name}).raise_for_status()
        self.url = f"{site.url}/agents/{self.name}"

    def api(self, route, body=None):
        url = f"/api/v1/agents/{self.name}/{route}"
        return (
            (self.http.get(url) if body is None else self.http.post(url, json=body))
            .raise_for_status()
            .json()
        )

    def stored(self, person="me"):
        """The current messages of each chat, oldest chat first."""
        chats = reversed(self.api(f"chats?person={person}&limit=200")["results"])
        pages = (self.api(f"messages?person={person}&chat={chat['chat']}") for chat in chats)
        return [[message["text"] for message in page["results"]] for page in pages]


@pytest.fixture
def connected(shared_site):
    agent = Connected(shared_site)
    yield agent
    agent.http.close()


@pytest.fixture
def node():
    return shutil.which("node") or pytest.skip("Node is not installed.")
