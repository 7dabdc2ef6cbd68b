"""What the proxy and the hooks add to a turn, with 10,000 memories, and 50 streams at once.

Run with: python -m tests.benchmarks.proxy CONVERSATION.json...
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from tests.benchmarks import recall_speed
from tests.benchmarks.common import (
    api_client,
    milliseconds,
    scratch_site,
    spread,
    wait_until_indexed,
)
from tests.services.test_hooks import Client
from tests.support import model_server as script
from tests.support.model_server import ModelServer

MEMORIES, STREAMS, TURNS_PER_CHAT = 10_000, 50, 10


def first_token(client, url, messages, route="chat/completions"):
    body = {"model": "m", "stream": True, "input" if route == "responses" else "messages": messages}
    started, took = time.perf_counter(), None
    with client.stream("POST", f"{url}/{route}", json=body) as reply:
        for line in reply.raise_for_status().iter_lines():
            if took is None and '"Tha"' in line:
                took = (time.perf_counter() - started) * 1000
    return took


def time_protocol(api, direct, proxy, questions, route):
    added, history = [], []
    for number, question in enumerate(questions):
        history = [*history * bool(number % TURNS_PER_CHAT), {"role": "user", "content": question}]
        added.append(
            first_token(api, proxy, history, route) - first_token(api, direct, history, route)
        )
        history.append({"role": "assistant", "content": "That is good to know."})
    print(f"{route} adds: {spread(added)}", flush=True)


def time_hooks(site, questions, name):
    """The whole command, with the start of its Python."""
    client = Client(SimpleNamespace(site=site, name="default"), site.folder, name).connect()
    times = {"UserPromptSubmit": [], "Stop": []}
    for number, question in enumerate(questions):
        given = {"prompt": question, "turn_id": f"t{number}", "last_assistant_message": "Noted."}
        for event, some in times.items():
            session = f"s{number // TURNS_PER_CHAT}"
            some.append(milliseconds(partial(client.fire, event, session, **given)))
    for event, some in times.items():
        print(f"{name}, {event}: {spread(some)}", flush=True)


def main(paths):
    store, model = (
        recall_speed.Store([json.loads(Path(path).read_text()) for path in paths]),
        ModelServer(),
    )
    model.script = lambda request: script.answers(request, "That is good to know.")
    with scratch_site() as site:
        del site.env["SOUL_EMBEDDING_MODEL"]
        site.use_model(model)
        site.start()
        api, proxy = api_client(site), f"{site.url}/agents/default/v1"
        store.fill(api, MEMORIES)
        wait_until_indexed(api, "default")
        for route in ("chat/completions", "responses", "messages"):
            time_protocol(api, model.url, proxy, store.questions, route)
        for name in ("claude-code", "codex"):
            time_hooks(site, store.questions, name)

        before = api.get("agents/default/status").json()["messages"]
        with ThreadPoolExecutor(STREAMS) as pool:
            asked = [
                [{"role": "user", "content": f"Stream {n}: {store.questions[n]}"}]
                for n in range(STREAMS)
            ]
            times = list(pool.map(lambda messages: first_token(api, proxy, messages), asked))
        stored = api.get("agents/default/status").json()["messages"] - before
        print(f"{STREAMS} streams at once: {stored} of {STREAMS * 2} messages stored")
        print(f"their first token: {spread(times)}")


if __name__ == "__main__":
    main(sys.argv[1:])
