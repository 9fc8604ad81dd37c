"""The adapter for OpenAI's chat completions, which nearly every gateway and local server speaks."""

from collections.abc import Sequence
from dataclasses import replace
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
from improve.workers.api.openai_sdk import cache_key, failures_named, take_arguments, tokens_of
from improve.workers.prices import Tokens

_CUTS: dict[str, Cut] = {"length": "length", "content_filter": "refusal"}


class CompletionsChat:
    """Speaks chat completions, for `OpenAIChat`."""

    def __init__(self, setup: ChatSetup, client: openai.OpenAI) -> None:
        self.setup = setup
        self.client = client
        self.notes: list[str] = []
        self._options: dict[str, Any] = {}
        if setup.at_vendor:
            self._options["max_completion_tokens"] = MAX_OUTPUT
            self._options["prompt_cache_key"] = cache_key(setup)

    def request(self, messages: Sequence[dict[str, Any]]) -> dict[str, Any]:
        return {
            "model": self.setup.model,
            "tools": [{"type": "function", "function": tool} for tool in self.setup.tools],
            "messages": [{"role": "system", "content": self.setup.system}, *messages],
            **self._options,
        }

    def send(self, messages: Sequence[dict[str, Any]], timeout: float) -> ChatReply:
        try:
            with failures_named():
                request = self.request(messages)
                completion = self.client.chat.completions.create(**request, timeout=timeout)
                return _reply(completion, len(messages))
        except RequestFailed as failure:
            # From GPT-5.6 on, this API takes tools with reasoning turned off, or not at all.
            if failure.status != 400 or "reasoning_effort" not in failure.message:
                raise
            if "reasoning_effort" in self._options:
                advice = f"{self.setup.model} takes tools only through the Responses API"
                raise replace(failure, message=f"{advice}: {failure.message}") from None
        self._options["reasoning_effort"] = "none"
        self.notes.append(
            f"{self.setup.model} ran without reasoning, or chat completions would refuse its tools."
        )
        return self.send(messages, timeout)

    def answers(self, results: Sequence[ChatToolResult]) -> list[dict[str, Any]]:
        return [
            {"role": "tool", "tool_call_id": result.call_id, "content": result.text}
            for result in results
        ]


def _reply(completion: ChatCompletion, position: int) -> ChatReply:
    choice = completion.choices[0]
    message: dict[str, Any] = choice.message.to_dict(exclude_none=True, warnings=False)
    message.pop("annotations", None)
    refusal = message.pop("refusal", None)
    calls = []
    for index, call in enumerate(message.get("tool_calls", [])):
        function = call.setdefault("function", {})
        call["id"] = call.get("id") or f"call_{position}_{index}"  # some servers give none
        calls.append(ChatToolCall(call["id"], str(function.get("name")), take_arguments(function)))
    return ChatReply(
        text=str(refusal or message.get("content") or ""),
        calls=calls,
        cut="refusal" if refusal else _CUTS.get(choice.finish_reason),
        tokens=_tokens(completion),
        messages=[{"content": None, **message, "role": "assistant"}],
    )


def _tokens(completion: ChatCompletion) -> Tokens | None:
    usage = completion.usage
    if not usage:
        return None
    return tokens_of(usage.prompt_tokens, usage.completion_tokens, usage.prompt_tokens_details)
