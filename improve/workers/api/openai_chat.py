"""The adapter for OpenAI's chat completions, which gateways and local servers speak too."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import openai
from openai.types.chat import ChatCompletion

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

_CUTS: dict[str, Cut] = {"length": "length", "content_filter": "refusal"}


class OpenAIChat:
    """A `Chat` through the `openai` package."""

    def __init__(self, setup: ChatSetup) -> None:
        self.setup = setup
        self.notes: list[str] = []
        self.client = openai.OpenAI(
            api_key=setup.keys["OPENAI_API_KEY"],
            organization=setup.env.get("OPENAI_ORG_ID"),
            project=setup.env.get("OPENAI_PROJECT_ID"),
            base_url=setup.base_url,
            max_retries=0,
        )
        self._options: dict[str, Any] = {}
        if setup.at_vendor:
            # Caching is automatic. The key steers requests that start alike to the same cache.
            key = hashlib.sha256(setup.system.encode()).hexdigest()[:32]
            self._options = {"max_completion_tokens": MAX_OUTPUT, "prompt_cache_key": key}

    def request(self, messages: Sequence[dict[str, Any]]) -> dict[str, Any]:
        return {
            "model": self.setup.model,
            "tools": [{"type": "function", "function": tool} for tool in self.setup.tools],
            "messages": [{"role": "system", "content": self.setup.system}, *messages],
            **self._options,
        }

    def send(self, messages: Sequence[dict[str, Any]], timeout: float) -> ChatReply:
        try:
            request = self.request(messages)
            completion = self.client.chat.completions.create(**request, timeout=timeout)
            return _reply(completion, len(messages))
        except openai.APIStatusError as error:
            failure = RequestFailed.from_body(error.status_code, error.body, error.response.headers)
        except openai.APIConnectionError as error:
            failure = RequestFailed(UNREACHABLE, str(error.__cause__ or error))
        # From GPT-5.6 on, this endpoint takes tools only with reasoning turned off.
        refuses_reasoning = failure.status == 400 and "reasoning_effort" in failure.message
        if refuses_reasoning and "reasoning_effort" not in self._options:
            self._options["reasoning_effort"] = "none"
            self.notes.append(
                f"{self.setup.model} ran without reasoning, "
                "or chat completions would refuse its tools."
            )
            return self.send(messages, timeout)
        raise failure

    def answers(self, results: Sequence[ChatToolResult]) -> list[dict[str, Any]]:
        return [
            {"role": "tool", "tool_call_id": result.call_id, "content": result.text}
            for result in results
        ]

    def close(self) -> None:
        self.client.close()


def _reply(completion: ChatCompletion, position: int) -> ChatReply:
    choice = completion.choices[0]
    message: dict[str, Any] = choice.message.to_dict(exclude_none=True, warnings=False)
    message.pop("annotations", None)
    refusal = message.pop("refusal", None)
    calls = []
    for index, call in enumerate(message.get("tool_calls", [])):
        function = call.setdefault("function", {})
        arguments = _object(function.get("arguments") or {})
        # Servers refuse to be sent their own broken JSON, and some give a call no id.
        function["arguments"] = json.dumps(arguments or {})
        call["id"] = call.get("id") or f"call_{position}_{index}"
        calls.append(ChatToolCall(call["id"], str(function.get("name")), arguments))
    return ChatReply(
        text=str(refusal or message.get("content") or ""),
        calls=calls,
        cut="refusal" if refusal else _CUTS.get(choice.finish_reason),
        tokens=_tokens(completion),
        message={"content": None, **message, "role": "assistant"},
    )


def _object(arguments: object) -> dict[str, Any] | None:
    try:
        found = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _tokens(completion: ChatCompletion) -> Tokens | None:
    usage = completion.usage
    if not usage or usage.prompt_tokens is None or usage.completion_tokens is None:
        return None
    read = getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0
    written = getattr(usage.prompt_tokens_details, "cache_write_tokens", None) or 0
    fresh = max(0, usage.prompt_tokens - read - written)
    return Tokens(fresh, usage.completion_tokens, read, written)


connect = OpenAIChat
