"""The adapter for OpenAI's Responses API.

Nothing is stored on the server. Each request holds the whole conversation, with the model's
reasoning, which the vendor hands out encrypted.
"""

import re
from collections.abc import Sequence
from typing import Any

import openai
from openai.types.responses import Response

from improve.workers.api.chat import (
    MAX_OUTPUT,
    ChatReply,
    ChatSetup,
    ChatToolCall,
    ChatToolResult,
    Cut,
    RequestFailed,
)
from improve.workers.api.openai_sdk import cache_key, failures_named, take_arguments, tokens_of
from improve.workers.prices import Tokens

# A failed response comes with status 200. Any other code is about the request itself.
_STATUS_BY_CODE = {"server_error": 500, "rate_limit_exceeded": 429}
_NO_ENCRYPTED_REASONING = re.compile(r"encrypted.content", re.IGNORECASE)


class ResponsesChat:
    """Speaks the Responses API, for `OpenAIChat`."""

    def __init__(self, setup: ChatSetup, client: openai.OpenAI) -> None:
        self.setup = setup
        self.client = client
        self._options: dict[str, Any] = {"include": ["reasoning.encrypted_content"]}
        if setup.at_vendor:
            self._options["max_output_tokens"] = MAX_OUTPUT
            self._options["prompt_cache_key"] = cache_key(setup)

    def request(self, messages: Sequence[dict[str, Any]]) -> dict[str, Any]:
        return {
            "model": self.setup.model,
            "instructions": self.setup.system,
            # A strict tool, which is this API's default, can have no optional parameter.
            "tools": [{"type": "function", "strict": False, **tool} for tool in self.setup.tools],
            "input": list(messages),
            "store": False,
            **self._options,
        }

    def send(self, messages: Sequence[dict[str, Any]], timeout: float) -> ChatReply:
        try:
            with failures_named():
                response = self.client.responses.create(**self.request(messages), timeout=timeout)
                return _reply(response, len(messages))
        except RequestFailed as failure:
            # A model that does not reason may refuse to be asked for its reasoning.
            is_refused = failure.status == 400 and _NO_ENCRYPTED_REASONING.search(failure.message)
            if not is_refused or "include" not in self._options:
                raise
        del self._options["include"]
        return self.send(messages, timeout)

    def answers(self, results: Sequence[ChatToolResult]) -> list[dict[str, Any]]:
        return [
            {"type": "function_call_output", "call_id": result.call_id, "output": result.text}
            for result in results
        ]


def _reply(response: Response, position: int) -> ChatReply:
    if response.status == "failed" and response.error:
        code = str(response.error.code or "")
        raise RequestFailed(_STATUS_BY_CODE.get(code, 400), str(response.error.message), code)
    items: list[dict[str, Any]] = [
        item.to_dict(exclude_none=True, warnings=False) for item in response.output
    ]
    calls = []
    parts = []
    for index, item in enumerate(items):
        if item["type"] == "function_call":
            item["call_id"] = item.get("call_id") or f"call_{position}_{index}"
            calls.append(ChatToolCall(item["call_id"], str(item.get("name")), take_arguments(item)))
        elif item["type"] == "message":
            parts += item.get("content", [])
    return ChatReply(
        text=_text(items),
        calls=calls,
        cut="refusal" if any("refusal" in part for part in parts) else _cut(response),
        tokens=_tokens(response),
        messages=_to_send_back(items),
    )


def _text(items: list[dict[str, Any]]) -> str:
    """The final answer if the model marks one, so that no remark stands before a judge's JSON."""
    messages = [item for item in items if item["type"] == "message"]
    final = [message for message in messages if message.get("phase") == "final_answer"]
    texts = []
    for message in final or messages:
        for part in message.get("content", []):
            texts.append(str(part.get("text") or part.get("refusal") or ""))
    return "\n".join(texts)


def _cut(response: Response) -> Cut | None:
    if response.status != "incomplete":
        return None
    reason = getattr(response.incomplete_details, "reason", None)
    return "refusal" if reason == "content_filter" else "length"


def _to_send_back(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The items, without reasoning that has only an id, which no server has stored."""
    whole = [
        item
        for item in items
        if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content")
    ]
    if len(whole) < len(items):
        for item in whole:
            item.pop("id", None)  # by its id, the server would ask for the item's reasoning
    return whole


def _tokens(response: Response) -> Tokens | None:
    usage = response.usage
    if not usage:
        return None
    return tokens_of(usage.input_tokens, usage.output_tokens, usage.input_tokens_details)
