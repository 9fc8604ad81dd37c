"""A scripted Anthropic Messages server on loopback.

A script is a list of steps, one per request: a string (the reply's text), a `Call`, an `Error`, `HANG`, or a
function from the `Request` to one of those. The last step answers every later request.
"""

import json
import socket
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
USAGE = {"input_tokens": 1000, "output_tokens": 50}
_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


class Call:
    def __init__(self, tool, /, **arguments):
        self.tool, self.arguments = tool, arguments


@dataclass
class Error:
    status: int
    retry_after: int | None = None


@dataclass
class Result:
    """What a tool call came to."""

    text: str
    failed: bool


@dataclass
class Request:
    headers: dict[str, str]
    body: dict

    @property
    def text(self):
        """All that the model is told: the system prompt, the messages and the tools' results."""
        return _text([self.body.get("system", ""), self.body["messages"]])

    @property
    def results(self):
        contents = (message["content"] for message in self.body["messages"])
        blocks = (block for content in contents if isinstance(content, list) for block in content)
        return [Result(_text(block), bool(block.get("is_error"))) for block in blocks if block["type"] == "tool_result"]


def _text(content):
    if isinstance(content, dict):
        return _text(content.get("text") or content.get("content") or "")
    return content if isinstance(content, str) else "\n".join(map(_text, content))


class Model(ThreadingHTTPServer):
    """Serves within a `with` block, on a free port or on the given listening socket."""

    def __init__(self, script, listener=None):
        super().__init__(None, _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener or socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        self.script, self.requests = script, []
        self.closing, self._lock = threading.Event(), threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def take_step(self, request):
        with self._lock:
            self.requests.append(request)
            number = len(self.requests)
        step = self.script[min(number, len(self.script)) - 1]
        return number, step(request) if callable(step) else step


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path.partition("?")[0] != "/v1/messages":
            return self._refuse(Error(404))
        request = Request({name.lower(): value for name, value in self.headers.items()}, json.loads(body))
        number, step = self.server.take_step(request)
        if step is HANG:
            return self.server.closing.wait()
        if isinstance(step, Error):
            return self._refuse(step)
        message = _message(step, number, request.body["model"])
        if not request.body.get("stream"):
            return self._send(200, "application/json", json.dumps(message))
        events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(message))
        return self._send(200, "text/event-stream", "".join(events))

    def _refuse(self, error):
        detail = {"type": _ERROR_TYPES.get(error.status, "api_error"), "message": "scripted failure"}
        self._send(error.status, "application/json", json.dumps({"type": "error", "error": detail}), error.retry_after)

    def _send(self, status, kind, text, retry_after=None):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(data := text.encode())))
        if retry_after is not None:
            self.send_header("retry-after", str(retry_after))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _message(step, number, model):
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": step.tool, "input": step.arguments}
    else:
        block = {"type": "text", "text": step}
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block],
        "stop_reason": "tool_use" if isinstance(step, Call) else "end_turn",
        "stop_sequence": None,
        "usage": USAGE,
    }


def _events(message):
    [block] = message["content"]
    if block["type"] == "text":
        blank, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        blank, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    yield {"type": "content_block_start", "index": 0, "content_block": block | blank}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": USAGE}
    yield {"type": "message_stop"}
