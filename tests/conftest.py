import json
import os

import pytest
from filelock import FileLock
from hypothesis import settings as hypothesis_settings

from memory.recall import cache
from soulsite.connect import callers
from soulsite.core.auth.tokens import create_token
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.jobs import lease_renewal
from soulsite.llm import dialect, local_embeddings
from soulsite.llm.embeddings import EMBEDDING_MODEL
from tests.support import services
from tests.support.model_server import ModelServer
from tests.support.site import PASSWORD, USERNAME, Site

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI skips nothing: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _own_folders(settings, tmp_path, monkeypatch):
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()
    cache.clear()  # Each test's database starts again from nothing.
    callers._noted.clear()
    monkeypatch.setenv("SOUL_USER_SOUL_PATH", str(tmp_path / "user" / "SOUL.md"))


@pytest.fixture
def agent(db):
    return Agent.objects.get(name="default")


@pytest.fixture
def owner(client, django_user_model):
    """A client that is signed in."""
    client.user = django_user_model.objects.create_user(USERNAME, password=PASSWORD)
    client.force_login(client.user)
    return client


@pytest.fixture
def model_server():
    server = ModelServer()
    yield server
    server.close()
    dialect._learnt.clear()  # A later server may get the same port.


@pytest.fixture
def model(model_server, monkeypatch, request):
    """The scripted server, set as the model."""
    marker = request.node.get_closest_marker("django_db")
    if not ("transactional_db" in request.fixturenames or (marker and marker.kwargs)):
        # The keeper's thread cannot see into the test's transaction, so it would take a lease
        # for lost, and a call that happened to be slow would be made twice.
        monkeypatch.setattr(lease_renewal, "_check", lambda leases: None)
    monkeypatch.setenv("SOUL_LLM_BASE_URL", model_server.url)
    monkeypatch.setenv("SOUL_LLM_MODEL", "scripted")
    return model_server


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "site")
    yield site
    site.close()


@pytest.fixture(scope="session")
def embedding_folder(request):
    """The real default model, downloaded once into pytest's cache."""
    folder = request.config.cache.mkdir("embedding-model")
    with FileLock(folder / "lock"):
        if not local_embeddings.weights_in(EMBEDDING_MODEL.default, folder):
            try:
                local_embeddings.download(EMBEDDING_MODEL.default, folder, lambda done, total: None)
            except Refusal as refusal:
                pytest.skip(str(refusal))
    return folder


@pytest.fixture
def api(client, agent):
    """Calls a route of the default agent with a token, and returns the JSON."""
    token = create_token("test")

    def call(route, body=None, *, method=None, status=200, token=token, headers=()):
        url = f"/api/v1{route}" if route.startswith("/") else f"/api/v1/agents/default/{route}"
        content = body if isinstance(body, str) else json.dumps(body)
        response = client.generic(
            method or ("GET" if body is None else "POST"),
            url,
            content,
            "application/json",
            headers={"Authorization": f"Bearer {token}", **dict(headers)},
        )
        assert response.status_code == status, response.text
        return response.json()

    return call


def _installed(service, *settings):
    try:
        return service(*settings)
    except services.NotInstalled as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def postgres():
    with _installed(services.Postgres, "fsync=off") as server:
        yield server


@pytest.fixture
def own_postgres():
    """One that the test may restart."""
    with _installed(services.Postgres, "fsync=off") as server:
        yield server


@pytest.fixture
def redis():
    with _installed(services.Redis) as server:
        yield server


@pytest.fixture
def nginx():
    """Not started yet: it needs its `upstream` first."""
    return _installed(services.Nginx)


def pytest_collection_modifyitems(items):
    for item in items:
        uses = {"db", "transactional_db", "site", "shared_site"}.intersection(item.fixturenames)
        if uses or item.get_closest_marker("django_db"):
            item.add_marker("suite_database")
