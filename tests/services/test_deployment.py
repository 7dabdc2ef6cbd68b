"""Behind a real nginx, with TLS and the manual's configuration."""

import json
import ssl

import httpx2

from tests.support import model_server as script
from tests.support.exports import many_chats, write_json
from tests.support.site import PASSWORD, USERNAME, Site


def test_sign_in_and_both_kinds_of_stream_work_through_nginx(site, model_server, nginx):
    site.use_model(model_server)
    site.env["SOUL_PUBLIC_URL"] = nginx.url
    assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING").stdout
    site.json("import", write_json(site.folder / "export.json", many_chats(2)))
    token = {"Authorization": f"Bearer {site.json('token', 'test')}"}
    site.start()
    nginx.upstream = site.url
    trust = ssl.create_default_context(cafile=nginx.certificate)
    with nginx, httpx2.Client(base_url=nginx.url, verify=trust, trust_env=False, timeout=60) as web:
        assert site.setup_link.startswith(nginx.url)
        page = web.get(site.setup_link)
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
        fields = {"username": USERNAME, "password1": PASSWORD, "password2": PASSWORD}
        for origin, status in (("https://elsewhere.example", 403), (nginx.url, 302)):
            headers = {"Origin": origin, "X-CSRFToken": web.cookies["soulsite_csrf"]}
            assert web.post(site.setup_link, data=fields, headers=headers).status_code == status
        assert all(cookie.secure for cookie in web.cookies.jar)
        assert f"{nginx.url}/agents/default/v1" in web.get("/agents/default/connect/").text
        assert web.get("/sign-in/", headers={"Host": "elsewhere.example"}).status_code == 400

        # Neither stream ever ends, so whatever arrives was not held back.
        model_server.always(script.streams("First words", end=False, manner="hang"))
        body = {"stream": True, "messages": [{"role": "user", "content": "Hello"}]}
        with web.stream(
            "POST", "/agents/default/v1/chat/completions", json=body, headers=token
        ) as reply:
            assert any("First words" in line for line in reply.iter_lines())
        job = web.post("/api/v1/agents/default/redistil", headers=token).json()["id"]
        with web.stream("GET", f"/agents/default/jobs/{job}/events/") as events:
            assert any(line == "event: rewritten" for line in events.iter_lines())
    plain = httpx2.get(f"{site.url}/sign-in/", trust_env=False)
    assert plain.headers["Location"] == f"{nginx.url}/sign-in/"


def test_doctor_names_what_is_wrong(site, model_server):
    site.use_model(model_server)
    assert site.json("doctor")["ok"]
    model_server.close()
    report = site.run("doctor", "--json")
    problems = [one for one in json.loads(report.stdout)["checks"] if one["verdict"] == "problem"]
    assert (report.returncode, [one["subject"] for one in problems]) == (1, ["model"])
    assert (
        "under a path"
        in site.run("doctor", env={"SOUL_PUBLIC_URL": "https://example.org/soul"}).stderr
    )


def test_the_memory_backend_warns_and_keeps_nothing(new_site):
    site = new_site
    site.forks = Site.forks
    site.env["SOUL_REPOSITORY_BACKEND"] = "memory"
    assert "Nothing is kept" in site.run("agent", "kit").stderr
    assert "no agent named 'kit'" in site.run("status", "--agent", "kit").stderr
    assert not site.data.exists()
