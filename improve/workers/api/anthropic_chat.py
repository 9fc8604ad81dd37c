"""The adapter for Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any

import anthropic
from anthropic.types import Message

from improve.workers.api.chat import (
    MAX_OUTPUT,
    ChatReply,
    ChatSetup,
    ChatToolCall,
    ChatToolResult,
    Cut,
    RequestFailed,
)
from improve.workers.http_errors import UNREACHABLE
from improve.workers.prices import Tokens

_CACHED = {"cache_control": {"type": "ephemeral"}}
_CUTS: dict[str | None, Cut] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "context",
    "refusal": "refusal",
}


class AnthropicChat:
    """A `Chat` through the `anthropic` package."""

    def __init__(self, setup: ChatSetup) -> None:
        self.setup = setup
        self.notes: list[str] = []
        key = setup.keys.get("ANTHROPIC_API_KEY")
        token = None if key else setup.keys["ANTHROPIC_AUTH_TOKEN"]
        self.client = anthropic.Anthropic(
            api_key=key, auth_token=token, base_url=setup.base_url, max_retries=0
        )

    def request(self, messages: Sequence[dict[str, Any]]) -> dict[str, Any]:
        # The mark on the last message writes the cache.
        # The mark where the previous request ended reads it.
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

    def send(self, messages: Sequence[dict[str, Any]], timeout: float) -> ChatReply:
        try:
            return _reply(self.client.messages.create(**self.request(messages), timeout=timeout))
        except anthropic.APIStatusError as error:
            raise RequestFailed.from_body(
                error.status_code, error.body, error.response.headers
            ) from None
        except anthropic.APIConnectionError as error:
            raise RequestFailed(UNREACHABLE, str(error.__cause__ or error)) from None

    def answers(self, results: Sequence[ChatToolResult]) -> list[dict[str, Any]]:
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
    """The message with its content as a list of blocks. If `marked`, the last one is cached."""
    content = message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
    if marked:
        blocks[-1] = blocks[-1] | _CACHED
    return message | {"content": blocks}


def _reply(message: Message) -> ChatReply:
    blocks = [
        block.to_dict(warnings=False)
        for block in message.content
        if block.type != "text" or block.text.strip()
    ]
    calls = []
    for block in blocks:
        if block["type"] == "tool_use":
            given = block.get("input")
            arguments = given if isinstance(given, dict) else None
            calls.append(ChatToolCall(str(block["id"]), str(block["name"]), arguments))
            block["input"] = arguments or {}  # anything else would get the next request refused
    return ChatReply(
        text="\n".join(block.text for block in message.content if block.type == "text"),
        calls=calls,
        cut=_CUTS.get(message.stop_reason),
        tokens=_tokens(message),
        messages=[{"role": "assistant", "content": blocks}],
    )


def _tokens(message: Message) -> Tokens | None:
    usage = message.usage
    if not usage or usage.input_tokens is None or usage.output_tokens is None:
        return None
    return Tokens(
        input=usage.input_tokens,
        output=usage.output_tokens,
        cache_read=usage.cache_read_input_tokens or 0,
        cache_write=usage.cache_creation_input_tokens or 0,
    )


connect = AnthropicChat
