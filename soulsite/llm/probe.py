"""The settings page's two questions to a server: which models do you have, and do you work?"""

import time

from pydantic import Field

from soulsite.llm.client import ModelClient
from soulsite.llm.dialect import Question, Turn
from soulsite.llm.endpoint import Endpoint
from soulsite.llm.replies import Reply

LIST_SECONDS = 15
# A local server loads its model on the first call.
TEST_SECONDS = 90

_TEST = Question(
    turns=[Turn(role="user", content='Reply with this JSON and nothing else: {"ok": true}')],
    max_tokens=300,
)


class Check(Reply):
    ok: bool = Field(default_factory=bool)


def list_models(endpoint: Endpoint) -> list[str]:
    with ModelClient(endpoint) as client:
        return client.run(client.list_models(), LIST_SECONDS)


def time_a_test_call(endpoint: Endpoint) -> float:
    """Make the kind of call that distilling makes, and return the seconds that it took."""
    with ModelClient(endpoint) as client:
        started = time.monotonic()
        client.run(client.ask_json(_TEST, Check), TEST_SECONDS)
        return time.monotonic() - started
