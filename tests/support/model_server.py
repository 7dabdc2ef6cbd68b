"""A scripted OpenAI-compatible server on loopback: the one fake in the tests."""

import json
import re
import select
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.support import protocols


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        turns = self.body.get("messages") or [{"content": self.body.get("input")}]
        system = [
            {"content": self.body[key]} for key in ("system", "instructions") if key in self.body
        ]
        return "\n".join(str(turn.get("content")) for turn in (*system, *turns))

    @property
    def conversation(self):
        """The stretch of conversation that the model was asked to distil."""
        numbered = re.findall(r"<conversation>\n(.*?)\n</conversation>", self.prompt, re.DOTALL)
        return re.sub(r"(?m)^\[\d+\] ", "", numbered[-1])

    @property
    def pairs(self):
        """The earlier and later statements that the model was asked to reconcile."""
        listed = self.prompt.rpartition("<pairs>")[2] if "<pairs>" in self.prompt else ""
        return re.findall(r"Earlier: (.*)\nLater: (.*)", listed)


@dataclass
class Reply:
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    # "hang" sends nothing, "drip" a byte now and then, and "drop" closes the connection.
    manner: str = ""


class Events(list):
    """A body that is sent piece by piece."""


HANG, DRIP, DROP = Reply(manner="hang"), Reply(manner="drip"), Reply(manner="drop")


def says(content, finish_reason="stop", usage=None, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}}
    return Reply({"choices": [choice | {"finish_reason": finish_reason}], "usage": usage})


def streams(*pieces, end=True, calls=(), manner=""):
    """A streamed reply, a piece of text in each event."""
    deltas = [{"content": piece} for piece in pieces]
    for index, (name, arguments) in enumerate(calls):
        text = json.dumps(arguments)
        deltas.append(
            {
                "tool_calls": [
                    {
                        "index": index,
                        "id": f"c{index}",
                        "function": {"name": name, "arguments": text[:5]},
                    }
                ]
            }
        )
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": text[5:]}}]})
    chunks = [{"choices": [{"index": 0, "delta": delta}], "vendor": "kept"} for delta in deltas]
    if end:
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
        chunks.append(
            {
                "choices": [],
                "usage": {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10},
            }
        )
    events = [f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode() for chunk in chunks]
    body = [b": keep-alive\n\n", *events, *[b"data: [DONE]\n\n"] * end]
    return Reply(Events(body), headers={"Content-Type": "text/event-stream"}, manner=manner)


def answers(request, text="", call=None):
    """In the request's protocol, streamed if it asks for that. `call` is a name and arguments."""
    route, is_streamed = request.path.partition("?")[0], request.body.get("stream")
    if route.endswith("/completions"):
        if is_streamed:
            return streams(text[:3], text[3:], calls=[call] * bool(call))
        if not call:
            return says(text)
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        return says(
            text, "tool_calls", tool_calls=[{"id": "c0", "type": "function", "function": function}]
        )
    whole, events = (protocols.message if route.endswith("/messages") else protocols.response)(
        text, call
    )
    if not is_streamed:
        return Reply(whole)
    return Reply(Events(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n".encode() for e in events))


def chats(*texts):
    """Answer chat requests with these in turn, and then with numbered replies."""
    waiting, numbers = list(texts), count(1)

    def script(request):
        if "<conversation>" in request.prompt or request.pairs:
            return paraphrase(request)
        text = waiting.pop(0) if waiting else f"Reply {next(numbers)}."
        if isinstance(text, Reply):
            return text
        return answers(request, text)

    return script


def memories(*items):
    items = [{"text": item} if isinstance(item, str) else item for item in items]
    return says(json.dumps({"memories": items}))


def verdicts(*said):
    return says(
        json.dumps({"verdicts": [{"pair": n, "verdict": v} for n, v in enumerate(said, 1)]})
    )


def error(status, message="", headers=None, **details):
    return Reply({"error": {"message": message, **details}}, status, headers or {})


def paraphrase(request):
    """A distillation that is grounded and not a copy: the first line's long words, backwards."""
    if request.pairs:
        return verdicts(*["both"] * len(request.pairs))
    if "<conversation>" not in request.prompt:
        return says('{"ok": true}')
    line = next(row for row in request.conversation.split("\n") if not row.startswith("Date: "))
    speaker, said = line.split(": ", 1)
    words = [word for word in re.findall(r"[^\W\d]{4,}", said.lower()) if word != "your"][:8]
    return memories(f"{speaker} talked about {' / '.join(reversed(words))}.")


def in_turn(*replies):
    """Give these replies one by one, and then paraphrase."""
    waiting = list(replies)
    return lambda request: waiting.pop(0) if waiting and not request.pairs else paraphrase(request)


class ModelServer:
    def __init__(self, port=0):
        self.script = paraphrase
        self.models = Reply({"data": [{"id": "scripted"}, {"id": "another"}]})
        self.requests = []
        self.closed = threading.Event()
        self.callers_gone = 0
        self.most_at_once = self._under_way = 0
        self._lock = threading.Lock()
        self._http = _Server(("127.0.0.1", port), _Handler)
        self._http.owner = self
        self.port = self._http.server_port
        self.url = f"http://127.0.0.1:{self.port}/v1"
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def always(self, reply):
        self.script = lambda request: reply

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._under_way += 1
            self.most_at_once = max(self.most_at_once, self._under_way)
        try:
            return self.script(request)
        finally:
            with self._lock:
                self._under_way -= 1

    def close(self):
        self.closed.set()
        self._http.shutdown()
        self._http.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # The caller was killed.
            super().handle()

    def do_GET(self):
        self._send(self.server.owner.models)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._send(self.server.owner.answer(Request(self.path, headers, body)))

    def _send(self, reply):
        closed = self.server.owner.closed
        if isinstance(reply.body, Events):
            self._send_events(reply)
        if reply.manner == "hang":
            self._wait_for_the_caller_to_leave()
        if reply.manner in {"hang", "drop"}:
            self.close_connection = True
        if isinstance(reply.body, Events) or reply.manner in {"hang", "drop"}:
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if "Content-Type" not in reply.headers:
            self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(10**6 if reply.manner else len(body)))
        self.end_headers()
        while reply.manner == "drip" and not closed.wait(0.1):
            self.wfile.write(b" ")
        self.wfile.write(body)

    def _send_events(self, reply):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in [*reply.body, *[b""] * (not reply.manner)]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))

    def _wait_for_the_caller_to_leave(self):
        owner = self.server.owner
        while not owner.closed.is_set():
            if select.select([self.connection], [], [], 0.05)[0]:
                owner.callers_gone += 1
                return

    def log_message(self, *args):
        pass
