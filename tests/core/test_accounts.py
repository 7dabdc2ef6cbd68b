import re
from datetime import timedelta

import pytest
from django.db.models import F
from django.urls import URLResolver, get_resolver

from soulsite.core.auth import accounts
from soulsite.core.models import SignInAttempt
from tests.support.factories import HTMX
from tests.support.site import PASSWORD, USERNAME

pytestmark = pytest.mark.django_db

FORM = {"username": USERNAME, "password1": PASSWORD, "password2": PASSWORD}
PUBLIC = {"/healthz", "/setup/1/", "/sign-in/"}


def every_path(patterns, prefix="/"):
    for entry in patterns:
        path = prefix + re.sub(r"<.*?>", "1", str(entry.pattern).replace("<slug:agent>", "default"))
        if isinstance(entry, URLResolver):
            yield from every_path(entry.url_patterns, path)
        else:
            yield path


def test_every_page_turns_a_stranger_away(client):
    paths = {
        p for p in every_path(get_resolver().url_patterns) if not p.startswith("/api/")
    } - PUBLIC
    assert len(paths) > 40
    for path in paths:
        for send in (client.get, client.post):
            assert send(path).url.startswith("/sign-in/"), path
        assert client.post(path, headers=HTMX).status_code == 401, path


def test_the_setup_link_makes_one_account_and_then_dies(client, django_user_model):
    link = f"/setup/{accounts.setup_token()}/"
    assert client.post("/setup/guess/", FORM).url == "/sign-in/"
    assert not django_user_model.objects.exists()

    assert client.post(link, FORM, follow=True).request["PATH_INFO"] == "/agents/default/"
    client.logout()
    assert client.post(link, FORM | {"username": "intruder"}).url == "/sign-in/"
    assert django_user_model.objects.get().username == USERNAME


def test_a_weak_password_is_refused_with_the_reason(client):
    weak = FORM | {"password1": "password", "password2": "password"}
    assert "too common" in client.post(f"/setup/{accounts.setup_token()}/", weak).text


def test_guessing_locks_sign_in_for_a_while_even_to_the_right_password(owner):
    owner.logout()
    right = {"username": USERNAME, "password": PASSWORD}
    for _ in range(5):
        assert owner.post("/sign-in/", right | {"password": "guess"}).status_code == 200
    refused = owner.post("/sign-in/", right)
    assert (refused.status_code, "Try again in 5 min" in refused.text) == (429, True)

    SignInAttempt.objects.update(at=F("at") - timedelta(minutes=6))
    assert owner.post("/sign-in/", right).status_code == 302


def test_guessing_from_many_addresses_is_limited_too(owner):
    owner.logout()
    guess = {"username": USERNAME, "password": "guess"}
    codes = [
        owner.post("/sign-in/", guess, REMOTE_ADDR=f"127.0.1.{n}").status_code for n in range(51)
    ]
    assert codes == [200] * 50 + [429]


def test_pages_forbid_outside_content_and_caching(owner):
    headers = owner.get("/agents/default/").headers
    assert headers["Content-Security-Policy"].startswith("default-src 'self';")
    assert headers["Cache-Control"] == "no-store"
