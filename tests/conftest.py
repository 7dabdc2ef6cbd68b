import os

import pytest
from hypothesis import settings as hypothesis_settings

from soulsite.core.models import Agent
from soulsite.engines import dialect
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
    monkeypatch.setenv("SOUL_USER_SOUL_PATH", str(tmp_path / "user" / "SOUL.md"))


@pytest.fixture
def agent(db):
    return Agent.objects.get(name="default")


@pytest.fixture
def owner(client, django_user_model):
    """A client that is signed in."""
    client.force_login(django_user_model.objects.create_user(USERNAME, password=PASSWORD))
    return client


@pytest.fixture
def model_server():
    server = ModelServer()
    yield server
    server.close()
    dialect._learnt.clear()  # A later server may get the same port.


@pytest.fixture
def model(model_server, monkeypatch):
    """The scripted server, set as the model."""
    monkeypatch.setenv("SOUL_LLM_BASE_URL", model_server.url)
    monkeypatch.setenv("SOUL_LLM_MODEL", "scripted")
    return model_server


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    site = Site(tmp_path / "site")
    yield site
    site.close()
