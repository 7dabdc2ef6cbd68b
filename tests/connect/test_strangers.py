import re

from django.urls import URLResolver, get_resolver

from soulsite.core.auth.tokens import create_token

OPEN_TO_ALL = {"/healthz", "/sign-in/"}


def every_path(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(
            r"<.*?>", "1", re.sub(r"<(\w+:)?agent>", "default", str(pattern.pattern))
        )
        if isinstance(pattern, URLResolver):
            yield from every_path(pattern.url_patterns, route)
        else:
            yield route


def is_refused(response):
    if response.status_code == 302:
        # Following it must end at the sign-in page.
        target = response.url
        return target.startswith("/sign-in/") or is_refused(response.client.get(target))
    return response.status_code in {401, 405}


def test_every_url_refuses_a_stranger_and_a_token_opens_no_page(client, agent):
    paths = set(every_path()) - OPEN_TO_ALL
    assert len(paths) > 120
    token = {"Authorization": f"Bearer {create_token('any')}"}
    for path in paths:
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            assert is_refused(client.generic(method, path)), (method, path)
            assert is_refused(
                client.generic(method, path, headers={"Authorization": "Bearer soul_x"})
            )
            if not path.startswith("/api/"):
                assert is_refused(client.generic(method, path, headers=token)), (method, path)


def test_a_login_is_no_token(owner, agent):
    assert owner.get("/api/v1/agents/default/status").status_code == 401
    assert "/recall" in owner.get("/api/v1/openapi.json").text


def test_the_api_reference_loads_only_our_own_files(owner):
    sources = re.findall(r'(?:src|href)="([^"]+)', owner.get("/api/v1/docs").text)
    assert "/static/ninja/swagger-ui-bundle.js" in sources
    assert all(source.startswith("/static/") for source in sources)
