"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any

import anthropic
from anthropic.types import Message

from improve.workers.api.chat import MAX_OUTPUT, Call, Failure, Reply, Result, Setup
from improve.workers.prices import Tokens

_CACHED = {"cache_control": {"type": "ephemeral"}}
_CUTS: dict[str | None, Any] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "context",
    "refusal": "refusal",
}


class AnthropicChat:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.notes: list[str] = []
        key = setup.keys.get("ANTHROPIC_API_KEY")
        token = None if key else setup.keys["ANTHROPIC_AUTH_TOKEN"]
        self.client = anthropic.Anthropic(
            api_key=key, auth_token=token, base_url=setup.base_url, max_retries=0
        )

    def request(self, messages: Sequence[dict[str, Any]]) -> dict[str, Any]:
        # The mark on the last message writes the cache. The one where the previous request ended reads it.
        marked = (len(messages) - 1, len(messages) - 3)
        return {
            "model": self.setup.model,
            "max_tokens": MAX_OUTPUT,
            "system": [{"type": "text", "text": self.setup.system, **_CACHED}],
            "tools": [
                {
                    "name": tool["name"],
                    "description": tool["description"],
                    "input_schema": tool["parameters"],
                }
                for tool in self.setup.tools
            ],
            "messages": [
                _in_blocks(message, index in marked) for index, message in enumerate(messages)
            ],
        }

    def send(self, messages: Sequence[dict[str, Any]], timeout: float) -> Reply:
        try:
            return _reply(self.client.messages.create(**self.request(messages), timeout=timeout))
        except anthropic.APIStatusError as error:
            raise Failure.from_body(error.status_code, error.body, error.response.headers) from None
        except anthropic.APIConnectionError as error:
            raise Failure(None, str(error.__cause__ or error)) from None

    def answers(self, results: Sequence[Result]) -> list[dict[str, Any]]:
        blocks = [
            {
                "type": "tool_result",
                "tool_use_id": result.call_id,
                "content": result.text,
                "is_error": result.failed,
            }
            for result in results
        ]
        return [{"role": "user", "content": blocks}]

    def close(self) -> None:
        self.client.close()


def _in_blocks(message: dict[str, Any], marked: bool) -> dict[str, Any]:
    content = message["content"]
    *blocks, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return message | {"content": [*blocks, last | _CACHED if marked else last]}


def _reply(message: Message) -> Reply:
    blocks = [
        block.to_dict(warnings=False)
        for block in message.content
        if block.type != "text" or block.text.strip()
    ]
    calls = []
    for block in blocks:
        if block["type"] == "tool_use":
            arguments = given if isinstance(given := block.get("input"), dict) else None
            calls.append(Call(str(block["id"]), str(block["name"]), arguments))
            block["input"] = arguments or {}  # anything else would get the next request refused
    tokens = None
    if (used := message.usage) and used.input_tokens is not None and used.output_tokens is not None:
        cached = used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0
        tokens = Tokens(used.input_tokens, used.output_tokens, *cached)
    text = "\n".join(block.text for block in message.content if block.type == "text")
    return Reply(
        text,
        calls,
        _CUTS.get(message.stop_reason),
        tokens,
        {"role": "assistant", "content": blocks},
    )


connect = AnthropicChat
