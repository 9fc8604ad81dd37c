"""OpenAI's chat completions, which gateways and local servers speak too."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from improve.workers.api.chat import MAX_OUTPUT, Call, Failure, Reply, Result, Setup
from improve.workers.prices import Tokens

_CUTS: dict[str, Any] = {"length": "length", "content_filter": "refusal"}


class OpenAIChat:
    def __init__(self, setup: Setup) -> None:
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

    def send(self, messages: Sequence[dict[str, Any]], timeout: float) -> Reply:
        try:
            return _reply(
                self.client.chat.completions.create(**self.request(messages), timeout=timeout),
                len(messages),
            )
        except openai.APIStatusError as error:
            failure = Failure.from_body(error.status_code, error.body, error.response.headers)
        except openai.APIConnectionError as error:
            failure = Failure(None, str(error.__cause__ or error))
        # From GPT-5.6 on, this endpoint takes tools only with reasoning turned off.
        if (
            failure.status == 400
            and "reasoning_effort" in failure.message
            and "reasoning_effort" not in self._options
        ):
            self._options["reasoning_effort"] = "none"
            self.notes.append(
                f"{self.setup.model} ran without reasoning, or chat completions would refuse its tools."
            )
            return self.send(messages, timeout)
        raise failure

    def answers(self, results: Sequence[Result]) -> list[dict[str, Any]]:
        return [
            {"role": "tool", "tool_call_id": result.call_id, "content": result.text}
            for result in results
        ]

    def close(self) -> None:
        self.client.close()


def _reply(completion: ChatCompletion, position: int) -> Reply:
    choice = completion.choices[0]
    message: dict[str, Any] = choice.message.to_dict(exclude_none=True, warnings=False)
    message.pop("annotations", None)
    refusal, calls = message.pop("refusal", None), []
    for index, call in enumerate(message.get("tool_calls", [])):
        function = call.setdefault("function", {})
        arguments = _object(function.get("arguments") or {})
        # Servers refuse to be sent their own broken JSON, and some give a call no id.
        function["arguments"], call["id"] = (
            json.dumps(arguments or {}),
            call.get("id") or f"call_{position}_{index}",
        )
        calls.append(Call(call["id"], str(function.get("name")), arguments))
    cut = _CUTS.get("content_filter" if refusal else choice.finish_reason)
    text = str(refusal or message.get("content") or "")
    return Reply(
        text, calls, cut, _tokens(completion), {"content": None, **message, "role": "assistant"}
    )


def _object(arguments: object) -> dict[str, Any] | None:
    try:
        found = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _tokens(completion: ChatCompletion) -> Tokens | None:
    if (
        not (used := completion.usage)
        or used.prompt_tokens is None
        or used.completion_tokens is None
    ):
        return None
    details = used.prompt_tokens_details
    read, written = (
        getattr(details, name, None) or 0 for name in ("cached_tokens", "cache_write_tokens")
    )
    return Tokens(
        max(0, used.prompt_tokens - read - written), used.completion_tokens, read, written
    )


connect = OpenAIChat
