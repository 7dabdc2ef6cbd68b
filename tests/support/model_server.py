"""A scripted OpenAI-compatible server on loopback: the one fake in the tests."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        return "\n".join(str(turn["content"]) for turn in self.body["messages"])

    @property
    def conversation(self):
        """The stretch of conversation that the model was asked to distil."""
        return re.findall(r"<conversation>\n(.*?)\n</conversation>", self.prompt, re.DOTALL)[-1]


@dataclass
class Reply:
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    # "hang" sends nothing, "drip" a byte now and then, and "drop" closes the connection.
    manner: str = ""


HANG, DRIP, DROP = Reply(manner="hang"), Reply(manner="drip"), Reply(manner="drop")


def says(content, finish_reason="stop", usage=None, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}}
    return Reply({"choices": [choice | {"finish_reason": finish_reason}], "usage": usage})


def memories(*items):
    items = [{"text": item} if isinstance(item, str) else item for item in items]
    return says(json.dumps({"memories": items}))


def error(status, message="", headers=None, **details):
    return Reply({"error": {"message": message, **details}}, status, headers or {})


def paraphrase(request):
    """A distillation that is grounded and not a copy: the first line's long words, backwards."""
    if "<conversation>" not in request.prompt:
        return says('{"ok": true}')
    line = next(row for row in request.conversation.split("\n") if not row.startswith("Date: "))
    speaker, said = line.split(": ", 1)
    words = [word for word in re.findall(r"[^\W\d]{4,}", said.lower()) if word != "your"][:8]
    return memories(f"{speaker} talked about {' / '.join(reversed(words))}.")


def in_turn(*replies):
    """Give these replies one by one, and then paraphrase."""
    waiting = list(replies)
    return lambda request: waiting.pop(0) if waiting else paraphrase(request)


class ModelServer:
    def __init__(self, port=0):
        self.script = paraphrase
        self.models = Reply({"data": [{"id": "scripted"}, {"id": "another"}]})
        self.requests = []
        self.closed = threading.Event()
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
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self._send(self.server.owner.models)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._send(self.server.owner.answer(Request(self.path, headers, body)))

    def _send(self, reply):
        closed = self.server.owner.closed
        if reply.manner == "hang":
            closed.wait()
        if reply.manner in {"hang", "drop"}:
            self.close_connection = True
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(10**6 if reply.manner else len(body)))
        self.end_headers()
        while reply.manner == "drip" and not closed.wait(0.1):
            self.wfile.write(b" ")
        self.wfile.write(body)

    def log_message(self, *args):
        pass
