"""A scripted OpenAI-compatible server on loopback. Its texts, and the tests' "human" ones, are made by `prose`."""

import json
import random
import re
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HUMAN_WORDS = ("the", "my", "old", "dog", "ran", "past", "our", "barn", "and", "then", "we", "sat", "by", "river")
MACHINE_WORDS = ("robust", "synergy", "delves", "into", "vibrant", "tapestry", "while", "nuanced", "pivotal", "realms")


def prose(words, seed=0, vocabulary=HUMAN_WORDS):
    """Sentences of ten random words. The two vocabularies share no word, so each word shows who wrote it."""
    pick = random.Random(seed)
    return " ".join(" ".join(pick.choices(vocabulary, k=10)).capitalize() + "." for _ in range(max(words // 10, 1)))


def humans(count, words=60, **fields):
    return [{"id": f"h{row}", "text": prose(words, row), **fields} for row in range(count)]


def chat(content, finish="stop", **message):
    choice = {"finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
    return {"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 11}}


def obedient(body):
    """A reply of the length that was asked for."""
    prompt = body["messages"][-1]["content"]
    asked = re.search(r"about (\d+) words", prompt)
    return chat(prose(int(asked[1]) if asked else len(prompt.rpartition("\n\n")[0].split()), prompt, MACHINE_WORDS))


@dataclass
class Failure:
    status: int
    message: str = "no"
    headers: dict = field(default_factory=dict)
    body: object = None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append({"path": self.path, "body": body, "headers": self.headers, "at": time.monotonic()})
            step = server.script.pop(0) if server.script else server.default
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
        reply = step(body) if callable(step) else step
        with server.lock:
            server.busy -= 1
        status, headers = 200, {}
        if isinstance(reply, Failure):
            status, headers, reply = reply.status, reply.headers, reply.body or {"error": {"message": reply.message}}
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(ConnectionError):  # the client timed out, or was killed
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def serve(*script, default=obedient):
    """Answer with each step of `script`, then with `default`. A step is a reply, or a function of the request."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.script, server.default, server.requests = list(script), default, []
        server.lock, server.busy, server.most_busy = threading.Lock(), 0, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
