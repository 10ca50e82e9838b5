"""A scripted model server that speaks OpenAI's, Azure OpenAI's and Ollama's APIs.

    with ScriptedLlm() as server:
        llm = Llm(**server.settings("ollama"))  # or, for a process: server.env("llm", "ollama")

        server.chat = lambda request: {"summary": request.user[:20]}  # sent as JSON
        server.chat = lambda request: "any text"
        server.chat = lambda request: ToolCall("gam_research", {"query": "cats"})
        server.chat = lambda request: Status(429, headers={"Retry-After": "2"})
        server.chat = in_turn(Status(500), {"ok": True})  # the last reply repeats
        server.chat = lambda request: Hang()  # or Trickle(), or Disconnect()

        gate = Gate({"summary": "late"})
        server.chat = lambda request: gate
        await gate.reached()  # a call is now in flight
        gate.release()

        assert server.chats[-1].title == "abstract"  # also .system, .user, .headers, .body

`server.embed` is swapped in the same way. It returns rows, a fault, or None for the default:
hashed bags of words, so that texts which share words are near. `Gate()` holds back that default.

The call with which a chat model checks its settings at start is answered without the script, and
is in `requests` but not in `chats`; `server.check` is its reply.
A wrong key or model gets the 401 or 404 of a real server.
A malformed request, or an exception in a script, fails the test when the block ends.
"""

import asyncio
import base64
import json
import re
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np

KEY = "scripted-key"
MODEL = "scripted"

_AZURE = re.compile(r"/openai/deployments/([^/]+)/(chat/completions|embeddings)")
_ROUTES = {
    "/v1/chat/completions": ("openai", "chat"),
    "/v1/embeddings": ("openai", "embed"),
    "/openai/v1/chat/completions": ("azure", "chat"),
    "/openai/v1/embeddings": ("azure", "embed"),
    "/api/chat": ("ollama", "chat"),
    "/api/embed": ("ollama", "embed"),
    "/api/show": ("ollama", "check"),
}


@dataclass
class Request:
    provider: str
    kind: str  # chat, embed or check
    model: str
    path: str
    query: dict
    headers: dict  # names in lower case
    body: dict

    @property
    def system(self):
        return self._said_by("system")

    @property
    def user(self):
        return self._said_by("user")

    @property
    def schema(self):
        form = self.body.get("response_format", {})
        return self.body.get("format") or form.get("json_schema", {}).get("schema")

    @property
    def title(self):
        return self.schema.get("title") if isinstance(self.schema, dict) else None

    @property
    def texts(self):
        texts = self.body["input"]
        return [texts] if isinstance(texts, str) else texts

    def _said_by(self, role):
        messages = self.body.get("messages", [])
        return "\n".join(str(message["content"]) for message in messages if message["role"] == role)


@dataclass
class ToolCall:
    name: str
    arguments: dict


@dataclass
class Status:
    """A reply with this code. `body`, as bytes or JSON, replaces the API's own form of error."""

    code: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    body: object = None


@dataclass
class Ended:
    """A text with this `finish_reason`."""

    text: str | None
    reason: str


class Hang:
    """No reply, until the server stops."""


class Trickle:
    """A reply that never ends, though its bytes keep coming."""


class Disconnect:
    """The connection closes with no reply."""


class Gate:
    """Holds each call that gets it until `release`, and then gives `reply`."""

    def __init__(self, reply=None):
        self.reply = reply
        self.arrivals = []
        self.released = threading.Event()

    def release(self):
        self.released.set()

    async def reached(self, calls=1):
        async with asyncio.timeout(30):
            while len(self.arrivals) < calls:  # noqa: ASYNC110 (another thread adds them)
                await asyncio.sleep(0.005)


def in_turn(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining, replies[-1])


def bag_of_words(text, dimensions):
    vector = np.zeros(dimensions)
    for word in re.findall(r"\w+", text.lower()) or [text]:
        vector[zlib.crc32(word.encode()) % dimensions] += 1
    return (vector / np.linalg.norm(vector)).tolist()


class ScriptedLlm:
    """`key=None` takes any key or none, and `models=None` any model name."""

    def __init__(self, chat=None, *, dimensions=256, key=KEY, models=(MODEL,)):
        self.chat = chat or (lambda request: {})
        self.embed = lambda request: None
        self.check = {"ok": True}
        self.dimensions = dimensions
        self.key = key
        self.models = models
        self.requests = []
        # The reply on any other route, or a function of the body that gives it; and those bodies.
        self.elsewhere = Status(404, body=b"no such route")
        self.strays = []
        self.faults = []
        self.stopped = threading.Event()

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.script = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, kind, error, traceback):
        self.stopped.set()
        self._http.shutdown()
        self._http.server_close()
        if self.faults:
            raise self.faults[0]

    @property
    def chats(self):
        return [request for request in self.requests if request.kind == "chat"]

    @property
    def embeddings(self):
        return [request for request in self.requests if request.kind == "embed"]

    def settings(self, provider="openai", **changes):
        """The fields of `Llm` or `Embedding` that point at this server."""
        url = f"{self.url}/v1" if provider == "openai" else self.url
        model = self.models[0] if self.models else MODEL
        key = self.key or KEY
        return {"provider": provider, "base_url": url, "model": model, "api_key": key} | changes

    def env(self, section="llm", provider="openai", **changes):
        """The same as variables, for the section `llm` or `embedding`."""
        settings = self.settings(provider, **changes)
        return {f"GAM_{section}__{name}".upper(): str(value) for name, value in settings.items()}

    def reply_to(self, request):
        self.requests.append(request)
        _check(request)
        headers = request.headers
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        key = headers.get("api-key", bearer) if request.provider == "azure" else bearer
        if self.key and key != self.key:
            return Status(401, f"Incorrect API key provided: {key}")
        if self.models and request.model not in self.models:
            return Status(404, f"model '{request.model}' not found")
        if request.path == "/api/show":
            return Status(200, body={"model_info": {}, "capabilities": ["completion"]})
        if request.kind == "check":
            return self.check
        reply = self.chat(request) if request.kind == "chat" else self.embed(request)
        if isinstance(reply, Gate):
            reply.arrivals.append(request)
            while not (reply.released.wait(0.02) or self.stopped.is_set()):
                pass
            reply = reply.reply
        if reply is None and request.kind == "embed":
            dimensions = request.body.get("dimensions", self.dimensions)
            return [bag_of_words(text, dimensions) for text in request.texts]
        return reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        # A client that gave up is what many tests are about.
        with suppress(ConnectionError):
            length = int(self.headers["content-length"])
            if len(content := self.rfile.read(length)) == length:
                self._answer(content)

    def log_message(self, *args):
        pass

    def _answer(self, content):
        script = self.server.script
        try:
            body = json.loads(content)
            if request := self._request(body):
                reply = script.reply_to(request)
            else:
                script.strays.append(body)
                reply = script.elsewhere(body) if callable(script.elsewhere) else script.elsewhere
        except Exception as fault:
            script.faults.append(fault)
            reply = Status(500, body=b"the script failed")
        match reply:
            case Disconnect():
                pass
            case Hang():
                script.stopped.wait()
            case Trickle():
                self._begin(200, {})
                while not script.stopped.wait(0.02):
                    self.wfile.write(b" ")
            case Status(body=None):
                error = (
                    reply.message if request.provider == "ollama" else {"message": reply.message}
                )
                self._send(reply.code, {"error": error}, reply.headers)
            case Status():
                self._send(reply.code, reply.body, reply.headers)
            case _:
                build = _embedding_body if request.kind == "embed" else _chat_body
                self._send(200, build(request, reply), {})

    def _request(self, body):
        url = urlsplit(self.path)
        if azure := _AZURE.fullmatch(url.path):
            provider, kind = "azure", "embed" if azure[2] == "embeddings" else "chat"
        elif url.path in _ROUTES:
            provider, kind = _ROUTES[url.path]
        else:
            return None
        model = unquote(azure[1]) if azure else body["model"]
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(
            provider, kind, model, url.path, dict(parse_qsl(url.query)), headers, body
        )
        if request.title == "check":
            request.kind = "check"
        return request

    def _begin(self, code, headers):
        self.send_response(code)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, code, body, headers):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self._begin(code, {"Content-Length": len(content)} | headers)
        self.wfile.write(content)


def _check(request):
    """Hold a request to the rules of the real APIs."""
    assert not request.body.get("stream"), "this server does not stream"
    if _AZURE.fullmatch(request.path):
        assert request.query.get("api-version"), "Azure needs an api-version"
    if request.kind == "embed":
        assert 1 <= len(request.texts) <= 2048, "a batch holds 1 to 2,048 inputs"
        assert all(request.texts), "an input is empty"
    if request.kind == "chat":
        assert request.body["messages"], "a chat needs messages"
    form = request.body.get("response_format", {})
    if form.get("type") == "json_object":
        assert "json" in (request.system + request.user).lower(), "JSON mode needs the word JSON"
    if form.get("type") == "json_schema":
        assert re.fullmatch(r"[\w-]{1,64}", form["json_schema"]["name"], re.ASCII), "schema name"
        if form["json_schema"].get("strict"):
            _check_strict(request.schema)


def _check_strict(node):
    if isinstance(node, dict):
        if node.get("type") == "object":
            assert node.get("additionalProperties") is False, "strict mode forbids extra fields"
            required = set(node.get("required", []))
            assert required == set(node["properties"]), "strict mode requires every field"
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _check_strict(child)


def _chat_body(request, reply):
    """Token counts are counts of words."""
    reason = "tool_calls" if isinstance(reply, ToolCall) else "stop"
    if isinstance(reply, Ended):
        reply, reason = reply.text, reply.reason
    message = {"role": "assistant", "content": reply if isinstance(reply, str) else None}
    if isinstance(reply, ToolCall):
        arguments = reply.arguments if request.provider == "ollama" else json.dumps(reply.arguments)
        function = {"name": reply.name, "arguments": arguments}
        call_id = f"call_{len(request.body['messages'])}"
        message["tool_calls"] = [{"id": call_id, "type": "function", "function": function}]
    elif isinstance(reply, dict | list):
        message["content"] = json.dumps(reply, ensure_ascii=False)
    read = len(f"{request.system} {request.user}".split())
    written = len((message["content"] or "").split())
    if request.provider == "ollama":
        counts = {"prompt_eval_count": read, "eval_count": written}
        return {"model": request.model, "message": message, "done": True, **counts}
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }


def _embedding_body(request, rows):
    if request.provider == "ollama":
        return {"model": request.model, "embeddings": rows}
    if request.body.get("encoding_format") == "base64":
        rows = [base64.b64encode(np.array(row, "<f4").tobytes()).decode() for row in rows]
    data = [{"object": "embedding", "index": at, "embedding": row} for at, row in enumerate(rows)]
    # The API promises an index, not an order.
    return {"object": "list", "model": request.model, "data": data[::-1]}
