"""What the proxy adds to the first token, with 10,000 memories, and 50 streams at once.

Run with: python -m tests.benchmarks.proxy CONVERSATION.json...
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks import recall_speed
from tests.benchmarks.common import api_client, scratch_site, spread, wait_until_indexed
from tests.support import model_server as script
from tests.support.model_server import ModelServer

MEMORIES, STREAMS, TURNS_PER_CHAT = 10_000, 50, 10


def first_token(client, url, messages):
    started, took = time.perf_counter(), None
    with client.stream(
        "POST", f"{url}/chat/completions", json={"model": "m", "stream": True, "messages": messages}
    ) as reply:
        for line in reply.raise_for_status().iter_lines():
            if took is None and '"content"' in line:
                took = (time.perf_counter() - started) * 1000
    return took


def main(paths):
    store, model = (
        recall_speed.Store([json.loads(Path(path).read_text()) for path in paths]),
        ModelServer(),
    )
    model.always(script.streams("That is ", "good to know."))
    with scratch_site() as site:
        del site.env["SOUL_EMBEDDING_MODEL"]
        site.use_model(model)
        site.start()
        api, proxy = api_client(site), f"{site.url}/agents/default/v1"
        store.fill(api, MEMORIES)
        wait_until_indexed(api, "default")
        direct, proxied, history = [], [], []
        for number, question in enumerate(store.questions):
            history = [
                *history * bool(number % TURNS_PER_CHAT),
                {"role": "user", "content": question},
            ]
            direct.append(first_token(api, model.url, history))
            proxied.append(first_token(api, proxy, history))
            history.append({"role": "assistant", "content": "That is good to know."})
        print(f"direct: {spread(direct)}\nproxied: {spread(proxied)}")
        print(f"added: {spread([via - plain for via, plain in zip(proxied, direct, strict=True)])}")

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
