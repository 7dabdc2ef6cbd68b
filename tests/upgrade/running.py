"""A site whose clock can be set, and a client of its API."""

import json
import sys
import time
from pathlib import Path

import httpx2

from tests.support.site import Site


class TimedSite(Site):
    program = (sys.executable, Path(__file__).with_name("launch.py"), Site.program[-1])

    def set_clock(self, moment):
        """For the processes that start from now on. The clock goes on ticking."""
        self.env["TEST_CLOCK_SHIFT"] = str(moment.timestamp() - time.time())

    def json_of_each(self, *commands):
        """One process runs them all, which saves a start-up for each."""
        result = self.run(*(word for command in commands for word in (*command, "--json", "+")))
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]


class Api:
    """Called with a route of its agent, or with one that starts at /api/v1."""

    def __init__(self, url, token, agent="default"):
        self.url, self.token, self.agent = url, token, agent
        self.http = httpx2.Client(
            base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60
        )

    def __call__(self, route, body=None, *, method=None, status=200, headers=None):
        path = route if route.startswith("/") else f"/agents/{self.agent}/{route}"
        method = method or ("GET" if body is None else "POST")
        response = self.http.request(method, f"/api/v1{path}", json=body, headers=headers)
        assert response.status_code == status, response.text
        return response.json()

    def recalled(self, query, **where):
        """The texts of the results that hold the query."""
        results = self("recall", {"query": query, **where})["results"]
        return [hit["text"] for hit in results if query.lower() in hit["text"].lower()]

    def close(self):
        self.http.close()


def sign_in(url, username, password):
    """The status of the home page afterwards, which is that of a redirect if it failed."""
    with httpx2.Client(base_url=url, trust_env=False, timeout=60) as browser:
        browser.get("/sign-in/")
        token = browser.cookies["soulsite_csrf"]
        fields = {"username": username, "password": password, "csrfmiddlewaretoken": token}
        browser.post("/sign-in/", data=fields)
        return browser.get("/agents/default/").status_code
