"""A scripted model server on loopback.

It speaks Anthropic Messages, OpenAI chat completions and Responses, and Gemini. OpenAI's clients
take `url + "/v1"`.

A script is a list of steps, one per request: a string (the reply's text), a `Call`, a `Reply`
(several of those, a stop reason, a `Usage`), an `Error`, a `Raw` body, `HANG`, or a function from
the `Request` to one of those. The last step answers every later request.
"""

import json
import re
import socket
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import model_anthropic, model_gemini, model_openai
from tests.support.model_steps import HANG, Call, Error, Raw, Reply, Usage

__all__ = ["HANG", "Call", "Error", "Model", "Raw", "Reply", "Request", "Result", "Usage"]

_GEMINI = r"/v1\w*/models/([^:]+):(?:streamG|g)enerateContent"
_ROUTES = {
    "/v1/messages": (model_anthropic.whole, model_anthropic.stream),
    "/v1/chat/completions": (model_openai.chat, model_openai.chat_stream),
    "/v1/responses": (model_openai.response, model_openai.response_stream),
    _GEMINI: (model_gemini.whole, model_gemini.stream),
}
_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
_PROSE = ("text", "content", "parts", "output", "error", "functionResponse", "response")


@dataclass
class Result:
    """What a tool call came to. OpenAI's protocols cannot say that it failed."""

    text: str
    failed: bool


@dataclass
class Request:
    headers: dict[str, str]
    body: dict
    path: str

    @property
    def model(self):
        return self.body.get("model") or re.fullmatch(_GEMINI, self.path)[1]

    @property
    def messages(self):
        found = (
            self.body.get("messages") or self.body.get("input") or self.body.get("contents") or []
        )
        return [{"role": "user", "content": found}] if isinstance(found, str) else found

    @property
    def text(self):
        """All that the model is told: the system prompt, the messages and the tools' results."""
        return _text(
            [*map(self.body.get, ("system", "instructions", "systemInstruction")), self.messages]
        )

    @property
    def tools(self):
        """The names of those on offer."""
        tools = (
            one
            for tool in self.body.get("tools", [])
            for one in tool.get("functionDeclarations", [tool])
        )
        return [tool.get("function", tool).get("name") or tool.get("type") for tool in tools]

    @property
    def results(self):
        found = []
        for message in self.messages:
            blocks = message.get("content") or message.get("parts")
            for item in [message, *(blocks if isinstance(blocks, list) else [])]:
                if item.get("role") == "tool" or item.get("type") in (
                    "tool_result",
                    "function_call_output",
                ):
                    found.append(Result(_text(item), bool(item.get("is_error"))))
                elif "functionResponse" in item:
                    found.append(
                        Result(_text(item), "error" in item["functionResponse"]["response"])
                    )
        return found


def _text(content):
    if isinstance(content, dict):
        return _text(next(filter(None, map(content.get, _PROSE)), ""))
    return "\n".join(map(_text, content)) if isinstance(content, list) else str(content or "")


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
        path = self.path.partition("?")[0]
        route = next((route for route in _ROUTES if re.fullmatch(route, path)), None)
        if not route:
            return self._refuse(Error(404))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(headers, json.loads(body), path)
        number, step = self.server.take_step(request)
        if step is HANG:
            return self.server.closing.wait()
        if isinstance(step, Error):
            return self._refuse(step, numeric=route == _GEMINI)
        if isinstance(step, Raw):
            return self._send(200, "application/json", json.dumps(step.body))
        reply = step if isinstance(step, Reply) else Reply(step)
        whole, stream = _ROUTES[route]
        if request.body.get("stream") or ":stream" in path:
            events = stream(reply, number, request.model)
            return self._send(200, "text/event-stream", "".join(map(_event, events)))
        return self._send(200, "application/json", json.dumps(whole(reply, number, request.model)))

    def _refuse(self, error, numeric=False):
        kind = _ERROR_TYPES.get(error.status, "api_error")
        detail = {
            "type": kind,
            "message": error.message,
            "code": error.status if numeric else error.code,
        }
        headers = dict(error.headers)
        if error.retry_after is not None:
            headers["retry-after"] = error.retry_after
        body = json.dumps({"type": "error", "error": detail})
        self._send(error.status, "application/json", body, **headers)

    def _send(self, status, kind, text, **headers):
        data = text.encode()
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    return (f"event: {data['type']}\n" if "type" in data else "") + f"data: {json.dumps(data)}\n\n"
