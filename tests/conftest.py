import functools
import gc
import json
import os
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from django.db.models.signals import post_migrate
from filelock import FileLock
from hypothesis import is_hypothesis_test
from hypothesis import settings as hypothesis_settings

from memory.recall import cache
from soulsite.connect import contacts
from soulsite.core.auth.tokens import create_token
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.jobs import lease_renewal
from soulsite.llm import dialect, local_embeddings
from soulsite.llm.embeddings import EMBEDDING_MODEL
from tests.support import forking, services
from tests.support.model_server import ModelServer
from tests.support.site import PASSWORD, USERNAME, Site

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


Site.forks = forking.IS_POSSIBLE

SERVER_FOLDERS = {"browser", "services"}
SERVER_FIXTURES = {"postgres", "own_postgres", "redis", "nginx"}
SERVER_FIXTURES |= {"new_site", "migrated_site", "own_site", "served", "opened"}
DATABASE_FIXTURES = {"db", "transactional_db"}


def pytest_itemcollected(item):
    fixtures = set(item.fixturenames)
    if item.path.parent.name in SERVER_FOLDERS or fixtures & SERVER_FIXTURES:
        item.add_marker("servers")
    if fixtures & DATABASE_FIXTURES or item.get_closest_marker("django_db"):
        item.add_marker("suite_database")
    if is_hypothesis_test(item.obj):
        item.add_marker("slow")
    if "shared_site" in fixtures:  # Or each worker would start one.
        item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The longest first, so that no worker is left with one at the end."""
    first = ("servers", "slow", "xdist_group")
    items.sort(key=lambda item: [not item.get_closest_marker(name) for name in first])


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk through all the imported libraries.
    gc.set_threshold(20_000)
    # Soulsite uses no permissions, and they would be made again after each test that commits.
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than there are cores, because many tests spend their time waiting."""
    cores = yield
    return cores if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ else cores + 1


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
    contacts._noted.clear()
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
def model_server(monkeypatch):
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.01)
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
def new_site(tmp_path):
    """With no data folder yet and an empty database, and a new interpreter for each process."""
    with closing(Site(tmp_path / "site")) as site:
        site.forks = False
        yield site


@pytest.fixture
def site(new_site):
    """In browser/ and services/, it is a `migrated_site`."""
    return new_site


@pytest.fixture(scope="session")
def migrated_site(tmp_path_factory):
    """Makes a Site with a copy of a database that was migrated once. The caller closes it."""

    @functools.cache
    def template_on(database):
        own = tmp_path_factory.getbasetemp()
        # The workers share SQLite's. Each drops its own from PostgreSQL, when it has finished.
        folder = own.parent if "PYTEST_XDIST_WORKER" in os.environ and not database else own
        template = Site(folder / f"template-{urlsplit(database).port}", database)
        if database == suites:  # Any other server ends with its fixture, and takes this along.
            stack.enter_context(closing(template))
        with FileLock(template.folder / "lock"):
            if not template.data.exists():
                assert template.run("migrate", "--skip-checks").returncode == 0
        return template

    suites = os.environ.get("TEST_POSTGRES_DSN", "")
    with ExitStack() as stack:
        yield lambda folder, database=suites: Site(folder, database, template=template_on(database))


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
