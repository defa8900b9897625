"""A model API on loopback that answers from a script and keeps every request.

    with ScriptedApi([Reply(calls=[Call("Bash", {"command": "ls"})]), "Done."]) as api:
        run_the_host(api.url)
    assert "README.md" in api.turns[-1].text

It speaks Anthropic Messages. For another API, pass `routes` that map a path's pattern to a `Route`.
"""

import json
import re
import threading
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Call:
    name: str
    arguments: object = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"toolu_{uuid.uuid4().hex[:24]}")


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    thinking: str = ""
    input_tokens: int | None = None
    """The usage to report. By default, a quarter of the request's characters."""
    signature: str = ""
    """That of the thinking. By default, a random one."""


@dataclass
class Request:
    path: str
    headers: dict[str, str]
    body: dict

    @property
    def text(self):
        """The whole body as JSON, for checks of size and of what the model can see."""
        return json.dumps(self.body, ensure_ascii=False)


@dataclass
class Response:
    body: bytes
    content_type: str = "application/json"
    status: int = 200


Route = Callable[["ScriptedApi", Request], Response]


def json_response(value, status=200):
    return Response(json.dumps(value).encode(), status=status)


def sse_response(events):
    """Server-sent events, each named after its `type` where it has one."""
    frames = (
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n" for event in events
    )
    return Response("".join(frames).encode(), "text/event-stream")


class ScriptedApi:
    """`script` is a list of steps, or one callable that answers every request.

    A step is a `Reply`, its text alone, a raw `Response`, or a callable from the `Request` to one of these.
    `aside(request)` may answer a host's side requests, such as titles, without using up a step.
    """

    def __init__(self, script=(), routes=None, aside=lambda request: None):
        self.requests = []
        self.turns = []
        """The requests that the script was asked to answer."""
        self.steps = deque(() if callable(script) else script)
        self.otherwise = script if callable(script) else "The script has ended."
        self.aside = aside
        self.routes = {**ANTHROPIC_ROUTES, **(routes or {})}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def queue(self, *steps):
        self.steps.extend(steps)

    def reply(self, request):
        """The script's answer, for a route to put in its API's shape: a `Reply` or a raw `Response`."""
        step = self.aside(request)
        if step is None:
            self.turns.append(request)
            step = self.steps.popleft() if self.steps else self.otherwise
        step = step(request) if callable(step) else step
        return Reply(step) if isinstance(step, str) else step

    def respond(self, request):
        self.requests.append(request)
        for pattern, route in self.routes.items():
            if re.search(pattern, request.path):
                return route(self, request)
        return json_response({"type": "error", "error": {"type": "not_found_error", "message": request.path}}, 404)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.api.respond(Request(urlsplit(self.path).path, headers, json.loads(body or "{}")))
        try:
            self.send_response(response.status)
            self.send_header("Content-Type", response.content_type)
            self.send_header("Content-Length", str(len(response.body)))
            self.end_headers()
            self.wfile.write(response.body)
        except ConnectionError:
            pass  # Hosts abandon requests, and tests of time-outs do so on purpose.

    do_GET = do_HEAD = do_POST

    def log_message(self, *_):
        pass


def input_tokens(reply, request):
    return len(request.text) // 4 if reply.input_tokens is None else reply.input_tokens


def _messages(api, request):
    reply = api.reply(request)
    if isinstance(reply, Response):
        return reply
    message = {
        "id": f"msg_{uuid.uuid4().hex[:24]}",
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model"),
        "content": list(_blocks(reply)),
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": _usage(reply, request),
    }
    return sse_response(_events(message)) if request.body.get("stream") else json_response(message)


def _usage(reply, request):
    """A request that asks for caching misses the cache, and all but its last token is written there."""
    tokens = input_tokens(reply, request)
    usage = {"input_tokens": tokens, "output_tokens": 1 + len(reply.text) // 4}
    if '"cache_control"' not in request.text:
        return usage
    written = max(tokens - 1, 0)
    return usage | {
        "input_tokens": tokens - written,
        "cache_read_input_tokens": 0,
        "cache_creation_input_tokens": written,
        "cache_creation": {"ephemeral_5m_input_tokens": written, "ephemeral_1h_input_tokens": 0},
    }


def _blocks(reply):
    if reply.thinking:
        yield {
            "type": "thinking",
            "thinking": reply.thinking,
            "signature": reply.signature or f"signed-{uuid.uuid4().hex}",
        }
    if reply.text:
        yield {"type": "text", "text": reply.text}
    for call in reply.calls:
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}


def _events(message):
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        empty, deltas = _streamed(block)
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **empty}}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _streamed(block):
    """The fields that a block starts without, and the deltas that fill them."""
    if block["type"] == "tool_use":
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    fields = [key for key in block if key != "type"]
    return dict.fromkeys(fields, ""), [{"type": f"{key}_delta", key: block[key]} for key in fields]


def _count_tokens(api, request):
    return json_response({"input_tokens": len(request.text) // 4})


ANTHROPIC_ROUTES = {r"/messages$": _messages, r"/messages/count_tokens$": _count_tokens}
